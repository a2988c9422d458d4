"""Commands that show or change the library."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tunehound.client import Client
from tunehound.client.cli.output import Output, Status, clock, credit, song_line, stop_line
from tunehound.daemon.config import Config
from tunehound.daemon.protocol import replies
from tunehound.index.errors import Code, TunehoundError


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
    from tqdm import tqdm

    with tqdm(desc="Indexing", unit=" files", leave=False, disable=None) as bar:

        def advance(scan: replies.Scan) -> None:
            bar.total = scan.total
            bar.update(scan.done - bar.n)

        return client.add(*paths, on_progress=advance)


def remove(options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        for song in client.remove(*options.songs):
            output.show(song, [f"Removed {song.id}: {song.path}"], type="song", change="removed")


def songs(options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        for song in client.songs(" ".join(options.words)):
            output.show(song, [song_line(song)], type="song")


def duplicates(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        for group in client.duplicates():
            paths = (f"{song.id:>6}  {song.path}" for song in group.songs)
            output.show(group, [credit(group.songs[0]), *paths])


def get(options: Namespace, config: Config, _output: Output) -> None:
    target = None if options.output in (None, "-") else Path(options.output)
    if target is None and sys.stdout.isatty():
        raise TunehoundError(Code.BAD_USAGE, "give --output FILE, or pipe the song to a player")
    with Client(config=config) as client:
        pieces = client.read(options.song)
        if target is None:
            sys.stdout.buffer.writelines(pieces)
            return
        with target.open("xb") as file:  # never over another file, which might be the song itself
            try:
                file.writelines(pieces)
            except BaseException:
                target.unlink()
                raise


def events(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        for event in client.events():
            match event:
                case replies.Match(song=song):
                    output.show(
                        event, [f"heard {song.id}: {credit(song)}, at {clock(event.offset)}"]
                    )
                case replies.NoMatch():
                    output.show(event, [stop_line(event)])
                case replies.Changed(change, song):
                    output.show(
                        song, [f"{change} {song.id}: {song.path}"], type="song", change=change
                    )


def status(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        state = client.status()
    output.show(state, _status_lines(state))


def _status_lines(state: replies.Status) -> Iterator[str]:
    queries = ", ".join(f"{count} {outcome}" for outcome, count in state.queries.items())
    yield f"Tunehound {state.version}, up {clock(state.uptime)}, using {state.memory / 1e6:.0f} MB"
    yield f"Songs    {state.songs} ({state.hours:.1f} hours), {state.offline} offline"
    yield f"Scan     {f'{state.scan.done} of {state.scan.total} files' if state.scan else 'idle'}"
    yield f"NCD      {'built' if state.ncd else 'not built'}"
    yield f"Queries  {queries}"
    yield from (f"Folder   {folder}" for folder in state.folders)
    yield from (f"Failed   {failure.path}: {failure.message}" for failure in state.failures)
    if state.failed > len(state.failures):
        yield f"Failed   {state.failed - len(state.failures)} more"
