"""The commands by which people look over their library, and prune it."""

import os
import pty
import subprocess

import numpy as np
import soxr

from music import RATE, clip, ffmpeg, song, write
from rig import PATIENCE, TUNEHOUND


def test_duplicates_marks_the_best_audio_the_best_tags_and_versions(daemon, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.002, 60 * 44_100)
    source = write(tmp_path / "source.flac", soxr.resample(song(0), RATE, 44_100) + hiss, 44_100)
    tags = ["title=Alder", "artist=Band", "date=1999", "genre=Folk", "publisher=Label"]
    metadata = [word for tag in tags for word in ("-metadata", tag)]
    ffmpeg("-i", source, "-b:a", "48k", *metadata, tmp_path / "small.mp3")
    ffmpeg("-i", tmp_path / "small.mp3", "-map_metadata", -1, tmp_path / "big.wav")
    write(tmp_path / "part.flac", clip(0, 20, 20))
    assert daemon.run("duplicates").errors == "No duplicates.\n"
    daemon.client.add(tmp_path)

    def rows(*options):
        heading, *lines = daemon.run("duplicates", *options).text.splitlines()
        assert heading == "Band – Alder"
        return {line.rpartition("/")[2]: line.split()[1:-1] for line in lines}

    copies = rows()
    assert [copies[name][0] for name in ("source.flac", "big.wav")] == ["keep", "pcm"]
    assert copies["small.mp3"] == ["tags", "mp3", "48", "kbit/s", "0.4", "MB", "1:00"]
    assert len(copies) == 3 and rows("--versions")["part.flac"][0] == "fragment"
    assert "year: 1999 · genre: Folk · label: Label" in daemon.run("songs", "small", "-l").text


def test_remove_asks_before_it_takes_words_for_a_song(stocked):
    def answering(text, *names):
        ours, theirs = pty.openpty()
        os.write(ours, text)
        terminal = {"stdin": theirs, "stderr": theirs, "timeout": PATIENCE}
        subprocess.run([TUNEHOUND, "remove", *names], env=os.environ | stocked.env, **terminal)
        return os.read(ours, 1 << 16).decode()

    before = set(stocked.start().titles())
    assert stocked.run("remove", "birc", stdin=subprocess.DEVNULL).status == 2
    assert "Remove Band 0 – Birch" in answering(b"\n", "birc")
    assert set(stocked.titles()) == before
    answering(b"y\nn\n", "birc", "Oak", "haze")
    assert before - set(stocked.titles()) == {"Birch", "Oak"}
