"""Which segments hold the library's sounds: a small tail for new ones, and merges behind it."""

import shutil
from collections.abc import Iterator, Sequence, Set
from itertools import pairwise

from tunehound.index.library import database
from tunehound.index.library.store import Store
from tunehound.index.match.segment import Segment
from tunehound.index.match.timeline import lay_out

TAIL_FRAMES = 1 << 21  # about 280 songs: few enough to lay out again at each change
LARGEST_FRAMES = 1 << 26  # about 9,000 songs: merging more would gain little, and take long
_READ_AT_ONCE = 100


class Segments:
    """The segments in use, and their cache. Only `merge` may be called from another thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._cache = store, store.folder / "cache"
        self._live: Set[int] = frozenset()
        self._segments: list[Segment] = []
        loaded = {folder: Segment.load(folder) for folder in self._cache.glob("*")}
        held: set[int] = set()
        # A crash in mid-swap leaves a merged segment beside its parts, so take the largest first.
        for segment in sorted(filter(None, loaded.values()), key=lambda s: -s.timeline.frames):
            if held.isdisjoint(sounds := segment.timeline.sounds.tolist()):
                held.update(sounds)
                self._segments.append(segment)
        for folder in loaded.keys() - {segment.folder for segment in self._segments}:
            shutil.rmtree(folder, ignore_errors=True)

    def stock(self, sounds: Set[int]) -> list[Segment]:
        """Return segments that hold all these sounds. Large ones may hold others too."""
        self._live = sounds
        large = [segment for segment in self._segments if not _is_tail(segment)]
        held = {sound for segment in large for sound in segment.timeline.sounds.tolist()}
        self._segments = [*large, *self._lay_out(sorted(sounds - held))]
        return self._segments

    def due(self) -> list[Segment]:
        """Return segments that should become one, if any: unsealed, half dead, or of like size."""
        large = [segment for segment in self._segments if not _is_tail(segment)]
        for segment in large:
            if not segment.folder or 2 * len(self._alive(segment)) < len(segment.timeline.sounds):
                return [segment]
        for a, b in pairwise(sorted(large, key=lambda segment: segment.timeline.frames)):
            smaller, larger = a.timeline.frames, b.timeline.frames
            if larger < 2 * smaller and smaller + larger <= LARGEST_FRAMES:
                return [a, b]
        return []

    def merge(self, segments: Sequence[Segment]) -> Segment | None:
        """Build their replacement, which takes seconds. None leaves the few alive to the tail."""
        sounds = [sound for segment in segments for sound in self._alive(segment)]
        timeline = lay_out(dict(self._read(sounds)))
        if timeline.frames < TAIL_FRAMES:
            return None
        with database.explained(self._store.folder):
            return Segment.seal(timeline, self._cache)

    def swap(self, old: Sequence[Segment], new: Segment | None) -> None:
        """Queries that still hold the old segments keep their mappings, though the files go."""
        self._segments = [s for s in (*self._segments, new) if s and s not in old]
        for segment in old:
            if segment.folder:
                shutil.rmtree(segment.folder, ignore_errors=True)

    def _alive(self, segment: Segment) -> list[int]:
        return [sound for sound in segment.timeline.sounds.tolist() if sound in self._live]

    def _lay_out(self, sounds: Sequence[int]) -> Iterator[Segment]:
        batch, size = {}, 0
        for sound, packed in self._read(sounds):
            batch[sound], size = packed, size + len(packed)
            if size > 1.8 * LARGEST_FRAMES:  # a frame has about one point, of two bytes
                yield Segment(lay_out(batch))
                batch, size = {}, 0
        if batch:
            yield Segment(lay_out(batch))

    def _read(self, sounds: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """A few at a time, since the store's other users wait meanwhile."""
        for first in range(0, len(sounds), _READ_AT_ONCE):
            yield from self._store.sounds.atoms(sounds[first : first + _READ_AT_ONCE]).items()


def _is_tail(segment: Segment) -> bool:
    return segment.timeline.frames < TAIL_FRAMES
