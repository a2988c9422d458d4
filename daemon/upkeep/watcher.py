"""Watching the library's folders, and scanning what changes in them."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from tunehound.daemon.upkeep.scanner import Scanner, Tally
from tunehound.index.errors import TunehoundError
from tunehound.index.library.files import within

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_QUIET_SECONDS = 1  # after a change, before it is scanned
_STALL_SECONDS = 60  # likewise, for a file that was written to and has not been closed
_RESCAN_SECONDS = 3600  # network drives report no changes
_NOTICED = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileClosedEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]

_Identity = tuple[int, int] | None  # a folder's device and inode, which change with a mount


class Watcher(events.FileSystemEventHandler):
    def __init__(
        self,
        scanner: Scanner,
        folders: Callable[[], Collection[str]],
        excluded: Callable[[str], bool],
    ) -> None:
        self._scanner, self._folders, self._excluded = scanner, folders, excluded
        self._loop = asyncio.get_running_loop()
        self._observer = Observer()
        self._watches: dict[str, tuple[_Identity, ObservedWatch | None]] = {}
        self._due: dict[str, float] = {}
        self._writing = scanner.writing

    async def run(self) -> None:
        """Scan every folder, and then whatever changes, for ever."""
        self._observer, self._watches = Observer(), {}
        self._observer.start()
        rescan = time.monotonic() + _RESCAN_SECONDS
        try:
            async with asyncio.TaskGroup() as scans:
                while True:
                    folders, now = self._folders(), time.monotonic()
                    paths = await asyncio.to_thread(self._rewatch, folders)
                    if now > rescan:
                        paths, rescan = list(folders), now + _RESCAN_SECONDS
                    for path in [path for path, due in self._due.items() if due < now]:
                        del self._due[path]
                        self._writing.discard(path)
                        paths.append(path)
                    if paths := list(filter(within(folders), paths)):
                        scans.create_task(self._scan(paths))
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Called on the observer's thread."""
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._notice, event)

    def _notice(self, event: events.FileSystemEvent) -> None:
        unfinished = isinstance(event, events.FileModifiedEvent)
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if not self._is_excluded(path):
                self._due[path] = time.monotonic() + (
                    _STALL_SECONDS if unfinished else _QUIET_SECONDS
                )
                (self._writing.add if unfinished else self._writing.discard)(path)

    def _is_excluded(self, path: str) -> bool:
        while path and path not in self._watches:
            if self._excluded(path):
                return True
            path = path.rpartition("/")[0]
        return False

    def _rewatch(self, folders: Collection[str]) -> list[str]:
        """Watch the folders that are new, remounted or gone, and return them."""
        identities = {folder: _identity(folder) for folder in folders}
        for folder, (identity, watch) in list(self._watches.items()):
            if folder not in identities or identities[folder] != identity:
                del self._watches[folder]
                if watch:
                    self._observer.unschedule(watch)
        fresh = [folder for folder in folders if folder not in self._watches]
        for folder in fresh:
            self._watches[folder] = identities[folder], None
            try:
                watch = self._observer.schedule(self, folder, recursive=True, event_filter=_NOTICED)
                self._watches[folder] = identities[folder], watch
            except OSError as error:
                log.warning("cannot watch %r: %s", folder, error.strerror)
        return fresh

    async def _scan(self, paths: list[str]) -> None:
        tally = Tally()
        try:
            await self._scanner.scan(paths, tally)
        except TunehoundError as error:
            log.error("a scan stopped: %s", error)
        if tally.changes:
            log.info("a scan changed %d songs", len(tally.changes))


def _identity(folder: str) -> _Identity:
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino
