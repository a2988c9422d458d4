"""Statistics of one block of a song's power spectrogram: about eight seconds.

Each is a mean over the block, so that a song's is the weighted mean of its blocks'.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from tunehound.index.arrays import Floats, kernel
from tunehound.index.settings import ANALYSIS

BLOCK = 256  # frames
BINS = 513
BANDS = 40
LEVELS = np.arange(-16, 7, 0.1)  # natural logarithms of a frame's power

_HZ = np.linspace(0, ANALYSIS.rate / 2, BINS)
SEMITONES = 12 * np.log2(np.maximum(_HZ, 1) / 440)  # of each bin, from concert A
_FLOOR = 1e-6  # of the block's power: no band counts as quieter
_FINE_STEP = 4  # frames from one look at the fine spectrum to the next; these do not overlap
_FINE_WIDTH = 9  # bins that the fine spectrum is taken relative to
_CEPSTRAL_GROUPS = [0, 1, 3, 8, 18]  # from loudness to the finest ripples of the envelope
_MODULATIONS = [1, 3, 6, 12, 20, 32, 48, 72, 100]  # cycles a block
_ONSET_REGISTERS = 4
_HANN = np.hanning(BLOCK).astype(np.float32)
_COSINES = fft.dct(np.eye(BANDS, dtype=np.float32), norm="ortho", axis=0)


def _mel_filters(low_hz: float = 15, high_hz: float = 3800, knee_hz: float = 350) -> Floats:
    """Triangles, (band, bin): evenly spaced below the knee, and logarithmically above it."""
    edges = np.geomspace(low_hz + knee_hz, high_hz + knee_hz, BANDS + 2) - knee_hz
    triangles = [np.interp(_HZ, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return np.array(triangles, np.float32)


_FILTERS = _mel_filters()
_SPANS = np.array([np.flatnonzero(triangle)[[0, -1]] for triangle in _FILTERS])


class Statistics(NamedTuple):
    bands: Floats  # power in each mel band
    levels: Floats  # share of the frames at each of LEVELS
    cepstra: Floats
    products: Floats  # (cepstrum, cepstrum)
    change_products: Floats  # the same, of the cepstra's changes
    modulation: Floats  # (cepstral group, rate): log power of the group's fluctuation
    pulse: Floats  # autocorrelation of the onsets, by frames of lag
    roughness: Floats  # in each bin, the fine spectrum's power: high for tones, low for noise
    peaks: Floats  # in each bin, how far and how often a partial stands out


def measure(power: Floats) -> tuple[Statistics, Floats]:
    """Return the statistics of a (frame, bin) block, and its (cepstrum, frame) mel cepstra."""
    bands = _bands(power, _FILTERS, _SPANS)
    levels = bands.sum(axis=0)
    log_bands = np.log(bands + (_FLOOR * levels.mean() + np.float32(1e-12)))
    cepstra = _COSINES @ log_bands
    changes = cepstra[:, 2:] - cepstra[:, :-2]
    places = LEVELS[1:].searchsorted(np.log(levels + 1e-12))
    roughness, peaks = _fine(np.log(power[::_FINE_STEP] + np.float32(1e-9)), _FINE_WIDTH)
    statistics = Statistics(
        bands.mean(axis=1),
        (np.bincount(places, minlength=len(LEVELS)) / BLOCK).astype(np.float32),
        cepstra.mean(axis=1),
        cepstra @ cepstra.T / BLOCK,
        changes @ changes.T / BLOCK,
        _modulation(cepstra),
        _pulse(log_bands),
        roughness,
        peaks,
    )
    return statistics, cepstra


def _modulation(cepstra: Floats) -> Floats:
    spectra = np.abs(fft.rfft((cepstra - cepstra.mean(axis=1, keepdims=True)) * _HANN)) ** 2
    pooled = np.add.reduceat(np.add.reduceat(spectra, _MODULATIONS, axis=1), _CEPSTRAL_GROUPS)
    modulation: Floats = np.log(pooled + 1e-3)
    return modulation


def _pulse(log_bands: Floats) -> Floats:
    rises = np.maximum(log_bands[:, 1:] - log_bands[:, :-1], 0)
    onsets = rises.reshape(_ONSET_REGISTERS, -1, BLOCK - 1).sum(axis=1)
    onsets -= onsets.mean(axis=1, keepdims=True)
    lagged = fft.irfft(np.abs(fft.rfft(onsets, 2 * BLOCK)) ** 2)[:, : BLOCK // 2]
    pulse: Floats = (lagged / (lagged[:, :1] + 1e-6)).mean(axis=0)
    return pulse


@kernel
def _bands(power: Floats, filters: Floats, spans: np.ndarray) -> Floats:
    """filters @ power.T, given the first and last bin of each filter."""
    bands = np.empty((len(filters), len(power)), np.float32)
    for frame in range(len(power)):
        for band in range(len(filters)):
            total = np.float32(0)
            for k in range(np.uint32(spans[band, 0]), np.uint32(spans[band, 1] + 1)):
                total += filters[band, np.uint32(k)] * power[frame, np.uint32(k)]
            bands[band, frame] = total
    return bands


@kernel
def _fine(log_power: Floats, width: int) -> tuple[Floats, Floats]:
    """Of each bin's height above the `width` around it: the mean square, and mean excess over 1."""
    frames, bins = log_power.shape
    roughness, peaks = np.zeros(bins, np.float32), np.zeros(bins, np.float32)
    around = np.empty(bins - width + 1, np.float32)
    inner = slice(width // 2, width // 2 + len(around))
    squares, excess = roughness[inner], peaks[inner]
    for frame in range(frames):
        around[:] = 0
        for shift in range(width):
            shifted = log_power[frame, shift:]
            for k in range(len(around)):
                around[k] += shifted[k]
        own = log_power[frame, inner]
        for k in range(len(around)):
            height = own[k] - around[k] / np.float32(width)
            squares[k] += height * height
            excess[k] += max(height - np.float32(1), np.float32(0))
    return roughness / np.float32(frames), peaks / np.float32(frames)
