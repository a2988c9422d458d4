"""Searching a stream for songs: one short query after another, each ended by what it finds."""

from collections.abc import Collection
from typing import NamedTuple

from tunehound.index.match.excerpts import QueryAudio
from tunehound.index.match.index import Index
from tunehound.index.match.pace import UTMOST, Effort, Pace
from tunehound.index.match.places import Place
from tunehound.index.match.search import Search, Standing
from tunehound.index.match.tuning import SECOND, TUNING
from tunehound.index.song import RecordingId

_RULE = TUNING.following


class Sighting(NamedTuple):
    """A song that stood out in some seconds of a stream, which no other sighting shares."""

    standing: Standing
    seconds: range

    @property
    def places(self) -> list[Place]:
        """Where in the song they fit, the best first. Each starts with them."""
        best = self.standing.fit.place
        return [best, *(Place.of(best.timeline, record) for record in self.standing.repeats)]


class Lookout:
    """Looks once a second, for as long as nothing explains what is heard."""

    def __init__(self) -> None:
        self.match_sum = 0.0
        self.rest(0)

    def rest(self, second: int) -> None:
        """Start afresh at this second."""
        self.since, self._pace = second, Pace()
        self._searches: dict[bool, Search] = {}  # by whether they use the dense surface

    def look(
        self, audio: QueryAudio, index: Index, until: int, known: Collection[RecordingId]
    ) -> Sighting | None:
        """Search the seconds before `until` for any recording but those known to be playing."""
        seconds = range(self.since, until)
        excerpt = audio.excerpt(self.since * SECOND, dense=True)
        sound, full = int(excerpt.audible.sum()), len(seconds) >= _RULE.longest_search
        if sound < SECOND / 2:
            self.rest(until)
            return None
        effort = UTMOST if full else self._pace.effort(index, sound)
        looks = [(excerpt._replace(dense=None), Effort(effort.shortlist)), (excerpt, effort)]
        for heard, effort in looks[len(seconds) > _RULE.easy_search :]:
            search = self._searches.get(dense := heard.dense is not None)
            if not search or search.index is not index:
                search = self._searches[dense] = Search(index)
            best = search.look(heard, effort, known)
            self.match_sum = best.match_sum if best else 0.0
            # A faint sighting waits for the end, since more sound may make it a clear one.
            if best and best.match_sum > (_RULE.faint if full else _RULE.clear):
                self.rest(until)
                return Sighting(search.settled(best), seconds)
        if full:
            self.rest(until)
        return None
