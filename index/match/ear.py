"""A query's audio as it becomes points. No sample is analysed twice."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Floats, Records
from tunehound.index.audio.extractor import Extractor
from tunehound.index.match import points
from tunehound.index.settings import ANALYSIS

STRETCH = ANALYSIS.query.frames
_UNSETTLED = 2  # the newest frames, whose atoms mostly wait for the next stretch
_LOOKAHEAD = max(ANALYSIS.lengths) // 2 - ANALYSIS.hop  # samples past a stretch's last frame


class Excerpt(NamedTuple):
    """Some of what has been heard, with frames counted from its own start."""

    points: Records
    audible: Flags

    def sharpened(self, power: float) -> "Excerpt":
        """Raise the weights to a power, so that the strongest points count for more."""
        sharp = self.points.copy()
        sharp["weight"] **= power
        return Excerpt(sharp, self.audible)


class Ear:
    """Hears a stream in steps that end at fixed sample counts, however the stream is chunked."""

    def __init__(self) -> None:
        self._extractor = Extractor(ANALYSIS, ANALYSIS.query)
        self._pending: Floats = np.zeros(0, np.float32)
        self._points: Records = np.zeros(0, points.QUERY_POINT)
        self._samples = 0
        self.audible: Flags = np.zeros(0, bool)
        self.first = 0  # the frame of the stream at which what is remembered starts

    @property
    def seconds(self) -> float:
        """How much of the stream has been analysed."""
        return self._samples / ANALYSIS.rate

    @property
    def frames(self) -> int:
        return self.first + len(self.audible)

    def take(self, samples: Floats) -> None:
        self._pending = np.concatenate([self._pending, samples])

    def advance(self, stretches: int) -> bool:
        """Analyse this many more stretches or, if their samples have not all come, none."""
        needed = (self.frames + stretches * STRETCH) * ANALYSIS.hop + _LOOKAHEAD - self._samples
        if needed > len(self._pending):
            return False
        self._analyse(needed, last=False)
        return True

    def finish(self) -> None:
        self._analyse(len(self._pending), last=True)

    def forget(self, before: int) -> None:
        if before > self.first:
            self._points = self._points[self._points["frame"] >= before]
            self.audible, self.first = self.audible[before - self.first :], before

    def excerpt(self, since: int = 0) -> Excerpt:
        """Return what is remembered, from this frame of the stream on."""
        frames, since = self._points["frame"], max(since, self.first)
        chosen = self._points[(frames >= since) & (frames < self.frames - _UNSETTLED)]
        chosen["frame"] -= since
        return Excerpt(chosen, self.audible[since - self.first : -_UNSETTLED])

    def _analyse(self, count: int, *, last: bool) -> None:
        extract = self._extractor.feed(self._pending[:count], last=last)
        self._pending, self._samples = self._pending[count:], self._samples + count
        self._points = np.concatenate([self._points, points.of_query(extract.atoms)])
        self.audible = np.concatenate([self.audible, extract.audible])
