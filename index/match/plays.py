"""Plays: what is made of a stream's sightings. Each is one song, from where it began to its end.

Endless listening has endless chances to be wrong. So a sighting proves nothing: a play is sure
only once tracking has borne it out for some seconds.
"""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np

from tunehound.index.match import evidence
from tunehound.index.match.calibration import confidence
from tunehound.index.match.places import Place, Warp
from tunehound.index.match.search import whole_song
from tunehound.index.match.seconds import Seconds
from tunehound.index.match.sightings import Sighting
from tunehound.index.match.tracking import Tracker
from tunehound.index.match.tuning import SECOND, TUNING
from tunehound.index.settings import ANALYSIS, THRESHOLD
from tunehound.index.song import RecordingId

_RULE = TUNING.following


class Play(NamedTuple):
    """Times are seconds in the stream. While it is open, all but its number may yet change."""

    number: int  # counts from 0 in each stream
    recording: RecordingId
    start: float
    end: float
    offset: float  # the time in the recording at `start`
    warp: Warp  # its mean
    match_sum: float
    confidence: float
    is_open: bool


class Trail:
    """A play in the making: a sighting, tracked back to where it began and on from there."""

    def __init__(self, sighting: Sighting, seconds: Seconds, ends: Iterable[float]) -> None:
        """`ends` are those of other plays. A song that would have begun at one of them did."""
        self.standing = sighting.standing
        self.number: int | None = None  # once it is sure
        tracked = (_track(place, sighting, seconds) for place in sighting.places)
        back, self.ahead = max(tracked, key=lambda pair: pair[0].score + pair[1].score)
        if back.limit and any(abs(end - back.limit) < _RULE.back_to_back * SECOND for end in ends):
            back.reach(back.limit)
        self.start, self._warps, self._proof = back.edge, back.warps, back.proof
        self.offset = self.standing.fit._replace(place=back.at_edge).offset

    @property
    def recording(self) -> RecordingId:
        return self.standing.fit.recording

    @property
    def end(self) -> float:
        """In frames of the stream, as is `start`."""
        return max(self.start, self.ahead.edge)

    @property
    def match_sum(self) -> float:
        """What tracking has found and the sighting adds, in units of what a play needs."""
        sighted = _RULE.sighting_worth * (self.standing.match_sum - THRESHOLD)
        needed = np.interp(self.standing.fit.frames / SECOND, *_RULE.proof)
        return float(THRESHOLD * (self._proof + self.ahead.proof + sighted) / needed)

    @property
    def is_sure(self) -> bool:
        enough = min(_RULE.shortest_play * SECOND, _RULE.most_of_song * self.standing.fit.frames)
        return self.end - self.start >= enough and self.match_sum > THRESHOLD

    def play(self, *, is_open: bool) -> Play:
        assert self.number is not None
        heard, *sums = self._warps + self.ahead.warps
        warp = Warp(*(float(s / heard) for s in sums)) if heard else self.standing.fit.place.warp
        warp = warp.rounded(*TUNING.tracking.near_1)
        if 1 not in warp and abs(warp.speed - warp.pitch) < TUNING.tracking.near_1[0]:
            warp = Warp(warp.pitch, warp.pitch)  # a turntable's; the pitch is the more exact
        start, end = (float(frame * ANALYSIS.frame_seconds) for frame in (self.start, self.end))
        total = self.match_sum
        figures = (
            start,
            end,
            max(self.offset, -self.standing.fit.lead),
            warp,
            total,
            confidence(total),
        )
        return Play(self.number, self.recording, *figures, is_open)

    def goes_on_as(self, later: Trail) -> bool:
        """Tell whether a new trail of this song is the same play, though it may have jumped."""
        apart = abs(
            self.standing.fit._replace(place=self.ahead.place_at(later.start)).offset - later.offset
        )
        gap = (later.start - self.end) / SECOND
        follows = gap > -_RULE.same_place and later.start > (self.start + self.end) / 2
        from_the_top = follows and later.offset < _RULE.same_place
        return apart < _RULE.same_place or (gap < _RULE.longest_jump and not from_the_top)

    def take_over(self, later: Trail) -> None:
        """Carry on along a later trail, which may also reach further back."""
        proof = self._proof + self.ahead.proof
        if later.start < self.start + SECOND:
            self.start, self.offset, self._warps = later.start, later.offset, later._warps
        else:
            self._warps = self._warps + self.ahead.warps
            if later.recording != self.recording:
                earlier = (later.start - self.start) * ANALYSIS.frame_seconds
                self.offset = later.offset - earlier * later.standing.fit.place.warp.speed
        # They may have heard the same seconds, so their proofs do not add.
        self._proof = max(later._proof, proof - later.ahead.proof)
        self.standing = max(self.standing, later.standing, key=lambda s: s.match_sum)._replace(
            fit=later.standing.fit, tied=later.standing.tied
        )
        self.ahead = later.ahead

    def absorb_version(self, new: Trail) -> bool:
        """Tell whether a new trail is this play, as another version; if so, keep the better one.

        That is the one that reaches further; or else the whole song; or else the far clearer.
        """
        if new.recording == self.recording or not self._sounds_as(new):
            return False
        slack, fits = _RULE.same_place * SECOND, [self.standing.fit, new.standing.fit]
        reaches_further = new.start <= self.start - slack or new.end >= self.end + slack
        if new.start >= self.start + slack:
            return not reaches_further
        if self.ahead.latest < _RULE.explaining * new.ahead.latest:
            fits.reverse()
        if reaches_further or (new.end > self.end - slack and whole_song(fits) is new.standing.fit):
            self.take_over(new)
        return True

    def _sounds_as(self, other: Trail) -> bool:
        """Tell whether two songs hold the same audio in some part of their overlap."""
        first, last = max(self.start, other.start), min(self.end, other.end)
        if last - first < SECOND:
            return False
        audible = np.ones(int(min(last - first, _RULE.shortest_play * SECOND)), bool)
        for start in np.arange(last - len(audible), first - 1, -len(audible)).tolist():
            own, its = (evidence.placed(t.ahead.place_at(start), audible) for t in (self, other))
            in_time = abs(own.frames - its.frames[:, None]) <= 2
            near = in_time & (abs(own.cells - its.cells[:, None]) <= 1)
            if near.any(axis=0).sum() > _RULE.alike * len(own.frames):
                return True
        return False


class Plays:
    """The trails that are still open, and what a new sighting or second does to them."""

    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self._numbers = count()

    @property
    def sure(self) -> list[Trail]:
        return [trail for trail in self.trails if trail.number is not None]

    def add(self, new: Trail) -> None:
        for trail in reversed(self.trails):
            if trail.recording == new.recording and trail.goes_on_as(new):
                trail.take_over(new)
                return
        if not any(trail.absorb_version(new) for trail in self.trails):
            self.trails.append(new)

    def confirm(self) -> list[Trail]:
        """Number and return the trails that have just become sure."""
        fresh = []
        for new in [trail for trail in self.trails if trail.number is None and trail.is_sure]:
            # When it was sighted, too little may have been heard to know it for a version.
            if any(trail.absorb_version(new) for trail in self.sure):
                self.trails.remove(new)
            else:
                new.number = next(self._numbers)
                fresh.append(new)
        return fresh

    def close(self, now: float, recordings: frozenset[RecordingId] | None) -> list[Play]:
        """Close the trails that have gone cold, or whose song has been removed; with None, all."""

        def is_over(trail: Trail) -> bool:
            lapse = (now - trail.end) / SECOND
            if trail.number is None:
                return lapse > _RULE.longest_jump
            succeeded = (other.end - max(other.start, trail.end) for other in self.sure)
            return lapse > _RULE.longest_lapse or max(succeeded) > _RULE.longest_jump * SECOND

        over = [
            t for t in self.trails if not recordings or t.recording not in recordings or is_over(t)
        ]
        self.trails = [trail for trail in self.trails if trail not in over]
        for trail in self.trails:  # nor may a removed song be given as an alternative
            tied = tuple(fit for fit in trail.standing.tied if fit.recording in (recordings or ()))
            trail.standing = trail.standing._replace(tied=tied)
        over.sort(key=lambda trail: trail.end)
        return [trail.play(is_open=False) for trail in over if trail.number is not None]


def _track(place: Place, sighting: Sighting, seconds: Seconds) -> tuple[Tracker, Tracker]:
    """Walk both ways from the second in which the song is clearest."""
    first = sighting.seconds.start * SECOND

    def weigh(second: int) -> float:
        there = place._replace(start=place.start + (second * SECOND - first) * place.warp.speed)
        return evidence.weigh(seconds[second], place.timeline, there.records())[0]

    clearest = max(sighting.seconds, key=weigh)
    bar = float(np.interp(sighting.standing.likeness, *_RULE.proof_bar))
    back, ahead = (Tracker(place, first, clearest, way, bar) for way in (-1, 1))
    back.walk(seconds)
    ahead.walk(seconds)
    return back, ahead
