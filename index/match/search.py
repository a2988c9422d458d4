"""One look at the library: score the places put forward, and see how the leader stands."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Floats, Ints
from tunehound.index.match import calibration, nominees, pyramid
from tunehound.index.match.ear import Excerpt
from tunehound.index.match.index import REMOVED, Index, Part
from tunehound.index.match.nominees import NOWHERE, Places
from tunehound.index.match.pace import Effort
from tunehound.index.match.pyramid import Place, Pyramid
from tunehound.index.settings import ANALYSIS

_KEPT = 32  # places that the next look scores again
_SHIFTS = np.array([-1, 0, 1])  # votes place a start only to within a frame
_FINE_SPEEDS = np.array([1 + step / 400 for step in range(-18, 19)], np.float32)
_SPEED_GAIN = 1.15  # an altered speed is reported only if it fits this much better
_REPEAT = 0.93  # of the best place's fit

# Only clear sound can be named early, and there the query's strongest points are the song's. So
# early looks raise the weights to a power, which falls to 1 over these frames.
_SHARPEST, _SHARP_FRAMES = 3, (32, 104)


class Standing(NamedTuple):
    """The leading recording at one look."""

    recording: int
    match_sum: float
    tied: tuple[int, ...]  # other recordings that fit about as well: versions, or so far alike
    part: Part
    start: int
    speed: float
    repeated: bool = False  # once refined: another place in the song fits about as well

    @property
    def place(self) -> Place:
        return Place(self.part.segment.timeline, self.start, self.speed)

    @property
    def offset(self) -> float:
        """The time in the recording at which the excerpt starts."""
        timeline = self.part.segment.timeline
        slot = timeline.slots(np.array([self.start]))[0]
        frames = self.start - timeline.starts[slot] + 0.5  # the boxes are centred between frames
        return float(frames * ANALYSIS.frame_seconds - self.part.leads[slot])


class _Scored(NamedTuple):
    evidence: Floats
    recordings: Ints
    parts: Ints
    starts: Ints
    speeds: Floats


class Search:
    """Keeps its best places from look to look; each excerpt must start where the last one did."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._kept = [NOWHERE] * len(index.parts)

    def look(self, excerpt: Excerpt, effort: Effort | None) -> Standing | None:
        """With no effort, score only the places kept. Return None if nothing fits at all."""
        sharpness = float(np.interp(excerpt.audible.sum(), _SHARP_FRAMES, (_SHARPEST, 1)))
        self._excerpt, excerpt = excerpt, excerpt.sharpened(sharpness)
        self._pyramid = pyramid.paint(*excerpt)
        groups = []
        for number, part in enumerate(self._index.parts):
            found = nominees.nominated(part.segment, excerpt, effort) if effort else []
            groups.append(self._score(number, nominees.join([self._kept[number], *found])))
        scored = _Scored(*(np.concatenate(column) for column in zip(*groups, strict=True)))
        self._keep(scored)
        # Many speeds mean many chances, so they have rivals of their own, beside the plain test.
        standings = [self._rank(scored, scored.speeds == 1, altered=False)]
        if not effort or effort.altered:
            standings.append(self._rank(scored, scored.speeds > 0, altered=True))
        return max(filter(None, standings), key=lambda s: s.match_sum, default=None)

    def refined(self, standing: Standing) -> Standing:
        """Find the speed that fits the last excerpt best, and then the repeat in the song."""
        part, middle = standing.part, len(self._excerpt.audible) / 2
        excerpt = self._excerpt.sharpened(_SHARPEST)
        sharp = pyramid.paint(*excerpt)
        starts = np.rint(standing.start + middle * (standing.speed - _FINE_SPEEDS)).astype(np.int64)
        evidence, starts = _best_shift(sharp, part, Places(starts, _FINE_SPEEDS))
        best = (evidence * np.where(_FINE_SPEEDS == 1, _SPEED_GAIN, 1)).argmax()
        standing = standing._replace(start=int(starts[best]), speed=float(_FINE_SPEEDS[best]))
        evidence, starts = _best_shift(sharp, part, nominees.repeats(standing.place, excerpt))
        repeats = [standing._replace(start=start) for start in starts.tolist()]
        # Evidence grows with the song's points there; a busier repeat does not fit better for that.
        counts = np.array([1 + pyramid.count(sharp, repeat.place) for repeat in repeats])
        fits = evidence / counts**0.25
        chosen = repeats[fits.argmax()]
        elsewhere = fits[abs(starts - chosen.start) > len(_SHIFTS)]
        return chosen._replace(repeated=bool((elsewhere > _REPEAT * fits.max()).any()))

    def _score(self, number: int, places: Places) -> _Scored:
        part = self._index.parts[number]
        evidence, starts = _best_shift(self._pyramid, part, places)
        recordings = part.recordings[part.segment.timeline.slots(starts)]
        evidence[recordings == REMOVED] = 0
        return _Scored(evidence, recordings, np.full(len(starts), number), starts, places.speeds)

    def _keep(self, scored: _Scored) -> None:
        _, distinct = np.unique(scored.starts * len(self._kept) + scored.parts, return_index=True)
        best = distinct[scored.evidence[distinct].argsort()[-_KEPT:]]
        for number in range(len(self._kept)):
            own = best[scored.parts[best] == number]
            self._kept[number] = Places(scored.starts[own], scored.speeds[own])

    def _rank(self, scored: _Scored, among: Flags, *, altered: bool) -> Standing | None:
        order = np.flatnonzero(among & (scored.evidence > 0))
        order = order[np.argsort(-scored.evidence[order], kind="stable")]
        if not len(order):
            return None
        bests = order[np.sort(np.unique(scored.recordings[order], return_index=True)[1])]
        evidence, recordings = scored.evidence[bests].tolist(), scored.recordings[bests].tolist()
        part = self._index.parts[scored.parts[bests[0]]]
        start, speed = int(scored.starts[bests[0]]), float(scored.speeds[bests[0]])
        evenness = pyramid.evenness(self._pyramid, Place(part.segment.timeline, start, speed))
        frames = int(self._pyramid.audible.sum())
        total, tied = calibration.match_sum(evidence, evenness, frames, altered=altered)
        return Standing(recordings[0], total, tuple(recordings[1 : 1 + tied]), part, start, speed)


def _best_shift(query: Pyramid, part: Part, places: Places) -> tuple[Floats, Ints]:
    starts = (places.starts[:, None] + _SHIFTS).ravel()
    speeds = places.speeds.repeat(len(_SHIFTS))
    evidence = pyramid.evidence(query, part.segment.timeline, starts, speeds)
    by_place = evidence.reshape(-1, len(_SHIFTS))
    return by_place.max(axis=1), places.starts + _SHIFTS[by_place.argmax(axis=1)]
