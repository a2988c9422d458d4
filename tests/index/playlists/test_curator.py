import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tunehound.index.catalogue import Catalogue
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists import descriptor_distance
from tunehound.index.playlists.energy import energy_ranking
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.profile.descriptor import WEIGHTS

MODELS = ["dom", "stm", "apm", "energy"]


def fill(shelf, count, **fields):
    """Songs from 0 to count - 1, ever further from the first in every model."""
    for n in range(len(shelf.songs), count):
        own = {name: value(n) for name, value in fields.items()}
        shelf.add(n, n / 20, range(max(10, 30 - n)), 0.1 + n / 1e5, **own)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("raw", [False, True])
def test_a_library_of_one_song(shelf, model, raw):
    shelf.add(1)
    assert shelf.scores(1, model=model, raw=raw) == {1: 1}


@pytest.mark.parametrize("model", MODELS)
def test_a_recording_plays_once_as_its_best_online_file(shelf, model):
    fill(shelf, 4)
    shelf.add(10, sound=0, recording=0, size=9000)
    shelf.add(11, 5, recording=1, size=9000, offline=True)
    shelf.add(12, 5, recording=1, size=2000)
    shelf.add(2, offline=True)
    assert sorted(shelf.ids(0, model=model)) == [0, 3, 12]
    assert shelf.ids(0, model=model, exclude=[1, 0, 10, 999]) == [0, 3]
    assert {0, 10, 1, 2, 3} <= set(shelf.ids(0, model=model, raw=True))
    assert shelf.ids(11, model=model)[0] == 12
    assert shelf.ids(2, model=model)[0] == 2


def test_a_drive_that_is_away_is_not_gone_through_song_by_song(shelf, monkeypatch):
    fill(shelf, 50, offline=lambda n: 0 < n < 49)
    asked, files = [], Catalogue.files
    monkeypatch.setattr(Catalogue, "files", lambda self, row: asked.append(row) or files(self, row))
    assert shelf.ids(0, model="stm") == [0, 49] and len({*asked}) == 2


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("tag", ["artist", "album"])
def test_no_runs_while_others_are_near(shelf, model, tag):
    fill(shelf, 40, **{tag: lambda n: ["Same", "SAME"][n % 2] if n < 3 else ""})
    assert max(shelf.ids(0, model=model, raw=True, size=3)) < 3
    varied = shelf.ids(0, model=model)
    assert len(varied) == 10
    assert not any(a < 3 and b < 3 for a, b in pairwise(varied))


@pytest.mark.parametrize("artist", ["", "The only one"])
def test_order_stands_when_artists_are_unknown_or_all_the_same(shelf, artist):
    fill(shelf, 80, artist=lambda _: artist)
    assert shelf.ids(0) == shelf.ids(0, raw=True)


def test_unknown_artists_do_not_make_a_run(shelf):
    fill(shelf, 20, artist=lambda n: "Far" if n == 7 else "")
    assert shelf.ids(0) == shelf.ids(0, raw=True)


def test_several_seeds_lead_and_weights_decide_the_rest(shelf):
    fill(shelf, 60)
    heavy_first, heavy_last = (shelf.ids(0, 59, weights=w, size=6) for w in [(9, 1), (1, 9)])
    assert heavy_first[:2] == [0, 59] and max(heavy_first[2:]) < 10
    assert heavy_last[:2] == [59, 0] and min(heavy_last[2:]) > 50
    assert shelf.ids(0, 0) == shelf.ids(0)


def test_a_path_moves_steadily_from_end_to_end(shelf):
    fill(shelf, 100)
    path = shelf.ids(20, to=50, size=7)
    assert (path[0], path[-1], len(path)) == (20, 50, 7)
    assert all(0 < b - a < 12 for a, b in pairwise(path))
    assert shelf.ids(20, to=50, size=2) == [20, 50]
    everything = shelf.ids(20, to=50, size=1000, exclude=[7, 50])
    assert (len(everything), everything[-1]) == (99, 50)


@pytest.mark.parametrize(
    ("seeds", "options"),
    [
        ([], {}),
        ([0, 1], {"weights": (1,)}),
        ([0, 1], {"to": 2}),
        ([0], {"to": 0}),
        ([0], {"to": 1, "size": 1}),
        ([0], {"to": 1, "model": "apm"}),
    ],
)
def test_bad_usage(shelf, seeds, options):
    fill(shelf, 3)
    with pytest.raises(TunehoundError) as caught:
        shelf.ids(*seeds, **options)
    assert caught.value.code == Code.BAD_USAGE


def test_ncd_before_a_rebuild_says_what_to_run(shelf):
    fill(shelf, 3)
    with pytest.raises(TunehoundError, match="tunehound ncd rebuild") as caught:
        shelf.ids(0, distance="ncd")
    assert caught.value.code == Code.NO_NCD
    assert shelf.ids(0, model="apm", distance="ncd") == [0, 1, 2]


def test_energy_rule_on_table_4_2():
    rms = np.array([0.259209, 0.25972, 0.259754, 0.260332, 0.259486], np.float32)
    sizes = np.array([276, 273, 274, 282, 293], np.float32)

    def rows(sizes, **options):
        return [row for row, _ in energy_ranking(0, rms, sizes, Recipe(**options))]

    assert rows(sizes, raw=True) == [0, 1, 2]
    assert rows(sizes, raw=True, epsilon=0.002, delta=20) == [0, 1, 2, 3, 4]
    assert rows(sizes) == [0, 1, 2, 3, 4]
    assert rows(None) == rows(np.where(sizes == 276, np.nan, sizes)) == [0, 4, 1, 2, 3]
    assert len(rows(np.where(sizes == 273, np.nan, sizes))) == 5


def test_only_new_songs_load_until_the_library_doubles_or_halves(shelf):
    fill(shelf, 600)
    before = shelf.curator()
    playlist = before.playlist(Recipe(), [shelf.songs[5]])
    shelf.add(600, 5.01 / 20)
    assert 600 in shelf.ids(5)
    assert before.playlist(Recipe(), [shelf.songs[5]]) == playlist
    fill(shelf, 1200)
    shelf.curator()
    for key in range(600):
        gone = shelf.songs.pop(key)
    with pytest.raises(TunehoundError, match="removed"):
        shelf.curator().playlist(Recipe(), [gone])
    assert [len(sounds) for sounds in shelf.loaded] == [600, 1, 1200, 600]
    shelf.songs.clear()
    shelf.curator()
    shelf.add(1)
    assert shelf.ids(1) == [1]


def test_segments_are_shared_and_similarity_is_mutual(monkeypatch):
    monkeypatch.setattr(descriptor_distance, "_SEGMENT", 150)
    vectors = np.random.default_rng(0).normal(size=(400, len(WEIGHTS))).astype(np.float32)
    small = descriptor_distance.DescriptorDistance().extended(vectors[:200])
    large = small.extended(vectors[200:])
    assert large.segments[0] is small.segments[0]
    assert large.similarities(333).argmax() == 333
    assert large.similarities(3)[333] == pytest.approx(large.similarities(333)[3], abs=1e-5)


def test_threads_share_a_curator(shelf):
    fill(shelf, 200)
    curator, jobs = shelf.curator(), [(Recipe(m), [shelf.songs[9]]) for m in MODELS] * 5
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: curator.playlist(*job), jobs))
    assert together == [curator.playlist(*job) for job in jobs]


small = st.integers(0, 5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(small, small, st.booleans(), st.booleans()), min_size=1, max_size=12))
def test_any_history_of_changes_gives_playable_lists(new_shelf, changes):
    shelf, catalogue = new_shelf(), Catalogue()
    for key, kind, offline, keep in changes:
        shelf.add(key, kind, [1] * 30, sound=kind, recording=kind // 2, offline=offline)
        if not keep:
            del shelf.songs[key]
        catalogue = catalogue.updated(shelf.songs)
        grouped = [song for group in catalogue.by_recording.values() for song in group]
        assert sorted(grouped, key=id) == sorted(shelf.songs.values(), key=id)
        for seed in list(shelf.songs.values())[:1]:
            online = {song.recording for song in shelf.songs.values() if not song.offline}
            for model in MODELS:
                first, *rest = (shelf.songs[n] for n in shelf.ids(seed.id, model=model))
                assert first.recording == seed.recording
                assert sorted(s.recording for s in rest) == sorted(online - {seed.recording})
                assert not any(song.offline for song in rest)


@pytest.mark.parametrize("bad", [{"size": 0}, {"weights": [0]}, {"tolerance": float("nan")}])
def test_recipes_are_bounded(bad):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(bad, Recipe)


def test_what_the_client_imports_is_light():
    imports = "import sys, tunehound.index.playlists.recipe, tunehound.index.ncd.options"
    subprocess.run(
        [sys.executable, "-c", f"{imports}; sys.exit('numpy' in sys.modules)"], check=True
    )


def test_a_tagged_copy_stands_for_its_recording_before_a_larger_one(shelf):
    shelf.add(1)
    shelf.add(2, at=0.1, size=9000)
    shelf.add(3, at=0.1, recording=2, artist="Band")
    assert shelf.ids(1) == [1, 3]


def test_steering_holds_a_chain_near_one_song_and_away_from_another(shelf):
    fill(shelf, 100)
    assert max(abs(key - 50) for key in shelf.ids(50, model="stm", size=16)) > 12
    assert max(abs(key - 50) for key in shelf.ids(50, model="stm", size=16, near=[50])) < 12
    assert np.mean(shelf.ids(50, unlike=[55])) < np.mean(shelf.ids(50)) - 1


def test_the_model_decides_between_described_songs_and_the_descriptor_for_others(shelf):
    fill(shelf, 30)
    by_descriptor = shelf.ids(3, size=3)
    for key in range(3, 30):
        shelf.describe(key, 0 if key in (3, 15) else key)
    assert shelf.ids(15)[1] == 3 and {0, 1, 2} & set(shelf.ids(3, size=4))
    assert set(shelf.ids(0, size=3)) == {0, 1, 2}
    for key in range(30):
        shelf.add(key)
    assert shelf.ids(3, size=3) == by_descriptor


def test_asking_by_sound(shelf):
    fill(shelf, 10)
    for asked in ({"sounds": "jazz"}, {"where": "sounds:jazz"}):
        with pytest.raises(TunehoundError, match="model add"):
            shelf.ids(**asked)
    for key, (jazz, chill) in enumerate([(9, 0), (2, 5), (4, 4), (0, 9)]):
        shelf.describe(key, key, jazz=jazz, chill=chill)
    assert shelf.ids(sounds="Chill, jazz") == [2, 1]
    assert shelf.ids(sounds="jazz", model="stm")[0] == 0
    assert sorted(shelf.ids(9, sounds="jazz")) == [0, 1, 2, 9]
    with pytest.raises(TunehoundError, match="no song that may play sounds hard rock"):
        shelf.ids(sounds="hard rock")
