"""Decoding in a process of its own, so that a crash or a hang costs one request.

Each is forked from a clean helper that has loaded the decoder, and so starts in milliseconds. It
sends frames down a socket, each after its kind and length.
"""

import asyncio
import json
import multiprocessing
import multiprocessing.util
import os
import resource
import shutil
import signal
import socket
import struct
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from threading import Thread
from typing import Any

from tunehound.client.web import limits
from tunehound.client.web.refusal import Refusal
from tunehound.index.errors import Code, TunehoundError

Job = Callable[..., Iterator[bytes]]
"""Runs in the process. It takes the descriptor of a file, if one is passed, and its arguments."""

_HEAD = struct.Struct("<cI")
_DATA, _END, _ERROR = b"d", b".", b"!"
_LARGEST_FRAME = 1 << 24
_PROCESSES = multiprocessing.get_context("forkserver")


@contextmanager
def helper(*modules: str) -> Iterator[None]:
    """Keep the process that decoders are forked from, with these modules loaded."""
    _PROCESSES.set_forkserver_preload(["tunehound.client.cli.main", __name__, *modules])
    (first := _PROCESSES.Process()).start()
    first.join()
    try:
        yield
    finally:  # the command leaves without running Python's own clean-up
        shutil.rmtree(multiprocessing.util.get_temp_dir(), ignore_errors=True)


@asynccontextmanager
async def apart(
    job: Job, *arguments: Any, file: int | None = None
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Run a job and read what it yields. Its process is killed when the block ends."""
    async with AsyncExitStack() as stack:
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(stack.enter_context(ours), [b"."], [] if file is None else [file])
            process = _PROCESSES.Process(target=_work, args=(theirs, job, arguments), daemon=True)
            process.start()
        stack.callback(lambda: process.is_alive() and process.kill())  # type: ignore[func-returns-value]
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=1 << 20)
        stack.push_async_callback(asyncio.sleep, 0)  # the transport lets go of the socket then
        stack.callback(writer.transport.abort)
        yield _frames(reader)


async def _frames(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while True:
        try:
            async with asyncio.timeout(limits.STALL_SECONDS):
                kind, size = _HEAD.unpack(await reader.readexactly(_HEAD.size))
                frame = await reader.readexactly(min(size, _LARGEST_FRAME))
        except TimeoutError:
            raise Refusal(Code.WORKER, "the decoder hung on this file", 422) from None
        except asyncio.IncompleteReadError, ConnectionError:
            raise Refusal(Code.WORKER, "the decoder crashed on this file", 422) from None
        if kind == _END:
            return
        if kind == _ERROR:
            code, message = json.loads(frame)
            raise (Refusal if code == Code.NOT_AUDIO else TunehoundError)(Code(code), message)
        yield frame


def _work(channel: socket.socket, job: Job, arguments: tuple[Any, ...]) -> None:
    def send(kind: bytes, frame: bytes = b"") -> None:
        channel.sendall(_HEAD.pack(kind, len(frame)) + frame)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would keep the upload
    resource.setrlimit(resource.RLIMIT_AS, (limits.DECODER_BYTES,) * 2)
    Thread(target=follow_parent, daemon=True).start()
    with suppress(ConnectionError, MemoryError):
        try:
            for frame in job(*socket.recv_fds(channel, 1, 1)[1], *arguments):
                send(_DATA, frame)
            send(_END)
        except TunehoundError as error:
            send(_ERROR, json.dumps([error.code, error.message]).encode())
