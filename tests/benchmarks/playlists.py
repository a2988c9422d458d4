"""How good the playlists are, and how fast.

    python tests/benchmarks/playlists.py CORPUS [--sizes 10000 100000]

CORPUS is laid out as {library,strangers}/<package>/<song>. A song counts as well recommended if it
comes from its seed's package. pymusly is measured too, if it can be imported.

The large libraries are made from the corpus: each song blends two real descriptors, with noise;
takes a real amplitude sequence, rotated, within ±6 dB; and splices two songs' moments. That is a
fair load, and says nothing of quality. Times are CPU time, so set OMP_NUM_THREADS=1 and
OPENBLAS_NUM_THREADS=1.
"""

import argparse
import importlib.util
import math
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tunehound.index.audio.decoder import open_audio
from tunehound.index.audio.gabor import Transform
from tunehound.index.audio.mixer import Mixer
from tunehound.index.ncd.options import NcdOptions
from tunehound.index.ncd.rebuild import rebuild
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.curator import Curator
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.profile import descriptor
from tunehound.index.profile.loudness import BLANK
from tunehound.index.profile.profiler import Profile, Profiler
from tunehound.index.profile.space import Space, search
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import Song

TOP = 5
MUSLY_RATE = 22_050
DEFAULT_LISTS = [Recipe("dom"), Recipe("stm"), Recipe("apm")]


class Views(NamedTuple):
    """What some method makes of a song and of its two halves."""

    whole: object
    first: object
    second: object


class Library:
    """Songs whose ids, sounds and recordings are all their places in a list of profiles."""

    def __init__(self, profiles: list[Profile], songs: list[Song] | None = None):
        self.profiles = profiles
        self.songs = songs or [make_song(n, "", 240) for n in range(len(profiles))]
        self.by_id = dict(enumerate(self.songs))

    def load(self, sounds):
        descriptors, amplitudes, _, rms = zip(*self.read(sounds), strict=True)
        return b"".join(descriptors), b"".join(amplitudes), rms

    def read(self, sounds):
        return [self.profiles[sound] for sound in sounds]

    def ncd_table(self, options: NcdOptions, patience=math.inf) -> tuple[NcdTable | None, float]:
        """Return the table and its CPU seconds; if the pairs outlast patience, a projection."""
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as executor:
            start = paired = time.process_time()
            with closing(rebuild(Path(folder), self.songs, self.read, options, executor)) as steps:
                for stage, done, total, _ in steps:
                    if stage != "pairs" or not done:
                        paired = time.process_time()
                    elif (spent := time.process_time() - paired) > patience:
                        return None, paired - start + spent * total / done
            return NcdTable.load(Path(folder)), time.process_time() - start


def make_song(n: int, path: str, duration: float) -> Song:
    return Song(n, path, "", "", "", duration, 1, 0, sound=n, recording=n, lead=0, offline=False)


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def decode(path: Path, rates: list[int]) -> list[np.ndarray]:
    with open_audio(path, block_seconds=8) as audio:
        blocks = [*audio.blocks, np.zeros((0, audio.channels), np.float32)]
    mixers = [Mixer(audio.rate, audio.channels, rate) for rate in rates]
    return [np.concatenate([m.feed(b, last=not len(b)) for b in blocks]) for m in mixers]


def profile(samples: np.ndarray) -> tuple[Profile, float]:
    """Return the profile, and the CPU seconds that it took beyond the Gabor transform."""
    profiler, transform, step, spent = Profiler(), Transform(ANALYSIS, 32), 8 * ANALYSIS.rate, 0
    for start in range(0, len(samples), step):
        chunk = samples[start : start + step]
        coefficients = transform.feed(chunk, last=start + step >= len(samples))[0]
        spent += timed(profiler.feed, chunk, coefficients)[1]
    finished, seconds = timed(profiler.finish)
    return finished, spent + seconds


def musly_views(jukebox, samples: np.ndarray) -> Views:
    """As pymusly is meant to be used: 30 s from 0:48, and the central 30 s of each half."""

    def track(part, latest):
        start = min(max(0, len(part) - 30 * MUSLY_RATE) // 2, latest)
        return jukebox.track_from_audiodata(part[start : start + 30 * MUSLY_RATE].tolist())

    halves = (track(half, len(half)) for half in np.array_split(samples, 2))
    return Views(track(samples, 48 * MUSLY_RATE), *halves)


def musly_order(jukebox, seeds: list, among: list) -> np.ndarray:
    jukebox.set_style(among)
    known = list(zip(jukebox.add_tracks(among), among, strict=True))
    asked = known if seeds is among else zip(jukebox.add_tracks(seeds), seeds, strict=True)
    return np.argsort([jukebox.compute_similarity(seed, known) for seed in asked], kind="stable")


def report(name: str, lists, packages: np.ndarray, halves: np.ndarray | None = None) -> None:
    """Print one method's row. A list that is short of TOP songs is wrong for the rest."""
    lists = [[n for n in found if n != seed][:TOP] for seed, found in enumerate(lists)]
    right = np.array([sum(packages[found] == packages[n]) for n, found in enumerate(lists)]) / TOP
    never = 1 - len({n for found in lists for n in found}) / len(lists)
    precision, mrr = with_error(right), ""
    if halves is not None:
        mrr = with_error(1 / (1 + (halves == np.arange(len(halves))[:, None]).argmax(axis=1)))
    print(f"| {name} | {precision} | {mrr} | {never:.1%} |", flush=True)


def with_error(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std() / np.sqrt(len(values)):.3f}"


def quality(paths: list[Path], vorbis_sizes: bool) -> list[Profile]:
    musly = importlib.util.find_spec("pymusly") and importlib.import_module("pymusly")
    jukebox = musly and musly.MuslyJukebox()
    songs, ours, theirs, spent = [], [], [], 0
    profile(np.ones(ANALYSIS.rate, np.float32))  # compiles the kernels
    for n, path in enumerate(paths):
        samples, *other = decode(path, [ANALYSIS.rate, MUSLY_RATE] if musly else [ANALYSIS.rate])
        whole, seconds = profile(samples)
        spent += seconds
        songs.append(make_song(n, str(path), len(samples) / ANALYSIS.rate))
        ours.append(Views(whole, *(profile(half)[0] for half in np.array_split(samples, 2))))
        theirs += [musly_views(jukebox, audio) for audio in other]
    count, packages = len(paths), np.array([path.parent.name for path in paths])
    cost = 1e6 * spent / sum(song.duration for song in songs)
    print(f"{count} songs; profiling takes {cost:.0f} µs a second of audio.\n")
    print("| Method | Precision@5 | First half finds second, MRR | Never recommended |")
    print("|---|---|---|---|")
    chance = ((packages[:, None] == packages).sum() - count) / (count * (count - 1))
    mrr, never = np.mean(1 / np.arange(1, count + 1)), (1 - TOP / (count - 1)) ** (count - 1)
    print(f"| Chance | {chance:.3f} | {mrr:.3f} | {never:.1%} |")
    if musly:
        wholes, firsts, seconds = map(list, zip(*theirs, strict=True))
        halves = musly_order(musly.MuslyJukebox(), firsts, seconds)
        report("pymusly", musly_order(jukebox, wholes, wholes), packages, halves)

    wholes, *halves = zip(*ours, strict=True)
    library = Library(list(wholes), songs)
    curator = Curator().updated(library.by_id, library.load)

    def lists(table=None, **options):
        recipe = Recipe(size=TOP + 1, **options)
        return [[s.id for s, _ in curator.playlist(recipe, [seed], table=table)] for seed in songs]

    firsts, seconds = (descriptor.unpack(b"".join(p.descriptor for p in half)) for half in halves)
    space = Space(seconds)
    _, order = search(space.points(firsts), space.points(seconds), count)
    report("DOM, raw", lists(raw=True), packages, order)
    report("STM, raw", lists(model="stm", raw=True), packages)
    table, _ = library.ncd_table(NcdOptions(neighbours=count))
    report("DOM by NCD, all pairs", lists(table, distance="ncd"), packages)
    table, _ = library.ncd_table(NcdOptions(sizes=vorbis_sizes))
    report("DOM by NCD, nearest candidates", lists(table, distance="ncd"), packages)
    report("APM, gappy", lists(model="apm"), packages)
    report("APM, gapless", lists(model="apm", gapless=True), packages)
    report("Energy, RMS alone", lists(model="energy"), packages)
    if vorbis_sizes:
        report("Energy, RMS and size", lists(table, model="energy"), packages)
    return library.profiles


def grown(real: list[Profile], count: int) -> list[Profile]:
    random = np.random.default_rng(0)
    vectors = descriptor.unpack(b"".join(p.descriptor for p in real))
    noise, profiles = vectors.std(axis=0) / 2, []
    for a, b in random.integers(len(real), size=(count, 2)):
        share, gain = random.random(), 2 ** random.uniform(-1, 1)
        vector = share * vectors[a] + (1 - share) * vectors[b] + random.normal(0, noise)
        steps = np.frombuffer(real[a].amplitudes.rstrip(bytes([BLANK])), np.uint8)
        steps = np.roll(np.rint(steps * gain).astype(np.uint8), random.integers(30))
        amplitudes = steps.tobytes().ljust(len(real[a].amplitudes), bytes([BLANK]))
        cut = int(share * 16) * 256
        features = real[a].features[:cut] + real[b].features[cut:] or real[a].features
        vector = vector.astype(np.float16).tobytes()
        profiles.append(Profile(vector, amplitudes, features, real[a].rms * gain))
    return profiles


def speed(real: list[Profile], count: int, patience: float) -> None:
    library = Library(grown(real, count))
    all_but_one = dict(enumerate(library.songs[:-1]))
    curator, start = timed(Curator().updated, all_but_one, library.load)
    curator, add = timed(curator.updated, library.by_id, library.load)
    table, ncd = library.ncd_table(NcdOptions(), patience)
    print(f"\n{count:,} songs: start {start:.2f} s, add one song {1e3 * add:.0f} ms, ", end="")
    print(f"NCD rebuild {ncd:.0f} s{'' if table else ' (projected)'}.\n")
    print("| Playlist | Median, ms | Slowest, ms |\n|---|---|---|")

    def row(name, recipes, to=None):
        def run(seed):
            return [curator.playlist(recipe, [seed], to, table=table) for recipe in recipes]

        run(library.songs[0])
        times = [1e3 * timed(run, seed)[1] for seed in library.songs[:100]]
        print(f"| {name} | {np.median(times):.1f} | {max(times):.1f} |", flush=True)

    row("DOM, STM and APM together", DEFAULT_LISTS)
    for recipe in [*DEFAULT_LISTS, Recipe("energy")]:
        row(recipe.model, [recipe])
    row("apm, gapless", [Recipe("apm", gapless=True)])
    row("apm, tolerance 0.01", [Recipe("apm", tolerance=0.01)])
    if table:
        row("stm by NCD", [Recipe("stm", distance="ncd")])
    row("path", [Recipe()], to=library.songs[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--no-vorbis", action="store_true", help="skip the energy model's sizes")
    parser.add_argument("--patience", type=float, default=240, help="seconds for NCD's pairs")
    arguments = parser.parse_args()
    paths = sorted(arguments.corpus.glob("*/*/*"))
    if len(paths) <= TOP:
        parser.error(f"found too few songs as {arguments.corpus}/*/<package>/<song>")
    real = quality(paths, not arguments.no_vorbis)
    for count in arguments.sizes:
        speed(real, count, arguments.patience)


if __name__ == "__main__":
    main()
