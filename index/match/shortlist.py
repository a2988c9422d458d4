"""The faiss shortlist: windows of a timeline whose frequencies are like the query's.

A window's vector is the coarsest level of a pyramid, its histogram over frequency alone.
"""

from typing import Any

import faiss
import numpy as np

from tunehound.index.arrays import Floats, Ints, Records, f32, kernel
from tunehound.index.match.points import GRADE_WEIGHTS
from tunehound.index.match.timeline import ROW, Timeline

WINDOW = 128  # frames
STEP = 64
_LOWEST_CELL, _BINS = 24, 384  # of two cells each: 94 Hz to 3.1 kHz
_SURROUNDINGS = 12  # bins to either side, whose mean is taken off
_CODE = "PQ96x4fs"
_WINDOWS_A_LIST = 1000
_TRAINING_WINDOWS = 40_000
_BATCH = 20_000
_PROBED_SHARE = 0.08
_FEWEST_PROBES = 16


def build(timeline: Timeline) -> faiss.Index:
    """Index every window. The quantisers are fitted to this timeline alone, and stay with it."""
    windows = np.arange(timeline.frames // STEP)
    lists = max(1, len(windows) // _WINDOWS_A_LIST)
    index: Any = faiss.index_factory(_BINS, f"IVF{lists},{_CODE}", faiss.METRIC_INNER_PRODUCT)
    index.nprobe = max(_FEWEST_PROBES, round(_PROBED_SHARE * lists))
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
    index.train(_vectors(timeline, windows[:: -(-len(windows) // _TRAINING_WINDOWS)]))
    for first in range(0, len(windows), _BATCH):
        batch = windows[first : first + _BATCH]
        vectors = _vectors(timeline, batch)
        sounding = vectors.any(axis=1)
        index.add_with_ids(vectors[sounding], batch[sounding])
    return index


def describe(points: Records, speeds: Floats) -> Floats:
    """Return the vector of a query's points, had it been played at each of these speeds."""
    return _describe(points["pitch"].copy(), points["weight"].copy(), speeds)


def nearest(shortlist: faiss.Index, vectors: Floats, count: int) -> list[Ints]:
    """Return, for each vector, the first frames of its nearest windows."""
    _, found = shortlist.search(vectors, count)
    return [windows[windows >= 0] * STEP for windows in found]


def _vectors(timeline: Timeline, windows: Ints) -> Floats:
    return _describe_windows(timeline.points, timeline.rows, windows, GRADE_WEIGHTS)


@kernel
def _describe_windows(points: Ints, rows: Ints, windows: Ints, weights: Floats) -> Floats:
    vectors = np.zeros((len(windows), _BINS), np.float32)
    for i, window in enumerate(windows):
        first, last = window * STEP // ROW, min((window * STEP + WINDOW) // ROW, len(rows) - 1)
        for point in points[rows[first] : rows[last]]:
            _count(vectors[i], f32(point & 1023), weights[point >> 10 & 3])
        _normalise(vectors[i])
    return vectors


@kernel
def _describe(pitches: Floats, weights: Floats, speeds: Floats) -> Floats:
    vectors = np.zeros((len(speeds), _BINS), np.float32)
    for i, speed in enumerate(speeds):
        for j in range(len(pitches)):
            _count(vectors[i], pitches[j] / speed, weights[j] * weights[j])
        _normalise(vectors[i])
    return vectors


@kernel
def _count(histogram: Floats, cell: float, weight: float) -> None:
    """Share a point between the two nearest bins."""
    place = (cell - _LOWEST_CELL) / 2
    if 0 <= place < _BINS - 1:
        below = int(place)
        histogram[below] += weight * (below + 1 - place)
        histogram[below + 1] += weight * (place - below)


@kernel
def _normalise(histogram: Floats) -> None:
    """Take the square root, keep what stands above its surroundings, and scale to unit length."""
    roots = np.sqrt(histogram)
    sums = np.zeros(_BINS + 1, np.float32)
    sums[1:] = np.cumsum(roots)
    for k in range(_BINS):
        low, high = max(0, k - _SURROUNDINGS), min(_BINS, k + _SURROUNDINGS + 1)
        histogram[k] = roots[k] - (sums[high] - sums[low]) / (high - low)
    histogram /= f32(np.sqrt((histogram * histogram).sum()) + 1e-12)
