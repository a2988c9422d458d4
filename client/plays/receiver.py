"""One connection to a station: from its address to decoded audio, until something fails."""

import errno
import os
import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO, Literal, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from tunehound.client.plays.addresses import LIST_BYTES, is_hls, is_text, is_url, streams_in
from tunehound.index.audio.container import UndecodableError, default_stream
from tunehound.index.audio.decoder import OGG_START, Block
from tunehound.index.errors import Code, TunehoundError, unreadable
lazy from tunehound.client.plays.hls import open_hls

RATE = 16_000  # whatever the station sends, so that it may change that

_BLOCK_SECONDS = 0.25
_TIMEOUT_SECONDS = 15
_PACKET_SECONDS = 30  # a read may wait for HLS's next segment
_NESTING = 3  # of lists in lists
_HEAD_BYTES = 512
_OGG_PLAIN_PAGE = b"OggS\x00\x00"
_OGG_START_BEGUN = tuple(OGG_START[:size] for size in range(1, len(OGG_START)))
_FORMATS = "mpegts,mov,aac,mp3,ac3,eac3,ogg,flac,wav,matroska"
_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls",
    "format_whitelist": f"data,hls,{_FORMATS}",
    "user_agent": "Tunehound",
    "icy": "0",
    "rw_timeout": str(_TIMEOUT_SECONDS * 10**6),
    "tls_verify": "1",
}
_QUICKLY = {  # FFmpeg would listen for 8 s or more before it decoded a stream that it joins late
    "protocol_whitelist": "none",
    "format_whitelist": _FORMATS,
    "formatprobesize": "16384",
    "analyzeduration": "100000",
}


class Reception(NamedTuple):
    kind: Literal["stream", "hls", "recording"]  # a recording ends, and keeps no time
    blocks: Iterator[Block]


def receive(address: str, stack: ExitStack, nesting: int = _NESTING) -> Reception:
    """Open a stream, or the first that answers of those in a list. The stack closes it."""
    if is_url(address):
        download = _Download(stack.enter_context(_open(address, "data")))
        if not is_text(download.peek(_HEAD_BYTES)):
            if download.has_length:  # FFmpeg may have to seek
                stack.close()
                return Reception("recording", _blocks(_frames(stack.enter_context(_open(address)))))
            return Reception("stream", _blocks(download.frames()))
        content = download.peek(LIST_BYTES)
        if is_hls(content):
            stack.close()
            hls, is_live = stack.enter_context(open_hls(_lowered(address), _OPTIONS, _waits()))
            return Reception("hls" if is_live else "recording", _blocks(_frames(hls)))
    else:
        try:
            with open(address, "rb") as file:
                content = file.read(LIST_BYTES)
        except OSError as error:
            raise unreadable(error) from None
    failure: Exception = TunehoundError(Code.NOT_AUDIO, "its lists lead only to other lists")
    for stream in streams_in(content, address) if nesting else ():
        try:
            return receive(stream, stack, nesting - 1)
        except (av.FFmpegError, TimeoutError, TunehoundError) as error:
            failure = error
    raise failure


def _lowered(url: str) -> str:
    scheme, _, rest = url.partition(":")
    return f"{scheme.lower()}:{rest}"


def _waits() -> tuple[float, float]:
    return 2 * _TIMEOUT_SECONDS, _PACKET_SECONDS


def _open(url: str, form: str | None = None) -> InputContainer:
    trusted = ssl.get_default_verify_paths()
    # FFmpeg takes no folder of authorities, which is all that uv's Python finds on Debian.
    authorities = trusted.cafile or f"{trusted.capath}/ca-certificates.crt"
    options = _OPTIONS | ({"ca_file": authorities} if os.path.isfile(authorities) else {})
    try:
        return av.open(_lowered(url), "r", form, options, timeout=_waits())
    except av.FFmpegError as error:
        if error.errno != errno.EIO:
            raise
        # That is all that FFmpeg says of either.
        message = "cannot reach the stream: its host is unknown, or its certificate is not trusted"
        raise TunehoundError(Code.UNREADABLE, message) from None


class _Download:
    """A URL's bytes, as a file that ends with each link of a chained Ogg stream.

    An Ogg station begins a link for each song, and FFmpeg stops at one with other channels.
    To connect again would not do, as the server's burst then holds the same change.
    """

    def __init__(self, raw: InputContainer) -> None:
        self.has_length = (raw.size or 0) > 0
        self._packets, self._unread = raw.demux(), b""
        self._failure: av.FFmpegError | None = None
        self._is_within_link = False

    def peek(self, size: int) -> bytes:
        while len(self._unread) < size and self._fetch():
            pass
        return self._unread[:size]

    def frames(self) -> Iterator[av.AudioFrame]:
        while self.peek(1):
            self._is_within_link = False
            file = cast(BinaryIO, self)
            with av.open(file, "r", None, _QUICKLY) as container:
                yield from _frames(container)
            if not self._is_within_link:
                break
        if self._failure:
            raise self._failure

    def read(self, size: int) -> bytes:
        """For FFmpeg, which an exception would not pass through."""
        self.peek(1)
        while self._unread.endswith(_OGG_START_BEGUN) and self._fetch():
            pass
        # A link may open with several first pages, and is under way at its first plain one.
        plain = 0 if self._is_within_link else self._unread.find(_OGG_PLAIN_PAGE)
        if plain >= 0 and (next_link := self._unread.find(OGG_START, plain)) >= 0:
            size = min(size, next_link)
        self._is_within_link |= 0 <= plain < size
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def _fetch(self) -> bool:
        try:
            packet = next(self._packets, None)
        except av.FFmpegError as error:
            self._failure, packet = error, None
        self._unread += bytes(packet) if packet else b""
        return packet is not None


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    stream = default_stream(container)
    for other in container.streams:
        if other is not stream:  # or HLS would fetch every variant
            other.discard = av.stream.Discard.all
    asked = time.monotonic()
    for packet in container.demux(stream):
        # FFmpeg takes HLS that has frozen for ended, and only then gives up its last, old packets.
        if time.monotonic() > asked + _PACKET_SECONDS:
            raise TimeoutError
        with suppress(av.FFmpegError):  # a stream is joined in the middle, and may be damaged
            yield from packet.decode()
        asked = time.monotonic()


def _blocks(frames: Iterator[av.AudioFrame]) -> Iterator[Block]:
    """Gather frames of any kind into stereo blocks at one rate."""
    shape, parts = None, list[Block]()
    for frame in frames:
        if shape != (shape := (frame.format.name, frame.layout.name, frame.sample_rate)):
            converter = av.AudioResampler("flt", "stereo", RATE)
        frame.pts = None
        for part in converter.resample(frame):
            parts.append(np.nan_to_num(part.to_ndarray().reshape(-1, 2)).clip(-4, 4))
        if sum(map(len, parts)) >= _BLOCK_SECONDS * RATE:
            yield np.concatenate(parts)
            parts = []
    if parts:
        yield np.concatenate(parts)


def explained(error: Exception) -> TunehoundError:
    """FFmpeg's own message holds the URL, which may hold a password."""
    match error:
        case TunehoundError():
            return error
        case av.ExitError() | TimeoutError():
            return TunehoundError(Code.UNREADABLE, "the stream stopped answering")
        case av.InvalidDataError() | UndecodableError():
            return TunehoundError(Code.NOT_AUDIO, "it is no audio that can be decoded")
        case av.FFmpegError():
            return TunehoundError(Code.UNREADABLE, f"cannot read the stream: {error.strerror}")
    return TunehoundError(Code.INTERNAL, f"the stream could not be decoded: {error!r}")
