"""What each source and MPD are playing, and the news that changes it."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NoReturn

from msgspec import Struct

from tunehound.client import Changed, Play, Recipe, Song, Source
from tunehound.client.aio import AsyncClient
from tunehound.client.web.mpd_watch import NEIGHBOURS, MpdWatch, Sighting
from tunehound.daemon.protocol.replies import Event
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import TunehoundError

_BACKLOG = 1000  # events; a reader that falls further behind misses some
_SHARED_SECONDS = 0.25  # for which one answer serves every screen


class Playing(Struct, frozen=True):
    """A followed source, or MPD."""

    name: str
    kind: Literal["source", "mpd"]
    live: bool  # audio is coming, or MPD is playing
    song: Song | None
    position: float | None  # seconds into the song
    speed: float
    before: tuple[Song, ...]  # the latest first
    next: tuple[Song, ...]  # MPD's queue; for a source, songs that would follow well


class Now(Message, frozen=True, tag="now"):
    """What is playing. `song` is that of the first source that has one."""

    song: Song | None
    sources: tuple[Playing, ...]


class NowPlaying:
    def __init__(self, client: AsyncClient, mpd: MpdWatch | None) -> None:
        self._client, self._mpd = client, mpd
        self._readers: set[asyncio.Queue[Event | None]] = set()
        self._asking = asyncio.Lock()
        self._changes = 0
        self._latest: tuple[Now, int, float] | None = None
        self._around: dict[str, tuple[object, tuple[Song, ...], tuple[Song, ...]]] = {}

    async def run(self) -> NoReturn:
        """Pass on the daemon's events, whenever there is a daemon."""
        if self._mpd:
            loop = asyncio.get_running_loop()
            self._mpd.start(lambda: loop.call_soon_threadsafe(self.announce, None))
        while True:
            with suppress(TunehoundError):
                async for event in self._client.events():
                    self.announce(event)
            await asyncio.sleep(1)

    def announce(self, event: Event | None) -> None:
        """None is news with no event to it."""
        self._changes += changes_now(event)
        for reader in self._readers:
            if not reader.full():
                reader.put_nowait(event)

    @contextmanager
    def news(self) -> Iterator[asyncio.Queue[Event | None]]:
        self._readers.add(reader := asyncio.Queue[Event | None](_BACKLOG))
        try:
            yield reader
        finally:
            self._readers.remove(reader)

    async def current(self) -> Now:
        if now := self._fresh():
            return now
        await self._client.now()  # with no daemon, callers then fail side by side, not in turn
        async with self._asking:
            if now := self._fresh():
                return now
            changes = self._changes
            sources = [await self._of_source(source) for source in await self._client.now()]
            if self._mpd and (sighting := self._mpd.latest):
                sources.insert(0, _of_mpd(sighting))
            now = Now(next((each.song for each in sources if each.song), None), tuple(sources))
            self._latest = now, changes, time.monotonic() + _SHARED_SECONDS
            return now

    def _fresh(self) -> Now | None:
        now, changes, until = self._latest or (None, 0, 0)
        return now if changes == self._changes and time.monotonic() < until else None

    async def _of_source(self, source: Source) -> Playing:
        name, play = source.name, source.play
        key = (play.song.id, play.started) if play else source.heard
        if name not in self._around or self._around[name][0] != key:
            self._around[name] = key, *await self._neighbours(name, play)
        song, speed = (play.song, play.speed) if play else (None, 1.0)
        around = self._around[name][1:]
        return Playing(name, "source", source.live, song, source.position, speed, *around)

    async def _neighbours(
        self, name: str, play: Play | None
    ) -> tuple[tuple[Song, ...], tuple[Song, ...]]:
        stored = [entry async for entry in self._client.history(name=name, last=4 * NEIGHBOURS)]
        plays = (entry for entry in reversed(stored) if isinstance(entry, Play))
        before = [each.song for each in plays if not play or each.started != play.started]
        after: tuple[Song, ...] = ()
        if play:
            with suppress(TunehoundError):  # the song may have been removed since
                recipe = Recipe("stm", NEIGHBOURS + 1)
                made = await self._client.playlist(play.song, recipe=recipe, exclude=before)
                after = made.songs[1:]
        return tuple(before[:NEIGHBOURS]), after


def changes_now(event: Event | None) -> bool:
    """Whether news bears on what is playing: it is MPD's, or a named source's."""
    return event is None or (not isinstance(event, Changed) and bool(event.name))


def _of_mpd(seen: Sighting) -> Playing:
    position = round(seen.position + time.monotonic() - seen.seen, 3) if seen.song else None
    return Playing("MPD", "mpd", seen.playing, seen.song, position, 1.0, seen.before, seen.queue)
