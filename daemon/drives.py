"""Threads for each drive, so that one that hangs holds up only those who ask for its files."""

import asyncio
import os
import re
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePath

_MOUNTS = Path("/proc/self/mounts")
_THREADS_A_DRIVE = 4
_MOST_LINKS = 40  # as many as Linux follows


class Drives:
    """Even to read a link is to ask its drive, so each is read on that drive's own threads."""

    def __init__(self) -> None:
        self._threads = defaultdict[str, ThreadPoolExecutor](
            lambda: ThreadPoolExecutor(_THREADS_A_DRIVE, "download")
        )

    def close(self) -> None:
        for threads in self._threads.values():
            threads.shutdown(wait=False, cancel_futures=True)

    async def run[Result](self, path: str, work: Callable[[], Result]) -> Result:
        """Do some work on the threads of the drive to which a path leads."""
        for _ in range(_MOST_LINKS):
            threads = self._threads[drive := _mount_point(path)]
            if not (onward := await asyncio.wrap_future(threads.submit(_past_link, path, drive))):
                break
            path = onward
        return await asyncio.wrap_future(threads.submit(work))


def _mount_point(path: str) -> str:
    """Name a path's drive from the kernel's table: asking the drive itself could hang."""
    table = os.fsdecode(_MOUNTS.read_bytes())
    escaped = (line.split(" ")[1] for line in table.split("\n") if line)
    points = (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), text) for text in escaped)
    return max((point for point in points if path.startswith(point + "/")), key=len, default="/")


def _past_link(path: str, drive: str) -> str | None:
    """Return the path with its first link replaced, if it has one. No other drive is touched."""
    folder, names = drive, PurePath(path).relative_to(drive).parts
    for place, name in enumerate(names):
        with suppress(OSError):
            target = os.readlink(os.path.join(folder, name))
            return "/" + os.path.normpath(Path(folder, target, *names[place + 1 :])).lstrip("/")
        folder = os.path.join(folder, name)
    return None
