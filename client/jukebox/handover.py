"""Carrying on, in MPD, the song that the room is playing. The person's queue is never cleared."""

from collections.abc import Callable, Sequence

from tunehound.client.blocking import Client
from tunehound.client.jukebox.player import Player, Refused
from tunehound.daemon.protocol.replies import Song

_LAST_SECONDS = 1  # a seek past the end would skip to the next song
_SAME_PLACE_SECONDS = 3
_JUST_PLAYED, _COMING = 50, 10  # entries of MPD's queue, up to the current one and after it


def is_playing(player: Player, client: Client, song: Song, position: float | None) -> bool:
    """Say whether MPD is playing a song, or a copy of it; if a position is given, at that place."""
    state = player.state()
    if not (state.playing and state.entry and (now := player.song_at(state.entry, state.elapsed))):
        return False
    playing, elapsed = now
    if position is not None and abs(elapsed - position) > _SAME_PLACE_SECONDS:
        return False
    return any(copy.id == song.id for copy in client.copies(playing))


def nearby_songs(player: Player) -> list[Song]:
    """Return the library's songs that MPD has just played, or is about to."""
    state = player.state()
    first, end = max(0, state.place + 1 - _JUST_PLAYED), state.place + 1 + _COMING
    entries = player.entries()[first:end] if state.entry else []
    return [found[0] for entry in entries if (found := player.song_at(entry))]


def hand_over(
    player: Player, song: Song, position: Callable[[], float], rest: Sequence[Song]
) -> list[Refused]:
    """Play a song now, from where `position` says at the last moment, with the rest after it.

    Returns those of the rest that MPD refused.
    """
    state = player.state()
    entry = player.enqueue(song, state.place + 1)
    player.play(entry, max(0, min(position(), song.duration - _LAST_SECONDS)))
    refused: list[Refused] = []
    for rank, other in enumerate(rest, start=1):
        try:
            entry = player.enqueue(other, state.place + 1 + rank - len(refused))
        except Refused as refusal:
            refused.append(refusal)
            continue
        if state.shuffled:
            player.prefer(entry, rank)
    return refused
