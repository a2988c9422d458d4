"""Changes to the library: each is stored at once, and reaches queries with the next snapshot."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from tunehound.index.errors import TunehoundError
from tunehound.index.library.analyse import Sound, Tags
from tunehound.index.library.files import AUDIO_SUFFIXES, File, Stamp, within
from tunehound.index.library.shelves import Shelves
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.library.store import Store
from tunehound.index.match import copies
from tunehound.index.match.index import Index
from tunehound.index.match.segment import Segment
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.curator import Curator
from tunehound.index.song import Change, Song

Changes = list[tuple[Change, Song]]


class Library:
    """The store's one writer. Only one thread may call it; any may read `snapshot`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.shelves = Shelves(store)
        self.folders = tuple(store.folders())
        self.failures: dict[str, File] = {}
        self._files: dict[str, File] = {}
        self._twins: defaultdict[bytes, set[str]] = defaultdict(set)  # paths, by fingerprint
        for file in store.files():
            self._note(file)
        self._songs = {song.id: song for song in store.songs()}
        self._ids = {song.path: song.id for song in self._songs.values()}
        self.snapshot = Snapshot(Index([], {}), Curator(), None)
        self.unpublished: Changes = []
        self._refresh()

    def publish(self) -> Changes:
        """Make the changes since the last call searchable, and return them."""
        if self.unpublished:
            self._refresh()
        changes, self.unpublished = self.unpublished, []
        return changes

    def swap_segments(self, old: Sequence[Segment], new: Segment | None) -> None:
        self.shelves.swap(old, new)
        self._refresh()

    def _refresh(self) -> None:
        curator = self.snapshot.curator.updated(self._songs, self.store.summaries)
        by_sound = curator.catalogue.by_sound
        index = Index(self.shelves.stock(by_sound.keys()), by_sound)
        self.snapshot = Snapshot(index, curator, self.snapshot.ncd)

    def load_ncd(self) -> None:
        self.snapshot = replace_fields(self.snapshot, ncd=NcdTable.load(self.store.folder))

    def remember(self, folders: Iterable[str]) -> None:
        if new := set(folders) - set(self.folders):
            self.store.remember(new)
            self.folders = tuple(sorted({*self.folders, *new}))

    def survey(
        self, roots: Collection[str], found: dict[str, Stamp], insist: Collection[str]
    ) -> tuple[Changes, list[str]]:
        """Compare what a walk of the roots found with what is known.

        Returns the songs that went offline or came back, and the paths that need a closer look.
        Removed files need none, unless they are among those insisted on.
        """
        is_within, flipped = within(roots), []
        for song in self._songs.values():
            if song.offline == (song.path in found) and is_within(song.path):
                offline = not os.path.isfile(song.path)  # a walk also leaves out what is excluded
                flipped += [replace(song, offline=offline)] if offline != song.offline else []
        self.store.set_offline(flipped)
        changes = self._apply(("offline" if song.offline else "online", song) for song in flipped)
        gone = (path for path in self.failures if path not in found and path not in self._ids)
        self._drop([], list(filter(is_within, gone)))

        def stale(path: str) -> bool:
            known = self._files.get(path)
            if known and known.state == "removed":
                return path in insist
            return not known or known.stamp != found[path]

        return changes, list(filter(stale, found))

    def recognise(self, file: File, insist: bool) -> Changes | None:
        """Deal with a file that needs no decoding, as it has only moved or been touched."""
        if known := self._files.get(file.path):
            same = known.fingerprint == file.fingerprint and known.stamp[:2] == file.stamp[:2]
            if not same or known.state != "song":
                return None if known.state != "removed" or insist else []
            self.store.put_file(file)
            self._note(file)
            return []
        for twin in (self._files[path] for path in sorted(self._twins.get(file.fingerprint, ()))):
            if twin.state == "song" or (twin.state == "removed" and not insist):
                if not os.path.exists(twin.path):
                    return self._move(twin.path, replace(file, state=twin.state))
                if os.path.samefile(twin.path, file.path):
                    return []
        return None

    def add(self, file: File, tags: Tags, sound: Sound) -> Changes:
        """Store a decoded file. A song that was both moved and retagged keeps its id."""
        change: Change = "updated" if file.path in self._ids else "added"
        lost = (
            s for s in self._songs.values() if s.sound == sound.id and not os.path.exists(s.path)
        )
        if change == "added" and self.store.atoms([sound.id]) and (song := next(lost, None)):
            self._move(song.path, file)
            change = "moved"
        song = self.store.put_song(file, tags, sound, *self._lineage(sound))
        self._note(file)
        return self._apply([(change, song)])

    def reject(self, file: File, error: TunehoundError) -> None:
        """Note a file that cannot be decoded, so as not to try it again until it changes.

        A song that the file used to hold stays in the library.
        """
        expected = file.path.lower().endswith(AUDIO_SUFFIXES) or file.path in self._ids
        file = replace(file, state="failed" if expected else "ignored")
        file = replace(file, code=error.code, message=error.message)
        self.store.put_file(file)
        self._note(file)

    def rejections(
        self, paths: Iterable[str], insist: Collection[str]
    ) -> list[tuple[str, TunehoundError]]:
        """Say why any of these failed. Covers and the like go unmentioned unless insisted on."""
        return [
            (path, TunehoundError(file.code, file.message))
            for path in paths
            if (file := self._files.get(path)) and file.code
            if file.state == "failed" or path in insist
        ]

    def remove(self, songs: Iterable[Song], folders: Collection[str]) -> Changes:
        """Remove songs, and all that lies in some folders. No scan brings them back."""
        doomed, in_folders = {song.id for song in songs}, within(folders)
        dropped = [folder for folder in self.folders if in_folders(folder)]
        kept = tuple(folder for folder in self.folders if folder not in dropped)
        gone = [s for s in self._songs.values() if s.id in doomed or in_folders(s.path)]
        watched = within(kept)
        forgotten = [path for path in self._files if in_folders(path) and not watched(path)]
        self._drop(list({song.path for song in gone} - set(forgotten)), forgotten + dropped)
        self.folders = kept
        return self._apply(("removed", song) for song in gone)

    def _drop(self, banned: Sequence[str], forgotten: Sequence[str]) -> None:
        self.store.remove(banned, forgotten)
        for path in banned:
            self._note(replace(self._files[path], state="removed"))
        for path in forgotten:
            self._forget(path)

    def _move(self, old_path: str, file: File) -> Changes:
        song = self.store.move(old_path, file)
        self._forget(old_path)
        self._note(file)
        return self._apply([("moved", song)] if song else [])

    def _apply(self, changes: Iterable[tuple[Change, Song]]) -> Changes:
        changes = list(changes)
        for change, song in changes:
            if old := self._songs.get(song.id):
                del self._ids[old.path]
            if change == "removed":
                del self._songs[song.id]
            else:
                self._songs[song.id], self._ids[song.path] = song, song.id
        self.unpublished += changes
        return changes

    def _lineage(self, sound: Sound) -> tuple[int, float]:
        """Return the recording that a sound is a copy of and its lead on it, or else its own id."""
        span = sound.duration - copies.SLACK_SECONDS, sound.duration + copies.SLACK_SECONDS
        suspects = copies.suspects(sound.signature, self.store.signatures(*span))
        for other, atoms in self.store.atoms(suspects).items():
            if (lead := copies.lead(sound.atoms, atoms)) is not None:
                recording, other_lead = self.store.lineage(other)
                return recording, other_lead + lead
        return sound.id, 0.0

    def _note(self, file: File) -> None:
        self._forget(file.path)
        self._files[file.path] = file
        self._twins[file.fingerprint].add(file.path)
        if file.state == "failed":
            self.failures[file.path] = file

    def _forget(self, path: str) -> None:
        if file := self._files.pop(path, None):
            self._twins[file.fingerprint].discard(path)
            self.failures.pop(path, None)
