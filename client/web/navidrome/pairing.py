"""Which of our songs a Subsonic server's track is. No I/O.

The server sees the files under another root, or makes paths up, so no one clue is enough. Nothing
is paired on a guess: a wrong song in a playlist is worse than a missing one.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple
from unicodedata import normalize

from tunehound.client import Song
from tunehound.client.web.navidrome.subsonic import Track

_SLACK_SECONDS = 2.5  # the server's lengths are whole, and from headers


class _Ours(NamedTuple):
    id: int
    path: str
    size: int
    duration: float
    title: str
    artist: str
    album: str


class Pairing:
    """CUE tracks are left out: the server has only their image."""

    def __init__(self, songs: Iterable[Song]) -> None:
        self.count = 0
        self._by_clue = defaultdict[object, list[_Ours]](list)
        for song in songs:
            self.count += 1
            if song.end is None:
                tags = map(_plain, (song.title, song.artist, song.album))
                ours = _Ours(song.id, _plain(song.path), song.size, song.duration, *tags)
                for clue in _clues(ours.size, ours.path, ours.title, ours.artist):
                    self._by_clue[clue].append(ours)

    def song_of(self, track: Track) -> int | None:
        path, title = _plain(track.path).replace("\\", "/"), _plain(track.title)
        artist, album = _plain(track.artist), _plain(track.album)

        def evidence(ours: _Ours) -> tuple[bool, int, bool, bool] | None:
            pairs = zip(reversed(path.split("/")), reversed(ours.path.split("/")), strict=False)
            shared = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
            same_size, same_title = ours.size == track.size, ours.title == title
            same_tags = same_title and bool(artist) and ours.artist == artist
            as_long = abs(ours.duration - track.duration) <= _SLACK_SECONDS
            enough = (shared or same_title) if same_size else as_long and (shared > 1 or same_tags)
            return (same_size, shared, same_tags, ours.album == album) if enough else None

        clues = _clues(track.size, path, title, artist)
        candidates = {ours for clue in clues for ours in self._by_clue.get(clue, ())}
        ranked = sorted((e, ours.size, ours.id) for ours in candidates if (e := evidence(ours)))
        if not ranked:
            return None
        best, _, song = ranked[-1]
        # Two that fit alike are copies if they have its size and its tags; or else it is a toss-up.
        tied = len(ranked) > 1 and ranked[-2][0] == best
        return None if tied and not (best[0] and best[2]) else song


def _clues(size: int, path: str, title: str, artist: str) -> tuple[object, ...]:
    """Keys under which few songs fall, even among thousands of files of one size or one name."""
    *_, folder, name = ["", *path.split("/")]
    return (size, name), (size, title), f"{folder}/{name}", (title, artist)


def _plain(text: object) -> str:
    return normalize("NFC", str(text)).casefold().strip()
