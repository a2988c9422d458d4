"""The thesis's rule of RMS and compressed size (its section 4.3), as a ranking."""

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.playlists.ranking import Ranking, ranked
from tunehound.index.playlists.recipe import Recipe

_RULE_HOLDS = float(np.nextafter(np.float32(0.5), np.float32(1)))


def energy_ranking(row: int, rms: Floats, kilobytes: Floats | None, recipe: Recipe) -> Ranking:
    """Rank by the larger of the two differences, in units of ε and δ. A raw list ends at 1 unit.

    Scores are 1 / (1 + units). Unknown sizes are NaN: without the seed's, RMS alone decides, and
    any other song without one is taken to differ from the seed as much as songs usually do.
    """
    units = np.abs(rms - rms[row]) / recipe.epsilon
    if kilobytes is not None and not np.isnan(kilobytes[row]):
        gaps = np.abs(kilobytes - kilobytes[row]) / recipe.delta
        units = np.maximum(units, np.nan_to_num(gaps, nan=np.nanmedian(gaps)))
    return ranked(1 / (1 + units), floor=_RULE_HOLDS if recipe.raw else 0)
