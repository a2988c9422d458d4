import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from tunehound.index.audio.gabor import Transform
from tunehound.index.profile import descriptor, moments, spectra
from tunehound.index.profile.loudness import BLANK, LoudnessMeter
from tunehound.index.profile.profiler import Profiler
from tunehound.index.profile.space import Space, search
from tunehound.index.settings import ANALYSIS

RATE = ANALYSIS.rate


def fed(samples, chunk=8 * RATE):
    profiler, transform = Profiler(), Transform(ANALYSIS, 32)
    samples = np.asarray(samples, np.float32)
    for start in range(0, len(samples), chunk):
        part = samples[start : start + chunk]
        profiler.feed(part, transform.feed(part, last=start + chunk >= len(samples))[0])
    return profiler


def vector(samples):
    return descriptor.unpack(fed(samples).finish().descriptor)[0]


def tune(style, take, seconds=12):
    """A style fixes the instrument, the register and the pace; each take has its own melody."""
    fixed, free = np.random.default_rng(style), np.random.default_rng([style, take])
    time = np.arange(int(RATE * fixed.uniform(0.15, 0.6))) / RATE
    pitches = fixed.uniform(90, 400) * 2 ** (free.integers(12, size=(seconds * 7, 1)) / 12)
    notes = signal.sawtooth(2 * np.pi * pitches * time, fixed.random())
    notes += fixed.uniform(0, 0.2) * free.normal(size=notes.shape)
    return 0.2 * (notes * np.exp(-fixed.uniform(1, 20) * time)).ravel()[: seconds * RATE]


def test_takes_in_one_style_find_each_other():
    vectors = np.array([vector(tune(style, take)) for style in range(8) for take in range(2)])
    points = Space(vectors).points(vectors)
    assert [set(rows // 2) for rows in search(points, points, 2)[1]] == [
        {n // 2} for n in range(16)
    ]


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(500, 100_000))
def test_chunking_changes_nothing(chunk):
    whole, chunked = fed(tune(0, 0)).finish(), fed(tune(0, 0), chunk).finish()
    assert chunked[:3] == whole[:3]
    assert chunked.rms == pytest.approx(whole.rms)


def test_gain_changes_only_the_level():
    change = vector(tune(1, 0) / 4) - vector(tune(1, 0))
    assert change[0] == pytest.approx(np.log(1 / 16), abs=0.01)
    assert np.abs(change[1:]).max() < 0.15


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seconds", [0, 0.01, 1, 9])
@pytest.mark.parametrize("level", [0, 1e-6, 1, 1000])
@pytest.mark.parametrize("wave", [np.ones_like, np.sin, lambda n: n == 0])
def test_any_sound_has_a_finite_profile(seconds, level, wave):
    profile = fed(level * wave(np.arange(seconds * RATE))).finish()
    assert np.isfinite(descriptor.unpack(profile.descriptor)).all()
    assert np.isfinite(profile.rms)
    assert len(profile.amplitudes.rstrip(bytes([BLANK]))) == int(seconds)
    assert len(moments.unpack(profile.features)) >= 1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("damage", [np.nan, np.inf, 1e30])
def test_a_damaged_sample_is_left_out(damage):
    samples = tune(0, 0)
    samples[5000] = damage
    profile = fed(samples).finish()
    assert np.isfinite(descriptor.unpack(profile.descriptor)).all()
    assert 0 < profile.rms < 1


@pytest.mark.parametrize(("seconds", "start"), [(30, 0), (100, 35), (150, 120), (190, 120)])
def test_amplitudes_come_from_two_minutes_in_or_from_the_middle(seconds, start):
    levels, meter = np.arange(seconds) / 100 + 0.004, LoudnessMeter()
    meter.feed(np.repeat(levels, RATE).astype(np.float32))
    assert list(meter.amplitudes()) == list(range(start, start + 30))
    assert meter.rms() == pytest.approx(np.sqrt(np.mean(levels**2)), rel=1e-4)


def test_moments_span_a_three_hour_mix_in_bounded_memory():
    keeper = moments.MomentKeeper()
    for value in np.linspace(-100, 100, 1300):
        keeper.feed(np.full((spectra.BANDS, spectra.BLOCK), value, np.float32))
    assert len(pickle.dumps(keeper)) < 40_000
    assert len(keeper.features()) == 4096
    assert np.allclose(moments.unpack(keeper.features())[:, 1], np.linspace(-100, 100, 256), atol=1)


def test_kernels_equal_their_twins():
    power = np.random.default_rng(0).exponential(size=(20, spectra.BINS)).astype(np.float32)
    bands = spectra._bands(power, spectra._FILTERS, spectra._SPANS)
    assert np.allclose(bands, spectra._FILTERS @ power.T, rtol=1e-4)
    heights = np.log(power) - ndimage.uniform_filter1d(np.log(power), 9)
    heights[:, :4] = heights[:, -4:] = 0
    twins = (heights**2).mean(axis=0), np.maximum(heights - 1, 0).mean(axis=0)
    assert np.allclose(spectra._fine(np.log(power), 9), twins, atol=1e-4)
