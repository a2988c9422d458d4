"""Following an endless stream, in constant memory: its plays, and when its song changes or stops.

Each second, the songs that are known to be playing are checked. The library is searched only while
none of them explains what is heard.
"""

from tunehound.index.arrays import Floats
from tunehound.index.match.excerpts import STRETCH, QueryAudio
from tunehound.index.match.index import Index
from tunehound.index.match.plays import Play, Plays, Trail
from tunehound.index.match.query import Unnamed, Verdict, named
from tunehound.index.match.seconds import Seconds
from tunehound.index.match.sightings import Lookout
from tunehound.index.match.tuning import SECOND, TUNING
from tunehound.index.match.unknowns import Unknown, Unknowns
from tunehound.index.settings import ANALYSIS

Event = Verdict | Play | Unknown

_RULE = TUNING.following


class Follower:
    """Takes a stream of mono samples. Chunking changes nothing."""

    def __init__(self) -> None:
        self._audio, self._seconds, self._lookout = QueryAudio(), Seconds(), Lookout()
        self._plays, self._unknowns = Plays(), Unknowns()
        self._announced: Trail | None = None

    @property
    def heard(self) -> float:
        return self._audio.seconds

    @property
    def match_sum(self) -> float:
        """That of the song that is playing, or else of the search's leader."""
        if self._announced and self._announced.ahead.latest > _RULE.present:
            return self._announced.match_sum
        return self._lookout.match_sum

    def pending_unknowns(self) -> list[Unknown]:
        """Return the stretches that are unknown so far. A play may yet reach back over them."""
        return self._unknowns.pending()

    def feed(self, samples: Floats, index: Index, *, last: bool = False) -> list[Event]:
        """Return a Named for each new song and an Unnamed for each stop; and plays and unknowns.

        A play comes when it is sure, every few seconds after, and when it is closed.
        """
        audio, events = self._audio, []
        audio.take(samples)
        # The analysis keeps one stretch ahead, for the network hears a little past each frame.
        while audio.advance((self._now + SECOND - audio.frames) // STRETCH + 1):
            events += self._hear_second(index)
        if last:
            audio.finish()
            while audio.frames - STRETCH > self._now:
                events += self._hear_second(index)
            events += self._stop(self._now, _RULE.interlude)
            events += [*self._plays.close(self._now, None), *self._unknowns.judge(last=True)]
        return events

    @property
    def _now(self) -> int:
        """The frame up to which the stream has been followed."""
        return self._seconds.held.stop * SECOND

    def _hear_second(self, index: Index) -> list[Event]:
        seconds, plays = self._seconds, self._plays
        seconds.add(self._audio)
        self._unknowns.hear(seconds[seconds.held[-1]].audible)
        events: list[Event] = [*plays.close(self._now, index.recordings)]
        for trail in plays.trails:
            trail.ahead.walk(seconds)
        self._search(index)
        self._audio.forget(min(self._lookout.since * SECOND, self._now - _RULE.context * SECOND))
        fresh = plays.confirm()
        events += self._announce(fresh)
        for trail in plays.sure:
            self._unknowns.explain(trail.start, trail.end)
            if trail in fresh or seconds.held.stop % _RULE.report_every == 0:
                events.append(trail.play(is_open=True))
        return [*events, *self._unknowns.judge(last=False)]

    def _search(self, index: Index) -> None:
        until = self._seconds.held.stop
        present = [
            t for t in self._plays.sure if t.ahead.latest > _RULE.present and not t.ahead.is_done
        ]
        if not index.recordings or any(
            t.ahead.latest > _RULE.explaining * t.ahead.usual for t in present
        ):
            self._lookout.rest(until - 1)  # the next song may have begun within this second
            return
        known = [trail.recording for trail in present]
        if sighting := self._lookout.look(self._audio, index, until, known):
            ends = (trail.end for trail in self._plays.sure)
            self._plays.add(Trail(sighting, self._seconds, ends))

    def _announce(self, fresh: list[Trail]) -> list[Verdict]:
        """Announce new plays, or else one that goes on after the announced one has ceased."""
        events: list[Verdict] = []
        for trail in fresh:
            events += [*self._stop(trail.start, _RULE.interlude), self._name(trail, trail.start)]
        patience = _RULE.stop_in_silence if self._is_silent() else _RULE.stop
        stop = self._stop(self._now, patience)
        going = [trail for trail in self._plays.sure if trail.end > self._now - SECOND]
        if going and not self._announced:
            return [*events, self._name(going[-1], self._now - SECOND)]
        return events + stop

    def _name(self, trail: Trail, frame: float) -> Verdict:
        """Give the offset that, at its present speed, leads to where the song is now."""
        self._announced, at = trail, frame * ANALYSIS.frame_seconds
        fit = trail.standing.fit._replace(place=trail.ahead.place_at(frame))
        return named(
            trail.standing._replace(fit=fit, match_sum=trail.match_sum),
            fit.offset,
            at,
            self.heard,
            early=True,
        )

    def _stop(self, now: float, patience: float) -> list[Verdict]:
        if not self._announced or now - self._announced.end < patience * SECOND:
            return []
        at, self._announced = self._announced.end * ANALYSIS.frame_seconds, None
        return [Unnamed(at, self.heard, "silence" if self._is_silent() else "unknown")]

    def _is_silent(self) -> bool:
        lately = self._seconds.held[1 - _RULE.stop_in_silence :]
        return not any(self._seconds[second].audible.any() for second in lately)
