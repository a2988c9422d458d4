"""How scans are going, and which of them reports each change."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from tunehound.index.errors import TunehoundError
from tunehound.index.library.files import within
from tunehound.index.library.inventory import Changes


class Tally:
    """One scan of some files and folders, which a user may have `asked` for."""

    def __init__(self, roots: Collection[str], *, asked: bool = False) -> None:
        self.roots, self.asked, self.covers = roots, asked, within(roots)
        self.done = self.total = 0
        self.changes: Changes = []
        self.failures: dict[str, TunehoundError] = {}


class Tallies:
    """The scans under way. A user's scan takes the credit for the daemon's own, where they meet."""

    def __init__(self) -> None:
        self._tallies: list[Tally] = []

    def largest(self) -> Tally | None:
        return max(self._tallies, key=lambda tally: tally.total, default=None)

    @contextmanager
    def counting(self, tally: Tally) -> Iterator[None]:
        self._tallies.append(tally)
        for other in self._tallies:
            if tally.asked and not other.asked:
                changes, other.changes = other.changes, []
                self.record(other, changes)
        try:
            yield
        finally:
            self._tallies.remove(tally)

    def record(self, maker: Tally, changes: Changes) -> None:
        for change, song in changes:
            told = {t for t in self._tallies if t.asked and (t is maker or t.covers(song.path))}
            for tally in told or [maker]:
                tally.changes.append((change, song))
