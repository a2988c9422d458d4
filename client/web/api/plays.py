"""What was played: the stored history, and the tracklist of an uploaded mix."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from tunehound.client import Outage, Play, Total, Unknown
from tunehound.client.plays import formats
from tunehound.client.web import limits
from tunehound.client.web.refusal import shown
from tunehound.client.web.responses import Streamed, attachment, event, text_of
from tunehound.client.web.routing import Call, Routes, Size, Text
from tunehound.client.web.uploads import uploaded
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import TunehoundError

routes = Routes()

FileName = Annotated[str, Meta(min_length=1, max_length=255)]

_CSV_ROWS = 500  # in one piece of a reply
_REPORT_SECONDS = 0.25


class Heard(Message, frozen=True, tag="progress"):
    """How many seconds of a mix have been searched."""

    heard: float


class Tracklist(Message, frozen=True, tag="tracklist"):
    """A mix's plays and unknown stretches, and the same as the text of each kind of file."""

    entries: Sequence[Play | Unknown]
    duration: float
    files: dict[str, str]


@routes.add("GET", "/api/history")
async def get_history(
    call: Call,
    name: Text | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    last: Size = 100,
) -> list[Play | Unknown | Outage]:
    """The latest stored plays, oldest first. Times are in RFC 3339."""
    found = call.client.history(name=name, since=since, until=until, last=last)
    return [entry async for entry in found]


@routes.add("GET", "/api/history.csv", gives="text/csv")
async def get_history_csv(
    call: Call,
    name: Text | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Response:
    """Every stored play, as a spreadsheet."""

    async def pieces() -> AsyncGenerator[bytes]:
        rows, headings = [], 0
        async with aclosing(call.client.history(name=name, since=since, until=until)) as found:
            async for entry in found:
                rows.append(entry)
                if len(rows) == _CSV_ROWS:
                    yield text_of([*formats.csv_lines(rows)][headings:])
                    rows, headings = [], 1
        yield text_of([*formats.csv_lines(rows)][headings:])

    return await Streamed.start(pieces(), "text/csv", attachment("plays.csv"))


@routes.add("GET", "/api/totals")
async def get_totals(
    call: Call,
    name: Text | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: Size = 100,
) -> list[Total]:
    """The most played songs."""
    found = call.client.totals(name=name, since=since, until=until, top=limit)
    return [total async for total in found]


@routes.add("POST", "/api/tracklist", takes="audio/*", gives="text/event-stream")
async def make_tracklist(call: Call, file: FileName = "mix.mp3") -> Response:
    """The songs in a long recording, which is the body, as server-sent events.

    `progress` comes as it goes, and then a `tracklist` or an `error`. `file` is the recording's
    name, for the cue sheet, which is left out if the name holds a quote.
    """
    return await Streamed.start(_tracklist(call, file), "text/event-stream")


async def _tracklist(call: Call, file: str) -> AsyncGenerator[bytes]:
    heard = 0.0

    def advance(seconds: float, _fraction: float | None) -> None:
        nonlocal heard
        heard = seconds

    with call.shared.mixes.take():
        async with uploaded(call.request, limits.MIX_BYTES, limits.MIX_SECONDS) as mix:
            work = call.client.tracklist_audio(mix.blocks, mix.rate, on_progress=advance)
            task = asyncio.create_task(work)
            try:
                while not task.done() and call.is_admitted():
                    yield event(Heard(heard))
                    await asyncio.wait([task], timeout=_REPORT_SECONDS)
                if task.done():
                    entries = task.result()
                    yield event(Tracklist(entries, heard, _files(entries, file)))
            except TunehoundError as error:
                yield event(shown(error, guest=False))
            finally:
                task.cancel()
                await asyncio.wait([task])


def _files(entries: Sequence[Play | Unknown], file: str) -> dict[str, str]:
    forms = {
        "csv": formats.csv_lines(entries),
        "chapters": formats.chapter_lines(entries),
    }
    with suppress(TunehoundError):  # no cue sheet can name a file with a quote in its name
        forms["cue"] = iter([*formats.cue_lines(entries, file)])
    return {form: "".join(f"{line}\n" for line in lines) for form, lines in forms.items()}
