"""What the network sees of a query: how far each frequency stands above what surrounds it.

Every contrast is (a − b) / (a + b) of two levels, so it lies between −1 and 1 whatever the volume.
Levels are square roots of amplitudes, whose means no single tone rules. All means look only back.
"""

import numpy as np
from scipy import fft

from tunehound.index.arrays import Complexes, Floats, f32, kernel
from tunehound.index.audio.gabor import window
from tunehound.index.match.points import CELLS
from tunehound.index.settings import ANALYSIS

BINS = CELLS // 2  # of two cells each
CONTRASTS = 13

# The network was trained on these figures, so they are part of it and not of the tuning.
_LENGTH = 2 * CELLS  # samples
_WINDOWS = np.array(
    [
        np.pad(window(CELLS, ANALYSIS.taper), CELLS // 2),  # that of a song's atoms
        window(_LENGTH, 3.5),  # lifts a held note 4 dB further out of noise
    ]
)
_NEAR_BINS, _WIDE_BINS = 8, 32  # to either side
_RECENT_FRAMES, _USUAL_FRAMES, _STEADY_FRAMES = 10, 25, 100


class Contrasts:
    """Takes a stream of mono samples. Chunking changes nothing."""

    def __init__(self) -> None:
        self._pending: Floats = np.zeros(_LENGTH // 2, np.float32)
        self._means = np.zeros((3, CELLS), np.float32)
        self._sounded = np.zeros(1, np.int64)  # frames

    def feed(self, samples: Floats) -> Floats:
        """Return (frame, contrast, bin) for the frames that these complete; zeros in silence."""
        pending = np.concatenate([self._pending, samples])
        frames = max(0, (len(pending) - _LENGTH) // ANALYSIS.hop + 1)
        self._pending = pending[frames * ANALYSIS.hop :]
        spectra = fft.rfft(_frames(pending, _WINDOWS, ANALYSIS.hop, frames))
        return _contrasts(spectra, ANALYSIS.silence_rms, self._means, self._sounded)


@kernel
def _frames(samples: Floats, windows: Floats, hop: int, count: int) -> Floats:
    framed = np.empty((count, len(windows), _LENGTH), np.float32)
    for frame in range(count):
        part = samples[frame * hop : frame * hop + _LENGTH]
        mean = f32(part.sum() / _LENGTH)
        for w in range(len(windows)):
            out, taper = framed[frame, w], windows[w]
            for i in range(_LENGTH):
                out[i] = (part[i] - mean) * taper[i]
    return framed


@kernel
def _contrasts(spectra: Complexes, silence: float, means: Floats, sounded: np.ndarray) -> Floats:
    contrasts = np.zeros((len(spectra), CONTRASTS, BINS), np.float32)
    levels, around = np.empty((2, CELLS), np.float32), np.empty((2, BINS), np.float32)
    short, long, near, wide = levels[0], levels[1], around[0], around[1]
    recent, steady, usual = means[0], means[1], means[2, :BINS]
    height = np.sqrt(np.arange(BINS) / BINS) * 2 - 1
    for frame in range(len(spectra)):
        for w in range(2):
            row, level = spectra[frame, w], levels[w]
            for k in range(CELLS):
                level[k] = np.sqrt(np.sqrt(row[k].real * row[k].real + row[k].imag * row[k].imag))
        if short.max() ** 2 < silence:
            continue
        sounded[0] += 1
        _surroundings(short, near, wide)
        _follow(usual, near, min(sounded[0], _USUAL_FRAMES))
        _follow(recent, long, min(sounded[0], _RECENT_FRAMES))
        _follow(steady, long, min(sounded[0], _STEADY_FRAMES))
        out, overall = contrasts[frame], f32(usual.sum() / BINS)
        for half in range(2):
            _compare(short[half::2], near, out[half])
            _compare(long[half::2], near, out[2 + half])
            _compare(recent[half::2], usual, out[4 + half])
            _compare(steady[half::2], usual, out[6 + half])
        _compare(near, usual, out[8])
        _compare(near, wide, out[9])
        out[10], out[11], out[12] = overall, overall, height
        _compare(np.full(BINS, f32(near.sum() / BINS)), out[10], out[10])
        _compare(usual, out[11], out[11])
    return contrasts


@kernel
def _surroundings(levels: Floats, near: Floats, wide: Floats) -> None:
    sums = np.zeros(BINS + 1)
    for k in range(BINS):
        sums[k + 1] = sums[k] + levels[2 * k] + levels[2 * k + 1]
    for radius, means in ((_NEAR_BINS, near), (_WIDE_BINS, wide)):
        for k in range(BINS):
            low, high = max(0, k - radius), min(BINS, k + radius + 1)
            means[k] = f32(sums[high] - sums[low]) / f32(2 * (high - low))


@kernel
def _follow(mean: Floats, levels: Floats, frames: int) -> None:
    rate = f32(1 / frames)
    for k in range(len(mean)):
        mean[k] += rate * (levels[k] - mean[k])


@kernel
def _compare(a: Floats, b: Floats, out: Floats) -> None:
    for k in range(BINS):
        out[k] = (a[k] - b[k]) / (a[k] + b[k] + f32(1e-12))
