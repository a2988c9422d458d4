"""Noticing that the person has skipped a song. MPD says only that another has begun."""

import time

from tunehound.client.jukebox.player import State
from tunehound.daemon.protocol.replies import Song

_HEARD = 0.6  # a song that is left before this share of it has been skipped


class Skips:
    def __init__(self) -> None:
        self._song: Song | None = None
        self._elapsed, self._since, self._playing = 0.0, 0.0, False

    def skipped(self, state: State, song: Song | None) -> Song | None:
        """Take the player's state and its current song. Return the last, if it was cut short."""
        last, now = self._song, time.monotonic()
        reached = self._elapsed + (now - self._since) * self._playing
        self._song, self._elapsed, self._since = song, state.elapsed, now
        self._playing = state.playing
        has_gone = last and state.playing and not (song and song.id == last.id)
        return last if last and has_gone and reached < _HEARD * last.duration else None
