"""The library as a whole: each change is stored at once, and reaches queries in a snapshot."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from tunehound.index.errors import TunehoundError
from tunehound.index.library.cue import is_sheet
from tunehound.index.library.files import AUDIO_SUFFIXES, File, Sighting, within
from tunehound.index.library.intake import Intake
from tunehound.index.library.inventory import Changes, Inventory
from tunehound.index.library.lineage import judge_again
from tunehound.index.library.segments import Segments
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.library.store import Store
from tunehound.index.match.index import Index
from tunehound.index.match.segment import Segment
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists.curator import Curator
from tunehound.index.song import Song, SoundId


class Library:
    """The store's one writer. Only one thread may call it; any may read `snapshot`."""

    def __init__(
        self, store: Store, exclude: Collection[str] = (), may_play: Sequence[str] = ()
    ) -> None:
        self.store = store
        self.segments = Segments(store)
        self.inventory = Inventory(store, exclude)
        self.intake = Intake(self.inventory)
        self.snapshot = Snapshot(Index([], {}), Curator(tuple(may_play)), None)
        self._blanks: set[SoundId] = set()  # damaged sounds, which the snapshot may hold as blank
        self._refresh()
        self._level(self.snapshot.copies.values())

    @property
    def folders(self) -> tuple[str, ...]:
        return self.inventory.folders

    def publish(self) -> Changes:
        """Make the changes since the last call searchable, and return them."""
        if self.inventory.has_changed or not self._blanks <= self.store.sounds.damaged:
            self._refresh()
        changes, self.inventory.news = self.inventory.news, []
        self._level(self.snapshot.copies.get(song.recording, ()) for _, song in changes)
        return changes

    def swap_segments(self, old: Sequence[Segment], new: Segment | None) -> None:
        self.segments.swap(old, new)
        self._refresh()

    def load_ncd(self) -> None:
        self.snapshot = replace_fields(self.snapshot, ncd=NcdTable.load(self.store.folder))

    def remember(self, folders: Iterable[str]) -> Changes:
        return self.inventory.remember(folders)

    def strays(self) -> list[str]:
        """Return the files that were added by name, and that no scan of a folder would find."""
        watched, buried = within(self.folders), self.inventory.exclusions.is_buried
        return [
            path
            for path, file in self.inventory.files.items()
            if file.state != "removed" and (not watched(path) or (file.named and buried(path)))
        ]

    def known_folders(self) -> set[str]:
        """Return the library's folders, and every other that holds a song, hidden or not."""
        return {*self.folders, *(os.path.dirname(s.path) for s in self.inventory.songs.values())}

    def covers(self, path: str) -> bool:
        """Any thread may ask."""
        return path in self.inventory.files or within(self.folders)(path)

    def stale(self, found: Mapping[str, Sighting], insist: Collection[str]) -> list[str]:
        """Return the paths that need a closer look, in the order in which to take them.

        Files that may have moved come first, before another file at their old path ends their
        songs. Music whose tags are only to be read again comes last.
        """
        files = self.inventory.files
        paths = [p for p, seen in found.items() if self._is_stale(p, seen, p in insist)]
        stamps = {file.stamp[:2] for file in files.values()} if len(paths) > 1 else set()

        def turn(path: str) -> int:
            if (known := files.get(path)) and known.stamp == found[path].stamp:
                return 2 if path.lower().endswith(AUDIO_SUFFIXES) else 1
            return 0 if found[path].stamp[:2] in stamps else 1

        return sorted(paths, key=turn)

    def survey(
        self, roots: Collection[str], found: Mapping[str, Sighting], unread: Iterable[str]
    ) -> Changes:
        """Mark the songs under the roots offline or online, by what a walk of them found.

        A song that may have moved to one of the `unread` paths is left for the intake.
        """
        inventory, is_within, flipped = self.inventory, within(roots), {}
        arrivals = {found[path].stamp[:2] for path in unread}
        for song in inventory.songs.values():
            if song.offline == (song.path in found) and is_within(song.path):
                # Ask the disk again, since a walk also leaves out what is excluded.
                failed = inventory.files[song.path].state == "failed"
                offline = failed or not os.path.isfile(song.path)
                moving = offline and (song.size, song.modified_ns) in arrivals
                if offline != song.offline and not moving:
                    flipped[song.path] = offline
        useless = (p for p, file in inventory.files.items() if file.state in ("failed", "ignored"))
        gone = [p for p in useless if p not in found and is_within(p) and not inventory.songs_at(p)]
        return inventory.set_offline(flipped) + inventory.remove((), (), gone)

    def missing(self) -> list[str]:
        """Return the files whose songs are offline for want of them."""
        files, songs = self.inventory.files, self.snapshot.songs.values()
        offline = {song.path for song in songs if song.offline}
        return [path for path in offline if path in files and files[path].state == "song"]

    def rejections(
        self, paths: Iterable[str], insist: Collection[str]
    ) -> list[tuple[str, TunehoundError]]:
        """Say why any of these failed. Covers and the like go unmentioned unless insisted on."""
        return [
            (path, TunehoundError(file.code, file.message))
            for path in paths
            if (file := self.inventory.files.get(path)) and file.code
            if path in self.inventory.failures or (file.state == "ignored" and path in insist)
        ]

    def remove(self, songs: Iterable[Song], folders: Collection[str]) -> Changes:
        """Remove songs, and all that lies in some folders. No scan brings them back."""
        inventory, doomed, in_folders = self.inventory, {s.id for s in songs}, within(folders)
        dropped = [folder for folder in self.folders if in_folders(folder)]
        watched = within(set(self.folders) - set(dropped))
        forgotten = {path for path in inventory.files if in_folders(path) and not watched(path)}
        gone = [s for s in inventory.songs.values() if s.id in doomed or in_folders(s.path)]
        ids, files = {song.id for song in gone}, list[File]()
        for path in dict.fromkeys(song.path for song in gone if song.path not in forgotten):
            file, held = inventory.files[path], inventory.songs_at(path)
            removals = [self.store.sounds.trace(s)._replace(id=None) for s in held if s.id in ids]
            file = replace(file, removals=(*file.removals, *removals))
            if len(removals) == len(held):
                folder = next((folder for folder in folders if within([folder])(path)), "")
                file = replace(file, state="removed", removed_with=folder)
            files.append(file)
        return inventory.remove(ids, files, [*sorted(forgotten), *dropped])

    def restore(self, folder: str) -> None:
        """Let the next scan find the songs that were removed with this folder, or one above it."""
        inventory, is_within = self.inventory, within([folder])

        def went_with_it(file: File) -> bool:
            if file.removed_with is None:  # format 1 did not record it
                return is_empty
            return bool(file.removed_with) and within([file.removed_with])(folder)

        removed = [f for p, f in inventory.files.items() if f.state == "removed" and is_within(p)]
        is_empty = bool(removed) and not self.has_songs_in(folder)
        inventory.remove((), (), [file.path for file in removed if went_with_it(file)])

    def has_songs_in(self, folder: str) -> bool:
        """Any thread may ask."""
        return any(map(within([folder]), (song.path for song in self.snapshot.songs.values())))

    def to_analyse_again(self) -> set[str]:
        """Return the online files of sounds that are damaged or outdated."""
        sounds, by_sound = self.store.sounds, self.snapshot.curator.catalogue.by_sound
        held = (song for s in sounds.damaged | sounds.outdated for song in by_sound.get(s, ()))
        return {song.path for song in held if not song.offline}

    def measure_copies(self) -> set[str]:
        """Have all copies measured that never were, and return their online files."""
        self._level(self.snapshot.copies.values(), always=True)
        copies = {song.path for group in self.snapshot.duplicates() for song in group}
        return self.to_analyse_again() & copies

    def judge_again(self, group: Sequence[SoundId]) -> None:
        self.inventory.settle_copies(judge_again(group, self.store.sounds))

    def _level(self, groups: Iterable[Sequence[Song]], *, always: bool = False) -> None:
        """Copies compare only if all their audio is measured, or none. Format 1 measured none."""
        for group in groups:
            if len(group) > 1 and len(sounds := {song.sound for song in group}) > 1:
                unmeasured = {song.sound for song in group if song.bandwidth is None}
                if always or unmeasured != sounds:
                    self.store.sounds.outdated.update(unmeasured)

    def _is_stale(self, path: str, seen: Sighting, insist: bool) -> bool:
        known = self.inventory.files.get(path)
        if not known or known.stamp != seen.stamp:
            return True
        if insist and (known.state != "song" or known.removals or path in self.inventory.hidden):
            return True
        if known.state == "song":
            return known.sheets != seen.sheets or self.intake.needs_analysis(path)
        if known.state == "removed":
            return not known.removals  # format 1 kept nothing to know it by, once it is retagged
        return known.sheets is None or (known.state == "failed" and is_sheet(path))

    def _refresh(self) -> None:
        sounds = self.store.sounds
        curator = self.snapshot.curator
        curator = curator if self._blanks <= sounds.damaged else Curator(curator.standing)
        curator = curator.updated(self.inventory.shown(), sounds.summaries)
        curator = curator.described(self.store.embeddings.vectors)
        by_sound = curator.catalogue.by_sound
        index = Index(self.segments.stock(by_sound.keys()), by_sound)
        self.snapshot, self._blanks = (
            Snapshot(index, curator, self.snapshot.ncd),
            set(sounds.damaged),
        )
        self.inventory.has_changed = False
