"""The store's sounds. One that fails its checksum reads as blank, and is noted as damaged."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tunehound.index.library import checksums
from tunehound.index.library.analyse import Sound
from tunehound.index.library.checksums import ATOMS_HOLD, FACTS_HOLD, FEATURES_HOLD, SUMMARY_HOLDS
from tunehound.index.library.database import Database
from tunehound.index.library.files import Trace
from tunehound.index.library.sketch import sketch_of
from tunehound.index.profile.profiler import BLANK_PROFILE, Profile
from tunehound.index.profile.speech import sounds_spoken
from tunehound.index.song import RecordingId, Song, SoundId

_WANTED = "json_each(?) AS wanted LEFT JOIN sounds ON sounds.id = wanted.value"
_BULK = "LEFT JOIN analyses ON sound = sounds.id"
_AUDIT_AT_ONCE = 200


class Lineage(NamedTuple):
    """The recording that a sound is a copy of, and the seconds by which it starts later."""

    recording: RecordingId
    lead: float


class Sounds:
    """Any thread may read. The methods that write belong inside a transaction of the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.damaged: set[SoundId] = set()
        self.outdated: set[SoundId] = set()  # whole, but worth analysing again

    def atoms(self, sounds: Sequence[int]) -> dict[int, bytes]:
        """Return the packed atoms of those of these sounds that the store still holds, whole."""
        rows = self._read("sounds.id, atoms", ATOMS_HOLD, _BULK, sounds)
        return dict(filter(None, rows))

    def profiles(self, sounds: Sequence[int]) -> list[Profile]:
        whole = f"{FACTS_HOLD} AND {SUMMARY_HOLDS} AND {FEATURES_HOLD}"
        rows = self._read("descriptor, amplitudes, features, rms", whole, _BULK, sounds)
        return [Profile(*row) if row else BLANK_PROFILE for row in rows]

    def summaries(self, sounds: Sequence[int]) -> tuple[bytes, bytes, list[float]]:
        """Return these sounds' descriptors joined, their amplitudes joined, and their RMS."""
        blank = BLANK_PROFILE.descriptor, BLANK_PROFILE.amplitudes, 0.0
        found = self._read("descriptor, amplitudes, rms", SUMMARY_HOLDS, "", sounds)
        rows = [
            row if row and sound not in self.damaged else blank
            for sound, row in zip(sounds, found, strict=True)
        ]
        return b"".join(r[0] for r in rows), b"".join(r[1] for r in rows), [r[2] for r in rows]

    def signatures(self, shortest: float, longest: float) -> dict[int, bytes]:
        query = "SELECT id, signature FROM sounds WHERE duration BETWEEN ? AND ?"
        return dict(self._database.read(query, shortest, longest))

    def trace(self, song: Song) -> Trace:
        """Return what to know a song by, should it leave the library."""
        atoms = self.atoms([song.sound]).get(song.sound)
        sketch = sketch_of(song, atoms) if atoms else None
        return Trace(song.sound, song.start, song.end, song.id, sketch)

    def lineage(self, sound: int) -> Lineage | None:
        [row] = self._read("recording, lead", FACTS_HOLD, "", [sound])
        return Lineage(*row) if row else None

    def audit(self, after: int) -> int | None:
        """Check the next few sounds whole. Returns the id to go on after, or None at the end."""
        query = f"SELECT id FROM sounds WHERE id > ? ORDER BY id LIMIT {_AUDIT_AT_ONCE}"
        sounds = [sound for [sound] in self._database.read(query, after)]
        self._read("1", checksums.ALL_HOLD, _BULK, sounds)
        return sounds[-1] if sounds else None

    def doubted(self) -> list[list[SoundId]]:
        """Return the groups of copies that await judgement, each led by its original."""
        groups: dict[int, list[SoundId]] = {}
        for sound, recording in self._database.read(
            "SELECT id, recording FROM doubted_copies CROSS JOIN sounds ON id = sound"
            " ORDER BY id != recording, id"
        ):
            groups.setdefault(recording, []).append(sound)
        return list(groups.values())

    def put(self, sound: Sound, lineage: Lineage) -> bool:
        """Store a sound, over any with its id. Returns whether that one lacked something."""
        write, profile = self._database.write, sound.profile
        known = self._database.read("SELECT bandwidth FROM sounds WHERE id = ?", sound.id)
        mended = known == [(None,)] or sound.id in self.damaged
        if known and not mended:
            return False
        columns = "analysis, duration, recording, lead, rms, bandwidth, speech"
        columns += ", signature, descriptor, amplitudes"
        facts = sound.version, sound.duration, *lineage, profile.rms, sound.bandwidth
        summary = sound.signature, profile.descriptor, profile.amplitudes
        values = *facts, sounds_spoken(profile.descriptor), *summary, sound.id
        places = ", ".join("?" * (len(values) - 1))
        if known:
            write(f"UPDATE sounds SET ({columns}) = ({places}) WHERE id = ?", *values)
        else:
            write(f"INSERT INTO sounds ({columns}, id) VALUES ({places}, ?)", *values)
        write("REPLACE INTO analyses VALUES (?, ?, ?)", sound.id, sound.atoms, profile.features)
        write(
            "UPDATE sounds SET (facts_checksum, summary_checksum, features_checksum)"
            f" = ({checksums.FACTS}, {checksums.SUMMARY}, checksum(?)) WHERE id = ?",
            *(profile.features, sound.id),
        )
        return mended

    def settle(self, sound: SoundId, lineage: Lineage | None) -> None:
        """End the doubt about a copy, giving it a new lineage if need be."""
        write = self._database.write
        if lineage:
            write("UPDATE sounds SET recording = ?, lead = ? WHERE id = ?", *lineage, sound)
            write(f"UPDATE sounds SET facts_checksum = {checksums.FACTS} WHERE id = ?", sound)
        write("DELETE FROM doubted_copies WHERE sound = ?", sound)

    def drop_unused(self, sounds: Iterable[SoundId]) -> None:
        unused = "NOT EXISTS (SELECT 1 FROM songs WHERE sound = sounds.id)"
        for sound in sounds:
            self._database.write(f"DELETE FROM sounds WHERE id = ? AND {unused}", sound)

    def _read(self, columns: str, whole: str, join: str, sounds: Sequence[int]) -> list[Any]:
        """Return a row for each sound, or None for one that is absent or not `whole`."""
        query = f"SELECT {whole}, sounds.id, {columns} FROM {_WANTED} {join}"
        with self._database.lock:  # or a sound that is being mended could be noted afresh
            rows = self._database.read(query, json.dumps(sounds))
            self.damaged.update(row[1] for row in rows if not row[0] and row[1] is not None)
        return [row[2:] if row[0] else None for row in rows]
