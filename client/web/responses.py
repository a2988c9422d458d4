"""Replies: JSON with no path in it for a guest, and streams that end when their reader leaves."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from typing import Any
from urllib.parse import quote

import msgspec
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from tunehound.client.web.refusal import shown, status_of
from tunehound.index.errors import TunehoundError

PATHS = ("path", "sheet", "note")
"""The fields that guests do not get. A playlist's note may quote a rule that names a folder."""

_PRIVATE = {"cache-control": "no-store"}
_ADVICE = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "5"}}


def as_json(thing: Any, *, guest: bool = False) -> str:
    """As the command line prints it: in ASCII, so that a name that is not UTF-8 survives."""
    plain = msgspec.to_builtins(thing, enc_hook=os.fspath)
    return json.dumps(_without_paths(plain) if guest else plain, separators=(",", ":"))


def answer(thing: Any, *, guest: bool = False) -> Response:
    return Response(as_json(thing, guest=guest), 200, _PRIVATE, "application/json")


def failure(error: TunehoundError, *, guest: bool = True) -> Response:
    status, content = status_of(error), as_json(shown(error, guest=guest))
    return Response(content, status, _PRIVATE | _ADVICE.get(status, {}), "application/json")


def event(thing: Any, *, guest: bool = False) -> bytes:
    """One server-sent event."""
    return f"data: {as_json(thing, guest=guest)}\n\n".encode()


def text_of(lines: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\n" for line in lines)


def attachment(name: str) -> dict[str, str]:
    """The headers that have a browser save a reply under a name."""
    escaped = quote(name, safe="", errors="replace")
    return {"content-disposition": f"attachment; filename*=UTF-8''{escaped}", **_PRIVATE}


class Streamed(StreamingResponse):
    """A reply in pieces. Make it with `start`, so that an early error still sets the status."""

    first: bytes
    rest: AsyncGenerator[bytes]

    @classmethod
    async def start(
        cls,
        pieces: AsyncGenerator[bytes],
        kind: str,
        headers: dict[str, str] | None = None,
        status: int = 200,
    ) -> Streamed:
        unbuffered = {"x-accel-buffering": "no"}  # for nginx
        response = cls(pieces, status, _PRIVATE | unbuffered | (headers or {}), kind)
        response.first, response.rest = await anext(pieces, b""), pieces
        return response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self.rest):
            sending = asyncio.create_task(self._send(send))
            leaving = asyncio.create_task(self.listen_for_disconnect(receive))
            try:
                await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            finally:
                sending.cancel()
                leaving.cancel()
                await asyncio.wait([sending, leaving])
        # After the status, an error can only cut the reply short.
        if not sending.cancelled() and not isinstance(sending.exception(), TunehoundError):
            sending.result()

    async def _send(self, send: Send) -> None:
        start = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": self.first, "more_body": True})
        async for piece in self.rest:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body"})


def _without_paths(plain: Any) -> Any:
    if isinstance(plain, dict):
        return {name: _without_paths(value) for name, value in plain.items() if name not in PATHS}
    return [*map(_without_paths, plain)] if isinstance(plain, list | tuple) else plain
