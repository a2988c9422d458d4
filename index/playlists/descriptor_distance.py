"""The default song distance, `--distance sound`: the similarity of two descriptors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.playlists.ranking import PAGE, Ranking, ranked
from tunehound.index.profile.moments import spread
from tunehound.index.profile.space import SAMPLE, Space, search, similarities

_SEGMENT = 4096  # rows: the most that are ever copied to add a song


@dataclass(frozen=True)
class DescriptorDistance:
    """The library's points, in segments that are never written once they are made."""

    space: Space | None = None  # fitted to the first rows that are added
    segments: tuple[Floats, ...] = ()  # all full but the last

    def extended(self, descriptors: Floats) -> Self:
        """Return a distance with these rows added, which shares its full segments with this one."""
        space = self.space or Space(descriptors[spread(len(descriptors), SAMPLE)])
        segments = list(self.segments)
        while len(descriptors):
            tail = [segments.pop()] if segments and len(segments[-1]) < _SEGMENT else []
            room = _SEGMENT - sum(map(len, tail))
            segments.append(np.concatenate([*tail, space.points(descriptors[:room])]))
            descriptors = descriptors[room:]
        return type(self)(space, tuple(segments))

    def similarities(self, row: int) -> Floats:
        point = self._point(row)
        return np.concatenate([similarities(point, part) for part in self.segments])

    def nearest(self, row: int) -> Ranking:
        found = [search(self._point(row)[None], part, PAGE) for part in self.segments]
        scores = np.concatenate([scores[0] for scores, _ in found])
        rows = np.concatenate([rows[0] + n * _SEGMENT for n, (_, rows) in enumerate(found)])
        page = np.lexsort((rows, -scores))[:PAGE]
        yield from zip(rows[page].tolist(), scores[page].tolist(), strict=True)
        rest = self.similarities(row)
        rest[rows[page]] = -1
        yield from ranked(rest, floor=0)

    def _point(self, row: int) -> Floats:
        point: Floats = self.segments[row // _SEGMENT][row % _SEGMENT]
        return point
