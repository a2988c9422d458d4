"""Measure the real daemon on real music, and print the tables of docs/benchmarks.md.

Needs Debian's apt-get (after `apt-get update`), ffmpeg and espeak-ng, and 20 GB in the work folder.
"""

import argparse
import os
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"  # before numpy loads

import accuracy  # noqa: E402
import following  # noqa: E402
import scale  # noqa: E402
import speed  # noqa: E402
from bench import Bench  # noqa: E402
from peers import Audfprint, Olaf  # noqa: E402

PARTS = {
    "accuracy": accuracy.beside_peers,
    "sizes": accuracy.by_size,
    "follow": following.follow,
    "speed": speed.beside_olaf,
    "interfaces": speed.interfaces,
    "10000": scale.ten_thousand,
    "100000": scale.hundred_thousand,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the corpus, queries and stores")
    parser.add_argument("--olaf", type=Path, help="Olaf's olaf_core program")
    parser.add_argument("--audfprint", type=Path, help="audfprint.py")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    work = options.work.absolute()
    given = [(Olaf, options.olaf), (Audfprint, options.audfprint)]
    peers = [peer(path.absolute(), work / peer.name.lower()) for peer, path in given if path]
    bench = Bench(work, options.seeds, peers)
    for part in options.parts:
        PARTS[part](bench)


if __name__ == "__main__":
    main()
