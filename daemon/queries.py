"""Queries in flight: audio comes in; progress, the answer and its playlists go out."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tunehound.daemon import views
from tunehound.daemon.protocol import limits, replies
from tunehound.daemon.protocol.requests import Audio, Identify
from tunehound.daemon.server import Exchange
from tunehound.index.arrays import Floats
from tunehound.index.audio.mixer import Mixer
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.match.follow import Follower
from tunehound.index.match.query import Query, Unnamed, Verdict
from tunehound.index.settings import ANALYSIS

_FORMATS = {"f32": ("<f4", 1.0), "s16": ("<i2", 2.0**-15)}  # with the factor to full scale
_LIGHT_SECONDS, _LIGHT_FRAMES = 2, 1 << 22  # of a chunk, and of a library: about 550 songs
_FEW = 4  # queries at once; more are worth spreading over the cores


class Stream:
    """One query's audio, from the bytes that a client sends to verdicts. No I/O."""

    def __init__(self, request: Identify, snapshot: Snapshot) -> None:
        self._request, self._position = request, 0
        self._dtype, self._scale = _FORMATS[request.format]
        self._sample_bytes = np.dtype(self._dtype).itemsize * request.channels
        self._mixer = Mixer(request.rate, request.channels, ANALYSIS.rate)
        self.snapshot = snapshot
        self.listener = Follower() if request.follow else Query(live=request.live)

    def take(self, chunk: Audio, while_easy: bool = False) -> list[Verdict]:
        """Lost audio, which shows as a jump in position, is heard as silence of its length.

        If `while_easy`, whatever turns out costly is left for `catch_up`.
        """
        samples, rate = self._samples(chunk.data), self._request.rate
        gap = chunk.position - self._position
        if gap < 0:
            message = f"audio at position {chunk.position} came after position {self._position}"
            raise TunehoundError(Code.OUT_OF_ORDER, message)
        if gap > limits.GAP_SECONDS * rate:
            raise TunehoundError(
                Code.TOO_LARGE, f"more than {limits.GAP_SECONDS} s of audio is lost"
            )
        self._position = chunk.position + len(samples)
        verdicts = []
        for start in range(0, gap, rate):
            silence = np.zeros((min(rate, gap - start), samples.shape[1]), np.float32)
            verdicts += self._hear(self._mixer.feed(silence), False, while_easy)
        mono = self._mixer.feed(samples, last=chunk.last)
        return verdicts + self._hear(mono, chunk.last, while_easy)

    def catch_up(self) -> list[Verdict]:
        return self._hear(np.zeros(0, np.float32), False, False)

    def is_light(self, chunk: Audio) -> bool:
        """Whether it will take milliseconds at most: a short chunk, an easy query, few songs."""
        end = chunk.position + len(chunk.data) / self._sample_bytes
        seconds = (end - self._position) / self._request.rate
        small = seconds <= _LIGHT_SECONDS and self.snapshot.index.frames <= _LIGHT_FRAMES
        return small and not self.listener.is_hard

    def _samples(self, data: bytes) -> Floats:
        if len(data) % self._sample_bytes:
            raise TunehoundError(Code.BAD_AUDIO, "audio must hold whole samples for every channel")
        samples = np.frombuffer(data, self._dtype).astype(np.float32)
        if not np.abs(samples).max(initial=0) <= limits.LOUDEST_SAMPLE:
            raise TunehoundError(Code.BAD_AUDIO, "a sample is NaN, infinite or absurdly large")
        samples *= self._scale
        return samples.reshape(-1, self._request.channels)

    def _hear(self, mono: Floats, last: bool, while_easy: bool) -> list[Verdict]:
        if isinstance(self.listener, Follower):
            events = self.listener.feed(mono, self.snapshot.index, last=last)
            return [event for event in events if isinstance(event, Verdict)]
        return self.listener.feed(mono, self.snapshot.index, last=last, while_easy=while_easy)

    def reply(self, verdict: Verdict) -> replies.Match | replies.NoMatch:
        at, heard = round(verdict.at, 3), round(verdict.heard, 3)
        if isinstance(verdict, Unnamed):
            return replies.NoMatch(at, heard, verdict.reason)
        song = self.snapshot.name(verdict.recording)
        return replies.Match(
            song=views.shown(song),
            offset=round(verdict.offset + song.lead, 3),
            at=at,
            heard=heard,
            match_sum=round(verdict.match_sum, 3),
            confidence=round(verdict.confidence, 6),
            speed=round(verdict.warp.speed, 4),
            pitch=round(verdict.warp.pitch, 4),
            early=verdict.early,
            alternatives=tuple(views.shown(self.snapshot.name(r)) for r in verdict.alternatives),
        )


class Queries:
    def __init__(
        self, snapshot: Callable[[], Snapshot], publish: Callable[[replies.Event], None]
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._snapshot, self._publish = snapshot, publish
        # Threads of their own: no playlist or disk ever stands between audio and its match.
        self._threads = ThreadPoolExecutor(2 * len(os.sched_getaffinity(0)), "query")

    async def answer(self, exchange: Exchange, request: Identify) -> None:
        self.counts["open"] += 1
        try:
            await self._listen(exchange, request)
        except BaseException:
            self.counts["unfinished"] += 1
            raise
        finally:
            self.counts["open"] -= 1

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _listen(self, exchange: Exchange, request: Identify) -> None:
        stream, more = Stream(request, self._snapshot()), True
        listener = stream.listener
        while more:
            chunk = await exchange.audio()
            if request.follow:  # it never ends, so it must meet the songs added meanwhile
                stream.snapshot = self._snapshot()
            verdicts = await self._take(stream, chunk)
            more = not chunk.last and (request.follow or not verdicts)
            heard, match_sum = round(listener.heard, 3), round(listener.match_sum, 3)
            # A client that is asked for more goes off to get it, so that request comes last.
            if not more:
                await exchange.send(replies.Progress(heard, match_sum, more))
            for verdict in verdicts:
                await self._report(exchange, request, stream, stream.reply(verdict))
            if more:
                await exchange.send(replies.Progress(heard, match_sum, more))

    async def _take(self, stream: Stream, chunk: Audio) -> list[Verdict]:
        """Handing work to a thread costs as much as a light look, so those are done on the spot."""
        if self.counts["open"] > _FEW or not stream.is_light(chunk):
            return await asyncio.wrap_future(self._threads.submit(stream.take, chunk))
        await asyncio.sleep(0)  # a client that sends ahead must not keep the loop to itself
        verdicts = stream.take(chunk, while_easy=True)
        if verdicts or not stream.listener.is_hard:
            return verdicts
        return await asyncio.wrap_future(self._threads.submit(stream.catch_up))

    async def _report(
        self,
        exchange: Exchange,
        request: Identify,
        stream: Stream,
        reply: replies.Match | replies.NoMatch,
    ) -> None:
        await exchange.send(reply)
        matched = isinstance(reply, replies.Match)
        self.counts["matched" if matched else "unmatched"] += 1
        if matched or request.follow:
            self._publish(reply)
        if request.explain and isinstance(query := stream.listener, Query):
            await exchange.send(replies.Evidence(query.marked_atoms(), query.looks))
        if isinstance(reply, replies.Match):
            seeds = [stream.snapshot.songs[reply.song.id]]
            for recipe in request.playlists:
                order = stream.snapshot, recipe, seeds, None, request.exclude
                await exchange.send(await asyncio.to_thread(views.playlist, *order))
