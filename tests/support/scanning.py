"""The daemon's scanner on a library in this process, for tests that need no sockets."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest.mock import patch

from music import sound
from tunehound.daemon.upkeep import scanner, worker_pool
from tunehound.daemon.upkeep.tally import Tally
from tunehound.daemon.upkeep.writer import Writer
from tunehound.index.library import database, reading
from tunehound.index.library.cue import Track
from tunehound.index.library.library import Library
from tunehound.index.library.store import Store
from tunehound.index.tags import Tags
from tunehound.index.workers import Workers


@contextmanager
def opened(folder, exclude=()):
    with database.claim(folder), closing(Store(folder, write=True)) as store:
        yield Library(store, exclude)


def reading_of(number):
    return reading.Reading([reading.Part(Track(0, 0.0, None, Tags(str(number))), sound(number))])


def scan(library, *paths, asked=True, read=reading.read, settle=0):
    """Return the scan's tally, with the names of the files that it `decoded`."""
    tally = Tally([str(path) for path in paths], asked=asked)
    tally.decoded = []

    def counted(order):
        outcome = read(order)
        if any(part.sound for part in outcome.parts):
            tally.decoded.append(os.path.basename(order.path))
        return outcome

    async def run():
        pool = worker_pool.WorkerPool(1, None)
        pool._workers = Workers(thread, 1)
        with closing(scanner.Scanner(Writer(library, lambda _: None), pool, ())) as running:
            await running.scan(tally)

    if asked:
        tally.changes += library.remember(filter(os.path.isdir, tally.roots))
    with (
        ThreadPoolExecutor(1) as thread,
        patch.object(worker_pool, "read", counted),
        patch.object(scanner, "_SETTLE_SECONDS", settle),
    ):
        asyncio.run(run())
    return tally


def ids(library):
    return {song.title: song.id for song in library.snapshot.songs.values()}


def failures(tally):
    return {os.path.basename(path): error.code for path, error in tally.failures.items()}


def changes(tally):
    return sorted((change, song.title) for change, song in tally.changes)
