"""Watching the library's folders, and scanning what changes in them."""

import asyncio
import logging
import os
import time
from collections.abc import Iterable
from contextlib import closing
from functools import cache

from inotify_simple import flags

from tunehound.daemon.upkeep.inotify import Inotify, identity
from tunehound.daemon.upkeep.scanner import Scanner
from tunehound.daemon.upkeep.tally import Tally
from tunehound.daemon.upkeep.writer import Writer
from tunehound.index.errors import TunehoundError
from tunehound.index.library.files import within

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_QUIET_SECONDS = 1  # after a change, before it is scanned
_STALL_SECONDS = 60  # likewise, for a file that was written to and has not been closed
_RETRY_SECONDS = 60  # after a scan that a full disk or a lost cluster stopped
_RETURN_SECONDS = 10  # between looks for the files of offline songs
_RESCAN_SECONDS = 3600  # network drives report no changes


class Watcher:
    """Turns reports of changes into scans, once the files have come to rest."""

    def __init__(self, writer: Writer) -> None:
        self.open_files: set[str] = set()  # written to, and not yet closed
        self.is_starting = bool(writer.library.folders)  # its first scan is about to begin
        self._writer, self._library = writer, writer.library
        self._due: dict[str, float] = {}
        self._returned: list[str] = []
        self._rescan = 0.0

    async def run(self, scanner: Scanner) -> None:
        """Scan the whole library, and then whatever changes, for ever."""
        library, self._rescan = self._writer.library, 0.0
        mounts: dict[str, object] = {}
        with closing(Inotify(self._notice)) as inotify:
            async with asyncio.TaskGroup() as scans:
                scans.create_task(self._await_returns())
                while True:
                    before, mounts = mounts, await asyncio.to_thread(_mounts, library.folders)
                    is_watched = within(mounts)
                    if before.keys() - mounts.keys():
                        inotify.keep(is_watched)
                    paths = [folder for folder, _ in mounts.items() - before.items()]
                    paths, self._returned = [*paths, *self._returned], []
                    if time.monotonic() >= self._rescan:
                        self._rescan = time.monotonic() + _RESCAN_SECONDS
                        paths = [*mounts, *await self._writer.write(library.strays)]
                    if paths := [*sorted(paths), *filter(is_watched, self._take_due())]:
                        scans.create_task(self._scan(scanner, paths, inotify), eager_start=True)
                    self.is_starting = False
                    await asyncio.sleep(_POLL_SECONDS)

    async def _await_returns(self) -> None:
        """Nothing reports a drive that returns inside a folder, or behind a link, so look."""
        back: set[str] = set()
        while True:
            await asyncio.sleep(_RETURN_SECONDS)
            missing = await self._writer.write(self._library.missing)
            before, back = back, await asyncio.to_thread(_present, missing)
            if new := back - before:
                # Whole folders, whose watches went with the drive.
                folders = [f for f in self._library.folders if any(map(within([f]), new))]
                in_folders = within(folders)
                self._returned += [*folders, *(path for path in new if not in_folders(path))]

    def _notice(self, path: str, kind: int) -> None:
        writing = self.open_files
        if kind & flags.Q_OVERFLOW:
            self._rescan = 0
        elif self._library.inventory.exclusions.skips(path) or (
            kind & flags.ATTRIB and path in writing
        ):
            return
        elif kind & flags.MODIFY:
            self._due[path] = time.monotonic() + _STALL_SECONDS
            writing.add(path)
        else:
            self._due[path] = time.monotonic() + _QUIET_SECONDS
            writing.discard(path)

    def _take_due(self) -> list[str]:
        """Once a path is due, take those nearly due too: a move's two ends belong in one scan."""
        now = time.monotonic()
        if min(self._due.values(), default=now) >= now:
            return []
        paths = [path for path, due in self._due.items() if due < now + _POLL_SECONDS]
        for path in paths:
            del self._due[path]
            self.open_files.discard(path)
        return paths

    async def _scan(self, scanner: Scanner, paths: list[str], inotify: Inotify) -> None:
        tally = Tally(paths)
        try:
            await scanner.scan(tally, entering=inotify.watch)
        except TunehoundError as error:
            log.error("a scan stopped, and will be tried again: %s", error)
            self._due = dict.fromkeys(paths, time.monotonic() + _RETRY_SECONDS) | self._due
        if tally.changes:
            log.info("songs changed by a scan: %d", len(tally.changes))


def _present(paths: Iterable[str]) -> set[str]:
    is_folder = cache(os.path.isdir)
    return {path for path in paths if is_folder(os.path.dirname(path)) and os.path.isfile(path)}


def _mounts(folders: tuple[str, ...]) -> dict[str, object]:
    return {folder: identity(folder) for folder in folders}
