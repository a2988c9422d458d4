"""A floor under accuracy, on seeded sound, and a guard on the atoms that stores already hold."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from music import RATE, STRANGER, analysed, at_analysis_rate, clip, index_of, sound
from tunehound.client.synth import play_in_room
from tunehound.index.match import points
from tunehound.index.match.query import Named, Query

SONGS = 20


def band(samples, *hz):
    return sosfilt(butter(4, hz, "bandpass", fs=RATE, output="sos"), samples)


def under(music, noise, snr_db):
    mixed = music / music.std() + noise / noise.std() * 10 ** (-snr_db / 20)
    return mixed / np.abs(mixed).max()


def hiss(random):
    return random.normal(size=10 * RATE)


def bursts(random):
    """Two thirds of the time, in bursts of a syllable's length, and of any loudness."""
    gate = np.repeat(random.uniform(-0.5, 1, 60).clip(0), RATE // 6 + 1)[: 10 * RATE]
    return gate * band(hiss(random), 150, 3000)


SCENES = {
    "steady noise": lambda music, random: under(music, band(hiss(random), 100, 4000), -15),
    "noise in the music's band": lambda music, random: under(
        music, band(hiss(random), 100, 700), -20
    ),
    "bursts": lambda music, random: under(music, bursts(random) + hiss(random) / 9, -18),
    "a tiny loudspeaker": lambda music, random: under(band(music, 800, 4000), bursts(random), -15),
}


@cache
def library():
    return index_of({n: sound(n).atoms for n in range(SONGS)})


def ask(number, scene):
    random = np.random.default_rng(number)
    music = play_in_room(clip(number, random.uniform(0, 50)), RATE, 30, number)[: 10 * RATE]
    samples = at_analysis_rate(SCENES[scene](np.resize(music, 10 * RATE), random))
    [verdict] = Query(live=False).feed(samples, library(), last=True)
    return verdict.recording if isinstance(verdict, Named) else None


@pytest.mark.parametrize("scene", SCENES)
def test_nine_in_ten_are_named_through_heavy_noise_and_none_wrongly(scene):
    names = [ask(number, scene) for number in range(SONGS)]
    assert all(name in (number, None) for number, name in enumerate(names))
    assert SONGS - names.count(None) >= 0.9 * SONGS
    assert [ask(STRANGER + number, scene) for number in range(4)] == [None] * 4


def test_a_fixed_signal_yields_the_atoms_that_it_always_has():
    """If this fails, stored songs no longer fit new queries: they must be analysed again."""
    time, samples = np.arange(4 * RATE) / RATE, np.zeros(4 * RATE)
    for n in range(60):
        age = time - n * 0.0613
        samples += (
            (age > 0) * np.exp(-9 * abs(age)) * np.sin(2 * np.pi * (170 + n * 1237 % 3300) * age)
        )
    found = points.unpack(analysed((samples / 5).astype(np.float32)).atoms)
    expected = points.unpack(bytes.fromhex(RELEASED))
    # Another processor rounds otherwise, which may move a point or two.
    assert len(set(found.tolist()) ^ set(expected.tolist())) <= 6 < len(expected) / 10


RELEASED = """
682d6b096609a51aa70ea20ea90ea50ea00aa606a306aa02a502a702a5029f02a30296209518d015d1190f170b030e1f
fe10fb0000053c263b1e771f750f7a0ffde43a1e7313761f6311661da116a31e9314cf2d92000c2fd001fc28392e752f
3802631165197607a22e66019224cb11ce1d09170b1ff910fb18381efa10741f3806642d7407a12e64119114a006cd2d
90000a2fce01fa283312371e7113731f611163199d12a01e62019014cc2d9000092fcc01f928080b352ef800722f3602
5d11621d721b9f1e9b068b1062018f189e06c911ce01cb1d8e000517081fcc05f510f81c341e08076f17711f340a612d
720f99129e1e61058a108e189e0a8e20
"""
