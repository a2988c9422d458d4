"""A query that goes on for as long as its audio does: a source that is followed, or a tracklist."""

import time
from threading import Lock
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tunehound.daemon import views
from tunehound.daemon.history.clock import StreamClock, iso
from tunehound.daemon.history.live import Passage
from tunehound.daemon.history.recorder import Finding
from tunehound.daemon.protocol import replies
from tunehound.daemon.protocol.requests import Audio, Identify
from tunehound.daemon.stream import Stream
from tunehound.index.arrays import Floats
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.match.follow import Follower
from tunehound.index.match.plays import Play
from tunehound.index.match.unknowns import Unknown
from tunehound.index.song import Song


class News(NamedTuple):
    """What some audio brought."""

    announcements: list[replies.Match | replies.NoMatch]
    findings: list[Finding]


class Following:
    """One stream's follower and clock, with its results in the protocol's terms. No I/O."""

    def __init__(self, request: Identify, snapshot: Snapshot) -> None:
        self.snapshot, self.follower = snapshot, Follower()
        self._request, self._stream = request, Stream(request)
        opened = time.time()
        self.clock = StreamClock(opened if request.started is None else request.started, opened)
        self._songs: dict[int, Song] = {}  # of the open plays, which outlive a removal
        self._lock = Lock()  # a stream that is cut off is finished while its last chunk is heard

    def time(self, chunk: Audio, waited: float) -> tuple[Passage, tuple[float, float] | None]:
        """Return where a chunk lies in the stream, and any hole that its arrival shows."""
        passage, request = Passage(*self._stream.span(chunk)), self._request
        if not request.live or passage.start >= passage.end:
            return passage, None
        if not passage.lost and request.started is None:
            self.clock.origin -= passage.end  # it has only just been heard to its end
        return passage, self.clock.arrived(passage.end, time.time(), waited)

    def take(self, chunk: Audio) -> News:
        news = News([], [])
        with self._lock:
            for mono, last in self._stream.take(chunk):
                self._hear(mono, last, news)
        return news

    def pending(self) -> list[Finding]:
        with self._lock:
            found = self.follower.pending_unknowns()
        return [(None, replies.Unknown(*_span(each), open=True)) for each in found]

    def finish(self) -> list[Finding]:
        news = News([], [])
        with self._lock:
            self._hear(np.zeros(0, np.float32), True, news)
        return news.findings

    def _hear(self, mono: Floats, last: bool, news: News) -> None:
        snapshot = self.snapshot
        for found in self.follower.feed(mono, snapshot.index, last=last):
            if isinstance(found, Unknown):
                news.findings.append((None, replies.Unknown(*_span(found))))
            elif isinstance(found, Play):
                if play := self._shown(found, snapshot):
                    news.findings.append((found.number, play))
            elif self._request.follow:
                answer = views.answer(snapshot, found)
                when = iso(self.clock.at(answer.at))
                news.announcements.append(replace(answer, name=self._request.name, time=when))

    def _shown(self, play: Play, snapshot: Snapshot) -> replies.Play | None:
        song = self._songs.pop(play.number, None)
        if play.recording in snapshot.copies and not (song and song.recording == play.recording):
            song = snapshot.name(play.recording)
        if not song:
            return None
        if play.is_open:
            self._songs[play.number] = song
        return replies.Play(
            *_span(play),
            open=play.is_open,
            song=views.shown(song),
            offset=round(max(0, play.offset + song.lead), 3),
            speed=round(play.warp.speed, 4),
            pitch=round(play.warp.pitch, 4),
            confidence=round(play.confidence, 6),
        )


def _span(found: Play | Unknown) -> tuple[float, float]:
    return round(found.start, 3), round(found.end, 3)
