import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from music import ffmpeg, write
from tunehound.index.audio.decoder import open_audio
from tunehound.index.audio.quality import QualityMeter, quality_rank
from tunehound.index.library.tags import read_tags

NOISE = np.random.default_rng(0).normal(0, 0.05, (5 * 44_100, 2)).astype(np.float32)


def bandwidth(blocks, rate=44_100):
    meter = QualityMeter(rate)
    for block in blocks:
        meter.feed(block)
    return meter.finish()


def rank(path):
    tags = read_tags(str(path))
    with open_audio(path, 1) as audio:
        return quality_rank(bandwidth(audio.blocks, audio.rate), tags.codec, tags.bit_rate)


@pytest.mark.parametrize("rate", [44_100, 96_000])
def test_the_bandwidth_is_that_of_the_source_at_any_rate(rate):
    assert bandwidth([soxr.resample(NOISE, 16_000, rate)], rate) == pytest.approx(8000, abs=300)
    assert bandwidth([NOISE]) == 22_000


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_silence_and_damage_have_none(value):
    assert bandwidth([np.full((44_100, 1), value, np.float32)]) == bandwidth([]) == 0


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 34_000)))
def test_the_size_of_blocks_does_not_matter(cuts):
    samples = soxr.resample(NOISE[:12_000], 16_000, 44_100)
    assert bandwidth(np.split(samples, sorted(cuts))) == bandwidth([samples])


def test_copies_are_ranked_by_their_audio_and_not_by_their_size(tmp_path):
    write(tmp_path / "source.flac", NOISE, 44_100)
    ffmpeg("-i", tmp_path / "source.flac", tmp_path / "source.wav")
    for rate in (48, 128, 320):
        ffmpeg("-i", tmp_path / "source.flac", "-b:a", f"{rate}k", tmp_path / f"{rate}.mp3")
    ffmpeg("-i", tmp_path / "48.mp3", tmp_path / "48.wav")
    order = [path.name for path in sorted(tmp_path.iterdir(), key=rank, reverse=True)]
    assert order[:4] == ["source.flac", "source.wav", "320.mp3", "128.mp3"]
