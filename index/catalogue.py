"""The library's songs, grouped by sound and by recording, and which copy stands for the rest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np
from msgspec.structs import replace

from tunehound.index.arrays import Flags, Ints
from tunehound.index.audio.quality import quality_rank
from tunehound.index.rules.columns import Columns
from tunehound.index.song import RecordingId, Song, SongId, SoundId
from tunehound.index.tags import is_placeholder

type Groups[Key] = dict[Key, tuple[Song, ...]]


@dataclass(frozen=True)
class Catalogue:
    """A sound keeps its row when its last file goes; that row then has no files."""

    songs: dict[int, Song] = field(default_factory=dict)  # by id
    by_sound: Groups[int] = field(default_factory=dict)
    by_recording: Groups[RecordingId] = field(default_factory=dict)
    sounds: list[SoundId] = field(default_factory=list)  # by row
    rows: dict[int, int] = field(default_factory=dict)  # by sound

    def updated(self, songs: Mapping[SongId, Song]) -> Self:
        """Return the catalogue of these songs, in which new sounds take the next rows."""
        known = self.songs.get
        come = [song for key, song in songs.items() if known(key) is not song]
        gone = [self.songs[song.id] for song in come if song.id in self.songs]
        if len(self.songs) - len(gone) + len(come) > len(songs):
            gone += [song for key, song in self.songs.items() if key not in songs]
        new = list(dict.fromkeys(song.sound for song in come if song.sound not in self.rows))
        return type(self)(
            dict(songs.items()),
            _regrouped(self.by_sound, attrgetter("sound"), gone, come),
            _regrouped(self.by_recording, attrgetter("recording"), gone, come),
            self.sounds + new,
            self.rows | {sound: row for row, sound in enumerate(new, len(self.sounds))},
        )

    def files(self, row: int) -> tuple[Song, ...]:
        return self.by_sound.get(self.sounds[row], ())

    @cached_property
    def columns(self) -> Columns:
        return Columns(list(self.songs.values()))

    @cached_property
    def places(self) -> dict[int, int]:
        """Each song's place in the columns, by its id."""
        return dict(zip(self.songs, range(len(self.songs)), strict=True))

    @cached_property
    def song_rows(self) -> Ints:
        """The row of the song at each place."""
        return np.array([self.rows[song.sound] for song in self.songs.values()], np.intp)

    @cached_property
    def online_rows(self) -> Flags:
        """The rows that hold a song of which some copy is online."""
        songs, rows = self.songs.values(), np.zeros(len(self.sounds), np.bool_)
        online = {song.recording for song in songs if not song.offline}
        rows[self.song_rows[np.fromiter((s.recording in online for s in songs), np.bool_)]] = True
        return rows


def best_file(song: Song) -> tuple[bool, tuple[float, ...], bool, float, int]:
    """Orders copies: the greatest is online and has the best audio. Tags only break a tie."""
    tags, bandwidth = song.tags, song.bandwidth
    audio = () if bandwidth is None else quality_rank(bandwidth, tags.codec, tags.bit_rate)
    tagged = not (is_placeholder(song.artist) and is_placeholder(song.album))
    return not song.offline, audio, tagged, song.size / max(song.duration, 1), -song.id


def best_tags(copies: Iterable[Song]) -> Song | None:
    """Return the first of the copies with the most real tags, if any has some."""
    best = max(copies, key=lambda song: song.tags.worth)
    return best if best.tags.worth else None


def representative(copies: Sequence[Song], among: Sequence[Song] = ()) -> Song:
    """Return the best audio of all copies, or `among` some. If it lacks a name, it borrows tags."""
    if len(copies) == 1:
        return copies[0]
    best = max(among or copies, key=best_file)
    nameless = is_placeholder(best.tags.title) or is_placeholder(best.artist)
    if not nameless or (lender := best_tags([best, *copies])) is None:
        return best
    tags = replace(lender.tags, codec=best.tags.codec, bit_rate=best.tags.bit_rate)
    title = tags.title or best.title
    return replace(best, title=title, artist=lender.artist, album=lender.album, tags=tags)


def _regrouped[Key](
    groups: Groups[Key], key: Callable[[Song], Key], gone: Iterable[Song], come: Iterable[Song]
) -> Groups[Key]:
    groups = groups.copy()
    for song in gone:
        if others := tuple(other for other in groups.pop(key(song)) if other is not song):
            groups[key(song)] = others
    for song in come:
        groups[key(song)] = (*groups.get(key(song), ()), song)
    return groups
