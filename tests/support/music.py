"""Made-up songs for the tests. Song 0 is "A" and song 1 is "B"; STRANGER is in no library."""

import io
import subprocess
from functools import cache

import numpy as np
import soundfile
import soxr

from rig import need
from tunehound.client.synth import RATE, compose
from tunehound.index.library.analyse import Analyser
from tunehound.index.match.index import Index
from tunehound.index.match.segment import Segment
from tunehound.index.match.timeline import lay_out
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import Song

TITLES = ("Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine")
STRANGER = 100
SECONDS = 60


@cache
def song(number):
    return compose(number, SECONDS)


def clip(number=0, start=30, seconds=10):
    return song(number)[round(start * RATE) : round((start + seconds) * RATE)]


def write(path, samples, rate=RATE, subtype=None, **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    with soundfile.SoundFile(path, "w", rate, channels, subtype) as file:
        for name, text in tags.items():
            setattr(file, name, text)
        for start in range(0, len(samples), 1 << 14):
            file.write(samples[start : start + (1 << 14)])
    return path


def write_library(folder):
    for number, title in enumerate(TITLES):
        tags = {"title": title, "artist": f"Band {number // 3}", "album": f"Album {number // 3}"}
        write(folder / f"{title}.flac", song(number), **tags)
    return folder


def ffmpeg(*arguments, sent=None):
    command = [need("ffmpeg"), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=sent, check=True, capture_output=True).stdout


def speech():
    text = (
        "The ferry leaves at nine, so we should pack the sandwiches and find both umbrellas. " * 3
    )
    wav = subprocess.run(
        [need("espeak-ng"), "--stdout", text], capture_output=True, check=True
    ).stdout
    samples, rate = soundfile.read(io.BytesIO(wav))
    return soxr.resample(samples, rate, RATE)[: 10 * RATE]


def on_deck(samples, speed, pitch):
    """Change the speed and the pitch, each by its own amount."""
    raw = ("-f", "f32le", "-ar", RATE, "-ac", 1)
    faster = soxr.resample(np.asarray(samples, np.float32), RATE * speed, RATE)
    shift = "-af", f"rubberband=pitch={pitch / speed}"
    return np.frombuffer(ffmpeg(*raw, "-i", "-", *shift, *raw, "-", sent=faster.tobytes()), "<f4")


def analysed(samples, rate=RATE):
    analyser = Analyser(rate, 1)
    analyser.feed(samples[:, None])
    return analyser.finish()


@cache
def sound(number):
    return analysed(song(number))


def index_of(atoms, segment=Segment):
    """An index of packed points, by recording."""
    songs = {n: [Song(n, "", "", "", "", 0, 0, 0, n, n, 0.0, False)] for n in atoms}
    return Index([segment(lay_out(atoms))], songs)


def at_analysis_rate(samples, speed=1):
    return soxr.resample(np.asarray(samples, np.float32), RATE * speed, ANALYSIS.rate)
