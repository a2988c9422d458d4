"""The Gabor dictionary, and the transform that correlates a stream with every atom in it.

An atom of length L is a Gaussian window times a sinusoid at a multiple of rate / L. Atoms of that
length are centred every L / 4 samples from the stream's first sample, with phase counted from the
window's start. Arrays of coefficients are (frame, bin), one for each length; a frame on which no
atom of that length is centred holds zeros.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from tunehound.index.arrays import Complexes, Floats, Ints, f32, kernel
from tunehound.index.settings import Analysis

_NEGLIGIBLE = 0.01  # atoms whose inner product is smaller count as orthogonal


def window(length: int, taper: float) -> Floats:
    """Return a Gaussian window of unit energy."""
    bell = np.exp(-0.5 * ((np.arange(length) - length // 2) * taper / length) ** 2)
    unit: Floats = (bell / np.linalg.norm(bell)).astype(np.float32)
    return unit


class Dictionary(NamedTuple):
    """What the pursuit needs to subtract an atom without leaving the coefficient domain.

    Scales index `lengths`. Frequency steps are the bins of the longest atom.
    """

    lengths: Ints
    windows: Floats  # (scale, sample)
    products: Complexes  # (scale, other scale, frames apart, frequency steps apart), centred
    reach: Ints  # (scale, other scale, frames apart): steps beyond which products are negligible
    turns: Complexes  # roots of unity: the phase that a frequency gains over whole frames


@cache
def dictionary(lengths: tuple[int, ...], taper: float) -> Dictionary:
    """Tabulate the inner product of every pair of overlapping atoms."""
    longest, hop = max(lengths), min(lengths) // 4
    frames, steps = longest // hop - 1, 8 * longest // min(lengths)
    windows = np.array([np.pad(window(n, taper), (0, longest - n)) for n in lengths])
    products = np.zeros((len(lengths), len(lengths), 2 * frames + 1, 2 * steps + 1), np.complex64)
    for a, b, apart in np.ndindex(products.shape[:3]):
        start = 2 * longest + (apart - frames) * hop + (lengths[a] - lengths[b]) // 2
        overlap = np.pad(windows[a], 2 * longest)[start : start + longest] * windows[b]
        products[a, b, apart] = fft.fft(overlap)[np.arange(-steps, steps + 1)]
    distances = np.abs(np.arange(-steps, steps + 1))
    reach = np.where(np.abs(products) > _NEGLIGIBLE, distances, -1).max(axis=3)
    turns = np.exp(2j * np.pi * np.arange(longest // hop) * hop / longest).astype(np.complex64)
    return Dictionary(np.array(lengths), windows, products, reach, turns)


class Transform:
    """A streaming Gabor transform that hands out coefficients in whole stretches of frames."""

    def __init__(self, analysis: Analysis, stretch: int) -> None:
        self._lengths, self._hop, self._stretch = analysis.lengths, analysis.hop, stretch
        self._windows = dictionary(analysis.lengths, analysis.taper).windows
        self._longest = max(analysis.lengths)
        self._pending: Floats = np.zeros(self._longest // 2, np.float32)

    def feed(self, samples: Floats, *, last: bool = False) -> tuple[Complexes, ...]:
        """Return the coefficients that these samples complete; if last, all that remain."""
        overlap, span = self._longest - self._hop, self._stretch * self._hop
        pending = np.concatenate([self._pending, samples])
        if last:
            stretches = -(-(len(pending) - self._longest // 2) // span)
            pending = np.pad(pending, (0, max(0, stretches * span + overlap - len(pending))))
        frames = max(0, len(pending) - overlap) // span * self._stretch
        self._pending = pending[frames * self._hop :]
        return tuple(
            fft.rfft(_frames(pending[(self._longest - n) // 2 :], taper[:n], self._hop, frames))
            for n, taper in zip(self._lengths, self._windows, strict=True)
        )


@kernel
def _frames(samples: Floats, taper: Floats, hop: int, count: int) -> Floats:
    """Window the samples, less their mean under each window: a DC offset leaks into every bin."""
    framed = np.empty((count, len(taper)), np.float32)
    step, area = len(taper) // 4 // hop, f32(taper.sum())
    for frame in range(count):
        part, out = samples[frame * hop : frame * hop + len(taper)], framed[frame]
        if frame % step:
            out[:] = 0
            continue
        mean = f32(0)
        for i in range(len(taper)):
            mean += part[i] * taper[i]
        mean /= area
        for i in range(len(taper)):
            out[i] = (part[i] - mean) * taper[i]
    return framed
