"""Training examples: an excerpt of a song, through a random room, loudspeaker and din."""

from typing import NamedTuple

import numpy as np
import soxr
from material import RATE, level, pick, stretch_of
from scipy import fft

from tunehound.index.settings import ANALYSIS

CLIP, RUN_UP = 28_672, 12_288  # samples; the run-up sets the room ringing, and is not heard
LENGTH = CLIP + RUN_UP
TIME = np.arange(LENGTH, dtype=np.float32) / RATE
HZ = np.maximum(fft.rfftfreq(LENGTH, 1 / RATE), 1).astype(np.float32)


class Example(NamedTuple):
    samples: np.ndarray
    song: int
    start: float  # in frames
    speed: float


def example(material, random):
    number = random.integers(len(material.songs))
    song = material.songs[number]
    speed = random.uniform(0.86, 1.16) if random.random() < 0.15 else 1
    needed = round(LENGTH * speed) + 8
    first = random.integers(len(song) - needed)
    music = song[first : first + needed]
    if music[-CLIP:].std() < 0.1:
        return example(material, random)
    music = (music if speed == 1 else soxr.resample(music, RATE * speed, RATE))[:LENGTH]
    if random.random() < 0.2:
        music = np.tanh(level(music) / random.uniform(1, 4))
    response = room(random) * loudspeaker(random) if random.random() < 0.88 else 1
    microphone = high_pass(random.uniform(60, 250)) * colour(random, 2)
    music = filtered(music, response * microphone)
    noise = filtered(din(material, random), microphone)
    snr_db = random.uniform(-22, -6) if random.random() < 0.88 else random.uniform(-6, 30)
    samples = 0.05 * level((music + noise * 10 ** (-snr_db / 20))[RUN_UP:])
    start = (first + RUN_UP * speed) / ANALYSIS.hop
    return Example(samples.astype(np.float32), number, start, speed)


def din(material, random):
    """A bed of noise, and one or two other kinds."""
    total = bed(material, random) * 10 ** random.uniform(-1, 0)
    kinds = random.choice(
        [crowd, clatter, motor, other_music, bed], 2, p=[0.5, 0.2, 0.1, 0.04, 0.16]
    )
    for kind, loudness in zip(kinds, (1, 10 ** random.uniform(-1.5, 0)), strict=True):
        total += loudness * filtered(kind(material, random), room(random) * colour(random, 4))
    return total


def crowd(material, random):
    talkers = round(2 ** random.uniform(0, 4.5))
    return sum(
        stretch_of(pick(material.voices, random), LENGTH, random) * 10 ** random.uniform(-0.6, 0)
        for _ in range(talkers)
    )


def clatter(material, random):
    total = np.zeros(LENGTH, np.float32)
    for _ in range(random.integers(1, 14)):
        effect, start = pick(material.effects, random), random.integers(LENGTH - RATE // 4)
        part = effect[: LENGTH - start]
        total[start : start + len(part)] += part * 10 ** random.uniform(-0.8, 0)
    return total


def motor(_, random):
    """A hum or a whine, which may waver."""
    wavering = 1 + 10 ** random.uniform(-4, -1.3) * wander(random)
    phase = (2 * np.pi / RATE * 50 * 2 ** random.uniform(0, 4) * np.cumsum(wavering)).astype("f4")
    return sum(np.sin(n * phase) * random.random() ** 2 for n in random.integers(1, 9, 4).tolist())


def other_music(material, random):
    return stretch_of(pick(material.songs, random), LENGTH, random)


def bed(_, random):
    noise = random.standard_normal(LENGTH, np.float32)
    shape = colour(random, 5) * np.maximum(HZ, random.uniform(50, 600)) ** random.uniform(-1.3, 0)
    return filtered(noise, shape) * np.exp(random.uniform(0, 0.8) ** 2 * wander(random))


def room(random):
    seconds = 2 ** random.uniform(-3, 1.2)  # to fall by 60 dB
    time = TIME[:RUN_UP]
    tail = random.standard_normal(RUN_UP, np.float32) * np.exp(-6.9 * time / seconds)
    tail *= (time > random.uniform(0.002, 0.03)) / np.linalg.norm(tail)
    tail[0] = 10 ** (random.uniform(-15, 8) / 20)
    return fft.rfft(tail, LENGTH)


def loudspeaker(random):
    return high_pass(60 * 2 ** random.uniform(0, 4)) * colour(random, 4)


def high_pass(hz):
    return (1 + (hz / HZ) ** 4) ** -0.5


def colour(random, spread_db):
    knots = 10 ** (random.normal(0, spread_db, 10) / 20)
    return np.interp(HZ, np.geomspace(80, 4000, len(knots)), knots).astype(np.float32)


def wander(random):
    knots = random.normal(size=round(2 ** random.uniform(2, 7)))
    return np.interp(TIME, np.linspace(0, TIME[-1], len(knots)), knots).astype(np.float32)


def filtered(sound, response):
    sound = fft.irfft(fft.rfft(sound.astype(np.float32)) * response)
    return sound / (sound[RUN_UP:].std() + 1e-9)
