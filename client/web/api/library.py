"""Reading the library. Songs are named by id alone: no route takes a path."""

from contextlib import aclosing
from typing import Annotated

from msgspec import Meta
from starlette.responses import Response

from tunehound.client import Duplicates, Playlist, Recipe, Song
from tunehound.client.cli import m3u
from tunehound.client.web import limits
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.responses import attachment, text_of
from tunehound.client.web.routing import Call, Id, Ids, Routes, Size, Text
from tunehound.daemon.protocol.limits import SEEDS
from tunehound.daemon.protocol.replies import Songs, Status
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code
from tunehound.index.playlists.recipe import Model

routes = Routes()


class Copies(Message, frozen=True, tag="copies"):
    """How many recordings have several copies, and the first of them."""

    count: int
    groups: list[Duplicates]


@routes.add("GET", "/api/status")
async def get_status(call: Call) -> Status:
    """The state of the daemon and its library, with its scan and its failures."""
    return await call.client.status()


@routes.add("GET", "/api/songs")
async def search(
    call: Call, text: Text = "", where: Text = "", after: Id = 0, limit: Size = 50
) -> Songs:
    """The songs that hold all the words and pass a rule, in order of id, past the id `after`."""
    found = call.client.songs(text, where=where, after=after, limit=limit)
    return Songs(tuple([song async for song in found]))


@routes.add("GET", "/api/songs/{id}")
async def get_song(call: Call, id: Id) -> Song:
    """One song."""
    return await call.client.find(id)


@routes.add("GET", "/api/playlist")
async def make_playlist(
    call: Call,
    seed: Annotated[list[Id], Meta(max_length=SEEDS)] = [],  # noqa: B006
    to: Id | None = None,
    model: Model = "dom",
    size: Size = 10,
    where: Text = "",
    sounds: Text = "",
    everything: bool = False,
) -> Playlist:
    """Songs like the seeds, a path `to` a song, or songs that sound so or pass a rule."""
    if not (seed or where.strip() or sounds.strip()):
        raise Refusal(Code.BAD_USAGE, "give a `seed`, `sounds` or `where`")
    recipe = Recipe(model, size, where=where, sounds=sounds, everything=everything)
    return await call.client.playlist(*seed, recipe=recipe, to=to)


@routes.add("GET", "/api/m3u", gives="audio/x-mpegurl")
async def get_m3u(call: Call, song: Ids) -> Response:
    """Songs as an M3U of their paths. A CUE track has the options by which VLC starts and stops."""
    lines = m3u.vlc_lines([await call.client.find(each) for each in song])
    return Response(text_of(lines), 200, attachment("tunehound.m3u"), "audio/x-mpegurl")


@routes.add("GET", "/api/duplicates")
async def get_duplicates(call: Call, limit: Size = limits.SONGS) -> Copies:
    """Groups of songs that hold the same recording, the one to keep first."""
    count, groups = 0, []
    async with aclosing(call.client.duplicates()) as found:
        async for group in found:
            if (count := count + 1) <= limit:
                groups.append(group)
    return Copies(count, groups)
