"""The store's folders, files and songs, held in memory. Every change goes through to the store."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from tunehound.index.errors import TunehoundError
from tunehound.index.library.analyse import Sound
from tunehound.index.library.exclusions import Exclusions
from tunehound.index.library.files import File, Trace
from tunehound.index.library.sketch import PADDING_SECONDS
from tunehound.index.library.sounds import Lineage
from tunehound.index.library.store import Entry, Store
from tunehound.index.model.description import Description
from tunehound.index.song import Change, Song, SongId, SoundId

Changes = list[tuple[Change, Song]]


class Inventory:
    """Each method that writes returns the changes that users can see, and keeps them as `news`."""

    def __init__(self, store: Store, patterns: Collection[str]) -> None:
        self.store, self._patterns = store, patterns
        self.folders = tuple(store.folders())
        self.exclusions = Exclusions(patterns, self.folders)
        self.files: dict[str, File] = {}
        self.failures: dict[str, TunehoundError] = {}
        self.songs = {song.id: song for song in store.songs()}  # ascending, hidden ones too
        self.hidden: set[str] = set()  # paths
        self.old_removals: set[str] = set()  # paths that format 1 removed, keeping no sound's id
        self.news: Changes = []
        self.has_changed = False  # since the last snapshot, if only in what users never see
        self._twins: dict[bytes, tuple[str, ...]] = {}  # paths, by fingerprint
        self._removed: dict[int, set[str]] = {}  # paths, by the `_keys` of their removals
        self._at: dict[str, tuple[Song, ...]] = {}
        for file in store.files():
            self._note(file)
        for song in self.songs.values():
            self._at[song.path] = (*self._at.get(song.path, ()), song)

    def shown(self) -> Mapping[SongId, Song]:
        """Return the songs that are not hidden."""
        if not self.hidden:
            return self.songs
        return {key: song for key, song in self.songs.items() if song.path not in self.hidden}

    def songs_at(self, path: str) -> tuple[Song, ...]:
        return self._at.get(path, ())

    def twins(self, file: File) -> list[File]:
        """Return the known files that have the same content."""
        return [self.files[path] for path in sorted(self._twins.get(file.fingerprint, ()))]

    def removed_like(self, sounds: Sequence[Sound], file_digest: int | None) -> list[str]:
        """Return files from which the user removed a song that may be one of these."""
        lengths = (_length_key(sound.duration) + step for sound in sounds for step in (-1, 0, 1))
        keys = file_digest, *(sound.id for sound in sounds), *lengths
        return [path for key in keys if key in self._removed for path in sorted(self._removed[key])]

    def remember(self, folders: Iterable[str]) -> Changes:
        if not (new := set(folders) - set(self.folders)):
            return []
        self.store.remember(new)
        self._reload_folders()
        return self._reload(
            p for p in list(self.hidden) if not self.exclusions.hides(self.files[p])
        )

    def put_file(self, file: File) -> Changes:
        self.store.put_file(file)
        return self._reload([file.path])

    def put_songs(
        self,
        file: File,
        entries: Sequence[Entry],
        sounds: Sequence[tuple[Sound, Lineage]],
        moved_from: str | None,
    ) -> Changes:
        mended = self.store.put_songs(file, entries, sounds, moved_from)
        return self._reload([file.path, moved_from or file.path, *self.store.paths_of(mended)])

    def move(self, old_path: str, file: File) -> Changes:
        """A song that loses its name takes the old one, so that swapped names keep their ids."""
        there = self.files.get(file.path)
        trade = bool(self.songs_at(file.path) or (there and there.state == "removed"))
        self.store.move(old_path, file, trade=trade)
        return self._reload([file.path, old_path])

    def set_offline(self, paths: Mapping[str, bool]) -> Changes:
        self.store.set_offline(paths)
        return self._reload(paths)

    def settle_copies(self, lineages: Mapping[SoundId, Lineage | None]) -> Changes:
        self.store.settle_copies(lineages)
        return self._reload(self.store.paths_of(s for s, lineage in lineages.items() if lineage))

    def describe(self, sound: SoundId, description: Description) -> Changes:
        with self.store.database.transaction():
            self.store.embeddings.put(sound, description)
        return self._reload(self.store.paths_of([sound]))

    def remove_model(self) -> Changes:
        self.store.embeddings.remove_model()
        return self._reload({song.path for song in self.songs.values() if song.sounds})

    def remove(
        self, songs: Iterable[SongId], files: Sequence[File], forgotten: Sequence[str]
    ) -> Changes:
        self.store.remove(songs, files, forgotten)
        if not set(self.folders).isdisjoint(forgotten):
            self._reload_folders()
        return self._reload([*(file.path for file in files), *forgotten])

    def _reload_folders(self) -> None:
        self.folders = tuple(sorted(self.store.folders()))
        self.exclusions = Exclusions(self._patterns, self.folders)

    def _reload(self, paths: Iterable[str]) -> Changes:
        """Read some paths back from the store, and tell how their songs differ."""
        stored = {path: (self.store.file(path), self.store.songs_at(path)) for path in paths}
        before = dict(self._shown_at(stored))
        gone = {song.id for path in stored for song in self._at.pop(path, ())}
        arrived: list[Song] = []
        for path, (file, songs) in stored.items():
            self._forget(path)
            if file:
                self._note(file)
            if songs:
                self._at[path] = tuple(self._unchanged(song) for song in songs)
                arrived += self._at[path]
        highest = next(reversed(self.songs), 0)
        has_returned = any(song.id < highest and song.id not in self.songs for song in arrived)
        for song in sorted(arrived, key=lambda song: song.id):
            self.songs[song.id] = song
            gone.discard(song.id)
        if has_returned:
            self.songs = dict(sorted(self.songs.items()))
        for song_id in gone:
            del self.songs[song_id]
        after = dict(self._shown_at(stored))
        changes: Changes = [("removed", song) for key, song in before.items() if key not in after]
        changes += [(kind, s) for key, s in after.items() if (kind := _change(before.get(key), s))]
        self.has_changed |= before != after
        self.news += changes
        return changes

    def _unchanged(self, song: Song) -> Song:
        """Keep the object that the catalogue holds, since it tells changes by identity."""
        return known if (known := self.songs.get(song.id)) and known == song else song

    def _shown_at(self, paths: Iterable[str]) -> Iterator[tuple[SongId, Song]]:
        for path in paths:
            if path not in self.hidden:
                yield from ((song.id, song) for song in self.songs_at(path))

    def _note(self, file: File) -> None:
        self.files[file.path] = file
        for removal in file.removals:
            for key in _keys(removal):
                self._removed.setdefault(key, set()).add(file.path)
        if file.state == "removed" and file.removed_with is None:
            self.old_removals.add(file.path)
        if file.state in ("song", "removed"):
            self._twins[file.fingerprint] = (*self._twins.get(file.fingerprint, ()), file.path)
        if file.state != "ignored" and self.exclusions.hides(file):
            self.hidden.add(file.path)
        elif file.code and file.state in ("song", "failed"):
            self.failures[file.path] = TunehoundError(file.code, file.message)

    def _forget(self, path: str) -> None:
        if file := self.files.pop(path, None):
            if others := tuple(p for p in self._twins.pop(file.fingerprint, ()) if p != path):
                self._twins[file.fingerprint] = others
            for removal in file.removals:
                for key in _keys(removal):
                    self._removed[key].discard(path)
            self.failures.pop(path, None)
            self.hidden.discard(path)
            self.old_removals.discard(path)


def _keys(removal: Trace) -> Iterator[int]:
    yield removal.digest
    if removal.sketch:
        yield _length_key(removal.sketch.duration)


def _length_key(seconds: float) -> int:
    return int(seconds / PADDING_SECONDS)


def _change(before: Song | None, after: Song) -> Change | None:
    if before is None:
        return "added"
    unseen = ("sound", "recording", "lead", "bandwidth")
    if replace(before, **{name: getattr(after, name) for name in unseen}) == after:
        return None
    if after.offline:
        return "updated" if before.offline and before.path == after.path else "offline"
    if before.path != after.path:
        return "moved"
    return "online" if before.offline else "updated"
