"""Commands that show or change the library."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tunehound.client import Client, Song
from tunehound.client.cli.output import (
    MODEL_HINT,
    Output,
    Status,
    clock,
    credit,
    place,
    safe,
    song_line,
)
from tunehound.client.cli.progress import scan_bar
from tunehound.client.cli.saving import save_new
from tunehound.client.config import Config
from tunehound.daemon.protocol import replies
from tunehound.index.errors import Code, TunehoundError

_MORE_TAGS = (
    *("album_artist", "disc", "track", "year", "genre"),
    *("composer", "label", "catalogue_number", "isrc"),
)


def add(options: Namespace, config: Config, output: Output) -> Status:
    with Client(config=config) as client:
        outcomes = add_with_bar(client, options.paths)
    status, counts = Status.DONE, Counter[str]()
    for outcome in outcomes:
        if isinstance(outcome, replies.Failed):
            failure = output.error(TunehoundError(outcome.code, outcome.message), outcome.path)
            status = max(status, failure)
            counts["failed"] += 1
        else:
            output.show(outcome.song, type="song", change=outcome.change)
            counts[outcome.change] += 1
    summary = ", ".join(f"{count} {change}" for change, count in counts.items())
    if not output.json:
        print(summary or "Nothing new.")
    return status


def add_with_bar(client: Client, paths: list[str]) -> list[replies.Changed | replies.Failed]:
    with scan_bar("Indexing", " files") as advance:
        return client.add(*paths, on_progress=advance)


def remove(options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        try:
            removed = client.remove(*options.songs)
        except TunehoundError as error:
            can_ask = sys.stdin.isatty() and sys.stderr.isatty() and not output.json
            if error.code != Code.AMBIGUOUS_SONG or not can_ask:
                raise
            names = list(_confirmed(client, options.songs))
            removed = client.remove(*names) if names else []
    for song in removed:
        output.show(song, [f"Removed {song.id}: {place(song)}"], type="song", change="removed")


def _confirmed(client: Client, names: list[str]) -> Iterator[str | int]:
    """Ask about each song that words only hint at. Ids, paths and whole titles stay as they are."""
    for name in names:
        song = None
        if not name.isdecimal() and not os.path.lexists(name):
            with suppress(TunehoundError):  # `remove` will say what is wrong with it
                song = client.find(name)
        if not song or name == song.title or song.path == Path(os.path.abspath(name)):
            yield name
            continue
        question = safe(f"Remove {credit(song)}, {place(song)}? [y/N] ")
        print(question, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            yield song.id


def songs(options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        song = None
        for song in client.songs(" ".join(options.words), where=options.where):
            lines = [song_line(song), *(_details(song) if options.long else ())]
            output.show(song, lines, type="song")
    if not song and not output.json:
        searched = options.words or options.where
        output.note("No song matches." if searched else "The library is empty.")


def _details(song: Song) -> Iterator[str]:
    tags = {name.replace("_", " "): getattr(song, name) for name in _MORE_TAGS}
    if known := [f"{name}: {value}" for name, value in tags.items() if value]:
        yield f"{'':16}{' · '.join(known)}"
    if heard := ["speech"] if song.speech else song.sounds:
        yield f"{'':16}sounds: {', '.join(heard)}"
    yield f"{'':16}{' '.join(_format(song).split())}  {place(song)}"


def _format(song: Song) -> str:
    rate = f"{song.bit_rate / 1000:.0f} kbit/s" if song.bit_rate else ""
    return f"{song.codec:<7} {rate:>11} {song.size / 1e6:>7.1f} MB"


def duplicates(options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client, scan_bar("Comparing", " songs") as advance:
        groups = list(client.duplicates(versions=options.versions, on_progress=advance))
    for group in groups:
        output.show(group, _duplicate_lines(group))
    if not groups and not output.json:
        output.note("No duplicates.")


def _duplicate_lines(group: replies.Duplicates) -> Iterator[str]:
    best = group.songs[0]
    tagged = next((song for song in group.songs if song.id == group.best_tags), best)
    yield credit(tagged)
    marks = ["keep" if song is best else "tags" if song is tagged else "" for song in group.songs]
    rows = [*zip(marks, group.songs, strict=True), *((song.kind, song) for song in group.versions)]
    for mark, song in rows:
        about = f"{_format(song)} {clock(song.duration):>7}"
        yield f"{song.id:>6}  {mark:<9} {about}  {place(song)}" + " [offline]" * song.offline


def get(options: Namespace, config: Config, _output: Output) -> None:
    with Client(config=config) as client:
        save_new(client.read(options.song), options.output)


def cover(options: Namespace, config: Config, _output: Output) -> None:
    with Client(config=config) as client:
        picture = client.cover(options.song)
    if not picture:
        raise TunehoundError(Code.NOT_FOUND, "the song has no cover art, in its file or beside it")
    save_new([picture.data], options.output)


def status(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        state = client.status()
    output.show(state, _status_lines(state))


def _scan_so_far(scan: replies.Scan) -> str:
    return f"{scan.done} of {scan.total} files" if scan.total else "looking for files"


def _status_lines(state: replies.Status) -> Iterator[str]:
    queries = ", ".join(f"{count} {outcome}" for outcome, count in state.queries.items())
    yield f"Tunehound {state.version}, up {clock(state.uptime)}, using {state.memory / 1e6:.0f} MB"
    yield f"Songs    {state.songs} ({state.hours:.1f} hours), {state.offline} offline"
    yield f"Scan     {_scan_so_far(state.scan) if state.scan else 'idle'}"
    yield f"Model    {f'has described {state.described} songs' if state.model else MODEL_HINT}"
    yield f"NCD      {'built' if state.ncd else 'not built'}"
    yield f"Queries  {queries}"
    yield from (f"Folder   {folder}" for folder in state.folders)
    yield from (f"Failed   {failure.path}: {failure.message}" for failure in state.failures)
    if state.failed > len(state.failures):
        yield f"Failed   {state.failed - len(state.failures)} more"
