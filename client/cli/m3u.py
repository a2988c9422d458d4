"""Playlists for other players.

M3U has no common way to name a part of a file. So a track of an image is given a file of its own,
in the user's cache; or, in the form for VLC, the options by which VLC starts and stops.
"""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from tunehound.client import Client, Song
from tunehound.client.cli.output import credit, safe
from tunehound.client.cli.saving import save_new
from tunehound.index.errors import Code, TunehoundError

_MOST_NEW_TRACKS = 100


def lines(client: Client, songs: Sequence[Song], form: str) -> Iterator[str]:
    """Yield the lines of a list in the form "m3u", "vlc" or "paths"."""
    paths = [song.path for song in songs] if form == "vlc" else _own_files(client, songs)
    if form != "paths":
        yield "#EXTM3U"
    for song, path in zip(songs, paths, strict=True):
        if form != "paths":
            yield f"#EXTINF:{round(song.duration)},{safe(credit(song))}"
        if form == "vlc" and song.end is not None:
            yield f"#EXTVLCOPT:start-time={song.start:.3f}"
            yield f"#EXTVLCOPT:stop-time={song.end:.3f}"
        yield _location(path)


def _own_files(client: Client, songs: Sequence[Song]) -> list[Path]:
    paths = [song.path if song.end is None else _cached(song) for song in songs]
    new = {p: s for p, s in zip(paths, songs, strict=True) if p != s.path and not p.exists()}
    if len(new) > _MOST_NEW_TRACKS:
        message = f"more than {_MOST_NEW_TRACKS} CUE tracks would need a file each"
        raise TunehoundError(Code.TOO_LARGE, f"{message}; give a smaller --size, or --format vlc")
    for path, song in new.items():
        if song.offline:  # listed all the same, as an offline file is
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
            save_new(client.read(song), unfinished := os.path.join(scratch, "track"))
            os.replace(unfinished, path)
    return paths


def _cached(song: Song) -> Path:
    identity = song.id, song.path, song.size, song.start, song.end, credit(song), song.album
    name = re.sub(r"\W+", "-", song.title)[:40].strip("-")
    digest = sha256(ascii(identity).encode()).hexdigest()[:16]
    return (
        platformdirs.user_cache_path("tunehound") / "tracks" / f"{name}.{digest}.flac".lstrip(".")
    )


def _location(path: Path) -> str:
    """A name with a control character would add a line, or steer a terminal: give it as a URL."""
    return path.as_uri() if re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", str(path)) else str(path)
