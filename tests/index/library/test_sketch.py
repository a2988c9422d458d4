"""Songs that were analysed with one release of FFmpeg, and are read again with another."""

import shutil
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import mutagen
import numpy as np
import pytest

from format_1 import SHEET
from music import RATE, clip, ffmpeg, write
from scanning import changes, ids, opened, scan
from tunehound.index.library import reading


@contextmanager
def older_decoder(*arguments, open_audio=reading.open_audio):
    """It rounds otherwise, and keeps the padding of the last frame, as FFmpeg 8.1 does with AAC."""
    with open_audio(*arguments) as audio:
        blocks = [block * np.float32(1 + 1e-7) for block in audio.blocks]
        yield replace(audio, blocks=iter([*blocks, blocks[0][-900:]]))


@pytest.fixture
def library(tmp_path):
    """Holds a song, and an image of the tracks Elm and Fir with its sheet embedded."""
    (tmp_path / "m").mkdir()
    ffmpeg("-i", write(tmp_path / "song.flac", clip(0)), tmp_path / "m" / "song.m4a")
    image = write(tmp_path / "album.flac", np.concatenate([clip(5, 0, 12), clip(6, 0, 12)]))
    ffmpeg("-i", image, tmp_path / "m" / "album.ogg")
    retag(tmp_path / "m" / "album.ogg", cuesheet=SHEET)
    with opened(tmp_path / "store") as library:
        with patch.object(reading, "open_audio", older_decoder):
            scan(library, tmp_path / "m")
        yield library


def retag(path, **tags):
    file = mutagen.File(path, easy=True)
    file.update(tags)
    file.save()


def remove(library, *titles):
    library.remove([s for s in library.snapshot.songs.values() if s.title in titles], [])
    library.publish()


def file_away(folder, prefix):
    for path in list(folder.iterdir()):
        retag(path.rename(path.with_stem(prefix + path.stem)), genre="Folk" * 9000)


def test_songs_that_are_moved_and_retagged_keep_their_ids(library, tmp_path):
    before = {song.id: song.sound for song in library.snapshot.songs.values()}
    named = ids(library)
    file_away(tmp_path / "m", "new ")
    scan(library, tmp_path / "m")
    assert {title.removeprefix("new "): key for title, key in ids(library).items()} == named
    assert all(song.sound != before[song.id] for song in library.snapshot.songs.values())


@pytest.mark.parametrize("prefix", ["", "new "])
@pytest.mark.parametrize("titles", [("song", "Fir"), ("song", "Elm", "Fir")])
def test_removed_songs_stay_out_when_retagged(library, tmp_path, prefix, titles):
    remove(library, *titles)
    before = ids(library)
    file_away(tmp_path / "m", prefix)
    assert len(scan(library, tmp_path / "m").decoded) == 2 and ids(library) == before


def test_a_removed_track_stays_out_when_its_start_is_edited(library, tmp_path):
    remove(library, "Fir")
    before = ids(library)
    retag(tmp_path / "m" / "album.ogg", cuesheet=SHEET.replace("00:12:00", "00:13:00"))
    assert scan(library, tmp_path / "m").decoded == ["album.ogg"] and ids(library) == before


@pytest.mark.parametrize(("name", "options"), [("new.flac", ()), ("new.m4a", ("-b:a", "24k"))])
def test_another_encoding_of_a_removed_song_is_a_new_song(library, tmp_path, name, options):
    remove(library, "song")
    ffmpeg("-i", tmp_path / "m" / "song.m4a", *options, tmp_path / "m" / name)
    (tmp_path / "m" / "song.m4a").unlink()
    assert changes(scan(library, tmp_path / "m")) == [("added", "new")]


def test_each_of_two_removed_copies_stays_out_when_moved_and_retagged(library, tmp_path):
    first = tmp_path / "m" / "song.m4a"
    shutil.copy(first, tmp_path / "m" / "twin.m4a")
    shutil.copy(first, tmp_path / "m" / "twin 2.m4a")
    scan(library, tmp_path / "m")
    remove(library, "twin", "twin 2")
    for name in ("twin.m4a", "twin 2.m4a"):
        retag((tmp_path / "m" / name).rename(tmp_path / "m" / f"new {name}"), genre=name * 9000)
        tally = scan(library, tmp_path / "m")
        assert tally.decoded == [f"new {name}"] and not tally.changes


@pytest.mark.parametrize("removed", [False, True])
def test_other_audio_as_long_and_as_loud_is_another_song(tmp_path, removed):
    (tmp_path / "m").mkdir()
    halves = [np.pad(clip(number, 0, 6), RATE) for number in (0, 1)]
    old = write(tmp_path / "m" / "old.flac", np.concatenate(halves))
    with opened(tmp_path / "store") as library:
        scan(library, old.parent)
        [before] = library.snapshot.songs.values()
        if removed:
            remove(library, "old")
        old.unlink()
        new = write(old.with_stem("new"), np.concatenate(halves[::-1]))
        assert ("added", "new") in changes(scan(library, new.parent))
        after = library.snapshot.songs[ids(library)["new"]]
        assert (after.duration, after.rms) == pytest.approx((before.duration, before.rms), rel=5e-6)
