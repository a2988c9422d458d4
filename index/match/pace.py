"""Which searches run at each look. The larger the library, the less often the costly ones do."""

from typing import NamedTuple

from tunehound.index.match.index import Index

SECOND = 32  # frames, near enough
_COSTLY_FRAMES = 3.5e7  # in a library this large, a query must double in length between full scans
_VAST_FRAMES = 1.3e9  # and in one this large, every search runs half as often and starts later


class Effort(NamedTuple):
    shortlist: bool
    scan: bool  # of the segments that have a shortlist; the others are scanned at every look
    altered: bool  # at other speeds


UTMOST = Effort(True, True, True)


class Pace:
    def __init__(self) -> None:
        self._last = [0] * len(UTMOST)  # the frames that had been heard when each search last ran

    def effort(self, index: Index, heard: int, length: int) -> Effort:
        """Decide for a look at the last `length` of all the frames that have been `heard`.

        A search is due once the excerpt is some factor longer than the part that it has seen.
        """
        growth = 1 + index.frames / _COSTLY_FRAMES
        vastness = 1 + index.frames / _VAST_FRAMES
        factors = 1.15 * vastness, growth, min(1.35 * growth, 1.8) * vastness
        least = (seconds * SECOND * vastness for seconds in (0.75, 1, 1.4))  # as if it saw these
        seen = (length - (heard - last) for last in self._last)
        due = Effort(
            *(length >= f * max(a, b) for f, a, b in zip(factors, least, seen, strict=True))
        )
        self._last = [heard if now else last for now, last in zip(due, self._last, strict=True)]
        return due
