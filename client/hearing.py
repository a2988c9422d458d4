"""The calls that stream audio to the daemon: from a program, a file or the microphone."""

import os
from collections.abc import AsyncIterable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import TextIOBase
from typing import Any, BinaryIO, TypedDict, Unpack

from msgspec.structs import replace

from tunehound.client.calls import Call, Pull, SongName, answers, song_id, songs_in
from tunehound.client.chunks import Gap, as_bytes, as_samples
from tunehound.client.link import Link
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe
lazy from tunehound.client.microphone import Microphone
lazy from tunehound.index.audio.decoder import open_audio

Heard = replies.Progress | replies.Match | replies.NoMatch | replies.Evidence | replies.Playlist

FILE_BLOCK_SECONDS = 1.7  # enough for the daemon's first three looks, which settle most clean clips


class Options(TypedDict, total=False):
    """What every call that hears takes by keyword."""

    playlists: tuple[Recipe, ...]  # by default DOM, STM and APM
    exclude: Iterable[SongName]  # songs to keep out of them
    follow: bool  # go on for as long as the audio does, and report each change of song
    explain: bool  # add an Evidence reply
    name: str  # with `follow`: store the plays in the history, under this name
    started: float | None  # the Unix time of the first sample; by default, just now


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
    excluded = []
    for name in songs_in(options.get("exclude", ())):
        excluded.append((yield from song_id(link, name)))
    wishes: dict[str, Any] = {**options, "exclude": tuple(excluded)}
    yield from send_audio(link, requests.Identify(int(rate), live=live, **wishes), audio)


def identify_file(
    link: Link, file: str | os.PathLike[str] | BinaryIO, **options: Unpack[Options]
) -> Call[Heard]:
    """Identify a file in any ordinary format. It is decoded here, not by the daemon."""
    with decoding(file, FILE_BLOCK_SECONDS) as decoder:
        yield (opened := Pull(decoder))
        yield from identify(link, decoder, opened.item.rate, **options)


@contextmanager
def decoding(file: str | os.PathLike[str] | BinaryIO, block_seconds: float) -> Iterator[Any]:
    """Give an iterator that yields the open Audio, and then its blocks."""
    if not isinstance(file, str | os.PathLike):
        _check_binary(file)

    def decode() -> Generator[Any]:
        with open_audio(file, block_seconds) as audio:
            yield audio
            yield from audio.blocks

    decoder = decode()
    try:
        yield decoder
    finally:
        # A cancelled task's thread may still be decoding, and closing the file under FFmpeg would
        # crash. A running generator refuses to close; it does so when that thread lets it go.
        with suppress(ValueError):
            decoder.close()


def _check_binary(file: Any) -> None:
    closed = getattr(file, "closed", False)
    if closed or isinstance(file, TextIOBase) or not hasattr(file, "seekable"):
        kind = "a closed file" if closed else type(file).__name__
        message = f"give a path or a file open in binary, not {kind}; wrap bytes in io.BytesIO"
        raise TunehoundError(Code.BAD_USAGE, message)


def listen(link: Link, **options: Unpack[Options]) -> Call[Heard]:
    """Identify what the microphone hears. It is closed as soon as there is an answer."""
    yield from link.connect()
    with Microphone(link.config.device) as microphone:
        for step in identify(link, microphone, microphone.rate, live=True, **options):
            if isinstance(step, replies.Progress) and not step.more:
                microphone.close()
            yield step


def send_audio(
    link: Link,
    request: requests.Identify,
    audio: Iterable[Any] | AsyncIterable[Any],
    *,
    read_ahead: bool = False,
) -> Call[Any]:
    """Send one message for each Progress, so that the daemon sets the pace, and yield the replies.

    With `read_ahead`, the next chunk is read while the daemon hears the last.
    """
    source = Pull([audio] if hasattr(audio, "shape") else audio)
    yield from link.connect()
    yield source
    sounding = source.item is not None and not isinstance(source.item, Gap)
    channels = as_samples(source.item).shape[1] if sounding else 1
    yield from link.open(replace(request, channels=channels))
    position, rest, size = 0, memoryview(b""), 4 * channels
    incoming = answers(link)
    while True:
        last = source.item is None
        if isinstance(source.item, Gap):
            position += int(source.item.samples)
        elif not rest and not last:
            rest = as_bytes(source.item, channels)
        cut = limits.FRAME_BYTES // size * size
        link.send(requests.Audio(position, last, bytes(rest[:cut])))
        position, rest = position + len(rest[:cut]) // size, rest[cut:]
        if read_ahead and not rest and not last:
            yield source
        for step in incoming:
            yield step
            if isinstance(step, replies.Progress) and step.more:
                break
        else:
            return
        if not read_ahead and not rest:
            yield source
