import numpy as np
import pytest

from tunehound.index.library import versions
from tunehound.index.match import points
from tunehound.index.song import Song


def kinds(atoms):
    """Of packed points by number: {(version, whole): kind}."""
    lengths = [points.unpack(packed)["frame"].max(initial=0) * 0.032 for packed in atoms]
    songs = [Song(n, "", "", "", "", s, 0, 0, n, n, 0.0, False) for n, s in enumerate(lengths)]
    found = versions.find_versions(songs, lambda wanted: {n: atoms[n] for n in wanted})
    return {(v.song.id, v.whole.id): v.kind for some in found for v in some}


def scattered(random, frames):
    made = np.zeros(frames, points.SONG_POINT)
    made["frame"], made["grade"] = np.arange(frames), random.integers(4, size=frames)
    made["cell"] = random.integers(30, 760, size=frames)
    return made


@pytest.mark.parametrize("frames", [400, 404, 420, 450])
def test_a_fragment_is_one_though_its_last_stretch_is_crowded(frames):
    random = np.random.default_rng(frames)
    whole, crowd = scattered(random, 1500), scattered(random, 32)
    part = whole[300 : 300 + frames].copy()
    part["frame"] -= 300
    crowd["frame"] = frames - 1
    atoms = [points.pack(whole), points.pack(np.concatenate([part, crowd]))]
    assert kinds(atoms) == {(1, 0): "fragment"}


@pytest.mark.parametrize("count", [0, 1, 400])
def test_a_library_of_silence_has_no_versions(count):
    assert kinds([b""] * count) == {}


def test_a_large_library_is_searched_without_comparing_every_pair(monkeypatch):
    random, compared, vote = np.random.default_rng(0), [], versions._vote
    songs = [scattered(random, 600) for _ in range(1000)]
    for whole in songs[:20]:
        songs.append(whole[150:550].copy())
        songs[-1]["frame"] -= 150

    def counted(frames, *rest):
        compared.append(len(frames))
        return vote(frames, *rest)

    monkeypatch.setattr(versions, "_vote", counted)
    assert kinds([*map(points.pack, songs)]) == {(1000 + n, n): "fragment" for n in range(20)}
    assert max(compared) < 200
