"""The list of a client's methods, which the blocking and the asyncio client both inherit."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Concatenate, overload

from tunehound.client import calls, hearing, model
from tunehound.client.calls import Call
from tunehound.client.connection import Connection
from tunehound.client.link import Link
from tunehound.client.plays import history as stored
from tunehound.client.plays import tracklist as listing

# For type checkers, the kind of `with` that a client takes tells what its methods return.
_Blocking = AbstractContextManager[object]
_Asyncio = AbstractAsyncContextManager[object]


class _One[**Arguments, Result]:
    """A call with one result. The client's `_one` makes a method of it."""

    def __init__(self, call: Callable[Concatenate[Link, Arguments], Call[Result]]) -> None:
        self._call = call

    @overload
    def __get__(self, client: _Blocking, owner: Any) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(
        self, client: _Asyncio, owner: Any
    ) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    @overload
    def __get__(self, client: None, owner: Any) -> Callable[..., Any]: ...
    def __get__(self, client: Any, owner: Any) -> Any:
        return owner._one(self._call).__get__(client, owner)


class _Many[**Arguments, Result]:
    """A call that yields its results. The client's `_many` makes a method of it."""

    def __init__(self, call: Callable[Concatenate[Link, Arguments], Call[Result]]) -> None:
        self._call = call

    @overload
    def __get__(self, client: _Blocking, owner: Any) -> Callable[Arguments, Generator[Result]]: ...
    @overload
    def __get__(
        self, client: _Asyncio, owner: Any
    ) -> Callable[Arguments, AsyncGenerator[Result]]: ...
    @overload
    def __get__(self, client: None, owner: Any) -> Callable[..., Any]: ...
    def __get__(self, client: Any, owner: Any) -> Any:
        return owner._many(self._call).__get__(client, owner)


class Methods(Connection):
    """Each has the parameters and the docstring of its call."""

    identify = _Many(hearing.identify)
    identify_file = _Many(hearing.identify_file)
    listen = _Many(hearing.listen)
    events = _Many(calls.events)

    tracklist = _One(listing.tracklist)
    tracklist_audio = _One(listing.tracklist_audio)
    now = _One(stored.now)
    history = _Many(stored.entries)
    totals = _Many(stored.totals)
    delete_history = _One(stored.delete)

    playlist = _One(calls.playlist)
    patterns = _One(calls.patterns)

    status = _One(calls.status)
    songs = _Many(calls.songs)
    find = _One(calls.find)
    copies = _One(calls.copies)
    duplicates = _Many(calls.duplicates)
    read = _Many(calls.read)
    read_at = _One(calls.read_at)
    cover = _One(calls.cover)
    add = _One(calls.add)
    remove = _One(calls.remove)
    add_model = _One(model.add_model)
    remove_model = _One(model.remove_model)
