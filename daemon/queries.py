"""Queries in flight: audio comes in; progress, the answer and its playlists go out."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec.structs import replace

from tunehound.daemon import views
from tunehound.daemon.following import Following
from tunehound.daemon.history.clock import iso
from tunehound.daemon.history.live import LiveSource
from tunehound.daemon.history.service import History
from tunehound.daemon.protocol import replies
from tunehound.daemon.protocol.requests import Audio, Identify
from tunehound.daemon.server import Exchange
from tunehound.daemon.stream import Stream
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.match.index import Index
from tunehound.index.match.query import Query, Verdict

_LIGHT_SECONDS, _LIGHT_FRAMES = 2, 1 << 22  # of a chunk, and of a library: about 550 songs
_FEW = 4  # queries at once; more are worth spreading over the cores


class Queries:
    def __init__(
        self,
        snapshot: Callable[[], Snapshot],
        history: History,
        publish: Callable[[replies.Event], None],
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._snapshot, self._history, self._publish = snapshot, history, publish
        # Threads of their own: no playlist or disk ever stands between audio and its match.
        self._threads = ThreadPoolExecutor(2 * len(os.sched_getaffinity(0)), "query")

    async def answer(self, exchange: Exchange, request: Identify) -> None:
        if (request.name and not request.follow) or (request.tracklist and request.follow):
            message = "`name` needs `follow`, which does not go with `tracklist`"
            raise TunehoundError(Code.BAD_USAGE, message)
        self.counts["open"] += 1
        try:
            if not (request.follow or request.tracklist):
                return await self._identify(exchange, request)
            following = Following(request, self._snapshot())
            if not request.name:
                return await self._follow(exchange, request, following, None)
            async with self._history.following(request.name, following) as source:
                return await self._follow(exchange, request, following, source)
        except BaseException:
            self.counts["unfinished"] += 1
            raise
        finally:
            self.counts["open"] -= 1

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _identify(self, exchange: Exchange, request: Identify) -> None:
        stream, query, snapshot = Stream(request), Query(live=request.live), self._snapshot()
        started, more = request.started or time.time(), True
        while more:
            chunk = await exchange.audio()
            verdicts = await self._hear(stream, query, snapshot.index, chunk)
            more = not chunk.last and not verdicts
            await exchange.send(
                replies.Progress(round(query.heard, 3), round(query.match_sum, 3), more)
            )
        for answer in (views.answer(snapshot, verdict) for verdict in verdicts):
            await self._report(exchange, answer)
            if isinstance(answer, replies.Match):
                self._publish(replace(answer, time=iso(started)))
            if request.explain:
                await exchange.send(replies.Evidence(query.marked_atoms(), query.looks))
            await _send_playlists(exchange, request, snapshot, answer)

    async def _hear(
        self, stream: Stream, query: Query, index: Index, chunk: Audio
    ) -> list[Verdict]:
        """Handing work to a thread costs as much as a light look, so those are done on the spot."""

        def take(while_easy: bool) -> list[Verdict]:
            return [
                verdict
                for mono, last in stream.take(chunk)
                for verdict in query.feed(mono, index, last=last, while_easy=while_easy)
            ]

        reached, _, end = stream.span(chunk)
        is_light = end - reached <= _LIGHT_SECONDS and index.frames <= _LIGHT_FRAMES
        if self.counts["open"] > _FEW or query.is_hard or not is_light:
            return await asyncio.wrap_future(self._threads.submit(take, False))
        await asyncio.sleep(0)  # a client that sends ahead must not keep the loop to itself
        if (verdicts := take(True)) or not query.is_hard:
            return verdicts
        nothing = np.zeros(0, np.float32)  # what turned out costly was left, and is now caught up
        return await asyncio.wrap_future(self._threads.submit(query.feed, nothing, index))

    async def _follow(
        self, exchange: Exchange, request: Identify, following: Following, source: LiveSource | None
    ) -> None:
        follower, more = following.follower, True
        while more:
            asked = time.monotonic()
            chunk = await exchange.audio()
            passage, hole = following.time(chunk, time.monotonic() - asked)
            following.snapshot = self._snapshot()  # it must meet the songs added meanwhile
            news = await asyncio.wrap_future(self._threads.submit(following.take, chunk))
            if source:
                await source.take(following.clock, passage, hole, news.findings, last=chunk.last)
            more, started = not chunk.last, round(following.clock.origin, 3)
            heard, match_sum = round(follower.heard, 3), round(follower.match_sum, 3)
            # A client that is asked for more goes off to get it, so that request comes last.
            if not more:
                await exchange.send(replies.Progress(heard, match_sum, more, started))
            for answer in news.announcements:
                await self._report(exchange, answer)
                self._publish(answer)
                await _send_playlists(exchange, request, following.snapshot, answer)
            for _, entry in news.findings:
                if request.tracklist and not entry.open:
                    await exchange.send(entry)
            if more:
                await exchange.send(replies.Progress(heard, match_sum, more, started))

    async def _report(self, exchange: Exchange, answer: replies.Match | replies.NoMatch) -> None:
        await exchange.send(answer)
        self.counts["matched" if isinstance(answer, replies.Match) else "unmatched"] += 1


async def _send_playlists(
    exchange: Exchange,
    request: Identify,
    snapshot: Snapshot,
    answer: replies.Match | replies.NoMatch,
) -> None:
    if isinstance(answer, replies.Match):
        seeds = [snapshot.songs[answer.song.id]]
        for recipe in request.playlists:
            order = snapshot, recipe, seeds, None, request.exclude
            await exchange.send(await asyncio.to_thread(views.playlist, *order))
