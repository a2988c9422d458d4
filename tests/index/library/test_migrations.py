import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import mutagen
import pytest

import format_1
from music import RATE, clip, write
from rig import Daemon, answer, code_of, until
from scanning import changes, ids, opened, scan
from tunehound.client import Code, Recipe
from tunehound.index.library import database, migrations, schema
from tunehound.index.library.files import inspect
from tunehound.index.library.store import Store
from tunehound.index.match import copies

FIXTURE = Path(__file__).with_name("format_1")
ANSWERS = json.loads((FIXTURE / "answers.json").read_text())


@pytest.fixture
def root(scratch):
    """Holds the old store and its music, as if it had been made here."""
    format_1.write_all(scratch)
    (scratch / "store").mkdir()
    path = shutil.copy(FIXTURE / "library.sqlite", scratch / "store")
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.create_function("here", 1, lambda p: p.replace(format_1.MADE_IN, bytes(scratch)))
        for table in ("folders", "files", "songs"):
            sql.execute(f"UPDATE {table} SET path = here(path)")
        for [name] in sql.execute("SELECT path FROM files").fetchall():
            file = inspect(os.fsdecode(name))
            columns = "size, modified_ns, changed_ns, fingerprint"
            values = *file.stamp, file.fingerprint, name
            sql.execute(f"UPDATE files SET ({columns}) = (?, ?, ?, ?) WHERE path = ?", values)
    (scratch / "music" / "Birch.flac").unlink()
    return scratch


def sql(root, query):
    with closing(sqlite3.connect(root / "library.sqlite")) as connection, connection:
        return connection.execute(query).fetchall()


def listed(store, root):
    return [
        [s.id, os.path.relpath(s.path, root), s.title, s.artist, s.album, s.duration, s.offline]
        for s in store.songs()
    ]


def test_songs_are_as_they_were_and_the_tables_as_in_a_new_store(root):
    with opened(root / "store") as library, opened(root / "new"):
        assert listed(library.store, root) == ANSWERS["songs"]
        assert library.store.sounds.audit(-1) and not library.to_analyse_again()
    layout = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert sql(root / "store", layout) == sql(root / "new", layout)
    assert sql(root / "store", "PRAGMA foreign_key_check") == []
    assert len(migrations.STEPS) == schema.VERSION - 1


def test_the_first_scan_reads_tags_and_decodes_only_the_image(root):
    with opened(root / "store") as library:
        tally = scan(library, root / "music", *library.strays(), asked=False)
        assert tally.decoded == ["album.flac"] and not tally.failures
        assert ids(library) == {"Alder": 1, "copy": 2, "Birch": 3, "Maple": 7, "Elm": 10, "Fir": 11}
        assert library.snapshot.songs[1].tags.genre == "Folk"
        assert {5, 6} <= {song.id for song in library.store.songs()}  # hidden, not deleted
        assert scan(library, root / "music").total == 0

        scan(library, root / "music" / "home.mkv", root / "music" / "Live")
        assert ids(library)["home"] == 6 and "Oak" in ids(library) and "Cedar" not in ids(library)


@pytest.mark.parametrize("scanned_first", [True, False])
def test_an_old_removal_outlives_retagging_but_not_other_music(root, scanned_first):
    cedar = root / "music" / "Cedar.flac"
    with opened(root / "store") as library:
        if scanned_first:
            scan(library, cedar.parent, asked=False)
        for genre in ("Folk", "Jazz" * 5000):
            tagged = mutagen.File(cedar)
            tagged["genre"] = genre
            tagged.save()
            assert "Cedar.flac" not in scan(library, cedar.parent, asked=False).decoded
            assert "Cedar" not in ids(library)
    with opened(root / "store") as library:
        write(cedar, clip(9, 0, 12), title="Pine")
        assert changes(scan(library, cedar.parent, asked=False)) == [("added", "Pine")]


def test_an_old_removal_outlives_being_moved_and_retagged_at_once(root):
    path = root / "music" / "Cedar.flac"
    with opened(root / "store") as library:
        scan(library, path.parent, asked=False)
        for name in ("01.flac", "02.flac"):
            tagged = mutagen.File(path := path.rename(path.with_name(name)))
            tagged["comment"] = name * 5000
            tagged.save()
            assert not scan(library, path.parent, asked=False).changes
        write(path.with_name("new.flac"), clip(9, 0, 12))
        assert changes(scan(library, path.parent, asked=False)) == [("added", "new")]
        assert changes(scan(library, path)) == [("added", "Cedar")]


def test_the_daemon_gives_the_old_answers(root):
    (root / "music" / "album.cue").unlink()
    with Daemon(root) as daemon:
        until(lambda: daemon.client.find(7).codec and not daemon.client.status().scan)
        for number, expected in ANSWERS["matches"].items():
            found = answer(daemon.client.identify([clip(int(number), 2, 8)], RATE))
            if expected and expected[0] not in (5, 6):  # which are now hidden
                assert [found.song.id, round(found.offset, 1)] == expected
            else:
                assert found.reason == "unknown"
        made = daemon.client.playlist(1, recipe=Recipe(everything=True))  # 7 is under 20 s
        assert [song.id for song in made.songs] == [1, 4, 7]
        assert [[s.id for s in g.songs] for g in daemon.client.duplicates()] == ANSWERS["copies"]
    assert sql(root / "store", "SELECT count(*) FROM sounds WHERE bandwidth") == [(2,)]
    assert sql(root / "store", "SELECT * FROM doubted_copies") == []


@pytest.mark.parametrize("stricter", [False, True])
def test_copies_are_judged_again_once(root, monkeypatch, stricter):
    if stricter:
        monkeypatch.setattr(copies, "lead", lambda *_: None)
    shutil.rmtree(root / "music")
    with opened(root / "store") as library:
        [group] = library.store.sounds.doubted()
        library.judge_again(group)
        library.publish()
        assert len(library.snapshot.duplicates()) == (not stricter)
    with opened(root / "store") as library:
        assert not library.store.sounds.doubted() and not library.store.sounds.damaged
        assert library.snapshot.songs[2].lead == pytest.approx(0 if stricter else 1, abs=0.05)


def test_a_new_copy_has_the_old_ones_measured(root):
    with opened(root / "store") as library:
        assert not library.to_analyse_again()
        scan(library, write(root / "new.wav", clip(0, 0, 12) / 3))
        assert {Path(p).name for p in library.to_analyse_again()} == {"Alder.flac", "copy.wav"}
        twin = shutil.copy(root / ".stray.flac", root / "twin.flac")
        assert [change for change, _ in scan(library, twin).changes] == ["added"]
        assert library.snapshot.songs[7].bandwidth


KILLED_AT_A_STATEMENT = """
import os, sqlite3, sys
from pathlib import Path
from tunehound.index.library.store import Store

def connect(*args, connect=sqlite3.connect, left=[0], **options):
    def count(_):
        left[0] += 1
        if left[0] == fatal:
            os.kill(os.getpid(), 9)
    connection = connect(*args, **options)
    connection.set_trace_callback(count)
    return connection

sqlite3.connect = connect
for line in sys.stdin:
    fatal = int(line)
    if not (pid := os.fork()):
        Store(Path(sys.argv[1]), write=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


def test_kill_9_at_every_statement_leaves_the_old_store_whole(root):
    def contents():
        with closing(sqlite3.connect(root / "store" / "library.sqlite")) as connection:
            return list(connection.iterdump())

    before, command = contents(), [sys.executable, "-c", KILLED_AT_A_STATEMENT, root / "store"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        for statement in count(1):
            print(statement, file=run.stdin, flush=True)
            assert int(run.stdout.readline()) == -signal.SIGKILL
            if sql(root / "store", "PRAGMA user_version") != [(1,)]:
                break
            assert contents() == before
    with closing(Store(root / "store")) as store:
        assert statement > 30 and listed(store, root) == ANSWERS["songs"]


def test_only_the_daemon_migrates_and_never_a_damaged_store(root):
    database.back_up(root / "store", root / "copy")
    assert code_of(Store, root / "store") == Code.STORE
    assert sql(root / "copy", "PRAGMA user_version") == [(1,)]
    path = root / "store" / "library.sqlite"
    path.write_bytes(damaged := path.read_bytes()[:-16384] + bytes(16384))
    assert code_of(Store, root / "store", write=True) == Code.STORE
    assert path.read_bytes() == damaged


def test_a_querys_settings_are_no_business_of_the_store(root, monkeypatch):
    query = replace(schema.ANALYSIS.query, atoms=7)
    monkeypatch.setattr(schema, "ANALYSIS", replace(schema.ANALYSIS, query=query))
    Store(root / "store", write=True).close()
    monkeypatch.setattr(schema, "ANALYSIS", replace(schema.ANALYSIS, song=query))
    assert code_of(Store, root / "store") == Code.STORE


def test_no_statement_needs_more_than_sqlite_3_34():
    newer = r"ON CONFLICT DO|RETURNING|DROP COLUMN|\bSTRICT\b|->>|(RIGHT|FULL) JOIN|DISTINCT FROM"
    for source in Path(database.__file__).parent.glob("*.py"):
        assert not re.search(newer, source.read_text()), source
