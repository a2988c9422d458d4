import numpy as np
import pytest
import soundfile

from music import RATE, analysed, ffmpeg, song, sound, speech, write
from tunehound.index.match import copies, points


@pytest.mark.parametrize(("number", "decibels"), [(0, -9), (1, -9), (2, -5)])
def test_a_soft_voice_makes_a_version_but_a_poor_encoder_does_not(tmp_path, number, decibels):
    plain, talk, spoken = sound(number).atoms, np.tile(speech(), 3), song(number).copy()
    spoken[20 * RATE : 50 * RATE] += talk * 10 ** (decibels / 20) * spoken.std() / talk.std()
    voiced = analysed(spoken).atoms
    assert copies.lead(voiced, plain) is None and copies.lead(plain, voiced) is None
    late = write(tmp_path / "late.wav", np.pad(song(number), (RATE + 250, 0)))
    ffmpeg("-i", late, "-b:a", "24k", tmp_path / "poor.mp3")
    poor = analysed(soundfile.read(tmp_path / "poor.mp3", dtype="float32")[0]).atoms
    assert copies.lead(poor, plain) == pytest.approx(1, abs=0.1)


def test_a_copy_of_a_loop_is_not_taken_to_lie_a_bar_away():
    """Half a frame late, its points fall in two frames; a bar of 100.5 away, they fall in one."""

    def analysed_at(delay):
        made = np.zeros(len(cells), points.SONG_POINT)
        made["frame"], made["cell"] = times + delay, cells
        return points.pack(made)

    random = np.random.default_rng(0)
    times = (random.uniform(0, 100.5, 100) + 100.5 * np.arange(20)[:, None]).ravel()
    cells = np.tile(random.integers(30, 900, 100), 20)
    cells[::4] = random.integers(30, 900, 500)
    assert copies.lead(analysed_at(0.5), analysed_at(0)) == pytest.approx(0, abs=0.05)
