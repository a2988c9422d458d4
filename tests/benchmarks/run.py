"""Measure the real daemon on real music, and print the tables of docs/benchmarks.md.

Needs Debian's apt-get (after `apt-get update`), ffmpeg and espeak-ng, and 20 GB in the work folder.
"""

import argparse
import os
from functools import partial
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"  # before numpy loads

import accuracy  # noqa: E402
import corpus  # noqa: E402
import following  # noqa: E402
import queries  # noqa: E402
import scale  # noqa: E402
import speed  # noqa: E402
import web  # noqa: E402
from bench import Bench  # noqa: E402
from peers import Audfprint, Olaf  # noqa: E402

PARTS = {  # each with the set that it runs on
    "recorded": ("recorded", accuracy.beside_peers),
    "scenes": ("scenes", accuracy.beside_peers),
    "sizes": ("scenes", accuracy.by_size),
    "web": ("scenes", web.phones_and_page),
    "10000": ("scenes", scale.ten_thousand),
    "tracklists": ("scenes", following.tracklists),
    "streams": ("scenes", following.many_streams),
    "simulated": ("simulated", accuracy.beside_peers),
    "follow": ("simulated", following.follow),
    "speed": ("simulated", speed.beside_olaf),
    "interfaces": ("simulated", speed.interfaces),
    "100000": ("simulated", scale.hundred_thousand),
    "web-100000": ("simulated", web.large_library),
}


def material(name, work, real):
    """Return a set's corpus, and what makes its queries."""
    if name == "simulated":
        games = corpus.build(work / "corpus", corpus.MEASURED)
        return games, partial(queries.build, queries.SIMULATED)
    if name == "scenes":
        return real / "emotify", partial(queries.build, queries.REAL)
    return real / "recorded", queries.recorded


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=absolute, help="a folder for the corpus, queries and stores")
    parser.add_argument("--real", type=absolute, help="the real audio; see docs/benchmarks.md")
    parser.add_argument("--olaf", type=absolute, help="Olaf's olaf_core program")
    parser.add_argument("--audfprint", type=absolute, help="audfprint.py")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    peers = [
        (p, path) for p, path in [(Olaf, options.olaf), (Audfprint, options.audfprint)] if path
    ]
    for part in options.parts:
        name, measure = PARTS[part]
        if name != "simulated" and not options.real:
            print(f"{part}: needs --real")
            continue
        music = material(name, options.work, options.real)
        measure(Bench(options.work / name, *music, options.seeds, peers))


def absolute(text):
    return Path(text).absolute()


if __name__ == "__main__":
    main()
