"""A scan brings the library up to date with some files and folders."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

from msgspec.structs import replace

from tunehound.daemon.upkeep.survey import ABSENT, Survey
from tunehound.daemon.upkeep.tally import Tallies, Tally
from tunehound.daemon.upkeep.worker_pool import WorkerPool
from tunehound.daemon.upkeep.writer import Writer
from tunehound.index.errors import Code, TunehoundError, unreadable
from tunehound.index.library.cue import is_sheet, read_sheet
from tunehound.index.library.files import AUDIO_SUFFIXES, File, inspect, within
from tunehound.index.library.inventory import Changes
from tunehound.index.library.reading import Reading

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 1.0  # a file written to more recently may still be growing
_LONGEST_REST_SECONDS = 60  # that a file must have, once it has grown while it was read
_PASSING = Code.NOT_FOUND, Code.UNREADABLE, Code.INTERNAL  # no fault of the file's content


class Scanner:
    """Runs any number of scans at once, so that one added song never waits for a whole drive."""

    def __init__(self, writer: Writer, pool: WorkerPool, open_files: Container[str]) -> None:
        """`open_files` holds the paths that a program is known to be writing to."""
        self.running = Tallies()
        self.unreadable: dict[str, TunehoundError] = {}  # not stored: every scan tries them again
        self._writer, self._library, self._pool = writer, writer.library, pool
        self._open_files = open_files
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._disk = ThreadPoolExecutor(32, "disk")  # a drive that hangs holds up only scans

    async def scan(self, tally: Tally, entering: Callable[[str], None] = lambda _: None) -> None:
        """Return once every change under the tally's roots is stored and searchable.

        `entering` is called with each folder, on another thread, before it is listed.
        """
        survey = Survey(self._library, tally.roots, tally.asked)
        with self.running.counting(tally):
            try:
                await self._on_disk(survey.take, entering)
                await self._follow(survey, tally)
            except TunehoundError as error:
                stopped = TunehoundError(error.code, f"its scan stopped: {error}")
                self.unreadable |= dict.fromkeys(tally.roots, stopped)
                raise

    async def folders_among(self, paths: list[str]) -> list[str]:
        return await self._on_disk(list, filter(os.path.isdir, paths))

    def close(self) -> None:
        self._disk.shutdown(wait=False, cancel_futures=True)

    async def _follow(self, survey: Survey, tally: Tally) -> None:
        library, write, record = self._library, self._writer.write, self.running.record
        if tally.asked:
            for folder in survey.folders:
                await write(library.restore, folder)
        stale = await write(library.stale, survey.found, survey.insist)
        record(tally, await write(library.survey, survey.roots, survey.found, stale))
        if stale:
            await self._index_all(stale, survey, tally)
            record(tally, await write(library.survey, survey.roots, survey.found, ()))
        if vanished := await self._on_disk(survey.vanished):
            went = TunehoundError(Code.NOT_FOUND, "it went away during the scan")
            is_lost = within(vanished)
            others = {path: error for path, error in survey.failures.items() if not is_lost(path)}
            survey.failures = others | dict.fromkeys(vanished, went)
        self._note_unreadable(survey)
        rejections = await write(library.rejections, survey.found, survey.insist)
        tally.failures = dict(rejections) | survey.failures
        await self._writer.publish()

    def _note_unreadable(self, survey: Survey) -> None:
        scanned, now = within(survey.roots), survey.failures
        for path in now.keys() - self.unreadable.keys():
            log.warning("cannot index %r: %s", path, now[path])

        def is_settled(path: str, error: TunehoundError) -> bool:
            if scanned(path):
                return True
            is_back = error.code == Code.NOT_FOUND and path in self._library.folders
            return is_back and any(map(within([path]), survey.found))

        elsewhere = {p: error for p, error in self.unreadable.items() if not is_settled(p, error)}
        self.unreadable = {p: e for p, e in (elsewhere | now).items() if self._library.covers(p)}

    async def _index_all(self, paths: list[str], survey: Survey, tally: Tally) -> None:
        tally.total, queue = len(paths), iter(paths)
        # Two files in hand for each worker: none waits while a result is stored.
        hands = min(len(paths), 2 * (await self._pool.start()).slots)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(hands):
                    group.create_task(self._work(queue, survey, tally))
        except* TunehoundError as errors:
            raise errors.exceptions[0] from None

    async def _work(self, queue: Iterator[str], survey: Survey, tally: Tally) -> None:
        """Only the loss of the store or of the workers ends a scan; no one file does."""
        for path in queue:
            async with self._turns.setdefault(path, asyncio.Lock()):
                try:
                    rest = _SETTLE_SECONDS
                    while not await self._index(path, survey, tally):
                        rest = min(2 * rest, _LONGEST_REST_SECONDS)
                        if not await self._wait_for_rest(path, rest, path in survey.insist):
                            break
                except OSError as error:
                    missed = tally.asked and path.lower().endswith(AUDIO_SUFFIXES)
                    if error.errno not in ABSENT or path in survey.insist or missed:
                        survey.failures[path] = unreadable(error)
                except TunehoundError as error:
                    if error.code not in _PASSING:
                        raise
                    survey.failures[path] = error
                except Exception:
                    log.exception("a fault of Tunehound's, on %r", path)
                    message = "the daemon failed on it; its log says why"
                    survey.failures[path] = TunehoundError(Code.INTERNAL, message)
            tally.done += 1

    async def _index(self, path: str, survey: Survey, tally: Tally) -> bool:
        """Return False, having stored nothing, to be called again: the file is still growing."""
        insist, write = path in survey.insist, self._writer.write
        if path in self._open_files:
            return False
        if not insist and not await write(self._library.covers, path):
            return True  # its folder was removed in mid-scan
        file = await self._on_disk(_inspect, path, survey)
        outcome: Reading | TunehoundError | None
        if is_sheet(path):
            outcome = await self._on_disk(_fault_of_sheet, path)
        else:
            changes, order = await write(self._library.intake.prepare, file, insist)
            self.running.record(tally, changes)
            if not order:
                return True
            if file.sheets:
                image = await self._on_disk(survey.sheets.image, path, file.sheets)
                order = order._replace(image=image)
            weights = self._library.store.embeddings.weights
            outcome = await self._pool.read(order._replace(weights=weights))
        age = time.time() - file.stamp.modified_ns / 1e9
        await asyncio.sleep(min(_SETTLE_SECONDS - age, _SETTLE_SECONDS) if age > -1 else 0)
        if path in self._open_files or await self._on_disk(_inspect, path, survey) != file:
            return False
        if isinstance(outcome, TunehoundError) and outcome.code in _PASSING:
            raise outcome
        self.running.record(tally, await write(self._store, file, outcome, insist))
        return True

    async def _wait_for_rest(self, path: str, seconds: float, insist: bool) -> bool:
        """Wait until a file has not been written to for so long. False leaves it to the watcher."""
        if path in self._open_files:
            while insist and path in self._open_files:
                await asyncio.sleep(0.2)
            return insist
        before = None
        while before != (file := await self._on_disk(inspect, path)):
            if time.time() - max(file.stamp[1:]) / 1e9 > seconds:
                break
            before = file
            await asyncio.sleep(seconds)
        return True

    async def _on_disk[Result](self, work: Callable[..., Result], *arguments: object) -> Result:
        return await asyncio.wrap_future(self._disk.submit(work, *arguments))

    def _store(self, file: File, outcome: Reading | TunehoundError | None, insist: bool) -> Changes:
        """Runs on the writer's thread, so that a `remove` during the decoding always holds."""
        library, failures = self._library, self._library.inventory.failures
        if not insist and not library.covers(file.path):
            return []
        before = failures.get(file.path)
        if isinstance(outcome, Reading):
            changes = library.intake.add(file, outcome, insist)
        else:
            changes = library.intake.reject(file, outcome)
        if (failure := failures.get(file.path)) and str(failure) != str(before):
            log.warning("cannot index %r: %s", file.path, failure)
        return changes


def _inspect(path: str, survey: Survey) -> File:
    return replace(inspect(path), sheets=survey.sheets.digest(path.rpartition("/")[0] or "/"))


def _fault_of_sheet(path: str) -> TunehoundError | None:
    try:
        read_sheet(path)
    except TunehoundError as error:
        return error
    return None
