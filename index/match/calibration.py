"""The match sum: the leading song's evidence, in units of what wrong songs reach on the same query.

The paper gives the bound, 1.85, but no unit. These figures set the unit; docs/method.md says how
they were fitted.
"""

from collections.abc import Sequence
from statistics import fmean

from tunehound.index.settings import THRESHOLD

RANKS = 13  # of the best recordings, which are all that count

_USUAL = 5.65
_USUAL_GROWTH = 0.36
_RIVALS = 5
_TIE = 0.75  # a recording with this share of the leader's evidence is tied with it,
_STANDING_OUT = 2  # if it also has this many times that of the last ranks


def match_sum(
    evidence: Sequence[float], evenness: tuple[float, float], frames: int, *, altered: bool
) -> tuple[float, int]:
    """Take the best evidence of each recording, descending, and the frames of sound behind it."""
    length = frames / 128
    usual = _USUAL * length**_USUAL_GROWTH
    ranks = [*evidence, *[usual] * (RANKS + _RIVALS)]  # a small library lacks rivals
    background = max(fmean(ranks[RANKS - _RIVALS : RANKS]), usual)
    bar = max(_TIE * evidence[0], _STANDING_OUT * background)
    tied = sum(other > bar for other in evidence[1:])
    rivals = max(fmean(ranks[1 + tied : 1 + tied + _RIVALS]), 0.6 * usual)
    unit = max(1.1 * length**-0.05 * rivals**0.6 * usual**0.4, 0.85 * rivals)
    in_time, in_frequency = evenness
    kept = max(in_time**1.2 * in_frequency**0.8, 0.55)
    return kept * evidence[0] / unit / (1.03 if altered else 1), tied


def confidence(match_sum: float) -> float:
    """Estimate the share of unknown songs that never reach this sum."""
    return max(0.0, 1 - 0.004 * (THRESHOLD / match_sum) ** 8)
