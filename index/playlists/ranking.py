"""Rankings, and what a song distance must offer for DOM, STM and paths to run on it."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tunehound.index.arrays import Floats

Ranking = Iterator[tuple[int, float]]

PAGE = 128  # rows sorted before a ranking yields its first; few playlists read further


class Distance(Protocol):
    """A song distance, turned round: a higher similarity is nearer."""

    def similarities(self, row: int) -> Floats:
        """From one row to every row."""


def ranked(scores: NDArray[np.floating[Any]], floor: float = -np.inf) -> Ranking:
    """Rank the rows that score at least `floor`, sorting only as far as is read. Ties go by row."""
    rows, page = np.flatnonzero(scores >= floor), PAGE
    while len(rows):
        left, last = scores[rows], max(0, len(rows) - page)
        leading = left >= np.partition(left, last)[last]
        for row in rows[leading][np.argsort(-left[leading], kind="stable")]:
            yield int(row), float(scores[row])
        rows, page = rows[~leading], page * 8
