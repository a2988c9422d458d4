"""A song's cover and its audio, for <img> and <audio>."""

import re
import struct
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from starlette.responses import Response

from tunehound.client import Song
from tunehound.client.web import jobs
from tunehound.client.web.covers import KEPT_SECONDS
from tunehound.client.web.decoding import apart
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.responses import Streamed
from tunehound.client.web.routing import Call, Id, Routes
from tunehound.daemon.protocol.limits import READ_BYTES
from tunehound.index.errors import Code

routes = Routes()

# Never guessed from the name: a song may be called x.html.
_TYPES = {"flac": "flac", "mp3": "mpeg", "aac": "mp4", "vorbis": "ogg", "opus": "ogg", "pcm": "wav"}
_FRAME_BYTES = 4  # of 16-bit stereo
_WAV_HEAD = struct.Struct("<4sI4s4sIHHIIHH4sI")


@routes.add("GET", "/api/songs/{id}/cover", guests=True, media=True, gives="image/jpeg")
async def get_cover(call: Call, id: Id, size: Literal[128, 1024] = 1024) -> Response:
    """A song's cover art, at most so many pixels wide."""
    if not (cover := await call.shared.covers.get(id, size)):
        raise Refusal(Code.NOT_FOUND, "the song has no cover art")
    kept = {"cache-control": f"private, max-age={KEPT_SECONDS}"}
    return Response(cover.data, 200, kept, cover.mime)


@routes.add("GET", "/api/songs/{id}/audio", media=True, gives="audio/*")
async def get_audio(call: Call, id: Id, format: Literal["file", "wav"] = "file") -> Response:
    """A song's file, or a CUE track as FLAC; or either as WAV, which every browser plays.

    Both take a Range.
    """
    song = await call.client.find(id)
    size = song.size if song.end is None else await _track_size(call, song)
    if format == "wav":
        head = _wav_head(song)
        kind, total = "wav", len(head) + _WAV_HEAD.unpack(head)[-1]
    else:
        kind, total = _TYPES.get(song.codec, "unknown") if song.end is None else "flac", size
    wanted = byte_range(call.request.headers.get("range", ""), total)
    if wanted is not None and not wanted:
        return Response(None, 416, {"content-range": f"bytes */{total}"})
    span = wanted or range(total)
    headers = {"accept-ranges": "bytes", "content-length": str(len(span))}
    if wanted:
        headers["content-range"] = f"bytes {span[0]}-{span[-1]}/{total}"
    pieces = _wav(call, song, size, span.start) if format == "wav" else _file(call, id, span.start)
    status = 206 if wanted else 200
    return await Streamed.start(_first(call, len(span), pieces), f"audio/{kind}", headers, status)


def byte_range(header: str, size: int) -> range | None:
    """Return the bytes that a Range asks for, which may be none; or None, to send everything."""
    asked = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{0,18})", header.strip())
    if not asked or not any(asked.groups()):
        return None
    first, last = asked.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(size, int(last) + 1) if last else size)


async def _track_size(call: Call, song: Song) -> int:
    """Only the daemon knows how long the FLAC file of a track is: find its last, short piece."""
    full, empty = -1, None  # pieces that are known to be so
    while empty is None or empty - full > 1:
        piece = 2 * full + 2 if empty is None else (full + empty) // 2
        size = len(await call.client.read_at(song.id, piece * READ_BYTES))
        if 0 < size < READ_BYTES:
            return piece * READ_BYTES + size
        full, empty = (piece, empty) if size else (full, piece)
    return empty * READ_BYTES


async def _first(call: Call, count: int, pieces: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
    async with aclosing(pieces):
        async for piece in pieces:
            if not call.is_admitted():
                raise Refusal(Code.FORBIDDEN, "the token was withdrawn", 401)
            yield piece[:count]
            if (count := count - len(piece)) <= 0:
                return
    raise Refusal(Code.OFFLINE, "the song's file ended early")


async def _file(call: Call, song: int, offset: int) -> AsyncGenerator[bytes]:
    while piece := await call.client.read_at(song, offset):
        offset += len(piece)
        yield piece


async def _wav(call: Call, song: Song, size: int, offset: int) -> AsyncGenerator[bytes]:
    """In a WAV file a byte is a time, so a seek decodes from there. Silence follows for ever."""
    head = _wav_head(song)[offset:]
    # A whole second is a whole sample at every rate, so that ranges join exactly.
    second, skipped = divmod(max(0, offset - _WAV_HEAD.size), _FRAME_BYTES * jobs.WAV_RATE)
    order = call.shared.config, song.id, size, second
    with call.shared.conversions.take():
        async with apart(jobs.convert, *order) as pieces:
            async for piece in pieces:
                if len(piece) > skipped:
                    yield head + piece[skipped:]
                    head = b""
                skipped = max(0, skipped - len(piece))
    yield head
    while True:
        yield bytes(READ_BYTES)


def _wav_head(song: Song) -> bytes:
    rate = jobs.WAV_RATE
    size = _FRAME_BYTES * min(round(song.duration * rate), 2**30 - _WAV_HEAD.size)  # six hours
    shape = 1, 2, rate, rate * _FRAME_BYTES, _FRAME_BYTES, 16
    return _WAV_HEAD.pack(b"RIFF", size + 36, b"WAVE", b"fmt ", 16, *shape, b"data", size)
