"""The asyncio client."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from functools import wraps
from typing import Any, Self

import zmq.asyncio

from tunehound.client.calls import Call, Pull
from tunehound.client.link import Wait
from tunehound.client.methods import Methods


class AsyncClient(Methods):
    """The calls of Client, to await or to read with `async for`."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    @staticmethod
    def _many(call: Callable[..., Call[Any]]) -> Callable[..., AsyncIterator[Any]]:
        @wraps(call)
        async def method(client: AsyncClient, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            with client.borrow() as link, closing(call(link, *args, **kwargs)) as steps:
                for step in steps:
                    if isinstance(step, Wait):
                        await _wait(step)
                    elif isinstance(step, Pull):
                        step.item = await _next(step.source)
                    else:
                        yield step

        return method

    @classmethod
    def _one(cls, call: Callable[..., Call[Any]]) -> Callable[..., Any]:
        @wraps(call)
        async def method(client: AsyncClient, /, *args: Any, **kwargs: Any) -> Any:
            [result] = [result async for result in cls._many(call)(client, *args, **kwargs)]
            return result

        return method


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
