"""Gappy patterns: subsequences of the seed that another song holds.

One pair of songs can share hundreds of millions, so they are counted by dynamic programming, which
also numbers them: any one can be had by its rank. A pattern is passed about as a bit set of the
seed's seconds.
"""

import numpy as np

from tunehound.index.arrays import Ints, kernel

_LANES = 32  # songs tabulated side by side, so that the innermost loop vectorises
_SECONDS = 30  # as in loudness.py, which numba's cache would not watch. 2 ** 30 fits an int32
_FEWEST_DRAWS, _MOST_DRAWS = 256, 8192
_EFFORT = 2**18  # draws × songs, between those bounds


class Gappy:
    """The distinct subsequences, of at least `shortest` seconds, shared with each song."""

    def __init__(self, seed: Ints, masks: Ints, shortest: int) -> None:
        self._seed, self._masks, self._shortest = seed, masks, shortest
        self._holders = np.flatnonzero(_longest_shared(masks) >= shortest)
        self._held = masks.take(self._holders, axis=1)
        self.counts = np.zeros(masks.shape[1], np.int32)
        self.counts[self._holders] = _count(seed, self._held, shortest)

    def seed_count(self) -> int:
        """How many patterns at least one song holds: exact if they are few, else an estimate.

        Karp and Luby's: lay every song's patterns end to end, and each adds 1 / (songs that hold
        it) to the union. One is drawn from each of many equal stretches of that line.
        """
        counts = self.counts[self._holders]
        if not len(counts):
            return 0
        ends = counts.cumsum(dtype=np.int64)
        draws = min(ends[-1], np.clip(_EFFORT // len(counts), _FEWEST_DRAWS, _MOST_DRAWS))
        edges = np.arange(draws + 1) * ends[-1] // draws
        places = np.random.default_rng(0).integers(edges[:-1], edges[1:])
        songs = ends.searchsorted(places, side="right")
        ranks = places - (ends - counts)[songs]
        drawn = _unrank(self._seed, self._held, self._shortest, songs, ranks)
        estimate = round(np.sum(np.diff(edges) / _support(drawn, self._held)))
        itself = np.left_shift(1, np.arange(len(self._seed))) @ (self._seed[:, None] == self._seed)
        own = _count(self._seed, itself.astype(np.uint32).reshape(-1, 1), self._shortest)[0]
        return int(np.clip(estimate, counts.max(), own))

    def longest(self, song: int, limit: int) -> list[bytes]:
        """The longest patterns that one song holds."""
        masks, seconds = self._masks.take([song], axis=1), np.arange(len(self._seed))
        found: dict[int, None] = {}
        for length in range(int(_longest_shared(masks)[0]), self._shortest - 1, -1):
            ranks = np.arange(min(limit, _count(self._seed, masks, length)[0]))
            drawn = _unrank(self._seed, masks, length, np.zeros_like(ranks), ranks)
            found |= dict.fromkeys(drawn.tolist())
            if len(found) >= limit:
                break
        return [self._seed[bits >> seconds & 1 == 1].tobytes() for bits in list(found)[:limit]]


def _longest_shared(masks: Ints) -> Ints:
    """The length of each song's longest pattern, by the bit-parallel LCS algorithm."""
    unmatched = np.full(masks.shape[1], 0xFFFFFFFF, np.uint32)
    for mask in masks:
        matched = unmatched & mask
        unmatched = (unmatched + matched) | (unmatched ^ matched)
    lengths: Ints = np.bitwise_count(~unmatched)
    return lengths


@kernel
def _new_table(seed: Ints, shortest: int) -> Ints:
    """table[n, i, j, lane] counts patterns of n or more seconds, of seed[:i], held by song[:j]."""
    table = np.zeros((shortest + 1, len(seed) + 2, _SECONDS + 1, _LANES), np.int32)
    table[0, :-1] = 1  # the empty pattern. Row -1 stays zero, and stands for "no such second"
    return table


@kernel
def _tabulate(seed: Ints, masks: Ints, table: Ints) -> None:
    """Fill the table for up to _LANES songs, but for cells that lead to no pattern long enough.

    The patterns that seed[i] adds all end in it, matched as late in the song as can be. They are
    those of the two prefixes before that match, less those that its previous occurrence added.
    """
    shortest = len(table) - 1
    mask, added = np.zeros(_LANES, np.uint32), np.zeros(_LANES, np.int32)
    for n in range(shortest + 1):
        less = max(0, n - 1)
        for i in range(less, len(seed) - shortest + n):
            previous = i - 1
            while previous >= 0 and seed[previous] != seed[i]:
                previous -= 1
            for lane in range(masks.shape[1]):
                mask[lane] = masks[i, lane]
            added[:] = 0
            for j in range(less, _SECONDS - shortest + n):
                bit = np.uint32(1 << j)
                for lane in range(table.shape[3]):
                    fresh = np.int32(table[less, i, j, lane] - table[less, previous, j, lane])
                    added[lane] = fresh if mask[lane] & bit else added[lane]
                before, after = table[n, i, j + 1], table[n, i + 1, j + 1]
                for lane in range(len(added)):
                    after[lane] = before[lane] + added[lane]


@kernel
def _count(seed: Ints, masks: Ints, shortest: int) -> Ints:
    counts, table = np.zeros(masks.shape[1], np.int32), _new_table(seed, shortest)
    for first in range(0, len(counts), _LANES):
        _tabulate(seed, masks[:, first : first + _LANES], table)
        batch = counts[first : first + _LANES]
        batch[:] = table[shortest, len(seed), _SECONDS, : len(batch)]
    return counts


@kernel
def _unrank(seed: Ints, masks: Ints, shortest: int, songs: Ints, ranks: Ints) -> Ints:
    """The pattern of each rank among those of each song. `songs` must be sorted."""
    patterns, table = np.zeros(len(songs), np.int64), _new_table(seed, shortest)
    distinct, draw = np.unique(songs), 0
    for first in range(0, len(distinct), _LANES):
        batch = masks[:, distinct[first : first + _LANES]]
        _tabulate(seed, batch, table)
        for lane in range(batch.shape[1]):
            while draw < len(songs) and songs[draw] == distinct[first + lane]:
                patterns[draw] = _trace(seed, batch[:, lane], table[..., lane], ranks[draw])
                draw += 1
    return patterns


@kernel
def _trace(seed: Ints, masks: Ints, table: Ints, rank: int) -> int:
    """Read one pattern out of one song's table, from its last second to its first."""
    pattern, n, i, j = 0, len(table) - 1, len(seed), _SECONDS
    while n > 0 or rank > 0:
        rank -= n == 0  # the pattern that stops here
        n, end = max(0, n - 1), i
        while True:
            i -= 1
            earlier = masks[i] & (1 << j) - 1
            if not earlier or seed[i] in seed[i + 1 : end]:
                continue
            match = j - 1
            while not earlier >> match:
                match -= 1
            if rank < table[n, i, match]:
                break
            rank -= table[n, i, match]
        pattern, j = pattern | 1 << i, match
    return pattern


@kernel
def _support(patterns: Ints, masks: Ints) -> Ints:
    """How many songs hold each pattern."""
    support = np.zeros(len(patterns), np.int64)
    free = np.empty(masks.shape[1], np.uint32)  # the seconds after the last one matched
    for p, pattern in enumerate(patterns):
        free[:] = 0xFFFFFFFF
        for i, mask in enumerate(masks):
            if pattern >> i & 1:
                for song in range(len(free)):
                    matches = np.int32(free[song] & mask[song])
                    free[song] = matches ^ -matches
        support[p] = np.count_nonzero(free)
    return support
