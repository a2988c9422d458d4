"""Opening the SQLite file safely, and saying what is wrong when that cannot be done."""

import fcntl
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.schema import APPLICATION_ID, TABLES, VERSION
from tunehound.index.settings import ANALYSIS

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
        raise store_error(folder, f"cannot be used: {error.strerror}") from error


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


def connect(folder: Path, *, write: bool) -> sqlite3.Connection:
    """Open an existing store, changing nothing in one that this version cannot use."""
    with explained(folder):
        if not (folder / _NAME).exists():
            raise store_error(folder, "does not exist yet; run `tunehound serve DIR` first")
        uri = f"{(folder / _NAME).absolute().as_uri()}?mode={'rw' if write else 'ro'}"
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        try:
            _check_format(connection, folder)
        except BaseException:
            connection.close()
            raise
        if write:
            connection.executescript(_WRITING)
    return connection


def check(folder: Path) -> None:
    """Read every page of the store, and raise if it is damaged."""
    with closing(connect(folder, write=False)) as connection, explained(folder):
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise store_error(folder)


def back_up(folder: Path, target: Path) -> None:
    """Copy one moment of a store, live or not, into a new store folder."""
    if (target / _NAME).exists():
        raise TunehoundError(Code.BAD_USAGE, f"{target} already holds a store; name a new folder")
    with closing(connect(folder, write=False)) as source, explained(target):
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _whole_or_absent(target / _NAME) as copy:
            source.backup(copy)


def _create(path: Path) -> None:
    with _whole_or_absent(path) as connection:
        connection.executescript(
            f"PRAGMA page_size = 8192; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {VERSION}; BEGIN; {TABLES}"
        )
        connection.execute("INSERT INTO settings VALUES (?)", (json.dumps(asdict(ANALYSIS)),))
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


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise store_error(folder)
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        cause = f"comes from a newer version of Tunehound (format {version}, not {VERSION})"
        raise store_error(folder, f"{cause}; upgrade to open it")
    if connection.execute("SELECT * FROM settings").fetchone() != (json.dumps(asdict(ANALYSIS)),):
        raise store_error(folder, "was made with other analysis settings than this version's")
