from contextlib import closing

import numpy as np
import pytest

from music import at_analysis_rate, clip
from scanning import reading_of
from tunehound.index.library import database, segments
from tunehound.index.library.files import File, Stamp
from tunehound.index.library.library import Library
from tunehound.index.library.store import Store
from tunehound.index.match.query import Query, Unnamed


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "TAIL_FRAMES", 6000)  # three of our songs
    with database.claim(tmp_path), closing(Store(tmp_path, write=True)) as store:
        yield store


def grow(library, numbers):
    for n in numbers:
        library.intake.add(File(f"/{n}", Stamp(1, 0, 0), bytes(n)), reading_of(n))
        settle(library)
    return library


def settle(library):
    library.publish()
    while old := library.segments.due():
        library.swap_segments(old, library.segments.merge(old))


def sizes(library):
    return sorted(len(part.recordings) for part in library.snapshot.index.parts)


def heard(snapshot):
    verdicts = (
        Query(live=False).feed(at_analysis_rate(clip(n)), snapshot.index, last=True)[0]
        for n in range(10)
    )
    return [int(snapshot.name(v.recording).title) for v in verdicts if not isinstance(v, Unnamed)]


def test_segments_are_sealed_merged_and_mapped_again_after_a_restart(store, monkeypatch):
    library = grow(Library(store), range(10))
    assert sizes(library) == [1, 9] and heard(library.snapshot) == list(range(10))
    monkeypatch.setattr("tunehound.index.match.shortlist.build", None)
    again = Library(store)
    assert again.segments.due() == [] and heard(again.snapshot) == list(range(10))


def test_one_more_song_leaves_large_segments_alone(store):
    library = grow(Library(store), range(6))
    [large] = library.snapshot.index.parts
    assert grow(library, [6]).snapshot.index.parts[0].segment is large.segment


def test_a_snapshot_outlives_removals_and_dead_segments_are_dropped(store):
    library = grow(Library(store), range(6))
    before = library.snapshot
    library.remove([before.songs[1]], [])
    settle(library)
    assert sizes(library) == [6] and heard(library.snapshot) == [1, 2, 3, 4, 5]
    library.remove([before.songs[n] for n in (2, 3, 4)], [])
    settle(library)
    assert sizes(library) == [2] and heard(library.snapshot) == [4, 5]
    assert heard(before) == list(range(6)) and not list((store.folder / "cache").iterdir())


@pytest.mark.parametrize("name", ["points.npy", "bounds.npy", "shortlist.faiss"])
@pytest.mark.parametrize(
    "harm", [lambda b: b"", lambda b: b[:200] + np.random.default_rng(0).bytes(len(b) - 200)]
)
def test_a_damaged_cache_is_rebuilt(store, name, harm):
    grow(Library(store), range(3))
    [path] = store.folder.glob(f"cache/*/{name}")
    good = path.read_bytes()
    path.write_bytes(harm(good))
    library = Library(store)
    assert heard(library.snapshot) == [0, 1, 2]
    settle(library)
    assert path.read_bytes() == good
