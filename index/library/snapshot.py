"""The library at one moment. A query holds one snapshot throughout, so nothing need be locked."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from unicodedata import normalize

import numpy as np

from tunehound.index.catalogue import best_file, representative
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.match.index import Index
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.curator import Curator
from tunehound.index.rules.syntax import parse_rule
from tunehound.index.song import RecordingId, Song
from tunehound.index.tags import plain


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that requests read. Hidden songs are not in it."""

    index: Index
    curator: Curator
    ncd: NcdTable | None

    @property
    def songs(self) -> Mapping[int, Song]:
        """By id, ascending."""
        return self.curator.catalogue.songs

    @property
    def copies(self) -> Mapping[RecordingId, Sequence[Song]]:
        """The songs of each recording."""
        return self.curator.catalogue.by_recording

    def duplicates(self) -> list[Sequence[Song]]:
        return [group for group in self.copies.values() if len(group) > 1]

    def name(self, recording: int) -> Song:
        """Return the song that stands for a recording."""
        return representative(self.copies[RecordingId(recording)])

    def at(self, path: str) -> list[Song]:
        """Return the songs of a file or a CUE sheet, or with `/track0002` after it, that one."""
        track = re.fullmatch(r"(.+)/track(\d{4})", path, re.DOTALL)
        if track and (songs := [s for s in self.at(track[1]) if s.position == int(track[2])]):
            return songs
        songs = self._by_path.get(normalize("NFC", path), [])
        exact = [song for song in songs if path in (song.path, song.sheet)]
        return sorted(exact or songs, key=lambda song: song.position)

    def titled(self, words: str) -> list[Song]:
        """Return the songs whose whole title is among the words, and whose tags hold the rest."""
        wanted = plain(words).split()
        found = [song for song, tags in self._by_tags if _holds(tags, wanted)] if wanted else []
        exact = [song for song in found if plain(song.title).split() == wanted]
        return exact or [song for song in found if set(plain(song.title).split()) <= set(wanted)]

    def search(self, text: str, after: int = 0, where: str = "") -> Iterator[Song]:
        """Yield the songs past an id that pass a rule, and whose tags or path hold the words."""
        columns = self.curator.catalogue.columns
        start = bisect_right(columns.songs, after, key=attrgetter("id"))
        places = (start + np.flatnonzero(columns.passing(parse_rule(where))[start:])).tolist()
        for word in set(plain(text).split()):
            texts = self._searchable
            places = [place for place in places if word in texts[place]]
        return map(columns.songs.__getitem__, places)

    def find(self, song_id: int | None, path: str, words: str | None) -> list[Song]:
        """Return the one song that is meant or else a file's tracks, or a recording's copies."""
        if song_id is not None and song_id in self.songs:
            return [self.songs[song_id]]
        if songs := self.at(path):
            return songs
        wanted = plain(words or "").split()
        found = [song for song, tags in self._by_tags if _holds(tags, wanted)] if wanted else []
        found = [song for song in found if plain(song.title).split() == wanted] or found
        if wanted and not found:
            names = ((song, plain(os.path.basename(song.path))) for song in self.songs.values())
            found = [song for song, name in names if name.split() == wanted]
        if not found:
            meant = words or (path if song_id is None else f"the id {song_id}")
            raise TunehoundError(Code.NO_SUCH_SONG, f"no song in the library matches {meant}")
        if len({song.recording for song in found}) > 1:
            raise ambiguous(words or "", found)
        return sorted(found, key=best_file, reverse=True)

    @cached_property
    def _by_path(self) -> Mapping[str, list[Song]]:
        """Composed, since a disk may keep "ë" as two characters where a keyboard gives one."""
        songs: dict[str, list[Song]] = {}
        for song in self.songs.values():
            for path in filter(None, (song.path, song.sheet)):
                songs.setdefault(normalize("NFC", path), []).append(song)
        return songs

    @cached_property
    def _searchable(self) -> list[str]:
        return [plain(f"{s.title} {s.artist} {s.album} {s.path}") for s in self.songs.values()]

    @cached_property
    def _by_tags(self) -> list[tuple[Song, str]]:
        return [(song, _tags(song)) for song in self.songs.values()]


def ambiguous(words: str, songs: Sequence[Song]) -> TunehoundError:
    shown = ", ".join(f"{song.id} ({song.title})" for song in songs[:5])
    message = f"{len(songs)} songs match {words}; give more words, or an id: {shown}"
    return TunehoundError(Code.AMBIGUOUS_SONG, message + (", …" if len(songs) > 5 else ""))


def _tags(song: Song) -> str:
    return plain(f"{song.title} {song.artist} {song.album}")


def _holds(text: str, words: Iterable[str]) -> bool:
    return all(word in text for word in words)
