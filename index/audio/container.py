"""What FFmpeg finds in a media file before it decodes any: streams, codecs and pictures."""

from contextlib import suppress
from itertools import islice
from typing import BinaryIO, NamedTuple

import av
import xxhash
from av.container import InputContainer
from av.stream import Disposition

_OPTIONS = {
    # No playlist formats and no protocols: a media file cannot name another file or a URL.
    "format_whitelist": "mp3,flac,ogg,wav,w64,aiff,au,mov,matroska,asf,aac,ac3,ape,wv,tta,caf,"
    "mpc,mpc8,dsf,iff,amr,eac3,dts,dtshd,truehd,mlp,tak,shn,avi,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
    # Probing more takes ten times as long as decoding a short WAV file.
    "max_probe_packets": "1",
}
_DIGESTED_BYTES = 1 << 21  # enough to pass the silence at a start


class Stream(NamedTuple):
    """What a file's headers say of its audio. A bit rate is 0 if they give none."""

    codec: str
    bit_rate: int
    file_bit_rate: int
    tags: dict[str, bytes]  # as the file has them


def describe(file: BinaryIO) -> Stream | None:
    """Read a file's headers, if FFmpeg can."""
    file.seek(0)
    try:
        with open_container(file) as container:
            stream = default_stream(container)
            rates = stream.cctx.bit_rate or 0, container.bit_rate or 0
            return Stream(codec_of(stream), *rates, metadata_of(container, stream))
    except av.FFmpegError, OSError, UndecodableError:
        return None


def attached_pictures(file: BinaryIO) -> list[bytes]:
    """Return the cover art that FFmpeg finds in a file."""
    file.seek(0)
    try:
        with open_container(file) as container:
            attached = [s for s in container.streams.video if _is_cover(s)]
            # They are the first packets, so none of the audio is read.
            return [bytes(packet) for packet in islice(container.demux(*attached), len(attached))]
    except av.FFmpegError, OSError:
        return []


def audio_digest(file: BinaryIO) -> int:
    """Digest the start of a file's audio as it is encoded, which a tag editor leaves alone."""
    digest, left = xxhash.xxh3_64(), _DIGESTED_BYTES
    file.seek(0)
    with suppress(av.FFmpegError, OSError, UndecodableError), open_container(file) as container:
        for packet in container.demux(default_stream(container)):
            digest.update(bytes(packet))
            if (left := left - packet.size) <= 0:
                break
    return digest.intdigest() >> 1


class UndecodableError(Exception):
    """The file is of a known format, but gives no audio."""


def open_container(file: BinaryIO, start: int = 0) -> InputContainer:
    options = {**_OPTIONS, "skip_initial_bytes": str(start)}
    return av.open(file, "r", container_options=options)


def default_stream(container: InputContainer) -> av.AudioStream:
    """The audio that a player would choose: the first marked as default, or else the first."""
    if not container.streams.audio:
        raise UndecodableError("it holds no audio")
    if not (streams := [stream for stream in container.streams.audio if stream.cctx]):
        raise UndecodableError("its audio is encrypted, or in a codec that FFmpeg cannot decode")
    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))


def codec_of(stream: av.AudioStream) -> str:
    name = stream.cctx.codec.canonical_name
    return name.partition("_")[0] if name.startswith(("pcm_", "dsd_", "adpcm_")) else name


def metadata_of(container: InputContainer, stream: av.AudioStream) -> dict[str, bytes]:
    # Ogg keeps its tags on the stream; the other formats keep them on the container.
    tags = stream.metadata | container.metadata
    return {name.lower(): text.encode(errors="surrogateescape") for name, text in tags.items()}


def _is_cover(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def is_video(container: InputContainer) -> bool:
    """A stream of one frame is a still, though it is not marked as cover art."""
    return any(not _is_cover(stream) and stream.frames != 1 for stream in container.streams.video)
