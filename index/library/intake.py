"""What becomes of one file that a scan has found: whether it is read, and what is then stored."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.cue import is_sheet
from tunehound.index.library.files import AUDIO_SUFFIXES, File, Trace, is_gone
from tunehound.index.library.inventory import Changes, Inventory
from tunehound.index.library.lineage import lineage_of, suspects_of
from tunehound.index.library.reading import Order, Reading
from tunehound.index.library.succession import succeed
from tunehound.index.song import SoundId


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
            may_be_removed = bool(inventory.old_removals) and not inventory.songs_at(path)
            return changes, Order(path, named, digest=may_be_removed and not insist)
        if known.state == "song" and known.sheets != file.sheets:
            return changes, Order(
                path, named, known.ends or (inventory.songs_at(path)[0].duration,)
            )
        if (touched := replace(known, stamp=file.stamp, named=named)) != known:
            changes += inventory.put_file(touched)
        return changes, None

    def add(self, file: File, reading: Reading, insist: bool = False) -> Changes:
        """Store what a worker has read. A song that was both moved and retagged keeps its id."""
        if reading.removed and reading.digest is not None:
            return self._keep_removed(file, Trace(reading.digest, 0.0, None))
        if not reading.parts:
            refusal = TunehoundError(Code.NOT_AUDIO, "it is a video; add it by its own path")
            return self.reject(replace(file, video=True), refusal)
        inventory, stored = self._inventory, self._sounds
        suspects = {s.id: suspects_of(s, stored) for _, s in reading.parts if s}
        is_new = not inventory.songs_at(file.path)
        moved_from = self._former_path(reading, suspects, insist) if is_new else None
        known = inventory.files.get(moved_from or file.path) or File(file.path, file.stamp, b"")
        unchanged = known.fingerprint == file.fingerprint
        if unchanged and known.state == "removed" and not insist:
            return []  # while it was being read
        known = replace(known, removals=()) if insist else known
        parts, entries, removals, retired = succeed(
            known, inventory.songs_at(known.path), reading, stored, unchanged=unchanged
        )
        file = replace(
            file,
            state="song" if entries else "removed",
            code=Code.NOT_AUDIO if reading.problem else None,
            message=reading.problem and f"indexed as one song: {reading.problem}",
            named=insist or known.named,
            video=reading.video,
            ends=reading.ends if entries else known.ends or reading.ends,
            removals=removals,
            retired=retired,
            removed_with="" if entries else known.removed_with,
        )
        sounds = [(s, lineage_of(s, suspects[s.id], stored)) for _, s in parts if s]
        entries = [entry._replace(sheet=reading.sheet) for entry in entries]
        return inventory.put_songs(file, entries, sounds, moved_from)

    def reject(self, file: File, error: TunehoundError | None) -> Changes:
        """Note a file that holds no song, so as not to try it again until it changes.

        A song that it used to hold stays in the library, offline. A usable sheet has no error.
        """
        known = self._inventory.files.get(file.path)
        if known and known.state == "removed":
            return self._inventory.put_file(replace(known, stamp=file.stamp))
        file = replace(file, state="ignored")
        if known:
            past = {name: getattr(known, name) for name in ("named", "ends", "removals", "retired")}
            file = replace(file, **past)
        if error:
            file = replace(file, code=error.code, message=error.message)
            expected = is_sheet(file.path) or file.path.lower().endswith(AUDIO_SUFFIXES)
            if (expected and not file.video) or self._inventory.songs_at(file.path):
                file = replace(file, state="failed", video=bool(known and known.video))
        return self._inventory.put_file(file) if file != known else []

    def _keep_removed(self, file: File, removal: Trace) -> Changes:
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

    def _former_path(
        self, reading: Reading, suspects: Mapping[SoundId, Sequence[SoundId]], insist: bool
    ) -> str | None:
        """Find a file that has gone, and whose every song, or else removal, is in this one."""
        inventory, stored = self._inventory, self._sounds

        def is_here(trace: Trace) -> bool:
            return trace.digest == reading.digest or any(p.matches(trace) for p in reading.parts)

        sounds = [part.sound for part in reading.parts if part.sound]
        paths = inventory.store.paths_of(chain(suspects, *suspects.values()))
        removed = () if insist else inventory.removed_like(sounds, reading.digest)
        for path in dict.fromkeys((*paths, *removed)):
            songs = inventory.songs_at(path)
            traces = map(stored.trace, songs) if songs else inventory.files[path].removals
            if all(map(is_here, traces)) and not os.path.exists(path):
                return path
        return None
