"""A scan brings the library up to date with some files and folders."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from tunehound.daemon.upkeep.crew import Crew
from tunehound.daemon.upkeep.keeper import Keeper
from tunehound.index.errors import TunehoundError, unreadable
from tunehound.index.library.files import File, Stamp, fingerprint, walk
from tunehound.index.library.library import Changes

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 1.0  # a file written to more recently may still be growing


@dataclass(eq=False)
class Tally:
    """How one scan is going."""

    done: int = 0
    total: int = 0
    changes: Changes = field(default_factory=list)
    failures: list[tuple[str, TunehoundError]] = field(default_factory=list)


class Scanner:
    """Runs any number of scans at once, so that one added song never waits for a whole drive."""

    def __init__(self, keeper: Keeper, crew: Crew, excluded: Callable[[str], bool]) -> None:
        self.running: set[Tally] = set()
        self.writing: set[str] = set()  # files that a program is known to have open
        self._keeper, self._library, self._crew = keeper, keeper.library, crew
        self._excluded = excluded
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def scan(self, roots: Collection[str], tally: Tally, *, asked: bool = False) -> None:
        """Return once every change is stored and searchable.

        A user who `asked` for a file by name gets it even if it was removed, or hears why not.
        """
        insist = set(roots) if asked else set()
        self.running.add(tally)
        try:
            found = await asyncio.to_thread(self._walk, roots, insist, tally)
            changes, stale = await self._keeper.write(self._library.survey, roots, found, insist)
            tally.changes += changes
            tally.total, queue = len(stale), iter(stale)
            # Two files in hand for each worker: none waits while a result is stored.
            hands = min(len(stale), 2 * (await self._crew.hire()).slots) if stale else 0
            try:
                async with asyncio.TaskGroup() as group:
                    for _ in range(hands):
                        group.create_task(self._work(queue, insist, tally))
            except* TunehoundError as errors:
                raise errors.exceptions[0] from None
            tally.failures += await self._keeper.write(self._library.rejections, found, insist)
            for path, error in tally.failures:
                log.warning("cannot index %r: %s", path, error)
            await self._keeper.publish()
        finally:
            self.running.remove(tally)

    def _walk(self, roots: Collection[str], insist: set[str], tally: Tally) -> dict[str, Stamp]:
        found = {}
        for path, outcome in walk(roots, self._excluded):
            if isinstance(outcome, Stamp):
                found[path] = outcome
            elif path in insist or isinstance(outcome, PermissionError):
                tally.failures.append((path, unreadable(outcome)))
        return found

    async def _work(self, queue: Iterator[str], insist: set[str], tally: Tally) -> None:
        for path in queue:
            async with self._turns.setdefault(path, asyncio.Lock()):
                try:
                    while not await self._index(path, path in insist, tally):
                        await asyncio.sleep(0.2)
                except OSError as error:
                    tally.failures.append((path, unreadable(error)))
            tally.done += 1

    async def _index(self, path: str, insist: bool, tally: Tally) -> bool:
        """Return False, having stored nothing, if the file is still being written."""
        if path in self.writing:
            return False
        file = await asyncio.to_thread(_inspect, path)
        changes = await self._keeper.write(self._library.recognise, file, insist)
        if changes is None:
            failure = None
            try:
                tags, sound = await self._crew.analyse(path)
            except TunehoundError as error:
                failure = error
            age = time.time() - file.stamp.modified_ns / 1e9
            await asyncio.sleep(min(_SETTLE_SECONDS - age, _SETTLE_SECONDS) if age > -1 else 0)
            if path in self.writing or await asyncio.to_thread(_inspect, path) != file:
                return False
            if failure:
                await self._keeper.write(self._library.reject, file, failure)
                return True
            changes = await self._keeper.write(self._library.add, file, tags, sound)
        tally.changes += changes
        return True


def _inspect(path: str) -> File:
    stamp = Stamp.of(os.stat(path))
    return File(path, stamp, fingerprint(path, stamp.size))
