"""The calls that list the songs in a long recording. Memory grows only with the list."""

import os
from collections.abc import AsyncIterable, Callable, Iterable
from typing import Any, BinaryIO

from tunehound.client.calls import Call, Pull
from tunehound.client.hearing import decoding, send_audio
from tunehound.client.link import Link, Wait
from tunehound.daemon.protocol.replies import Play, Progress, Unknown
from tunehound.daemon.protocol.requests import Identify

OnProgress = Callable[[float, float | None], object]
"""Takes the seconds heard so far, and the share of the file that they are, if that is known."""

_BLOCK_SECONDS = 2.5  # of stereo at 48 kHz, this fills one message


def tracklist(
    link: Link,
    file: str | os.PathLike[str] | BinaryIO,
    on_progress: OnProgress = lambda _seconds, _share: None,
) -> Call[list[Play | Unknown]]:
    """Return a file's plays and unknown stretches, in order of start. Nothing is stored."""
    with decoding(file, _BLOCK_SECONDS) as decoder:
        yield (opened := Pull(decoder))
        audio = opened.item
        yield from tracklist_audio(
            link, decoder, audio.rate, lambda seconds, _: on_progress(seconds, audio.share())
        )


def tracklist_audio(
    link: Link,
    audio: Iterable[Any] | AsyncIterable[Any],
    rate: int,
    on_progress: OnProgress = lambda _seconds, _share: None,
) -> Call[list[Play | Unknown]]:
    """Return the tracklist of chunks of audio, which are as for `identify`."""
    found = []
    request = Identify(int(rate), playlists=(), tracklist=True)
    for step in send_audio(link, request, audio, read_ahead=True):
        if isinstance(step, Wait | Pull):
            yield step
        elif isinstance(step, Progress):
            on_progress(step.heard, None)
        else:
            found.append(step)
    yield sorted(found, key=lambda entry: entry.start)
