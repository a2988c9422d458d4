"""A query's audio as it becomes points and, if need be, a dense surface, each sample once."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Floats, Records
from tunehound.index.audio.extractor import Extractor
from tunehound.index.match import points
from tunehound.index.match.network import DenseSurface
from tunehound.index.settings import ANALYSIS

STRETCH = ANALYSIS.query.frames
_UNSETTLED = 2  # the newest frames, whose atoms mostly wait for the next stretch
_LOOKAHEAD = max(ANALYSIS.lengths) // 2 - ANALYSIS.hop  # samples past a stretch's last frame


class Excerpt(NamedTuple):
    """Some of what has been heard, with frames counted from its own start."""

    points: Records
    audible: Flags  # by frame
    dense: Floats | None = None  # (frame, cell), but for the last few frames


class QueryAudio:
    """Analyses a stream in steps that end at fixed sample counts, however it is chunked."""

    def __init__(self) -> None:
        self._extractor = Extractor(ANALYSIS, ANALYSIS.query)
        self._pending: Floats = np.zeros(0, np.float32)
        self._points: Records = np.zeros(0, points.QUERY_POINT)
        self._samples = 0
        self._dense = _Dense()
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
            self._dense.forget(before)

    def excerpt(self, since: int = 0, *, dense: bool = False) -> Excerpt:
        """Return what is remembered, from this frame of the stream on."""
        frames, since = self._points["frame"], max(since, self.first)
        chosen = self._points[(frames >= since) & (frames < self.frames - _UNSETTLED)]
        chosen["frame"] -= since
        audible = self.audible[since - self.first : -_UNSETTLED]
        return Excerpt(chosen, audible, self._dense.since(since) if dense else None)

    def _analyse(self, count: int, *, last: bool) -> None:
        samples, self._pending = self._pending[:count], self._pending[count:]
        extract = self._extractor.feed(samples, last=last)
        self._dense.unheard.append(samples)
        self._samples, new = self._samples + count, points.of_query(extract.atoms)
        self._points = np.concatenate([self._points, new], dtype=points.QUERY_POINT)
        self.audible = np.concatenate([self.audible, extract.audible])


class _Dense:
    """The dense surface, made only when it is asked for: an easy query never pays for it."""

    def __init__(self) -> None:
        self._network: DenseSurface | None = None
        self._rows, self._first = np.zeros((0, points.CELLS), np.float32), 0
        self.unheard: list[Floats] = []

    def since(self, frame: int) -> Floats:
        if self.unheard:
            self._network = self._network or DenseSurface()
            new, self.unheard = self._network.feed(np.concatenate(self.unheard)), []
            self._rows = np.concatenate([self._rows, new])
        return self._rows[frame - self._first :]

    def forget(self, before: int) -> None:
        if self._network:
            self.since(before)
            gone = min(before - self._first, len(self._rows))
            self._rows, self._first = self._rows[gone:], self._first + gone
        else:
            samples = np.concatenate(self.unheard)
            gone = min(before - self._first, len(samples) // ANALYSIS.hop)
            self.unheard, self._first = [samples[gone * ANALYSIS.hop :]], self._first + gone
