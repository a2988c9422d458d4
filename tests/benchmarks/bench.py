"""What the benchmarks share: the corpus, the queries, stores of each size, and clocks."""

import shutil
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from statistics import median

import corpus
import decoys

sys.path.append(str(Path(__file__).parents[1] / "support"))
from rig import Daemon


class Bench:
    """One corpus and its queries. What it builds stays in the work folder, for the next run."""

    def __init__(self, work, corpus, make_queries, seeds, peers):
        work.mkdir(parents=True, exist_ok=True)
        self.work, self.corpus, self.seeds, self._make_queries = work, corpus, seeds, make_queries
        self.peers = [peer(program, work / peer.name.lower()) for peer, program in peers]
        self.songs = sorted(self.corpus.glob("library/*/*"))

    @cached_property
    def queries(self):
        return self._make_queries(self.corpus, self.work / "queries", self.seeds)

    @cached_property
    def conditions(self):
        asked = dict.fromkeys(query.condition for query in self.queries)
        return [condition for condition in asked if condition not in ("stranger", "nomusic")]

    def clips(self, condition):
        return [query.path for query in self.queries if query.condition == condition]

    @contextmanager
    def daemon(self, name):
        """Serve the "library", a "copy" of it to change, an "empty" store, or one of some size."""
        with Daemon(self._folder(name)) as daemon:
            wait_until_idle(daemon)
            yield daemon

    def _folder(self, name):
        folder = (self.work.parent if name == "sources" else self.work) / f"store-{name}"
        if name in ("copy", "empty"):
            shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            draft = self.work / f"draft-{name}"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            self._fill(draft, name)
            draft.rename(folder)
        return folder

    def _fill(self, folder, name):
        if name in ("library", "sources"):
            sources = name == "sources" and corpus.build(
                self.work.parent / "sources", corpus.DECOY_SOURCES
            )
            with Daemon(folder) as daemon:
                daemon.client.add(*(sources.glob("*/*/*") if sources else self.songs))
        elif name != "empty":
            Daemon(self._folder("library")).run("backup", folder / "store")
            if name != "copy":
                sources, files = self._folder("sources") / "store", self.work.parent / "decoys"
                decoys.pad(folder / "store", sources, files, name, seed=self.seeds[0])


def cpu_seconds(daemon):
    return time.clock_gettime(~daemon.process.pid << 3 | 2)  # Linux's id for a process's CPU clock


def wait_until_idle(daemon):
    """Let the first scan and any merges finish."""
    spent = -1
    while (now := cpu_seconds(daemon)) > spent + 0.1:
        spent = now
        time.sleep(1.5)


def paced(samples, start, chunk_seconds=0.05):
    """Yield samples as a microphone would that was opened at `start`."""
    step = round(chunk_seconds * corpus.RATE)
    for first in range(0, len(samples), step):
        time.sleep(max(0, start + (first + step) / corpus.RATE - time.monotonic()))
        yield samples[first : first + step]


def seconds(work, *arguments, clock=time.perf_counter):
    start = clock()
    work(*arguments)
    return clock() - start


def typical_ms(work, times=7):
    return 1000 * median(seconds(work) for _ in range(times))


def table(head, *rows):
    def cell(value):
        return (
            f"{value:,.{2 if value < 10 else 1 if value < 200 else 0}f}"
            if isinstance(value, float)
            else str(value)
        )

    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(map(cell, row)), "|")
    print(flush=True)
