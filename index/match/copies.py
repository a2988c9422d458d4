"""Telling copies, which hold the same audio from end to end, from versions, which share a part."""

from collections.abc import Mapping

import numpy as np

from tunehound.index.arrays import Flags, Records
from tunehound.index.match import points
from tunehound.index.match.tuning import TUNING
from tunehound.index.settings import ANALYSIS

SLACK_SECONDS = 6  # by which copies may differ in length, through the silence at their ends

_SIGNATURE_BINS = 128  # of two cells each, from 125 Hz; stores hold them
_RULE = TUNING.copies


def signature(song: Records) -> bytes:
    """Summarise a song by its frequencies, to find likely copies without reading their points."""
    counts = np.bincount(song["cell"] // 2, minlength=points.CELLS)[16 : 16 + _SIGNATURE_BINS]
    return np.rint(255 * np.sqrt(counts / counts.max(initial=1))).astype(np.uint8).tobytes()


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
    return [sounds[i] for i in np.argsort(-likeness)[: _RULE.suspects] if likeness[i] > _RULE.alike]


def lead(packed: bytes, other_packed: bytes) -> float | None:
    """Return how many seconds later one copy's audio starts than the other's; None if no copy."""
    own, other = points.unpack(packed), points.unpack(other_packed)
    if not len(own) or not len(other):
        return None
    shift = _best_shift(own, other)
    is_covered = _covers(own, other, shift) and _covers(other, own, -shift)
    if is_covered and not _is_voiced_over(own, other, shift):
        return shift * ANALYSIS.frame_seconds
    return None


def _best_shift(own: Records, other: Records) -> int:
    """A sample proposes shifts, and all points choose: a loop fits at its next bar too."""
    reach = round(SLACK_SECONDS / ANALYSIS.frame_seconds)
    sample, keys = own[:: len(own) // 500 + 1], np.sort(_keys(other))
    shifts = np.arange(-reach, reach + 1)
    hits = _holds(keys, _keys(sample)[:, None] - shifts, 0).sum(axis=0)
    likeliest = shifts[np.argsort(-hits, kind="stable")[: _RULE.shifts]].tolist()
    best = max(likeliest, key=lambda shift: _shared(own, other, shift, 1, 1).sum())
    return int(next(shift for shift in likeliest if abs(shift - best) <= 1))


def _covers(own: Records, other: Records, shift: int) -> bool:
    """Return whether nearly every piece of one song is in the other, within a frame and a cell."""
    shared = _shared(own, other, shift, 1, 1)
    pieces = (own["frame"] - own["frame"][0]) // _RULE.piece_frames
    # The first and last pieces hold the edge of any silence, and so differ with its length.
    counts, hits = np.bincount(pieces)[1:-1], np.bincount(pieces, shared)[1:-1]
    stray = (hits < _RULE.shared_in_piece * counts) & (counts > _RULE.piece_frames / 2)
    whole = stray.sum() <= _RULE.stray_pieces * (len(counts) + 2) and shared.mean() > _RULE.shared
    return bool(whole) and not _dips(counts, hits)


def _dips(counts: np.ndarray, hits: np.ndarray) -> bool:
    """Return whether some passage shares far less than the rest. An encoder loses all along."""
    counts, hits = (_passages(x, _RULE.dip_pieces) for x in (counts, hits))
    sounding = counts > _RULE.dip_pieces * _RULE.piece_frames / 2
    shares = hits[sounding] / counts[sounding]
    return bool(len(shares) and shares.min() < _RULE.dip * np.quantile(shares, 0.8))


def _is_voiced_over(own: Records, other: Records, shift: int) -> bool:
    """Return whether, in some passage, one song has many more foreign points than the other.

    A point is *foreign* if it is low, as a voice's strongest are, and the other song has none near
    its pitch for a second. An encoder swaps the music's own points, and so gives both as many.
    """
    pieces = other["frame"].max() // _RULE.piece_frames + 1
    counts, foreign = list[np.ndarray](), list[np.ndarray]()
    for song, rest, later, start in (own, other, shift, shift), (other, own, -shift, 0):
        places = ((song["frame"] - start) // _RULE.piece_frames).clip(0, pieces - 1)
        is_foreign = ~_shared(song, rest, later, _RULE.foreign_frames, _RULE.foreign_cells)
        is_foreign &= song["cell"] * points.CELL_HZ < _RULE.voice_hz
        for sums, weights in (counts, None), (foreign, is_foreign):
            sums.append(_passages(np.bincount(places, weights, pieces)[1:-1], _RULE.voice_pieces))
    sounding = np.minimum(*counts) > _RULE.voice_pieces * _RULE.piece_frames / 2
    one, another = np.array(foreign)[:, sounding] / np.array(counts)[:, sounding]
    return bool((abs(one - another) > _RULE.foreign).any())


def _passages(pieces: np.ndarray, length: int) -> np.ndarray:
    """Sum each run of so many pieces. An encoder keeps little of a fade, so the ends are spared."""
    sums = np.append(0, pieces[_RULE.fade_pieces : -_RULE.fade_pieces].cumsum())
    return sums[length:] - sums[:-length]


def _shared(own: Records, other: Records, shift: int, frames: int, cells: int) -> Flags:
    """Flag the points that the other song has too, within so many frames and cells."""
    wanted = (_keys(own) - shift)[:, None] + (np.arange(-cells, cells + 1) << 32)
    return np.asarray(_holds(np.sort(_keys(other)), wanted, frames).any(axis=1))


def _keys(song: Records) -> np.ndarray:
    return (song["cell"].astype(np.int64) << 32) + song["frame"]


def _holds(sorted_keys: np.ndarray, wanted: np.ndarray, frames: int) -> Flags:
    places = np.searchsorted(sorted_keys, wanted - frames).clip(max=len(sorted_keys) - 1)
    return abs(sorted_keys[places] - wanted) <= frames
