"""The one source of truth. Each method is one transaction: once it returns, the change is safe."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from msgspec.structs import replace

from tunehound.index.errors import Code
from tunehound.index.library import database
from tunehound.index.library.analyse import Sound, Tags
from tunehound.index.library.files import File, Stamp
from tunehound.index.profile.profiler import Profile
from tunehound.index.song import Song, SongId

_SONGS = """
    SELECT songs.id, path, title, artist, album, duration, size, modified_ns,
        sound, recording, lead, offline, rms
    FROM songs JOIN files USING (path) JOIN sounds ON sounds.id = sound
"""
_WANTED = "json_each(?) AS wanted JOIN sounds ON sounds.id = wanted.value"
_BULK = "JOIN analyses ON sound = sounds.id"


class Store:
    """A connection to a store, which threads may share."""

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.folder = folder
        self._connection = database.connect(folder, write=write)
        self._lock = RLock()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Let a reader see one moment of the store, whatever the daemon changes meanwhile."""
        self._read("BEGIN")
        try:
            yield
        finally:
            self._read("ROLLBACK")

    def songs(self) -> list[Song]:
        return [_song(*row) for row in self._read(f"{_SONGS} ORDER BY songs.id")]

    def files(self) -> list[File]:
        return [_file(*row) for row in self._read("SELECT * FROM files")]

    def folders(self) -> list[str]:
        return [os.fsdecode(path) for [path] in self._read("SELECT * FROM folders")]

    def atoms(self, sounds: Sequence[int]) -> dict[int, bytes]:
        """Return the packed atoms of those of these sounds that the store still holds."""
        return dict(self._read(f"SELECT sound, atoms FROM {_WANTED} {_BULK}", json.dumps(sounds)))

    def profiles(self, sounds: Sequence[int]) -> list[Profile]:
        columns = "descriptor, amplitudes, features, rms"
        rows = self._read(f"SELECT {columns} FROM {_WANTED} {_BULK}", json.dumps(sounds))
        return [Profile(*row) for row in rows]

    def summaries(self, sounds: Sequence[int]) -> tuple[bytes, bytes, list[float]]:
        """Return these sounds' descriptors joined, their amplitudes joined, and their RMS."""
        rows = self._read(f"SELECT descriptor, amplitudes, rms FROM {_WANTED}", json.dumps(sounds))
        return b"".join(r[0] for r in rows), b"".join(r[1] for r in rows), [r[2] for r in rows]

    def signatures(self, shortest: float, longest: float) -> dict[int, bytes]:
        query = "SELECT id, signature FROM sounds WHERE duration BETWEEN ? AND ?"
        return dict(self._read(query, shortest, longest))

    def lineage(self, sound: int) -> tuple[int, float]:
        """Return a sound's recording and lead."""
        [(recording, lead)] = self._read("SELECT recording, lead FROM sounds WHERE id = ?", sound)
        return recording, lead

    def put_song(self, file: File, tags: Tags, sound: Sound, recording: int, lead: float) -> Song:
        """Add a song. One already at that path is replaced, and keeps its id."""
        path, profile = os.fsencode(file.path), sound.profile
        summary = profile.rms, sound.signature, profile.descriptor, profile.amplitudes
        with self._transaction() as sql:
            self._put_file(file)
            sql.execute(
                "INSERT OR IGNORE INTO sounds VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (sound.id, sound.duration, recording, lead, *summary),
            )
            sql.execute(
                "INSERT OR IGNORE INTO analyses VALUES (?, ?, ?)",
                (sound.id, sound.atoms, profile.features),
            )
            columns, values = "title, artist, album, sound, offline", (*tags, sound.id, False, path)
            update = f"UPDATE songs SET ({columns}) = (?, ?, ?, ?, ?) WHERE path = ?"
            if not sql.execute(update, values).rowcount:
                sql.execute(
                    f"INSERT INTO songs ({columns}, path) VALUES (?, ?, ?, ?, ?, ?)", values
                )
            return _song(*sql.execute(f"{_SONGS} WHERE path = ?", (path,)).fetchone())

    def put_file(self, file: File) -> None:
        """A song whose file can no longer be decoded goes offline."""
        with self._transaction() as sql:
            self._put_file(file)
            if file.state == "failed":
                sql.execute("UPDATE songs SET offline = 1 WHERE path = ?", *_keys([file.path]))

    def move(self, old_path: str, file: File, *, trade: bool = False) -> list[Song]:
        """Give a file, and its song if it has one, a new path. Returns the songs that moved.

        What was at the new path is forgotten or, in a `trade`, takes the old one.
        """
        old, new = os.fsencode(old_path), os.fsencode(file.path)
        with self._transaction() as sql:
            if not trade:
                sql.execute("DELETE FROM files WHERE path = ?", (new,))
            renames = (b"", new), (new, old), (old, b"")
            sql.executemany("UPDATE files SET path = ? WHERE path = ?", renames)
            offline = (False, new), (not os.path.isfile(old), old)
            sql.executemany("UPDATE songs SET offline = ? WHERE path = ?", offline)
            self._put_file(file)
            return [
                _song(*row) for row in sql.execute(f"{_SONGS} WHERE path IN (?, ?)", (new, old))
            ]

    def set_offline(self, songs: Iterable[Song]) -> None:
        with self._transaction() as sql:
            rows = ((song.offline, song.id) for song in songs)
            sql.executemany("UPDATE songs SET offline = ? WHERE id = ?", rows)

    def remember(self, folders: Iterable[str]) -> None:
        with self._transaction() as sql:
            sql.executemany("INSERT OR IGNORE INTO folders VALUES (?)", _keys(folders))

    def remove(self, banned: Sequence[str], forgotten: Sequence[str]) -> None:
        """Drop the songs at these paths. Scans skip the banned; the forgotten leave no trace."""
        with self._transaction() as sql:
            sql.executemany("DELETE FROM songs WHERE path = ?", _keys([*banned, *forgotten]))
            sql.executemany("UPDATE files SET state = 'removed' WHERE path = ?", _keys(banned))
            sql.executemany("DELETE FROM files WHERE path = ?", _keys(forgotten))
            sql.executemany("DELETE FROM folders WHERE path = ?", _keys(forgotten))

    def _put_file(self, file: File) -> None:
        self._connection.execute(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " (size, modified_ns, changed_ns, fingerprint, state, code, message) = (excluded.size,"
            " excluded.modified_ns, excluded.changed_ns, excluded.fingerprint, excluded.state,"
            " excluded.code, excluded.message)",
            (
                os.fsencode(file.path),
                *file.stamp,
                file.fingerprint,
                file.state,
                file.code,
                file.message,
            ),
        )

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._lock, database.explained(self.folder):
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, database.explained(self.folder), self._connection:
            yield self._connection


def _keys(paths: Iterable[str]) -> list[tuple[bytes]]:
    return [(os.fsencode(path),) for path in paths]


def _file(path: bytes, *row: Any) -> File:
    *stamp, fingerprint, state, code, message = row
    return File(os.fsdecode(path), Stamp(*stamp), fingerprint, state, code and Code(code), message)


def _song(song_id: SongId, path: bytes, title: str, *rest: Any) -> Song:
    """A song without a title goes by its file's name."""
    title = title or os.path.splitext(os.path.basename(path))[0].decode(errors="replace")
    song = Song(song_id, os.fsdecode(path), title, *rest)
    return replace(song, offline=bool(song.offline))
