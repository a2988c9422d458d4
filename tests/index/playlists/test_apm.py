"""Pattern counts against PrefixSpan, and each kernel against a twin that lists the patterns."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prefixspan import PrefixSpan

from tunehound.index.playlists import apm, gapless, gappy
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.profile.loudness import BLANK, SECONDS

quick = settings(derandomize=True, deadline=None, max_examples=60)
sequences = st.lists(st.integers(0, 4), max_size=8)
long_sequences = st.lists(st.integers(0, 6), max_size=SECONDS)


def packed(songs):
    return apm.unpack(b"".join(bytes(list(s)).ljust(SECONDS, bytes([BLANK])) for s in songs))


def shared(seed, songs, **options):
    return apm.patterns(packed([seed])[:, 0], packed(songs), Recipe(**options))


def holds(song, pattern, tolerance, is_gapless):
    if is_gapless:
        windows = (song[i : i + len(pattern)] for i in range(len(song) - len(pattern) + 1))
        return any(holds(window, pattern, tolerance, False) for window in windows)
    rest = iter(song)
    return all(any(abs(value - wanted) <= tolerance for value in rest) for wanted in pattern)


def listed(seed, song, shortest, tolerance, is_gapless):
    lengths = range(shortest, len(seed) + 1)
    if is_gapless:
        own = {tuple(seed[i : i + n]) for n in lengths for i in range(len(seed) - n + 1)}
    else:
        own = {pattern for n in lengths for pattern in combinations(seed, n)}
    return {bytes(pattern) for pattern in own if holds(song, pattern, tolerance, is_gapless)}


@quick
@given(sequences, st.lists(sequences, min_size=1, max_size=6), st.integers(1, 4))
def test_gappy_counts_equal_prefixspans(seed, songs, shortest):
    miner, supports = PrefixSpan([seed, *songs]), []
    miner.minlen = shortest
    miner.frequent(2, callback=lambda _, matches: supports.append({n for n, _ in matches}))
    of_seed = [support for support in supports if 0 in support]
    found = shared(seed, songs, min_length=shortest)
    assert found.seed_count() == len(of_seed)
    assert list(found.counts) == [sum(n + 1 in s for s in of_seed) for n in range(len(songs))]


@quick
@given(
    sequences,
    st.lists(long_sequences, min_size=1, max_size=4),
    st.integers(1, 5),
    st.integers(0, 2),
    st.booleans(),
)
def test_counts_and_lists_equal_brute_force(seed, songs, shortest, steps, is_gapless):
    found = shared(seed, songs, min_length=shortest, tolerance=steps / 100, gapless=is_gapless)
    expected = [listed(seed, song, shortest, steps, is_gapless) for song in songs]
    assert list(found.counts) == [len(patterns) for patterns in expected]
    assert found.seed_count() == len(set().union(*expected))
    for song, patterns in enumerate(expected):
        assert sorted(found.longest(song, 999)) == sorted(patterns)
        assert [*map(len, found.longest(song, 5))] == sorted(map(len, patterns), reverse=True)[:5]


@quick
@given(long_sequences, st.lists(long_sequences, min_size=1, max_size=3), st.integers(0, 2))
def test_mask_kernels_equal_their_twins(seed, songs, steps):
    values = np.array(seed, np.uint8)
    masks = apm._masks(values, packed(songs), steps)
    near = np.abs(values.astype(int)[:, None, None] - packed(songs).T) <= steps
    assert np.array_equal(masks, near @ (1 << np.arange(SECONDS)))

    reach = np.zeros((len(seed) + 1, len(songs), SECONDS + 1), int)
    for i in reversed(range(len(seed))):
        reach[i, :, :-1] = near[i] * (1 + reach[i + 1, :, 1:])
    assert np.array_equal(gapless._reach(masks), reach[:-1].max(axis=2))

    chosen = np.random.default_rng(0).random((9, len(seed))) < 0.3
    support = [sum(holds(s, values[c].tolist(), steps, False) for s in songs) for c in chosen]
    assert list(gappy._support(chosen @ (1 << np.arange(len(seed))), masks)) == support


def test_more_songs_than_lanes_and_an_estimated_seed_count():
    seed, *songs = np.random.default_rng(1).integers(4, size=(151, 12)).tolist()
    expected = [listed(seed, song, 3, 0, False) for song in songs]
    found = shared(seed, songs, min_length=3)
    assert list(found.counts) == [len(patterns) for patterns in expected]
    assert found.counts.sum() > gappy._MOST_DRAWS
    assert found.seed_count() == pytest.approx(len(set().union(*expected)), rel=0.1)


def test_a_billion_patterns_are_counted_exactly():
    rising = list(range(SECONDS))
    found = shared(rising, [rising] * 50, min_length=1)
    assert found.seed_count() == found.counts[49] == 2**SECONDS - 1
    assert [len(pattern) for pattern in found.longest(0, 40)] == [30] + [29] * 30 + [28] * 9


def test_silent_songs_have_few_patterns():
    found = shared([0] * SECONDS, [[0] * SECONDS] * 2000)
    assert found.seed_count() == 21
    assert set(found.counts) == {21}


def test_blanks_match_nothing_at_any_tolerance():
    assert shared([200, 200], [[]], min_length=1, tolerance=0.5).seed_count() == 0


def test_copies_of_the_seed_count_only_in_a_raw_list(shelf):
    rising = list(range(SECONDS))
    shelf.add(1, amplitudes=rising)
    shelf.add(2, amplitudes=rising[:12])
    shelf.add(3, amplitudes=rising, recording=1)
    assert shelf.scores(1, model="apm") == {1: 1, 2: 1}
    assert shelf.scores(1, model="apm", raw=True, min_degree=0.01) == {1: 1, 3: 1}
    del shelf.songs[3]
    assert shelf.scores(1, model="apm", raw=True) == {1: 1, 2: 1}
    shelf.add(4, sound=1, recording=1)
    assert shelf.scores(1, model="apm", raw=True, min_degree=0.01) == {1: 1, 4: 1}


def test_shared_patterns_are_rms_values_longest_first(shelf):
    a, b = shelf.add(1, amplitudes=[21, 23, 15]), shelf.add(2, amplitudes=[21, 23, 25])
    found = shelf.curator().shared_patterns(Recipe(min_length=1), a, b, limit=1)
    assert found == (3, [[0.21, 0.23]])
    assert shelf.curator().shared_patterns(Recipe(), a, b, limit=1) == (0, [])
