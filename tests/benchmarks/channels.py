"""What happens to music on its way to a microphone. All of it is simulated."""

import io
import subprocess
from functools import cache
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, oaconvolve, sosfilt

from corpus import RATE


class Room(NamedTuple):
    reverb_seconds: float  # to fall by 60 dB
    direct_db: float  # over the reverberation
    snr_db: float  # after the microphone's band-pass
    speech: float  # its share of the noise; the rest is pink


ROOMS = {
    "room": Room(0.5, 0, 15, 0),
    "cafe": Room(0.7, -3, 5, 0.8),
    "bar": Room(0.9, -6, 0, 0.8),
    "crowd": Room(0.9, -6, -5, 0.8),
}
SMALL_TALK = (
    "we left early but the train was late again and nobody had thought to bring any money for "
    "dinner is that your coat I honestly believed she would call before Thursday try the soup"
)
TALKERS = 6


def through(channel, music, random):
    if channel == "clean":
        return music
    if channel == "phone":
        return phoned(music)
    room = ROOMS[channel]
    overdriven = np.tanh(level(music) / 4)
    return picked_up(echoed(overdriven, room, random)) + din(len(music), room, random) * 10 ** (
        -room.snr_db / 20
    )


def din(length, room, random):
    spectrum = random.normal(size=(length // 2 + 1, 2)).view(complex)[:, 0]
    pink = np.fft.irfft(spectrum * np.arange(1, len(spectrum) + 1) ** -0.5, length)
    voices = (voice(int(number)) for number in random.choice(16, TALKERS, replace=False))
    babble = sum(np.resize(np.roll(said, random.integers(len(said))), length) for said in voices)
    return room.speech**0.5 * picked_up(echoed(babble, room, random)) + (
        1 - room.speech
    ) ** 0.5 * picked_up(pink)


@cache
def voice(number):
    random = np.random.default_rng(number)
    variant = f"en+{'mf'[number % 2]}{1 + number // 2 % 4}"
    manner = [
        "-v",
        variant,
        "-p",
        str(random.integers(30, 70)),
        "-s",
        str(random.integers(140, 200)),
    ]
    words = " ".join(random.choice(SMALL_TALK.split(), 150))
    samples, rate = soundfile.read(
        io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", *manner, words]))
    )
    return level(soxr.resample(samples, rate, RATE))


def echoed(sound, room, random):
    decay = np.logspace(0, -3, round(room.reverb_seconds * RATE))
    response = random.normal(size=len(decay)) * decay
    response[: RATE // 250] = 0
    response /= np.linalg.norm(response)
    response[0] = 10 ** (room.direct_db / 20)
    return oaconvolve(sound, response)[: len(sound)]


def picked_up(sound):
    return level(sosfilt(butter(2, (200, 6000), "bandpass", fs=RATE, output="sos"), sound))


def phoned(music):
    """300 Hz to 4 kHz, through Opus at 8 kbit/s."""
    return piped(music, "-af highpass=300 -ar 8000 -c:a libopus -b:a 8k -f ogg")


def piped(sound, encoding):
    """Through FFmpeg with these options, and back."""
    pcm = f"-f f32le -ac 1 -ar {RATE}"
    command = f"ffmpeg -v error {pcm} -i - {encoding} - | ffmpeg -v error -i - {pcm} -"
    sent = (level(sound) / 10).astype("<f4").tobytes()
    return np.frombuffer(subprocess.check_output(command, shell=True, input=sent), "<f4")


def level(sound):
    return sound / np.sqrt(np.mean(np.square(sound)))
