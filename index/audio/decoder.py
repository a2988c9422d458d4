"""Audio files as streams of samples.

Lengths in headers are often wrong, so none is read: count the samples. The client loads this
module, which must therefore stay free of numba, scipy and faiss.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedReader, RawIOBase
from itertools import chain
from math import inf
from shutil import copyfileobj
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray
lazy import soundfile

from tunehound.index.audio.container import (
    UndecodableError,
    codec_of,
    default_stream,
    is_video,
    open_container,
)
from tunehound.index.audio.source import is_empty, open_source
from tunehound.index.errors import Code, TunehoundError, unreadable

Block = NDArray[np.float32]
"""Samples by channels, with full scale at 1."""

OGG_START = b"OggS\x00\x02"
_HIGHEST_RATE = 768_000  # DSD256 and above decode to more, with only noise up there
_DSD_RATE = 352_800
_RUN_UP_SECONDS = 1  # a lossy codec needs the frames before those that are wanted
_SEARCHED_BYTES = 1 << 16  # at a time
_DAMAGED = "not an audio file, or too damaged to decode"


@dataclass(frozen=True)
class Audio:
    """An open file. `blocks` decodes as it is read, all at one rate and channel count."""

    rate: int
    channels: int
    codec: str
    bits: int  # of a sample, as it is decoded
    video: bool  # it has a moving picture; cover art is none
    blocks: Iterator[Block]
    share: Callable[[], float | None] = lambda: None  # of the file's bytes, read so far


@contextmanager
def open_audio(
    source: str | os.PathLike[str] | BinaryIO, block_seconds: float, start: float = 0
) -> Iterator[Audio]:
    """Open a path or a binary file. Damaged stretches are skipped, and a cut file ends early.

    The blocks begin `start` seconds in. The error for a failed read is `unreadable`,
    and for a bad file `not_audio`.
    """
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open_source(source))
            if is_empty(source):
                raise TunehoundError(Code.NOT_AUDIO, "the file is empty")
        try:
            audio = _with_ffmpeg(source, block_seconds, start, stack)
        except MemoryError:
            raise
        except av.FFmpegError, OSError:
            audio = _with_libsndfile(source, block_seconds, start, stack, _DAMAGED)
        except UndecodableError as error:
            audio = _with_libsndfile(source, block_seconds, start, stack, str(error))
        yield replace(audio, share=partial(_share_read, source))


def _share_read(file: BinaryIO) -> float | None:
    with suppress(OSError, ValueError, ZeroDivisionError):  # a pipe, or a file in memory
        return 1 if file.closed else min(1, file.tell() / os.fstat(file.fileno()).st_size)
    return None


def _with_ffmpeg(file: BinaryIO, block_seconds: float, start: float, stack: ExitStack) -> Audio:
    if not file.seekable():
        file = _from_pipe(file, stack)
    container = stack.enter_context(open_container(file))
    stream = default_stream(container)
    frames = _frames(container, file)
    if not (first := next(frames, None)):
        raise UndecodableError(_DAMAGED)
    rate = first.sample_rate if first.sample_rate <= _HIGHEST_RATE else _DSD_RATE
    passed = 0.0
    if start > _RUN_UP_SECONDS and (leap := _leap(file, first, start - _RUN_UP_SECONDS, stack)):
        first, frames, passed = leap
    blocks = _blocks(first, frames, rate, max(1, round(block_seconds * rate)))
    blocks = _without(round(start * rate) - round(passed * rate), blocks)
    video = is_video(container)
    return Audio(rate, first.layout.nb_channels, codec_of(stream), first.format.bits, video, blocks)


def _leap(
    file: BinaryIO, first: av.AudioFrame, seconds: float, stack: ExitStack
) -> tuple[av.AudioFrame, Iterator[av.AudioFrame], float] | None:
    """Seek to a time or before it: return the frame there, those after it, and its time.

    The seek is tried on a second reader, so that the first can go on from the start if it fails.
    """
    place, origin = file.tell(), first.time or 0
    with suppress(av.FFmpegError):
        file.seek(0)
        container = stack.enter_context(open_container(file))
        container.seek(round((seconds + origin) * av.time_base))
        frames = _frames(container, file)
        if (frame := next(frames, None)) and frame.time is not None:
            passed = frame.time - origin
            # Each link of a chained Ogg file counts its time from 0, so a seek may land in any.
            is_astray = container.format.name == "ogg" and _next_link(file, 1, file.tell())
            if 0 <= passed <= seconds + _RUN_UP_SECONDS and not is_astray:
                return frame, frames, passed
    file.seek(place)
    return None


def _without(samples: int, blocks: Iterator[Block]) -> Iterator[Block]:
    """Drop the first samples."""
    for block in blocks:
        if samples < len(block):
            yield block[samples:]
        samples = max(0, samples - len(block))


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
                for packet in container.demux(default_stream(container)):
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
                if not (file.seekable() and (link := _next_link(file, position + 1))):
                    return
                try:
                    file.seek(0)
                    container = links.enter_context(open_container(file, position := link))
                except av.FFmpegError:
                    return
            except MemoryError:
                raise
            except av.FFmpegError:
                return
            except OSError as error:  # of a file that the caller opened
                raise unreadable(error) from None


def _next_link(file: BinaryIO, position: int, end: float = inf) -> int | None:
    """Find where the next stream of a chained Ogg file begins, looking as far as `end`."""
    place = file.tell()
    try:
        while position < end:
            file.seek(position)
            piece = file.read(_SEARCHED_BYTES)
            if (found := piece.find(OGG_START)) >= 0:
                return position + found
            if len(piece) < len(OGG_START):
                break
            position += len(piece) - len(OGG_START) + 1
        return None
    finally:
        file.seek(place)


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


def _with_libsndfile(
    file: BinaryIO, block_seconds: float, start: float, stack: ExitStack, why: str
) -> Audio:
    """Read the Ogg files whose headers FFmpeg refuses. Second choice: it miscounts some formats."""
    try:
        file.seek(0)
        if file.read(4) != OGG_START[:4]:
            raise OSError
        file.seek(0)
        sound = stack.enter_context(soundfile.SoundFile(file))
    except soundfile.SoundFileError, OSError:
        raise TunehoundError(Code.NOT_AUDIO, why) from None

    def blocks() -> Iterator[Block]:
        size = max(1, round(block_seconds * sound.samplerate))
        try:
            while len(block := sound.read(size, dtype="float32", always_2d=True)):
                yield block
        except soundfile.SoundFileError:
            return

    codec, rest = sound.subtype.lower(), _without(round(start * sound.samplerate), blocks())
    return Audio(sound.samplerate, sound.channels, codec, 32, False, rest)
