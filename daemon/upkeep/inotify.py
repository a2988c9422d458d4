"""Linux's reports of changes in folders, delivered on the event loop.

The portable wrappers report a `chmod` as a write, and so cannot tell when a file is whole.
"""

import asyncio
import ctypes
import errno
import logging
import os
import struct
from collections.abc import Callable
from enum import IntFlag

log = logging.getLogger(__name__)

_LIBC = ctypes.CDLL(None, use_errno=True)
_HEADER = struct.Struct("iIII")  # watch, kind, cookie, bytes of the name that follows


class Kind(IntFlag):
    """The values of inotify(7)."""

    MODIFY = 0x2
    ATTRIB = 0x4
    CLOSE_WRITE = 0x8
    MOVED_FROM = 0x40
    MOVED_TO = 0x80
    CREATE = 0x100
    DELETE = 0x200
    UNMOUNT = 0x2000
    OVERFLOW = 0x4000  # reports were lost; it comes with no path
    IGNORED = 0x8000  # the watch has ended


_ASKED = sum(kind for kind in Kind if kind < Kind.UNMOUNT)  # the others come unasked


def identity(folder: str) -> tuple[int, int] | None:
    """Return a folder's device and inode, which change with a mount."""
    try:
        status = os.stat(folder)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Inotify:
    def __init__(self, notice: Callable[[str, Kind], None]) -> None:
        self._notice, self._loop = notice, asyncio.get_running_loop()
        self._folders: dict[int, str] = {}
        self._descriptor: int = _LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._warned = False
        if self._descriptor < 0:
            log.warning("cannot watch any folder: raise fs.inotify.max_user_instances")
        else:
            self._loop.add_reader(self._descriptor, self._read)

    def watch(self, folder: str) -> None:
        """Report changes to a folder's own entries. Any thread may call it, and call it again."""
        watch = _LIBC.inotify_add_watch(self._descriptor, os.fsencode(folder), _ASKED)
        if watch >= 0:
            # A folder keeps its first name for as long as that leads to it: this may be a link.
            if identity(self._folders.setdefault(watch, folder)) != identity(folder):
                self._folders[watch] = folder
        elif ctypes.get_errno() == errno.ENOSPC and not self._warned:
            self._warned = True
            log.warning("cannot watch %r and others: raise fs.inotify.max_user_watches", folder)

    def keep(self, wanted: Callable[[str], bool]) -> None:
        """Stop watching the folders that fail a test."""
        for watch, folder in list(self._folders.items()):
            if not wanted(folder):
                _LIBC.inotify_rm_watch(self._descriptor, watch)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            self._loop.remove_reader(descriptor)
            os.close(descriptor)

    def _read(self) -> None:
        reports, end = os.read(self._descriptor, 1 << 16), 0
        while end < len(reports):
            watch, kind, _, length = _HEADER.unpack_from(reports, end)
            end += _HEADER.size + length
            name = os.fsdecode(reports[end - length : end].rstrip(b"\0"))
            if kind & Kind.OVERFLOW:
                self._notice("", Kind.OVERFLOW)
            elif folder := self._folders.get(watch):
                if kind & Kind.IGNORED:
                    del self._folders[watch]
                self._notice(os.path.join(folder, name) if name else folder, Kind(kind))
