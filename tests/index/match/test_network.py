"""The dense surface: its kernels against plain twins, and what it promises of any stream."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from music import at_analysis_rate, clip
from tunehound.index.match import contrasts, network
from tunehound.index.match.contrasts import BINS, Contrasts
from tunehound.index.match.excerpts import STRETCH, QueryAudio
from tunehound.index.match.network import EDGE, DenseSurface

SAMPLES = at_analysis_rate(clip(seconds=3))


@pytest.mark.parametrize(("channels", "frames", "bins"), network.LAYERS)
def test_a_layer_agrees_with_a_plain_twin(channels, frames, bins):
    random = np.random.default_rng(0)
    rows = random.normal(size=(12, 5, BINS)).astype(np.float32)
    weights = random.normal(size=(channels, 5 * 9 + 1)).astype(np.float32)
    ours = network._convolve(rows, weights, frames, bins, 0.0)
    for out in range(channels):
        taps = np.zeros((2 * frames + 1, 5, 2 * bins + 1))
        taps[::frames, :, ::bins] = weights[out, :-1].reshape(5, 3, 3).transpose(1, 0, 2)
        sums = correlate(rows, taps, "valid")[:, 0, EDGE - bins : bins - EDGE] + weights[out, -1]
        assert np.allclose(ours[:, out, EDGE:-EDGE], sums.clip(0), atol=1e-4)


def test_contrasts_agree_with_a_plain_twin():
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(SAMPLES, (1024, 0)), 2048)[::256][:8]
    frames = frames - frames.mean(axis=1, keepdims=True)
    short, long = (abs(np.fft.rfft(frames * w))[:, :-1] ** 0.5 for w in contrasts._WINDOWS)
    near, wide = (short[:, 200 - 2 * r : 202 + 2 * r].mean(axis=1) for r in (8, 32))
    pairs = {
        0: (short[-1, 200], near[-1]),
        3: (long[-1, 201], near[-1]),
        4: (long[:, 200].mean(), near.mean()),
        8: (near[-1], near.mean()),
        9: (near[-1], wide[-1]),
    }
    ours = Contrasts().feed(SAMPLES)[7, list(pairs), 100]
    assert ours == pytest.approx([(a - b) / (a + b) for a, b in pairs.values()], abs=1e-3)


@settings(max_examples=10)
@given(st.lists(st.integers(0, len(SAMPLES)), max_size=8), st.sampled_from([1, 0.02, 30]))
def test_neither_chunking_nor_volume_changes_the_surface(cuts, gain):
    stream, whole = DenseSurface(), DenseSurface().feed(SAMPLES)
    parts = [stream.feed(part * np.float32(gain)) for part in np.split(SAMPLES, sorted(cuts))]
    assert np.allclose(np.concatenate(parts), whole, atol=0.01 * whole.std())


@pytest.mark.parametrize("asked_before", [False, True])
def test_the_surface_keeps_time_with_the_atoms_after_forgetting(asked_before):
    time = np.arange(len(SAMPLES)) / 8000
    pip = np.sin(2 * np.pi * 1000 * time) * np.exp(-(((time - 2.048) / 0.06) ** 2))
    audio = QueryAudio()
    audio.take((pip + np.random.default_rng(0).normal(0, 0.3, len(time))).astype(np.float32))
    audio.advance(4)
    audio.excerpt(dense=asked_before)
    audio.forget(4 * STRETCH)
    audio.finish()
    dense = audio.excerpt(dense=True).dense
    assert abs(dense[:, 256].argmax() + 4 * STRETCH - 64) <= 2
