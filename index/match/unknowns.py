"""The stretches of a stream that hold sound, but no play."""

from collections import deque
from copy import copy
from itertools import groupby
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Ints
from tunehound.index.match.tuning import SECOND, TUNING
from tunehound.index.settings import ANALYSIS

_RULE = TUNING.following
_SILENT, _UNKNOWN, _PLAYED = range(3)


class Unknown(NamedTuple):
    """In seconds of the stream."""

    start: float
    end: float


class Unknowns:
    """Judges each frame once it is too old for any play to reach back to it."""

    def __init__(self) -> None:
        self._waiting: deque[Ints] = deque()  # by second, what each frame is so far
        self._first = 0  # their first frame
        self._open: range | None = None

    def hear(self, audible: Flags) -> None:
        self._waiting.append(np.where(audible, _UNKNOWN, _SILENT))

    def explain(self, start: float, end: float) -> None:
        """Take note of a play, by its frames."""
        for number, frames in enumerate(self._waiting):
            first = self._first + number * SECOND
            if start < first + SECOND and first < end:
                frames[max(0, round(start - first)) : round(end - first)] = _PLAYED

    def pending(self) -> list[Unknown]:
        """Return the stretches that would yet be given, if the stream ended now."""
        draft = copy(self)
        draft._waiting = self._waiting.copy()
        return draft.judge(last=True)

    def judge(self, *, last: bool) -> list[Unknown]:
        ended = []
        while len(self._waiting) > (0 if last else _RULE.memory):
            frame = self._first
            for kind, run in groupby(self._waiting.popleft().tolist()):
                first, frame = frame, frame + len([*run])
                if kind == _UNKNOWN:
                    self._open = range(self._open.start if self._open else first, frame)
                elif kind == _PLAYED and self._open:  # however short, a play is no pause
                    ended.append(self._open)
                    self._open = None
            self._first += SECOND
            if self._open and (
                self._first - self._open.stop >= _RULE.longest_pause * SECOND
                or len(self._open) >= _RULE.longest_unknown * SECOND
            ):
                ended.append(self._open)
                self._open = None
        if last and self._open:
            ended.append(self._open)
        return [
            Unknown(*(float(f * ANALYSIS.frame_seconds) for f in (stretch.start, stretch.stop)))
            for stretch in ended
            if len(stretch) >= _RULE.shortest_unknown * SECOND
        ]
