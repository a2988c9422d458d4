"""With the real weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from music import RATE, song, write
from tunehound.index.errors import TunehoundError
from tunehound.index.model import mel, network, weights
from tunehound.index.model.description import describe
from tunehound.index.model.excerpts import ExcerptKeeper, read_excerpts
from tunehound.index.model.vocabulary import sounds_in


@pytest.fixture(scope="module")
def packed(wheel):
    return weights.extract(wheel.read_bytes())


def test_the_tags_are_those_of_the_authors_code(packed):
    """musicnn 0.1.0 gave these for this signal, under TensorFlow 2.15."""
    theirs = [0.0091, 0.0038, 0.0171, 0.0349, 0.5229, 0.0147, 0.0395, 0.0097, 0.0018, 0.0446]
    t = np.arange(3 * mel.RATE) / mel.RATE
    sweep = 0.2 * np.sin(2 * np.pi * (220 * t + 40 * t * t)) * (1 + np.sin(4 * np.pi * t))
    beeps = 0.1 * np.sign(np.sin(2 * np.pi * 331 * t)) * (t % 0.5 < 0.1)
    centred = np.pad(sweep + beeps, (256, 0))[: mel.SAMPLES].astype(np.float32)
    model = network.Network(weights.unpack(packed))
    assert model.tags(model.embed(mel.patch(centred)))[:10] == pytest.approx(theirs, abs=3e-4)


@pytest.mark.parametrize("width", [38, 67])
def test_timbre_by_fourier_transform_equals_the_plain_convolution(width):
    random = np.random.default_rng(0)
    patch, kernel = random.normal(size=(20, mel.BANDS)), random.normal(size=(7, width, 3))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(patch, ((3, 3), (0, 0))), (7, width))
    plain = np.einsum("tpij,ijf->tpf", windows, kernel).max(axis=1)
    assert np.allclose(network._Timbre(kernel).peaks(patch), plain, atol=1e-3)


def test_one_changed_bit_is_refused(wheel):
    data = bytearray(wheel.read_bytes())
    data[5000] ^= 1
    with pytest.raises(TunehoundError, match="SHA-256"):
        weights.extract(bytes(data))


def test_silence_is_passed_over_but_can_be_described(packed):
    silence, music = np.zeros(mel.SAMPLES, np.float32), song(0)[: mel.SAMPLES]
    assert describe(packed, [silence, music]) == describe(packed, [music])
    for odd in (silence, 1e9 * music):
        assert np.isfinite(np.frombuffer(describe(packed, [odd]).vector, np.float16)).all()


@settings(max_examples=8)
@given(st.floats(1, 170), st.integers(5000, 200_000))
def test_streaming_and_seeking_give_the_same_excerpts(tmp_path_factory, seconds, chunk):
    samples = np.resize(song(0), round(seconds * RATE))
    path = write(tmp_path_factory.getbasetemp() / "excerpts.wav", samples, subtype="FLOAT")
    keeper = ExcerptKeeper(RATE)
    for start in range(0, len(samples), chunk):
        keeper.feed(samples[start : start + chunk, None])
    assert np.allclose(keeper.excerpts(), read_excerpts(path, 0, len(samples) / RATE), atol=1e-3)


def test_words_are_read_as_sounds():
    assert sounds_in("Hard rock, hip hop female") == ["hard rock", "hip-hop", "female vocalists"]
