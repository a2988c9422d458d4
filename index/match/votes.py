"""Finding places worth a closer look: single points vote for the frame at which the query starts.

Pairs of points are not hashed, as they are elsewhere: a pair survives noise far less often.
"""

import numpy as np

from tunehound.index.arrays import Floats, Ints, Records, f32, i32, kernel, u16, u32
from tunehound.index.match import places
from tunehound.index.match.points import CELLS, cell_of, time_of
from tunehound.index.match.timeline import BANDS, BLOCK, GAP, ROW, Timeline

PIECE = 128  # frames that put forward one start
_PER_SONG = 4  # or a song that loops would crowd out its rivals


def scan(timeline: Timeline, voters: Records, count: int) -> Records:
    """The paper's search of the whole database. Returns the best places, a few at most a song."""
    peaks, first = _scan(timeline.postings, timeline.bounds, voters)
    return places.at(_best(peaks, first, timeline.starts, count))


def align(
    timeline: Timeline, voters: Records, windows: Records, speeds: Floats, pivot: float, count: int
) -> Records:
    """Find how a query lies best in each window, at one of these speeds; return the best of those.

    A window is a place with a pitch. The query's frame `pivot` lies within PIECE of its start.
    """
    found = windows.copy()
    heights = _align(timeline.points, timeline.rows, voters, found, speeds, pivot)
    return found[np.argsort(-heights, kind="stable")[:count]]


@kernel
def _scan(postings: Ints, bounds: Ints, voters: Records) -> tuple[Ints, int]:
    """Return each piece's peak, and the frame of the first, which lies before the timeline.

    Counts a block at a time. Votes that fall before a block are carried back, so go backward.
    """
    bands = np.minimum((voters["pitch"] + 0.5).astype(np.int64) // 2, BANDS - 1)
    order = np.argsort(bands)
    bands, frames, blocks = bands[order], voters["frame"][order], (len(bounds) - 1) // BANDS
    margin = (frames.max() // PIECE + 1) * PIECE if len(frames) else 0
    counts, carried = np.zeros(margin + BLOCK + 2, np.uint8), np.zeros(margin + 2, np.uint8)
    peaks = np.zeros((margin + blocks * BLOCK) // PIECE, np.int32)
    for block in range(blocks - 1, -1, -1):
        counts[:] = 0
        counts[BLOCK:] = carried
        own = bounds[block * BANDS :]
        for i in range(len(frames)):
            shifted = counts[margin - frames[i] :]
            for frame in postings[own[bands[i]] : own[bands[i] + 1]]:
                shifted[frame] += 1
        for piece in range(margin // PIECE if block else 0, (margin + BLOCK) // PIECE):
            peaks[block * BLOCK // PIECE + piece] = _peak(counts[piece * PIECE :])
        carried[:] = counts[: margin + 2]
    return peaks, -margin


@kernel
def _align(
    points: Ints, rows: Ints, voters: Records, windows: Records, speeds: Floats, pivot: float
) -> Ints:
    heights = np.zeros(len(windows), np.int32)
    if not len(voters):
        return heights
    order = np.argsort(voters["pitch"])
    times = (voters["frame"][order] - pivot).astype(np.float32)
    # A song's point meets the voters within a cell of it, which lie between two of these bounds.
    bounds = np.searchsorted(voters["pitch"][order], np.arange(-2, 4 * CELLS) / 2)
    before = int(max(0, -times.min()) * speeds.max()) + 2
    after = int(max(0, times.max()) * speeds.max()) + 2
    margin = before + after + ROW
    counts, pairs = np.zeros(PIECE + 2 * margin + 2, np.uint8), np.empty((2, 1 << 14), np.float32)
    for i, window in enumerate(windows):
        first, met, doubled = int(window.start), 0, f32(2 * window.pitch)
        last_row = min((first + PIECE + after) // ROW + 1, len(rows) - 1)
        for row in range(max(0, (first - before) // ROW), last_row):
            for point in points[rows[row] : rows[row + 1]]:
                half_cell = u32(f32(cell_of(point)) * doubled + f32(0.5))
                low = bounds[half_cell]
                for voter in range(low, min(bounds[half_cell + 4], low + pairs.shape[1] - met)):
                    pairs[0, u32(met)] = row * ROW + time_of(point) - first + margin + 0.5
                    pairs[1, u32(met)], met = times[u32(voter)], met + 1
        heights[i] = -1
        for speed in speeds:
            counts[:] = 0
            for j in range(met):
                counts[u32(i32(pairs[0, j] - pairs[1, j] * speed))] += 1
            height, place = divmod(_peak(counts[margin:]), PIECE)
            if height > heights[i]:
                heights[i], window.speed = height, speed
                window.start = first + place + 1 - pivot * speed
    return heights


@kernel
def _peak(counts: Ints) -> int:
    """Return the best three frames in a piece, by the first, and how far they top its mean.

    Both are in one number, height × PIECE + place, so that one vectorised maximum finds them.
    """
    top = total = u16(0)
    for i in range(PIECE):
        votes = u16(u16(counts[i]) + u16(counts[i + 1]) + u16(counts[i + 1]) + u16(counts[i + 2]))
        top = max(top, u16(min(votes, u16(511)) * u16(PIECE) + u16(i)))
        total = u16(total + counts[i])
    height = 8 * (top // PIECE) - total // 4
    return max(height, 0) * PIECE + top % PIECE


@kernel
def _best(peaks: Ints, origin: int, starts: Ints, count: int) -> Ints:
    pieces = np.full((len(starts) - 1, _PER_SONG), -1, np.int64)
    heights, first = np.zeros(pieces.shape, np.int32), 0
    for slot in range(len(pieces)):
        end = (starts[slot + 1] - GAP - origin) // PIECE + (slot == len(pieces) - 1)
        own, weakest, least = heights[slot], 0, PIECE
        for i, peak in enumerate(peaks[first:end]):
            if peak >= least:
                pieces[slot, weakest], own[weakest] = first + i, peak // PIECE
                lowest = 1 << 30
                for other in range(_PER_SONG):
                    lowest = min(lowest, own[other] * _PER_SONG + other)
                weakest, least = lowest % _PER_SONG, (lowest // _PER_SONG + 1) * PIECE
        first = end
    flat, levels = heights.ravel(), np.bincount(heights.ravel(), minlength=2)
    bar, above = len(levels) - 1, 0
    while bar > 1 and above + levels[bar] < count:
        bar, above = bar - 1, above + levels[bar]
    chosen = np.concatenate((pieces.ravel()[flat > bar], pieces.ravel()[flat == bar]))[:count]
    return origin + chosen * PIECE + peaks[chosen] % PIECE + 1
