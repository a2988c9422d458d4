"""Finding songs that are made of parts of others: edits, fragments and truncated files.

A song is cut into *pieces* of four seconds. A few points of a piece vote, one by one, for its place
in another song. It is there if most of all its points then fit. Both songs come from files, with no
room between them, so few votes are needed.
"""

from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Ints, Records, kernel
from tunehound.index.library.lookalikes import TRAINING_SONGS, Lookalikes, windows_of
from tunehound.index.match import points
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import Song, VersionKind

_PIECE = 128  # frames
_POINTS = 24  # of a piece: strong and high, in as many bands as can be
_VOTES = 15  # that make two songs worth comparing
_LIKEST, _VOTES_IF_LIKEST = 3, 11  # fewer will do for the probes with the likest frequencies
_FIT = 0.4  # of the points of a piece that do not fit by chance
_ASTRAY = (-19, -7, 7, 19)  # frames from a place, at which points fit only by chance
_BANDS = points.CELLS // 2
_PROBES = 3  # pieces of each song that are looked for in longer ones with like frequencies
_SHARED = 0.5  # of the shorter song's pieces, for it to be a version
_UNBROKEN = 0.9  # of its pieces lie at one shift, if nothing is cut from its middle
_SLACK_SECONDS = 2  # of silence, by which starts and lengths may differ
_SET_SECONDS = 25 * 60  # a file this long that holds a song is a set, not the whole of that song


class Version(NamedTuple):
    """A song, and a longer one that holds at least half of it."""

    song: Song
    whole: Song
    kind: VersionKind


class _Pieces(NamedTuple):
    song: Records
    starts: Ints  # frames
    frames: Ints  # (piece, point), from the piece's start
    bands: Ints  # (piece, point)


class _Postings(NamedTuple):
    frames: Ints  # by band
    bounds: Ints  # where each band's frames begin


def are_related(packed: bytes, other_packed: bytes) -> bool:
    """Tell whether either of two sounds is mostly made of the other."""
    one, other = points.unpack(packed), points.unpack(other_packed)
    return any(
        _is_mostly(_find(_pieces(part), whole)[0]) for part, whole in ((one, other), (other, one))
    )


def find_versions(
    songs: Sequence[Song], atoms: Callable[[Sequence[int]], Mapping[int, bytes]]
) -> Generator[list[Version]]:
    """Yield, for each song from the shortest up, the shorter ones that are versions of it."""
    songs = sorted(songs, key=lambda song: (song.duration, -song.id))
    frames, bands = np.zeros((2, _PROBES * len(songs), _POINTS), np.int16)
    owners: list[Song] = []  # of each probe

    def packed(song: Song) -> bytes:
        return atoms([song.sound]).get(song.sound, b"")

    sample = songs[:: len(songs) // TRAINING_SONGS + 1]
    lookalikes = Lookalikes(map(packed, sample), len(frames))
    for whole in songs:
        own, windows = points.unpack(stored := packed(whole)), windows_of(stored)
        probes = lookalikes.near(windows)
        votes, _ = _vote(frames[probes], bands[probes], *_postings(own))
        needed = np.where(np.arange(len(probes)) < _LIKEST, _VOTES_IF_LIKEST, _VOTES)
        suspects = dict.fromkeys(owners[probe] for probe in probes[votes >= needed])
        kinds = ((s, _kind(s, _pieces(points.unpack(packed(s))), whole, own)) for s in suspects)
        yield [Version(song, whole, kind) for song, kind in kinds if kind]
        if len((pieces := _pieces(own)).starts):
            chosen = np.unique((2 * np.arange(_PROBES) + 1) * len(pieces.starts) // (2 * _PROBES))
            free = slice(len(owners), len(owners) + len(chosen))
            frames[free], bands[free] = pieces.frames[chosen], pieces.bands[chosen]
            lookalikes.add(windows, pieces.starts[chosen])
            owners += [whole] * len(chosen)


def _kind(song: Song, pieces: _Pieces, whole: Song, whole_points: Records) -> VersionKind | None:
    found, shifts = _find(pieces, whole_points)
    if not _is_mostly(found):
        return None
    kind: VersionKind = "edit"
    if song.duration < whole.duration - _SLACK_SECONDS:
        # In a song that repeats itself, a piece's best place may not be the one that all share.
        for shift in (0, *(shift for shift, _ in Counter(shifts[found].tolist()).most_common(8))):
            if _lie_at(pieces, np.full_like(shifts, shift), whole_points).mean() >= _UNBROKEN:
                at_start = abs(shift) * ANALYSIS.frame_seconds < _SLACK_SECONDS
                kind = "truncated" if at_start else "fragment"
                break
    in_set = whole.duration > max(_SET_SECONDS, 2 * song.duration)
    return None if in_set and song.duration < _SET_SECONDS else kind


def _is_mostly(found: Flags) -> bool:
    return bool(len(found) and found.mean() >= _SHARED)


def _pieces(song: Records) -> _Pieces:
    """Cut a song into pieces, leaving out those with too few points, such as silence."""
    # The last stretch gets its full number of atoms however short it is, so few of them recur.
    song = song[song["frame"] <= song["frame"].max(initial=0) - ANALYSIS.song.frames]
    keys = song["frame"].astype(np.int64) // _PIECE * _BANDS + song["cell"] // 2
    order = np.lexsort((-song["grade"], keys))
    song, keys = song[order], keys[order]
    repeats = np.arange(len(keys)) - keys.searchsorted(keys)  # of its band, in its piece
    # Every song has points in the bass, so those cost the most to count and tell the least.
    song = song[np.lexsort((-song["cell"], song["grade"] == 0, repeats, keys // _BANDS))]
    numbers, begins, counts = np.unique(keys // _BANDS, return_index=True, return_counts=True)
    full = counts >= 2 * _POINTS
    chosen = song[begins[full, None] + np.arange(_POINTS)]
    frames, bands = (chosen["frame"] % _PIECE).astype(np.int16), chosen["cell"] // 2
    return _Pieces(song[np.repeat(full, counts)], numbers[full] * _PIECE, frames, bands)


def _postings(song: Records) -> _Postings:
    order = np.argsort(song["cell"] // 2, kind="stable")
    bounds = np.searchsorted(song["cell"][order] // 2, np.arange(_BANDS + 1))
    return _Postings(song["frame"][order], bounds)


def _find(pieces: _Pieces, song: Records) -> tuple[Flags, Ints]:
    """Return whether each piece is in a song, and by how many frames it lies later there."""
    shifts = _vote(pieces.frames, pieces.bands, *_postings(song))[1] - pieces.starts
    return _lie_at(pieces, shifts, song), shifts


def _lie_at(pieces: _Pieces, shifts: Ints, song: Records) -> Flags:
    """Return whether each piece is in a song at its shift, give or take a frame and a cell."""
    own, near = pieces.song, np.arange(-1, 2)
    numbers = pieces.starts.searchsorted(own["frame"], "right") - 1
    keys = song["frame"].astype(np.int64) * points.CELLS + song["cell"]
    held = np.sort(np.append(keys[:, None] + np.add.outer(near * points.CELLS, near).ravel(), -1))
    wanted = (own["frame"] + shifts[numbers]) * points.CELLS + own["cell"]

    def share(astray: int) -> np.ndarray:
        moved = wanted + astray * points.CELLS
        fits = held[held.searchsorted(moved).clip(max=len(held) - 1)] == moved
        return np.bincount(numbers, fits) / np.bincount(numbers)

    chance = np.median([share(astray) for astray in _ASTRAY], axis=0)
    return np.asarray(share(0) - chance > _FIT * (1 - chance))


@kernel
def _vote(frames: Ints, bands: Ints, postings: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    """Return each piece's most votes for two neighbouring starts, and one of those starts."""
    votes, places = np.zeros(len(frames), np.int32), np.zeros(len(frames), np.int32)
    counts = np.zeros((postings.max() if len(postings) else 0) + _PIECE + 2, np.uint8)
    for piece in range(len(frames)):
        counts[:] = 0
        most = best = 0
        for point in range(frames.shape[1]):
            band, ahead = bands[piece, point], _PIECE - frames[piece, point]
            for posting in range(bounds[band], bounds[band + 1]):
                place = postings[posting] + ahead
                counts[place] += 1
                count = counts[place] + max(counts[place - 1], counts[place + 1])
                if count > most:
                    most, best = count, place
        votes[piece], places[piece] = most, best - _PIECE
    return votes, places
