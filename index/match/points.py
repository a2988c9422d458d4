"""Points: all that matching keeps of an atom. That is its frame, its frequency cell and a weight.

A song's points have a whole cell, and one of four grades of weight. Those of a query keep their
pitch between cells, and have a weight from 1, for the first atom of a stretch, downward.

A song's point packs into a word of 16 bits: 4 of time, 2 of grade and 10 of cell. Only this module
knows that. It is part of the store's format, so the kernels that other files cache never go stale.
"""

import numpy as np
from numba.extending import register_jitable

from tunehound.index.arrays import Ints, Records
from tunehound.index.settings import ANALYSIS

_TIME_BITS, _GRADE_BITS, _CELL_BITS = 4, 2, 10
TIMES = 1 << _TIME_BITS  # that a word can tell apart
CELLS = 1 << _CELL_BITS  # from 0 Hz to half the sample rate
CELL_HZ = ANALYSIS.rate / 2 / CELLS

SONG_POINT = np.dtype([("frame", np.int32), ("cell", np.int16), ("grade", np.int16)])
QUERY_POINT = np.dtype([("frame", np.int64), ("pitch", np.float32), ("weight", np.float32)])
GRADE_WEIGHTS = np.array([0.45, 0.75, 1.1, 1.6], np.float32)

_GRADE_BOUNDS = (-0.5, -0.05, 0.45)  # of log prominence, about the mean of the stretch
_WEAKEST = 0.2  # the weight of a query's last atom in a stretch
_LONGEST_STEP = TIMES - 1  # frames from one packed point to the next; cell 0 fills longer steps


@register_jitable
def word[Words: (int, Ints)](time: Words, grade: Words, cell: Words) -> Words:
    return (time << _GRADE_BITS | grade) << _CELL_BITS | cell


@register_jitable
def time_of[Words: (int, Ints)](words: Words) -> Words:
    return words >> _GRADE_BITS + _CELL_BITS


@register_jitable
def grade_of[Words: (int, Ints)](words: Words) -> Words:
    return words >> _CELL_BITS & (1 << _GRADE_BITS) - 1


@register_jitable
def cell_of[Words: (int, Ints)](words: Words) -> Words:
    return words & CELLS - 1


def of_song(atoms: Records) -> Records:
    """Grade each atom by how likely it is to be heard through noise: salient, loud and high."""
    prominence = 0.6 * np.log(atoms["salience"]) + 0.8 * np.log(
        abs(atoms["value"]) * atoms["pitch"]
    )
    stretch = np.cumsum(atoms["rank"] == 0) - 1
    prominence -= (np.bincount(stretch, prominence) / np.bincount(stretch))[stretch]
    points = np.empty(len(atoms), SONG_POINT)
    points["frame"], points["cell"] = atoms["frame"], np.rint(atoms["pitch"] * (2 * CELLS))
    points["grade"] = np.searchsorted(_GRADE_BOUNDS, prominence)
    return points


def of_query(atoms: Records) -> Records:
    points = np.empty(len(atoms), QUERY_POINT)
    points["frame"], points["pitch"] = atoms["frame"], atoms["pitch"] * (2 * CELLS)
    points["weight"] = 1 - atoms["rank"] * ((1 - _WEAKEST) / ANALYSIS.query.atoms)
    return points


def pack(points: Records) -> bytes:
    """Return words in order of time. Each one's time is the step from the one before."""
    points = points[np.argsort(points["frame"], kind="stable")]
    fillers, steps = np.divmod(np.diff(points["frame"], prepend=0), _LONGEST_STEP)
    words = np.full(len(points) + fillers.sum(), word(_LONGEST_STEP, 0, 0), "<u2")
    words[np.cumsum(fillers + 1) - 1] = word(steps, points["grade"], points["cell"])
    return words.tobytes()


def unpack(packed: bytes) -> Records:
    words = np.frombuffer(packed, "<u2")
    points = np.empty(len(words), SONG_POINT)
    points["frame"] = time_of(words).cumsum()
    points["grade"] = grade_of(words)
    points["cell"] = cell_of(words)
    return points[points["cell"] > 0]
