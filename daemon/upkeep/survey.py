"""The first half of a scan: what is on the disk at some paths. It runs on a disk thread."""

import errno
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache

from tunehound.daemon.upkeep.inotify import identity
from tunehound.index.errors import Code, TunehoundError, unreadable
from tunehound.index.library.cue import is_sheet, read_sheet
from tunehound.index.library.files import Sighting, walk
from tunehound.index.library.library import Library
from tunehound.index.library.nearby_sheets import NearbySheets

ABSENT = errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL
"""There is no file to read."""


class Survey:
    """A user who `asked` for the roots gets those that are files even if they were removed."""

    def __init__(self, library: Library, roots: Collection[str], asked: bool) -> None:
        self.roots, self.asked = list(roots), asked
        self.insist: set[str] = set()
        self.found: dict[str, Sighting] = {}
        self.failures: dict[str, TunehoundError] = {}
        self.folders: dict[str, object] = {}  # those of the roots, with their identities
        self._library, self._exclusions = library, library.inventory.exclusions
        self.sheets = NearbySheets(self._exclusions.skips)

    def take(self, entering: Callable[[str], None]) -> None:
        """Walk the roots, and the sheets and images that go with them."""
        excluded = {root for root in self.roots if self._exclusions.excludes(root)}
        if self.asked:
            refusal = TunehoundError(Code.BAD_USAGE, "it matches a pattern in `exclude`")
            self.failures |= dict.fromkeys(excluded, refusal)
        roots = [root for root in self.roots if root not in excluded]
        self.folders = {root: identity(root) for root in roots if os.path.isdir(root)}
        self.insist = set(roots if self.asked else ())
        companions = [c for root in roots if root not in self.folders for c in self._with(root)]
        self.roots = list(dict.fromkeys([*roots, *companions]))
        digest = cache(self.sheets.digest)
        for path, outcome in walk(self.roots, self._exclusions.skips, entering):
            try:
                if isinstance(outcome, OSError):
                    raise outcome
                self.found[path] = Sighting(outcome, digest(path.rpartition("/")[0] or "/"))
            except OSError as error:
                if (
                    error.errno not in ABSENT
                    or path in self.insist
                    or path in self._library.folders
                ):
                    self.failures[path] = unreadable(error)
        for folder in self.folders.keys() & set(self._library.folders):
            if _is_empty(folder) and self._library.has_songs_in(folder):
                message = "it is empty, but held songs; is its drive mounted?"
                self.failures[folder] = TunehoundError(Code.NOT_FOUND, message)

    def vanished(self) -> list[str]:
        """Return the folders that have been unmounted or replaced since they were walked."""
        return [folder for folder, was in self.folders.items() if identity(folder) != was]

    def _with(self, path: str) -> Iterator[str]:
        """A sheet and its image are scanned together, whichever was named or has changed."""
        with suppress(OSError, TunehoundError):  # the path's own failure is reported
            if not is_sheet(path):
                sheets = self.sheets.sheets(os.path.dirname(path))
                if self.asked:
                    stem = os.path.splitext(path)[0]
                    sheets = [sheet for sheet in sheets if sheet[:-4] in (stem, path)]
                    self.insist.update(sheets)
                yield from sheets
                return
            near = [audio for audio in self.sheets.reach(path) if not self._exclusions.skips(audio)]
            yield from filter(self._library.covers, near)
            if self.asked:
                images = [image.path for image in read_sheet(path) if image.path in near]
                self.insist.update(images)
                yield from images


def _is_empty(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return next(entries, None) is None
    return False
