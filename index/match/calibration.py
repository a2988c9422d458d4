"""The match sum: the leading song's evidence, in units of what wrong songs reach on the same query.

The paper gives the bound, 1.85, but no unit. These figures set the unit; docs/method.md says how
they were fitted.
"""

from bisect import bisect_left
from collections.abc import Sequence
from operator import neg
from statistics import fmean

import numpy as np

from tunehound.index.settings import THRESHOLD

_RIVALS = 5
_USUAL, _USUAL_POWER = 0.985, 0.36  # rivals usually reach this, times a power of the frames heard
_ABSENT = 0.88  # of that, for each rival that a small library lacks
_FLOOR = 0.66  # of that, however weak the rivals are

_TIE = 0.75  # a runner-up with this share of the leader's evidence is tied with it, and no rival,
_STANDING_OUT = 2  # if it also has this many times the evidence of
_BACKGROUND = slice(8, 13)  # these ranks

_CAUTION = (32, 40, 64, 104, 312), (1.38, 1.28, 1.22, 1.18, 0.99)  # by frames: early looks can wait
_CAUTION_ALTERED = 1.07  # many speeds are many chances
_PATCHY_TIME, _PATCHY_FREQUENCY = 1.5, 0.7  # the powers of its evenness that the leader keeps,
_PATCHIEST = 0.45  # down to this

_FALSE_SHARE, _FALSE_POWER = 0.003, 6.5  # of unknown songs that pass 1.85, and how fast that falls


def match_sum(
    evidence: Sequence[float], evenness: tuple[float, float], frames: int, *, altered: bool
) -> tuple[float, int]:
    """Return the leader's match sum, and how many runners-up are tied with it.

    Takes the best evidence of each recording, descending, and the frames of sound behind it.
    """
    usual = _USUAL * frames**_USUAL_POWER
    leader, *others = ranks = [*evidence, *[_ABSENT * usual] * _BACKGROUND.stop]
    bar = max(_TIE * leader, _STANDING_OUT * max(fmean(ranks[_BACKGROUND]), usual))
    tied = bisect_left(others, -bar, key=neg)
    unit = max(fmean(others[tied : tied + _RIVALS]), _FLOOR * usual)
    unit *= float(np.interp(frames, *_CAUTION)) * (_CAUTION_ALTERED if altered else 1)
    in_time, in_frequency = evenness
    kept = max(in_time**_PATCHY_TIME * in_frequency**_PATCHY_FREQUENCY, _PATCHIEST)
    return kept * leader / unit, tied


def confidence(total: float) -> float:
    """Estimate the share of unknown songs whose match sum never comes this high."""
    return 1 - _FALSE_SHARE * (THRESHOLD / total) ** _FALSE_POWER
