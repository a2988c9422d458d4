"""How good the playlists are on the 400 Emotify clips, and how fast at larger sizes.

    python tests/benchmarks/playlists.py STORE RATINGS.csv [--sizes 10000 100000]

STORE has indexed the clips, laid out as <genre>/<number>.mp3, and has had `model add`; and `ncd
rebuild`, for that row. RATINGS.csv is the data set's own. pymusly is measured if it is installed.

The large libraries are made from the clips: each song blends two, with noise. That is a fair load,
and says nothing of quality. Times are CPU time: set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import argparse
import csv
import importlib.util
import random
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from tunehound.client.jukebox.taste import Taste
from tunehound.daemon import views
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.library.store import Store
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.curator import Curator
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.playlists.steering import Steering
from tunehound.index.profile.loudness import SECONDS

TOP = 5
GENRES = ["classical", "rock", "electronic", "pop"]  # as the ratings number them, 100 each
RULE = "year:1990..2015 ^genre:christmas length:..8:00 ^path:/music/7"


class Clips:
    """The songs, and by their places: genres, and the listeners' mean ratings as unit vectors."""

    def __init__(self, store: Store, ratings: Path):
        self.store, self.songs = store, store.songs()
        self.places = {song.id: place for place, song in enumerate(self.songs)}
        paths = [Path(song.path) for song in self.songs]
        self.genres = np.array([GENRES.index(path.parent.name) for path in paths])
        self.artists = np.array([song.artist for song in self.songs])
        answers = {}
        for row in list(csv.reader(ratings.read_text().splitlines()))[1:]:
            answers.setdefault(int(row[0]), []).append([*map(float, row[2:11])])
        numbers = 100 * self.genres + [int(path.stem) for path in paths]
        moods = np.array([np.mean(answers[number], axis=0) for number in numbers])
        moods -= moods.mean(axis=0)
        self.moods = moods / np.linalg.norm(moods, axis=1, keepdims=True)

    def curator(self, *, model: bool) -> Curator:
        songs = {song.id: song if model else replace(song, sounds=()) for song in self.songs}
        curator = Curator().updated(songs, self.store.sounds.summaries)
        return curator.described(self.store.embeddings.vectors)

    def lists(self, curator: Curator, table=None, **options):
        """Each seed's list, with the seed's own artist excluded."""
        for seed in curator.catalogue.songs.values():
            own = [song.id for song in self.songs if song.artist == seed.artist]
            entries = curator.playlist(Recipe(size=TOP + 1, **options), [seed], None, own, table)
            yield [self.places[song.id] for song, _ in entries[1:]]

    def report(self, name: str, lists) -> None:
        """Print one method's row. A list that is short of TOP songs scores 0 for the rest."""
        lists = [np.array(found, int) for found in lists]
        right = [sum(self.genres[found] == self.genres[n]) / TOP for n, found in enumerate(lists)]
        alike = [sum(self.moods[found] @ self.moods[n]) / TOP for n, found in enumerate(lists)]
        never = 1 - len(set(np.concatenate(lists))) / len(lists)
        print(f"| {name} | {with_error(right)} | {with_error(alike)} | {never:.0%} |", flush=True)

    def by_others(self, distances):
        own = self.artists[:, None] == self.artists
        return np.argsort(np.where(own, np.inf, distances), kind="stable")[:, :TOP]


class Direct:
    """Stands for the client, and asks a curator with no daemon between."""

    def __init__(self, curator: Curator):
        self.snapshot = Snapshot(None, curator, None)

    def playlist(self, seed, *, recipe, exclude, near, unlike):
        songs = self.snapshot.songs
        steering = Steering([songs[song.id] for song in near], [songs[key] for key in unlike])
        excluded = [song.id for song in exclude]
        return views.playlist(self.snapshot, recipe, [songs[seed.id]], None, excluded, steering)


def with_error(values) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values) / np.sqrt(len(values)):.3f}"


def musly_distances(songs):
    jukebox = importlib.import_module("pymusly").MuslyJukebox()
    tracks = [jukebox.track_from_audiofile(song.path, 30, -48) for song in songs]
    jukebox.set_style(tracks)
    known = list(zip(jukebox.add_tracks(tracks), tracks, strict=True))
    return np.array([jukebox.compute_similarity(seed, known) for seed in known])


def quality(clips: Clips, plain: Curator, model: Curator) -> None:
    print("| Method | Precision | Agreement | Never listed |\n|---|---|---|---|")
    clips.report(
        "Chance", clips.by_others(np.random.default_rng(0).random((len(clips.songs),) * 2))
    )
    if importlib.util.find_spec("pymusly"):
        clips.report("pymusly", clips.by_others(musly_distances(clips.songs)))
    for name, curator in (("with the model", model), ("without", plain)):
        clips.report(f"DOM, raw, {name}", clips.lists(curator, raw=True))
        clips.report(f"DOM, {name}", clips.lists(curator))
        clips.report(f"STM, {name}", clips.lists(curator, model="stm"))
    if table := NcdTable.load(clips.store.folder):
        clips.report("DOM by NCD", clips.lists(plain, table, distance="ncd"))
    clips.report("APM", clips.lists(plain, model="apm"))
    clips.report("Energy", clips.lists(plain, table, model="energy"))


def evening(clips: Clips, curator: Curator, seed, night: int, *, skips: bool = False):
    """Return the places of the DJ's 50 songs. With `skips`, those of other genres are skipped."""
    taste, played = Taste(Direct(curator), Recipe("stm"), random.Random(night)), [seed]
    taste.chosen = seed
    for _ in range(50):
        taste.note_queued(played[-1])
        played.append(song := next(taste.offers(played[-1])))
        if skips and clips.genres[clips.places[song.id]] != clips.genres[clips.places[seed.id]]:
            taste.note_skipped(song)
    return [clips.places[song.id] for song in played[1:]]


def dj(clips: Clips, name: str, curator: Curator, every: int) -> None:
    seeds, genres = clips.songs[::every], clips.genres[::every, None]
    nights = [
        np.array([evening(clips, curator, s, s.id + night, skips=skips) for s in seeds])
        for night, skips in ((0, False), (1000, False), (0, True))
    ]
    same, skipping = clips.genres[nights[:2]] == genres, clips.genres[nights[2]] == genres
    first, last = same[..., :10].mean(), same[..., -10:].mean()
    repeats = (nights[0] == nights[1]).mean()
    figures = first, last, last / first, same.mean(), skipping.mean(), repeats
    print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def grown(clips: Clips, count: int):
    """Return made-up songs by id, and the loaders of their summaries and descriptions."""
    chance, real = np.random.default_rng(0), [song.sound for song in clips.songs]
    descriptors, amplitudes, rms = clips.store.sounds.summaries(real)
    width = len(descriptors) // 2 // len(real)
    vectors = np.frombuffer(clips.store.embeddings.vectors(real), np.float16).astype(np.float32)
    vectors = vectors.reshape(len(real), -1)
    (a, b), share = chance.integers(len(real), size=(2, count)), chance.random((count, 1), "f")
    noise = chance.standard_normal((count, vectors.shape[1]), "f") * vectors.std(axis=0) / 2
    vectors = (share * vectors[a] + (1 - share) * vectors[b] + noise).astype(np.float16)
    gains, turns = 2 ** chance.uniform(-1, 1, count), chance.integers(SECONDS, size=(count, 1))
    steps = np.frombuffer(amplitudes, np.uint8).reshape(-1, SECONDS)
    steps = np.rint(steps[a[:, None], (np.arange(SECONDS) + turns) % SECONDS] * gains[:, None])
    steps, rms, songs = steps.astype(np.uint8), np.array(rms)[a] * gains, {}
    for n, model in enumerate(clips.songs[place] for place in a):
        tags = replace(model.tags, year=1980 + n % 40)
        names = {"path": f"/music/{n % 997}/{n}.mp3", "artist": f"{n // 30}", "album": f"{n // 10}"}
        songs[n] = replace(model, id=n, sound=n, recording=n, tags=tags, **names)

    def summaries(sounds):
        return vectors[sounds, :width].tobytes(), steps[sounds].tobytes(), rms[sounds]

    return songs, summaries, lambda sounds: vectors[sounds].tobytes()


def speed(clips: Clips, count: int) -> None:
    songs, summaries, descriptions = grown(clips, count)
    plain, start = timed(Curator().updated, dict(list(songs.items())[:-1]), summaries)
    curator, more = timed(plain.described, descriptions)
    curator, add = timed(lambda: curator.updated(songs, summaries).described(descriptions))
    print(f"\n{count:,} songs: start {start:.2f} s, and {more:.2f} s for the model;", end=" ")
    print(f"one more song {1e3 * add:.0f} ms.\n")
    print("| Playlist | First, ms | Median | Slowest of the rest |\n|---|---|---|---|")

    def row(name, curator, *recipes, to=None):
        def run(seed):
            return [curator.playlist(recipe, [seed], to) for recipe in recipes]

        first, *rest = (1e3 * timed(run, songs[n])[1] for n in range(41))
        print(f"| {name} | {first:.0f} | {np.median(rest):.1f} | {max(rest):.1f} |", flush=True)

    three = [Recipe(model, where=RULE) for model in ("dom", "stm", "apm")]
    row("DOM, STM and APM, with a rule", curator, *three)
    row("The same, without the model", plain, *three)
    row("The same, with no rule", curator, *(replace(recipe, where="") for recipe in three))
    row("By sounds", curator, Recipe(sounds="chill jazz"))
    row("A path", curator, Recipe(), to=songs[count - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", type=Path)
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--every", type=int, default=1, help="take every nth clip as the DJ's seed")
    parser.add_argument("--only-speed", action="store_true")
    arguments = parser.parse_args()
    clips = Clips(Store(arguments.store), arguments.ratings)
    plain, model = clips.curator(model=False), clips.curator(model=True)
    model.playlist(Recipe("apm"), clips.songs[:1])  # loads the kernels
    if not arguments.only_speed:
        quality(clips, plain, model)
        print("\n| `dj` | First ten | Last ten | Ratio | All | With skips | Same next night |")
        print("|---|---|---|---|---|---|---|")
        dj(clips, "With the model", model, arguments.every)
        dj(clips, "Without", plain, arguments.every)
    for count in arguments.sizes:
        speed(clips, count)


if __name__ == "__main__":
    main()
