"""A growing index of short windows of songs, to find those that sound like any part of another.

It knows frequencies alone, so it only spares the search for versions from comparing every pair.
"""

from collections.abc import Iterable
from math import isqrt
from typing import Any

import faiss
import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.match import shortlist
from tunehound.index.match.timeline import lay_out

TRAINING_SONGS = 300
_TRAINING_WINDOWS = 40  # of each song
_FEWEST_TO_TRAIN = 1000  # windows; a library that gives fewer is small enough to search in full
_PROBED_LISTS = 8
_NEIGHBOURS = 16  # of each window
_MOST = 512  # lookalikes of one song, so that comparing them takes a bounded time


class Lookalikes:
    """Windows are numbered in the order in which they are added."""

    def __init__(self, sample: Iterable[bytes], capacity: int) -> None:
        """Take the packed points of some typical songs, and how many windows will be added."""
        tables = [w[:: len(w) // _TRAINING_WINDOWS + 1].copy() for w in map(windows_of, sample)]
        training = np.concatenate([windows_of(b""), *tables])
        training, bins = training[training.any(axis=1)], training.shape[1]
        self._index: Any = faiss.IndexFlatIP(bins)
        if min(len(training), capacity) >= _FEWEST_TO_TRAIN:
            layout = f"IVF{isqrt(capacity)},PQ{bins // 4}x4fs"
            index: Any = faiss.index_factory(bins, layout, faiss.METRIC_INNER_PRODUCT)
            index.nprobe, index.cp.min_points_per_centroid = _PROBED_LISTS, 1
            index.train(training)
            self._index = index

    def add(self, windows: Floats, frames: Ints) -> None:
        """Add those of a song's windows that start at these frames."""
        self._index.add(windows[frames // shortlist.STEP])

    def near(self, windows: Floats) -> Ints:
        """Return the numbers of the added windows most like any of these, the likest first."""
        likeness, found = self._index.search(windows, _NEIGHBOURS)
        ranked = found.ravel()[np.argsort(-likeness.ravel())]
        numbers, ranks = np.unique(ranked[ranked >= 0], return_index=True)
        return np.asarray(numbers[np.argsort(ranks)[:_MOST]])


def windows_of(packed: bytes) -> Floats:
    """Return the vector of the window at each step from a song's start."""
    timeline = lay_out({0: packed})
    return shortlist.tabulate(timeline)[timeline.starts[0] // shortlist.STEP :]
