"""All that playlists need to know of a song, gathered while it is decoded."""

from typing import NamedTuple

from tunehound.index.arrays import Complexes, Floats
from tunehound.index.playlists.descriptor import Describer
from tunehound.index.playlists.loudness import LoudnessMeter


class Profile(NamedTuple):
    descriptor: bytes  # how the whole song sounds: see descriptor.py
    amplitudes: bytes  # its loudness, second by second: see loudness.py
    features: bytes  # its timbre, moment by moment, which NCD quantises
    rms: float


class Profiler:
    """Takes one song as a stream."""

    def __init__(self) -> None:
        self._meter, self._describer = LoudnessMeter(), Describer()

    def feed(self, samples: Floats, coefficients: Complexes) -> None:
        """Take the next mono samples, and the (frame, bin) Gabor coefficients they complete."""
        self._meter.feed(samples)
        self._describer.feed(coefficients)

    def finish(self) -> Profile:
        descriptor, features = self._describer.finish()
        return Profile(descriptor, self._meter.amplitudes(), features, self._meter.rms())
