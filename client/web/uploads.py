"""A request's body, within its limits. An upload is a file with no name, gone when it is closed."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from starlette.requests import Request

from tunehound.client.web import jobs, limits
from tunehound.client.web.decoding import apart
from tunehound.client.web.refusal import Refusal
from tunehound.index.errors import Code


class Upload(NamedTuple):
    """Audio that is decoded as it is read."""

    rate: int
    blocks: AsyncIterator[Any]


async def body(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    too_large = Refusal(Code.TOO_LARGE, f"the body may hold {most_bytes // 10**6} MB at most")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    clock = asyncio.get_running_loop().time
    pieces, size, started = request.stream(), 0, clock()
    while True:
        deadline = min(clock(), started + size / limits.SLOWEST_UPLOAD) + limits.STALL_SECONDS
        try:
            async with asyncio.timeout_at(deadline):
                piece = await anext(pieces, b"")
        except TimeoutError:
            raise Refusal(Code.TIMEOUT, "the upload is too slow") from None
        if not piece:
            return
        if (size := size + len(piece)) > most_bytes:
            raise too_large
        yield piece


@asynccontextmanager
async def uploaded(request: Request, most_bytes: int, most_seconds: int) -> AsyncIterator[Upload]:
    """Take the body as an audio file of any ordinary format."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        message = "send the file itself as the body, not a form; with curl, --data-binary @FILE"
        raise Refusal(Code.NOT_AUDIO, message)
    with TemporaryFile(buffering=0) as file:
        async for piece in body(request, most_bytes):
            try:
                file.write(piece)
            except OSError as error:
                raise Refusal(
                    Code.STORE, f"cannot hold the upload: {error.strerror}", 507
                ) from None
        if not file.tell():
            raise Refusal(Code.NOT_AUDIO, "the body is empty; it must be an audio file")
        file.seek(0)
        async with apart(jobs.decode, file=file.fileno()) as frames:
            rate, channels = json.loads(await anext(frames))

            async def blocks() -> AsyncIterator[Any]:
                left = most_seconds * rate
                async for frame in frames:
                    block = np.frombuffer(frame, np.float32).reshape(-1, channels)
                    if (left := left - len(block)) < 0:
                        message = f"at most {most_seconds // 60} minutes of a file are read"
                        raise Refusal(Code.TOO_LARGE, message)
                    yield block

            yield Upload(rate, blocks())
