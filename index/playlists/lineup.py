"""A playlist in the making, and the rules that make it one that people would play."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.playlists.pool import Pool
from tunehound.index.playlists.ranking import Ranking, ranked
from tunehound.index.song import Song

Entry = tuple[Song, float]

_NEAR = 50  # recordings to look down a ranking for a change of artist and album
_RECENT = 2  # songs whose artist and album the next one avoids
_NEIGHBOUR = 0.5  # the similarity of a song's usual neighbours
_REACH = 0.9  # of that, or of the best on offer if it is less: any song below is far off


class Lineup:
    """Holds a recording once, as its best online file, and avoids runs; if raw, does neither."""

    def __init__(
        self, pool: Pool, size: int, raw: bool, exclude: Collection[int], by_similarity: bool = True
    ) -> None:
        self.entries: list[Entry] = []
        self.size, self.raw = size, raw
        self._pool, self._catalogue, self._by_similarity = pool, pool.catalogue, by_similarity
        self._rows = pool.rows if raw else pool.rows & pool.catalogue.online_rows
        songs = pool.catalogue.songs
        self._barred = {self.identity(songs[key]) for key in exclude if key in songs}

    @property
    def room(self) -> int:
        return self.size - len(self.entries)

    def row(self, song: Song) -> int:
        return self._catalogue.rows[song.sound]

    def bar(self, song: Song) -> None:
        """Keep a song from being picked."""
        self._barred.add(self.identity(song))

    def identity(self, song: Song) -> int:
        """What a line-up holds only once."""
        return song.id if self.raw else song.recording

    def place(self, song: Song, score: float) -> None:
        """Append a song, whatever the rules; but an online copy stands in for an offline one."""
        if song.offline and not self.raw:
            song = self._pool.best_copy(song) or song
        self.bar(song)
        self.entries.append((song, max(score, 0.0)))

    def ranked(self, scores: Floats) -> Ranking:
        """Rank the rows that may play."""
        return ranked(np.where(self._rows, scores, np.nan))

    def files(self, ranking: Ranking) -> Iterator[Entry]:
        """The files that stand for a ranking's rows."""
        for row, score in ranking:
            files = [*filter(self._pool.holds, self._catalogue.files(row))]
            if self.raw:
                yield from ((song, score) for song in sorted(files, key=lambda song: song.id))
                continue
            for song in {song.recording: song for song in files}.values():
                if best := self._pool.best_copy(song):
                    yield best, score

    def pick(self, offers: Iterable[Entry], count: int, before: Song | None = None) -> bool:
        """Append the best `count` offers that may play, and say whether there were so many.

        `before` is a song that is known to come next, and must not make a run either.
        """
        fresh, waiting = self._fresh(offers), list[Entry]()
        for _ in range(count):
            beside = [song for song, _ in self.entries[: -_RECENT - 1 : -1]]
            clashes = [self._clashes(song, beside, before) for song, _ in waiting]
            while 0 not in clashes and len(waiting) < _NEAR and (offer := next(fresh, None)):
                waiting.append(offer)
                clashes.append(self._clashes(offer[0], beside, before))
            if not waiting:
                return False
            floor = _REACH * min(waiting[0][1], _NEIGHBOUR) if self._by_similarity else -np.inf
            near = (n for n, (_, score) in enumerate(waiting) if not n or score >= floor)
            self.place(*waiting.pop(min(near, key=clashes.__getitem__)))
        return True

    def _fresh(self, offers: Iterable[Entry]) -> Iterator[Entry]:
        seen = set()
        for song, score in offers:
            if (identity := self.identity(song)) not in self._barred and identity not in seen:
                seen.add(identity)
                yield song, score

    def _clashes(self, song: Song, recent: list[Song], following: Song | None) -> int:
        """How badly a song would make a run: a clash counts for more the nearer it is."""
        if self.raw:
            return 0
        gaps = [*enumerate(recent), *([(0, following)] if following else [])]
        return sum(_RECENT - gap for gap, other in gaps if _related(song, other))


def _related(one: Song, other: Song) -> bool:
    tags = (one.artist, other.artist), (one.album, other.album)
    return any(own and own.casefold() == theirs.casefold() for own, theirs in tags)
