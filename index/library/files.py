"""Files on disk: finding them, and telling whether one has changed or only moved."""

import errno
import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, Literal, NamedTuple

import xxhash
from msgspec import Struct

from tunehound.index.errors import Code
from tunehound.index.song import SongId

AUDIO_SUFFIXES = (
    *(".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".caf", ".dsf", ".flac"),
    *(".m4a", ".m4b", ".mka", ".mp2", ".mp3", ".mpc", ".oga", ".ogg", ".opus", ".tta", ".w64"),
    *(".wav", ".webm", ".wma", ".wv"),
    *(".dff", ".dts", ".eac3", ".ec3", ".mlp", ".shn", ".spx", ".tak", ".thd"),
)
"""Every file is tried, whatever its name; a failure is worth a report only with one of these."""

_SAMPLE_BYTES = 1 << 16
_LATEST_NS = 2**63 - 1  # that SQLite holds: the years 1678 to 2262


class Stamp(NamedTuple):
    """Changes whenever a file does, even under a tag editor that keeps its size and date."""

    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Stamp:
        stamp = cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if min(stamp) < -_LATEST_NS or max(stamp) > _LATEST_NS:
            return cls(*(max(-_LATEST_NS, min(value, _LATEST_NS)) for value in stamp))
        return stamp


class Sighting(NamedTuple):
    """A file as a walk found it."""

    stamp: Stamp
    sheets: int = 0  # see File


class Sketch(NamedTuple):
    """Enough of a song's audio to know it by when its sound has another id: see sketch.py."""

    codec: str  # empty if a format 1 store has not read the file since
    duration: float
    rms: float
    marks: tuple[int, ...]  # a few of its points, from end to end


class Trace(NamedTuple):
    """What is kept of a song that has left the library, to know it again after a retagging."""

    digest: int  # its sound's id; or, as format 1 kept none, its file's `audio_digest`
    start: float
    end: float | None
    id: SongId | None = None  # that it comes back with; None if the user removed it
    sketch: Sketch | None = None


class File(Struct, frozen=True, gc=False):
    """A file that the library has seen, and what came of it."""

    path: str
    stamp: Stamp
    fingerprint: bytes
    state: Literal["song", "failed", "ignored", "removed"] = "song"
    code: Code | None = None  # why it failed, or why its CUE sheet did
    message: str = ""
    named: bool = False  # it was added by its own path, so it may be hidden or a video
    video: bool = False
    sheets: int | None = 0  # digest of the CUE sheets near it; None has its tags read again
    ends: tuple[float, ...] = ()  # seconds at which its tracks end, if it is an image
    removals: tuple[Trace, ...] = ()
    retired: tuple[Trace, ...] = ()  # songs that it held while its sheet cut it otherwise
    removed_with: str | None = ""  # the folder, if it went with one; None if that is not known


def open_at_once(path: str) -> BinaryIO:
    """Open a file without waiting, should a pipe have taken its name."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def inspect(path: str) -> File:
    """Digest a file's size, start, middle and end: enough to know it again under another name."""
    with open_at_once(path) as file:
        stamp = Stamp.of(os.fstat(file.fileno()))
        digest = xxhash.xxh3_64(seed=stamp.size)
        for start in (0, stamp.size // 2, max(0, stamp.size - _SAMPLE_BYTES)):
            digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, start))
    return File(path, stamp, digest.digest())


def is_gone(file: File) -> bool:
    """Tell whether a file's path now holds something else, or nothing."""
    try:
        return inspect(file.path).fingerprint != file.fingerprint
    except OSError:
        return not os.path.isfile(file.path)


def within(roots: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for paths that are one of these, or lie under one."""
    roots = set(roots)

    def test(path: str) -> bool:
        while path not in roots and path:
            path = path.rpartition("/")[0]
        return bool(path) or "/" in roots

    return test


def walk(
    roots: Iterable[str], excluded: Callable[[str], bool], entering: Callable[[str], None]
) -> Iterator[tuple[str, Stamp | OSError]]:
    """Yield each regular file at or under the roots once, and each path that cannot be read.

    Symbolic links are followed last, so that a file with several names gets its real one.
    """
    pending, seen = deque(roots), set()
    while pending:
        path = pending.popleft()
        try:
            status = os.stat(path)
            if (identity := (status.st_dev, status.st_ino)) in seen:
                continue
            seen.add(identity)
            if stat.S_ISREG(status.st_mode):
                yield path, Stamp.of(status)
            elif stat.S_ISDIR(status.st_mode):
                entering(path)
                entries = sorted(os.scandir(path), key=lambda entry: entry.name)
                entries = [entry for entry in entries if not excluded(entry.path)]
                pending.extendleft(e.path for e in reversed(entries) if not e.is_symlink())
                pending.extend(e.path for e in entries if e.is_symlink())
            else:
                raise OSError(errno.EINVAL, "it is neither a file nor a folder")
        except OSError as error:
            yield path, error
