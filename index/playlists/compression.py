"""An NCD table, read by the rows of a catalogue."""

from dataclasses import dataclass

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.catalogue import Catalogue
from tunehound.index.playlists.ranking import Distance, Ranking, ranked


@dataclass(frozen=True)
class NcdDistance:
    """1 - NCD for the pairs that the last rebuild compared.

    All other pairs, such as those with a song added since, come after these in the order of the
    fallback distance, with similarities below zero.
    """

    table: NcdTable
    catalogue: Catalogue
    fallback: Distance

    def similarities(self, row: int) -> Floats:
        compared = self.table.compared_with(self.catalogue.sounds[row])
        similarities = self.fallback.similarities(row) - max([1, *compared.values()])
        for sound, ncd in compared.items():
            if (other := self.catalogue.rows.get(sound)) is not None:
                similarities[other] = 1 - ncd
        similarities[row] = 1
        return similarities

    def nearest(self, row: int) -> Ranking:
        return ranked(self.similarities(row))


def vorbis_kilobytes(table: NcdTable, catalogue: Catalogue) -> Floats:
    """The compressed size of each row's excerpt, or NaN."""
    return table.vorbis_bytes_of(np.array(catalogue.sounds, np.int64)) / np.float32(1000)
