"""Each compiled kernel of the matcher against a plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tunehound.index.match import evidence, places, points, pyramid, shortlist, surface, votes
from tunehound.index.match.candidates import PITCHES, SPEEDS
from tunehound.index.match.excerpts import Excerpt
from tunehound.index.match.places import Warp
from tunehound.index.match.timeline import BLOCK, GAP, lay_out
from tunehound.index.match.tuning import TUNING

seeds = st.integers(0, 10_000)
warps = st.sampled_from([Warp(), Warp(0.9, 0.9), Warp(1.13, 1), Warp(1, 0.86), Warp(0.87, 1.15)])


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


def heard(song, start, frames, warp=places.UNCHANGED):
    speed, pitch = warp
    part = song[(song["frame"] >= start) & (song["frame"] < start + frames)]
    query = np.ones(len(part), points.QUERY_POINT)
    query["frame"], query["pitch"] = np.rint((part["frame"] - start) / speed), part["cell"] * pitch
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
    total = pyramid.paint(query, 20)[song["frame"], song["cell"]].sum()
    assert total == pytest.approx(naive_kernel(query, song, 20), rel=1e-4)


def naive_less_chance(raw, audible):
    reach, near_share, overall_share = TUNING.chance[:3]
    near = np.array([raw[max(0, t - reach) : t + reach + 1].mean(0) for t in range(len(raw))])
    values = (raw - overall_share * raw[audible].mean(0) - near_share * near) * audible[:, None]
    return values / np.sqrt(np.mean(values[audible] ** 2))


@given(seeds)
def test_a_surface_agrees_with_a_plain_twin(seed):
    random, frames = np.random.default_rng(seed), 110
    query, audible = query_points(random, frames, 300), random.random(frames) < 0.9
    dense = random.normal(size=(frames - 4, points.CELLS)).astype(np.float32)
    ours = surface.of(Excerpt(query, audible, dense))
    painted = pyramid.paint(query, frames, np.interp(audible.sum(), *TUNING.sharpness))
    values = TUNING.pyramid_share * naive_less_chance(painted, audible)
    values[:-4] += naive_less_chance(dense, audible[:-4])
    values -= values.mean(axis=1, keepdims=True)
    assert np.allclose(ours.values, values, atol=1e-3)
    reach = TUNING.chance.variance_cells
    about = values[audible, 501 - reach : 501 + reach]
    assert ours.variances[500] == pytest.approx(
        max(np.mean(about**2), np.mean(values[audible, 500] ** 2)), rel=1e-3
    )
    found, inner = surface.peaks(ours), ours.values[1:-1, 1:-1]
    sides = [np.roll(ours.values, by, axis)[1:-1, 1:-1] for by in (-1, 1) for axis in (0, 1)]
    tops = inner[inner > np.maximum(np.max(sides, 0), TUNING.least_peak)]
    found = found[found["frame"] % (frames - 1) > 0]
    assert set(found["weight"]) >= set(tops) and len(found) < 1.02 * len(tops)


def naive_evidence(heard, song, start, warp):
    rule, frames = TUNING.independence, len(heard.audible)
    time = np.floor((song["frame"] - start) / warp.speed + 0.5).astype(int)
    inside = (time >= 0) & (time < frames) & heard.audible[time.clip(0, frames - 1)]
    time, weights = time[inside], points.GRADE_WEIGHTS[song["grade"][inside]]
    cells = (song["cell"][inside] * np.float32(warp.pitch) + np.float32(0.5)).astype(int)
    group = time // rule.together_frames
    shares = weights * np.bincount(group)[group] ** -rule.sharing
    matches = shares * heard.values[time, cells]
    bands = np.bincount(cells // rule.band_cells, matches).clip(0)
    moments = np.bincount(time // rule.moment_frames, matches).clip(0)
    bunched = rule.band_share * np.linalg.norm(bands) + rule.moment_share * np.linalg.norm(moments)
    breadth = min(1, bands.sum() ** 2 / (bands @ bands + 1e-9) / rule.least_bands)
    variance = rule.doubt + (shares * weights) @ heard.variances[cells]
    return breadth * (matches.sum() - bunched) / np.sqrt(variance)


@given(seeds, warps, st.sampled_from([(100, 110), (100, 200)]))
def test_evidence_agrees_with_a_plain_twin(seed, warp, cells):
    random, frames = np.random.default_rng(seed), 60
    song = song_points(random, 400, None, cells)
    values = random.normal(0.3, 1, (frames, points.CELLS)).astype(np.float32)
    sound = surface.levelled(values, random.random(frames) < 0.9)
    place = places.at([GAP + 100.0137], *warp)
    [ours] = evidence.weigh(sound, lay_out({1: points.pack(song)}), place)
    assert abs(place["start"][0] - GAP - 100) < 1.2
    assert ours == pytest.approx(
        naive_evidence(sound, song, place["start"][0] - GAP, warp), abs=0.01
    )


@given(seeds, warps)
def test_a_climb_reaches_the_true_warp(seed, warp):
    song = song_points(np.random.default_rng(seed), 1000)
    query = heard(song, 300, 250, warp)
    audible = np.ones(query["frame"].max() + 1, bool)
    place = places.at([GAP + 300], warp.speed + 0.007, warp.pitch - 0.002)
    evidence.climb(
        surface.of(Excerpt(query, audible)), lay_out({1: points.pack(song)}), place, 100.0
    )
    assert place["speed"][0] == pytest.approx(warp.speed, abs=0.008)
    assert place["pitch"][0] == pytest.approx(warp.pitch, abs=0.0011)


@given(seeds, st.integers(1, 940))
def test_a_place_is_weighed_in_each_song_that_it_overlaps_and_in_that_alone(seed, frames):
    random = np.random.default_rng(seed)
    songs = [song_points(random, random.integers(20, 400)) for _ in range(5)]
    line = lay_out({n: points.pack(song) for n, song in enumerate(songs)})
    start = random.integers(-500, line.frames)
    found = places.in_songs(places.at([start]), line, frames)
    placed = {
        int(record["slot"]): evidence.placed(places.Place.of(line, record), np.ones(frames, bool))
        for record in found
    }
    for slot, song in enumerate(songs):
        times = song["frame"] + line.starts[slot] - start
        expected = times[(times >= 0) & (times < frames)].tolist()
        assert (placed[slot].frames.tolist() if slot in placed else []) == expected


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
    block, band = np.divmod(np.repeat(np.arange(len(line.bounds) - 1), np.diff(line.bounds)), 512)
    voting = every["grade"] > 0
    posted = zip(block * BLOCK + line.postings, band, strict=True)
    assert sorted(posted) == sorted(zip(frames[voting], every["cell"][voting] // 2, strict=True))


@given(seeds)
def test_the_blocked_scan_counts_as_one_long_array_would(seed):
    random = np.random.default_rng(seed)
    song = song_points(random, 2 * BLOCK + 500, cells=(100, 140))
    query = query_points(random, 300, 40, (100, 140))
    line, voting = lay_out({1: points.pack(song)}), song[song["grade"] > 0]
    peaks, first = votes._scan(line.postings, line.bounds, query)
    counts = np.zeros(3 * BLOCK + 2 - first, int)
    for frame, pitch, _ in query:
        met = voting["frame"][voting["cell"] // 2 == int(pitch + 0.5) // 2]
        np.add.at(counts, met + GAP - frame - first, 1)
    smooth = np.convolve(counts, [1, 2, 1], "valid").reshape(-1, votes.PIECE)
    heights = 8 * smooth.max(1) - counts[:-2].reshape(smooth.shape).sum(1) // 4
    assert (peaks // votes.PIECE).tolist() == heights.clip(0).tolist()
    assert (smooth[np.arange(len(peaks)), peaks % votes.PIECE] == smooth.max(1)).all()


@given(seeds, warps)
def test_scan_and_align_find_a_planted_excerpt(seed, warp):
    random = np.random.default_rng(seed)
    songs = {n: song_points(random, 12_000) for n in range(4)}
    line = lay_out({n: points.pack(song) for n, song in songs.items()})
    start = random.integers(11_000)
    true = line.starts[2] + start
    assert abs(votes.scan(line, heard(songs[2], start, 100), 1)["start"][0] - true) <= 1
    windows = places.at([-50, true - random.integers(5, 120), line.frames - 10], 1, warp.pitch)
    [found] = votes.align(line, heard(songs[2], start, 128, warp), windows, SPEEDS, 0.0, 1)
    assert abs(found["start"] - true) <= 2 and abs(found["speed"] - warp.speed) < 0.025


@pytest.mark.parametrize("build", [shortlist.build, shortlist.tabulate])
def test_the_shortlist_finds_the_window_and_pitch_that_were_heard(build):
    random = np.random.default_rng(0)
    songs = {n: song_points(random, 8000) for n in range(20)}
    line = lay_out({n: points.pack(song) for n, song in songs.items()})
    windows = build(line)
    for n, start, pitch in [(0, 0, 1), (7, 3333, 0.85), (19, 7800, 1.12)]:
        query = heard(songs[n], start, 128, Warp(1.1, pitch))
        found = shortlist.nearest(windows, query, PITCHES, 20)
        assert len(found) == 20
        assert abs(found["start"][0] - line.starts[n] - start) <= shortlist.STEP
        assert found["pitch"][0] == pytest.approx(pitch, rel=0.004)
