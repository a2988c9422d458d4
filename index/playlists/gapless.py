"""Gapless patterns: runs of the seed's seconds that another song holds. Every count is exact."""

from collections.abc import Iterator

import numpy as np

from tunehound.index.arrays import Ints, kernel


class Gapless:
    """The distinct runs, of at least `shortest` seconds, that a seed shares with each song."""

    def __init__(self, seed: Ints, masks: Ints, shortest: int) -> None:
        self._seed, self._reach = seed.tobytes(), _reach(masks)
        # A run is counted where it first occurs in the seed, so only if it is longer than this.
        repeated = [self._repeated(start) for start in range(len(seed))]
        self._floor = np.maximum(repeated, shortest - 1).astype(np.uint8)[:, None]
        self.counts = self._count(self._reach)

    def seed_count(self) -> int:
        """How many runs at least one song holds."""
        return int(self._count(self._reach.max(axis=1, keepdims=True))[0])

    def longest(self, song: int, limit: int) -> list[bytes]:
        """The longest runs that one song holds."""
        return sorted(self._runs(song), key=len, reverse=True)[:limit]

    def _runs(self, song: int) -> Iterator[bytes]:
        for start, floor in enumerate(self._floor[:, 0].tolist()):
            for length in range(floor + 1, int(self._reach[start, song]) + 1):
                yield self._seed[start : start + length]

    def _count(self, reach: Ints) -> Ints:
        counts: Ints = (np.maximum(reach, self._floor) - self._floor).sum(axis=0, dtype=np.int32)
        return counts

    def _repeated(self, start: int) -> int:
        """The length of the longest run from here that also starts earlier in the seed."""
        ends = range(start + 1, len(self._seed) + 1)
        return sum(self._seed.find(self._seed[start:end]) < start for end in ends)


@kernel
def _reach(masks: Ints) -> Ints:
    """For each second of the seed and each song, the longest run from there that the song holds."""
    reach = np.zeros(masks.shape, np.uint8)
    for start in range(len(masks)):
        lengths, ends = reach[start], np.full(masks.shape[1], 0xFFFFFFFF, np.uint32)
        for mask in masks[start:]:
            for song in range(len(ends)):
                held = np.uint32(ends[song] & mask[song])
                lengths[song] += held != 0
                ends[song] = held << 1
            if not np.count_nonzero(ends):
                break
    return reach
