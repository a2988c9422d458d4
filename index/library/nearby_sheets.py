"""The CUE sheets that may cut a file: those in its folder, and in the folder above."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.checksums import checksum
from tunehound.index.library.cue import Image, is_sheet, read_sheet
from tunehound.index.library.files import AUDIO_SUFFIXES, Stamp

_NOTHING_THERE = errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES


class _Listing(NamedTuple):
    sheets: list[str]
    audio: list[str]
    digest: int  # of the audio files' names, by which a sheet finds its image


class NearbySheets:
    """Serves one scan. It lists a folder, or parses a sheet, again only if that has changed.

    A failing drive raises, rather than pass for a folder with no sheets.
    """

    def __init__(self, skips: Callable[[str], bool]) -> None:
        self._skips = skips
        self._list = cache(self._list_afresh)
        self._parse = cache(lambda sheet, _digest: _images(sheet))

    def sheets(self, folder: str) -> list[str]:
        """Return the sheets that may cut a folder's files, in their order of precedence."""
        folders = dict.fromkeys((folder, os.path.dirname(folder)))
        return [sheet for one in folders for sheet in self._listing(one).sheets]

    def digest(self, folder: str) -> int:
        """Return a number that changes with whatever decides how a folder's files are cut."""
        stamps = []
        for sheet in self.sheets(folder):
            with _if_there():
                stamps.append((os.fsencode(sheet), Stamp.of(os.stat(sheet))))
        return checksum(stamps, self._listing(folder).digest) if stamps else 0

    def image(self, path: str, digest: int) -> Image | None:
        """Return the tracks that the first usable sheet gives a file."""
        sheets = self.sheets(os.path.dirname(path)) if digest else []
        return next((i for s in sheets for i in self._parse(s, digest) if i.path == path), None)

    def reach(self, sheet: str) -> list[str]:
        """Return the audio files that a sheet may cut, or may have cut before it went."""
        folders = [os.path.dirname(sheet)]
        with _if_there(), os.scandir(folders[0]) as entries:
            folders += [e.path for e in entries if e.is_dir() and not self._skips(e.path)]
        return [path for folder in folders for path in self._listing(folder).audio]

    def _listing(self, folder: str) -> _Listing:
        with _if_there():
            return self._list(folder, Stamp.of(os.stat(folder)))
        return _Listing([], [], 0)

    def _list_afresh(self, folder: str, _stamp: Stamp) -> _Listing:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
        sheets = [p for p in paths if is_sheet(p) and not self._skips(p) and os.path.isfile(p)]
        audio = [p for p in paths if p.lower().endswith(AUDIO_SUFFIXES)]
        return _Listing(sheets, audio, checksum(os.fsencode("\0".join(audio))))


def _images(sheet: str) -> list[Image]:
    """A sheet that is unusable, or not ours to read, is reported under its own name."""
    try:
        return read_sheet(sheet)
    except TunehoundError as error:
        if error.code == Code.UNREADABLE and os.access(sheet, os.R_OK):
            raise
        return []


@contextmanager
def _if_there() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOTHING_THERE:
            raise
