"""The pyramid kernel (equations 6 and 7 of the paper).

At each of three levels, a query's point fills a box about itself with its weight. A song's point
is a full cell, so the histogram intersection of equation 6 is the query's value there. With three
levels, equation 7 is ½ of the finest intersection and ¼ of each other. That sum is linear in the
song's points, so it is painted once as a surface, and any place in any song is scored by look-up.
"""

import numpy as np

from tunehound.index.arrays import Flags, Floats, Ints, Records, f32, kernel, u32
from tunehound.index.match.points import CELLS

LEVELS = ((0.5, 1, 0.75), (0.25, 2, 1.25), (0.25, 3, 2.0))
"""Finest first: each level's weight, and half its box's size in frames and in cells."""


def paint(points: Records, frames: int, sharpness: float = 1) -> Floats:
    """Return what a song's point adds to equation 7, for each frame and cell that it may lie in.

    The weights are raised to the power `sharpness`, so that the strongest points count for more.
    """
    weights = points["weight"] ** np.float32(sharpness)
    return _paint(points["frame"].copy(), points["pitch"].copy(), weights, frames)


def shared(points: Records, frames: Ints, cells: Ints) -> Flags:
    """Return which of a query's points meet one of a song's, at the middle level."""
    _, half_frames, half_cells = LEVELS[1]
    in_time = np.abs(frames - 0.5 - points["frame"][:, None]) < half_frames
    in_pitch = np.abs(cells - points["pitch"][:, None]) < half_cells
    return np.asarray((in_time & in_pitch).any(axis=1))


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
