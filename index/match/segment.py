"""Segments: immutable parts of the index, and their files.

A small segment lives in memory and is always scanned. A large one is sealed: it gains a shortlist,
and is saved and memory-mapped. Its folder is a cache that may be deleted. The folder's name is the
digest of its files, and sounds' ids are digests too, so it can be neither damaged nor stale unseen.
"""

import mmap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import faiss
import numpy as np
import xxhash

from tunehound.index.arrays import Floats
from tunehound.index.match import shortlist
from tunehound.index.match.timeline import Timeline

_FORMAT = 1  # seeds the digest, so that raising it discards every cache
_SHORTLIST = "shortlist.faiss"
_FILES = (*(f"{name}.npy" for name in Timeline._fields), _SHORTLIST)


@dataclass(frozen=True, eq=False)
class Segment:
    """A timeline and, once it is sealed, its shortlist and its folder."""

    timeline: Timeline
    shortlist: faiss.Index | None = None
    folder: Path | None = None

    @cached_property
    def windows(self) -> faiss.Index | Floats:
        """What the shortlist searches. A small segment tabulates it when a query first needs it."""
        return self.shortlist or shortlist.tabulate(self.timeline)

    @classmethod
    def seal(cls, timeline: Timeline, cache: Path) -> Self:
        index = shortlist.build(timeline)
        cache.mkdir(mode=0o700, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch, "segment")
            draft.mkdir()
            for name, array in timeline._asdict().items():
                np.save(draft / f"{name}.npy", array)
            faiss.serialize_index(index).tofile(draft / _SHORTLIST)
            folder = cache / _digest(draft)
            if not folder.exists():
                draft.rename(folder)
        return cls(_mapped(folder), index, folder)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """Return None for a folder that is damaged, half written, or of another format."""
        try:
            if _digest(folder) != folder.name:
                return None
        except OSError, ValueError:
            return None
        with (folder / _SHORTLIST).open("rb") as file:  # faiss takes only names that are UTF-8
            index = faiss.read_index(faiss.PyCallbackIOReader(file.read))  # type: ignore[attr-defined]
        return cls(_mapped(folder), index, folder)


def _mapped(folder: Path) -> Timeline:
    """Copy-on-write, though nothing writes: numba would compile again for read-only arrays."""
    return Timeline(*(np.asarray(np.load(folder / name, mmap_mode="c")) for name in _FILES[:-1]))


def _digest(folder: Path) -> str:
    digest = xxhash.xxh3_64(seed=_FORMAT)
    for name in _FILES:
        with (
            (folder / name).open("rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
        ):
            digest.update(content)
    return digest.hexdigest()
