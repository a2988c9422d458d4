"""Ten-second queries: songs and strangers through each channel, noise alone, and recordings."""

import json
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from channels import ROOMS, din, through
from corpus import RATE, decode, work_of
from scenes import DECKS, SCENES, deck_settings, in_scene, on_deck

NOISES = 40
CLIP, RUN_UP = 10 * RATE, 2 * RATE  # the run-up sets the room ringing, and is not part of the clip


class Query(NamedTuple):
    path: str
    seed: int
    condition: str  # a channel, "stranger" or "nomusic"
    work: str | None = None
    offset: float = 0
    speed: float = 1
    pitch: float = 1


class Recipe(NamedTuple):
    """The channels that each song goes through."""

    known: tuple[str, ...]
    strangers: tuple[str, ...]
    every: int = 1  # of so many known songs, one is asked for


_SIMULATED, _REAL = ("clean", "phone", *ROOMS), ("studio", *SCENES, *DECKS)
SIMULATED = Recipe((*_SIMULATED, "speed"), (*_SIMULATED, "clean", "clean", "room", "cafe"))
REAL = Recipe((*_REAL, "deck+room"), _REAL, every=2)


def build(recipe, corpus, folder, seeds):
    """Return the queries for these seeds, making those that the folder lacks."""
    for seed in seeds:
        if not (folder / f"{seed}.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            known = sorted(corpus.glob("library/*/*"))[seed % recipe.every :: recipe.every]
            songs = [*known, *sorted(corpus.glob("strangers/*/*")), *NOISES * [None]]
            with ProcessPoolExecutor() as pool:
                make = partial(of_song, recipe, corpus.parent, folder, seed)
                made = [q for group in pool.map(make, range(len(songs)), songs) for q in group]
            (folder / f"{seed}.json").write_text(json.dumps(made))
    return [
        Query(*row) for seed in seeds for row in json.loads((folder / f"{seed}.json").read_text())
    ]


def recorded(corpus, _folder, seeds):
    """`pop.00013-snippet-10-20.wav` is 10 s of `pop.00013.wav`, from about 20 s."""
    works = {song.stem: work_of(song) for song in corpus.glob("library/*/*")}
    return [
        Query(str(path), seeds[0], ("even", "odd")[int(name[2]) % 2], works[name[1]], int(name[3]))
        for path in sorted(corpus.glob("queries/**/*.wav"))
        if (name := re.fullmatch(r"(\w+\.(\d+))-snippet-10-(\d+)", path.stem))
    ]


def of_song(recipe, real, folder, seed, number, path):
    song, made, random = path and decode(path), [], np.random.default_rng([seed, number])
    known = path and path.parts[-3] == "library"
    for channel in recipe.known if known else recipe.strangers if path else ["nomusic"]:
        name = str(Path(folder, f"{seed}-{number}-{len(made)}.wav"))
        if path:
            sound, *truth = heard(song, channel, real, random)
            made.append(Query(name, seed, channel if known else "stranger", work_of(path), *truth))
        else:
            sound = din(RUN_UP + CLIP, ROOMS["bar"], random)
            made.append(Query(name, seed, channel))
        sound = sound[RUN_UP : RUN_UP + CLIP]
        soundfile.write(name, sound * random.uniform(0.1, 0.9) / np.abs(sound).max(), RATE)
    return made


def heard(song, channel, real, random):
    """Return a stretch that is not silent, through a channel; and its offset, speed and pitch."""
    speed = pitch = 1
    if channel == "speed":
        speed = pitch = 1 + random.choice([-1, 1]) * random.uniform(0.01, 0.04)
    elif channel in (*DECKS, "deck+room"):
        speed, pitch = deck_settings(channel if channel in DECKS else random.choice(DECKS), random)
    length = round((RUN_UP + CLIP + RATE / 10) * speed)
    starts = random.integers(len(song) - length, size=100)
    start = next((s for s in starts if song[s + RUN_UP : s + length].std() > 0.003), starts[0])
    sound = on_deck(song[start : start + length], speed, pitch)
    if channel in SCENES:
        sound = in_scene(channel, sound, real, random)
    elif channel not in ("studio", *DECKS):
        sound = through("room" if channel in ("speed", "deck+room") else channel, sound, random)
    return sound, (start + RUN_UP * speed) / RATE, speed, pitch
