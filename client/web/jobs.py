"""What a decoder's process does: read an upload, or convert a song for a browser."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from typing import Any, BinaryIO

import numpy as np
import soxr

from tunehound.client import Client
from tunehound.client.config import Config
from tunehound.client.hearing import FILE_BLOCK_SECONDS
from tunehound.daemon.protocol import limits
from tunehound.index.audio.decoder import Block, open_audio
from tunehound.index.errors import Code, TunehoundError

WAV_RATE = 48_000


def decode(descriptor: int) -> Iterator[bytes]:
    """Yield a file's rate and channels, as JSON, and then its samples, as floats."""
    with open(descriptor, "rb") as file, open_audio(file, FILE_BLOCK_SECONDS) as audio:
        fits = limits.LOWEST_RATE <= audio.rate <= limits.HIGHEST_RATE
        if not fits or audio.channels > limits.CHANNELS:
            message = f"audio of {audio.channels} channels at {audio.rate} Hz cannot be used"
            raise TunehoundError(Code.NOT_AUDIO, message)
        yield json.dumps([audio.rate, audio.channels]).encode()
        step = limits.FRAME_BYTES // (4 * audio.channels)
        for block in audio.blocks:
            yield from (block[at : at + step].tobytes() for at in range(0, len(block), step))


def convert(config: Config, song: int, size: int, start: float) -> Iterator[bytes]:
    """Yield a song from a time on, as 16-bit stereo at WAV_RATE."""
    with _song_file(config, song, size) as file, open_audio(file, 0.5, start) as audio:
        resampler = soxr.ResampleStream(audio.rate, WAV_RATE, 2)
        for block in audio.blocks:
            yield _whole(resampler.resample_chunk(_stereo(block)))
        yield _whole(resampler.resample_chunk(np.zeros((0, 2), np.float32), last=True))


def _stereo(block: Block) -> Block:
    """Channels past the first two go to both sides."""
    block = np.nan_to_num(block)
    sides = block[:, [0, min(1, block.shape[1] - 1)]]
    if block.shape[1] > 2:
        sides = 0.5 * sides + 0.35 * block[:, 2:].sum(axis=1, keepdims=True)
    return np.ascontiguousarray(sides, np.float32)


def _whole(samples: Block) -> bytes:
    return np.rint(samples.clip(-1, 1) * 32_767).astype("<i2").tobytes()


@contextmanager
def _song_file(config: Config, song: int, size: int) -> Iterator[BinaryIO]:
    """A song's file as the daemon gives it out: the web server never opens one itself."""
    with Client(config=config) as client:
        raw = _SongFile(client, song, size)
        try:
            yield BufferedReader(raw, limits.READ_BYTES)
        finally:
            if raw.failure:
                raise raw.failure


class _SongFile(RawIOBase):
    """It ends at a `failure`. If that were raised, FFmpeg would retry, and PyAV print each try."""

    def __init__(self, client: Client, song: int, size: int) -> None:
        self._client, self._song, self._size, self._place = client, song, size, 0
        self.failure: TunehoundError | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = max(0, (0, self._place, self._size)[whence] + offset)
        return self._place

    def readinto(self, buffer: Any) -> int:
        if self.failure:
            return 0
        try:
            data = self._client.read_at(self._song, self._place)[: len(buffer)]
        except TunehoundError as error:
            self.failure = error
            return 0
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
