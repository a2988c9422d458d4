"""Audio files as streams of samples, with their tags.

Lengths in headers are often wrong, so none is read: count the samples. The client loads this
module, which must therefore stay free of numba, scipy and faiss.
"""

import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BufferedReader, RawIOBase
from itertools import chain
from shutil import copyfileobj
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from tunehound.index.errors import Code, TunehoundError, unreadable

Block = NDArray[np.float32]
"""Samples by channels, with full scale at 1."""

_OPTIONS = {
    # No playlist formats and no protocols: a media file cannot name another file or a URL.
    "format_whitelist": "mp3,flac,ogg,wav,w64,aiff,au,mov,matroska,asf,aac,ac3,ape,wv,tta,caf,"
    "mpc,mpc8,dsf,amr",
    "protocol_whitelist": "none",
    # Probing more takes ten times as long as decoding a short WAV file.
    "max_probe_packets": "1",
}
_OGG_START = b"OggS\x00\x02"


@dataclass(frozen=True)
class Audio:
    """An open file. `blocks` decodes as it is read, all at one rate and channel count."""

    rate: int
    channels: int
    tags: dict[str, str]
    blocks: Iterator[Block]


@contextmanager
def open_audio(source: str | os.PathLike[str] | BinaryIO, block_seconds: float) -> Iterator[Audio]:
    """Open a path or a binary file. Damaged stretches are skipped, and a cut file ends early."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(_open_file(source))
        try:
            audio = _with_ffmpeg(source, block_seconds, stack)
        except (av.FFmpegError, OSError, IndexError, StopIteration):
            audio = _with_libsndfile(source, block_seconds, stack)
        yield audio


def _open_file(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise unreadable(error) from None
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode) and not status.st_size:
        file.close()
        raise TunehoundError(Code.NOT_AUDIO, "the file is empty")
    return file


def _container(file: BinaryIO, start: int = 0) -> InputContainer:
    options = {**_OPTIONS, "skip_initial_bytes": str(start)}
    return av.open(file, "r", metadata_errors="replace", container_options=options)


def _with_ffmpeg(file: BinaryIO, block_seconds: float, stack: ExitStack) -> Audio:
    if not file.seekable():
        file = _from_pipe(file, stack)
    container = stack.enter_context(_container(file))
    # Ogg keeps its tags on the stream; the other formats keep them on the container.
    tags = {**container.streams.audio[0].metadata, **container.metadata}
    frames = _frames(container, file)
    first = next(frames)
    blocks = _blocks(first, frames, max(1, round(block_seconds * first.sample_rate)))
    lowered = {name.lower(): text for name, text in tags.items()}
    return Audio(first.sample_rate, first.layout.nb_channels, lowered, blocks)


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
                for packet in container.demux(container.streams.audio[0]):
                    position = max(position, packet.pos or 0)
                    try:
                        yield from packet.decode()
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
            except av.FFmpegError:
                return


def _blocks(first: av.AudioFrame, rest: Iterator[av.AudioFrame], size: int) -> Iterator[Block]:
    """Gather frames into blocks, converting any that differ from the first, as in joined files."""
    fifo = av.AudioFifo()
    usual = current = _shape(first)
    for frame in chain([first], rest):
        if (shape := _shape(frame)) != current:
            current = shape
            converter = av.AudioResampler(first.format, first.layout, first.sample_rate)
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


def _with_libsndfile(file: BinaryIO, block_seconds: float, stack: ExitStack) -> Audio:
    """Read the Ogg files whose headers FFmpeg refuses. Second choice: it miscounts some formats."""
    import soundfile

    try:
        file.seek(0)
        if file.read(4) != _OGG_START[:4]:
            raise OSError
        file.seek(0)
        sound = stack.enter_context(soundfile.SoundFile(file))
    except (soundfile.SoundFileError, OSError):
        message = "not an audio file, or too damaged to decode"
        raise TunehoundError(Code.NOT_AUDIO, message) from None

    def blocks() -> Iterator[Block]:
        size = max(1, round(block_seconds * sound.samplerate))
        try:
            while len(block := sound.read(size, dtype="float32", always_2d=True)):
                yield block
        except soundfile.SoundFileError:
            return

    return Audio(sound.samplerate, sound.channels, sound.copy_metadata(), blocks())
