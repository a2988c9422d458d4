"""Large libraries, made of decoys: real songs' points, shifted by semitones and stretched in time.

Decoys are a fair load, but only a rough test of accuracy. Their sources are in no query.
"""

import numpy as np

from tunehound.index.library import database
from tunehound.index.library.analyse import sound_of
from tunehound.index.library.cue import Track
from tunehound.index.library.files import File, Stamp
from tunehound.index.library.sounds import Lineage
from tunehound.index.library.store import Entry, Store
from tunehound.index.match import points
from tunehound.index.profile.loudness import BLANK
from tunehound.index.profile.profiler import Profile
from tunehound.index.settings import ANALYSIS
from tunehound.index.tags import Tags

SECONDS = 240
FRAMES = round(SECONDS / ANALYSIS.frame_seconds)


def decoy(sources, random):
    """Return the points of a four-minute song, at the density of a real one."""
    parts, start = [], 0
    while start < FRAMES:
        part = sources[random.integers(len(sources))].copy()
        part["frame"] = start + part["frame"] * random.uniform(0.75, 1.3)
        cells = (part["cell"] + random.uniform(-0.5, 0.5, len(part))) * 2 ** (
            random.integers(-5, 7) / 12
        )
        part["cell"] = np.rint(
            np.where(cells < 25, 2 * cells, np.where(cells > 948, cells / 2, cells))
        )
        parts.append(part)
        start = part["frame"].max()
    song = np.concatenate(parts)
    return song[song["frame"] < FRAMES]


def blend(profiles, random):
    """Return a playlist profile that lies between two real ones, at another volume."""
    a, b = (profiles[n] for n in random.integers(len(profiles), size=2))
    share, gain = random.random(), 2 ** random.uniform(-1, 1)
    ends = np.frombuffer(a.descriptor + b.descriptor, np.float16).reshape(2, -1).astype(float)
    vector = random.normal([share, 1 - share] @ ends, abs(ends[0] - ends[1]) / 3)
    steps = np.frombuffer(a.amplitudes.rstrip(bytes([BLANK])), np.uint8)
    steps = np.roll(np.rint(steps * gain).astype(np.uint8), random.integers(30))
    amplitudes = steps.tobytes().ljust(len(a.amplitudes), bytes([BLANK]))
    return Profile(vector.astype(np.float16).tobytes(), amplitudes, a.features, a.rms * gain)


def empty_file(folder, number):
    """A song with no file would be offline, and so in no playlist."""
    path = folder / str(number // 1000) / f"{number}.ogg"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return File(str(path), Stamp.of(path.stat()), number.to_bytes(8))


def pad(folder, source_folder, files_folder, size, seed):
    """Fill the store in `folder` up to `size` songs, with decoys of another store's songs."""
    random, source = np.random.default_rng(seed), Store(source_folder)
    sounds = [song.sound for song in source.songs()]
    sources = [points.unpack(packed) for packed in source.sounds.atoms(sounds).values()]
    profiles = source.sounds.profiles(sounds)
    with database.claim(folder):
        store = Store(folder, write=True)
        store.database.write("PRAGMA synchronous = OFF")
        for number in range(len(store.songs()), size):
            profile = blend(profiles, random)
            sound = sound_of(
                decoy(sources, random), SECONDS + random.uniform(-0.1, 0.1), profile, 0
            )
            file = empty_file(files_folder, number)
            tags = Tags(f"Decoy {number}", (f"Artist {number // 40}",), f"Album {number // 10}")
            entry = Entry(None, Track(0, 0.0, None, tags), sound.id)
            store.put_songs(file, [entry], [(sound, Lineage(sound.id, 0.0))])
        store.close()
