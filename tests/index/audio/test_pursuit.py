import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from music import at_analysis_rate, clip
from tunehound.index.audio.extractor import Extractor
from tunehound.index.audio.gabor import Transform, dictionary, window
from tunehound.index.audio.pursuit import Pursuit
from tunehound.index.audio.salience import Salience
from tunehound.index.settings import ANALYSIS, Analysis, Density

LENGTHS = [(1024,), (256, 512), (256, 1024, 2048)]


def waveform(analysis, frame, length, k, size):
    """One complex atom, in the time domain."""
    start, padded = frame * analysis.hop - length // 2 + 4096, np.zeros(size + 8192, complex)
    turns = np.exp(2j * np.pi * k * np.arange(length) / length)
    padded[start : start + length] = window(length, analysis.taper) * turns
    return padded[4096:-4096]


def rebuilt(analysis, atoms, size):
    parts = (
        a["value"] * waveform(analysis, a["frame"], a["length"], a["bin"], size) for a in atoms
    )
    return 2 * sum(parts).real


def pursued(analysis, signal, count, stretch=None):
    """Plain Matching Pursuit: every atom that is clear of 0 Hz and of Nyquist weighs the same."""
    density = Density(count, stretch or len(signal) // analysis.hop + 16)
    coefficients = Transform(analysis, density.frames).feed(signal.astype(np.float32), last=True)
    weights = tuple(np.zeros(c.shape, np.float32) for c in coefficients)
    for weight, length in zip(weights, analysis.lengths, strict=True):
        weight[:: length // min(analysis.lengths), 8:-8] = 1
    return Pursuit(dictionary(analysis.lengths, analysis.taper), density).feed(
        coefficients, weights
    )


def naive(analysis, signal, count):
    """Equations 1 to 4 of the paper, in the time domain."""
    residual, found = signal.copy(), []
    for _ in range(count):
        best = []
        for length in analysis.lengths:
            framed = np.lib.stride_tricks.sliding_window_view(np.pad(residual, length // 2), length)
            products = np.fft.rfft(framed[:: length // 4] * window(length, analysis.taper))[:, 8:-8]
            row, k = np.unravel_index(np.abs(products).argmax(), products.shape)
            best.append((row * length // 4 // analysis.hop, length, k + 8, products[row, k]))
        frame, length, k, value = max(best, key=lambda atom: abs(atom[3]))
        residual -= 2 * (value * waveform(analysis, frame, length, k, len(signal))).real
        found.append((frame, length, k, value))
    return found


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_naive_pursuit(lengths, seed):
    analysis, random = Analysis(lengths=lengths), np.random.default_rng(seed)
    time, signal = np.arange(12_000), np.zeros(12_000)
    for strength in 0.75 ** np.arange(6):
        bell = np.exp(-0.5 * ((time - random.uniform(4500, 7500)) / random.uniform(80, 400)) ** 2)
        signal += strength * bell * np.cos(2 * np.pi * random.uniform(0.08, 0.42) * time)
    ours, theirs = pursued(analysis, signal, 6), naive(analysis, signal, 6)
    assert [tuple(a)[:3] for a in ours[["frame", "length", "bin"]]] == [a[:3] for a in theirs]
    assert np.allclose(ours["value"], [a[3] for a in theirs], atol=0.02 * abs(theirs[0][3]))


@given(st.sampled_from(LENGTHS), st.randoms(use_true_random=False))
def test_recovers_planted_atoms(lengths, random):
    analysis, planted = Analysis(lengths=lengths), []
    for place in range(4):
        length = random.choice(lengths)
        frame = (2048 + 3072 * place) // 512 * 512 // analysis.hop
        k = random.randrange(20, length // 2 - 20)
        planted.append((frame, length, k, (1 + place) * np.exp(1j * random.uniform(0, 6))))
    signal = 2 * sum(value * waveform(analysis, *atom, 16_000) for *atom, value in planted).real
    found = pursued(analysis, signal, 4)[::-1]
    assert [tuple(a) for a in found[["frame", "length", "bin"]]] == [p[:3] for p in planted]
    assert np.allclose(found["value"], [p[3] for p in planted], atol=0.02)


@pytest.mark.parametrize("lengths", LENGTHS[::2])
def test_the_rebuilt_signal_gains_with_each_doubling_of_atoms(lengths):
    analysis, signal = Analysis(lengths=lengths), at_analysis_rate(clip(seconds=2)).astype(float)
    signal = np.pad(np.diff(signal), 2048)
    errors = [
        np.sum((signal - rebuilt(analysis, pursued(analysis, signal, count, 32), len(signal))) ** 2)
        for count in (4, 8, 16, 32, 64, 128)
    ]
    snr = 10 * np.log10(np.sum(signal**2) / np.array(errors))
    assert (np.diff(snr) > 0.2).all()
    assert snr[-1] > 8


@given(st.floats(200, 3500))
def test_pitch_is_found_between_bins(hz):
    tone = np.sin(2 * np.pi * hz / 8000 * np.arange(8000))
    assert pursued(ANALYSIS, tone, 1)["pitch"][0] * 8000 == pytest.approx(hz, abs=0.6)


@given(
    st.lists(st.integers(0, 24_000), max_size=12), st.sampled_from([ANALYSIS.song, ANALYSIS.query])
)
def test_chunking_changes_nothing(cuts, density):
    signal = at_analysis_rate(clip(seconds=3))
    whole = Extractor(ANALYSIS, density).feed(signal, last=True).atoms
    extractor = Extractor(ANALYSIS, density)
    parts = [extractor.feed(part).atoms for part in np.split(signal, sorted(cuts))]
    assert (
        np.concatenate([*parts, extractor.feed(signal[:0], last=True).atoms]).tolist()
        == whole.tolist()
    )


def test_weights_agree_with_a_plain_twin():
    [coefficients] = Transform(ANALYSIS, 8).feed(at_analysis_rate(clip(seconds=6)))
    weights, audible = Salience(ANALYSIS, 1024).feed(coefficients)
    band, usual, recent, log_volume, past = slice(13, 474), 0, np.zeros(513), 0, []
    for t, power in enumerate(np.abs(coefficients.astype(complex)) ** 2):
        level, rate = np.sqrt(power[band]).mean() ** 2, max(0.032 / 4, 1 / (t + 1))
        log_volume += rate * (np.log(level) - log_volume)
        usual, volume = usual + rate * (power / level - usual), np.exp(log_volume)
        if t % 4 == 0:
            floor = np.array([usual[max(0, k - 26) : k + 27].mean() for k in range(513)])
            floor += 1e-4 * usual.mean()
        past.append(power * min(1, 4 * volume / level))
        earlier = np.convolve(past[t - 2 if t >= 2 else t], np.ones(3) / 3, "same")
        recent += max(0.032 / 0.3, 1 / max(t - 1, 1)) * (earlier - recent)
        expected = 1 / volume / np.sqrt(floor + 2 * recent / volume)
        assert np.allclose(weights[t, band], expected[band], rtol=0.01)
    assert audible.all()


@pytest.mark.parametrize("offset", [0, 0.4])
def test_silence_yields_no_atoms(offset):
    extract = Extractor(ANALYSIS, ANALYSIS.song).feed(np.full(40_000, offset, np.float32))
    assert not extract.audible[2:].any()
    assert (extract.atoms["frame"] < 2).all()
