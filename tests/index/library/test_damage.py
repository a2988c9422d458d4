"""Damage to the store, and songs that are analysed again."""

import sqlite3
from contextlib import closing

import pytest

from music import RATE, clip, write
from rig import Daemon, answer, code_of, until
from scanning import ids, opened, scan
from tunehound.daemon.keys import DaemonKeys
from tunehound.index.errors import Code
from tunehound.index.library import analyse, database, store

PLACES = [
    *(("analyses", column) for column in ("atoms", "features")),
    *(("sounds", column) for column in ("duration", "lead", "rms", "descriptor", "amplitudes")),
    ("sounds", "recording"),
]


@pytest.fixture
def root(scratch):
    with opened(scratch / "store") as library:
        for n in range(2):
            scan(library, write(scratch / "music" / f"{n}.flac", clip(n)))
    return scratch


def rows(root):
    with closing(sqlite3.connect(root / "store" / "library.sqlite")) as sql:
        query = "SELECT * FROM songs JOIN sounds ON sounds.id = sound JOIN analyses USING (sound)"
        return sql.execute(f"{query} ORDER BY 1").fetchall()


def harm(root, table, column):
    def flipped(value):
        return value[:9] + bytes([value[9] ^ 0xF0]) + value[10:] if type(value) is bytes else 7

    with closing(sqlite3.connect(root / "store" / "library.sqlite")) as sql, sql:
        sql.create_function("flipped", 1, flipped)
        key = "id" if table == "sounds" else "sound"
        first = "(SELECT sound FROM songs WHERE id = 1)"
        sql.execute(f"UPDATE {table} SET {column} = flipped({column}) WHERE {key} = {first}")


@pytest.mark.parametrize(("table", "column"), [*PLACES, ("songs", "tags")])
def test_a_flipped_byte_is_noticed_and_only_that_song_is_analysed_again(root, table, column):
    before = rows(root)
    harm(root, table, column)
    with opened(root / "store") as library:
        library.store.sounds.audit(-1)
        assert ids(library) == {"0": 1, "1": 2}
        assert scan(library, *library.to_analyse_again(), asked=False).decoded == ["0.flac"]
        assert not library.to_analyse_again()
        assert sum(len(part.segment.timeline.sounds) for part in library.snapshot.index.parts) == 2
    assert rows(root) == before


def test_the_daemon_mends_damage_unasked(root):
    before = rows(root)
    harm(root, "analyses", "atoms")
    harm(root, "analyses", "features")
    with Daemon(root) as daemon:
        until(lambda: rows(root) == before and not daemon.client.status().scan)
        match = answer(daemon.client.identify([clip(0, 32, 8)], RATE))
        assert (match.song.id, round(match.offset, 1)) == (1, 2)


def test_a_new_analysis_replaces_the_old_and_songs_keep_their_ids(root, monkeypatch):
    for module in (analyse, store):
        monkeypatch.setattr(module, "ANALYSIS_VERSION", 2)
    monkeypatch.setattr("tunehound.index.profile.profiler.describe", lambda _: b"\0\x3c" * 449)
    with opened(root / "store") as library:
        assert len(scan(library, *library.to_analyse_again(), asked=False).decoded) == 2
        assert ids(library) == {"0": 1, "1": 2}
    with opened(root / "store") as library:
        sounds = [song.sound for song in library.store.songs()]
        assert library.store.sounds.summaries(sounds)[0] == b"\0\x3c" * 898
        assert library.store.database.read("SELECT analysis FROM sounds") == [(2,), (2,)]
        assert not library.to_analyse_again()


def test_a_backup_holds_the_keys_and_the_ncd_table(root):
    DaemonKeys(root / "store").admit("kitchen", root / "kitchen.key")
    (root / "store" / "ncd.npz").write_text("a table")
    database.back_up(root / "store", root / "copy")
    for name in ("keys/daemon.secret", "keys/allowed/kitchen", "ncd.npz"):
        original, copy = (root / folder / name for folder in ("store", "copy"))
        assert (copy.read_text(), copy.stat().st_mode) == (
            original.read_text(),
            original.stat().st_mode,
        )


def test_a_backup_of_a_store_with_any_damaged_page_fails_and_leaves_nothing(root):
    path = root / "store" / "library.sqlite"
    whole = path.read_bytes()
    for page in range(0, len(whole), 8192):
        path.write_bytes(whole[:page] + b"garbage!" * 1024 + whole[page + 8192 :])
        assert code_of(database.back_up, root / "store", root / "copy") == Code.STORE
        assert not (root / "copy").exists()


@pytest.mark.parametrize(("table", "column"), PLACES)
def test_a_backup_of_a_damaged_analysis_fails(root, table, column):
    harm(root, table, column)
    assert code_of(database.back_up, root / "store", root / "copy") == Code.STORE
