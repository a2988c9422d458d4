"""The blocking client."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import wraps
from typing import Any, Self

import zmq

from tunehound.client.calls import Call, Pull
from tunehound.client.link import Wait
from tunehound.client.methods import Methods


class Client(Methods):
    """Talks to a daemon. Every failure is a TunehoundError.

    Threads may share a client. Use it in a `with` block, or `close` it.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @staticmethod
    def _many(call: Callable[..., Call[Any]]) -> Callable[..., Iterator[Any]]:
        @wraps(call)
        def method(client: Client, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
            with client.borrow() as link, closing(call(link, *args, **kwargs)) as steps:
                for step in steps:
                    if isinstance(step, Wait):
                        zmq.zmq_poll(step.sockets, step.milliseconds)
                    elif isinstance(step, Pull):
                        step.item = next(step.source, None)
                    else:
                        yield step

        return method

    @classmethod
    def _one(cls, call: Callable[..., Call[Any]]) -> Callable[..., Any]:
        @wraps(call)
        def method(client: Client, /, *args: Any, **kwargs: Any) -> Any:
            [result] = cls._many(call)(client, *args, **kwargs)
            return result

        return method
