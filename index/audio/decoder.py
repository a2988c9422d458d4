"""Audio files as streams of samples, with their tags.

Lengths in headers are often wrong, so none is read: count the samples. The client loads this
module, which must therefore stay free of numba, scipy and faiss.
"""

import mmap
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedReader, RawIOBase
from itertools import chain, islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from tunehound.index.audio.source import is_empty, open_source
from tunehound.index.errors import Code, TunehoundError, unreadable

Block = NDArray[np.float32]
"""Samples by channels, with full scale at 1."""

_OPTIONS = {
    # No playlist formats and no protocols: a media file cannot name another file or a URL.
    "format_whitelist": "mp3,flac,ogg,wav,w64,aiff,au,mov,matroska,asf,aac,ac3,ape,wv,tta,caf,"
    "mpc,mpc8,dsf,iff,amr,eac3,dts,dtshd,truehd,mlp,tak,shn,avi,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
    # Probing more takes ten times as long as decoding a short WAV file.
    "max_probe_packets": "1",
}
_OGG_START = b"OggS\x00\x02"
_HIGHEST_RATE = 768_000  # DSD256 and above decode to more, with only noise up there
_DSD_RATE = 352_800
_DAMAGED = "not an audio file, or too damaged to decode"


@dataclass(frozen=True)
class Audio:
    """An open file. `blocks` decodes as it is read, all at one rate and channel count."""

    rate: int
    channels: int
    codec: str
    video: bool  # it has a moving picture; cover art is none
    tags: dict[str, str]
    blocks: Iterator[Block]


class Stream(NamedTuple):
    """What a file's headers say of its audio. A bit rate is 0 if they give none."""

    codec: str
    bit_rate: int
    file_bit_rate: int
    tags: dict[str, str]


@contextmanager
def open_audio(source: str | os.PathLike[str] | BinaryIO, block_seconds: float) -> Iterator[Audio]:
    """Open a path or a binary file. Damaged stretches are skipped, and a cut file ends early.

    The error for a failed read is `unreadable`, and for a bad file `not_audio`.
    """
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open_source(source))
            if is_empty(source):
                raise TunehoundError(Code.NOT_AUDIO, "the file is empty")
        try:
            audio = _with_ffmpeg(source, block_seconds, stack)
        except MemoryError:
            raise
        except (av.FFmpegError, OSError):
            audio = _with_libsndfile(source, block_seconds, stack, _DAMAGED)
        except _UndecodableError as error:
            audio = _with_libsndfile(source, block_seconds, stack, str(error))
        yield audio


def describe(file: BinaryIO) -> Stream | None:
    """Read a file's headers, if FFmpeg can."""
    file.seek(0)
    try:
        with _container(file) as container:
            stream = _default_stream(container)
            rates = stream.bit_rate or 0, container.bit_rate or 0
            return Stream(_codec(stream), *rates, _tags(container, stream))
    except (av.FFmpegError, OSError, _UndecodableError):
        return None


def attached_pictures(file: BinaryIO) -> list[bytes]:
    """Return the cover art that FFmpeg finds in a file."""
    file.seek(0)
    try:
        with _container(file) as container:
            attached = [s for s in container.streams.video if _is_cover(s)]
            # They are the first packets, so none of the audio is read.
            return [bytes(packet) for packet in islice(container.demux(attached), len(attached))]
    except (av.FFmpegError, OSError):
        return []


class _UndecodableError(Exception):
    """The file is of a known format, but gives no audio."""


def _container(file: BinaryIO, start: int = 0) -> InputContainer:
    options = {**_OPTIONS, "skip_initial_bytes": str(start)}
    return av.open(file, "r", metadata_errors="replace", container_options=options)


def _default_stream(container: InputContainer) -> av.AudioStream:
    """The audio that a player would choose: the first marked as default, or else the first."""
    if not container.streams.audio:
        raise _UndecodableError("it holds no audio")
    if not (streams := [stream for stream in container.streams.audio if stream.codec_context]):
        raise _UndecodableError("its audio is encrypted, or in a codec that FFmpeg cannot decode")
    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))


def _codec(stream: av.AudioStream) -> str:
    name = stream.codec_context.codec.canonical_name
    return name.partition("_")[0] if name.startswith(("pcm_", "dsd_", "adpcm_")) else name


def _tags(container: InputContainer, stream: av.AudioStream) -> dict[str, str]:
    # Ogg keeps its tags on the stream; the other formats keep them on the container.
    return {name.lower(): text for name, text in {**stream.metadata, **container.metadata}.items()}


def _is_cover(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def _is_video(container: InputContainer) -> bool:
    """A stream of one frame is a still, though it is not marked as cover art."""
    return any(not _is_cover(stream) and stream.frames != 1 for stream in container.streams.video)


def _with_ffmpeg(file: BinaryIO, block_seconds: float, stack: ExitStack) -> Audio:
    if not file.seekable():
        file = _from_pipe(file, stack)
    container = stack.enter_context(_container(file))
    stream = _default_stream(container)
    frames = _frames(container, file)
    if not (first := next(frames, None)):
        raise _UndecodableError(_DAMAGED)
    rate = first.sample_rate if first.sample_rate <= _HIGHEST_RATE else _DSD_RATE
    blocks = _blocks(first, frames, rate, max(1, round(block_seconds * rate)))
    tags, video = _tags(container, stream), _is_video(container)
    return Audio(rate, first.layout.nb_channels, _codec(stream), video, tags, blocks)


def _from_pipe(pipe: BinaryIO, stack: ExitStack) -> BinaryIO:
    """Decode what has come without waiting for more; but MP4, indexed at its end, is saved."""
    if isinstance(pipe, RawIOBase):
        pipe = BufferedReader(pipe)
        stack.callback(pipe.detach)
    buffered = cast(BufferedReader, pipe)
    if buffered.peek(8)[4:8] != b"ftyp":
        return cast(BinaryIO, SimpleNamespace(read=buffered.read1, seekable=pipe.seekable))
    spool = stack.enter_context(TemporaryFile())  # noqa: SIM115
    copyfileobj(pipe, spool)
    spool.seek(0)
    return spool


def _frames(container: InputContainer, file: BinaryIO) -> Iterator[av.AudioFrame]:
    position = 0
    with ExitStack() as links:
        while True:
            try:
                for packet in container.demux(_default_stream(container)):
                    position = max(position, packet.pos or 0)
                    try:
                        yield from packet.decode()
                    except MemoryError:
                        raise
                    except av.FFmpegError:
                        continue
                return
            except av.error.PatchWelcomeError:
                # FFmpeg stops where a chained Ogg file changes its rate: open that link afresh.
                if not file.seekable():
                    return
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    position = content.find(_OGG_START, position + 1)
                try:
                    file.seek(0)
                    container = links.enter_context(_container(file, position))
                except av.FFmpegError:
                    return
            except MemoryError:
                raise
            except av.FFmpegError:
                return
            except OSError as error:  # of a file that the caller opened
                raise unreadable(error) from None


def _blocks(
    first: av.AudioFrame, rest: Iterator[av.AudioFrame], rate: int, size: int
) -> Iterator[Block]:
    """Gather frames into blocks, converting any that differ from the first, as in joined files."""
    fifo = av.AudioFifo()
    usual = current = (first.format.name, first.layout.nb_channels, rate)
    for frame in chain([first], rest):
        if (shape := _shape(frame)) != current:
            current = shape
            converter = av.AudioResampler(first.format, first.layout, rate)
        frame.pts = None
        if shape == usual:
            fifo.write(frame)
        else:
            for part in converter.resample(frame):
                part.pts, part.time_base = None, first.time_base
                fifo.write(part)
        while fifo.samples >= size and (gathered := fifo.read(size)):
            yield _as_block(gathered)
    if gathered := fifo.read():
        yield _as_block(gathered)


def _shape(frame: av.AudioFrame) -> tuple[str, int, int]:
    return frame.format.name, frame.layout.nb_channels, frame.sample_rate


def _as_block(frame: av.AudioFrame) -> Block:
    raw = frame.to_ndarray()
    samples = raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)
    if raw.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled: Block = samples.astype(np.float32) * np.float32(2.0 ** (1 - frame.format.bits))
    return scaled - np.float32(1) if raw.dtype.kind == "u" else scaled


def _with_libsndfile(file: BinaryIO, block_seconds: float, stack: ExitStack, why: str) -> Audio:
    """Read the Ogg files whose headers FFmpeg refuses. Second choice: it miscounts some formats."""
    import soundfile

    try:
        file.seek(0)
        if file.read(4) != _OGG_START[:4]:
            raise OSError
        file.seek(0)
        sound = stack.enter_context(soundfile.SoundFile(file))
    except (soundfile.SoundFileError, OSError):
        raise TunehoundError(Code.NOT_AUDIO, why) from None

    def blocks() -> Iterator[Block]:
        size = max(1, round(block_seconds * sound.samplerate))
        try:
            while len(block := sound.read(size, dtype="float32", always_2d=True)):
                yield block
        except soundfile.SoundFileError:
            return

    codec = sound.subtype.lower()
    return Audio(sound.samplerate, sound.channels, codec, False, sound.copy_metadata(), blocks())
