"""The one source of truth. Each method is one transaction: once it returns, the change is safe."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tunehound.index.errors import Code
from tunehound.index.library.analyse import Sound
from tunehound.index.library.checksums import FACTS_HOLD
from tunehound.index.library.cue import Track
from tunehound.index.library.database import Database
from tunehound.index.library.embeddings import IS_WHOLE, Embeddings
from tunehound.index.library.files import File, Stamp, Trace
from tunehound.index.library.sounds import Lineage, Sounds
from tunehound.index.model.description import sounds_of
from tunehound.index.profile.speech import is_speech
from tunehound.index.settings import ANALYSIS_VERSION
from tunehound.index.song import RecordingId, Song, SongId, SoundId
from tunehound.index.tags import Tags

_SONGS = f"""
    SELECT songs.id, path, size, modified_ns, songs.sound, offline, start, end, sheet, position,
        songs.tags, speech, CAST(embeddings.tags AS BLOB),
        {FACTS_HOLD}, analysis, duration, recording, lead, rms, bandwidth
    FROM songs JOIN files USING (path) LEFT JOIN sounds ON sounds.id = songs.sound
        LEFT JOIN embeddings ON embeddings.sound = songs.sound AND {IS_WHOLE}
"""
_FILE_COLUMNS = (
    "size, modified_ns, changed_ns, fingerprint, state, code, message,"
    " named, video, sheets, ends, removals, removed_with"
)
_decode_tags = msgspec.json.Decoder(Tags).decode


class Entry(NamedTuple):
    """A song to store. Without an id, it gets a new one."""

    id: SongId | None
    track: Track
    sound: SoundId
    sheet: str = ""


class Store:
    """A connection to a store, which threads may share. To `write` is to migrate it first."""

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.folder = folder
        self.database = Database(folder, write=write)
        self.sounds = Sounds(self.database)
        self.embeddings = Embeddings(self.database, folder)
        self._read, self._write = self.database.read, self.database.write

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Let a reader see one moment of the store, whatever the daemon changes meanwhile."""
        self._read("BEGIN")
        try:
            yield
        finally:
            self._read("ROLLBACK")

    def songs(self) -> list[Song]:
        return [self._song(*row) for row in self._read(f"{_SONGS} ORDER BY songs.id")]

    def songs_at(self, path: str) -> list[Song]:
        rows = self._read(f"{_SONGS} WHERE path = ? ORDER BY start", os.fsencode(path))
        return [self._song(*row) for row in rows]

    def files(self) -> list[File]:
        return [_file(*row) for row in self._read(f"SELECT path, {_FILE_COLUMNS} FROM files")]

    def file(self, path: str) -> File | None:
        query = f"SELECT path, {_FILE_COLUMNS} FROM files WHERE path = ?"
        return next((_file(*row) for row in self._read(query, os.fsencode(path))), None)

    def folders(self) -> list[str]:
        return [os.fsdecode(path) for [path] in self._read("SELECT * FROM folders")]

    def paths_of(self, sounds: Iterable[SoundId]) -> list[str]:
        """Return the files that hold these sounds."""
        query = "SELECT path FROM songs WHERE sound = ?"
        return [os.fsdecode(path) for sound in sounds for [path] in self._read(query, sound)]

    def put_songs(
        self,
        file: File,
        entries: Sequence[Entry],
        sounds: Sequence[tuple[Sound, Lineage]],
        moved_from: str | None = None,
    ) -> list[SoundId]:
        """Make these the file's only songs. Returns the known sounds that have been made whole."""
        path = os.fsencode(file.path)
        with self.database.lock:
            with self.database.transaction():
                if moved_from:
                    self._write("DELETE FROM files WHERE path = ?", path)
                    self._rename(os.fsencode(moved_from), path)
                self._put_file(file)
                mended = [sound.id for sound, lineage in sounds if self.sounds.put(sound, lineage)]
                for analysed, _ in sounds:
                    self.embeddings.put(analysed.id, analysed.description)
                before = self._delete_songs("path", path)
                for song_id, track, sound, sheet in entries:
                    span = track.start, track.end, os.fsencode(sheet) or None, track.position
                    self._write(
                        "INSERT INTO songs (id, path, sound, start, end, sheet, position, tags)"
                        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                        *(song_id, path, sound, *span, msgspec.json.encode(track.tags)),
                    )
                self.sounds.drop_unused(before)
            for noted in (self.sounds.damaged, self.sounds.outdated):
                noted.difference_update(sound.id for sound, _ in sounds)
        return mended

    def put_file(self, file: File) -> None:
        """A song whose file can no longer be decoded goes offline."""
        with self.database.transaction():
            self._put_file(file)
            if file.state == "failed":
                self._set_offline(os.fsencode(file.path), True)

    def move(self, old_path: str, file: File, *, trade: bool) -> None:
        """Give a file and its songs a new path.

        What was at the new path is forgotten or, in a `trade`, takes the old one.
        """
        old, new = os.fsencode(old_path), os.fsencode(file.path)
        with self.database.transaction():
            if not trade:
                self._write("DELETE FROM files WHERE path = ?", new)
            for before, after in (new, b""), (old, new), (b"", old):
                self._rename(before, after)
            self._set_offline(new, False)
            self._set_offline(old, not os.path.isfile(old))
            self._put_file(file)

    def set_offline(self, paths: Mapping[str, bool]) -> None:
        with self.database.transaction():
            for path, offline in paths.items():
                self._set_offline(os.fsencode(path), offline)

    def settle_copies(self, lineages: Mapping[SoundId, Lineage | None]) -> None:
        """End the doubt about a group of copies. None leaves a sound as it is."""
        with self.database.transaction():
            for sound, lineage in lineages.items():
                self.sounds.settle(sound, lineage)

    def remember(self, folders: Iterable[str]) -> None:
        with self.database.transaction():
            for folder in folders:
                self._write("INSERT OR IGNORE INTO folders VALUES (?)", os.fsencode(folder))

    def remove(
        self, songs: Iterable[SongId], files: Iterable[File], forgotten: Iterable[str]
    ) -> None:
        """Drop songs, note that in their files, and leave no trace of some files and folders."""
        with self.database.transaction():
            sounds = [sound for song in songs for sound in self._delete_songs("id", song)]
            for file in files:
                self._put_file(file)
            for path in map(os.fsencode, forgotten):
                sounds += self._delete_songs("path", path)
                self._write("DELETE FROM files WHERE path = ?", path)
                self._write("DELETE FROM folders WHERE path = ?", path)
            self.sounds.drop_unused(sounds)

    def _delete_songs(self, column: str, value: object) -> list[SoundId]:
        """Return their sounds."""
        rows = self._read(f"SELECT sound FROM songs WHERE {column} = ?", value)
        self._write(f"DELETE FROM songs WHERE {column} = ?", value)
        return [sound for [sound] in rows]

    def _rename(self, old: bytes, new: bytes) -> None:
        self._write("UPDATE files SET path = ? WHERE path = ?", new, old)

    def _set_offline(self, path: bytes, offline: bool) -> None:
        self._write("UPDATE songs SET offline = ? WHERE path = ?", offline, path)

    def _put_file(self, file: File) -> None:
        outcome = file.state, file.code, file.message, file.named, file.video, file.sheets
        traces = *file.removals, *file.retired
        lists = (msgspec.json.encode(x).decode() if x else None for x in (file.ends, traces))
        folder = None if file.removed_with is None else os.fsencode(file.removed_with)
        values = *file.stamp, file.fingerprint, *outcome, *lists, folder
        places = ", ".join(f"?{number}" for number in range(2, len(values) + 2))
        self._write(
            f"INSERT INTO files (path, {_FILE_COLUMNS}) VALUES (?1, {places})"
            f" ON CONFLICT (path) DO UPDATE SET ({_FILE_COLUMNS}) = ({places})",
            *(os.fsencode(file.path), *values),
        )

    def _song(self, song_id: SongId, path: bytes, *row: Any) -> Song:
        """A song without a title goes by its file's name."""
        size, modified_ns, sound, offline, start, end, sheet, position, text, *rest = row
        spoken, heard, whole, *facts = rest
        if not whole:
            self.sounds.damaged.add(sound)
            facts = [ANALYSIS_VERSION, 0.0, RecordingId(sound), 0.0, 0.0, None]
        version, duration, recording, lead, rms, bandwidth = facts
        if version < ANALYSIS_VERSION:
            self.sounds.outdated.add(sound)
        try:
            tags = _decode_tags(text)
        except msgspec.DecodeError, UnicodeError:
            self.sounds.outdated.add(sound)
            tags = Tags()
        if not (title := tags.title):
            title = os.path.splitext(os.path.basename(path))[0].decode(errors="replace")
            title += f", track {tags.track or position}" if position else ""
        return Song(
            *(song_id, os.fsdecode(path), title, tags.artist, tags.album, duration, size),
            *(modified_ns, sound, recording, lead, bool(offline), rms, start, end),
            *(os.fsdecode(sheet) if sheet else "", position, tags, bandwidth),
            speech=is_speech(os.fsdecode(path), tags.genre, bool(spoken)),
            sounds=sounds_of(heard) if heard else (),
        )


def _file(path: bytes, size: int, modified_ns: int, changed_ns: int, *row: Any) -> File:
    fingerprint, state, code, message, named, video, sheets, ends, text, folder = row
    traces = msgspec.json.decode(text, type=tuple[Trace, ...]) if text else ()
    return File(
        os.fsdecode(path),
        Stamp(size, modified_ns, changed_ns),
        fingerprint,
        state,
        code and Code(code),
        message,
        bool(named),
        bool(video),
        sheets,
        msgspec.json.decode(ends, type=tuple[float, ...]) if ends else (),
        traces and tuple(trace for trace in traces if trace.id is None),
        traces and tuple(trace for trace in traces if trace.id is not None),
        os.fsdecode(folder) if folder else None if folder is None else "",
    )
