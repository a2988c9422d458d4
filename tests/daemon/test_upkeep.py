import os
import shutil
import signal
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from music import RATE, STRANGER, at_analysis_rate, clip, ffmpeg, index_of, song, sound, write
from rig import answer, code_of, until
from tunehound.client import Code, Failed, Recipe
from tunehound.index.library.analyse import Analyser
from tunehound.index.match.query import Query


@pytest.fixture
def folder(scratch, music):
    """Three songs: Alder, Birch and Cedar."""
    (scratch / "music").mkdir()
    for path in sorted(music.iterdir())[:3]:
        shutil.copy2(path, scratch / "music")
    return scratch / "music"


def ids(daemon):
    return {song.title: song.id for song in daemon.client.songs()}


def test_bad_files_are_named_once_and_covers_pass_quietly(daemon, folder):
    (folder / "empty.mp3").touch()
    (folder / "noise.FLAC").write_bytes(b"fLaC" + bytes(5000))
    (folder / "cut.flac").write_bytes((folder / "Alder.flac").read_bytes()[:9000])
    (folder / "cover.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(5000))
    (folder / "notes.txt").write_text("Bought in May.")
    os.mkfifo(folder / "pipe.wav")
    failed = {o.path.name: o.code for o in daemon.client.add(folder) if isinstance(o, Failed)}
    assert failed == dict.fromkeys(["empty.mp3", "noise.FLAC", "cut.flac"], Code.NOT_AUDIO)
    assert daemon.titles() == ["Alder", "Birch", "Cedar"]

    daemon.restart()
    assert [type(outcome) for outcome in daemon.client.add(folder)] == 3 * [Failed]
    assert daemon.client.status().failed == 3
    assert daemon.workers() == []  # so nothing was decoded
    assert answer(daemon.client.identify([clip()], RATE)).song.title == "Alder"

    write(folder / "noise.FLAC", song(3))
    until(lambda: "noise" in daemon.titles())
    assert daemon.client.status().failed == 2


def test_a_file_that_is_asked_for_by_name_gets_an_answer(daemon, scratch):
    (scratch / "notes.txt").write_text("No music.")
    outcomes = daemon.client.add(scratch / "notes.txt", scratch / "none.mp3")
    assert {o.code for o in outcomes} == {Code.NOT_AUDIO, Code.NOT_FOUND}


def test_odd_names_are_indexed_once_and_survive(daemon, scratch):
    names = [
        "A.FLAC",
        "wrong.txt",
        "歌.mp3",
        os.fsdecode(b"caf\xe9.flac"),
        "-dash",
        ":c",
        "new\nline",
        "...dots",
    ]
    paths = [
        write(scratch / "m" / "x.flac", clip(n)).rename(scratch / "m" / name)
        for n, name in enumerate(names)
    ]
    (scratch / "m" / "0 loop").symlink_to(scratch / "m")
    (scratch / "m" / "0 alias.flac").symlink_to(paths[0])
    daemon.client.add(scratch / "m")
    daemon.client.add(scratch / "m" / "0 alias.flac")
    daemon.restart()
    assert sorted(song.path for song in daemon.client.songs()) == sorted(paths)
    assert {line["path"] for line in daemon.run("songs", "--json").json()} == set(map(str, paths))
    listed = daemon.run("playlist", paths[3], "--format", "paths", "--raw").raw.splitlines()
    assert listed[0] == os.fsencode(paths[3]) and len(listed) == len(names)
    assert paths[6].as_uri().encode() in listed


def test_a_song_keeps_its_id_when_moved_or_retagged(daemon, folder):
    daemon.client.add(folder)
    before = ids(daemon)
    (folder / "new").mkdir()
    (folder / "Alder.flac").rename(folder / "new" / "a.flac")
    until(lambda: daemon.client.find(before["Alder"]).path == folder / "new" / "a.flac")
    daemon.stop()
    write(folder / "Birch.flac", song(1), title="Silver")
    write(folder / "new" / "c.flac", song(2), title="Red")
    (folder / "Cedar.flac").unlink()
    daemon.start()
    until(lambda: daemon.titles() == ["Alder", "Red", "Silver"])
    assert ids(daemon) == {
        "Alder": before["Alder"],
        "Silver": before["Birch"],
        "Red": before["Cedar"],
    }
    assert daemon.client.status().offline == 0


def test_songs_on_a_missing_drive_are_offline_and_come_back(daemon, folder):
    daemon.client.add(folder, write(folder.parent / "other.flac", song(3)))
    before = ids(daemon)
    away = folder.rename(folder.with_name("away"))
    folder.mkdir()
    until(lambda: daemon.client.status().offline == 3)
    assert [song.title for song in daemon.client.playlist("other").songs] == ["other"]
    assert answer(daemon.client.identify([clip()], RATE)).song.offline
    daemon.restart()
    away.rename(folder)
    until(lambda: daemon.client.status().offline == 0)
    assert ids(daemon) == before


def test_a_removed_song_stays_removed_until_it_is_added_by_name(daemon, folder):
    daemon.client.add(folder)
    (folder / "Birch.flac").unlink()
    assert code_of(daemon.client.remove, "Alder", "no such") == Code.NO_SUCH_SONG
    assert code_of(daemon.client.remove, "Band") == Code.AMBIGUOUS_SONG
    removed = daemon.client.remove(ids(daemon)["Alder"], folder / "Birch.flac")
    assert sorted(song.title for song in removed) == ["Alder", "Birch"]
    assert answer(daemon.client.identify([clip()], RATE)).reason == "unknown"
    daemon.restart()
    moved = (folder / "Alder.flac").rename(folder / "moved.flac")
    daemon.client.add(folder)
    assert daemon.titles() == ["Cedar"]
    daemon.client.add(moved)
    assert daemon.titles() == ["Alder", "Cedar"]


def test_removing_a_folder_forgets_it(daemon, folder):
    daemon.client.add(folder)
    assert len(daemon.client.remove(folder)) == 3
    assert daemon.restart().client.status().folders == ()
    assert len(daemon.client.add(folder)) == 3


def test_a_file_that_is_being_copied_is_not_indexed_half(daemon, folder):
    daemon.client.add(folder)
    content = write(folder.parent / "source.flac", song(3)).read_bytes()
    with (folder / "slow.flac").open("wb", buffering=0) as file:
        file.write(content[: len(content) // 2])
        write(folder / "later.flac", clip(4))  # the watcher takes changes in order
        until(lambda: "later" in daemon.titles() and not daemon.client.status().scan)
        assert "slow" not in daemon.titles()
        file.write(content[len(content) // 2 :])
    until(lambda: "slow" in daemon.titles())
    assert daemon.client.find("slow").duration == 60


def test_excluded_files_are_neither_scanned_nor_watched(daemon, folder):
    daemon.restart(folder, "--exclude", "B*.flac", "--exclude", "Podcasts")
    write(folder / "Podcasts" / "talk.flac", clip(3))
    write(folder / "late.flac", clip(4))
    until(lambda: "late" in daemon.titles() and not daemon.client.status().scan)
    assert daemon.titles() == ["Alder", "Cedar", "late"]


def test_a_file_that_kills_its_worker_fails_alone(daemon, folder):
    fatal = folder / "fatal.flac"
    write(fatal, np.tile(song(3), 8))
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(daemon.client.add, folder)
        while not adding.done():
            time.sleep(0.005)
            try:
                for pid in daemon.workers():
                    if any(os.readlink(fd) == str(fatal) for fd in os.scandir(f"/proc/{pid}/fd")):
                        os.kill(pid, signal.SIGSEGV)
            except OSError:
                continue
    assert [(o.path, o.code) for o in adding.result() if isinstance(o, Failed)] == [
        (fatal, Code.WORKER)
    ]
    assert daemon.titles() == ["Alder", "Birch", "Cedar"]
    daemon.client.add(fatal)
    assert "fatal" in daemon.titles()


def test_a_long_mix_needs_little_memory_and_is_placed_right_at_its_end():
    filler, analyser = at_analysis_rate(song(STRANGER))[:, None], Analyser(8000, 1)
    sound(0)
    tracemalloc.start()
    for _ in range(179):
        analyser.feed(filler)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    analyser.feed(at_analysis_rate(song(0))[:, None])
    [verdict] = Query(live=False).feed(
        at_analysis_rate(clip()), index_of({0: analyser.finish().atoms})
    )
    assert verdict.offset == pytest.approx(179 * 60 + 30, abs=0.1)
    assert held < 15e6  # of 340 MB of samples


def test_ten_copies_count_as_one(daemon, folder):
    daemon.client.add(folder)
    alone = answer(daemon.client.identify([clip()], RATE))
    forms = ["mp3", "ogg", "opus", "m4a", "wma", "aiff", "48k.mp3"]
    for form in forms:
        rate = ["-b:a", "48k"] if "48k" in form else []
        ffmpeg("-i", folder / "Alder.flac", *rate, folder / f"copy.{form}")
    shutil.copy(folder / "Alder.flac", folder / "twin.flac")
    late = write(folder / "late.wav", np.pad(song(0) / 2, (RATE, 0)), subtype="PCM_24", artist="B")
    write(folder / "edit.flac", np.delete(song(1), slice(35 * RATE, 38 * RATE)))
    daemon.client.add(folder)

    [group] = daemon.client.duplicates()
    assert len(group.songs) == 10 and group.songs[0].codec == "flac"
    match = answer(daemon.client.identify([clip()], RATE))
    assert (match.song.path, match.alternatives) == (group.songs[0].path, ())
    assert match.offset == pytest.approx(30, abs=0.1) and match.heard <= alone.heard
    for model in ("dom", "stm", "apm", "energy"):
        listed = daemon.client.playlist("Cedar", recipe=Recipe(model, 20, epsilon=1)).songs
        assert len({song.id for song in listed} & {song.id for song in group.songs}) <= 1
    assert len(daemon.client.playlist("Cedar", recipe=Recipe(size=20, raw=True)).songs) == 13
    daemon.client.remove(*(copy for copy in group.songs if copy.path != late))
    assert answer(daemon.client.identify([clip()], RATE)).offset == pytest.approx(31, abs=0.1)
