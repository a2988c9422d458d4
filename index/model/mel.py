"""The network's input: the logarithm of a mel spectrogram, as librosa makes it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from tunehound.index.arrays import Floats

RATE = 16_000
BANDS = 96
FRAMES = 187  # of a patch: 3 s
_WINDOW, _HOP = 512, 256
SAMPLES = (FRAMES - 1) * _HOP + _WINDOW
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)


def _filters() -> Floats:
    """(bin, band) triangles of equal area, on Slaney's scale: linear to 1 kHz, which is 15 mels."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    hz = fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [np.interp(hz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return (np.transpose(triangles) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


_FILTERS = _filters()


def patch(samples: Floats) -> Floats:
    """Turn SAMPLES mono samples at RATE into a (frame, band) patch. Silence gives zeros."""
    spectra = fft.rfft(sliding_window_view(samples, _WINDOW)[::_HOP] * _HANN)
    return np.log10(10_000 * (np.abs(spectra) ** 2 @ _FILTERS) + 1)
