"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import zmq.asyncio

from tunehound.client import calls, hearing, model
from tunehound.client.calls import Call, Pull
from tunehound.client.connection import Connection
from tunehound.client.link import Link, Wait
from tunehound.client.plays import history as stored
from tunehound.client.plays import tracklist as listing

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


async def _wait(wait: Wait) -> None:
    poller = zmq.asyncio.Poller()
    for socket, flags in wait.sockets:
        poller.register(socket, flags)
    await poller.poll(wait.milliseconds)


async def _next(source: Any) -> Any:
    """A plain iterator may block, as a microphone does, so it is read on a thread."""
    if hasattr(source, "__anext__"):
        return await anext(source, None)
    return await asyncio.to_thread(next, source, None)


def _many(
    call: Callable[Concatenate[Link, Arguments], Call[Result]],
) -> Callable[Concatenate[Connection, Arguments], AsyncGenerator[Result, None]]:
    @wraps(call)
    async def method(
        client: Connection, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> AsyncGenerator[Result, None]:
        with client.borrow() as link, closing(call(link, *args, **kwargs)) as steps:
            for step in steps:
                if isinstance(step, Wait):
                    await _wait(step)
                elif isinstance(step, Pull):
                    step.item = await _next(step.source)
                else:
                    yield step

    return method


def _one(
    call: Callable[Concatenate[Link, Arguments], Call[Result]],
) -> Callable[Concatenate[Connection, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(call)
    async def method(
        client: Connection, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        [result] = [result async for result in _many(call)(client, *args, **kwargs)]
        return result

    return method


class AsyncClient(Connection):
    """The calls of Client, to await or to read with `async for`."""

    identify = _many(hearing.identify)
    identify_file = _many(hearing.identify_file)
    listen = _many(hearing.listen)
    events = _many(calls.events)

    tracklist = _one(listing.tracklist)
    tracklist_audio = _one(listing.tracklist_audio)
    now = _one(stored.now)
    history = _many(stored.entries)
    totals = _many(stored.totals)
    delete_history = _one(stored.delete)

    playlist = _one(calls.playlist)
    patterns = _one(calls.patterns)

    status = _one(calls.status)
    songs = _many(calls.songs)
    find = _one(calls.find)
    copies = _one(calls.copies)
    duplicates = _many(calls.duplicates)
    read = _many(calls.read)
    read_at = _one(calls.read_at)
    cover = _one(calls.cover)
    add = _one(calls.add)
    remove = _one(calls.remove)
    add_model = _one(model.add_model)
    remove_model = _one(model.remove_model)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
