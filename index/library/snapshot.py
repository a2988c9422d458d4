"""The library at one moment. A query holds one snapshot throughout, so nothing need be locked."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from unicodedata import combining, normalize

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.match.index import Index
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.curator import Curator
from tunehound.index.song import Song, best_file


@dataclass(frozen=True, eq=False)
class Snapshot:
    index: Index
    curator: Curator
    ncd: NcdTable | None

    @property
    def songs(self) -> Mapping[int, Song]:
        """By id, ascending."""
        return self.curator.catalogue.songs

    @property
    def copies(self) -> Mapping[int, Sequence[Song]]:
        """The songs of each recording."""
        return self.curator.catalogue.by_recording

    def duplicates(self) -> list[list[Song]]:
        groups = (group for group in self.copies.values() if len(group) > 1)
        return [sorted(group, key=best_file, reverse=True) for group in groups]

    def name(self, recording: int) -> Song:
        """Return the file that stands for a recording."""
        return max(self.copies[recording], key=best_file)

    def at(self, path: str) -> Song | None:
        return self._by_path.get(path)

    def search(self, text: str, after: int = 0) -> Iterator[Song]:
        """Yield the songs past an id whose tags or path hold all the words."""
        words = _plain(text).split()
        for song in islice(self.songs.values(), bisect_right(list(self.songs), after), None):
            if not words or _holds(f"{_tags(song)} {_plain(song.path)}", words):
                yield song

    def find(self, song_id: int | None, path: str, words: str | None) -> list[Song]:
        """Return the one song that is meant or, if words pick a recording, its copies."""
        if song_id is not None and song_id in self.songs:
            return [self.songs[song_id]]
        if song := self.at(path):
            return [song]
        wanted = _plain(words or "").split()
        found = [song for song, tags in self._by_tags if _holds(tags, wanted)] if wanted else []
        found = [song for song in found if _plain(song.title).split() == wanted] or found
        if not found:
            meant = words or (path if song_id is None else f"the id {song_id}")
            raise TunehoundError(Code.NO_SUCH_SONG, f"no song in the library matches {meant}")
        if len({song.recording for song in found}) > 1:
            raise ambiguous(words or "", found)
        return sorted(found, key=best_file, reverse=True)

    @cached_property
    def _by_path(self) -> Mapping[str, Song]:
        return {song.path: song for song in self.songs.values()}

    @cached_property
    def _by_tags(self) -> list[tuple[Song, str]]:
        return [(song, _tags(song)) for song in self.songs.values()]


def ambiguous(words: str, songs: Sequence[Song]) -> TunehoundError:
    shown = ", ".join(f"{song.id} ({song.title})" for song in songs[:5])
    message = f"{len(songs)} songs match {words}; give more words, or an id: {shown}"
    return TunehoundError(Code.AMBIGUOUS_SONG, message + (", …" if len(songs) > 5 else ""))


def _tags(song: Song) -> str:
    return _plain(f"{song.title} {song.artist} {song.album}")


def _holds(text: str, words: Iterable[str]) -> bool:
    return all(word in text for word in words)


def _plain(text: str) -> str:
    """Drop case and accents, which people leave out when they type."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in normalize("NFKD", text.casefold()) if not combining(c))
