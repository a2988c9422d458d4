"""musicnn's forward pass, from "musicnn: Pre-trained convolutional neural networks for music
audio tagging".

Filters of timbre and of rhythm are each reduced to their greatest response over the bands. Three
layers add context in time, the patch is pooled, and two dense layers give the embedding and tags.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tunehound.index.arrays import Floats
from tunehound.index.model.mel import BANDS

_TIMBRES = "narrow_timbre", "wide_timbre"
_RHYTHMS = "slow_rhythm", "medium_rhythm", "fast_rhythm"
_FRAMES_AT_ONCE, _BANDS_AT_ONCE = 16, 8  # so that the responses stay in the processor's cache


class Network:
    """It never changes, so threads may share it."""

    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self._tensors = tensors
        # Where a layer's scale is negative, the greatest output comes from the least response.
        self._signs = {name: np.sign(tensors[f"{name}.norm"][0]) for name in _TIMBRES + _RHYTHMS}
        self._kernels = {n: tensors[f"{n}.kernel"] * sign for n, sign in self._signs.items()}
        self._timbres = {name: _Timbre(self._kernels[name]) for name in _TIMBRES}

    def embed(self, patch: Floats) -> Floats:
        """Return the 200 values of the penultimate layer, for a (frame, band) patch."""
        patch = self._normalised("input", patch)
        peaks = {name: timbre.peaks(patch) for name, timbre in self._timbres.items()}
        peaks |= {name: _rhythm_peaks(patch, self._kernels[name]) for name in _RHYTHMS}
        front = np.hstack([self._activated(n, self._signs[n] * peak) for n, peak in peaks.items()])
        first = self._context("first_context", front)
        second = first + self._context("second_context", first)
        third = second + self._context("third_context", second)
        layers = np.hstack([front, first, second, third])
        pooled = np.column_stack([layers.max(axis=0), layers.mean(axis=0)]).ravel()
        pooled = self._normalised("pooled", pooled)
        return self._activated("embedding", pooled @ self._tensors["embedding.kernel"])

    def tags(self, embeddings: Floats) -> Floats:
        """Return the chance of each of the 50 tags."""
        logits = embeddings @ self._tensors["tags.kernel"] + self._tensors["tags.bias"]
        return (1 + np.tanh(logits / 2)) / 2

    def strengths(self, chances: Floats) -> Floats:
        """Say by how many standard deviations each tag's odds exceed those of the usual song.

        The embedding is normalised, so the weights tell both. A rare tag can thus beat "rock".
        """
        kernel, chances = self._tensors["tags.kernel"], chances.clip(1e-6, 1 - 1e-6)
        usual = self._tensors["embedding.mean"] @ kernel + self._tensors["tags.bias"]
        return (np.log(chances / (1 - chances)) - usual) / np.linalg.norm(kernel, axis=0)

    def _context(self, name: str, frames: Floats) -> Floats:
        kernel = self._tensors[f"{name}.kernel"]
        responses = np.tensordot(_windows(frames, len(kernel)), kernel, ([2, 1], [0, 1]))
        return self._activated(name, responses)

    def _activated(self, name: str, responses: Floats) -> Floats:
        return self._normalised(name, np.maximum(responses + self._tensors[f"{name}.bias"], 0))

    def _normalised(self, name: str, values: Floats) -> Floats:
        scale, shift = self._tensors[f"{name}.norm"]
        return values * scale + shift


class _Timbre:
    """Slides a (frame, band, filter) kernel across the bands, by their Fourier transform.

    The response at p places above the middle is a sum of cosines plus one of sines, and at p below,
    the first less the second. So both are found at once, in a quarter of the direct arithmetic.
    """

    def __init__(self, kernel: Floats) -> None:
        self._length, width, self._filters = kernel.shape
        middle = (BANDS - width) / 2
        turns = 2 * np.pi * np.arange(BANDS // 2 + 1) / BANDS
        counts = np.r_[1, np.full(len(turns) - 2, 2), 1]  # of each term, in a real signal
        spectra = np.fft.rfft(kernel, BANDS, axis=1).conj().transpose(1, 0, 2)
        spectra = spectra * (counts / BANDS * np.exp(1j * turns * middle))[:, None, None]
        self._even = np.hstack([spectra.real, -spectra.imag]).astype(np.float32)
        self._odd = np.hstack([spectra.imag, spectra.real]).astype(np.float32)
        angles = np.outer(np.arange(middle % 1, middle + 0.1), turns).astype(np.float32)
        self._cosines, self._sines = np.cos(angles), np.sin(angles)

    def peaks(self, patch: Floats) -> Floats:
        """Return the greatest response over the bands, by (frame, filter)."""
        spectra = _windows(np.fft.rfft(patch), self._length).transpose(1, 0, 2)
        parts = np.ascontiguousarray(np.dstack([spectra.real, spectra.imag]), np.float32)
        peaks = []
        for start in range(0, len(patch), _FRAMES_AT_ONCE):
            part = parts[:, start : start + _FRAMES_AT_ONCE]
            responses = self._sines @ (part @ self._odd).reshape(len(part), -1)
            np.abs(responses, out=responses)
            responses += self._cosines @ (part @ self._even).reshape(len(part), -1)
            peaks.append(responses.max(axis=0))
        return np.concatenate(peaks).reshape(len(patch), self._filters)


def _rhythm_peaks(patch: Floats, kernel: Floats) -> Floats:
    """Slide a (frame, filter) kernel along each band; return the greatest by (frame, filter)."""
    windows = _windows(np.asfortranarray(patch), len(kernel)).transpose(1, 0, 2)
    peaks = np.full((len(patch), kernel.shape[1]), -np.inf, np.float32)
    for bands in np.split(windows, BANDS // _BANDS_AT_ONCE):
        responses = bands.reshape(-1, len(kernel)) @ kernel
        np.maximum(peaks, responses.reshape(-1, *peaks.shape).max(axis=0), out=peaks)
    return peaks


def _windows(frames: np.ndarray, length: int) -> np.ndarray:
    """The frames around each, as (frame, column, place), padded with zeros as TensorFlow does."""
    padded = np.pad(frames, (((length - 1) // 2, length // 2), (0, 0)))
    return sliding_window_view(padded, length, axis=0)
