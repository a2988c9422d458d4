"""What the network learns from: freely licensed music, voices and sound effects, from Debian.

Each package's copyright file gives the credit. None of it is in a query of the benchmarks.
"""

import pickle
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

import corpus
from tunehound.client import TunehoundError
from tunehound.index.audio.extractor import Extractor
from tunehound.index.match import points
from tunehound.index.settings import ANALYSIS

RATE = ANALYSIS.rate
MUSIC = (
    f"{corpus.DECOY_SOURCES} fretsonfire-songs-muldjord fretsonfire-songs-sectoid neverball-data"
)
SPEECH = " ".join(f"asterisk-core-sounds-{tongue}-wav" for tongue in ("en", "es", "fr", "it", "ru"))
VOICE_SHIFTS = (0.62, 0.8, 1, 1.15)  # each speaker becomes several
VOICED_EVERY = 3  # songs get a voice, for the music has few singers


class Material(NamedTuple):
    songs: list
    atoms: list  # of each song, packed
    voices: list
    effects: list


def load(work):
    path = work / "material.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps(tuple(gather(work))))
    return Material(*pickle.loads(path.read_bytes()))


def gather(work):
    speakers = [np.concatenate(decoded(package, work)) for package in SPEECH.split()]
    voices = [
        soxr.resample(level(speech), RATE * shift, RATE)
        for speech in speakers
        for shift in VOICE_SHIFTS
    ]
    sounds = [sound for package in MUSIC.split() for sound in decoded(package, work)]
    by_length = {len(s): level(s) for s in sounds if len(s) >= corpus.SHORTEST * RATE}  # no copies
    songs, random = [song[: 150 * RATE] for song in by_length.values()], np.random.default_rng(0)
    for song in songs[::VOICED_EVERY]:
        song += random.uniform(0.4, 1) * stretch_of(pick(voices, random), len(song), random)
    effects = [level(s) for s in sounds if RATE / 4 < len(s) < corpus.SHORTEST * RATE]
    return Material(songs, [*map(atoms_of, songs)], voices, effects)


def decoded(package, work):
    sounds = []
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        for path in corpus.unpack(package, Path(scratch), ("mp3", "ogg", "opus", "wav")):
            with suppress(TunehoundError):
                sounds.append(corpus.decode(path, RATE))
    return [sound for sound in sounds if sound.any()]


def atoms_of(song):
    atoms = Extractor(ANALYSIS, ANALYSIS.song).feed(song / 10, last=True).atoms
    return points.pack(points.of_song(atoms))


def pick(items, random):
    return items[random.integers(len(items))]


def stretch_of(sound, length, random):
    return sound.take(np.arange(length) + random.integers(len(sound)), mode="wrap")


def level(sound):
    return sound / (np.sqrt(np.mean(np.square(sound))) + 1e-9)
