import math

import numpy as np
import pytest
import soundfile

from tunehound.index.ncd.measure import _signal, combine, compressed_sizes, ncd
from tunehound.index.ncd.symbols import learn_codebook, spell
from tunehound.index.song import Song


def song(path, samples, rate=8000):
    soundfile.write(path, samples, rate)
    return Song(1, str(path), "", "", "", len(samples) / rate, 1, 0, 1, 1, 0, offline=False)


def test_equation_3_5_corrected():
    assert ncd(332_881, 306_226, 305_538) == pytest.approx(0.0893, abs=5e-5)


def test_combinations():
    loud, short = np.full(60, 30_000, np.int16), np.array([1, 2, 9000], np.int16)
    assert list(combine([short, loud], "concatenate")) == [*short, *loud]
    assert list(combine([short, loud], "mix")[:4]) == [30_001, 30_002, 32_767, 30_000]
    assert list(combine([short, loud], "interleave")) == [1, 2, *loud[:2], 9000, *loud[2:]]
    for combination in "concatenate", "interleave", "mix":
        assert np.array_equal(combine([loud], combination), loud)


@pytest.mark.parametrize("compressor", ["flac", "vorbis"])
def test_codecs_do_not_notice_a_repeat_as_in_table_3_3(tmp_path, compressor):
    noise = song(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 80_000))
    once, twice = compressed_sizes([[0], [0, 0]], {0: noise}, compressor, "concatenate")
    assert twice / once == pytest.approx(2, abs=0.1)


def test_the_excerpt_is_thirty_seconds_from_two_minutes_in(tmp_path):
    excerpt = _signal(song(tmp_path / "a.wav", np.linspace(0, 0.8, 160 * 8000))) / 32_767
    assert len(excerpt) == 30 * 44_100
    assert excerpt[[0, -1]] == pytest.approx([0.6, 0.75], abs=1e-3)


def test_an_unreadable_file_spoils_only_its_own_groups(tmp_path):
    good, bad = (song(tmp_path / name, np.zeros(800)) for name in ("a.wav", "b.wav"))
    (tmp_path / "b.wav").write_text("not audio")
    sizes = compressed_sizes([[0], [1], [0, 1]], {0: good, 1: bad}, "bzip2", "mix")
    assert [math.isnan(size) for size in sizes] == [False, True, True]


def test_one_moment_is_enough_for_a_codebook():
    moment = bytes(range(16))
    assert len(set(spell(moment, learn_codebook([moment])))) == 8
