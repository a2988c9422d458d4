"""What people do to a music folder while the daemon runs."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from music import clip, write
from rig import Daemon, code_of, until
from tunehound.client import Code, Failed


@pytest.fixture
def folder(daemon, scratch):
    """Watched, with the short songs 0, 1 and 2, whose ids are one greater."""
    for n in range(3):
        daemon.client.add(old(write(scratch / "m" / f"{n}.flac", clip(n), title=f"song{n}")))
    daemon.client.add(scratch / "m")
    return scratch / "m"


def old(path):
    os.utime(path, (0, path.stat().st_mtime - 100))
    return path


def listed(daemon):
    return {s.id: (s.title, None if s.offline else s.path.name) for s in daemon.client.songs()}


def arrive(daemon, path, number):
    """Return once the watcher has dealt with a new song, and so with all that came before."""
    write(path, clip(number), title=f"song{number}")
    until(lambda: f"song{number}" in daemon.titles() and not daemon.client.status().scan)


def test_only_a_file_that_is_open_for_writing_is_passed_over(daemon, folder, scratch):
    arrive(daemon, folder / "3.flac", 3)
    with (folder / "stream.flac").open("wb", buffering=0) as stream:
        stream.write(write(scratch / "stream.flac", clip(5)).read_bytes())
        (folder / "stream.flac").chmod(0o644)
        shutil.copy2(old(write(scratch / "copied.flac", clip(4))), folder)
        daemon.client.add(folder)
        assert "copied" in daemon.titles() and "stream" not in daemon.titles()
    until(lambda: "stream" in daemon.titles())


def test_folders_that_are_moved_or_linked_in_are_watched_too(daemon, folder, scratch):
    arrive(daemon, folder / "3.flac", 3)
    for name in ("moved", "linked"):
        (scratch / name / "disc").mkdir(parents=True)
    (scratch / "moved").rename(folder / "moved")
    (folder / "linked").symlink_to(scratch / "linked")
    (folder / "alias").symlink_to(folder / "moved")
    arrive(daemon, folder / "4.flac", 4)
    write(scratch / "linked" / "disc" / "far.flac", clip(5))
    arrive(daemon, folder / "moved" / "disc" / "6.flac", 6)
    assert daemon.client.find("far").path == folder / "linked" / "disc" / "far.flac"
    assert daemon.client.find("song6").path.resolve() == folder / "moved" / "disc" / "6.flac"


def test_songs_that_take_each_others_names_keep_their_ids(daemon, folder):
    def rename(*steps):
        daemon.stop()
        for before, after in steps:
            (folder / f"{before}.flac").rename(folder / f"{after}.flac")
        daemon.start().client.add(folder)
        return listed(daemon)

    swapped = {1: ("song0", "1.flac"), 2: ("song1", "0.flac"), 3: ("song2", "2.flac")}
    assert rename("0x", "10", "x1") == swapped
    renumbered = {1: ("song0", "2.flac"), 2: ("song1", "1.flac"), 3: ("song2", "3.flac")}
    assert rename("23", "12", "01") == renumbered
    overwritten = {1: ("song0", "1.flac"), 2: ("song1", None), 3: ("song2", "2.flac")}
    assert rename("21", "32") == overwritten
    assert daemon.workers() == []  # so nothing was decoded


def test_a_move_is_one_event(daemon, folder, scratch):
    with daemon.watch("events") as events:
        copies = (shutil.copy2(folder / "2.flac", scratch / f"{n}.flac") for n in range(100))
        events.next_after(lambda: daemon.client.add(next(copies)))
        (folder / "0.flac").rename(folder / "a.flac")
        arrive(daemon, folder / "3.flac", 3)
        changes = []
        while (event := events.next("song"))["title"] != "song3":
            changes += [event["change"]] if event["id"] == 1 else []
    assert changes == ["moved"]


def test_what_replaces_a_song_is_never_served(daemon, folder):
    content = (folder / "0.flac").read_bytes()
    (folder / "0.flac").write_text("A secret.")
    until(lambda: daemon.client.find(1).offline)
    daemon.restart().client.add(folder)
    assert daemon.client.find(1).offline
    assert code_of(list, daemon.client.read(1)) == Code.OFFLINE
    (folder / "0.flac").write_bytes(content)
    until(lambda: not daemon.client.find(1).offline)
    assert b"".join(daemon.client.read(1)) == content


def test_removing_a_folder_ends_its_scan(scratch, music):
    shutil.copytree(music, scratch / "huge")
    with Daemon(scratch, "--workers", 1) as daemon, ThreadPoolExecutor() as threads:
        adding = threads.submit(daemon.client.add, scratch / "huge")
        until(daemon.workers)
        daemon.client.remove(scratch / "huge")
        adding.result()
        until(lambda: not daemon.client.status().scan)
        assert daemon.titles() == []


def test_files_that_were_added_by_name_are_checked_at_start(daemon, scratch):
    (scratch / "empty.mp3").touch()
    os.mkfifo(scratch / "pipe.mp3")
    paths = write(scratch / "song.flac", clip()), scratch / "empty.mp3", scratch / "pipe.mp3"
    failed = {o.path.name: o.code for o in daemon.client.add(*paths) if isinstance(o, Failed)}
    assert failed == {"empty.mp3": Code.NOT_AUDIO, "pipe.mp3": Code.UNREADABLE}
    for path in paths:
        path.unlink()
    daemon.restart()
    until(lambda: ((status := daemon.client.status()).offline, status.failed) == (1, 0))


def test_status_names_what_cannot_be_read_until_it_can(daemon, scratch):
    locked = write(scratch / "m" / "locked" / "song.flac", clip()).parent
    locked.chmod(0)
    daemon.stop()
    humble = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    daemon.start(scratch / "m", scratch / "typo", prefix=humble if os.geteuid() == 0 else [])
    failures = until(lambda: daemon.client.status().failures)
    assert {f.path.name: f.code for f in failures} == {
        "locked": Code.UNREADABLE,
        "typo": Code.NOT_FOUND,
    }
    locked.chmod(0o700)
    daemon.client.remove(scratch / "typo")
    until(lambda: daemon.titles() == ["song"] and not daemon.client.status().failed)


def test_status_never_calls_the_daemon_idle_before_its_first_scan(scratch):
    old(write(scratch / "m" / "a.flac", clip()))
    with Daemon(scratch, scratch / "m") as daemon:
        assert daemon.first_status.scan or daemon.first_status.songs == 1
        until(lambda: not daemon.client.status().scan)
        assert daemon.titles() == ["a"]
