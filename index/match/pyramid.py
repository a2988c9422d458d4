"""The pyramid kernel (equations 6 and 7 of the paper), and the evidence that we make of it.

At each of three levels, a query's point fills a box about itself with its weight. A song's point
is a full cell, so the histogram intersection of equation 6 is the query's value there. With three
levels, equation 7 is ½ of the finest intersection and ¼ of each other. That sum is linear in the
song's points, so it is painted once as a surface, and any place in any song is scored by look-up.
"""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Floats, Ints, Records, f32, i32, kernel, u32
from tunehound.index.match.points import CELLS, GRADE_WEIGHTS
from tunehound.index.match.timeline import ROW, Timeline

LEVELS = ((0.5, 1, 0.75), (0.25, 2, 1.25), (0.25, 3, 2.0))
"""Finest first: each level's weight, and half its box's size in frames and in cells."""

NEAR_FRAMES = 12  # to either side: what matches this far away matches by chance,
CHANCE_SHARE = 0.4  # as does what matches anywhere; this much of each mean is taken off
TOGETHER_FRAMES = 5  # a song's points this close in time share their weight,
SHARING = 0.35  # by this power of their number, or one drum hit would match everything
BAND_CELLS, MOMENT_FRAMES = 4, 4  # evidence that is bunched in one band or one moment
BUNCHING = 0.5  # loses this share, for each; evidence that is spread loses little

_PATCH_FRAMES = 16
_HALF_OCTAVES = (2 * np.log2(np.maximum(np.arange(CELLS) / 25, 1))).astype(np.intp)  # by cell


class Place(NamedTuple):
    """Where, and how fast, a query may have been played from."""

    timeline: Timeline
    start: int
    speed: float


class Pyramid(NamedTuple):
    surface: Floats  # (frame, cell): the kernel less chance, in its own standard deviations
    audible: Flags  # by frame; a song's points count for nothing where the query is silent


def paint(points: Records, audible: Flags) -> Pyramid:
    """Build the pyramid of a query whose frames count from 0."""
    surface = kernel_surface(points, len(audible))
    return Pyramid(_less_chance(surface, audible), audible)


def kernel_surface(points: Records, frames: int) -> Floats:
    """Return what a song's point adds to equation 7, for each frame and cell that it may lie in."""
    return _paint(points["frame"].copy(), points["pitch"].copy(), points["weight"].copy(), frames)


def evidence(pyramid: Pyramid, timeline: Timeline, starts: Ints, speeds: Floats) -> Floats:
    """Score the query as starting at each of these frames, played at the speed beside it."""
    return _evidence(*pyramid, timeline.points, timeline.rows, starts, speeds, GRADE_WEIGHTS)


def evenness(pyramid: Pyramid, place: Place) -> tuple[float, float]:
    """Return how evenly a place's matches are spread, from 0 to 1: in time, and in frequency.

    The song that is playing matches all along and all across. One that only shares a loop, a sample
    or a few bars with it matches in patches.
    """
    frames, cells, grades = _placed(place, pyramid.audible)
    weights = GRADE_WEIGHTS[grades]
    matches = weights * pyramid.surface[frames, cells]

    def over(patches: Ints) -> float:
        got, due = np.bincount(patches, matches), np.bincount(patches, weights)
        return float(max(got.sum(), 0) ** 2 / (got @ (got / (due + 1e-9)) * due.sum() + 1e-9))

    return over(frames // _PATCH_FRAMES), over(_HALF_OCTAVES[cells])


def count(pyramid: Pyramid, place: Place) -> int:
    """Return how many of the song's points the query could have heard."""
    return len(_placed(place, pyramid.audible)[0])


def shared(points: Records, audible: Flags, place: Place) -> Flags:
    """Return which of a query's points meet a point of the song, at the middle level."""
    frames, cells, _ = _placed(place, audible)
    _, half_frames, half_cells = LEVELS[1]
    in_time = np.abs(frames - 0.5 - points["frame"][:, None]) < half_frames
    in_pitch = np.abs(cells - points["pitch"][:, None]) < half_cells
    return np.asarray((in_time & in_pitch).any(axis=1))


def _placed(place: Place, audible: Flags) -> Ints:
    timeline, start, speed = place
    placed: Ints = np.empty((3, _room(len(audible))), np.int32)
    return placed[:, : _place(timeline.points, timeline.rows, start, f32(speed), audible, placed)]


@kernel
def _paint(frames: Ints, pitches: Floats, weights: Floats, length: int) -> Floats:
    surface, level = np.zeros((length, CELLS), np.float32), np.zeros((length, CELLS), np.float32)
    for share, half_frames, half_cells in LEVELS:
        for i in range(len(frames)):
            low = int(pitches[i] - half_cells + 1)
            high = min(CELLS, int(pitches[i] + half_cells + 1))
            for t in range(
                max(0, frames[i] - half_frames + 1), min(length, frames[i] + half_frames + 1)
            ):
                for cell in range(low, high):
                    at = u32(t), u32(cell)
                    level[at] = max(level[at], weights[i])
        # Each level's boxes hold those of the finer ones, so `level` need not be cleared.
        total, own = surface.ravel(), level.ravel()
        for j in range(len(total)):
            total[j] += f32(share) * own[j]
    return surface


@kernel
def _less_chance(surface: Floats, audible: Flags) -> Floats:
    length, sounding = len(surface), max(1, audible.sum())
    sums = np.zeros((length + 1, CELLS), np.float32)
    for t in range(length):
        before, after, row = sums[t], sums[t + 1], surface[t]
        for cell in range(CELLS):
            after[cell] = before[cell] + row[cell]
    power = 0.0
    for t in range(length):
        low, high = max(0, t - NEAR_FRAMES), min(length, t + NEAR_FRAMES + 1)
        anywhere, near = (f32(CHANCE_SHARE / sounding), f32(CHANCE_SHARE / (high - low)))
        row, total, until, since, own = (surface[t], sums[length], sums[high], sums[low], f32(0))
        for cell in range(CELLS):
            row[cell] -= anywhere * total[cell] + near * (until[cell] - since[cell])
            own += row[cell] * row[cell]
        power += own * audible[t]
    flat, scale = surface.ravel(), f32(1 / np.sqrt(power / sounding / CELLS + 1e-12))
    for j in range(len(flat)):
        flat[j] *= scale
    return surface


@kernel
def _evidence(
    surface: Floats,
    audible: Flags,
    points: Ints,
    rows: Ints,
    starts: Ints,
    speeds: Floats,
    grade_weights: Floats,
) -> Floats:
    scores, placed = np.zeros(len(starts), np.float32), np.empty((3, _room(len(surface))), np.int32)
    frames = placed[0].view(np.uint32)
    cells = placed[1].view(np.uint32)
    grades = placed[2].view(np.uint32)
    shares = (np.arange(256).astype(np.float32) + f32(1e-9)) ** f32(-SHARING)
    together = np.zeros(len(surface) // TOGETHER_FRAMES + 1, np.uint8)
    bands = np.zeros(CELLS // BAND_CELLS, np.float32)
    moments = np.zeros(len(surface) // MOMENT_FRAMES + 1, np.float32)
    for i in range(len(starts)):
        count = _place(points, rows, starts[i], speeds[i], audible, placed)
        together[:], bands[:], moments[:] = 0, 0, 0
        for j in range(count):
            together[frames[j] // u32(TOGETHER_FRAMES)] += 1
        total, variance = (f32(0), f32(4))  # as of a few more points: one proves nothing
        for j in range(count):
            weight = grade_weights[grades[j]]
            share = weight * shares[together[frames[j] // u32(TOGETHER_FRAMES)]]
            match = share * surface[frames[j], cells[j]]
            total, variance = total + match, variance + share * weight
            bands[cells[j] // u32(BAND_CELLS)] += match
            moments[frames[j] // u32(MOMENT_FRAMES)] += match
        scores[i] = (total - BUNCHING * (_norm(bands) + _norm(moments))) / np.sqrt(variance)
    return scores


@kernel
def _place(points: Ints, rows: Ints, start: int, speed: float, audible: Flags, placed: Ints) -> int:
    """Fill `placed` with the frame, cell and grade of a song's points, as the query hears them."""
    count, slowed = 0, f32(1) / speed
    last_row = min((start + int(len(audible) * speed)) // ROW + 1, len(rows) - 1)
    for row in range(max(0, start // ROW), last_row):
        base = i32(row * ROW - start)
        for point in points[rows[row] : rows[row + 1]]:
            frame = i32(np.floor(f32(base + (point >> 12)) * slowed + f32(0.5)))
            if 0 <= frame < len(audible) and audible[frame] and count < placed.shape[1]:
                cell = min(i32(f32(point & 1023) * speed + f32(0.5)), CELLS - 1)
                placed[0, count], placed[1, count], placed[2, count] = frame, cell, point >> 10 & 3
                count += 1
    return count


@kernel
def _room(frames: int) -> int:
    """More points than a song has in this many frames."""
    return 2 * frames + 128


@kernel
def _norm(sums: Floats) -> float:
    power = f32(0)
    for j in range(len(sums)):
        power += max(sums[j], f32(0)) ** 2
    return np.sqrt(power)
