"""What happens to music in measured rooms, under recorded noise, and on a DJ's deck."""

from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import butter, oaconvolve, sosfilt

from channels import level, piped
from corpus import RATE, decode


class Scene(NamedTuple):
    noise: str  # the folder of recordings
    snr_db: float  # after the microphone's band-pass
    lowest_hz: float = 100  # of the loudspeaker


SCENES = {
    "kitchen": Scene("machines", 0, 300),
    "pub": Scene("voices", -3),
    "party": Scene("voices", -10),
    "traffic": Scene("machines", -12),
    "tinny": Scene("voices", -5, 800),
}
DECKS = ("vinyl", "keylock", "keyshift", "both")
LEAST_CHANGE, MOST_CHANGE = 0.02, 0.16


def in_scene(name, music, real, random):
    """`real` is the folder that holds rooms/, voices/ and machines/."""
    scene = SCENES[name]
    response, noise = (any_of(real / folder, random) for folder in ("rooms", scene.noise))
    onset = max(0, np.abs(response).argmax() - RATE // 1000)
    played = sosfilt(butter(2, scene.lowest_hz, "highpass", fs=RATE, output="sos"), music)
    played = oaconvolve(played, response[onset : onset + 2 * RATE])[: len(music)]
    noise = noise.take(np.arange(2 * len(music)) + random.integers(len(noise)), mode="wrap")
    noise = soxr.resample(noise, RATE * random.uniform(0.9, 1.1), RATE)[: len(music)]
    microphone = butter(2, (150, 7000), "bandpass", fs=RATE, output="sos")
    played, noise = (level(sosfilt(microphone, sound)) for sound in (played, noise))
    return played + noise / 10 ** (scene.snr_db / 20)


def deck_settings(deck, random):
    """Return a speed and a pitch."""
    speed, pitch = 1 + random.choice([-1, 1], 2) * random.uniform(LEAST_CHANGE, MOST_CHANGE, 2)
    return {"vinyl": (speed, speed), "keylock": (speed, 1), "keyshift": (1, pitch)}.get(
        deck, (speed, pitch)
    )


def on_deck(music, speed, pitch):
    faster = soxr.resample(music, RATE * speed, RATE)
    return (
        faster if pitch == speed else piped(faster, f"-af rubberband=pitch={pitch / speed} -f wav")
    )


def any_of(folder, random):
    sounds = recordings(folder)
    return sounds[random.integers(len(sounds))]


@cache
def recordings(folder):
    return [decode(path) for path in sorted(folder.iterdir())]
