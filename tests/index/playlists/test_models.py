"""The thesis's worked examples, corrected where its arithmetic slips."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tunehound.index.catalogue import Catalogue
from tunehound.index.playlists import models
from tunehound.index.playlists.lineup import Lineup
from tunehound.index.playlists.pool import Pool
from tunehound.index.playlists.ranking import ranked
from tunehound.index.playlists.recipe import energy_class

TABLE_3_1 = [
    [0, 38, 164, 207, 293],
    [38, 0, 539, 50, 1310],
    [164, 539, 0, 6802, 1485],
    [207, 50, 6802, 0, 219],
    [293, 1310, 1485, 219, 0],
]


class ThesisDistance:
    def similarities(self, row):
        return 1 - np.array(TABLE_3_1[row]) / 1e5


@pytest.fixture
def catalogue(shelf):
    return Catalogue().updated({key: shelf.add(key) for key in range(1, 6)})


def nominees(catalogue, model, seed, size=5):
    lineup, song = Lineup(Pool.of(catalogue, []), size, raw=True, exclude=()), catalogue.songs[seed]
    if model == "dom":
        models.ordering(lineup, song, ranked(ThesisDistance().similarities(lineup.row(song))))
    else:
        models.smooth_transition(lineup, song, ThesisDistance())
    return lineup.entries


def digits(entries):
    return "".join(str(song.id) for song, _ in entries)


@pytest.mark.parametrize(
    ("model", "lists"),
    [("dom", "12345 21435 31254 42153 54123"), ("stm", "12453 21354 31245 42135 54213")],
)
@pytest.mark.parametrize("size", [1, 3, 5, 99])
def test_table_3_1(catalogue, model, lists, size):
    for seed, expected in enumerate(lists.split(), 1):
        assert digits(nominees(catalogue, model, seed, size)) == expected[:size]


@pytest.mark.parametrize(
    ("model", "order", "scores"),
    [("dom", "21435", [70, 65, 40, 35, 15]), ("stm", "21354", [70, 65, 35, 30, 25])],
)
def test_scoring_model(catalogue, model, order, scores):
    lineup = Lineup(Pool.of(catalogue, []), 5, raw=True, exclude=())
    models.scoring(lineup, [nominees(catalogue, model, seed) for seed in (1, 2)], [5, 10])
    assert digits(lineup.entries) == order
    assert [score for _, score in lineup.entries] == scores


def test_table_4_3(shelf):
    holders = [
        [23, 25, 24, 21, 26],
        [21, 23, 25, 30, 26],
        [21, 23, 15, 25, 50],
        [23, 95, 15, 32, 26],
        [20, 25, 28, 24],
        [35, 24, 28, 31, 33],
        [20, 35, 38, 41, 40],
    ]
    for key in sorted(set().union(*holders)):
        runs = [(n, n, 100 + key) for n, songs in enumerate(holders) if key in songs]
        shelf.add(key, amplitudes=np.concatenate(runs))
    nominated = {23: 1, 21: 0.75, 25: 0.75, 26: 0.75}
    assert shelf.scores(23, model="apm", gapless=True, min_degree=0.7) == nominated
    others = {15: 0.5} | dict.fromkeys([24, 30, 32, 50, 95], 0.25)
    assert shelf.scores(23, model="apm", gapless=True, size=99) == nominated | others


def test_energy_classes():
    classes = [energy_class(rms) for rms in (0, 0.124, 0.125, 0.324, 0.325, 2)]
    assert classes == ["soft", "soft", "mild", "mild", "hard", "hard"]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2000), st.integers(1, 500), st.integers(0, 3))
def test_ranking_in_pages_equals_one_stable_sort(count, values, floor):
    scores = np.random.default_rng(count).integers(values, size=count).astype(np.float32)
    expected = [row for row in np.argsort(-scores, kind="stable") if scores[row] >= floor]
    assert [row for row, _ in ranked(scores, floor)] == expected
