"""A song distance that leans toward some songs and away from others, so that `dj` never drifts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.playlists.ranking import Distance
from tunehound.index.song import Song

_PULL = 0.8  # the share of a score that is similarity to the songs to stay near
_AKIN = 0.35  # similarity to an unwanted song costs nothing up to here,
_PUSH = 0.7  # and beyond, this much of the excess


class Steering(NamedTuple):
    near: Sequence[Song] = ()
    unlike: Sequence[Song] = ()


class SteeredDistance:
    def __init__(self, distance: Distance, near: Sequence[int], unlike: Sequence[int]) -> None:
        """`near` and `unlike` are rows."""
        self._distance, self._own = distance, 1 - _PULL if near else 1
        self._lean = sum(_PULL / len(near) * distance.similarities(row) for row in near)
        if unlike:
            akin = np.max([distance.similarities(row) for row in unlike], axis=0)
            self._lean = self._lean - _PUSH * np.maximum(akin - _AKIN, 0)

    def similarities(self, row: int) -> Floats:
        return self._own * self._distance.similarities(row) + self._lean
