"""The segments that one query searches, and what each of their slots stands for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.match.segment import Segment
from tunehound.index.song import Song

REMOVED = -1


class Part(NamedTuple):
    segment: Segment
    recordings: Ints  # by slot; REMOVED is the tombstone of a sound that has left the library
    leads: Floats  # by slot


class Index:
    """All that a query needs of a library."""

    def __init__(self, segments: Sequence[Segment], songs: Mapping[int, Sequence[Song]]) -> None:
        """Take the library's songs by sound."""
        self.parts = [_part(segment, songs) for segment in segments]
        self.frames = sum(segment.timeline.frames for segment in segments)
        self.recordings = frozenset(group[0].recording for group in songs.values())


def _part(segment: Segment, songs: Mapping[int, Sequence[Song]]) -> Part:
    files = [songs.get(sound) for sound in segment.timeline.sounds.tolist()]
    return Part(
        segment,
        np.array([group[0].recording if group else REMOVED for group in files], np.int64),
        np.array([group[0].lead if group else 0 for group in files], np.float32),
    )
