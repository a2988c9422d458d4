"""Linux's reports of changes in folders, delivered on the event loop.

The portable wrappers report a `chmod` as a write, and so cannot tell when a file is whole.
"""

import asyncio
import errno
import logging
import os
from collections.abc import Callable
from contextlib import suppress

from inotify_simple import INotify, flags

log = logging.getLogger(__name__)

_WRITTEN = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
_NAMED = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO


def identity(folder: str) -> tuple[int, int] | None:
    """Return a folder's device and inode, which change with a mount."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Inotify:
    def __init__(self, notice: Callable[[str, int], None]) -> None:
        """`notice` gets a path and its flags; Q_OVERFLOW, for lost reports, has no path."""
        self._notice, self._loop = notice, asyncio.get_running_loop()
        self._folders: dict[int, str] = {}
        self._warned = False
        try:
            self._reports = INotify(nonblocking=True)
            self._loop.add_reader(self._reports, self._read)
        except OSError:
            self._reports = None
            log.warning("cannot watch any folder: raise fs.inotify.max_user_instances")

    def watch(self, folder: str) -> None:
        """Report changes to a folder's own entries. Any thread may call it, and call it again."""
        if not (reports := self._reports):
            return
        try:
            watch = reports.add_watch(folder, _WRITTEN | _NAMED)
        except OSError as error:
            if error.errno == errno.ENOSPC and not self._warned:
                self._warned = True
                log.warning("cannot watch %r and others: raise fs.inotify.max_user_watches", folder)
            return
        # A folder keeps its first name for as long as that leads to it: this may be a link.
        if identity(self._folders.setdefault(watch, folder)) != identity(folder):
            self._folders[watch] = folder

    def keep(self, wanted: Callable[[str], bool]) -> None:
        """Stop watching the folders that fail a test."""
        for watch, folder in list(self._folders.items()):
            if not wanted(folder):
                with suppress(OSError):  # it has gone, and taken its watch along
                    self._reports.rm_watch(watch)

    def close(self) -> None:
        reports, self._reports = self._reports, None
        if reports:
            self._loop.remove_reader(reports)
            reports.close()

    def _read(self) -> None:
        for watch, kind, _, name in self._reports.read(timeout=0):
            if kind & flags.Q_OVERFLOW:
                self._notice("", kind)
            elif folder := self._folders.get(watch):
                if kind & flags.IGNORED:
                    del self._folders[watch]
                self._notice(os.path.join(folder, name) if name else folder, kind)
