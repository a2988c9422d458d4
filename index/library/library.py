"""Changes to the library: each is stored at once, and reaches queries with the next snapshot."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from tunehound.index.errors import TunehoundError
from tunehound.index.library.analyse import Sound, Tags
from tunehound.index.library.files import AUDIO_SUFFIXES, File, Stamp, is_gone, within
from tunehound.index.library.segments import Segments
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
        self.segments = Segments(store)
        self.folders = tuple(store.folders())
        self.failures: dict[str, TunehoundError] = {}
        self._files: dict[str, File] = {}
        self._twins: defaultdict[bytes, set[str]] = defaultdict(set)  # paths, by fingerprint
        for file in store.files():
            self._note(file)
        self._songs: dict[int, Song] = {song.id: song for song in store.songs()}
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
        self.segments.swap(old, new)
        self._refresh()

    def _refresh(self) -> None:
        curator = self.snapshot.curator.updated(self._songs, self.store.summaries)
        by_sound = curator.catalogue.by_sound
        index = Index(self.segments.stock(by_sound.keys()), by_sound)
        self.snapshot = Snapshot(index, curator, self.snapshot.ncd)

    def load_ncd(self) -> None:
        self.snapshot = replace_fields(self.snapshot, ncd=NcdTable.load(self.store.folder))

    def remember(self, folders: Iterable[str]) -> None:
        if new := set(folders) - set(self.folders):
            self.store.remember(new)
            self.folders = tuple(sorted({*self.folders, *new}))

    def strays(self) -> list[str]:
        """Return the files that were added by name, and lie in none of the folders."""
        watched = within(self.folders)
        return [
            f.path for f in self._files.values() if f.state != "removed" and not watched(f.path)
        ]

    def covers(self, path: str) -> bool:
        return path in self._files or within(self.folders)(path)

    def is_removed(self, path: str) -> bool:
        return path in self._files and self._files[path].state == "removed"

    def stale(self, found: dict[str, Stamp], insist: Collection[str]) -> list[str]:
        """Return the paths that need a closer look: new, changed, or insisted on and no song."""
        return [
            path
            for path, stamp in found.items()
            if not (known := self._files.get(path))
            or known.stamp != stamp
            or (known.state != "song" and path in insist)
        ]

    def survey(
        self, roots: Collection[str], found: dict[str, Stamp], unread: Iterable[str]
    ) -> Changes:
        """Mark the songs under the roots offline or online, by what a walk of them found.

        A song that may have moved to one of the `unread` paths is left for `recognise`.
        """
        is_within, flipped = within(roots), []
        arrivals = {found[path][:2] for path in unread}
        for song in self._songs.values():
            if song.offline == (song.path in found) and is_within(song.path):
                # Ask the disk again, since a walk also leaves out what is excluded.
                offline = song.path in self.failures or not os.path.isfile(song.path)
                moving = offline and (song.size, song.modified_ns) in arrivals
                if offline != song.offline and not moving:
                    flipped.append(replace(song, offline=offline))
        self.store.set_offline(flipped)
        changes = self._apply(("offline" if song.offline else "online", song) for song in flipped)
        useless = (p for p, file in self._files.items() if file.code and p not in self._ids)
        gone = [p for p in useless if p not in found and is_within(p) and not self.is_removed(p)]
        self._drop([], gone)
        return changes

    def recognise(self, file: File, insist: bool) -> Changes | None:
        """Deal with a file that needs no decoding: it has moved, been touched or been removed."""
        known = self._files.get(file.path)
        if not known or known.fingerprint != file.fingerprint:
            for twin in (
                self._files[path] for path in sorted(self._twins.get(file.fingerprint, ()))
            ):
                if twin.state == "song" or (twin.state == "removed" and not insist):
                    if is_gone(twin):
                        return self._apply(self._move(twin.path, replace(file, state=twin.state)))
                    if not known and os.path.samefile(twin.path, file.path):
                        return []
        if not known:
            return None
        same = known.fingerprint == file.fingerprint and known.stamp[:2] == file.stamp[:2]
        if (known.state == "song" and same) or (known.state == "removed" and not insist):
            self._put(replace(file, state=known.state))
            return []
        return None

    def add(self, file: File, tags: Tags, sound: Sound) -> Changes:
        """Store a decoded file. A song that was both moved and retagged keeps its id."""
        change: Change = "updated" if file.path in self._ids else "added"
        lost = (
            s for s in self._songs.values() if s.sound == sound.id and not os.path.exists(s.path)
        )
        if change == "added" and self.store.atoms([sound.id]) and (song := next(lost, None)):
            # Until the tags are stored too, the file must still look changed.
            self._hold(self._move(song.path, replace(self._files[song.path], path=file.path)))
            change = "moved"
        song = self.store.put_song(file, tags, sound, *self._lineage(sound))
        self._note(file)
        return self._apply([(change, song)])

    def reject(self, file: File, error: TunehoundError) -> Changes:
        """Note a file that cannot be decoded, so as not to try it again until it changes.

        A song that the file used to hold stays in the library, offline.
        """
        song = self._songs.get(self._ids.get(file.path, 0))
        file = replace(file, code=error.code, message=error.message)
        expected = song or file.path.lower().endswith(AUDIO_SUFFIXES)
        self._put(replace(file, state="failed" if expected else "ignored"))
        if not song or song.offline:
            return []
        return self._apply([("offline", replace(song, offline=True))])

    def rejections(
        self, paths: Iterable[str], insist: Collection[str]
    ) -> list[tuple[str, TunehoundError]]:
        """Say why any of these failed. Covers and the like go unmentioned unless insisted on."""
        return [
            (path, TunehoundError(file.code, file.message))
            for path in paths
            if (file := self._files.get(path)) and file.code
            if file.state == "failed" or (file.state == "ignored" and path in insist)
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
        """A song that loses its name takes the old one, so that swapped names keep their ids."""
        trade = file.path in self._ids or self.is_removed(file.path)
        songs = self.store.move(old_path, file, trade=trade)
        self._forget(old_path)
        if trade:
            self._note(replace(self._files[file.path], path=old_path))
        self._note(file)
        return [("offline" if song.offline else "moved", song) for song in songs]

    def _apply(self, changes: Iterable[tuple[Change, Song]]) -> Changes:
        changes = list(changes)
        self._hold(changes)
        self.unpublished += changes
        return changes

    def _hold(self, changes: Changes) -> None:
        for _, song in changes:
            if old := self._songs.get(song.id):
                del self._ids[old.path]
        for change, song in changes:
            if change == "removed":
                del self._songs[song.id]
            else:
                self._songs[song.id], self._ids[song.path] = song, song.id

    def _lineage(self, sound: Sound) -> tuple[int, float]:
        """Return the recording that a sound is a copy of and its lead on it, or else its own id."""
        span = sound.duration - copies.SLACK_SECONDS, sound.duration + copies.SLACK_SECONDS
        suspects = copies.suspects(sound.signature, self.store.signatures(*span))
        for other, atoms in self.store.atoms(suspects).items():
            if (lead := copies.lead(sound.atoms, atoms)) is not None:
                recording, other_lead = self.store.lineage(other)
                return recording, other_lead + lead
        return sound.id, 0.0

    def _put(self, file: File) -> None:
        self.store.put_file(file)
        self._note(file)

    def _note(self, file: File) -> None:
        self._forget(file.path)
        self._files[file.path] = file
        self._twins[file.fingerprint].add(file.path)
        if file.state == "failed" and file.code:
            self.failures[file.path] = TunehoundError(file.code, file.message)

    def _forget(self, path: str) -> None:
        if file := self._files.pop(path, None):
            self._twins[file.fingerprint].discard(path)
            if not self._twins[file.fingerprint]:
                del self._twins[file.fingerprint]
            self.failures.pop(path, None)
