"""Naming a song, from a file or from a microphone."""

import asyncio
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from tunehound.client import Match, NoMatch, Playlist, Progress
from tunehound.client.web import limits
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.routing import Call, Id, Routes
from tunehound.client.web.uploads import body, uploaded
from tunehound.daemon.protocol.limits import HIGHEST_RATE, LOWEST_RATE
from tunehound.daemon.protocol.replies import Done
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code

routes = Routes()


class Identified(Match, frozen=True, kw_only=True, tag="match"):
    """A match, and its playlists."""

    playlists: list[Playlist]


class Opened(Message, frozen=True, tag="listen"):
    """A listen that waits for audio."""

    id: str


@routes.add("POST", "/api/identify", guests=True, takes="audio/*")
async def identify(call: Call) -> Identified | NoMatch:
    """Name the song in an audio or video file, which is the body. No match is a 200 too."""
    call.count_query()
    with call.shared.clips.take(guest=call.guest):
        most_bytes = limits.CLIP_BYTES[call.role]
        async with uploaded(call.request, most_bytes, limits.CLIP_SECONDS) as clip:
            try:
                async with asyncio.timeout(limits.CLIP_WORK_SECONDS):
                    replies = [r async for r in call.client.identify(clip.blocks, clip.rate)]
            except TimeoutError:
                raise Refusal(Code.TOO_LARGE, "this file takes too long to read") from None
    [verdict] = [reply for reply in replies if isinstance(reply, Match | NoMatch)]
    if isinstance(verdict, NoMatch):
        return verdict
    playlists = [reply for reply in replies if isinstance(reply, Playlist)]
    return Identified(**asdict(verdict), playlists=playlists)


@routes.add("POST", "/api/listens", guests=True)
async def open_listen(
    call: Call, rate: Annotated[int, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)]
) -> Opened:
    """Begin to identify live sound."""
    call.count_query()
    return Opened(call.shared.listens.open(rate, guest=call.guest))


@routes.add("POST", "/api/listens/{id}", guests=True, takes="application/octet-stream")
async def feed_listen(call: Call, id: str, position: Id) -> Progress | Match | NoMatch:
    """Send the next samples: mono, 16-bit, little-endian.

    `position` counts the samples that were sent before. Wait for each reply, and stop at a match or
    a no_match. An empty body ends the sound.
    """
    listen = call.shared.listens[id]
    pieces = [piece async for piece in body(call.request, limits.CHUNK_BYTES)]
    return await listen.feed(position, b"".join(pieces))


@routes.add("GET", "/api/listens/{id}/playlists", guests=True)
async def get_listen_playlists(call: Call, id: str) -> list[Playlist]:
    """The playlists that follow a listen's match, which does not wait for them."""
    return await call.shared.listens[id].playlists()


@routes.add("DELETE", "/api/listens/{id}", guests=True)
async def close_listen(call: Call, id: str) -> Done:
    """Give up a listen."""
    call.shared.listens[id].task.cancel()
    return Done()
