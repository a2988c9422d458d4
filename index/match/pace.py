"""Which searches run at each look. The larger the library, the less often the costly ones do."""

from typing import NamedTuple

from tunehound.index.match.index import Index
from tunehound.index.match.tuning import TUNING


class Effort(NamedTuple):
    shortlist: bool = False  # or a scan, of a segment that is too small to have one
    scan: bool = False  # of the segments that have a shortlist
    changed: bool = False  # at other speeds and pitches


UTMOST = Effort(True, True, True)


class Pace:
    """Remembers when each search last ran."""

    def __init__(self) -> None:
        self._last = [0] * len(UTMOST)  # the frames that had been heard then

    def effort(self, index: Index, heard: int) -> Effort:
        """A search is due once the frames heard are some factor more than it last saw."""
        growth = 1 + index.frames / TUNING.costly_frames
        vastness = 1 + index.frames / TUNING.vast_frames
        least, most = TUNING.changed_factor
        factors = TUNING.shortlist_factor * vastness, growth, min(least * growth, most) * vastness
        seen = (
            max(headstart * vastness, last)
            for headstart, last in zip(TUNING.headstarts, self._last, strict=True)
        )
        due = Effort(*(heard >= f * frames for f, frames in zip(factors, seen, strict=True)))
        self._last = [heard if now else last for now, last in zip(due, self._last, strict=True)]
        return due
