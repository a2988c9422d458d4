"""The map between a Subsonic server's ids and ours, kept fresh in the background."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from typing import NoReturn

from tunehound.client import Client
from tunehound.client.config import Config
from tunehound.client.web.navidrome.pairing import Pairing
from tunehound.client.web.navidrome.subsonic import Subsonic, Track
from tunehound.client.web.refusal import Refusal
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code, TunehoundError

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 3600
_REST_SECONDS = 30  # at least, between two readings of both libraries
_PATIENCE_SECONDS = 8  # for the first; Navidrome gives its plugin 10
_EXAMPLES = 20


class Mapped(Message, frozen=True, tag="navidrome"):
    """How well the two libraries map."""

    mapped: int  # of the server's songs
    unmapped: int
    examples: list[str]  # of those, by the server's paths
    only_ours: int  # songs that the server lacks, such as CUE tracks
    error: str | None  # why the last reading failed


class _Map:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.songs: dict[str, int] = {}  # ours, by the server's id
        self.tracks: dict[int, Track] = {}  # the server's, by our id
        self.artists = defaultdict[str, list[int]](list)
        self.unmapped: list[str] = []

    def add(self, track: Track) -> bool:
        if (song := self.pairing.song_of(track)) is None:
            return False
        self.songs[str(track.id)], self.tracks[song] = song, track
        self.artists[str(track.artist_id)].append(song)
        return True


class Directory:
    def __init__(self, config: Config) -> None:
        login = config.subsonic_user, config.subsonic_password
        self._server = Subsonic(config.subsonic_url or "", *login)
        self._client = Client(config=config)
        self._map = _Map(Pairing(()))
        self._error: TunehoundError | None = None
        self._tried, self._stale = asyncio.Event(), asyncio.Event()

    async def keep_fresh(self) -> NoReturn:
        while True:
            self._stale.clear()
            before = self._summary()
            try:
                self._map, self._error = await asyncio.to_thread(self._read), None
            except TunehoundError as error:
                self._error = error
            self._tried.set()
            if (now := self._summary()).error and now != before:
                log.warning("cannot map Navidrome's songs: %s", ascii(now.error)[1:-1])
            elif now != before:
                log.info("%d of Navidrome's songs map, and %d do not", now.mapped, now.unmapped)
            await asyncio.sleep(_REST_SECONDS)
            if not self._error:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stale.wait(), _REFRESH_SECONDS)

    async def summary(self) -> Mapped:
        await self._await_first()
        return self._summary()

    async def song(self, id: str) -> int:
        """Our id for the server's. Its ids change, so one that is new is asked about."""
        await self._await_map()
        if id not in self._map.songs:
            self._stale.set()
            track = await asyncio.to_thread(self._server.track, id)
            if not (track and str(track.id) == id and self._map.add(track)):
                raise Refusal(Code.NO_SUCH_SONG, "that song of Navidrome's maps to none of ours")
        return self._map.songs[id]

    async def songs_by(self, artist: str) -> list[int]:
        await self._await_map()
        if not artist or artist not in self._map.artists:
            self._stale.set()
            raise Refusal(Code.NO_SUCH_SONG, "no song by that artist maps to one of ours")
        return self._map.artists[artist]

    def track(self, song: int) -> Track | None:
        return self._map.tracks.get(song)

    def share(self) -> float:
        """Return the part of our songs that the server has, which is never 0."""
        return (len(self._map.tracks) + 1) / (self._map.pairing.count + 1)

    async def _await_first(self) -> None:
        try:
            await asyncio.wait_for(self._tried.wait(), _PATIENCE_SECONDS)
        except TimeoutError:
            raise Refusal(Code.BUSY, "Navidrome's songs are still being read", 503) from None

    async def _await_map(self) -> None:
        await self._await_first()
        if self._error and not self._map.songs:
            raise self._error.with_traceback(None)

    def _read(self) -> _Map:
        fresh = _Map(Pairing(self._client.songs()))
        fresh.unmapped = [t.path or str(t.title) for t in self._server.tracks() if not fresh.add(t)]
        if self._map.songs and not (fresh.songs or fresh.unmapped):
            # Navidrome answers so when its database fails.
            raise Refusal(Code.UNREADABLE, "the server lists no songs, so the old map stays", 502)
        return fresh

    def _summary(self) -> Mapped:
        known = self._map
        only_ours = known.pairing.count - len(known.tracks)
        error = self._error.message if self._error else None
        counts = len(known.songs), len(known.unmapped)
        return Mapped(*counts, known.unmapped[:_EXAMPLES], only_ours, error)
