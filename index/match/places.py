"""Where in the library a query may have been played from, and how it was changed on the way."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tunehound.index.arrays import Ints, Records, kernel
from tunehound.index.match.timeline import GAP, Timeline


class Warp(NamedTuple):
    """A turntable changes both alike; key lock changes only the speed."""

    speed: float = 1.0  # how fast the song's time passes
    pitch: float = 1.0  # the ratio of its frequencies

    def rounded(self, speed_slack: float, pitch_slack: float) -> Warp:
        """Take a speed or a pitch that is this near to 1 as unchanged."""
        pairs = zip(self, (speed_slack, pitch_slack), strict=True)
        return Warp(*(1.0 if abs(ratio - 1) < slack else ratio for ratio, slack in pairs))


UNCHANGED = Warp()


class Place(NamedTuple):
    """One song of a timeline, and how a query lies on it."""

    timeline: Timeline
    slot: int
    start: float  # the timeline's frame at which the query starts, which may be before the song
    warp: Warp = UNCHANGED

    @classmethod
    def of(cls, timeline: Timeline, record: np.void) -> Place:
        slot, start, *warp = record.item()
        return cls(timeline, slot, start, Warp(*warp))

    @property
    def song_frames(self) -> tuple[int, int]:
        """The timeline's frames at which its song begins and ends."""
        first, after = self.timeline.starts[self.slot : self.slot + 2].tolist()
        return first, after - GAP

    def records(self) -> Records:
        return np.array([(self.slot, self.start, *self.warp)], PLACE)


PLACE = np.dtype([("slot", "i8"), ("start", "f8"), ("speed", "f8"), ("pitch", "f8")], align=True)
"""Places in bulk, all in one timeline."""

NOWHERE: Records = np.zeros(0, PLACE)


def at(starts: ArrayLike, speeds: ArrayLike = 1, pitches: ArrayLike = 1) -> Records:
    """Return places that have yet to be given a song."""
    places = np.zeros(np.size(starts), PLACE)
    places["start"], places["speed"], places["pitch"] = starts, speeds, pitches
    return places


def join(groups: Sequence[Records]) -> Records:
    return np.concatenate(groups, dtype=PLACE)  # naming the type saves numpy from working it out


def in_songs(places: Records, timeline: Timeline, frames: int) -> Records:
    """Return each place once for every song that a query of this length would overlap there."""
    return _in_songs(places, timeline.starts, frames)


@kernel
def _in_songs(places: Records, starts: Ints, frames: int) -> Records:
    found, count = np.empty(len(places) * (2 * frames // GAP + 2), places.dtype), 0
    for place in places:
        slot = max(0, int(np.searchsorted(starts, int(place.start) + GAP, "right")) - 1)
        while slot < len(starts) - 1 and starts[slot] < place.start + frames * place.speed:
            found[count] = place
            found[count].slot, slot, count = slot, slot + 1, count + 1
    return found[:count]
