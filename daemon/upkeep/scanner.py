"""A scan brings the library up to date with some files and folders."""

import asyncio
import errno
import logging
import time
from collections.abc import Callable, Collection, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from tunehound.daemon.upkeep.worker_pool import WorkerPool
from tunehound.daemon.upkeep.writer import Writer
from tunehound.index.errors import Code, TunehoundError, unreadable
from tunehound.index.library.analyse import Sound, Tags
from tunehound.index.library.files import File, Stamp, inspect, walk, within
from tunehound.index.library.library import Changes

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 1.0  # a file written to more recently may still be growing
_ABSENT = errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL  # there is no file to read
_WORKER_CANNOT_READ = Code.NOT_FOUND, Code.UNREADABLE  # no fault of the file's content


@dataclass(eq=False)
class Tally:
    """How one scan is going."""

    done: int = 0
    total: int = 0
    changes: Changes = field(default_factory=list)
    failures: dict[str, TunehoundError] = field(default_factory=dict)


class Scanner:
    """Runs any number of scans at once, so that one added song never waits for a whole drive."""

    def __init__(
        self,
        writer: Writer,
        pool: WorkerPool,
        excluded: Callable[[str], bool],
        open_files: Container[str],
    ) -> None:
        """`open_files` holds the paths that a program is known to be writing to."""
        self.running: set[Tally] = set()
        self.unreadable: dict[str, TunehoundError] = {}  # not stored: every scan tries them again
        self._writer, self._library, self._pool = writer, writer.library, pool
        self._excluded, self._open_files = excluded, open_files
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._disk = ThreadPoolExecutor(32, "disk")  # a drive that hangs holds up only scans

    async def scan(
        self,
        roots: Collection[str],
        tally: Tally,
        *,
        asked: bool = False,
        entering: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Return once every change is stored and searchable.

        A user who `asked` for a file by name gets it even if it was removed, or hears why not.
        `entering` is called with each folder, on another thread, before it is listed.
        """
        insist, library, write = set(roots if asked else ()), self._library, self._writer.write
        self.running.add(tally)
        try:
            walking = self._disk.submit(self._walk, roots, insist, entering, tally)
            found = await asyncio.wrap_future(walking)
            stale = await write(library.stale, found, insist)
            tally.changes += await write(library.survey, roots, found, stale)
            if stale:
                await self._index_all(stale, insist, tally)
                tally.changes += await write(library.survey, roots, found, ())
            self._note_unreadable(roots, tally.failures)
            tally.failures = dict(await write(library.rejections, found, insist)) | tally.failures
            await self._writer.publish()
        finally:
            self.running.remove(tally)

    def close(self) -> None:
        self._disk.shutdown(wait=False, cancel_futures=True)

    def _walk(
        self,
        roots: Collection[str],
        insist: set[str],
        entering: Callable[[str], None],
        tally: Tally,
    ) -> dict[str, Stamp]:
        found = {}
        for path, outcome in walk(roots, self._excluded, entering):
            if isinstance(outcome, Stamp):
                found[path] = outcome
            elif outcome.errno not in _ABSENT or path in insist or path in self._library.folders:
                tally.failures[path] = unreadable(outcome)
        return found

    def _note_unreadable(self, roots: Collection[str], now: dict[str, TunehoundError]) -> None:
        scanned, watched = within(roots), within(self._library.folders)
        for path in now.keys() - self.unreadable.keys():
            log.warning("cannot index %r: %s", path, now[path])
        elsewhere = {path: error for path, error in self.unreadable.items() if not scanned(path)}
        self.unreadable = {p: error for p, error in (elsewhere | now).items() if watched(p)}

    async def _index_all(self, paths: list[str], insist: set[str], tally: Tally) -> None:
        tally.total, queue = len(paths), iter(paths)
        # Two files in hand for each worker: none waits while a result is stored.
        hands = min(len(paths), 2 * (await self._pool.start()).slots)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(hands):
                    group.create_task(self._work(queue, insist, tally))
        except* TunehoundError as errors:
            raise errors.exceptions[0] from None

    async def _work(self, queue: Iterator[str], insist: set[str], tally: Tally) -> None:
        for path in queue:
            async with self._turns.setdefault(path, asyncio.Lock()):
                try:
                    while not await self._index(path, path in insist, tally):
                        await asyncio.sleep(0.2)
                except OSError as error:
                    if error.errno not in _ABSENT or path in insist:
                        tally.failures[path] = unreadable(error)
            tally.done += 1

    async def _index(self, path: str, insist: bool, tally: Tally) -> bool:
        """Return False, having stored nothing, to be called again: the file is still growing."""
        if path in self._open_files:
            return not insist  # the watcher comes back to it
        if not insist and not await self._writer.write(self._library.covers, path):
            return True  # its folder was removed in mid-scan
        file = await self._inspect(path)
        changes = await self._writer.write(self._library.recognise, file, insist)
        if changes is None:
            outcome = await self._pool.analyse(path)
            age = time.time() - file.stamp.modified_ns / 1e9
            await asyncio.sleep(min(_SETTLE_SECONDS - age, _SETTLE_SECONDS) if age > -1 else 0)
            if path in self._open_files or await self._inspect(path) != file:
                return False
            if isinstance(outcome, TunehoundError) and outcome.code in _WORKER_CANNOT_READ:
                tally.failures[path] = outcome
                return True
            changes = await self._writer.write(self._store, file, outcome, insist)
        tally.changes += changes
        return True

    async def _inspect(self, path: str) -> File:
        return await asyncio.wrap_future(self._disk.submit(inspect, path))

    def _store(
        self, file: File, outcome: tuple[Tags, Sound] | TunehoundError, insist: bool
    ) -> Changes:
        """Runs on the writer's thread, so that a `remove` during the decoding always holds."""
        library = self._library
        if not insist and (library.is_removed(file.path) or not library.covers(file.path)):
            return []
        if not isinstance(outcome, TunehoundError):
            return library.add(file, *outcome)
        changes = library.reject(file, outcome)
        if file.path in library.failures:
            log.warning("cannot index %r: %s", file.path, outcome)
        return changes
