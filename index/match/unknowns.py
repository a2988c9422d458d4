"""The stretches of a stream that hold sound, but no play."""

from collections import deque
from copy import copy
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags
from tunehound.index.match.tuning import SECOND, TUNING
from tunehound.index.settings import ANALYSIS

_RULE = TUNING.following


class Unknown(NamedTuple):
    """In seconds of the stream."""

    start: float
    end: float


class Unknowns:
    """Judges each frame once it is too old for any play to reach back to it."""

    def __init__(self) -> None:
        self._waiting: deque[Flags] = deque()  # by second, the frames that nothing explains yet
        self._first = 0  # their first frame
        self._open: range | None = None

    def hear(self, audible: Flags) -> None:
        self._waiting.append(audible.copy())

    def explain(self, start: float, end: float) -> None:
        """Take note of a play, by its frames."""
        for number, frames in enumerate(self._waiting):
            first = self._first + number * SECOND
            if start < first + SECOND and first < end:
                frames[max(0, round(start - first)) : round(end - first)] = False

    def pending(self) -> list[Unknown]:
        """Return the stretches that would yet be given, if the stream ended now."""
        draft = copy(self)
        draft._waiting = self._waiting.copy()
        return draft.judge(last=True)

    def judge(self, *, last: bool) -> list[Unknown]:
        ended = []
        while len(self._waiting) > (0 if last else _RULE.memory):
            frames = self._first + np.flatnonzero(self._waiting.popleft())
            self._first += SECOND
            if len(frames):
                self._open = range(self._open.start if self._open else frames[0], frames[-1] + 1)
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
