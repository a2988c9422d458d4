"""One pass over a song's samples that yields all that the store keeps of its audio."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats, Records
from tunehound.index.audio.extractor import Extractor
from tunehound.index.audio.mixer import Mixer
from tunehound.index.audio.quality import QualityMeter
from tunehound.index.library.checksums import sound_id
from tunehound.index.match import copies, points
from tunehound.index.model.description import Description, describe
from tunehound.index.model.excerpts import ExcerptKeeper
from tunehound.index.profile.profiler import Profile, Profiler
from tunehound.index.settings import ANALYSIS, ANALYSIS_VERSION
from tunehound.index.song import SoundId


class Sound(NamedTuple):
    """A song's audio, analysed. Songs that decode alike have the same, id and all."""

    id: SoundId
    version: int  # of the analysis
    duration: float
    atoms: bytes
    signature: bytes
    profile: Profile
    bandwidth: float  # Hz
    description: Description | None = None  # if the pretrained model was at hand


class Analyser:
    """Takes one song as a stream. Of all its audio it keeps only a few hundred bytes a second."""

    def __init__(self, rate: int, channels: int, weights: bytes = b"") -> None:
        """With the pretrained model's `weights`, it also describes the song."""
        self.samples = 0
        self._weights, self._excerpts = weights, ExcerptKeeper(rate)
        self._rate, self._channels = rate, channels
        self._mixer, self._quality = Mixer(rate, channels, ANALYSIS.rate), QualityMeter(rate)
        self._extractor, self._profiler = Extractor(ANALYSIS, ANALYSIS.song), Profiler()
        self._points: list[Records] = []

    def feed(self, samples: Floats, *, last: bool = False) -> None:
        self.samples += len(samples)
        self._quality.feed(samples)
        if self._weights:
            self._excerpts.feed(samples)
        mono = self._mixer.feed(samples, last=last)
        extract = self._extractor.feed(mono, last=last)
        self._profiler.feed(mono, extract.coefficients[0])
        self._points.append(points.of_song(extract.atoms))

    def finish(self) -> Sound:
        self.feed(np.zeros((0, self._channels), np.float32), last=True)
        song_points, duration = np.concatenate(self._points), self.samples / self._rate
        sound = sound_of(song_points, duration, self._profiler.finish(), self._quality.finish())
        if not self._weights:
            return sound
        return sound._replace(description=describe(self._weights, self._excerpts.excerpts()))


def sound_of(song_points: Records, duration: float, profile: Profile, bandwidth: float) -> Sound:
    atoms, signature = points.pack(song_points), copies.signature(song_points)
    digest = sound_id(float(duration), float(profile.rms), atoms, ANALYSIS_VERSION)
    return Sound(digest, ANALYSIS_VERSION, duration, atoms, signature, profile, bandwidth)
