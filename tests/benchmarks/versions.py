"""How many fragments and edits `duplicates --versions` finds, and the CPU that its search takes.

    python tests/benchmarks/versions.py MUSIC [--sizes 2000 10000]

MUSIC holds at least 200 MP3 files of a minute or more, such as Emotify's. Fifty are cut and encoded
again, and decoys of 150 others fill the library. Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import argparse
import time
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import soundfile

from bench import table
from corpus import RATE, decode, work_of
from decoys import decoy
from tunehound.index.library.analyse import Analyser
from tunehound.index.library.versions import find_versions
from tunehound.index.match import points
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import Song

WHOLES, SOURCES = 50, 150
SECOND = round(1 / ANALYSIS.frame_seconds)  # frames


def atoms_of(samples):
    analyser = Analyser(RATE, 1)
    analyser.feed(samples[:, None])
    return analyser.finish().atoms


def encoded(samples):
    with NamedTemporaryFile(suffix=".mp3") as file:
        soundfile.write(file.name, samples, RATE)
        return decode(file.name)


def cuts(samples, random):
    """Return a fragment of 6-20 s, and an edit that lacks 10-40% from its middle."""
    length, gap = int(random.uniform(6, 20) * RATE), int(random.uniform(0.1, 0.4) * len(samples))
    start, cut = random.integers(3 * RATE, len(samples) - length), (len(samples) - gap) // 2
    return samples[start : start + length], np.delete(samples, slice(cut, cut + gap))


def scattered(song, random):
    """Move each point by up to a second, or decoys of one source would be versions."""
    song["frame"] = abs(song["frame"] + random.integers(-SECOND, SECOND + 1, len(song)))
    return points.pack(song)


def search(atoms):
    """Return the kind of each pair of a version and its whole, and the CPU seconds spent."""
    ends = [points.unpack(packed)["frame"].max() * ANALYSIS.frame_seconds for packed in atoms]
    songs = [Song(n, "", "", "", "", end, 0, 0, n, n, 0.0, False) for n, end in enumerate(ends)]
    start = time.process_time()
    found = list(find_versions(songs, lambda wanted: {n: atoms[n] for n in wanted}))
    kinds = {(song.id, whole.id): kind for some in found for song, whole, kind in some}
    return kinds, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("music", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000])
    options, random = parser.parse_args(), np.random.default_rng(1)
    works = {work_of(path): path for path in sorted(options.music.rglob("*.mp3"))}
    paths, atoms = random.permutation(list(works.values())), []
    for samples in map(decode, paths[:WHOLES]):  # each whole, then its fragment and its edit
        atoms += map(atoms_of, (samples, *map(encoded, cuts(samples, random))))
    sources = [points.unpack(atoms_of(decode(path))) for path in paths[WHOLES:][:SOURCES]]
    search(atoms[:3])  # loads the kernels
    rows, wholes = [], range(0, 3 * WHOLES, 3)
    for size in sorted(options.sizes):
        atoms += [scattered(decoy(sources, random), random) for _ in range(size - len(atoms))]
        kinds, seconds = search(atoms)
        fragments = sum(kinds.get((n + 1, n)) == "fragment" for n in wholes)
        edits = sum(kinds.get((n + 2, n)) == "edit" for n in wholes)
        false = sum(song // 3 != whole // 3 or song >= 3 * WHOLES for song, whole in kinds)
        rows.append([f"{size:,}", seconds, fragments, edits, false])
    head = "Songs", "CPU seconds", f"Fragments found, of {WHOLES}", "Edits found", "False pairs"
    table(head, *rows)


if __name__ == "__main__":
    main()
