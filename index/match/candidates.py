"""Where to look: the places in one segment that a query might have come from."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tunehound.index.arrays import Floats, Records
from tunehound.index.match import places, shortlist, surface, votes
from tunehound.index.match.excerpts import Excerpt
from tunehound.index.match.pace import Effort
from tunehound.index.match.places import Place
from tunehound.index.match.segment import Segment
from tunehound.index.match.timeline import GAP
from tunehound.index.match.tuning import SECOND, TUNING, Breadth


def _changes(step: float) -> Floats:
    least, most = (round(np.log(c) / step) for c in (TUNING.least_change, TUNING.most_change))
    return np.exp(step * np.arange(least, most + 1)).astype(np.float32)


SPEEDS, PITCHES = _changes(TUNING.speed_step), _changes(TUNING.pitch_step)
_AS_IT_IS = np.ones(1, np.float32)


class Candidates:
    """Finds them for one excerpt. A scan uses all of it, and the shortlist its latest seconds."""

    def __init__(self, excerpt: Excerpt, heard: surface.Surface, library_frames: int) -> None:
        self._excerpt, self._surface, self._library_frames = excerpt, heard, library_frames
        self._length = len(excerpt.audible)
        self._latest = max(0, self._length - shortlist.WINDOW)
        self.pivot = (self._latest + self._length) / 2  # the frame that a changed place fits best

    def unchanged(self, segment: Segment, effort: Effort) -> Iterator[Records]:
        if effort.scan if segment.shortlist else effort.shortlist:
            if self._excerpt.dense is None:
                yield self._scanned(segment, TUNING.easy_scan, self._atoms)
            else:
                yield self._scanned(segment, TUNING.peak_scan, self._peaks)
                if not segment.shortlist:  # atoms find a few that peaks miss
                    yield self._scanned(segment, TUNING.atom_scan, self._atoms)
        if effort.shortlist and segment.shortlist:
            yield self._shortlisted(segment, TUNING.shortlist, _AS_IT_IS, _AS_IT_IS)

    def changed(self, segment: Segment) -> Records:
        return self._shortlisted(segment, TUNING.changed, SPEEDS, PITCHES)

    def repeats(self, place: Place) -> Records:
        """Return a place, and the others in its song that the query might have come from."""
        timeline, slot, _, (speed, pitch) = place
        first, end = place.song_frames
        windows = places.at(np.arange(end - votes.PIECE - 2, first - GAP, -votes.PIECE), 1, pitch)
        windows["slot"], voters = slot, self._voters(self._best, TUNING.easy_scan.voters_a_second)
        found = votes.align(timeline, voters, windows, speed * _AS_IT_IS, 0.0, TUNING.repeats)
        found["speed"] = speed
        return places.join([place.records(), found])

    def _scanned(self, segment: Segment, breadth: Breadth, points: Records) -> Records:
        thrift = _excess(self._library_frames) ** -TUNING.fewer_voters
        voters = self._voters(points, breadth.voters_a_second * thrift)
        return votes.scan(segment.timeline, voters, _scaled(breadth.places, segment))

    def _shortlisted(
        self, segment: Segment, breadth: Breadth, speeds: Floats, pitches: Floats
    ) -> Records:
        count = _scaled(breadth.windows, segment)
        windows = shortlist.nearest(segment.windows, self._histogram_points, pitches, count)
        voters = self._voters(self._best, breadth.voters_a_second, self._latest)
        count = _scaled(breadth.places, segment)
        return votes.align(segment.timeline, voters, windows, speeds, self.pivot, count)

    def _voters(self, ranked: Records, a_second: float, since: int = 0) -> Records:
        ranked = ranked[ranked["frame"] >= since] if since else ranked
        return ranked[: round(a_second * np.count_nonzero(self._excerpt.audible[since:]) / SECOND)]

    @property
    def _best(self) -> Records:
        return self._atoms if self._excerpt.dense is None else self._peaks

    @cached_property
    def _atoms(self) -> Records:
        return _strongest_first(self._excerpt.points)

    @cached_property
    def _peaks(self) -> Records:
        return _strongest_first(surface.peaks(self._surface))

    @cached_property
    def _histogram_points(self) -> Records:
        """Atoms, even beside a dense surface: the strongest are picked as the song's were."""
        points = self._excerpt.points[self._excerpt.points["frame"] >= self._latest]
        points["weight"] **= TUNING.shortlist_sharpness
        return points


def _strongest_first(points: Records) -> Records:
    return points.take(np.argsort(-points["weight"]))


def _scaled(count: int, segment: Segment) -> int:
    return round(count * _excess(segment.timeline.frames) ** TUNING.more_places)


def _excess(frames: int) -> float:
    return max(1, frames / TUNING.usual_frames)
