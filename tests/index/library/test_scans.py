"""Odd files, failing drives, and what is hidden or removed."""

import errno
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from unicodedata import normalize

import numpy as np
import pytest

from format_1 import SHEET
from music import RATE, clip, ffmpeg, write
from rig import code_of
from scanning import changes, failures, ids, opened, reading_of, scan
from tunehound.daemon.protocol.requests import Pick
from tunehound.daemon.removals import doomed
from tunehound.daemon.upkeep.tally import Tallies, Tally
from tunehound.index.errors import Code
from tunehound.index.library import reading
from tunehound.index.library.exclusions import Exclusions
from tunehound.index.library.files import File, Stamp


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(["a", "Live/b", "Live/c"]):
        write(tmp_path / "music" / f"{name}.flac", clip(number))
    return tmp_path / "music"


@pytest.fixture
def library(tmp_path):
    with opened(tmp_path / "store") as library:
        yield library


def remove(library, *names, cwd):
    picks = [Pick(None, cwd / name, name) for name in names]
    gone = library.remove(*doomed(picks, library.snapshot, library.known_folders()))
    library.publish()
    return sorted(song.title for _, song in gone)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (OSError(errno.EIO, "Input/output error"), Code.UNREADABLE),
        (MemoryError(), Code.UNREADABLE),
        (ZeroDivisionError("a bug"), Code.INTERNAL),
    ],
)
def test_no_file_is_blamed_for_its_drive_the_memory_or_a_bug(library, folder, caplog, fault, code):
    def fail(*_):
        raise fault

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading.Analyser, "feed", fail)
        assert set(failures(scan(library, folder)).values()) == {code}
    assert ("Traceback" in caplog.text) == (code == Code.INTERNAL)
    assert not scan(library, folder, asked=False).failures and len(ids(library)) == 3


def test_a_fault_in_the_daemon_fails_one_file(library, folder, monkeypatch):
    prepare = library.intake.prepare
    monkeypatch.setattr(
        library.intake, "prepare", lambda f, i: 1 / 0 if "a.flac" in f.path else prepare(f, i)
    )
    assert failures(scan(library, folder)) == {"a.flac": Code.INTERNAL}
    assert set(ids(library)) == {"b", "c"}


def test_any_date_can_be_stored(library, folder):
    os.utime(folder / "a.flac", (0, 10_413_792_000))  # the year 2300
    assert not scan(library, folder).failures and not scan(library, folder).total
    status = os.stat_result([0] * 10, {"st_mtime_ns": -11_644_473_600 * 10**9, "st_ctime_ns": 0})
    assert library.intake.add(File("/1601", Stamp.of(status), b""), reading_of(5))


@pytest.mark.parametrize(("drive", "blamed"), [("", {"music"}), ("Live", {"b.flac", "c.flac"})])
def test_a_drive_that_goes_during_an_add_is_a_failure(library, folder, drive, blamed):
    def unmount_and_read(order):
        if not (away := folder.with_name("away")).exists():
            (folder / drive).rename(away)
            (folder / drive).mkdir()
        return reading.read(order)

    assert failures(scan(library, folder, read=unmount_and_read)).keys() == blamed


def test_an_empty_mount_point_is_a_failure(library, folder):
    scan(library, folder)
    folder.rename(folder.with_name("away"))
    folder.mkdir()
    assert failures(scan(library, folder)) == {"music": Code.NOT_FOUND}


def test_other_music_at_a_path_is_another_song_but_the_same_music_is_not(library, folder):
    scan(library, folder)
    before = ids(library)
    write(folder / "a.flac", clip(5))
    write(folder / "Live" / "b.flac", clip(1, 25, 20) / 2)
    assert changes(scan(library, folder)) == [("added", "a"), ("removed", "a"), ("updated", "b")]
    assert ids(library) == before | {"a": 4}


def test_a_removed_folder_returns_when_it_is_added_but_not_a_removed_song(library, folder):
    scan(library, folder)
    assert remove(library, "c", cwd=folder) == ["c"]
    assert remove(library, "Live", cwd=folder) == ["b"]
    assert not scan(library, folder).changes
    assert changes(scan(library, folder / "Live")) == [("added", "b")]


def test_a_removed_path_takes_another_song_but_not_the_same_retagged(library, folder):
    scan(library, folder)
    remove(library, "a.flac", cwd=folder)
    write(folder / "a.flac", clip(0), title="Retagged")
    assert not scan(library, folder).changes and not scan(library, folder).total
    write(folder / "a.flac", clip(5))
    assert changes(scan(library, folder)) == [("added", "a")]


def test_a_removed_song_stays_out_when_it_is_both_retagged_and_moved(library, folder):
    scan(library, folder)
    remove(library, "a.flac", cwd=folder)
    (folder / "a.flac").unlink()
    filed = write(folder / "Band" / "01.flac", clip(0), title="Retagged")
    assert not scan(library, folder).changes and not scan(library, folder).total
    assert changes(scan(library, filed)) == [("added", "Retagged")]


def test_the_tracks_split_from_a_removed_image_are_new_songs(library, folder):
    image = write(folder / "album.flac", np.concatenate([clip(5, 0, 12), clip(6, 0, 12)]))
    image.with_suffix(".cue").write_text(SHEET)
    scan(library, folder)
    assert remove(library, "album.flac", cwd=folder) == ["Elm", "Fir"]
    image.unlink()
    write(folder / "01.flac", clip(5, 0, 12))
    write(folder / "02.flac", clip(6, 0, 12))
    assert changes(scan(library, folder)) == [("added", "01"), ("added", "02")]


def test_remove_refuses_what_is_in_doubt(library, folder):
    write(folder / "d.flac", clip(3), title="Live", artist="Band")
    write(folder / "e.flac", clip(4), title="Podcasts Are Fun")
    scan(library, folder)
    for words in ("Live", "Podcasts", "band"):
        assert code_of(remove, library, words, cwd=folder) == Code.AMBIGUOUS_SONG
    assert remove(library, "./Live", "podcasts are fun", cwd=folder) == ["Podcasts Are Fun", *"bc"]
    assert remove(library, "band live", cwd=folder) == ["Live"]


@pytest.mark.parametrize(
    ("pattern", "left"), [("Live", "a"), ("b.*", "ac"), ("music", ""), ("tmp", "abc")]
)
def test_an_excluded_song_is_hidden_until_the_pattern_goes(tmp_path, folder, pattern, left):
    with opened(tmp_path / "store") as library:
        scan(library, folder)
        before = ids(library)
    with opened(tmp_path / "store", [pattern]) as library:
        assert not scan(library, folder).changes
        assert ids(library) == {title: before[title] for title in left}
        assert len(library.snapshot.copies) == len(left)
        refused = failures(scan(library, folder / "Live" / "b.flac"))
        assert refused == ({} if "b" in left else {"b.flac": Code.BAD_USAGE})
    with opened(tmp_path / "store") as library:
        assert ids(library) == before and not scan(library, folder).decoded


@pytest.mark.parametrize("pattern", ["Demos [FLAC]", "~/music/Demos [FLAC]/", "~/music/[CD]emos*"])
def test_a_pattern_may_start_at_home_or_be_a_name_with_brackets(monkeypatch, pattern):
    monkeypatch.setenv("HOME", "/home/me")
    excludes = Exclusions([pattern], ["/home/me/music"]).excludes
    assert excludes("/home/me/music/Demos [FLAC]/a.flac")
    assert not excludes("/home/me/music/Live [FLAC]/a.flac")


def test_videos_and_hidden_files_are_taken_only_by_name(tmp_path, folder):
    private = [write(folder / name, clip(3)) for name in (".memo.flac", ".private/diary.flac")]
    private.append(folder / "home.webm")
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:d=10", "-i", private[0], private[-1])
    for name in ("...And More", ".38 Special"):
        shutil.copy(folder / "a.flac", folder / f"{name}.flac")
    with opened(tmp_path / "store") as library:
        assert not scan(library, folder).failures
        assert set(ids(library)) == {*"abc", "...And More", ".38 Special"}
        assert len(scan(library, *private).changes) == 3
    with opened(tmp_path / "store") as library:
        assert not scan(library, folder).changes and len(ids(library)) == 8
        assert sorted(library.strays()) == list(map(str, private[:2]))


@pytest.mark.parametrize(("disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_is_found_in_either_unicode_form(library, tmp_path, disk, typed):
    path = write(tmp_path / normalize(disk, "Fêtes/Noël.flac"), clip())
    scan(library, path.parent)
    asked, snapshot = normalize(typed, str(path)), library.snapshot
    for name in (normalize(typed, "Noël"), normalize(typed, "Noël.flac"), "noel"):
        assert snapshot.find(None, "", name) == snapshot.find(None, asked, None)
    assert [song.path for song in snapshot.search("fetes noel")] == [str(path)]
    assert remove(library, normalize(typed, "Fêtes"), cwd=tmp_path) == [path.stem]


def test_a_growing_file_is_waited_for_and_not_read_again_and_again(library, tmp_path):
    content = write(tmp_path / "whole.flac", np.tile(clip(), 2)).read_bytes()
    path, half, reading_began = tmp_path / "growing.flac", len(content) // 2, Event()
    path.write_bytes(content[:half])

    def read(order):
        reading_began.set()
        return reading.read(order)

    with ThreadPoolExecutor() as threads, path.open("ab", buffering=0) as file:
        adding = threads.submit(scan, library, path, read=read, settle=1.5)
        reading_began.wait()
        for piece in np.array_split(np.frombuffer(content[half:], np.uint8), 100):
            file.write(piece.tobytes())
            time.sleep(0.02)
        assert len(adding.result().decoded) == 2
    assert library.snapshot.songs[1].duration == 2 * len(clip()) / RATE


def test_an_add_reports_what_the_daemons_own_scan_found_there_once(library, folder):
    a, *live = sorted(scan(library, folder).changes, key=lambda change: change[1].title)
    tallies, own = Tallies(), Tally([str(folder)])
    first, second = (Tally([str(folder / "Live")], asked=True) for _ in range(2))
    with tallies.counting(own):
        tallies.record(own, [a, live[0]])
        with tallies.counting(first):
            tallies.record(own, [live[1]])
        with tallies.counting(second):
            assert (own.changes, first.changes, second.changes) == ([a], live, [])
