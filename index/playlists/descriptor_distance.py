"""The default song distance, `--distance sound`: the similarity of two descriptors."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.profile.descriptor import WEIGHTS
from tunehound.index.profile.moments import spread
from tunehound.index.profile.space import SAMPLE, Space, similarities

_SEGMENT = 4096  # rows: the most that are ever copied to add a song


@dataclass(frozen=True)
class DescriptorDistance:
    """The library's points, in segments that are never written once they are made."""

    weights: Floats = field(default_factory=lambda: WEIGHTS)  # of the dimensions
    space: Space | None = None  # fitted to the first rows that are added
    segments: tuple[Floats, ...] = ()  # all full but the last

    def extended(self, descriptors: np.ndarray) -> Self:
        """Return a distance with these rows added, which shares its full segments with this one."""
        sample = descriptors[spread(len(descriptors), SAMPLE)]
        space = self.space or Space(_finite(sample), self.weights)
        segments = list(self.segments)
        while len(descriptors):
            tail = [segments.pop()] if segments and len(segments[-1]) < _SEGMENT else []
            room = _SEGMENT - sum(map(len, tail))
            segments.append(np.concatenate([*tail, space.points(_finite(descriptors[:room]))]))
            descriptors = descriptors[room:]
        return type(self)(self.weights, space, tuple(segments))

    def similarities(self, row: int) -> Floats:
        point = self.segments[row // _SEGMENT][row % _SEGMENT]
        return np.concatenate([similarities(point, part) for part in self.segments])


def _finite(descriptors: np.ndarray) -> Floats:
    """One damaged number must not spoil the whole space."""
    floats = descriptors.astype(np.float32)
    floats[~np.isfinite(floats)] = 0
    return floats
