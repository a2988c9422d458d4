import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from music import RATE, at_analysis_rate, clip
from tunehound.index.audio.mixer import Mixer


def mixed(samples, cuts=()):
    mixer = Mixer(RATE, samples.shape[1], 8000)
    parts = [mixer.feed(part) for part in np.split(samples, sorted(cuts))]
    return np.concatenate([*parts, mixer.feed(samples[:0], last=True)])


@given(st.lists(st.integers(0, RATE), max_size=8))
def test_chunking_changes_nothing(cuts):
    stereo = np.stack([clip(0, seconds=1), clip(1, seconds=1)], axis=1)
    assert np.array_equal(mixed(stereo, cuts), mixed(stereo))


def test_channels_are_averaged():
    a, b = clip(0, seconds=1), clip(1, seconds=1)
    assert np.allclose(mixed(np.stack([a, b], axis=1)), at_analysis_rate((a + b) / 2), atol=0.01)


def test_an_inverted_channel_does_not_cancel_the_other():
    a = clip(seconds=1)
    assert np.allclose(mixed(np.stack([a, -a], axis=1)), mixed(a[:, None]), atol=1e-6)


def test_nan_and_infinity_become_silence():
    damaged = clip(seconds=2)[:, None].copy()
    damaged[1000], damaged[2000] = np.nan, np.inf
    assert np.isfinite(mixed(damaged)).all()
    assert mixed(damaged)[-2000:].any()
