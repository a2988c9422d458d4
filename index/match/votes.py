"""Finding places worth a closer look: single points vote for the frame at which the query starts.

Pairs of points are not hashed, as they are elsewhere: a pair survives noise far less often.
"""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Ints, Records, kernel, u16, u32
from tunehound.index.match.timeline import BANDS, BLOCK, GAP, ROW, Timeline

PIECE = 128  # frames that put forward one start
_PER_SONG = 4  # or a song that loops would crowd out its rivals


class Voters(NamedTuple):
    """A query's points as they would lie in a song, in order of band."""

    frames: Ints
    bands: Ints


def voters(points: Records, speed: float) -> Voters:
    """Undo the speed at which the query was played."""
    bands = np.minimum((points["pitch"] / speed + 0.5).astype(np.int64) // 2, BANDS - 1)
    order = bands.argsort(kind="stable")
    return Voters((points["frame"][order] * speed + 0.5).astype(np.int64), bands[order])


def scan(timeline: Timeline, query: Voters, count: int) -> Ints:
    """The paper's search of the whole database. Returns the best starts, a few at most a song."""
    peaks = _scan(timeline.postings, timeline.bounds, *query)
    return _best(peaks, timeline.starts, count)


def align(timeline: Timeline, query: Voters, earliest: Ints, count: int) -> Ints:
    """Find the best start within PIECE frames of each `earliest`; return the best of those."""
    peaks = _align(timeline.points, timeline.rows, earliest, *query)
    best = peaks.argsort(kind="stable")[-count:]
    return earliest[best] + peaks[best] % PIECE


@kernel
def _scan(postings: Ints, bounds: Ints, frames: Ints, bands: Ints) -> Ints:
    """Count a block at a time. Votes that fall before a block are carried back, so go backward."""
    blocks = (len(bounds) - 1) // BANDS
    margin = (frames.max() // PIECE + 1) * PIECE if len(frames) else 0
    counts, carried = np.zeros(margin + BLOCK + 2, np.uint8), np.zeros(margin + 2, np.uint8)
    peaks = np.zeros(blocks * BLOCK // PIECE, np.int32)
    for block in range(blocks - 1, -1, -1):
        counts[:] = 0
        counts[BLOCK:] = carried
        own = bounds[block * BANDS :]
        for i in range(len(frames)):
            shifted = counts[margin - frames[i] :]
            for frame in postings[own[bands[i]] : own[bands[i] + 1]]:
                shifted[frame] += 1
        for piece in range(BLOCK // PIECE):
            peaks[block * BLOCK // PIECE + piece] = _peak(counts[margin + piece * PIECE :])
        carried[:] = counts[: margin + 2]
    return peaks


@kernel
def _align(points: Ints, rows: Ints, earliest: Ints, frames: Ints, bands: Ints) -> Ints:
    peaks = np.zeros(len(earliest), np.int32)
    if not len(frames):
        return peaks
    bounds = np.searchsorted(bands, np.arange(BANDS + 1))
    soonest = frames.min()
    latest = frames.max()
    margin = latest - soonest + ROW
    counts = np.zeros(PIECE + 2 * margin + 2, np.uint8)
    for i, first in enumerate(earliest):
        counts[:] = 0
        last_row = min((first + PIECE + latest) // ROW + 1, len(rows) - 1)
        for row in range(max(0, (first + soonest) // ROW), last_row):
            for point in points[rows[row] : rows[row + 1]]:
                place, band = row * ROW + (point >> 12) - first + margin, (point & 1023) // 2
                for frame in frames[bounds[band] : bounds[band + 1]]:
                    counts[u32(place - frame)] += 1
        peaks[i] = _peak(counts[margin:])
    return peaks


@kernel
def _peak(counts: Ints) -> int:
    """Return the best start in a piece, with how far its votes stand above the piece's mean.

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
def _best(peaks: Ints, starts: Ints, count: int) -> Ints:
    pieces = np.full((len(starts) - 1, _PER_SONG), -1, np.int64)
    heights = np.zeros(pieces.shape, np.int32)
    for slot in range(len(pieces)):
        first, end = (starts[slot] - GAP) // PIECE, (starts[slot + 1] - GAP) // PIECE
        own, weakest, least = heights[slot], 0, PIECE
        for i, peak in enumerate(peaks[first:end]):
            if peak >= least:
                pieces[slot, weakest], own[weakest] = first + i, peak // PIECE
                lowest = 1 << 30
                for other in range(_PER_SONG):
                    lowest = min(lowest, own[other] * _PER_SONG + other)
                weakest, least = lowest % _PER_SONG, (lowest // _PER_SONG + 1) * PIECE
    flat, levels = heights.ravel(), np.bincount(heights.ravel(), minlength=2)
    bar, above = len(levels) - 1, 0
    while bar > 1 and above + levels[bar] < count:
        bar, above = bar - 1, above + levels[bar]
    chosen = np.concatenate((pieces.ravel()[flat > bar], pieces.ravel()[flat == bar]))[:count]
    return chosen * PIECE + peaks[chosen] % PIECE
