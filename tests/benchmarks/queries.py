"""Ten-second queries: songs and strangers through each channel, and noise alone."""

import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from channels import ROOMS, din, through
from corpus import RATE, decode, work_of

CONDITIONS = ("clean", "phone", *ROOMS, "speed")
STRANGERS = ("clean", "clean", "clean", "phone", "room", "room", "cafe", "cafe", "bar", "crowd")
NOISES = 40
CLIP, RUN_UP = 10 * RATE, 2 * RATE  # the run-up sets the room ringing, and is not part of the clip


class Query(NamedTuple):
    path: str
    seed: int
    condition: str  # one of CONDITIONS, "stranger" or "nomusic"
    work: str | None = None
    offset: float = 0


def build(corpus, folder, seeds):
    """Return the queries for these seeds, making those that the folder lacks."""
    if missing := [seed for seed in seeds if not (folder / f"{seed}.json").exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        songs = [*sorted(corpus.glob("*/*/*")), *NOISES * [None]]
        with ProcessPoolExecutor() as pool:
            made = [
                q
                for group in pool.map(partial(of_song, folder, missing), range(len(songs)), songs)
                for q in group
            ]
        for seed in missing:
            (folder / f"{seed}.json").write_text(json.dumps([q for q in made if q.seed == seed]))
    return [
        Query(*row) for seed in seeds for row in json.loads((folder / f"{seed}.json").read_text())
    ]


def of_song(folder, seeds, number, path):
    song, made = path and decode(path), []
    known = path and path.parts[-3] == "library"
    for seed in seeds:
        random = np.random.default_rng([seed, number])
        for channel in CONDITIONS if known else STRANGERS if path else ["nomusic"]:
            name = str(Path(folder, f"{seed}-{number}-{len(made)}.wav"))
            if path:
                sound, offset = heard(song, channel, random)
                made.append(
                    Query(name, seed, channel if known else "stranger", work_of(path), offset)
                )
            else:
                sound = din(RUN_UP + CLIP, ROOMS["bar"], random)
                made.append(Query(name, seed, channel))
            sound = sound[RUN_UP : RUN_UP + CLIP]
            soundfile.write(name, sound * random.uniform(0.1, 0.9) / np.abs(sound).max(), RATE)
    return made


def heard(song, channel, random):
    """Return a stretch that is not silent, through a channel, and the clip's offset in the song."""
    speed = 1 + random.choice([-1, 1]) * random.uniform(0.01, 0.04) if channel == "speed" else 1
    length = round((RUN_UP + CLIP + RATE / 10) * speed)
    starts = random.integers(len(song) - length, size=100)
    start = next((s for s in starts if song[s + RUN_UP : s + length].std() > 0.003), starts[0])
    stretch = soxr.resample(song[start : start + length], RATE * speed, RATE)
    return through("room" if channel == "speed" else channel, stretch, random), (
        start + RUN_UP * speed
    ) / RATE
