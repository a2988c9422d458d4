"""Files of their own for CUE tracks, in the user's cache, so that a playlist can name them.

Beside them, `lists` holds a link to each playlist that was saved with some. A track is kept for as
long as one of those names it.
"""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from tunehound.client import Client, Song
from tunehound.client.cli.output import credit
from tunehound.client.cli.saving import save_new
from tunehound.index.errors import Code, TunehoundError

SPARE_BYTES = 2 * 10**9  # of tracks that no saved playlist names
_MOST_NEW_TRACKS = 100
_DIGEST = re.compile(r"[0-9a-f]{16}\.flac")


def own_files(client: Client, songs: Sequence[Song], playlist: Path | None) -> list[Path]:
    """Return a file for each song that holds it alone, for a playlist that may be saved."""
    folder = platformdirs.user_cache_path("tunehound") / "tracks"
    paths = [song.path if song.end is None else folder / _name(song) for song in songs]
    tracks = {path: song for path, song in zip(paths, songs, strict=True) if path != song.path}
    if sum(not path.exists() for path in tracks) > _MOST_NEW_TRACKS:
        message = f"more than {_MOST_NEW_TRACKS} CUE tracks would need a file each"
        raise TunehoundError(Code.TOO_LARGE, f"{message}; give a smaller --size, or --format vlc")
    if tracks:
        (folder / "lists").mkdir(parents=True, exist_ok=True)
        for path, song in tracks.items():
            _fetch(client, song, path)
        prune(folder, tracks)
        if playlist:
            remember(folder, playlist)
    return paths


def remember(folder: Path, playlist: Path) -> None:
    real = os.path.realpath(playlist)
    with suppress(FileExistsError):
        (folder / "lists" / _digest(real)).symlink_to(real)


def prune(folder: Path, wanted: Collection[Path]) -> None:
    """Delete the spare tracks that were listed longest ago, until the rest fit in SPARE_BYTES."""
    named = set(_DIGEST.findall(" ".join(path.name for path in wanted)))
    for link in (folder / "lists").iterdir():
        with suppress(OSError):  # the link stays, as its drive may come back
            if link.is_file():
                named.update(_DIGEST.findall(link.read_text("latin-1")))
    with suppress(FileNotFoundError):  # another command is pruning
        tracks = ((path, _DIGEST.search(path.name)) for path in folder.glob("*.flac"))
        spare = {path: path.stat() for path, digest in tracks if digest and digest[0] not in named}
        room = SPARE_BYTES
        for path in sorted(spare, key=lambda path: -spare[path].st_mtime):
            if (room := room - spare[path].st_size) < 0:
                path.unlink()


def _fetch(client: Client, song: Song, path: Path) -> None:
    if path.exists():
        path.touch()
    elif not song.offline:  # listed all the same, as an offline file is
        with TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
            save_new(client.read(song), unfinished := os.path.join(scratch, "track"))
            os.replace(unfinished, path)


def _name(song: Song) -> str:
    identity = song.id, song.path, song.size, song.start, song.end, credit(song), song.album
    title = re.sub(r"\W+", "-", song.title)[:40].strip("-")
    return f"{title}.{_digest(identity)}.flac".lstrip(".")


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]
