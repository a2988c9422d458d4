"""Finding songs that are made of parts of others: edits, fragments and truncated files.

A song is cut into *pieces* of four seconds. A piece is in another song if enough of its points
vote, one by one, for the same place there. Both come from files, so few points are needed.
"""

from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Flags, Ints, Records, kernel
from tunehound.index.match import points
from tunehound.index.settings import ANALYSIS
from tunehound.index.song import Song, VersionKind

_PIECE = 128  # frames
_POINTS = 24  # of a piece: the best graded, each in a band of its own
_VOTES = 11  # that find a piece
_BANDS = points.CELLS // 2
_PROBES = 3  # pieces of each song that are looked for in every longer one
_SHARED = 0.5  # of the shorter song's pieces, for it to be a version
_UNBROKEN = 0.9  # of its pieces lie at one shift, if nothing is cut from its middle
_SLACK_SECONDS = 2  # of silence, by which starts and lengths may differ
_SET_SECONDS = 25 * 60  # a file this long that holds a song is a set, not the whole of that song


class Version(NamedTuple):
    song: Song
    whole: Song
    kind: VersionKind


class _Pieces(NamedTuple):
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
        _is_mostly(_find(_pieces(part), _postings(whole))[0])
        for part, whole in ((one, other), (other, one))
    )


def find_versions(
    songs: Sequence[Song], atoms: Callable[[Sequence[int]], Mapping[int, bytes]]
) -> Generator[list[Version], None, None]:
    """Yield, for each song from the shortest up, the shorter ones that are versions of it."""
    songs = sorted(songs, key=lambda song: (song.duration, -song.id))
    frames, bands = np.zeros((2, _PROBES * len(songs), _POINTS), np.int16)
    owners: list[Song] = []  # of each probe

    def points_of(song: Song) -> Records:
        return points.unpack(atoms([song.sound]).get(song.sound, b""))

    for whole in songs:
        own, count = points_of(whole), len(owners)
        postings = _postings(own)
        votes, _ = _vote(frames[:count], bands[:count], *postings)
        suspects = dict.fromkeys(owners[probe] for probe in np.flatnonzero(votes >= _VOTES))
        kinds = ((s, _kind(s, _pieces(points_of(s)), whole, own)) for s in suspects)
        yield [Version(song, whole, kind) for song, kind in kinds if kind]
        if len((pieces := _pieces(own)).starts):
            chosen = np.unique((2 * np.arange(_PROBES) + 1) * len(pieces.starts) // (2 * _PROBES))
            free = slice(count, count + len(chosen))
            frames[free], bands[free] = pieces.frames[chosen], pieces.bands[chosen]
            owners += [whole] * len(chosen)


def _kind(song: Song, pieces: _Pieces, whole: Song, whole_points: Records) -> VersionKind | None:
    found, shifts = _find(pieces, _postings(whole_points))
    if not _is_mostly(found):
        return None
    kind: VersionKind = "edit"
    if song.duration < whole.duration - _SLACK_SECONDS:
        # In a song that repeats itself, a piece's best place may not be the one that all share.
        for shift in (0, *(shift for shift, _ in Counter(shifts[found].tolist()).most_common(8))):
            if _lie_at(pieces, shift, whole_points).mean() >= _UNBROKEN:
                at_start = abs(shift) * ANALYSIS.frame_seconds < _SLACK_SECONDS
                kind = "truncated" if at_start else "fragment"
                break
    in_set = whole.duration > max(_SET_SECONDS, 2 * song.duration)
    return None if in_set and song.duration < _SET_SECONDS else kind


def _is_mostly(found: Flags) -> bool:
    return bool(len(found) and found.mean() >= _SHARED)


def _pieces(song: Records) -> _Pieces:
    """Cut a song into pieces, leaving out those with too few bands, such as silence."""
    song = song[np.argsort(-song["grade"], kind="stable")]
    _, firsts = np.unique(song["frame"] // _PIECE * _BANDS + song["cell"] // 2, return_index=True)
    song = song[np.sort(firsts)]
    song = song[np.argsort(song["frame"] // _PIECE, kind="stable")]
    numbers, begins, counts = np.unique(
        song["frame"] // _PIECE, return_index=True, return_counts=True
    )
    chosen = song[begins[counts >= _POINTS, None] + np.arange(_POINTS)]
    frames, bands = chosen["frame"] % _PIECE, chosen["cell"] // 2
    return _Pieces(numbers[counts >= _POINTS] * _PIECE, frames.astype(np.int16), bands)


def _postings(song: Records) -> _Postings:
    order = np.argsort(song["cell"] // 2, kind="stable")
    bounds = np.searchsorted(song["cell"][order] // 2, np.arange(_BANDS + 1))
    return _Postings(song["frame"][order], bounds)


def _find(pieces: _Pieces, postings: _Postings) -> tuple[Flags, Ints]:
    """Return whether each piece is in a song, and by how many frames it lies later there."""
    votes, places = _vote(pieces.frames, pieces.bands, *postings)
    return votes >= _VOTES, places - pieces.starts


def _lie_at(pieces: _Pieces, shift: int, song: Records) -> Flags:
    """Return whether each piece is in a song at this shift, give or take a frame."""
    keys = song["frame"].astype(np.int64) * _BANDS + song["cell"] // 2
    frames = pieces.starts[:, None].astype(np.int64) + pieces.frames + shift
    wanted = (frames[..., None] + np.arange(-1, 2)) * _BANDS + pieces.bands[..., None]
    return np.asarray(np.isin(wanted, keys).any(axis=2).sum(axis=1) >= _VOTES)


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
