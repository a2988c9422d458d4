"""Which atoms are worth taking: those above their spectral surroundings and their own recent past.

Such atoms are the ones that survive a room and a crowd. The weights are causal, so a stream needs
no second pass, and they do not depend on the volume. Silent frames get none, and teach nothing.
"""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Complexes, Flags, Floats, f32, kernel
from tunehound.index.settings import Analysis

_BURST = 4  # a frame teaches as if it had at most this many times the usual power
_DEPTH = 1e-4  # whitening lifts no band that lies further below the mean power
_FLOOR_EVERY = 4  # frames; the floor moves slowly


class _Shape(NamedTuple):
    step: int  # frames from one atom of this length to the next
    low: int  # bins
    high: int
    radius: int
    floor_rate: float  # shares of a running mean that one frame replaces
    onset_rate: float
    onset_weight: float
    silence: float  # power


class Salience:
    """Weighs the atoms of one length in one stream."""

    def __init__(self, analysis: Analysis, length: int) -> None:
        bin_hz, seconds = analysis.rate / length, length / 4 / analysis.rate
        self._shape = _Shape(
            step=length // min(analysis.lengths),
            low=round(analysis.band_hz[0] / bin_hz),
            high=round(analysis.band_hz[1] / bin_hz),
            radius=round(analysis.floor_hz / bin_hz),
            floor_rate=seconds / analysis.floor_seconds,
            onset_rate=seconds / analysis.onset_seconds,
            onset_weight=float(analysis.onset_weight),
            silence=analysis.silence_rms**2,
        )
        self._spectra = np.zeros((6, length // 2 + 1), np.float32)
        self._history = np.zeros(2)  # frames that have sounded, and their mean log level

    def feed(self, coefficients: Complexes) -> tuple[Floats, Flags]:
        """Return a weight for each coefficient's energy, and which frames are not silent."""
        return _weigh(coefficients, self._shape, self._spectra, self._history)


@kernel
def _weigh(
    coefficients: Complexes, shape: _Shape, spectra: Floats, history: np.ndarray
) -> tuple[Floats, Flags]:
    weights = np.zeros(coefficients.shape, np.float32)
    audible = np.zeros(len(coefficients), np.bool_)
    usual, floor, recent, past = spectra[0], spectra[1], spectra[2], spectra[3:]
    for frame in range(0, len(coefficients), shape.step):
        seen = int(history[0])
        power, row = past[seen % 3], coefficients[frame]
        for k in range(len(power)):
            power[k] = row[k].real * row[k].real + row[k].imag * row[k].imag
        band, total, level = power[shape.low : shape.high], f32(0), f32(0)
        for k in range(len(band)):
            total += band[k]
            level += np.sqrt(band[k])
        if total < shape.silence * len(band):
            continue
        audible[frame] = True
        level = (level / len(band)) ** 2  # unlike the mean power, this is not ruled by one tone
        rate = max(shape.floor_rate, 1 / (seen + 1))
        history[0] += 1
        history[1] += rate * (np.log(level) - history[1])
        volume = np.exp(history[1])

        _follow(usual, power, 1 / level, rate)
        if seen % _FLOOR_EVERY == 0:
            _smooth(usual, shape.radius, floor)
        if level > _BURST * volume:
            power *= f32(_BURST * volume / level)
        # Two frames back: the frame before this one overlaps it too much to be its past.
        earlier = past[(seen - 2) % 3] if seen >= 2 else power
        _spread(recent, earlier, max(shape.onset_rate, 1 / max(seen - 1, 1)))

        own, onset = weights[frame, shape.low : shape.high], f32(shape.onset_weight / volume)
        around, before, gain = floor[shape.low :], recent[shape.low :], f32(1 / volume)
        for k in range(len(own)):
            own[k] = gain / np.sqrt(around[k] + onset * before[k])
    return weights, audible


@kernel
def _follow(mean: Floats, power: Floats, gain: float, rate: float) -> None:
    kept, added = f32(1 - rate), f32(rate * gain)
    for k in range(len(mean)):
        mean[k] = kept * mean[k] + added * power[k]


@kernel
def _spread(mean: Floats, power: Floats, rate: float) -> None:
    """Follow the power over each bin and its two neighbours."""
    kept, added, inner = f32(1 - rate), f32(rate / 3), mean[1:-1]
    for k in range(len(inner)):
        inner[k] = kept * inner[k] + added * (power[k] + power[k + 1] + power[k + 2])


@kernel
def _smooth(spectrum: Floats, radius: int, smoothed: Floats) -> None:
    sums = np.zeros(len(spectrum) + 1)
    for k in range(len(spectrum)):
        sums[k + 1] = sums[k] + spectrum[k]
    least = _DEPTH * sums[-1] / len(spectrum)
    for k in range(len(spectrum)):
        low, high = max(0, k - radius), min(len(spectrum), k + radius + 1)
        smoothed[k] = (sums[high] - sums[low]) / (high - low) + least
