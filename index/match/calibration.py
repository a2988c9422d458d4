"""The match sum: the leading song's evidence, in units of what wrong songs reach on the same query.

The paper gives the bound, 1.85, but no unit. docs/method.md says how ours was fitted.
"""

from bisect import bisect_left
from collections.abc import Sequence
from operator import neg

import numpy as np

from tunehound.index.match.places import Warp
from tunehound.index.match.tuning import SECOND, TUNING, Unit
from tunehound.index.settings import THRESHOLD


def match_sum(
    evidence: Sequence[float], unit: Unit, frames: int, recordings: int, warp: Warp
) -> tuple[float, int]:
    """Return the leader's match sum, and how many runners-up are tied with it.

    Takes the best evidence of each recording, descending; the frames of sound behind it; how many
    recordings the library has; and the leader's warp.
    """
    usual = unit.usual * (frames / SECOND) ** unit.usual_power
    leader, *others = evidence
    background = _mean(others, TUNING.background_rank)
    bar = max(TUNING.tie * leader, TUNING.standing_out * max(background, usual))
    tied = bisect_left(others, -bar, key=neg)
    rivals = max(_mean(others, tied) / usual, TUNING.least_rivals) ** unit.rival_power
    caution = np.interp(frames, *unit.caution) * np.interp(recordings, *unit.few_rivals)
    if abs(warp.speed - warp.pitch) * frames < TUNING.turntable_frames:
        caution *= unit.turntable
    return float(leader / (usual * rivals * caution)), tied


def confidence(total: float) -> float:
    """Estimate the share of unknown songs whose match sum never comes this high."""
    return 1 - TUNING.false_share * (THRESHOLD / total) ** TUNING.false_power


def _mean(evidence: Sequence[float], rank: int) -> float:
    rivals = evidence[rank : rank + TUNING.rivals]
    return sum(rivals) / max(1, len(rivals))
