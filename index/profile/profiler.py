"""All that playlists need to know of a song, gathered in constant memory while it is decoded."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Complexes, Floats
from tunehound.index.profile.descriptor import WEIGHTS, describe
from tunehound.index.profile.loudness import BLANK, SECONDS, LoudnessMeter
from tunehound.index.profile.moments import CEPSTRA, MomentKeeper
from tunehound.index.profile.spectra import BINS, BLOCK, Statistics, measure

# A frame is left out unless its power lies between these: an RMS of -77 dB, and one of 60 dB.
_SILENCE, _DAMAGE = 1e-5, 5e8


class Profile(NamedTuple):
    descriptor: bytes  # how the whole song sounds: see descriptor.py
    amplitudes: bytes  # its loudness, second by second: see loudness.py
    features: bytes  # its timbre, moment by moment, which NCD quantises: see moments.py
    rms: float


BLANK_PROFILE = Profile(bytes(2 * len(WEIGHTS)), bytes([BLANK]) * SECONDS, bytes(CEPSTRA), 0.0)
"""Stands in for one that is damaged."""


class Profiler:
    """Takes one song as a stream. How that is chunked does not change the descriptor."""

    def __init__(self) -> None:
        self._meter, self._moments = LoudnessMeter(), MomentKeeper()
        self._pending: Floats = np.zeros((0, BINS), np.float32)
        self._sums: list[np.ndarray] = [np.zeros(())] * len(Statistics._fields)
        self._frames = 0

    def feed(self, samples: Floats, coefficients: Complexes) -> None:
        """Take the next mono samples, and the (frame, bin) Gabor coefficients they complete."""
        self._meter.feed(samples)
        power = np.square(np.abs(coefficients))
        totals = power.sum(axis=1)
        sounding = power[(totals > _SILENCE) & (totals < _DAMAGE)]
        self._pending = np.concatenate([self._pending, sounding])
        while len(self._pending) >= BLOCK:
            self._add(self._pending[:BLOCK], BLOCK)
            self._pending = self._pending[BLOCK:]

    def finish(self) -> Profile:
        if len(self._pending) or not self._frames:
            self._add(np.resize(self._pending, (BLOCK, BINS)), max(1, len(self._pending)))
        song = Statistics(*(total / self._frames for total in self._sums))
        meter = self._meter
        return Profile(describe(song), meter.amplitudes(), self._moments.features(), meter.rms())

    def _add(self, block: Floats, frames: int) -> None:
        """Count a block, of which all but the first `frames` only repeat those."""
        statistics, cepstra = measure(block)
        weight = np.float64(frames)
        self._sums = [old + weight * new for old, new in zip(self._sums, statistics, strict=True)]
        self._frames += frames
        self._moments.feed(cepstra[:, :frames])
