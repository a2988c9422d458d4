import gc
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import repeat
from pathlib import Path
from threading import Event, current_thread

import numpy as np
import pytest

from music import RATE, STRANGER, TITLES, clip, write
from rig import PATIENCE, TUNEHOUND, Daemon, answer, code_of, has_started, is_gone, until
from tunehound.client import Code, Failed, Match, Recipe, TunehoundError
from tunehound.daemon.config import DaemonConfig
from tunehound.daemon.lifecycle import running
from tunehound.index.library.library import Library
from tunehound.index.library.store import Store


def contents(store):
    return (store / "library.sqlite").read_bytes()


@pytest.fixture
def launch(scratch):
    """Start commands in a few milliseconds each, with the store and socket of `Daemon(scratch)`."""
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("nursery.py")],
        env=os.environ | Daemon(scratch).env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as nursery:

        def launch(*arguments):
            print(json.dumps([*arguments, "--workers", "1"]), file=nursery.stdin, flush=True)
            return int(nursery.stdout.readline())

        yield launch


def kill(pid):
    """The nursery reaps none of its children, so the id is still this one's."""
    os.kill(pid, signal.SIGKILL)
    until(lambda: is_gone(pid))


def test_kill_9_at_50_random_moments_loses_nothing(scratch, launch):
    """Each round kills the daemon and an NCD rebuild, while one client adds and removes songs."""
    chance, daemon = random.Random(0), Daemon(scratch)
    paths = [write(scratch / f"{n}.flac", clip(n, seconds=8)) for n in range(12)]
    for path in paths:
        os.utime(path, (0, 0))
    present, unsure = set(), set()

    def churn(chance):
        """Only the daemon's death may end it."""
        with pytest.raises(TunehoundError) as ending:
            while True:
                path = chance.choice(paths[2:])
                unsure.add(path)
                [change] = (daemon.client.remove if path in present else daemon.client.add)(path)
                assert not isinstance(change, Failed), change
                present.symmetric_difference_update(unsure)
                unsure.clear()
        assert ending.value.code == Code.NO_DAEMON, ending.value

    def start():
        process = launch("serve")
        until(lambda: (scratch / "socket").is_socket() and daemon.answers())
        return process

    serving = start()
    daemon.client.add(*paths[:2])
    present.update(paths[:2])
    for turn in range(50):
        doomed = [serving, launch("ncd", "rebuild", "--sizes")] if turn % 2 else [serving]
        with ThreadPoolExecutor() as threads:
            churning = threads.submit(churn, random.Random(turn))
            time.sleep(chance.uniform(0, 0.4))
            for process in doomed:
                kill(process)
        churning.result()
        serving = start()
        stored = {song.path for song in daemon.client.songs()}
        assert stored - unsure == present - unsure
        present, unsure = stored, set()
        for path in stored:
            match = answer(daemon.client.identify([clip(int(path.stem), seconds=8)], RATE))
            assert match.song.path == path
    assert daemon.run("ncd", "rebuild").status == 0
    until(lambda: daemon.client.status().ncd)
    assert len(
        daemon.client.playlist(
            paths[0], recipe=Recipe(distance="ncd", size=20, everything=True)
        ).songs
    ) == len(present)
    daemon.client.close()


def test_a_full_disk_is_named_and_loses_nothing(stocked, scratch):
    stocked.start()
    resource.prlimit(stocked.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    ran = stocked.run("add", write(scratch / "new.flac", clip(STRANGER)))
    assert ran.status == 4 and "disk is full" in ran.errors
    assert answer(stocked.client.identify([clip()], RATE)).song.title == "Alder"
    resource.prlimit(stocked.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert stocked.titles() == list(TITLES)
    assert stocked.run("add", scratch / "new.flac").status == 0


def overwrite(path, start, content):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(content)


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: overwrite(path, 0, b"garbage" * 10), "damaged"),
        (lambda path: overwrite(path, 8192 * 6, b"garbage" * 9000), "damaged"),
        (lambda path: os.truncate(path, 30_000), "damaged"),
        (lambda path: os.truncate(path, 0), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "newer version"),
        (lambda path: execute(path, "UPDATE settings SET analysis = '{}'"), "analysis settings"),
    ],
)
def test_an_unusable_store_is_named_and_left_as_it_was(stocked, harm, cause):
    harm(stocked.store / "library.sqlite")
    before, ran = contents(stocked.store), stocked.run("serve")
    assert ran.status == 4 and cause in ran.errors
    assert contents(stocked.store) == before


def test_a_read_only_store(stocked):
    (stocked.store / "library.sqlite").chmod(0o400)
    before = contents(stocked.store)
    humble = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    ran = subprocess.run(
        [*humble, TUNEHOUND, "serve"],
        env=os.environ | stocked.env,
        capture_output=True,
        timeout=PATIENCE,
    )
    assert ran.returncode == 4 and b"read-only" in ran.stderr
    assert contents(stocked.store) == before


def test_a_backup_of_a_live_store_serves_the_same_songs(stocked, shared):
    assert list(stocked.start().client.songs()) == list(shared.client.songs())
    assert shared.run("backup", stocked.store).status == 2


def test_a_stopped_store_is_whole_in_its_one_file(stocked, scratch):
    stocked.start().client.remove("Alder")
    stocked.stop()
    with closing(sqlite3.connect(shutil.copy(stocked.store / "library.sqlite", scratch))) as copy:
        assert copy.execute("SELECT count(*) FROM songs").fetchone() == (9,)


def test_the_log_of_a_deleted_store_stays_out_of_a_new_one(stocked):
    stocked.start().client.remove("Alder")
    stocked.stop(signal.SIGKILL)
    (stocked.store / "library.sqlite").unlink()
    assert stocked.start().titles() == []


@pytest.mark.parametrize("same", ["TUNEHOUND_STORE", "TUNEHOUND_ENDPOINT"])
def test_a_second_daemon_is_refused_and_the_first_is_unharmed(shared, scratch, same):
    ran = Daemon(scratch).run("serve", env={same: shared.env[same]})
    assert ran.status == 4 and "another daemon" in ran.errors
    assert shared.run("status").status == 0


def test_a_file_at_the_sockets_path_is_not_replaced(scratch):
    (scratch / "socket").write_text("precious")
    assert Daemon(scratch).run("serve").status == 2
    assert (scratch / "socket").read_text() == "precious"


@pytest.mark.parametrize(("how", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_a_stop_in_mid_scan_leaves_no_worker_and_blames_no_file(
    daemon, scratch, music, how, status
):
    shutil.copytree(music, scratch / "music")
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(code_of, daemon.client.add, scratch / "music")
        until(lambda: any(map(has_started, daemon.workers())))  # so none is half spawned
        children = daemon.children()
        daemon.stop(how)
    assert adding.result() == Code.NO_DAEMON and daemon.process.returncode == status
    until(lambda: all(map(is_gone, children)))
    daemon.start()
    until(lambda: daemon.titles() == list(TITLES))


@pytest.mark.parametrize("step", ["stale", "publish"])
def test_a_write_that_ends_as_the_daemon_stops_finds_nothing_half_closed(
    scratch, music, monkeypatch, caplog, step
):
    began, closing_store, work, close = Event(), Event(), getattr(Library, step), Store.close
    writers = []

    def held(library, *arguments):
        result = work(library, *arguments)
        if result:
            writers.append(current_thread())
            began.set()
            closing_store.wait(PATIENCE)
        return result

    def closed_after_the_write(store):
        closing_store.set()
        writers[0].join(PATIENCE)
        close(store)

    monkeypatch.setattr(Library, step, held)
    monkeypatch.setattr(Store, "close", closed_after_the_write)
    daemon = Daemon(scratch)
    config = DaemonConfig(store=daemon.store, endpoint=daemon.endpoint)
    with ThreadPoolExecutor() as beside, running(config):
        adding = beside.submit(code_of, daemon.client.add, music)
        assert began.wait(PATIENCE)
    assert adding.result() == Code.NO_DAEMON
    gc.collect()  # asyncio reports a failure that nobody awaited only then
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_failure_of_a_daemon_in_this_process_is_not_lost(scratch, monkeypatch):
    close = Store.close

    def failing(store):
        close(store)
        raise OSError("the disk has gone")

    monkeypatch.setattr(Store, "close", failing)
    daemon = Daemon(scratch)
    config = DaemonConfig(store=daemon.store, endpoint=daemon.endpoint)
    with pytest.raises(OSError, match="the disk has gone"), running(config):
        pass


@pytest.mark.parametrize("restart", [False, True])
def test_a_client_whose_daemon_dies_says_so(stocked, restart):
    replies = stocked.start().client.identify(repeat(np.zeros(100)), RATE)
    next(replies)
    stocked.stop(signal.SIGKILL)
    if restart:
        stocked.start()
    assert code_of(list, replies) == Code.NO_DAEMON


def test_soak(stocked, scratch):
    """10,000 queries, a tenth abandoned, while a song comes and goes."""
    client, visitor = stocked.start().client, write(scratch / "visitor.flac", clip(STRANGER))

    def ask(number):
        title, start = number % len(TITLES), 5 + number % 41
        replies = client.identify(np.split(clip(title, start), 8), RATE, playlists=())
        if number % 10 == number // 10 % 10:
            next(replies)
            return replies.close()
        match = answer(replies)
        assert isinstance(match, Match) and match.song.title == TITLES[title]
        assert match.offset == pytest.approx(start, abs=0.1)
        return None

    memory = []
    with ThreadPoolExecutor(3) as threads:
        for batch in range(20):
            asking = threads.map(ask, range(500 * batch, 500 * batch + 500))
            (client.remove if batch % 2 else client.add)(visitor)
            list(asking)
            memory.append(client.status().memory)
    assert max(memory[10:]) - memory[5] < 20e6
    until(lambda: client.status().queries["open"] == 0)
