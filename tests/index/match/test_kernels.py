"""Each compiled kernel of the matcher against a plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tunehound.index.match import points, pyramid, shortlist, votes
from tunehound.index.match.timeline import BLOCK, GAP, lay_out

seeds = st.integers(0, 10_000)


def song_points(random, frames, count=None, cells=(30, 900)):
    song = np.zeros(count or frames, points.SONG_POINT)
    song["frame"] = np.sort(random.integers(0, frames, len(song)))
    song["cell"] = random.integers(*cells, len(song))
    song["grade"] = random.integers(0, 4, len(song))
    return song


def query_points(random, frames, count, cells=(30, 900)):
    query = np.zeros(count, points.QUERY_POINT)
    query["frame"] = random.integers(0, frames, count)
    query["pitch"] = random.uniform(*cells, count)
    query["weight"] = random.uniform(0.2, 1, count)
    return query


def heard(song, start, frames, speed=1.0):
    part = song[(song["frame"] >= start) & (song["frame"] < start + frames)]
    query = np.ones(len(part), points.QUERY_POINT)
    query["frame"], query["pitch"] = np.rint((part["frame"] - start) / speed), part["cell"] * speed
    return query


def naive_kernel(query, song, frames):
    """Equations 6 and 7, with level 2 the finest."""
    own = np.zeros((frames, points.CELLS))
    own[song["frame"], song["cell"]] = 1
    time, cell, intersections = np.arange(frames)[:, None], np.arange(points.CELLS), []
    for _, half_frames, half_cells in reversed(pyramid.LEVELS):
        histogram = np.zeros(own.shape)
        for frame, pitch, weight in query:
            box = (abs(time - frame - 0.5) < half_frames) & (abs(cell - pitch) < half_cells)
            histogram = np.maximum(histogram, weight * box)
        intersections.append(np.minimum(histogram, own).sum())
    new = (
        2.0 ** (level - 2) * (intersections[level] - intersections[level + 1]) for level in (0, 1)
    )
    return intersections[2] + sum(new)


@given(seeds)
def test_the_surface_sums_to_the_papers_kernel(seed):
    random = np.random.default_rng(seed)
    query, song = query_points(random, 20, 30, (100, 130)), song_points(random, 20, 60, (100, 130))
    song = song[np.unique(song[["frame", "cell"]], return_index=True)[1]]
    total = pyramid.kernel_surface(query, 20)[song["frame"], song["cell"]].sum()
    assert total == pytest.approx(naive_kernel(query, song, 20), rel=1e-4)


@given(seeds, st.sampled_from([1.0, 0.97, 1.03]))
def test_evidence_agrees_with_a_plain_twin(seed, speed):
    random, frames, start = np.random.default_rng(seed), 60, 100
    query = query_points(random, frames, 300, (100, 200))
    song = song_points(random, 400, None, (100, 200))
    audible = random.random(frames) < 0.9
    raw = pyramid.kernel_surface(query, frames).astype(float)
    near = [
        raw[max(0, t - pyramid.NEAR_FRAMES) : t + pyramid.NEAR_FRAMES + 1].mean(0)
        for t in range(frames)
    ]
    surface = raw - pyramid.CHANCE_SHARE * (raw.sum(0) / audible.sum() + near)
    surface /= np.sqrt(np.mean(surface[audible] ** 2))

    time = np.floor((song["frame"] - start).astype(np.float32) / np.float32(speed) + 0.5001).astype(
        int
    )
    inside = (time >= 0) & (time < frames) & audible[time.clip(0, frames - 1)]
    time, weights = time[inside], points.GRADE_WEIGHTS[song["grade"][inside]]
    cells = np.floor(song["cell"][inside] * np.float32(speed) + np.float32(0.5)).astype(int)
    group = time // pyramid.TOGETHER_FRAMES
    shares = weights * np.bincount(group)[group] ** -pyramid.SHARING
    matches = shares * surface[time, cells]
    bunches = (cells // pyramid.BAND_CELLS, time // pyramid.MOMENT_FRAMES)
    bunched = sum(np.linalg.norm(np.bincount(bunch, matches).clip(0)) for bunch in bunches)
    expected = (matches.sum() - pyramid.BUNCHING * bunched) / np.sqrt(4 + shares @ weights)

    places = np.array([GAP + start]), np.array([speed], np.float32)
    [ours] = pyramid.evidence(
        pyramid.paint(query, audible), lay_out({1: points.pack(song)}), *places
    )
    assert ours == pytest.approx(expected, abs=0.02)


@given(seeds, st.integers(1, 3000))
def test_points_survive_packing_however_sparse(seed, frames):
    song = song_points(np.random.default_rng(seed), frames, 50)
    assert points.unpack(points.pack(song)).tolist() == song.tolist()


@given(seeds)
def test_the_timeline_holds_every_point_in_both_orders(seed):
    random = np.random.default_rng(seed)
    songs = {n: song_points(random, random.integers(1, 30_000), 200) for n in range(4)}
    line = lay_out({n: points.pack(song) for n, song in songs.items()})
    frames = np.concatenate([song["frame"] + line.starts[n] for n, song in songs.items()])
    every = np.concatenate(list(songs.values()))
    rows = np.repeat(np.arange(len(line.rows) - 1), np.diff(line.rows))
    assert (rows * 16 + (line.points >> 12)).tolist() == frames.tolist()
    assert (line.points & 1023).tolist() == every["cell"].tolist()
    assert line.slots(frames).tolist() == np.repeat(range(4), 200).tolist()
    block, band = np.divmod(np.repeat(np.arange(len(line.bounds) - 1), np.diff(line.bounds)), 512)
    voting = every["grade"] > 0
    posted = zip(block * BLOCK + line.postings, band, strict=True)
    assert sorted(posted) == sorted(zip(frames[voting], every["cell"][voting] // 2, strict=True))


@given(seeds)
def test_the_blocked_scan_counts_as_one_long_array_would(seed):
    random = np.random.default_rng(seed)
    song = song_points(random, 2 * BLOCK + 500, cells=(100, 140))
    query = votes.voters(query_points(random, 300, 40, (100, 140)), 1)
    line, voting = lay_out({1: points.pack(song)}), song[song["grade"] > 0]
    counts = np.zeros(3 * BLOCK + 2, int)
    for frame, band in zip(*query, strict=True):
        starts = voting["frame"][voting["cell"] // 2 == band] + GAP - frame
        np.add.at(counts, starts[starts >= 0], 1)
    smooth = np.convolve(counts, [1, 2, 1], "valid").reshape(-1, votes.PIECE)
    heights = 8 * smooth.max(1) - counts[:-2].reshape(smooth.shape).sum(1) // 4
    peaks = votes._scan(line.postings, line.bounds, *query)
    assert (peaks // votes.PIECE).tolist() == heights.clip(0).tolist()
    assert (smooth[np.arange(len(peaks)), peaks % votes.PIECE] == smooth.max(1)).all()


@given(seeds, st.sampled_from([1.0, 0.96, 1.04]))
def test_scan_and_align_find_a_planted_excerpt(seed, speed):
    random = np.random.default_rng(seed)
    songs = {n: song_points(random, 12_000) for n in range(4)}
    line = lay_out({n: points.pack(song) for n, song in songs.items()})
    start = random.integers(11_000)
    query, true = votes.voters(heard(songs[2], start, 100, speed), speed), line.starts[2] + start
    assert abs(votes.scan(line, query, 1)[0] + 1 - true) <= 1
    earliest = np.array([-50, true - random.integers(5, 120), line.frames - 10])
    assert abs(votes.align(line, query, earliest, 1)[0] + 1 - true) <= 1


def test_the_shortlist_holds_the_window_that_was_heard():
    random = np.random.default_rng(0)
    songs = {n: song_points(random, 8000) for n in range(20)}
    line = lay_out({n: points.pack(song) for n, song in songs.items()})
    index = shortlist.build(line)
    for n, start in [(0, 0), (7, 3333), (19, 7800)]:
        vectors = shortlist.describe(heard(songs[n], start, 128, 1.03), np.float32([1.03]))
        assert np.linalg.norm(vectors) == pytest.approx(1, abs=1e-4)
        [windows] = shortlist.nearest(index, vectors, 3)
        assert np.abs(windows - line.starts[n] - start).min() <= shortlist.STEP
