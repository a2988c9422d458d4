"""The commands that tell what sources play and have played: `now`, `history` and `events`."""

import sys
from argparse import Namespace
from collections.abc import Iterable

from tunehound.client import Changed, Client, Entry, Match, NoMatch, Outage, Play, Source
from tunehound.client.cli.output import Output, changes, clock, counted, credit, place, stop_line
from tunehound.client.cli.times import local, parse_time
from tunehound.client.config import Config
from tunehound.client.plays import formats
from tunehound.index.errors import Code, TunehoundError

_TABLE_ROWS = 100  # when nothing says how many
_NO_SOURCES = "No source has been followed yet; try `tunehound listen --follow`."


def now(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        sources = client.now()
    width = max((len(source.name) for source in sources), default=0)
    for source in sources:
        output.show(source, [f"{source.name:<{width}}  {_state(source)}"])
    if not sources and not output.json:
        output.note(_NO_SOURCES)


def _state(source: Source) -> str:
    if not source.live:
        return f"no audio since {local(source.heard)}"
    if not (play := source.play):
        return "no known song"
    place = f"{clock(source.position or 0)} of {clock(play.song.duration)}"
    return f"{credit(play.song)} (id {play.song.id}, at {place}), since {local(play.started)}"


def history(options: Namespace, config: Config, output: Output) -> None:
    period = (
        options.name,
        parse_time(options.since, "--since"),
        parse_time(options.until, "--until"),
    )
    _check(options)
    is_table = options.format != "csv" and not output.json
    limit = options.limit or (_TABLE_ROWS if is_table and not options.since else None)
    with Client(config=config) as client:
        if options.delete:
            count = client.delete_history(*period)
            output.show({"type": "deleted", "count": count}, [f"Deleted {counted(count, 'row')}."])
            return None
        if options.format == "csv":
            return print_lines(
                formats.totals_csv_lines(client.totals(*period, limit))
                if options.totals
                else formats.csv_lines(client.history(*period, limit))
            )
        count = 0
        if options.totals:
            for count, total in enumerate(client.totals(*period, limit), 1):
                heading = [f"{'plays':>6} {'heard':>9} {'id':>6}"] * (count == 1)
                line = f"{total.plays:>6} {clock(total.seconds):>9} {total.song.id:>6}"
                output.show(total, [*heading, f"{line}  {credit(total.song)}"])
        else:
            for entry in client.history(*period, limit):
                count += 1
                length = clock(entry.end - entry.start) + ("+" if entry.open else " ")
                line = f"{local(entry.started)} {length:>8} {entry.name}: {described(entry)}"
                output.show(entry, [line])
    if is_table and not count:
        output.note("Nothing is stored for that time." if any(period) else "The history is empty.")
    elif count == limit and not options.limit:
        which = "most played" if options.totals else "latest"
        output.note(f"These are the {limit} {which}. For more, give --since or --limit.")
    return None


def _check(options: Namespace) -> None:
    check_format(options)
    if options.limit is not None and options.limit < 1:
        raise TunehoundError(Code.BAD_USAGE, "--limit must be 1 or more")
    if options.delete and (options.totals or options.limit or options.format):
        raise TunehoundError(Code.BAD_USAGE, "--delete takes only --name, --since and --until")
    if options.delete and not (options.name or options.since or options.until):
        message = "--delete needs --name, --since or --until; `--until now` deletes it all"
        raise TunehoundError(Code.BAD_USAGE, message)


def check_format(options: Namespace) -> None:
    if options.json and options.format:
        raise TunehoundError(Code.BAD_USAGE, "give --json or --format, not both")


def events(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        for event in client.events():
            match event:
                case Changed(change, song):
                    line = f"{change} {song.id}: {place(song)}"
                    output.show(song, [line], type="song", change=change)
                    continue
                case Match(song=song):
                    when = event.time
                    line = f"heard {song.id}: {credit(song)}, at {clock(event.offset)}"
                case NoMatch():
                    when, line = event.time, stop_line(event)
                case Play(resumed=True):
                    when, line = event.ended, f"resumed {described(event)}"
                case _ if event.open:
                    when, line = event.started, f"began {described(event)}"
                case _:
                    when = event.ended
                    line = f"ended {described(event)}, after {clock(event.end - event.start)}"
            output.show(event, [f"{local(when)}  {event.name and f'{event.name}: '}{line}"])


def described(entry: Entry) -> str:
    if not isinstance(entry, Play):
        return "[no audio]" if isinstance(entry, Outage) else "[unknown]"
    changed = changes(round(entry.speed, 3), round(entry.pitch, 3))
    facts = f"id {entry.song.id}", f"from {clock(entry.offset)}", *changed
    return f"{credit(entry.song)} ({', '.join(facts)})"


def print_lines(lines: Iterable[str]) -> None:
    """A file for another program is UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)
