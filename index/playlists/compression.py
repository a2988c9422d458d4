"""An NCD table, read by the rows of a catalogue."""

import math
from dataclasses import dataclass

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.catalogue import Catalogue
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.ranking import Distance

_CONTRAST = 4  # NCDs differ less than cosines do; this spreads the scores alike


@dataclass(frozen=True)
class NcdDistance:
    """Similarities from 0 to 1 for the pairs that the last rebuild compared.

    All other pairs, such as those with a song added since, come after these in the order of the
    fallback distance, with similarities below zero.
    """

    table: NcdTable
    catalogue: Catalogue
    fallback: Distance

    def similarities(self, row: int) -> Floats:
        compared = self.table.compared_with(self.catalogue.sounds[row])
        similarities = self.fallback.similarities(row) - 1
        for sound, ncd in compared.items():
            if (other := self.catalogue.rows.get(sound)) is not None:
                similarities[other] = (1 - math.tanh(_CONTRAST * ncd)) / 2
        similarities[row] = 1
        return similarities


def vorbis_kilobytes(table: NcdTable, catalogue: Catalogue) -> Floats:
    """The compressed size of each row's excerpt, or NaN."""
    return table.vorbis_bytes_of(np.array(catalogue.sounds, np.int64)) / np.float32(1000)
