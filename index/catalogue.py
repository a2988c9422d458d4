"""The library's files, grouped by sound and by recording, and the row of each sound."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Self

from tunehound.index.song import Song, best_file

Groups = dict[int, tuple[Song, ...]]


@dataclass(frozen=True)
class Catalogue:
    """A sound keeps its row when its last file goes; that row then has no files."""

    songs: dict[int, Song] = field(default_factory=dict)  # by id
    by_sound: Groups = field(default_factory=dict)
    by_recording: Groups = field(default_factory=dict)
    sounds: list[int] = field(default_factory=list)  # by row
    rows: dict[int, int] = field(default_factory=dict)  # by sound

    def updated(self, songs: Mapping[int, Song]) -> Self:
        """Return the catalogue of these songs, in which new sounds take the next rows."""
        known = self.songs.get
        come = [song for key, song in songs.items() if known(key) is not song]
        gone = [self.songs[song.id] for song in come if song.id in self.songs]
        if len(self.songs) - len(gone) + len(come) > len(songs):
            gone += [song for key, song in self.songs.items() if key not in songs]
        new = list(dict.fromkeys(song.sound for song in come if song.sound not in self.rows))
        return type(self)(
            dict(songs),
            _regrouped(self.by_sound, attrgetter("sound"), gone, come),
            _regrouped(self.by_recording, attrgetter("recording"), gone, come),
            self.sounds + new,
            self.rows | {sound: row for row, sound in enumerate(new, len(self.sounds))},
        )

    def files(self, row: int) -> tuple[Song, ...]:
        return self.by_sound.get(self.sounds[row], ())

    def vacant_rows(self) -> list[int]:
        if len(self.by_sound) == len(self.rows):
            return []
        return [row for sound, row in self.rows.items() if sound not in self.by_sound]

    def best_copy(self, song: Song) -> Song | None:
        """The online file of this recording that has the most bytes a second, if there is one."""
        online = (copy for copy in self.by_recording[song.recording] if not copy.offline)
        return max(online, key=best_file, default=None)


def _regrouped(
    groups: Groups, key: Callable[[Song], int], gone: Iterable[Song], come: Iterable[Song]
) -> Groups:
    groups = groups.copy()
    for song in gone:
        if others := tuple(other for other in groups.pop(key(song)) if other is not song):
            groups[key(song)] = others
    for song in come:
        groups[key(song)] = (*groups.get(key(song), ()), song)
    return groups
