"""One pass over a song's file that yields all that the store keeps of it. Runs in a worker."""

import faulthandler
import time
from typing import NamedTuple

import numpy as np
import xxhash

from tunehound.index.arrays import Floats, Records
from tunehound.index.audio.decoder import open_audio
from tunehound.index.audio.extractor import Extractor
from tunehound.index.audio.mixer import Mixer
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.match import copies, points
from tunehound.index.profile.profiler import Profile, Profiler
from tunehound.index.settings import ANALYSIS

LONGEST_HOURS = 24
HANG_SECONDS = 60
_BLOCK_SECONDS = 4  # with larger blocks, the allocator keeps giving memory back and asking again
_TAG_CHARACTERS = 500


class Tags(NamedTuple):
    title: str
    artist: str
    album: str


class Sound(NamedTuple):
    """The analysis of a song. Files that decode alike have the same, id and all."""

    id: int
    duration: float
    atoms: bytes
    signature: bytes
    profile: Profile


class Analyser:
    """Takes one song as a stream. Of all its audio it keeps only a few hundred bytes a second."""

    def __init__(self, rate: int, channels: int) -> None:
        self._rate, self._channels = rate, channels
        self._mixer = Mixer(rate, channels, ANALYSIS.rate)
        self._extractor, self._profiler = Extractor(ANALYSIS, ANALYSIS.song), Profiler()
        self._points: list[Records] = []
        self._samples = 0

    def feed(self, samples: Floats, *, last: bool = False) -> None:
        self._samples += len(samples)
        if self._samples > LONGEST_HOURS * 3600 * self._rate:
            raise TunehoundError(Code.TOO_LARGE, f"it is longer than {LONGEST_HOURS} hours")
        mono = self._mixer.feed(samples, last=last)
        extract = self._extractor.feed(mono, last=last)
        self._profiler.feed(mono, extract.coefficients[0])
        self._points.append(points.of_song(extract.atoms))

    def finish(self) -> Sound:
        if self._samples < self._rate:
            raise TunehoundError(Code.NOT_AUDIO, "it holds less than a second of audio")
        self.feed(np.zeros((0, self._channels), np.float32), last=True)
        duration = self._samples / self._rate
        return sound_of(np.concatenate(self._points), duration, self._profiler.finish())


def analyse(path: str) -> tuple[Tags, Sound]:
    """Decode and analyse a file. If the decoder hangs, the whole process exits."""
    try:
        armed = _arm()
        with open_audio(path, _BLOCK_SECONDS) as audio:
            analyser = Analyser(audio.rate, audio.channels)
            for block in audio.blocks:
                if time.monotonic() > armed + 1:  # not at every block: arming starts a thread
                    armed = _arm()
                analyser.feed(block)
    finally:
        faulthandler.cancel_dump_traceback_later()
    tags = {"artist": audio.tags.get("album_artist", ""), **audio.tags}
    return Tags(
        *(tags.get(n, "").strip()[:_TAG_CHARACTERS] for n in Tags._fields)
    ), analyser.finish()


def _arm() -> float:
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    return time.monotonic()


def sound_of(song_points: Records, duration: float, profile: Profile) -> Sound:
    atoms = points.pack(song_points)
    digest = xxhash.xxh3_64_intdigest(repr((duration, profile.rms)).encode() + atoms)
    return Sound(digest >> 1, duration, atoms, copies.signature(song_points), profile)
