"""The library's things as clients see them, and the other way round."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import asdict

from tunehound.daemon.protocol import replies
from tunehound.daemon.protocol.requests import Pick
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.match.query import Unnamed, Verdict
from tunehound.index.playlists.recipe import Recipe, energy_class
from tunehound.index.playlists.steering import Steering
from tunehound.index.song import Song


def shown(song: Song) -> replies.Song:
    tags = asdict(song.tags)
    tags.update(title=song.title, artist=song.artist, album=song.album)
    return replies.Song(
        **tags,
        id=song.id,
        path=Path(song.path),
        duration=song.duration,
        energy=energy_class(song.rms),
        offline=song.offline,
        size=song.size,
        start=song.start,
        end=song.end,
        sheet=Path(song.sheet) if song.sheet else None,
        position=song.position,
        speech=song.speech,
        sounds=song.sounds,
    )


def answer(snapshot: Snapshot, verdict: Verdict) -> replies.Match | replies.NoMatch:
    at, heard = round(verdict.at, 3), round(verdict.heard, 3)
    if isinstance(verdict, Unnamed):
        return replies.NoMatch(at, heard, verdict.reason)
    song = snapshot.name(verdict.recording)
    return replies.Match(
        song=shown(song),
        offset=round(verdict.offset + song.lead, 3),
        at=at,
        heard=heard,
        match_sum=round(verdict.match_sum, 3),
        confidence=round(verdict.confidence, 6),
        speed=round(verdict.warp.speed, 4),
        pitch=round(verdict.warp.pitch, 4),
        early=verdict.early,
        alternatives=tuple(shown(snapshot.name(other)) for other in verdict.alternatives),
    )


def picked(snapshot: Snapshot, pick: Pick) -> list[Song]:
    """Return the song that a client means; of several, the best copy or first track leads."""
    return snapshot.find(pick.id, os.fspath(pick.path or ""), pick.words)


def playlist(
    snapshot: Snapshot,
    recipe: Recipe,
    seeds: Sequence[Song],
    to: Song | None,
    exclude: Collection[int],
    steering: Steering = Steering(),  # noqa: B008
) -> replies.Playlist:
    entries = snapshot.curator.playlist(recipe, seeds, to, exclude, snapshot.ncd, steering)
    songs = (
        replies.ScoredSong(**asdict(shown(song)), score=float(score)) for song, score in entries
    )
    named = [*seeds, to] if to else seeds
    note = snapshot.curator.why_empty(recipe, named) if len(entries) <= len(named) else ""
    return replies.Playlist(recipe.model, tuple(songs), note)
