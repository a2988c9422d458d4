"""Queries whose audio comes in many short requests, from a browser's microphone.

Safari refuses a WebSocket to a certificate that was only clicked through, so none is used.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing
from typing import Any

import numpy as np

from tunehound.client.aio import AsyncClient
from tunehound.client.web import limits
from tunehound.client.web.limits import Slots
from tunehound.client.web.refusal import Refusal
from tunehound.daemon.protocol.replies import Match, NoMatch, Playlist, Progress
from tunehound.index.errors import Code, TunehoundError

Step = Progress | Match | NoMatch


class Listen:
    """One query. Each chunk is answered with the progress so far, or with the verdict."""

    def __init__(self, client: AsyncClient, rate: int) -> None:
        self._chunks = asyncio.Queue[bytes]()
        self._steps = asyncio.Queue[Step | TunehoundError]()
        self._progress, self._position = Progress(0, 0, True), 0
        self._is_fed = self._is_decided = False
        self._playlists: list[Playlist] = []
        self.task = asyncio.create_task(self._run(client, rate))

    async def feed(self, position: int, samples: bytes) -> Step:
        """Take 16-bit samples; none at all means that the microphone has closed."""
        if len(samples) % 2:
            raise Refusal(Code.BAD_AUDIO, "the body must hold whole 16-bit samples")
        if self._is_fed or self._is_decided or position != self._position:
            message = (
                f"send one chunk at a time, until the verdict; the next is at {self._position}"
            )
            raise Refusal(Code.OUT_OF_ORDER, message)
        self._is_fed, self._position = True, position + len(samples) // 2
        self._chunks.put_nowait(samples)
        step = await self._steps.get()
        self._is_fed, self._is_decided = False, not isinstance(step, Progress)
        if isinstance(step, TunehoundError):
            raise step
        return step

    async def playlists(self) -> list[Playlist]:
        if not self._is_decided:
            raise Refusal(Code.OUT_OF_ORDER, "playlists come after the match")
        await asyncio.wait([self.task])
        return self._playlists

    async def _run(self, client: AsyncClient, rate: int) -> None:
        ending: TunehoundError = Refusal(Code.CANCELLED, "the listen was closed", 409)
        try:
            async with (
                asyncio.timeout(limits.LISTEN_SECONDS),
                aclosing(client.identify(self._audio(), rate, live=True)) as replies,
            ):
                async for reply in replies:
                    if isinstance(reply, Progress):
                        self._progress = reply
                    elif isinstance(reply, Playlist):
                        self._playlists.append(reply)
                    elif isinstance(reply, Match | NoMatch):
                        self._steps.put_nowait(reply)
        except TimeoutError:
            ending = Refusal(Code.TIMEOUT, "the microphone's sound stopped coming")
        except TunehoundError as error:
            ending = error
        finally:
            self._steps.put_nowait(ending)

    async def _audio(self) -> AsyncIterator[Any]:
        """The client comes back for more only when the daemon has dealt with the last chunk."""
        while samples := await asyncio.wait_for(self._chunks.get(), limits.STALL_SECONDS):
            yield np.frombuffer(samples, "<i2")
            self._steps.put_nowait(self._progress)


class Listens:
    """The open listens, each under a name that cannot be guessed."""

    def __init__(self, client: AsyncClient) -> None:
        self._client, self._slots = client, Slots(limits.LISTENS, "phones are listening")
        self._open: dict[str, Listen] = {}

    def open(self, rate: int, *, guest: bool) -> str:
        slot = ExitStack()
        slot.enter_context(self._slots.take(guest=guest))
        name, loop = secrets.token_urlsafe(12), asyncio.get_running_loop()
        listen = self._open[name] = Listen(self._client, rate)
        listen.task.add_done_callback(lambda _: slot.close())
        # It stays a little longer, for its playlists to be fetched.
        listen.task.add_done_callback(
            lambda _: loop.call_later(limits.STALL_SECONDS, self._open.pop, name)
        )
        return name

    def __getitem__(self, name: str) -> Listen:
        if name not in self._open:
            raise Refusal(Code.NOT_FOUND, "that listen is over; open another")
        return self._open[name]
