"""Opening the SQLite file safely, and saying what is wrong when that cannot be done."""

import fcntl
import json
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Any

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.schema import APPLICATION_ID, TABLES, VERSION, song_settings
from tunehound.index.model.release import WEIGHTS_FILE
lazy from tunehound.index.library import checksums
lazy from tunehound.index.library.migrations import migrate
lazy from tunehound.index.ncd.table import PUBLISHED

log = logging.getLogger(__name__)

_NAME = "library.sqlite"
_WRITING = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
    PRAGMA journal_size_limit = 16777216;  -- the log swells while `ncd rebuild` reads
"""
_DAMAGED = "is damaged; restore a backup, or move it away and add your music again"
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full",
    sqlite3.SQLITE_READONLY: "is read-only",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: it is read-only, or belongs to another user",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full or failing",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


def store_error(folder: Path, cause: str = _DAMAGED) -> TunehoundError:
    return TunehoundError(Code.STORE, f"the store in {folder} {cause}")


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Turn the failures of SQLite and of the file system into errors that name the cause."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        primary = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise store_error(folder, _CAUSES.get(primary, f"failed: {error}")) from error
    except OSError as error:
        raise store_error(folder, f"cannot be used: {error.strerror or error}") from error


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the store's only writer, making it first if need be. The claim dies with the process."""
    with explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / "writer.lock", os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"another daemon is using the store in {folder}"
            raise TunehoundError(Code.IN_USE, message) from None
        with explained(folder):
            if not (folder / _NAME).exists():
                _create(folder / _NAME)
        if not all(os.access(path, os.W_OK) for path in (folder, folder / _NAME)):
            raise store_error(folder, _CAUSES[sqlite3.SQLITE_READONLY])
        yield
    finally:
        os.close(descriptor)


class Database:
    """A connection that threads may share, and whose errors name their cause."""

    def __init__(self, folder: Path, *, write: bool) -> None:
        self.lock = RLock()
        self._folder = folder
        self._connection, version = _connect(folder, write=write)
        try:
            with explained(folder):
                self._prepare(version, write)
        except BaseException:
            self._connection.close()
            raise

    def read(self, query: str, *values: object) -> list[Any]:
        with self.lock, explained(self._folder):
            return self._connection.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> None:
        """Call it inside a transaction."""
        self._connection.execute(statement, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.lock, explained(self._folder), self._connection:
            yield

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def _prepare(self, version: int, write: bool) -> None:
        if version < VERSION:
            if not write:
                raise store_error(
                    self._folder, "is of an older format; `tunehound serve` updates it"
                )
            _check_pages(self._connection, self._folder)
        if write:
            self._connection.executescript(_WRITING)
        if version < VERSION:
            log.info("updating the store from format %d to %d", version, VERSION)
            migrate(self._connection, version)


def check(folder: Path) -> None:
    """Read every page of the store, and raise if it is damaged."""
    with closing(_connect(folder, write=False)[0]) as connection, explained(folder):
        _check_pages(connection, folder)


def back_up(folder: Path, target: Path) -> None:
    """Copy one moment of a store, live or not, into a new store folder: sound, or not at all."""
    if (target / _NAME).exists():
        raise TunehoundError(Code.BAD_USAGE, f"{target} already holds a store; name a new folder")
    source, version = _connect(folder, write=False)
    is_new = not target.exists()
    try:
        with closing(source), explained(target):
            target.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _whole_or_absent(target / _NAME) as copy:
                source.backup(copy)
                with explained(folder):
                    _check_pages(copy, folder, "integrity_check")
                    _check_analyses(copy, folder, version)
                _copy_the_rest(folder, target)
    except TunehoundError:
        if is_new:
            with suppress(OSError):
                target.rmdir()
        raise


def _copy_the_rest(folder: Path, target: Path) -> None:
    """All that a start cannot make again."""
    if (folder / "keys").exists():
        shutil.copytree(folder / "keys", target / "keys", dirs_exist_ok=True)
    for name in (PUBLISHED, WEIGHTS_FILE):
        if (folder / name).exists():
            shutil.copy(folder / name, target)


def _connect(folder: Path, *, write: bool) -> tuple[sqlite3.Connection, int]:
    """Open an existing store and tell its format, changing nothing."""
    with explained(folder):
        if not (folder / _NAME).exists():
            raise store_error(folder, "does not exist yet; run `tunehound serve DIR` first")
        uri = f"{(folder / _NAME).absolute().as_uri()}?mode={'rw' if write else 'ro'}"
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        checksums.install(connection)
        try:
            return connection, _format(connection, folder)
        except BaseException:
            connection.close()
            raise


def _check_pages(connection: sqlite3.Connection, folder: Path, how: str = "quick_check") -> None:
    if connection.execute(f"PRAGMA {how}(1)").fetchone() != ("ok",):
        raise store_error(folder)


def _check_analyses(connection: sqlite3.Connection, folder: Path, version: int) -> None:
    checksums.install(connection)
    whole = checksums.ALL_HOLD if version > 1 else "sounds.id IS sound_id(duration, rms, atoms, 1)"
    if song := connection.execute(
        "SELECT songs.id FROM songs LEFT JOIN sounds ON sounds.id = songs.sound"
        f" LEFT JOIN analyses ON analyses.sound = sounds.id WHERE NOT ({whole})"
    ).fetchone():
        remedy = "restart the daemon, which mends it from its file, or remove that song"
        raise store_error(folder, f"holds a damaged analysis of song {song[0]}; {remedy}")


def _create(path: Path) -> None:
    with _whole_or_absent(path) as connection:
        connection.executescript(
            f"PRAGMA page_size = 8192; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {VERSION}; BEGIN; {TABLES}"
        )
        connection.execute("INSERT INTO settings VALUES (?)", (song_settings(),))
        connection.commit()


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[sqlite3.Connection]:
    with TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as connection:
            yield connection
        for suffix in ("-wal", "-shm"):  # SQLite would replay a deleted store's log into this one
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        draft.rename(path)


def _format(connection: sqlite3.Connection, folder: Path) -> int:
    """Return the format's version, or raise if this version of Tunehound cannot use the store."""
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,) or version < 1:
        raise store_error(folder)
    if version > VERSION:
        cause = f"comes from a newer version of Tunehound (format {version}, not {VERSION})"
        raise store_error(folder, f"{cause}; upgrade to open it")
    try:
        stored = json.loads(connection.execute("SELECT * FROM settings").fetchone()[0])
        stored.pop("query", None)  # which format 1 recorded
    except ValueError, TypeError, AttributeError:
        raise store_error(folder) from None
    if stored != json.loads(song_settings()):
        raise store_error(folder, "was made with other analysis settings than this version's")
    return version
