"""How often the costly searches run. The larger the library, the less often."""

from typing import NamedTuple

from tunehound.index.match.index import Index

_SECOND = 32  # frames, near enough
_COSTLY_FRAMES = 5e7  # in a library this large, a query must double in length between full scans


class Effort(NamedTuple):
    scan: bool  # segments that have a shortlist too; the others are scanned at every look
    altered: bool  # try other speeds


UTMOST = Effort(scan=True, altered=True)


class Pace:
    def __init__(self) -> None:
        self._scanned = self._altered = 0  # frames heard at the last of each

    def effort(self, index: Index, heard: int, length: int) -> Effort:
        """Decide for a look at the last `length` of all the frames that have been `heard`."""
        growth = 1 + index.frames / _COSTLY_FRAMES
        scan = self._is_due(heard, length, self._scanned, growth, _SECOND)
        altered = self._is_due(heard, length, self._altered, min(1.35 * growth, 2), 1.5 * _SECOND)
        self._scanned = heard if scan else self._scanned
        self._altered = heard if altered else self._altered
        return Effort(scan, altered)

    @staticmethod
    def _is_due(heard: int, length: int, last: int, growth: float, least: float) -> bool:
        """A search costs as its length does, so enough of that length must be new."""
        return length >= growth * max(least, length - (heard - last))
