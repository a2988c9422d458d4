"""Carrying on, in MPD, the song that the room is playing. The person's queue is never cleared."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from tunehound.client.blocking import Client
from tunehound.client.jukebox.player import Player, Refused
from tunehound.daemon.protocol.replies import Song

_LAST_SECONDS = 1  # a seek past the end would skip to the next song
_SAME_PLACE_SECONDS = 3
_HIGHEST_PRIORITY = 255


def is_playing(player: Player, client: Client, song: Song, position: float | None) -> bool:
    """Say whether MPD is playing a song, or a copy of it; if a position is given, at that place."""
    status = player.mpd.status()
    if status["state"] != "play":
        return False
    if position is not None and abs(float(status["elapsed"]) - position) > _SAME_PLACE_SECONDS:
        return False
    groups = (group.songs for group in client.duplicates())
    for copy in next((copies for copies in groups if song in copies), (song,)):
        with suppress(Refused):
            entries = player.mpd.playlistfind("file", player.uri(copy.path))
            if any(entry["id"] == status["songid"] for entry in entries):
                return True
    return False


def hand_over(
    player: Player, song: Song, position: Callable[[], float], rest: Sequence[Song]
) -> list[Refused]:
    """Play a song now, from where `position` says at the last moment, with the rest after it.

    Returns those of the rest that MPD refused.
    """
    mpd, status = player.mpd, player.mpd.status()
    place = int(status["song"]) + 1 if "song" in status else int(status["playlistlength"])
    entry = player.enqueue(song.path, place)
    mpd.seekid(entry, f"{max(0, min(position(), song.duration - _LAST_SECONDS)):.3f}")
    mpd.pause(0)
    refused: list[Refused] = []
    for rank, other in enumerate(rest, start=1):
        try:
            entry = player.enqueue(other.path, place + rank - len(refused))
        except Refused as refusal:
            refused.append(refusal)
            continue
        if status["random"] == "1":  # then only a priority keeps the order
            mpd.prioid(max(1, _HIGHEST_PRIORITY - rank), entry)
    return refused
