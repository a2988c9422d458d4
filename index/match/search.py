"""One look at the library: weigh the places put forward, and see how the leader stands."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats, Ints, Records
from tunehound.index.match import calibration, evidence, places, settling, surface
from tunehound.index.match.candidates import Candidates
from tunehound.index.match.excerpts import Excerpt
from tunehound.index.match.index import REMOVED, Index, Part
from tunehound.index.match.pace import Effort
from tunehound.index.match.places import NOWHERE, UNCHANGED, Place
from tunehound.index.match.tuning import TUNING, Unit
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import RecordingId


class Fit(NamedTuple):
    """A recording, and the place in it where an excerpt fits best."""

    recording: RecordingId
    part: Part
    place: Place

    @property
    def offset(self) -> float:
        """The time in the recording at which the excerpt starts."""
        frames = self.place.start - self.place.song_frames[0] + 0.5  # peaks lie between frames
        return frames * ANALYSIS.frame_seconds - self.lead

    @property
    def lead(self) -> float:
        """The seconds by which the audio of its song starts later than the recording's."""
        return float(self.part.leads[self.place.slot])

    @property
    def frames(self) -> int:
        first, end = self.place.song_frames
        return end - first


class Standing(NamedTuple):
    """The leader at one look."""

    fit: Fit
    match_sum: float
    tied: tuple[Fit, ...]  # other recordings that fit about as well: versions, or so far alike
    doubtful: bool = False  # once settled: a little more sound may change its offset or speed
    likeness: float = 0  # once settled: how well the best other place in its song fits, as a share,
    repeats: Records = NOWHERE  # and those that fit nearly as well


class _Weighed(NamedTuple):
    """Places from every part of the index."""

    evidence: Floats
    recordings: Ints
    parts: Ints
    places: Records

    def best_of_each(self) -> _Weighed:
        """Return each recording's best place, the best first."""
        order = np.argsort(-self.evidence, kind="stable")[: np.count_nonzero(self.evidence > 0)]
        return self.take(order[np.sort(np.unique(self.recordings[order], return_index=True)[1])])

    def take(self, chosen: Ints | slice) -> _Weighed:
        return _Weighed._make(column[chosen] for column in self)

    def within(self, part: int) -> Records:
        return self.places[self.parts == part]


_NOTHING = _Weighed(np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64), NOWHERE)


class Search:
    """Keeps its best places from look to look; each excerpt must start where the last one did."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._unchanged = self._changed = _NOTHING

    def look(
        self, excerpt: Excerpt, effort: Effort, ignored: Collection[int] = ()
    ) -> Standing | None:
        """Weigh the places kept, and any new ones. Return None if nothing fits at all."""
        self._excerpt, frames = excerpt, int(excerpt.audible.sum())
        self._surface, self._ignored = surface.of(excerpt), (REMOVED, *ignored)
        self._candidates = Candidates(excerpt, self._surface, self.index.frames)
        unchanged = _join(*self._weigh_unchanged(effort)).best_of_each()
        self._unchanged = unchanged.take(slice(TUNING.kept))
        standings = [
            self._rank(
                unchanged, frames, TUNING.easy_unit if excerpt.dense is None else TUNING.unit
            )
        ]
        if effort.changed or len(self._changed.places):
            # Many warps are many chances, so they have rivals of their own.
            self._changed = _join(*self._climb_changed(effort)).best_of_each()
            everything = _join(self._changed, self._unchanged).best_of_each()
            standings.append(self._rank(everything, frames, TUNING.changed_unit))
        return max(filter(None, standings), key=lambda s: s.match_sum, default=None)

    def settled(self, standing: Standing) -> Standing:
        """Choose among the last look's tied recordings, and find the warp and repeat that fit."""
        fits, clear = [standing.fit, *standing.tied], self._excerpt.dense is None
        plain = sharp = self._surface
        if not clear:  # atoms tell time better, and do not discount voices
            plain = surface.of(self._excerpt._replace(dense=None))
            sharp = plain._replace(values=plain.values + self._surface.values)
        if standing.tied:
            fits.sort(key=lambda f: -evidence.weigh(plain, f.place.timeline, f.place.records())[0])
        chosen = whole_song(fits)
        place, doubtful, likeness, repeats = settling.settle(
            chosen.place, sharp, self._candidates, clear=clear
        )
        if place.warp != UNCHANGED:  # as the excerpt grows, it must climb again
            found = self._weigh(self.index.parts.index(chosen.part), place.records())
            self._changed = _join(self._changed, found)
        # If it fits all over the song, only a loop has been heard, and other songs may have that.
        total = standing.match_sum
        if not clear:
            total *= float(np.interp(likeness, *TUNING.loop))
        others = tuple(fit for fit in fits if fit is not chosen)
        return Standing(chosen._replace(place=place), total, others, doubtful, likeness, repeats)

    def _weigh_unchanged(self, effort: Effort) -> Iterator[_Weighed]:
        for number, part in enumerate(self.index.parts):
            new = self._candidates.unchanged(part.segment, effort)
            found = [self._unchanged.within(number), *(self._in_songs(part, p) for p in new)]
            yield self._weigh(number, places.join(found))

    def _climb_changed(self, effort: Effort) -> Iterator[_Weighed]:
        """Only the best few are worth a climb. Unchanged places may be a changed song's, too."""
        groups = []
        for number, part in enumerate(self.index.parts):
            found = [self._changed.within(number)]
            if effort.changed:
                found.append(self._in_songs(part, self._candidates.changed(part.segment)))
                found.append(self._unchanged.take(slice(TUNING.rivals)).within(number))
            groups.append(self._weigh(number, places.join(found)))
        best = _join(*groups).best_of_each().take(slice(TUNING.climbed))
        for number in np.unique(best.parts).tolist():
            yield self._weigh(number, best.within(number), climbing=True)

    def _in_songs(self, part: Part, found: Records) -> Records:
        return places.in_songs(found, part.segment.timeline, len(self._excerpt.audible))

    def _weigh(self, number: int, found: Records, *, climbing: bool = False) -> _Weighed:
        part = self.index.parts[number]
        if climbing:
            scores = evidence.climb(
                self._surface, part.segment.timeline, found, self._candidates.pivot
            )
        else:
            scores = evidence.weigh(self._surface, part.segment.timeline, found)
        recordings = part.recordings[found["slot"]]
        for recording in self._ignored:
            scores[recordings == recording] = 0
        return _Weighed(scores, recordings, np.full(len(found), number), found)

    def _rank(self, ranked: _Weighed, frames: int, unit: Unit) -> Standing | None:
        if not len(ranked.places):
            return None
        leader = self._fit(ranked, 0)
        figures = unit, frames, len(self.index.recordings), leader.place.warp
        total, tied = calibration.match_sum(ranked.evidence.tolist(), *figures)
        return Standing(leader, total, tuple(self._fit(ranked, 1 + n) for n in range(tied)))

    def _fit(self, ranked: _Weighed, rank: int) -> Fit:
        part = self.index.parts[ranked.parts[rank]]
        place = Place.of(part.segment.timeline, ranked.places[rank])
        return Fit(RecordingId(int(ranked.recordings[rank])), part, place)


def whole_song(tied: list[Fit]) -> Fit:
    """Return the best fit, but a song before a fragment of it, or a long set that holds it."""
    songs = [fit for fit in tied if fit.frames >= TUNING.shortest_song_frames] or tied
    return next(
        (fit for fit in songs if fit.frames * TUNING.set_factor <= songs[0].frames), songs[0]
    )


def _join(*groups: _Weighed) -> _Weighed:
    if len(groups) == 1:
        return groups[0]
    return _Weighed(*(np.concatenate(column) for column in zip(_NOTHING, *groups, strict=True)))
