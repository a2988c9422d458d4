"""The calls that stream audio to the daemon: from a program, a file or the microphone."""

import os
from collections.abc import AsyncIterable, Iterable
from typing import Any, BinaryIO, NamedTuple, TypedDict, Unpack

from tunehound.client.calls import Call, Pull, answers
from tunehound.client.link import Link
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.index.playlists.recipe import Recipe

Heard = replies.Progress | replies.Match | replies.NoMatch | replies.Evidence | replies.Playlist

FILE_BLOCK_SECONDS = 1.25  # enough for the daemon's first look, which settles most clean clips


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

    A chunk is an array of samples, or of samples by channels, in float or int16. No more is read
    than the daemon needs. If `live`, silence counts toward the time limit.
    """
    source = Pull(audio)
    yield from link.connect()
    yield source
    channels = (*getattr(source.item, "shape", ()), 1, 1)[1]
    yield from link.open(requests.Identify(rate, channels, "f32", live, **options))
    yield from _stream(link, source, channels)


def identify_file(
    link: Link, file: str | os.PathLike[str] | BinaryIO, **options: Unpack[Options]
) -> Call[Heard]:
    """Identify a file in any ordinary format. It is decoded here, not by the daemon."""
    from tunehound.index.audio.decoder import open_audio

    with open_audio(file, FILE_BLOCK_SECONDS) as audio:
        yield from identify(link, audio.blocks, audio.rate, **options)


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
            position += source.item.samples
        elif not rest and not last:
            rest = _as_bytes(source.item)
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


def _as_bytes(chunk: Any) -> memoryview:
    import numpy as np

    samples = np.asarray(chunk)
    if samples.dtype.kind == "i":
        samples = samples / -float(np.iinfo(samples.dtype).min)
    return memoryview(samples.astype("<f4", copy=False).tobytes())
