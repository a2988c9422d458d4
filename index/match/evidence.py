"""Evidence that a query came from a place: the sum of its surface under the song's points there.

The sum is in standard deviations of chance, and counts only what is independent. So a tone, a
ringing phone or one drum hit proves little, however well it fits.
"""

from typing import Any, NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Floats, Ints, Records, f32, i32, kernel, u32
from tunehound.index.match.places import Place
from tunehound.index.match.points import CELLS, GRADE_WEIGHTS, cell_of, grade_of, time_of
from tunehound.index.match.surface import Surface
from tunehound.index.match.timeline import GAP, ROW, Timeline
from tunehound.index.match.tuning import TUNING, Independence

_STEP_FRAMES, _STEP_PITCH = 2, 0.002  # a climb's step moves the furthest points by a peak's width
_MOST_TOGETHER = 80  # points; a song has 32 from a stretch, and a moment may touch two
_SLOWEST, _FASTEST = 0.8, 1.22  # a climb may go a little past the speeds that are searched


class Placed(NamedTuple):
    """A song's points, where a query would hear them."""

    frames: Ints
    cells: Ints
    weights: Floats


class _Songs(NamedTuple):
    starts: Ints
    points: Ints
    rows: Ints


def placed(place: Place, audible: Flags) -> Placed:
    """Return the points of a song that a query could have heard."""
    return _placed(_songs(place.timeline), place.records(), audible)


def count(audible: Flags, timeline: Timeline, places: Records) -> Ints:
    """Return how many of each place's points a query could have heard."""
    return _count(_songs(timeline), places, audible)


def weigh(
    surface: Surface, timeline: Timeline, places: Records, rule: Independence = TUNING.independence
) -> Floats:
    """Return each place's evidence, having moved its start by a frame if that fits better."""
    return _weigh(surface, _songs(timeline), places, rule)


def climb(surface: Surface, timeline: Timeline, places: Records, pivot: float) -> Floats:
    """Move each place's start, speed and pitch uphill, and return its evidence there.

    A change of speed keeps the `pivot`, a frame of the query, where it is in the song.
    """
    return _climb(surface, _songs(timeline), places, pivot, TUNING.independence)


def _songs(timeline: Timeline) -> _Songs:
    return _Songs(timeline.starts, timeline.points, timeline.rows)


@kernel
def _placed(songs: _Songs, places: Records, audible: Flags) -> Placed:
    room = _room(len(audible))
    count = _place(songs, places[0], audible, room)
    return Placed(room.frames[:count], room.cells[:count], room.weights[:count])


@kernel
def _count(songs: _Songs, places: Records, audible: Flags) -> Ints:
    room = _room(len(audible))
    return np.array([_place(songs, place, audible, room) for place in places])


@kernel
def _weigh(surface: Surface, songs: _Songs, places: Records, rule: Independence) -> Floats:
    values, audible, _ = surface
    scores, room = np.empty(len(places), np.float32), _room(len(values))
    tables, last = _tables(len(values), rule), len(values) - 1
    for i, place in enumerate(places):
        count = _place(songs, place, audible, room)
        earlier = here = later = f32(0)
        for j in range(count):
            frame, cell, weight = room.frames[j], u32(room.cells[j]), room.weights[j]
            earlier += weight * values[u32(min(frame + 1, last)), cell]
            here += weight * values[u32(frame), cell]
            later += weight * values[u32(max(frame - 1, 0)), cell]
        if max(earlier, later) > here:
            place.start += place.speed if later > earlier else -place.speed
            count = _place(songs, place, audible, room)
        scores[i] = _evidence(surface, room, count, rule, tables)
    return scores


@kernel
def _climb(
    surface: Surface, songs: _Songs, places: Records, pivot: float, rule: Independence
) -> Floats:
    values, audible, _ = surface
    scores, room = np.empty(len(places), np.float32), _room(len(values))
    tables, trials = _tables(len(values), rule), places.copy()
    stretch = _STEP_FRAMES / max(pivot, len(values) - pivot)
    for i, trial in enumerate(trials):
        scores[i] = _evidence(surface, room, _place(songs, trial, audible, room), rule, tables)
        for scale in (1.0, 0.5):
            move = failures = 0
            while failures < 6:  # start, speed and pitch, each either way
                step, trials[i] = -scale if move % 2 else scale, places[i]
                if move < 2:
                    trial.start += step
                elif move < 4:
                    trial.speed += step * stretch
                    trial.start -= step * stretch * pivot
                else:
                    trial.pitch += step * _STEP_PITCH
                score = _evidence(surface, room, _place(songs, trial, audible, room), rule, tables)
                if score > scores[i] and _SLOWEST < trial.speed < _FASTEST:
                    places[i], scores[i], failures = trial, score, 0
                else:
                    move, failures = (move + 1) % 6, failures + 1
    return scores


class _Tables(NamedTuple):
    groups: Ints  # by frame, which points count as together
    moment_of: Ints  # by frame
    band_of: Ints  # by cell
    shares: Floats  # by the number of points that are together
    together: Ints
    moments: Floats
    bands: Floats


@kernel
def _tables(length: int, rule: Independence) -> _Tables:
    frames, cells = np.arange(length), np.arange(CELLS)
    return _Tables(
        (frames // rule.together_frames).astype(np.uint32),
        (frames // rule.moment_frames).astype(np.uint32),
        (cells // rule.band_cells).astype(np.uint32),
        (np.maximum(np.arange(_MOST_TOGETHER + 1), 1) ** -rule.sharing).astype(np.float32),
        np.zeros(length // rule.together_frames + 1, np.uint8),
        np.zeros(length // rule.moment_frames + 1, np.float32),
        np.zeros(CELLS // rule.band_cells + 1, np.float32),
    )


@kernel
def _evidence(
    surface: Surface, room: Placed, count: int, rule: Independence, tables: _Tables
) -> float:
    groups, moment_of, band_of, shares, together, moments, bands = tables
    (frames, cells, weights), (values, _, variances) = room, surface
    together[:], bands[:], moments[:] = 0, 0, 0
    for j in range(count):
        together[groups[u32(frames[j])]] += 1
    total, variance = f32(0), f32(rule.doubt)
    for j in range(count):
        frame, cell = u32(frames[j]), u32(cells[j])
        share = weights[j] * shares[min(together[groups[frame]], _MOST_TOGETHER)]
        match = share * values[frame, cell]
        total, variance = total + match, variance + share * weights[j] * variances[cell]
        bands[band_of[cell]] += match
        moments[moment_of[frame]] += match
    (in_bands, band_norm), (_, moment_norm) = _norms(bands), _norms(moments)
    total -= rule.band_share * band_norm + rule.moment_share * moment_norm
    breadth = min(1, (in_bands / (band_norm + 1e-9)) ** 2 / rule.least_bands)
    return f32(breadth * total / np.sqrt(variance))


@kernel
def _place(songs: _Songs, place: Any, audible: Flags, room: Placed) -> int:
    """Fill `room` with a song's points as the query hears them, and return how many there are."""
    (starts, points, rows), (frames, cells, weights) = songs, room
    count, slowed, raised, length = 0, f32(1 / place.speed), f32(place.pitch), len(audible)
    first = max(int(place.start) - 1, starts[place.slot])
    last = min(int(place.start + length * place.speed), starts[place.slot + 1] - GAP)
    for row in range(first // ROW, last // ROW + 1):
        base = f32(row * ROW - place.start)
        for p in range(rows[row], min(rows[row + 1], rows[row] + len(frames) - count)):
            point = points[u32(p)]
            frame = i32(np.floor((base + f32(time_of(point))) * slowed + f32(0.5)))
            if 0 <= frame < length and audible[u32(frame)]:
                at = u32(count)
                frames[at], weights[at] = frame, GRADE_WEIGHTS[u32(grade_of(point))]
                cells[at] = min(i32(f32(cell_of(point)) * raised + f32(0.5)), CELLS - 1)
                count += 1
    return count


@kernel
def _room(frames: int) -> Placed:
    """For more points than a song has in this many frames."""
    size = 2 * frames + 128
    return Placed(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.float32))


@kernel
def _norms(sums: Floats) -> tuple[float, float]:
    """Return the sum of those that are positive, and the root of the sum of their squares."""
    total = power = f32(0)
    for j in range(len(sums)):
        total += max(sums[j], f32(0))
        power += max(sums[j], f32(0)) ** 2
    return total, np.sqrt(power)
