"""Telling copies, which hold the same audio from end to end, from versions, which share a part."""

from collections.abc import Mapping

import numpy as np

from tunehound.index.arrays import Records
from tunehound.index.match import points
from tunehound.index.settings import ANALYSIS

SLACK_SECONDS = 6  # by which copies may differ in length, through the silence at their ends

_SIGNATURE_BINS = 128  # of two cells each, from 125 Hz
_ALIKE = 0.8  # the correlation of two signatures that makes a pair worth comparing
_SUSPECTS = 8
_PIECE_FRAMES = 48
_SHARED = 0.6  # of all their points, which lossy copies have in common even at low bit rates,
_SHARED_IN_PIECE = 0.2  # and of those in one piece
_STRAY_PIECES = 0.02  # the share that may differ: fades, where an encoder keeps little


def signature(song: Records) -> bytes:
    """Summarise a song by its frequencies, to find likely copies without reading their points."""
    counts = np.bincount(song["cell"] // 2, minlength=points.CELLS)[16 : 16 + _SIGNATURE_BINS]
    return np.rint(255 * np.sqrt(counts / max(1, counts.max()))).astype(np.uint8).tobytes()


def suspects(own: bytes, others: Mapping[int, bytes]) -> list[int]:
    """Return the few sounds whose signatures are most like this one, the nearest first."""
    table = np.frombuffer(own + b"".join(others.values()), np.uint8).reshape(-1, _SIGNATURE_BINS)
    vectors = np.diff(table.astype(np.float32), axis=1)  # the peaks, not the tilt that all share
    likeness = (
        vectors[1:]
        @ vectors[0]
        / (np.linalg.norm(vectors[1:], axis=1) * np.linalg.norm(vectors[0]) + 1)
    )
    sounds = list(others)
    return [sounds[i] for i in np.argsort(-likeness)[:_SUSPECTS] if likeness[i] > _ALIKE]


def lead(packed: bytes, other_packed: bytes) -> float | None:
    """Return how many seconds later one copy's audio starts than the other's; None if no copy."""
    own, other = points.unpack(packed), points.unpack(other_packed)
    if not len(own) or not len(other):
        return None
    shift = _best_shift(own, other)
    if _covers(own, other, shift) and _covers(other, own, -shift):
        return shift * ANALYSIS.frame_seconds
    return None


def _best_shift(own: Records, other: Records) -> int:
    reach = round(SLACK_SECONDS / ANALYSIS.frame_seconds)
    sample, keys = own[:: len(own) // 500 + 1], np.sort(_keys(other))
    shifts = np.arange(-reach, reach + 1)
    hits = _holds(keys, _keys(sample)[:, None] - shifts).sum(axis=0)
    return int(shifts[hits.argmax()])


def _covers(own: Records, other: Records, shift: int) -> bool:
    """Return whether nearly every piece of one song is in the other, within a frame and a cell."""
    near = np.add.outer(np.arange(-1, 2) << 32, np.arange(-1, 2)).ravel()
    shared = _holds(np.sort(_keys(other)), (_keys(own) - shift)[:, None] + near).any(axis=1)
    pieces = (own["frame"] - own["frame"][0]) // _PIECE_FRAMES
    counts = np.bincount(pieces)
    stray = (np.bincount(pieces, shared) < _SHARED_IN_PIECE * counts) & (counts > _PIECE_FRAMES / 2)
    # The first and last pieces hold the edge of any silence, and so differ with its length.
    return bool(stray[1:-1].sum() <= _STRAY_PIECES * len(counts) and shared.mean() > _SHARED)


def _keys(song: Records) -> np.ndarray:
    return (song["cell"].astype(np.int64) << 32) + song["frame"]


def _holds(sorted_keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    places = np.searchsorted(sorted_keys, wanted).clip(max=len(sorted_keys) - 1)
    return np.equal(sorted_keys[places], wanted)
