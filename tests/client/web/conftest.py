import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from music import STRANGER, clip, ffmpeg, song, write
from rig import Daemon
from website import Website

SHEET = """PERFORMER "Band 9"
FILE "live.flac" WAVE
  TRACK 01 AUDIO
    TITLE "Opening"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Encore"
    INDEX 01 00:30:00
"""


@pytest.fixture(scope="session")
def bar(shared, music):
    """A daemon with the usual songs and some awkward ones. Tests may only add to its history."""
    with tempfile.TemporaryDirectory() as name:
        daemon = Daemon(Path(name))
        daemon.extras = extras = Path(name, "extras")
        write(extras / "album/live.flac", np.concatenate([clip(20, 0, 30), song(21)]))
        (extras / "album/live.cue").write_text(SHEET)
        Image.new("RGB", (1500, 1500), "teal").save(extras / "album/cover.png")
        hostile = {"title": "<img src=x onerror=alert(1)>", "artist": "=1+1\r\nX-Tag: 1"}
        write(extras / "tags.flac", clip(22, 0, 25), **hostile)
        ffmpeg("-i", write(Path(name, "x.wav"), clip(23, 0, 30)), extras / "Walnut.wv")
        write(Path(name, "latin.flac"), clip(24, 0, 25)).rename(extras / "caf\udce9.flac")
        shutil.copy(music / "Pine.flac", extras / "Pine again.flac")
        (extras / "broken.mp3").write_bytes(bytes(4000))
        assert shared.run("backup", daemon.store).status == 0
        with daemon:
            daemon.client.add(extras)
            daemon.ids = {song.title: song.id for song in reversed([*daemon.client.songs()])}
            yield daemon


@pytest.fixture(scope="session")
def site(bar):
    with tempfile.TemporaryDirectory() as folder, Website(Path(folder), bar.env) as site:
        yield site


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Files of Alder from 0:30, of a song in no library, and of a mix."""
    folder = tmp_path_factory.mktemp("clips")
    mix = np.concatenate([clip(1, 0, 40), clip(STRANGER, 0, 40), clip(2, 10, 40)])
    sounds = {"alder": clip(), "stranger": clip(STRANGER), "mix": mix}
    return {name: write(folder / f"{name}.wav", sound) for name, sound in sounds.items()}
