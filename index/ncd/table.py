"""The file that a rebuild publishes. Its checkpoints are such files too, with gaps.

A file is replaced whole or not at all, and carries checksums. One that is damaged, or of another
format version, reads as absent.
"""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from tunehound.index.arrays import Floats, Ints

FORMAT_VERSION = 1  # raise it when the fields, the descriptor or the features change
PUBLISHED = "ncd.npz"
CHECKPOINT = "ncd-unfinished.npz"
_CROWD = 10  # songs


@dataclass(frozen=True, eq=False)
class NcdTable:
    """Each sound's NCD to its nearest candidates. Whatever has not been measured is NaN."""

    method: str  # the compressor and the combination
    fitted: int  # sounds in the library when the next two were made
    sample: Floats  # the descriptors that fix the space in which candidates are found
    codebook: Floats  # (alphabet, symbol, cepstrum)
    sounds: Ints  # ascending; the arrays below follow this order
    own_bytes: Floats  # compressed alone, by this method
    vorbis_bytes: Floats
    candidates: Ints  # (sound, candidate): places in `sounds`
    distances: Floats  # (sound, candidate)

    @classmethod
    def load(cls, store_dir: Path, name: str = PUBLISHED) -> Self | None:
        try:
            with (store_dir / name).open("rb") as file, np.load(file) as saved:
                if saved["version"] != FORMAT_VERSION:
                    return None
                arrays = {field.name: saved[field.name] for field in fields(cls)}
            return cls(**{key: a if a.ndim else a.item() for key, a in arrays.items()})
        except Exception:  # numpy and zipfile answer damage with a dozen kinds of error
            return None

    def save(self, store_dir: Path, name: str) -> None:
        draft = store_dir / "ncd.tmp"  # the rebuild's lock makes it ours alone
        with draft.open("wb") as file:
            np.savez(file, version=FORMAT_VERSION, **vars(self))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(store_dir / name)

    def compared_with(self, sound: int) -> dict[int, float]:
        """The NCD from one sound to each that it was compared with, corrected for hubs.

        As with the sound distance, a pair's NCD counts from the mean of the two songs' usual NCDs
        to their nearest, so it is negative if they are unusually near.
        """
        (place,) = own = locate(np.array([sound]), self.sounds)
        if place < 0:
            return {}
        known = ~np.isnan(self.distances[place])
        others = self.candidates[place, known]
        corrected = self.distances[place, known] - (self._usual(own) + self._usual(others)) / 2
        return dict(zip(self.sounds[others].tolist(), corrected.tolist(), strict=True))

    def vorbis_bytes_of(self, sounds: Ints) -> Floats:
        return look_up(sounds, self.sounds, self.vorbis_bytes)

    def _usual(self, places: Ints) -> Floats:
        """Each one's mean NCD to its nearest."""
        nearest = np.sort(self.distances[places])[:, :_CROWD]
        usual: Floats = np.nansum(nearest, axis=1) / np.maximum(1, np.isfinite(nearest).sum(axis=1))
        return usual


def stamp(store_dir: Path) -> tuple[int, int, int] | None:
    """A value that changes whenever a rebuild publishes. Take it before loading the table."""
    try:
        status = (store_dir / PUBLISHED).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def locate(wanted: Ints, keys: Ints) -> Ints:
    """The place of each wanted key among ascending keys, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)


def look_up(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    """The value of each wanted key among ascending keys, or NaN."""
    return np.append(values, np.float32(np.nan))[locate(wanted, keys)]
