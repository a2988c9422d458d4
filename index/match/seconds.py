"""A stream's last minute, as one finished surface for each second. Seconds count from 0."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from tunehound.index.match import surface
from tunehound.index.match.excerpts import QueryAudio
from tunehound.index.match.surface import Surface
from tunehound.index.match.tuning import SECOND, TUNING


class Seconds:
    """Holds those in `held`."""

    def __init__(self) -> None:
        self._surfaces: deque[Surface] = deque(maxlen=TUNING.following.memory)
        self.held = range(0)

    def add(self, audio: QueryAudio) -> None:
        """Finish the next second. The few before it show what matches by chance."""
        first = self.held.stop * SECOND
        since = max(0, first - TUNING.following.context * SECOND)
        values, audible, variances = surface.of(audio.excerpt(since, dense=True))
        own = slice(first - since, first - since + SECOND)
        self._surfaces.append(Surface(values[own].copy(), audible[own].copy(), variances))
        self.held = range(self.held.stop + 1 - len(self._surfaces), self.held.stop + 1)

    def __getitem__(self, second: int) -> Surface:
        return self._surfaces[second - self.held.start]

    def joined(self, seconds: Sequence[int]) -> Surface:
        values, audible, variances = zip(*(self[second] for second in seconds), strict=True)
        return Surface(np.concatenate(values), np.concatenate(audible), np.mean(variances, axis=0))
