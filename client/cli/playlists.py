"""Commands that make playlists."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from tunehound.client import Client
from tunehound.client.cli.arguments import gathered
from tunehound.client.cli.output import Output, counted, credit, playlist_lines, safe
from tunehound.daemon.config import Config
from tunehound.daemon.protocol.replies import Playlist
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe


def playlist(options: Namespace, config: Config, output: Output) -> None:
    recipe = gathered(Recipe, options)
    if output.json and (options.format or options.output):
        raise TunehoundError(Code.BAD_USAGE, "--json goes with neither --format nor --output")
    with Client(config=config) as client:
        made = client.playlist(
            *options.songs, recipe=recipe, to=options.to, exclude=options.excluded
        )
    heading = "Path: from the first song to the last" if options.to else ""
    table = playlist_lines(made, heading)
    form = options.format or ("m3u" if options.output else "table")
    if form == "table" and not options.output:
        output.show(made, table)
    else:
        paths = (_location(song.path) for song in made.songs)
        _write({"m3u": _m3u(made), "paths": paths, "table": map(safe, table)}[form], options.output)


def _write(lines: Iterable[str], target: str | None) -> None:
    """Write bytes, so that a name that is not UTF-8 still opens its file."""
    content = b"".join(os.fsencode(line) + b"\n" for line in lines)
    if target is None or target == "-":
        sys.stdout.buffer.write(content)
    else:
        Path(target).write_bytes(content)


def _m3u(playlist: Playlist) -> Iterator[str]:
    yield "#EXTM3U"
    for song in playlist.songs:
        yield f"#EXTINF:{round(song.duration)},{safe(credit(song))}"
        yield _location(song.path)


def _location(path: Path) -> str:
    """A name with a control character would add a line, or steer a terminal: give it as a URL."""
    return path.as_uri() if re.search("[\x00-\x1f\x7f-\x9f\u2028\u2029]", str(path)) else str(path)


def patterns(options: Namespace, config: Config, output: Output) -> None:
    a, b = options.songs
    with Client(config=config) as client:
        shared = client.patterns(a, b, gathered(Recipe, options, model="apm"))
    rows = [" ".join(f"{rms:.2f}" for rms in pattern) for pattern in shared.patterns]
    longest = "; the longest, as RMS second by second:" if rows else "."
    output.show(shared, [counted(shared.count, "shared pattern") + longest, *rows])


def dj(options: Namespace, config: Config, output: Output) -> None:
    from tunehound.client.jukebox.dj import Dj

    with Client(config=config) as client:
        for news in Dj(client, gathered(Recipe, options, model=options.model or "stm")).run():
            if isinstance(news, TunehoundError):
                output.error(news)
            else:
                output.show(news, [f"Queued {credit(news)}"], type="queued")
