"""What MPD is playing, kept up to date by a thread, so that asking costs nothing."""

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import NamedTuple, NoReturn

from tunehound.client import Client, Song
from tunehound.client.config import Config
from tunehound.client.jukebox.player import Player, connect, is_reachable
from tunehound.index.errors import TunehoundError

NEIGHBOURS = 4  # songs shown before and after the one that plays
_RETRY_SECONDS = 2
_QUIET_SECONDS = 30


class Sighting(NamedTuple):
    """MPD at one moment. It has no song if it is paused, or plays one that is not ours."""

    playing: bool
    song: Song | None
    position: float
    seen: float  # by the monotonic clock
    before: tuple[Song, ...]  # the latest first
    queue: tuple[Song, ...]


class MpdWatch:
    """`latest` is None while there is no MPD to be reached."""

    def __init__(self, config: Config) -> None:
        self.client = Client(config=config)
        self.latest: Sighting | None = None
        self._played: list[Song] = []  # the latest first

    def start(self, on_change: Callable[[], object]) -> None:
        Thread(target=self._watch, args=[on_change], name="mpd", daemon=True).start()

    def _watch(self, on_change: Callable[[], object]) -> NoReturn:
        while True:
            before = self.latest
            if is_reachable():
                with suppress(TunehoundError):
                    self._follow(on_change)
            if self.latest is before:  # a wait that runs out ends the connection, and is no fault
                self.latest = None
                if before:
                    on_change()
                time.sleep(_RETRY_SECONDS)

    def _follow(self, on_change: Callable[[], object]) -> None:
        with connect(self.client) as player:
            while True:
                self.latest = seen = self._look(player)
                on_change()
                # MPD says nothing when an image goes on to its next track.
                left = seen.song.duration - seen.position if seen.song else _QUIET_SECONDS
                player.await_change(min(max(left, 0) + 0.3, _QUIET_SECONDS))

    def _look(self, player: Player) -> Sighting:
        state, seen = player.state(), time.monotonic()
        found = state.playing and state.entry and player.song_at(state.entry, state.elapsed)
        song, position = found or (None, 0.0)
        if song and [song.id] != [last.id for last in self._played[:1]]:
            self._played = [song, *self._played[:NEIGHBOURS]]
        ahead = [] if state.shuffled else player.entries()[state.place + 1 :][:NEIGHBOURS]
        queue = tuple(found[0] for found in map(player.song_at, ahead) if found)
        before = tuple(self._played[bool(song) :][:NEIGHBOURS])
        return Sighting(state.playing, song, position, seen, before, queue)
