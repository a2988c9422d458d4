"""Songs laid end to end on one line of frames, with their points by time and by frequency."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Ints, kernel
from tunehound.index.match.points import CELLS, TIMES, cell_of, grade_of, time_of, word

GAP = 256  # empty frames before each song; a longer query may hear the end of the one before
ROW = TIMES  # frames that share an entry of `rows`; a point's time counts within them
BLOCK = 1 << 15  # frames whose votes fit in the processor's nearest cache
BANDS = CELLS // 2  # votes are cast on pairs of cells


class Timeline(NamedTuple):
    """The arrays that a search reads. A slot is one analysis's position among them."""

    sounds: Ints  # by slot
    starts: Ints  # by slot, the frame at which its song starts; and last, the line's length
    points: Ints  # words, in order of time
    rows: Ints  # where the points of each ROW frames begin
    postings: Ints  # by block and then band: the frames, within the block, of the points there
    bounds: Ints  # where the postings of each block and band begin

    @property
    def frames(self) -> int:
        return int(self.starts[-1])


def lay_out(songs: Mapping[int, bytes]) -> Timeline:
    """Lay out the packed points of some sounds."""
    words = np.frombuffer(b"".join(songs.values()), "<u2")
    ends = np.cumsum([len(packed) // 2 for packed in songs.values()], dtype=np.int64)
    starts, points, rows = _by_time(words, ends)
    return Timeline(np.array(list(songs), np.int64), starts, points, rows, *_by_band(points, rows))


@kernel
def _by_time(words: Ints, ends: Ints) -> tuple[Ints, Ints, Ints]:
    starts, first = np.full(len(ends) + 1, GAP, np.int64), 0
    for slot, end in enumerate(ends):
        starts[slot + 1] = starts[slot] + GAP + 1
        for packed in words[first:end]:
            starts[slot + 1] += time_of(packed)
        first = end
    points, rows = np.empty(len(words), np.uint16), np.zeros(starts[-1] // ROW + 2, np.int32)
    count = first = 0
    for slot, end in enumerate(ends):
        frame = starts[slot]
        for packed in words[first:end]:
            frame += time_of(packed)
            if cell_of(packed):
                points[count] = word(frame % ROW, grade_of(packed), cell_of(packed))
                rows[frame // ROW + 1] += 1
                count += 1
        first = end
    return starts, points[:count], np.cumsum(rows).astype(np.int32)


@kernel
def _by_band(points: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """A counting sort. Points of the lowest grade are too seldom heard to be worth a vote."""
    bounds = np.zeros(-(-len(rows) * ROW // BLOCK) * BANDS + 1, np.int32)
    for row in range(len(rows) - 1):
        for point in points[rows[row] : rows[row + 1]]:
            bounds[row * ROW // BLOCK * BANDS + cell_of(point) // 2 + 1] += grade_of(point) > 0
    bounds = np.cumsum(bounds).astype(np.int32)
    postings, cursors = np.empty(bounds[-1], np.uint16), bounds.copy()
    for row in range(len(rows) - 1):
        for point in points[rows[row] : rows[row + 1]]:
            if grade_of(point):
                place = row * ROW // BLOCK * BANDS + cell_of(point) // 2
                postings[cursors[place]] = row * ROW % BLOCK + time_of(point)
                cursors[place] += 1
    return postings, bounds
