"""Checking, a second at a time, that a song whose place is known goes on, or went before.

One place is one chance to be wrong, not millions, so far less evidence will do than a search needs.
That carries a play through talk and fades, and keeps hold of it as its speed drifts.
"""

from collections import deque

import numpy as np

from tunehound.index.arrays import Floats, Records
from tunehound.index.match import evidence
from tunehound.index.match.places import Place, Warp
from tunehound.index.match.seconds import Seconds
from tunehound.index.match.surface import Surface
from tunehound.index.match.tuning import SECOND, TUNING

_RULE = TUNING.tracking
_SLIPS = np.arange(-_RULE.slip_frames, _RULE.slip_frames + 1, 3)  # each is tried a frame either way
_UNSLIPPED = len(_SLIPS) // 2


class Tracker:
    """Walks along a stream from one second, forward (+1) or back (−1). Frames are the stream's.

    Each second adds the song's trace, less a bar, to a total. The song reaches as far as the
    second at which that total was highest.
    """

    def __init__(
        self, place: Place, frame: int, second: int, direction: int, proof_bar: float
    ) -> None:
        """The stream's `frame` lies at the place's start."""
        self._place, self._frame, self._direction = place, float(frame), direction
        self._next, self._total = second, 0.0
        self._steady = 0  # seconds since the last slip
        self._proving, self._proof_bar = 0.0, proof_bar
        self._anchors: deque[tuple[float, float]] = deque(maxlen=_RULE.anchors)
        self.edge = float((second + (direction < 0)) * SECOND)
        self.at_edge = self.place_at(self.edge)
        self.score = self.latest = self.usual = 0.0  # the highest total; evidence in one second
        self.proof = 0.0  # likewise of the evidence, with a bar that a like song does not pass
        self.warps = np.zeros(3)  # sums over the seconds in which it was heard: 1, speed, pitch
        self.limit: float | None = None  # the song's own end or beginning, once it has come there

    @property
    def is_done(self) -> bool:
        return self.limit is not None

    @property
    def is_lost(self) -> bool:
        return self._total <= self.score - _RULE.deepest

    def place_at(self, frame: float) -> Place:
        place = self._place
        return place._replace(start=place.start + (frame - self._frame) * place.warp.speed)

    def walk(self, seconds: Seconds) -> None:
        """Go as far as has been heard or, going back, until the song is lost."""
        while self._next in seconds.held and not (self._direction < 0 and self.is_lost):
            self.latest = 0.0
            if not self.is_done:
                self._step(seconds, self._next)
            self._next += self._direction

    def _step(self, seconds: Seconds, second: int) -> None:
        heard, first = seconds[second], second * SECOND
        if heard.audible.any():
            self.latest = self._weigh(heard, first)
            self._steady += 1
            if self.latest > _RULE.correcting:
                self._correct(seconds, second)
            self._add(heard, first)
        place = self.place_at(first)
        limit = first + (place.song_frames[self._direction > 0] - place.start) / place.warp.speed
        if (first + SECOND * (self._direction > 0) - limit) * self._direction >= 0:
            self.limit = min(max(limit, 0), first + len(heard.audible))
            if self._total + _RULE.whole > self.score:  # songs are often faint at their ends
                self.reach(self.limit)

    def _add(self, heard: Surface, first: int) -> None:
        trace = _in_time(
            evidence.weigh(heard, self._place.timeline, self._slips(first), _RULE.trace)
        )
        total = self._total + min(trace, _RULE.most) - _RULE.bar
        self._total = max(total, self.score - _RULE.deepest)
        self._proving += min(self.latest, _RULE.most) - self._proof_bar
        self.proof = max(self.proof, self._proving)
        if self._total > self.score:
            self.score = self._total
            self.warps += 1, *self._place.warp
            self.usual += (self.latest - self.usual) / min(self.warps[0], _RULE.usual_seconds)
            self.reach(first + self._last_met(heard, first))

    def _weigh(self, heard: Surface, first: int) -> float:
        """If the song is not where it should be, a little of it may have been lost or repeated."""
        timeline, tried = self._place.timeline, self._slips(first)
        scores = evidence.weigh(heard, timeline, tried)
        best = scores.argmax()
        if scores[best] < max(_RULE.slipped, _RULE.slip_gain * scores[_UNSLIPPED]):
            return _in_time(scores)
        self._place, self._frame, self._steady = Place.of(timeline, tried[best]), first, 0
        self._anchors.clear()
        return float(scores[best])

    def _slips(self, first: int) -> Records:
        tried = self.place_at(first).records().repeat(len(_SLIPS))
        tried["start"] += _SLIPS
        return tried

    def _correct(self, seconds: Seconds, second: int) -> None:
        """Climb on the last few seconds. The speed comes from how the place has moved since."""
        behind = range(min(self._steady, _RULE.window))
        window = sorted(s for n in behind if (s := second - n * self._direction) in seconds.held)
        heard, first = seconds.joined(window), window[0] * SECOND
        place, pivot = self.place_at(first), len(heard.audible) / 2
        climbed = place.records()
        [before] = evidence.weigh(heard, place.timeline, place.records())
        [after] = evidence.climb(heard, place.timeline, climbed, pivot)
        if after < _RULE.locked:
            return
        found = Place.of(place.timeline, climbed[0])
        position = found.start + pivot * found.warp.speed
        pitch = found.warp.pitch if after > _RULE.pitch_gain * before else place.warp.pitch
        self._anchors.append((first + pivot, position))
        (then, there), speed = self._anchors[0], place.warp.speed
        if abs(first + pivot - then) >= _RULE.window * SECOND:
            speed = (position - there) / (first + pivot - then)
        warp = Warp(speed, pitch).rounded(*_RULE.near_1)
        self._place, self._frame = place._replace(start=position, warp=warp), first + pivot

    def _last_met(self, heard: Surface, first: int) -> float:
        """Return the frame within a second at which the song's points cease to be met."""
        frames, cells, weights = evidence.placed(self.place_at(first), heard.audible)
        if not len(frames):
            return SECOND / 2
        met = weights * heard.values[frames, cells]
        order = np.argsort(frames * self._direction)
        surplus = np.cumsum((met - _RULE.edge_share * met.mean())[order])
        return float(frames[order[surplus.argmax()]]) + 0.5

    def reach(self, frame: float) -> None:
        self.edge, self.at_edge = frame, self.place_at(frame)


def _in_time(by_slip: Floats) -> float:
    """Return the unslipped score. A steady tone fits as well at any slip, and so gets none."""
    here, usual = float(by_slip[_UNSLIPPED]), float(np.sort(by_slip)[_UNSLIPPED])
    return min(here, max(0, _RULE.timing * (here - usual)))
