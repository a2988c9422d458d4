"""A worker's task: a file's tags, its tracks, and their analyses, from one decoding."""

import faulthandler
import os
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tunehound.index.arrays import Floats
from tunehound.index.audio.container import audio_digest
from tunehound.index.audio.decoder import Audio, open_audio
from tunehound.index.audio.source import open_source
from tunehound.index.errors import Code, TunehoundError, unreadable
from tunehound.index.library.analyse import Analyser, Sound
from tunehound.index.library.cue import Image, Track, embedded_sheet
from tunehound.index.library.files import Stamp, Trace
from tunehound.index.library.sketch import is_sketch_of
from tunehound.index.library.tags import read_tags
from tunehound.index.model.description import Description, describe
from tunehound.index.model.excerpts import read_excerpts
from tunehound.index.song import Song
from tunehound.index.tags import Tags

LONGEST_HOURS = 24
HANG_SECONDS = 60
_BLOCK_SECONDS = 4  # with larger blocks, the allocator keeps giving memory back and asking again


class Order(NamedTuple):
    """What to read."""

    path: str
    take_video: bool = False
    ends: tuple[float, ...] = ()  # of the spans that are analysed already; the last is the file's
    image: Image | None = None  # from a sheet beside it
    removed: tuple[int, ...] | None = None  # if it was: the digests to know it by, if any
    digest: bool = False  # whether its `audio_digest` is wanted in any case
    weights: bytes = b""  # of the pretrained model, if it is to describe the songs


class DescriptionOrder(NamedTuple):
    """A song that is in the library already, for the pretrained model to describe."""

    path: str
    song: Song
    weights: bytes


class Part(NamedTuple):
    """One song of a file."""

    track: Track
    sound: Sound | None  # None if the stored one still holds

    def matches(self, trace: Trace) -> bool:
        """Whether it has the very audio of a song that was analysed before."""
        if not (sound := self.sound):
            return False
        sketch, codec = trace.sketch, self.track.tags.codec
        return sound.id == trace.digest or bool(sketch and is_sketch_of(sketch, sound, codec))


class Reading(NamedTuple):
    """What a file holds."""

    parts: Sequence[Part]  # none, if it is a video that was not to be taken
    ends: tuple[float, ...] = ()  # of all its tracks, if it is an image
    sheet: str = ""  # unless that is embedded
    video: bool = False
    problem: str = ""  # why its sheet cannot be used
    digest: int | None = None  # its `audio_digest`, if the order needed that
    removed: bool = False  # it is what was removed, and so has not been decoded


def read(order: Order) -> Reading:
    with _explained():
        if order.removed is None and not order.digest:
            return _read(order)
        with open_source(order.path) as source:
            digest = audio_digest(source)
        if order.removed is not None and (not order.removed or digest in order.removed):
            return Reading((), digest=digest, removed=True)
        return _read(order)._replace(digest=digest)


def read_description(order: DescriptionOrder) -> Description:
    song = order.song
    with _explained():
        excerpts = read_excerpts(order.path, song.start, song.duration)
        if not excerpts or Stamp.of(os.stat(order.path))[:2] != (song.size, song.modified_ns):
            raise TunehoundError(Code.OFFLINE, "it has changed since it was indexed")
        return describe(order.weights, excerpts)


@contextmanager
def _explained() -> Iterator[None]:
    """If the decoder hangs, the whole process exits. A bug is `internal`, with its traceback."""
    try:
        _arm()
        yield
    except TunehoundError:
        raise
    except MemoryError:
        raise TunehoundError(Code.UNREADABLE, "there was too little memory to read it") from None
    except OSError as error:
        raise unreadable(error) from None
    except Exception:
        raise TunehoundError(Code.INTERNAL, traceback.format_exc()) from None
    finally:
        faulthandler.cancel_dump_traceback_later()


def _read(order: Order, problem: str = "") -> Reading:
    """With a `problem`, take the file whole."""
    try:
        with open_audio(order.path, _BLOCK_SECONDS) as audio:
            if audio.video and not (order.take_video or order.ends):
                return Reading((), video=True)
            tags = read_tags(order.path)
            image = None if problem else order.image or _embedded(order.path)
            tracks = _tracks(image, order.ends[-1], tags) if order.ends else ()
            if tracks and tuple(track.end or order.ends[-1] for track in tracks) == order.ends:
                parts = [Part(track, None) for track in tracks]
            else:
                cuts = [track.start for track in image.tracks[1:]] if image else []
                sounds, duration = _analyse(audio, cuts, order.weights)
                tracks = _tracks(image, duration, tags)
                parts = [Part(*pair) for pair in zip(tracks, sounds, strict=True) if pair[1]]
    except _UnusableSheetError as error:
        return _read(order, str(error))
    if not parts:
        raise TunehoundError(Code.NOT_AUDIO, "it holds less than a second of audio")
    ends = tuple(track.end for track in tracks if track.end)
    sheet = image.sheet if image and image.sheet != order.path else ""
    return Reading(parts, ends, sheet, audio.video, problem)


class _UnusableSheetError(Exception):
    pass


def _embedded(path: str) -> Image | None:
    try:
        return embedded_sheet(path)
    except TunehoundError as error:
        raise (
            _UnusableSheetError(error.message) if error.code == Code.NOT_AUDIO else error
        ) from None


def _tracks(image: Image | None, duration: float, tags: Tags) -> tuple[Track, ...]:
    try:
        return image.within(duration, tags) if image else (Track(0, 0.0, None, tags),)
    except TunehoundError as error:
        raise _UnusableSheetError(error.message) from None


def _analyse(
    audio: Audio, cuts: Sequence[float], weights: bytes
) -> tuple[list[Sound | None], float]:
    """Return the sound between each two cuts, or None if under a second, and the whole length."""
    waiting = [round(seconds * audio.rate) for seconds in reversed(cuts)]
    sounds: list[Sound | None] = []
    analyser, position = Analyser(audio.rate, audio.channels, weights), 0

    def finish() -> Sound | None:
        return analyser.finish() if analyser.samples >= audio.rate else None

    for block in _guarded(audio):
        while waiting and waiting[-1] < position + len(block):
            count = max(0, waiting.pop() - position)
            analyser.feed(block[:count])
            sounds.append(finish())
            analyser = Analyser(audio.rate, audio.channels, weights)
            block, position = block[count:], position + count
        analyser.feed(block)
        position += len(block)
        if position > LONGEST_HOURS * 3600 * audio.rate:
            raise TunehoundError(Code.TOO_LARGE, f"it is longer than {LONGEST_HOURS} hours")
    return [*sounds, finish(), *(None for _ in waiting)], position / audio.rate


def _guarded(audio: Audio) -> Iterator[Floats]:
    armed = time.monotonic()
    for block in audio.blocks:
        if time.monotonic() > armed + 1:  # not at every block: arming starts a thread
            armed = _arm()
        yield block


def _arm() -> float:
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    return time.monotonic()
