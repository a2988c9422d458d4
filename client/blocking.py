"""The blocking client."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar

import zmq

from tunehound.client import calls, hearing, model
from tunehound.client.calls import Call, Pull
from tunehound.client.connection import Connection
from tunehound.client.link import Link, Wait
from tunehound.client.plays import history as stored
from tunehound.client.plays import tracklist as listing

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _many(
    call: Callable[Concatenate[Link, Arguments], Call[Result]],
) -> Callable[Concatenate[Connection, Arguments], Generator[Result, None, None]]:
    @wraps(call)
    def method(
        client: Connection, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Generator[Result, None, None]:
        with client.borrow() as link, closing(call(link, *args, **kwargs)) as steps:
            for step in steps:
                if isinstance(step, Wait):
                    zmq.zmq_poll(step.sockets, step.milliseconds)
                elif isinstance(step, Pull):
                    step.item = next(step.source, None)
                else:
                    yield step

    return method


def _one(
    call: Callable[Concatenate[Link, Arguments], Call[Result]],
) -> Callable[Concatenate[Connection, Arguments], Result]:
    @wraps(call)
    def method(client: Connection, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        [result] = _many(call)(client, *args, **kwargs)
        return result

    return method


class Client(Connection):
    """Talks to a daemon. Every failure is a TunehoundError.

    Threads may share a client. Use it in a `with` block, or `close` it.
    """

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
