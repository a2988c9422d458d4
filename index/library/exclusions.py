"""Which paths a scan passes over, and which stored songs are hidden for the same reasons."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterable
from fnmatch import translate
from functools import cache
from unicodedata import normalize

from tunehound.index.library.files import File, within

LITTER = (
    *("$RECYCLE.BIN", "#recycle", "@eaDir", "lost+found"),
    *("*.part", "*.partial", "*.crdownload", "*.tmp"),
)
"""What desktops, servers and unfinished downloads leave among music, beside hidden files."""

_HIDDEN_NAME = re.compile(r"\.[^.\d]")  # but neither "...And Justice for All" nor ".38 Special"


class Exclusions:
    """For one list of `exclude` patterns and one of folders. Any thread may use it."""

    def __init__(self, patterns: Collection[str], folders: Collection[str]) -> None:
        self._has_patterns, self._folders = bool(patterns), frozenset(folders)
        self._matches, self._is_litter = _matcher(patterns), _matcher(LITTER)
        self._is_watched = within(folders)
        self._excludes_folder = cache(self.excludes)

    def skips(self, path: str) -> bool:
        """Whether a scan passes over an entry of a folder, by its own name."""
        return _is_hidden(path) or self._is_litter(path) or self._matches(path)

    def excludes(self, path: str) -> bool:
        """Whether a pattern fits a path or a folder above it, as far up as the library reaches."""
        if not self._has_patterns:
            return False
        parent = path.rpartition("/")[0]
        if self._matches(path):
            return True
        at_top = not parent or (path in self._folders and not self._is_watched(parent))
        return not at_top and self._excludes_folder(parent)

    def hides(self, file: File) -> bool:
        """Whether a file's songs are kept out of every answer."""
        if not file.named and (file.video or ("/." in file.path and self.is_buried(file.path))):
            return True
        return self._has_patterns and self.excludes(file.path)

    def is_buried(self, path: str) -> bool:
        """Whether it is hidden, or in a hidden folder below the one that the user added."""
        while path and path not in self._folders:
            if _is_hidden(path):
                return True
            path = path.rpartition("/")[0]
        return False


def _is_hidden(path: str) -> bool:
    return _HIDDEN_NAME.match(os.path.basename(path)) is not None


def _matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for paths that end in one of these shell patterns, in any Unicode form.

    A pattern also fits its own text, since many a folder has a name like "Album [FLAC]".
    """
    ends = (normalize("NFC", os.path.expanduser(pattern)).strip("/") for pattern in patterns)
    either = "|".join(translate(f"*/{form}") for end in ends for form in {end, glob.escape(end)})
    match = re.compile(either or "(?!)").match
    return lambda path: match(normalize("NFC", path)) is not None
