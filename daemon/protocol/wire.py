"""A message is a msgpack map, and for audio and file contents a second frame of raw bytes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgpack
import msgspec

from tunehound.daemon.protocol import limits
from tunehound.index.errors import Code, TunehoundError

VERSION = 1
NO_REQUEST = 0
"""The request id of events, and of errors about messages whose own id cannot be read."""


class Message(msgspec.Struct, frozen=True, tag_field="type"):
    """A field named `data` travels as the second frame."""


class BadMessage(TunehoundError):
    """Whatever is wrong with a message, this is what unpacking raises."""

    def __init__(self, code: Code, message: str, request_id: int = NO_REQUEST) -> None:
        super().__init__(code, message)
        self.request_id = request_id


def pack(request_id: int, message: Message) -> list[bytes]:
    fields = msgspec.to_builtins(message, builtin_types=(bytes,), enc_hook=os.fsencode)
    data = fields.pop("data", b"")
    header = msgpack.packb({"v": VERSION, "id": request_id, **fields}, unicode_errors="replace")
    return [header, data] if data else [header]


def unpack(frames: Sequence[bytes], kinds: Any, *, limited: bool = True) -> tuple[int, Any]:
    """Return the request id and the message, one of the union `kinds`. Unknown fields pass.

    Only requests are `limited` in size: a reply is as long as its songs' tags make it.
    """
    fields = _header(frames[0], limited)
    request_id = fields.get("id")
    if type(request_id) is not int or request_id < 0:
        raise BadMessage(Code.BAD_MESSAGE, "a message needs an `id` that is a whole number")
    if fields.get("v") != VERSION:
        raise BadMessage(Code.BAD_VERSION, f"this side speaks protocol `v` {VERSION}", request_id)
    if len(frames) > 2:
        raise BadMessage(Code.BAD_MESSAGE, "a message has at most two frames", request_id)
    if limited and max(map(len, frames)) > limits.FRAME_BYTES:
        message = f"a frame holds at most {limits.FRAME_BYTES} bytes"
        raise BadMessage(Code.TOO_LARGE, message, request_id)
    fields["data"] = frames[1] if len(frames) == 2 else b""
    try:
        return request_id, msgspec.convert(fields, kinds, builtin_types=(bytes,), dec_hook=_path)
    except msgspec.ValidationError as error:
        raise BadMessage(Code.BAD_MESSAGE, str(error)[:300], request_id) from None


def _header(frame: bytes, limited: bool) -> dict[str, Any]:
    if limited and len(frame) > 2 * limits.FRAME_BYTES:  # not even worth unpacking for its id
        raise BadMessage(Code.TOO_LARGE, f"a frame holds at most {limits.FRAME_BYTES} bytes")
    try:
        items = limits.LIST_ITEMS if limited else len(frame)
        fields = msgpack.unpackb(frame, max_array_len=items, max_map_len=64)
    except (ValueError, OverflowError) as error:
        message = f"the first frame is not msgpack within the limits: {str(error)[:100]}"
        raise BadMessage(Code.BAD_MESSAGE, message) from None
    if not isinstance(fields, dict):
        raise BadMessage(Code.BAD_MESSAGE, "the first frame must be a map")
    return fields


def _path(_kind: type, value: Any) -> Path:
    """Paths travel as bytes, since a file's name need not be text."""
    path = os.fsdecode(value)
    if not path.startswith("/") or "\0" in path or len(path) > limits.TEXT_CHARACTERS:
        raise ValueError("Expected an absolute path")
    return Path(os.path.normpath(path))
