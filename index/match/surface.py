"""A surface: what a song's point would add to the evidence, in each frame and cell of a query."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Floats, Records, f32, kernel
from tunehound.index.match import pyramid
from tunehound.index.match.excerpts import Excerpt
from tunehound.index.match.points import CELLS, QUERY_POINT
from tunehound.index.match.tuning import TUNING, Chance

_ALIKE = np.ones(CELLS, np.float32)


class Surface(NamedTuple):
    """Any place in any song is weighed on it by look-up."""

    values: Floats  # (frame, cell), about 1 by chance
    audible: Flags  # by frame; a song's points count for nothing where the query is silent
    variances: Floats  # by cell, of the values about it


def of(excerpt: Excerpt) -> Surface:
    """Paint an excerpt's pyramid, and add its dense surface if it has one."""
    points, audible, dense = excerpt
    sharpness = (
        TUNING.easy_sharpness if dense is None else np.interp(audible.sum(), *TUNING.sharpness)
    )
    values = _less_chance(pyramid.paint(points, len(audible), sharpness), audible, TUNING.chance)
    if dense is None:  # so few points would only measure themselves
        return Surface(values, audible, _ALIKE)
    values *= np.float32(TUNING.pyramid_share)
    values[: len(dense)] += _less_chance(dense, audible[: len(dense)], TUNING.chance)
    return levelled(values, audible)


def levelled(values: Floats, audible: Flags) -> Surface:
    """Take off each frame's mean, and measure each cell's variance.

    So neither a beat nor a key that two songs have in common proves much.
    """
    return Surface(values, audible, _level(values, audible, TUNING.chance))


def peaks(surface: Surface) -> Records:
    """Return its local maxima, as points that are weighted by their height."""
    found = np.empty(surface.values.size // 16, QUERY_POINT)
    return found[: _peaks(surface.values, TUNING.least_peak, found)]


@kernel
def _less_chance(raw: Floats, audible: Flags, chance: Chance) -> Floats:
    """Take off what each frequency matches by chance, so that a held note proves little."""
    length, reach, sounding = len(raw), chance.near_frames, max(1, int(audible.sum()))
    values, power = np.empty_like(raw), 0.0
    overall, near = np.zeros(CELLS, np.float32), np.zeros(CELLS, np.float32)
    for t in range(length):
        _add(overall, raw[t], chance.overall_share / sounding * audible[t])
    for t in range(-reach, length):
        if t + reach < length:
            _add(near, raw[t + reach], 1.0)
        if t > reach:
            _add(near, raw[t - reach - 1], -1.0)
        if t >= 0:
            share = f32(chance.near_share / (min(length, t + reach + 1) - max(0, t - reach)))
            row, out, heard, own = raw[t], values[t], f32(audible[t]), f32(0)
            for cell in range(CELLS):
                out[cell] = heard * (row[cell] - overall[cell] - share * near[cell])
                own += out[cell] * out[cell]
            power += own
    flat, scale = values.ravel(), f32(1 / np.sqrt(power / sounding / CELLS + 1e-12))
    for j in range(len(flat)):
        flat[j] *= scale
    return values


@kernel
def _level(values: Floats, audible: Flags, chance: Chance) -> Floats:
    own, reach = np.zeros(CELLS, np.float32), chance.variance_cells
    for t in range(len(values)):
        row, mean = values[t], f32(0)
        for cell in range(CELLS):
            mean += row[cell] / f32(CELLS)
        for cell in range(CELLS):
            row[cell] -= mean
            own[cell] += row[cell] * row[cell]
    own /= f32(max(1, int(audible.sum())))
    sums, variances = np.cumsum(own), np.maximum(own, f32(chance.least_variance))
    for cell in range(reach, CELLS - reach):
        about = (sums[cell + reach] - sums[cell - reach]) / (2 * reach)
        variances[cell] = max(variances[cell], about)
    return variances


@kernel
def _add(total: Floats, row: Floats, share: float) -> None:
    for cell in range(CELLS):
        total[cell] += f32(share) * row[cell]


@kernel
def _peaks(values: Floats, least: float, found: Records) -> int:
    count = 0
    for t in range(len(values)):
        before, row, after = values[max(t - 1, 0)], values[t], values[min(t + 1, len(values) - 1)]
        for cell in range(1, CELLS - 1):
            top = row[cell]
            if top > least and row[cell - 1] < top >= max(row[cell + 1], before[cell], after[cell]):
                if count == len(found):
                    return count
                bend = 2 * top - row[cell - 1] - row[cell + 1]
                point, count = found[count], count + 1
                point.frame, point.weight = t, top
                point.pitch = cell + (row[cell + 1] - row[cell - 1]) / (2 * bend)
    return count
