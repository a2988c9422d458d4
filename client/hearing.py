"""The calls that stream audio to the daemon: from a program, a file or the microphone."""

import os
from collections.abc import AsyncIterable, Generator, Iterable
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, TypedDict, Unpack

from tunehound.client.calls import Call, Pull, answers
from tunehound.client.link import Link
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe

Heard = replies.Progress | replies.Match | replies.NoMatch | replies.Evidence | replies.Playlist

FILE_BLOCK_SECONDS = 1.7  # enough for the daemon's first three looks, which settle most clean clips


class Gap(NamedTuple):
    """Stands in a stream for samples that were lost, so that what follows keeps its time."""

    samples: int


class Options(TypedDict, total=False):
    playlists: tuple[Recipe, ...]  # by default DOM, STM and APM
    exclude: tuple[int, ...]  # ids of songs to keep out of them
    follow: bool  # go on for as long as the audio does, and report each change of song
    explain: bool  # add an Evidence reply


def identify(
    link: Link,
    audio: Iterable[Any] | AsyncIterable[Any],
    rate: int,
    *,
    live: bool = False,
    **options: Unpack[Options],
) -> Call[Heard]:
    """Stream chunks of audio; yield progress, then the match or its lack, then the playlists.

    A chunk is an array of samples, or of samples by channels; a lone array is one chunk. No more
    is read than the daemon needs. If `live`, silence counts toward the time limit.
    """
    source = Pull([audio] if hasattr(audio, "shape") else audio)
    yield from link.connect()
    yield source
    sounding = source.item is not None and not isinstance(source.item, Gap)
    channels = _samples(source.item).shape[1] if sounding else 1
    yield from link.open(requests.Identify(int(rate), channels, "f32", live, **options))
    yield from _stream(link, source, channels)


def identify_file(
    link: Link, file: str | os.PathLike[str] | BinaryIO, **options: Unpack[Options]
) -> Call[Heard]:
    """Identify a file in any ordinary format. It is decoded here, not by the daemon."""
    from tunehound.index.audio.decoder import open_audio

    def decode() -> Generator[Any, None, None]:
        """Yield the rate, and then the blocks."""
        with open_audio(file, FILE_BLOCK_SECONDS) as audio:
            yield audio.rate
            yield from audio.blocks

    decoder = decode()
    try:
        yield (rate := Pull(decoder))
        yield from identify(link, decoder, rate.item, **options)
    finally:
        # A cancelled task's thread may still be decoding, and closing the file under FFmpeg would
        # crash. A running generator refuses to close; it does so when that thread lets it go.
        with suppress(ValueError):
            decoder.close()


def listen(link: Link, **options: Unpack[Options]) -> Call[Heard]:
    """Identify what the microphone hears. It is closed as soon as there is an answer."""
    from tunehound.client.microphone import Microphone

    yield from link.connect()
    with Microphone(link.config.device) as microphone:
        for step in identify(link, microphone, microphone.rate, live=True, **options):
            if isinstance(step, replies.Progress) and not step.more:
                microphone.close()
            yield step


def _stream(link: Link, source: Pull, channels: int) -> Call[Heard]:
    """Send one message for each Progress, so that the daemon sets the pace."""
    position, rest, size = 0, memoryview(b""), 4 * channels
    incoming = answers(link)
    while True:
        last = source.item is None
        if isinstance(source.item, Gap):
            position += int(source.item.samples)
        elif not rest and not last:
            rest = _as_bytes(source.item, channels)
        cut = limits.FRAME_BYTES // size * size
        link.send(requests.Audio(position, last, bytes(rest[:cut])))
        position, rest = position + len(rest[:cut]) // size, rest[cut:]
        for step in incoming:
            yield step
            if isinstance(step, replies.Progress) and step.more:
                break
        else:
            return
        if not rest:
            yield source


def _as_bytes(chunk: Any, channels: int) -> memoryview:
    """A chunk with other channels than the stream began with is mixed to fit."""
    samples = _samples(chunk)
    if samples.shape[1] != channels:
        samples = samples.mean(axis=1, keepdims=True).repeat(channels, axis=1)
    return memoryview(samples.astype("<f4", copy=False).tobytes())


def _samples(chunk: Any) -> Any:
    """Return a chunk as floats, samples by channels, with full scale at 1."""
    import numpy as np

    samples = np.asarray(chunk)
    kind, bits = samples.dtype.kind, 8 * samples.itemsize
    if kind != "f" and not (kind in "iu" and bits <= 32):
        message = "samples must be floats, or integers of 8 to 32 bits; for bytes, use frombuffer"
        raise TunehoundError(Code.BAD_AUDIO, message)
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= limits.CHANNELS:
        message = f"a chunk is samples, or samples by channels, not of shape {samples.shape}"
        raise TunehoundError(Code.BAD_AUDIO, message)
    return samples if kind == "f" else samples / 2.0 ** (bits - 1) - (kind == "u")
