"""Playlists for other players.

M3U has no common way to name a part of a file. So a track of an image is given a file of its own,
in the user's cache; or, in the form for VLC, the options by which VLC starts and stops.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tunehound.client import Client, Song
from tunehound.client.cli.output import credit, safe
from tunehound.client.cli.track_cache import own_files


def lines(client: Client, songs: Sequence[Song], form: str, target: Path | None) -> Iterator[str]:
    """Yield the lines of a list in the form "m3u", "vlc" or "paths", for a file or a pipe."""
    if form == "vlc":
        return vlc_lines(songs)
    return _lines(songs, own_files(client, songs, target), form)


def vlc_lines(songs: Sequence[Song]) -> Iterator[str]:
    """The form that writes no file."""
    return _lines(songs, [song.path for song in songs], "vlc")


def _lines(songs: Sequence[Song], paths: Sequence[Path], form: str) -> Iterator[str]:
    if form != "paths":
        yield "#EXTM3U"
    for song, path in zip(songs, paths, strict=True):
        if form != "paths":
            yield f"#EXTINF:{round(song.duration)},{safe(credit(song))}"
        if form == "vlc" and song.end is not None:
            yield f"#EXTVLCOPT:start-time={song.start:.3f}"
            yield f"#EXTVLCOPT:stop-time={song.end:.3f}"
        yield _location(path)


def _location(path: Path) -> str:
    """A name with a control character would add a line, or steer a terminal: give it as a URL."""
    return path.as_uri() if re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", str(path)) else str(path)
