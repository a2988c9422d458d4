"""The command that lists the songs in a long recording."""

import os
from argparse import Namespace
from collections.abc import Sequence

from tunehound.client import Client, Entry, Play
from tunehound.client.cli.clips import file_or_pipe
from tunehound.client.cli.hearing import check_plot, client_for
from tunehound.client.cli.history import check_format, described, print_lines
from tunehound.client.cli.output import Output, Status, clock, counted
from tunehound.client.cli.progress import progress_bar
from tunehound.client.config import Config
from tunehound.client.plays import formats
from tunehound.client.plays.addresses import is_url
from tunehound.index.errors import Code, TunehoundError
lazy from tunehound.client.cli import plot

_BAR = "{percentage:3.0f}%|{bar}| {desc} heard, {remaining} left"


def tracklist(options: Namespace, config: Config, output: Output) -> Status:
    _check(options)
    name = os.path.basename(options.file)
    with client_for(options, config, output) as client:
        try:
            entries = _listen(client, options.file, output)
        except TunehoundError as error:
            return output.error(error, options.file)
    match options.format:
        case "csv":
            print_lines(formats.csv_lines(entries))
        case "cue":
            print_lines(formats.cue_lines(entries, name))
        case "chapters":
            print_lines(formats.chapter_lines(entries))
        case _:
            _show(entries, output)
    if options.plot:
        plot.draw_timeline(entries, name, options.plot)
    return Status.DONE if any(isinstance(entry, Play) for entry in entries) else Status.NO_MATCH


def _check(options: Namespace) -> None:
    """Refuse a mistake before hours of audio are heard."""
    check_format(options)
    check_plot(options)
    if is_url(options.file):
        message = "a stream has no end; use `identify --follow --name NAME URL`, and `history`"
        raise TunehoundError(Code.BAD_USAGE, message)
    if options.format == "cue":
        if options.file == "-":
            raise TunehoundError(Code.BAD_USAGE, "a cue sheet names its file, so not with -")
        list(formats.cue_lines([], os.path.basename(options.file)))


def _listen(client: Client, source: str, output: Output) -> Sequence[Entry]:
    form = "{desc} heard" if source == "-" else _BAR
    with progress_bar(hidden=output.json, total=1, bar_format=form, leave=False, miniters=0) as bar:

        def advance(seconds: float, share: float | None) -> None:
            bar.set_description_str(clock(seconds), refresh=False)
            bar.update((share or 0) - bar.n)

        return client.tracklist(file_or_pipe(source), advance)


def _show(entries: Sequence[Entry], output: Output) -> None:
    for number, entry in enumerate(entries):
        heading = [f"{'start':>8} {'end':>8}"] * (number == 0)
        line = f"{clock(entry.start):>8} {clock(entry.end):>8}  {described(entry)}"
        output.show(entry, [*heading, line])
    if not output.json:
        plays = sum(isinstance(entry, Play) for entry in entries)
        unknown = sum(entry.end - entry.start for entry in entries if not isinstance(entry, Play))
        output.note(
            counted(plays, "play") + (f"; {clock(unknown)} is unknown." if unknown else ".")
        )
