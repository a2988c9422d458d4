"""What a rebuild has to measure: a table for the library, filled with all that is known already."""

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.ncd.options import NcdOptions
from tunehound.index.ncd.symbols import learn_codebook
from tunehound.index.ncd.table import NcdTable, locate, look_up
from tunehound.index.profile import descriptor
from tunehound.index.profile.moments import spread
from tunehound.index.profile.profiler import Profile
from tunehound.index.profile.space import SAMPLE, Space, search

Profiles = Callable[[Sequence[int]], list[Profile]]

_BATCH = 1024  # songs read or searched for at a time


class Progress(NamedTuple):
    stage: str  # candidates, songs, pairs or sizes
    done: int
    total: int
    failed: int = 0  # of those done: a file could not be read, and the next rebuild tries again


def plan(
    sounds: Ints, profiles: Profiles, options: NcdOptions, earlier: Sequence[NcdTable]
) -> Generator[Progress, None, NcdTable]:
    """Return the table for these ascending sounds. `earlier` tables come newest first."""
    method = f"{options.compressor} {options.combine}"
    fitted, sample, codebook = _fit(sounds, profiles, earlier)
    candidates = yield from _candidates(sounds, profiles, Space(sample), options.neighbours)
    own_bytes, vorbis_bytes = np.full((2, len(sounds)), np.nan, np.float32)
    distances = np.full(candidates.shape, np.nan, np.float32)
    table = NcdTable(
        method, fitted, sample, codebook, sounds, own_bytes, vorbis_bytes, candidates, distances
    )
    for old in earlier:
        _inherit(vorbis_bytes, old.vorbis_bytes_of(sounds))
        same_input = options.compressor != "symbols" or np.array_equal(old.codebook, codebook)
        if old.method == method and same_input:
            _inherit(own_bytes, look_up(sounds, old.sounds, old.own_bytes))
            _inherit(distances, _known_distances(table, old))
    return table


def pair_keys(candidates: Ints, places: Ints, count: int) -> Ints:
    """Number a table's pairs, alike from both ends: lower place × count + higher place.

    `places` renumbers the table's sounds. A pair with a sound at place -1 has a negative key.
    """
    own, other = places[:, None].astype(np.int64), places[candidates]
    keys: Ints = np.minimum(own, other) * count + np.maximum(own, other)
    return keys


def _fit(
    sounds: Ints, profiles: Profiles, earlier: Sequence[NcdTable]
) -> tuple[int, Floats, Floats]:
    """Keep the last models until the library has doubled, since new ones make all pairs new."""
    if earlier and len(sounds) < 2 * earlier[0].fitted:
        return earlier[0].fitted, earlier[0].sample, earlier[0].codebook
    chosen = profiles(sounds[spread(len(sounds), SAMPLE)].tolist())
    return len(sounds), _descriptors(chosen), learn_codebook(p.features for p in chosen)


def _descriptors(profiles: Sequence[Profile]) -> Floats:
    return descriptor.unpack(b"".join(profile.descriptor for profile in profiles))


def _candidates(
    sounds: Ints, profiles: Profiles, space: Space, neighbours: int
) -> Generator[Progress, None, Ints]:
    count = len(sounds)
    batches = np.split(np.arange(count), range(_BATCH, count, _BATCH))
    yield Progress("candidates", 0, count)
    points = np.concatenate(
        [space.points(_descriptors(profiles(sounds[batch].tolist()))) for batch in batches]
    )
    candidates = np.empty((count, min(neighbours, count - 1)), np.int32)
    for batch in batches:
        _, found = search(points[batch], points, neighbours + 1)
        itself_last = np.argsort(found == batch[:, None], axis=1, kind="stable")
        candidates[batch] = np.take_along_axis(found, itself_last[:, :-1], axis=1)
        yield Progress("candidates", int(batch[-1]) + 1, count)
    return candidates


def _known_distances(table: NcdTable, old: NcdTable) -> Floats:
    count = len(table.sounds)
    old_keys = pair_keys(old.candidates, locate(old.sounds, table.sounds), count)
    known = ~np.isnan(old.distances)
    keys, first = np.unique(old_keys[known], return_index=True)
    wanted = pair_keys(table.candidates, np.arange(count), count)
    return look_up(wanted, keys, old.distances[known][first])


def _inherit(values: Floats, known: Floats) -> None:
    np.copyto(values, known, where=np.isnan(values))
