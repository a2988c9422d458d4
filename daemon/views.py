"""The library's things as clients see them, and the other way round."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import asdict

from tunehound.daemon.protocol import replies
from tunehound.daemon.protocol.requests import Pick
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.playlists.recipe import Recipe, energy_class
from tunehound.index.song import Song


def shown(song: Song) -> replies.Song:
    tags = song.title, song.artist, song.album
    return replies.Song(
        song.id, Path(song.path), *tags, song.duration, energy_class(song.rms), song.offline
    )


def picked(snapshot: Snapshot, pick: Pick) -> list[Song]:
    """Return the song that a client means; if that is several copies, the best comes first."""
    return snapshot.find(pick.id, os.fspath(pick.path or ""), pick.words)


def playlist(
    snapshot: Snapshot,
    recipe: Recipe,
    seeds: Sequence[Song],
    to: Song | None,
    exclude: Collection[int],
) -> replies.Playlist:
    entries = snapshot.curator.playlist(recipe, seeds, to, exclude, snapshot.ncd)
    songs = (
        replies.ScoredSong(**asdict(shown(song)), score=float(score)) for song, score in entries
    )
    return replies.Playlist(recipe.model, tuple(songs))
