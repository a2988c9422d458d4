"""What becomes of one file that a scan has found: its songs, and which of them keep their ids."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.cue import Track, is_sheet
from tunehound.index.library.files import AUDIO_SUFFIXES, File, Removal, is_gone
from tunehound.index.library.inventory import Changes, Inventory
from tunehound.index.library.lineage import lineage_of
from tunehound.index.library.reading import Order, Part, Reading
from tunehound.index.library.store import Entry
from tunehound.index.library.versions import are_related
from tunehound.index.song import Song, SoundId


class Intake:
    """To `insist` on a file is to have named it: it is taken even if it was removed, or hidden."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._sounds = inventory, inventory.store.sounds

    def needs_analysis(self, path: str) -> bool:
        """Whether a song of this file is to be analysed again, though the file is unchanged."""
        sounds = self._sounds
        return path not in self._inventory.hidden and any(
            song.sound in sounds.damaged or song.sound in sounds.outdated
            for song in self._inventory.songs_at(path)
        )

    def prepare(self, file: File, insist: bool) -> tuple[Changes, Order | None]:
        """Deal with a file that has only moved or been touched, and say what is left to read."""
        inventory, path, changes = self._inventory, file.path, Changes()
        known = inventory.files.get(path)
        if not known or known.fingerprint != file.fingerprint:
            for twin in inventory.twins(file):
                if twin.state == "removed" and insist:
                    continue
                if is_gone(twin):
                    known = replace(twin, path=path, stamp=file.stamp)
                    changes = inventory.move(twin.path, known)
                    break
                if not known and os.path.samefile(twin.path, path):
                    return [], None
        named = insist or bool(known and known.named)
        if known and known.state == "removed" and not insist:
            if not known.removals or known.fingerprint != file.fingerprint:
                return changes, Order(path, named, removed=tuple(r.digest for r in known.removals))
        elif not known or not self._still_holds(known, file, insist):
            return changes, Order(path, named)
        if known.state == "song" and known.sheets != file.sheets:
            return changes, Order(
                path, named, known.ends or (inventory.songs_at(path)[0].duration,)
            )
        if (touched := replace(known, stamp=file.stamp, named=named)) != known:
            changes += inventory.put_file(touched)
        return changes, None

    def add(self, file: File, reading: Reading, insist: bool = False) -> Changes:
        """Store what a worker has read. A song that was both moved and retagged keeps its id."""
        if reading.removed is not None:
            return self._keep_removed(file, Removal(reading.removed, 0.0, None))
        if not reading.parts:
            refusal = TunehoundError(Code.NOT_AUDIO, "it is a video; add it by its own path")
            return self.reject(replace(file, video=True), refusal)
        inventory = self._inventory
        is_new = not inventory.songs_at(file.path)
        moved_from = self._former_path(reading.parts, insist) if is_new else None
        known = inventory.files.get(moved_from or file.path)
        unchanged = bool(known and known.fingerprint == file.fingerprint)
        if unchanged and known and known.state == "removed" and not insist:
            return []  # while it was being read
        removals = known.removals if known and not insist else ()
        parts = [p for p in reading.parts if not any(_bars(r, p, unchanged) for r in removals)]
        entries = self._entries(parts, inventory.songs_at(moved_from or file.path), unchanged)
        file = replace(
            file,
            state="song" if entries else "removed",
            code=Code.NOT_AUDIO if reading.problem else None,
            message=reading.problem and f"indexed as one song: {reading.problem}",
            named=insist or bool(known and known.named),
            video=reading.video,
            ends=reading.ends,
            removals=removals if unchanged or len(parts) < len(reading.parts) else (),
            removed_with=known.removed_with if known and not entries else "",
        )
        sounds = [
            (part.sound, lineage_of(part.sound, self._sounds)) for part in parts if part.sound
        ]
        entries = [entry._replace(sheet=reading.sheet) for entry in entries]
        return inventory.put_songs(file, entries, sounds, moved_from)

    def reject(self, file: File, error: TunehoundError | None) -> Changes:
        """Note a file that holds no song, so as not to try it again until it changes.

        A song that it used to hold stays in the library, offline. A usable sheet has no error.
        """
        known = self._inventory.files.get(file.path)
        if known and known.state == "removed":
            return self._inventory.put_file(replace(known, stamp=file.stamp))
        file = replace(file, state="ignored", named=bool(known and known.named))
        if error:
            file = replace(file, code=error.code, message=error.message)
            expected = is_sheet(file.path) or file.path.lower().endswith(AUDIO_SUFFIXES)
            if (expected and not file.video) or self._inventory.songs_at(file.path):
                file = replace(file, state="failed", video=bool(known and known.video))
        return self._inventory.put_file(file) if file != known else []

    def _keep_removed(self, file: File, removal: Removal) -> Changes:
        known = self._inventory.files.get(file.path)
        if not known or known.state != "removed":  # it was restored while it was being read
            return []
        seen = replace(known, stamp=file.stamp, fingerprint=file.fingerprint, removals=(removal,))
        return self._inventory.put_file(seen)

    def _still_holds(self, known: File, file: File, insist: bool) -> bool:
        """Whether what the store says of a file's audio needs no new decoding."""
        if known.fingerprint != file.fingerprint:
            return False
        if known.state != "song":
            return known.stamp == file.stamp and known.sheets is not None and not insist
        wanted = (insist and known.removals) or self.needs_analysis(file.path)
        return known.stamp[:2] == file.stamp[:2] and not wanted

    def _former_path(self, parts: Sequence[Part], insist: bool) -> str | None:
        """Find a file that has gone, and whose every song, or else removal, is among these."""
        inventory, sounds = self._inventory, {part.sound.id for part in parts if part.sound}
        removed = () if insist else inventory.removed_from(sounds)
        for path in (*inventory.store.paths_of(sounds), *removed):
            held = {song.sound for song in inventory.songs_at(path)}
            held = held or {SoundId(removal.digest) for removal in inventory.files[path].removals}
            if held <= sounds and not os.path.exists(path):
                return path
        return None

    def _entries(self, parts: Sequence[Part], old: Sequence[Song], unchanged: bool) -> list[Entry]:
        """Give each part the id of the song that it was: the same music, in about the same span."""
        left, was = list(old), dict[int, Song]()
        for exactly in (True, False):
            for number, part in enumerate(parts):
                fitting = (s for s in left if self._continues(s, part, exactly, unchanged))
                if number not in was and (song := next(fitting, None)):
                    was[number] = song
                    left.remove(song)
        return [
            Entry(was[n].id if n in was else None, track, sound.id if sound else was[n].sound)
            for n, (track, sound) in enumerate(parts)
            if sound or n in was
        ]

    def _continues(self, song: Song, part: Part, exactly: bool, unchanged: bool) -> bool:
        if exactly:
            return part.sound is not None and part.sound.id == song.sound
        if not _overlap(song, part.track):
            return False
        if unchanged or not part.sound:
            return True
        atoms = self._sounds.atoms([song.sound]).get(song.sound)
        return atoms is None or are_related(atoms, part.sound.atoms)


def _bars(removal: Removal, part: Part, unchanged: bool) -> bool:
    same = part.sound is not None and part.sound.id == removal.digest
    return same or (unchanged and _overlap(removal, part.track))


def _overlap(old: Song | Removal, new: Track) -> bool:
    """Whether both are the whole file, or tracks that share over half of each."""
    if old.end is None or new.end is None:
        return old.end is new.end
    shared = min(old.end, new.end) - max(old.start, new.start)
    return 2 * shared > max(old.end - old.start, new.end - new.start)
