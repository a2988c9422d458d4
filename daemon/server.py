"""Routing: each request becomes a task, and ends with exactly one Done or Error."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import zmq

from tunehound.daemon.protocol import limits, wire
from tunehound.daemon.protocol.replies import Alive, Done, Error, Reply
from tunehound.daemon.protocol.requests import (
    Audio,
    Cancel,
    Change,
    DeleteHistory,
    Download,
    Identify,
    Opening,
    Request,
)
from tunehound.daemon.sockets import Sockets
from tunehound.index.errors import Code, TunehoundError

log = logging.getLogger(__name__)


class Exchange:
    """One open request: the way back to its client, and the audio that has come for it."""

    def __init__(self, sockets: Sockets, peer: bytes, request_id: int, request: Opening) -> None:
        self.request = request
        self._sockets, self._peer, self._id = sockets, peer, request_id
        self._audio: asyncio.Queue[Audio] = asyncio.Queue()
        self._audio_bytes = 0
        self._unread = False

    @property
    def is_work(self) -> bool:
        """One that waits for a drive, or for its client to read, is no reason to refuse others."""
        return not self._unread and not isinstance(self.request, Download)

    async def send(self, reply: Reply) -> None:
        """Wait while this client's queue is full, which holds up no other client."""
        deadline = time.monotonic() + limits.IDLE_SECONDS
        while not await _offer(self._sockets, self._peer, self._id, reply):
            if time.monotonic() > deadline:
                raise ConnectionError
            self._unread = True
            await asyncio.sleep(0.02)
        self._unread = False

    async def audio(self) -> Audio:
        try:
            async with asyncio.timeout(limits.IDLE_SECONDS):
                chunk = await self._audio.get()
        except TimeoutError:
            message = f"no audio came for {limits.IDLE_SECONDS} s"
            raise TunehoundError(Code.TIMEOUT, message) from None
        self._audio_bytes -= len(chunk.data)
        return chunk

    def deliver(self, chunk: Audio) -> None:
        if not isinstance(self.request, Identify):
            raise TunehoundError(Code.OUT_OF_ORDER, "audio belongs to an `identify` request")
        self._audio_bytes += len(chunk.data)
        crowded = self._audio.qsize() >= limits.UNANSWERED_CHUNKS
        if crowded or self._audio_bytes > limits.UNANSWERED_BYTES:
            message = "too much audio is unanswered; wait for `progress` before sending more"
            raise TunehoundError(Code.TOO_LARGE, message)
        self._audio.put_nowait(chunk)


Handler = Callable[[Exchange], Awaitable[None]]
_Key = tuple[Sockets, bytes, int]  # the endpoint's, the client, and the id that it gave its request


class Server:
    """Keeps the open requests of all clients, within the limits."""

    def __init__(self, handle: Handler) -> None:
        self._handle = handle
        self._open: dict[_Key, tuple[Exchange, asyncio.Task[None]]] = {}

    async def serve(self, sockets: Sockets) -> None:
        """Take the messages that come to one endpoint, for ever."""
        while True:
            peer, *frames = await sockets.requests.recv_multipart()
            request_id = wire.NO_REQUEST
            try:
                request_id, message = wire.unpack(frames, Request)
                self._take((sockets, peer, request_id), message)
            except TunehoundError as error:
                if isinstance(error, wire.BadMessage):
                    request_id = error.request_id
                await self._abort((sockets, peer, request_id), error)
            await asyncio.sleep(0)  # a flood of messages must not starve the requests

    async def pulse(self) -> None:
        """Show each waiting client that the daemon lives, and so learn which have gone."""
        for key in list(self._open):
            try:
                await _offer(*key, Alive())
            except ConnectionError:
                self._drop(key)

    async def close(self) -> None:
        for key in list(self._open):
            await self._abort(key, TunehoundError(Code.NO_DAEMON, "the daemon is stopping"))

    def _take(self, key: _Key, message: Request) -> None:
        sockets, peer, request_id = key
        if isinstance(message, Audio | Cancel):
            if key not in self._open:
                raise TunehoundError(Code.OUT_OF_ORDER, f"request {request_id} is not open")
            if isinstance(message, Cancel):
                raise TunehoundError(Code.CANCELLED, "the request was cancelled")
            return self._open[key][0].deliver(message)
        if key in self._open:
            raise TunehoundError(Code.OUT_OF_ORDER, f"request {request_id} was already open")
        if isinstance(message, Change) and sockets.endpoint.is_tcp:
            raise TunehoundError(Code.FORBIDDEN, "clients over TCP cannot change the library")
        if isinstance(message, DeleteHistory) and sockets.endpoint.is_tcp:
            raise TunehoundError(Code.FORBIDDEN, "clients over TCP cannot delete history")
        own = sum(other[1] == peer and other[0] is sockets for other in self._open)
        working = sum(exchange.is_work for exchange, _ in self._open.values())
        if working >= limits.REQUESTS or own >= limits.REQUESTS_PER_CLIENT:
            raise TunehoundError(Code.BUSY, "too many requests are open; try again shortly")
        exchange = Exchange(*key, message)
        self._open[key] = exchange, asyncio.create_task(self._answer(key, exchange))
        return None

    async def _answer(self, key: _Key, exchange: Exchange) -> None:
        ending: Reply = Done()
        try:
            await self._handle(exchange)
        except TunehoundError as error:
            ending = Error(error.code, error.message)
        except ConnectionError:
            del self._open[key]
            return
        except Exception:
            log.exception("a request failed: %s", type(exchange.request).__name__)
            ending = Error(Code.INTERNAL, "the daemon failed; its log says why")
        with suppress(ConnectionError):
            await exchange.send(ending)
        del self._open[key]

    async def _abort(self, key: _Key, error: TunehoundError) -> None:
        self._drop(key)
        with suppress(ConnectionError):
            await _offer(*key, Error(error.code, error.message))

    def _drop(self, key: _Key) -> None:
        if key in self._open:
            self._open.pop(key)[1].cancel()


async def _offer(sockets: Sockets, peer: bytes, request_id: int, reply: Reply) -> bool:
    """Send unless the client's queue is full, without ever yielding. Raises if it has gone."""
    try:
        await sockets.requests.send_multipart([peer, *wire.pack(request_id, reply)], zmq.DONTWAIT)
    except zmq.Again:
        return False
    except zmq.ZMQError:
        raise ConnectionError from None
    return True
