"""A user's file, read so that a failing drive is never taken for a damaged file."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, FileIO
from typing import Any

from tunehound.index.errors import Code, TunehoundError, unreadable


class _Watched(FileIO):
    """Ends at a failed read, and keeps the error: parsers swallow errors, or call them damage."""

    error: OSError | None = None

    def readinto(self, buffer: Any) -> int | None:
        try:
            return 0 if self.error else super().readinto(buffer)
        except OSError as error:
            self.error = error
            return 0


class Source(BufferedReader):
    """An open file with no name, so that parsers judge it by its content."""

    raw: _Watched
    name = ""

    def check(self) -> None:
        """Raise if a read has failed."""
        if self.raw.error:
            raise unreadable(self.raw.error)


@contextmanager
def open_source(path: str | os.PathLike[str]) -> Iterator[Source]:
    """Open a file. If a read fails, that error replaces whatever was made of the file."""
    try:
        source = Source(_Watched(path))
    except OSError as error:
        raise unreadable(error) from None
    with source:
        try:
            yield source
        except MemoryError:
            raise TunehoundError(Code.UNREADABLE, "cannot read it: out of memory") from None
        except TunehoundError:
            source.check()
            raise
        source.check()


def is_empty(source: Source) -> bool:
    status = os.fstat(source.fileno())
    return stat.S_ISREG(status.st_mode) and not status.st_size
