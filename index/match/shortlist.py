"""The faiss shortlist: windows of a timeline whose frequencies are like the query's.

A window's vector is the coarsest level of a pyramid, its histogram over frequency alone. That
ignores time, so it finds a song at any speed, and only the pitch has to be tried in steps.
"""

from typing import Any

import faiss
import numpy as np

from tunehound.index.arrays import Floats, Ints, Records, f32, kernel
from tunehound.index.match import places
from tunehound.index.match.points import GRADE_WEIGHTS, cell_of, grade_of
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
_SKEW = 4  # one pitch may have this many times its share of the nearest windows
_SAMPLE_EVERY = 13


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


def tabulate(timeline: Timeline) -> Floats:
    """Return every window's vector, which a small timeline searches in place of an index."""
    return _vectors(timeline, np.arange(timeline.frames // STEP))


def nearest(windows: faiss.Index | Floats, points: Records, pitches: Floats, count: int) -> Records:
    """Return the windows most like a query's points at any of these pitches, as places."""
    vectors = _describe(points["pitch"].copy(), points["weight"].copy(), pitches)
    if isinstance(windows, np.ndarray):
        likeness = windows @ vectors.T
        found, tried = np.divmod(_largest(likeness.ravel(), count), len(pitches))
    else:
        likeness, found = windows.search(vectors, min(count, _SKEW * count // len(pitches) + 1))
        best = _largest(likeness.ravel(), min(count, (found >= 0).sum()))
        found, tried = found.ravel()[best], best // found.shape[1]
    return places.at(found * STEP, 1, pitches[tried])


def _largest(values: Floats, count: int) -> Ints:
    """Return where they are. The largest of a sample first rule out most of the rest."""
    sample = np.sort(values[::_SAMPLE_EVERY])
    near = (
        np.flatnonzero(values >= sample[-count])
        if 0 < count < len(sample)
        else np.arange(len(values))
    )
    return near[np.argsort(-values[near])[:count]]


def _vectors(timeline: Timeline, windows: Ints) -> Floats:
    return _describe_windows(timeline.points, timeline.rows, windows, GRADE_WEIGHTS)


@kernel
def _describe_windows(points: Ints, rows: Ints, windows: Ints, weights: Floats) -> Floats:
    vectors = np.zeros((len(windows), _BINS), np.float32)
    for i, window in enumerate(windows):
        first, last = window * STEP // ROW, min((window * STEP + WINDOW) // ROW, len(rows) - 1)
        for point in points[rows[first] : rows[last]]:
            _count(vectors[i], f32(cell_of(point)), weights[grade_of(point)])
        _normalise(vectors[i])
    return vectors


@kernel
def _describe(cells: Floats, weights: Floats, pitches: Floats) -> Floats:
    vectors = np.zeros((len(pitches), _BINS), np.float32)
    for i, pitch in enumerate(pitches):
        for j in range(len(cells)):
            _count(vectors[i], cells[j] / pitch, weights[j])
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
