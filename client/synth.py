"""Made-up songs and a made-up noisy room, so that the demo needs no music and no microphone."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

Signal = NDArray[np.float32]

RATE = 16_000
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 9, 10))
_VOICES = ((-1, 4, 0.9), (0, 2, 0.6), (1, 1, 0.7), (2, 1, 0.3))  # octave, beats a note, loudness


def compose(seed: int, seconds: float = 45) -> Signal:
    """Return a song of plucked voices over a beat, in a key, tempo and timbre of its own."""
    random = np.random.default_rng(seed)
    song = np.zeros(round(seconds * RATE), np.float32)
    beat, scale = round(RATE * random.uniform(0.17, 0.33)), _SCALES[seed % len(_SCALES)]
    tonic_hz = 196 * 2 ** random.random()
    for octave, beats, loudness in _VOICES:
        time = np.arange(2 * beats * beat) / RATE
        envelope = loudness * np.minimum(time / 0.01, 1) * np.exp(-time * RATE / beats / beat * 2.5)
        partials = np.arange(1, 5)[:, None]
        strengths = random.uniform(0.2, 1, partials.shape) / partials
        pitches = tonic_hz * 2 ** (octave + np.array(scale) / 12)
        notes = [
            envelope * (strengths * np.sin(2 * np.pi * hz * partials * time)).sum(0)
            for hz in pitches
        ]
        for start in range(0, len(song), beats * beat):
            if random.random() < 0.85:
                _strike(song, start, notes[random.integers(len(notes))] * random.uniform(0.6, 1))
    for start in range(0, len(song), 2 * beat):
        _strike(song, start, random.normal(0, 0.25, 800) * np.exp(-np.arange(800) / 150))
    return song * np.float32(random.uniform(0.3, 0.9) / np.abs(song).max())


def play_in_room(samples: Signal, rate: int, snr_db: float, seed: int) -> Signal:
    """Add half a second of reverberation, and pink noise."""
    random, size = np.random.default_rng(seed), len(samples) + rate
    time = np.arange(rate // 2) / rate
    response = random.standard_normal(len(time)) * 10 ** (-6 * time)
    response /= np.linalg.norm(response)
    response[0] = 1
    heard = fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[: len(samples)]
    slope = np.sqrt(np.maximum(fft.rfftfreq(size, 1 / rate), 100))
    noise = fft.irfft(fft.rfft(random.standard_normal(size)) / slope, size)[: len(samples)]
    heard += noise * heard.std() / noise.std() * 10 ** (-snr_db / 20)
    room: Signal = (0.5 * heard / max(np.abs(heard).max(), 1e-9)).astype(np.float32)
    return room


def _strike(song: Signal, start: int, sound: NDArray[np.float64]) -> None:
    song[start : start + len(sound)] += sound[: len(song) - start]
