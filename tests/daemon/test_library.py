"""The library through a real daemon: its segments, its drives and its duplicates."""

import resource
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from music import RATE, TITLES, clip, ffmpeg, song, sound, write
from rig import Daemon, answer, until
from scanning import opened
from tunehound.client import Client, Code, Recipe
from tunehound.daemon import lifecycle
from tunehound.daemon.config import DaemonConfig
from tunehound.daemon.upkeep import watcher
from tunehound.index.library import segments
from tunehound.index.library.cue import Track
from tunehound.index.library.files import File, Stamp
from tunehound.index.library.sounds import Lineage
from tunehound.index.library.store import Entry
from tunehound.index.tags import Tags


@pytest.fixture
def client(scratch, monkeypatch):
    """Of a daemon in this process, whose tail is full with three songs."""
    monkeypatch.setattr(segments, "TAIL_FRAMES", 6000)
    monkeypatch.setattr(watcher, "_RETURN_SECONDS", 0.2)
    endpoint = f"ipc://{scratch}/socket"
    with (
        lifecycle.running(DaemonConfig(endpoint=endpoint, store=scratch / "store")),
        Client(endpoint) as client,
    ):
        yield client


def test_queries_go_on_while_segments_are_sealed_and_merged(client, scratch, music):
    def sealed():
        found = (scratch / "store").glob("cache/" + "[0-9a-f]" * 16 + "/sounds.npy")
        try:
            return sorted(len(np.load(path)) for path in found)
        except OSError:  # it has just been merged
            return None

    def heard(number):
        with Client(f"ipc://{scratch}/socket") as other:
            match = answer(other.identify([clip(number)], RATE))
        return match.song.title, round(match.offset)

    def keep_asking():
        while not done:
            assert heard(0) == ("Alder", 30)

    paths, done = sorted(music.iterdir()), False
    client.add(*paths[:3])
    until(lambda: sealed() == [3])
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(keep_asking)
        try:
            for path in paths[3:6]:
                client.add(path)
            until(lambda: sealed() == [6])
        finally:
            done = True
        asking.result()
    client.remove(paths[1])
    assert answer(client.identify([clip(1)], RATE)).reason == "unknown"
    assert [heard(n) for n in range(2, 6)] == [(title, 30) for title in TITLES[2:6]]


def test_songs_on_a_drive_inside_a_folder_come_back_with_it(client, scratch):
    """A link stands in for the mount: its return, too, is reported to no watch."""
    write(scratch / "drive" / "far.flac", clip(1))
    (write(scratch / "m" / "near.flac", clip(0)).parent / "usb").symlink_to(scratch / "drive")
    client.add(scratch / "m")
    (scratch / "drive").rename(scratch / "away")
    client.add(scratch / "m")
    assert client.find("far").offline
    until(lambda: not client.status().scan)
    (scratch / "away").rename(scratch / "drive")
    until(lambda: not client.find("far").offline)


def test_a_watched_scan_that_meets_a_full_disk_shows_in_status(stocked, scratch):
    (scratch / "m").mkdir()
    stocked.start().client.add(scratch / "m")
    resource.prlimit(stocked.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    write(scratch / "m" / "new.flac", clip(20))
    failure, *_ = until(lambda: stocked.client.status().failures)
    assert failure.code == Code.STORE and "disk is full" in failure.message
    resource.prlimit(stocked.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    stocked.client.add(scratch / "m")
    assert "new" in stocked.titles() and not stocked.client.status().failed


def test_add_just_after_serve_and_a_playlist_just_after_a_rebuild(scratch, music):
    with Daemon(scratch, music, "--workers", 1) as daemon:
        until(lambda: daemon.client.status().scan)
        assert sorted(outcome.song.title for outcome in daemon.client.add(music)) == list(TITLES)
        assert daemon.client.add(music) == []
        assert daemon.run("ncd", "rebuild").status == 0
        assert len(daemon.client.playlist(1, recipe=Recipe(distance="ncd")).songs) == 10


def test_a_thousand_songs_with_long_tags_are_listed(scratch):
    tags = Tags("歌" * 120, ("手" * 120,), "集" * 120)
    with opened(scratch / "store") as library:
        tracks = [Entry(None, Track(n + 1, n, n + 1, tags), sound(0).id) for n in range(1001)]
        file = File("/gone.flac", Stamp(1, 0, 0), b"")
        library.store.put_songs(file, tracks, [(sound(0), Lineage(1, 0))])
    with Daemon(scratch) as daemon:
        assert daemon.titles() == [tags.title] * 1001
        assert [len(group.songs) for group in daemon.client.duplicates()] == [1001]
        assert len(daemon.client.playlist(1, recipe=Recipe(size=1000, raw=True)).songs) == 1000


def test_duplicates_tell_the_best_audio_the_best_tags_and_the_versions(daemon, scratch):
    folder = scratch / "m"
    hiss = np.random.default_rng(0).normal(0, 0.003, len(song(0)))  # treble for an encoder to cut
    original = write(folder / "original.flac", song(0) + hiss)
    named = "-metadata", "title=Alder", "-metadata", "artist=Band"
    ffmpeg("-i", original, "-b:a", "24k", *named, folder / "small.mp3")
    unknown = "-metadata", "title=Track 04", "-metadata", "artist=Unknown Artist"
    ffmpeg("-i", folder / "small.mp3", *unknown, folder / "large.wav")
    (folder / "cut.flac").write_bytes(original.read_bytes()[: original.stat().st_size // 2])
    write(folder / "edit.flac", np.delete(song(0), slice(25 * RATE, 38 * RATE)))
    ffmpeg("-ss", 20.01, "-t", 15, "-i", original, folder / "part.ogg")
    write(folder / "whole.flac", song(1))
    shutil.copy(write(folder / "start.flac", clip(1, 0, 20)), folder / "start2.flac")
    write(folder / "other.flac", song(2))
    daemon.client.add(folder)

    groups = {group.songs[0].path.stem: group for group in daemon.client.duplicates()}
    assert groups.keys() - {"start", "start2"} == {"original"} and len(groups) == 2
    assert daemon.client.find(groups["original"].best_tags).path.name == "small.mp3"
    assert [(s.codec, s.size) for s in groups["original"].songs[:1]] == [
        ("flac", original.stat().st_size)
    ]
    match = answer(daemon.client.identify([clip(0, 48)], RATE))
    heard = next(s for s in (match.song, *match.alternatives) if s.path == original)
    assert (heard.title, heard.artist, heard.codec) == ("Alder", "Band", "flac")

    versions = {
        group.songs[0].title: {version.title: version.kind for version in group.versions}
        for group in daemon.client.duplicates(versions=True)
        if group.versions
    }
    assert versions == {
        "original": {"cut": "truncated", "edit": "edit", "part": "fragment"},
        "whole": {"start": "truncated", "start2": "truncated"},
    }
