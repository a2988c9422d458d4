"""Commands that make playlists."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from tunehound.client import Client
from tunehound.client.cli import m3u
from tunehound.client.cli.arguments import gathered
from tunehound.client.cli.colour import Styled
from tunehound.client.cli.output import MODEL_HINT, Output, counted, credit, playlist_lines, safe
from tunehound.client.cli.saving import check_replaceable
from tunehound.client.config import Config
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe
lazy from tunehound.client.jukebox.dj import Dj


def playlist(options: Namespace, config: Config, output: Output) -> None:
    recipe = gathered(Recipe, options)
    if output.json and (options.format or options.output):
        raise TunehoundError(Code.BAD_USAGE, "--json goes with neither --format nor --output")
    target = None if options.output in (None, "-") else Path(options.output)
    if target:
        check_replaceable(target)
    form = options.format or ("m3u" if options.output else "table")
    with Client(config=config) as client:
        made = client.playlist(
            *options.songs, recipe=recipe, to=options.to, exclude=options.excluded
        )
        table = playlist_lines(made, _heading(options))
        if form == "table" and not options.output:
            output.show(made, table)
            by_sound = recipe.model in ("dom", "stm") and not output.json
            if (
                by_sound
                and not any(song.sounds for song in made.songs)
                and not client.status().model
            ):
                output.note(Styled(f"Tip: {MODEL_HINT}.", "aside"))
            return
        if made.note:
            output.note(f"Nothing follows: {made.note}.")
        lines = map(safe, table) if form == "table" else m3u.lines(client, made.songs, form, target)
        # Bytes, so that a name that is not UTF-8 still opens its file.
        content = b"".join(os.fsencode(line) + b"\n" for line in lines)
    if target:
        target.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)


def _heading(options: Namespace) -> str:
    if options.to:
        return "Path: from the first song to the last"
    by_sound = options.sounds and not options.songs and options.model in (None, "dom")
    return f"Songs that sound {options.sounds}" if by_sound else ""


def patterns(options: Namespace, config: Config, output: Output) -> None:
    a, b = options.songs
    with Client(config=config) as client:
        shared = client.patterns(a, b, gathered(Recipe, options, model="apm"))
    rows = [" ".join(f"{rms:.2f}" for rms in pattern) for pattern in shared.patterns]
    longest = "; the longest, as RMS second by second:" if rows else "."
    output.show(shared, [counted(shared.count, "shared pattern") + longest, *rows])


def dj(options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        for news in Dj(client, gathered(Recipe, options, model=options.model or "stm")).run():
            if isinstance(news, TunehoundError):
                output.error(news)
            else:
                output.show(news, [f"Queued {credit(news)}"], type="queued")
