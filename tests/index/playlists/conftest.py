import numpy as np
import pytest
from msgspec import structs

from tunehound.index.model.description import EMBEDDING
from tunehound.index.model.vocabulary import SOUNDS
from tunehound.index.playlists.curator import Curator
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.playlists.steering import Steering
from tunehound.index.profile.descriptor import WEIGHTS
from tunehound.index.profile.loudness import BLANK, SECONDS
from tunehound.index.song import Song


class Shelf:
    """A made-up library. Songs lie along a curve, and sound the more alike the nearer they lie."""

    def __init__(self, *standing):
        self.songs, self.profiles, self.vectors, self.loaded = {}, {}, {}, []
        self._curator = Curator(standing)
        self._rates, self._phases = np.random.default_rng(0).normal(size=(2, len(WEIGHTS)))

    def add(self, key, at=0.0, amplitudes=(), loudness=0.1, **fields):
        plain = Song(key, f"/{key}", "", "", "", 100, 1000, 0, key, key, 0, offline=False)
        song = self.songs[key] = structs.replace(plain, **fields)
        descriptor = np.sin(self._rates * at + 9 * self._phases).astype(np.float16).tobytes()
        sequence = bytes(list(amplitudes)).ljust(SECONDS, bytes([BLANK]))
        self.profiles.setdefault(song.sound, (descriptor, sequence, loudness))
        return song

    def describe(self, key, at, **strengths):
        """Let the model hear a song at another place on the curve."""
        embedding = np.sin(self._rates * at + 9 * self._phases)[:EMBEDDING]
        vector = np.r_[embedding, [strengths.get(sound, 0) for sound in SOUNDS]]
        self.vectors[key] = self.profiles[key][0] + vector.astype(np.float16).tobytes()
        self.songs[key] = structs.replace(self.songs[key], sounds=(*strengths, "pop"))

    def load(self, sounds):
        self.loaded.append(list(sounds))
        descriptors, amplitudes, rms = zip(*map(self.profiles.get, sounds), strict=True)
        return b"".join(descriptors), b"".join(amplitudes), rms

    def curator(self):
        self._curator = self._curator.updated(self.songs, self.load)
        self._curator = self._curator.described(lambda keys: b"".join(map(self.vectors.get, keys)))
        return self._curator

    def scores(self, *seeds, to=None, exclude=(), table=None, near=(), unlike=(), **options):
        seeds, to = [self.songs[key] for key in seeds], self.songs.get(to)
        steering = Steering(*([self.songs[key] for key in keys] for keys in (near, unlike)))
        entries = self.curator().playlist(Recipe(**options), seeds, to, exclude, table, steering)
        assert len({song.id for song, _ in entries}) == len(entries)
        return {song.id: score for song, score in entries}

    def ids(self, *seeds, **options):
        return list(self.scores(*seeds, **options))


@pytest.fixture(scope="session")
def new_shelf():
    return Shelf


@pytest.fixture
def shelf():
    return Shelf()
