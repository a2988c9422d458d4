"""Amplitude Pattern Mining (the thesis's section 4.5), by counting patterns and never listing them.

At the thesis's minimum support of 2, every pattern that the seed shares with another song is
frequent. So a song's CandCount depends on the pair alone, the seed's SeedCount is the size of the
union over all songs, and nothing needs mining ahead of time.

Sequences are (second, song) arrays. *Masks* are (second of the seed, song): bit j is set if the
song's second j is within the tolerance of that second of the seed.
"""

import numpy as np

from tunehound.index.arrays import Flags, Ints, kernel
from tunehound.index.playlists.gapless import Gapless
from tunehound.index.playlists.gappy import Gappy
from tunehound.index.playlists.ranking import Ranking, ranked
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.profile.loudness import BLANK, SECONDS, STEP


def unpack(amplitudes: bytes) -> Ints:
    """Turn joined amplitude sequences into a (second, song) array."""
    return np.frombuffer(amplitudes, np.uint8).reshape(-1, SECONDS).T.copy()


def patterns(
    seed: Ints, sequences: Ints, recipe: Recipe, ignored: Flags | None = None
) -> Gappy | Gapless:
    """The patterns that a seed shares with each sequence; with the ignored ones, none."""
    seed = seed[seed != BLANK]
    masks = _masks(seed, np.ascontiguousarray(sequences), int(recipe.tolerance / STEP + 1e-6))
    if ignored is not None:
        masks[:, ignored] = 0
    return (Gapless if recipe.gapless else Gappy)(seed, masks, recipe.shortest_pattern)


def ranking(shared: Gappy | Gapless, min_degree: float) -> Ranking:
    """Rank the songs that share a pattern by their degree, CandCount / SeedCount (Algorithm 4)."""
    seed_count = max(1, shared.seed_count())
    return ranked(shared.counts / seed_count, floor=max(min_degree, 1 / seed_count))


@kernel
def _masks(seed: Ints, sequences: Ints, tolerance: int) -> Ints:
    masks = np.zeros((len(seed), sequences.shape[1]), np.uint32)
    for i in range(len(seed)):
        mask, first = masks[i], np.argmax(seed == seed[i])
        if first < i:
            for song in range(len(mask)):
                mask[song] = masks[first, song]
            continue
        low, high = np.uint8(max(0, seed[i] - tolerance)), np.uint8(seed[i] + tolerance)
        for j in range(len(sequences)):
            values, bit = sequences[j], np.uint32(1 << j)
            for song in range(len(mask)):
                mask[song] |= bit * np.uint32((low <= values[song]) & (values[song] <= high))
    return masks
