"""What is playing, once or as it changes; and handing songs to MPD."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from tunehound.client import Client
from tunehound.client.jukebox.handover import hand_over, is_playing
from tunehound.client.jukebox.player import connect
from tunehound.client.web.now_playing import Now, changes_now
from tunehound.client.web.refusal import Refusal, shown
from tunehound.client.web.responses import Streamed, event
from tunehound.client.web.routing import Call, Ids, Routes
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code, TunehoundError

routes = Routes()

_REPEAT_SECONDS = 3


class Queued(Message, frozen=True, tag="queued"):
    """How many songs MPD took, and why it refused the others. None if it was already there."""

    songs: int
    refused: list[str]


@routes.add("GET", "/api/now", guests=True)
async def get_now(call: Call) -> Now:
    """What each followed source and MPD are playing; 200 when nothing is, too."""
    return await call.shared.now.current()


@routes.add("GET", "/api/events", guests=True, gives="text/event-stream")
async def get_events(call: Call) -> Response:
    """Server-sent events, each a JSON object with a `type`.

    A `now` comes at once, at each change and every 3 s; or an `error`, while the daemon is away.
    The owner also gets the daemon's own events.
    """
    return await Streamed.start(_events(call), "text/event-stream")


async def _events(call: Call) -> AsyncGenerator[bytes]:
    with call.shared.event_streams.take(guest=call.guest), call.shared.now.news() as news:
        while True:
            try:
                yield event(await call.shared.now.current(), guest=call.guest)
            except TunehoundError as error:
                yield event(shown(error, guest=call.guest))
            due = time.monotonic() + _REPEAT_SECONDS
            with suppress(TimeoutError):
                while True:
                    latest = await asyncio.wait_for(news.get(), due - time.monotonic())
                    if not call.is_admitted():
                        return
                    if latest and not call.guest:
                        yield event(latest)
                    if changes_now(latest):
                        break
            if not call.is_admitted():
                return


@routes.add("POST", "/api/mpd")
async def play_in_mpd(
    call: Call, song: Ids, position: Annotated[float, Meta(ge=0, le=1e6)] | None = None
) -> Queued:
    """Play songs in MPD now, ahead of the rest of its queue.

    With `position`, the first carries on from that many seconds in, unless MPD is already there.
    """
    if not call.shared.mpd:
        raise Refusal(Code.MPD, "the demo leaves MPD alone")
    return await asyncio.to_thread(_play, call.shared.mpd.client, song, position, time.monotonic())


def _play(client: Client, ids: list[int], position: float | None, asked: float) -> Queued:
    def place() -> float:
        return 0 if position is None else position + time.monotonic() - asked

    first, *rest = map(client.find, ids)
    with connect(client) as player:
        if position is not None and is_playing(player, client, first, place()):
            return Queued(0, [])
        refusals = hand_over(player, first, place, rest)
    return Queued(len(ids) - len(refusals), [refusal.message for refusal in refusals])
