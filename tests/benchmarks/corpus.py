"""Real, freely licensed music from Debian's packages, whose copyright files give the credit."""

import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import soundfile

from tunehound.index.audio.decoder import open_audio
from tunehound.index.audio.mixer import Mixer

RATE = 16_000
MEASURED = (
    "asc-music drascula-music hyperrogue-music singularity-music ufoai-music warzone2100-music "
    "wesnoth-1.16-music"
)
DECOY_SOURCES = (
    "colobot-common-sounds extremetuxracer-data flare-game freedroidrpg-data hedgewars-data "
    "lincity-ng-data nexuiz-music planetblupi-music-ogg supertux-data warmux-data xmoto-data"
)
VERSIONS = {  # these share most of their audio with another song, so either name is right
    "warzone2100-music/menu_enhanced.opus": "warzone2100-music/menu.opus",
    "warzone2100-music/track3_enhanced.opus": "warzone2100-music/track3.opus",
    "drascula-music/track30.ogg": "drascula-music/track1.ogg",
}


def build(root, packages):
    """Lay out root/{library,strangers}/<package>/<song>. Every sixth song is a stranger."""
    for package in packages.split():
        if not (root / "library" / package).exists():
            root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=root) as scratch:
                for place, song in enumerate(fetch(package, Path(scratch))):
                    home = root / ("strangers" if place % 6 == 5 else "library") / package
                    home.mkdir(parents=True, exist_ok=True)
                    song.rename(home / song.name)
    return root


def fetch(package, folder):
    """Return a package's songs of 40 s or more, by name."""
    subprocess.run(
        f"apt-get -qq download {package} && dpkg -x *.deb .", shell=True, cwd=folder, check=True
    )
    for game_data in [*folder.rglob("*.pk3")]:
        with zipfile.ZipFile(game_data) as archive:
            archive.extractall(folder / "data")
    files = (path for suffix in ("mp3", "ogg", "opus") for path in folder.rglob(f"*.{suffix}"))
    songs = (p for p in files if not p.is_symlink() and soundfile.info(p).duration >= 40)
    return sorted(songs, key=lambda path: path.name)


def work_of(path):
    """Name a song so that its versions share the name."""
    name = "/".join(Path(path).parts[-2:])
    return VERSIONS.get(name, name)


def decode(path, rate=RATE):
    with open_audio(path, block_seconds=4) as audio:
        mixer = Mixer(audio.rate, audio.channels, rate)
        end = np.zeros((0, audio.channels), np.float32)
        return np.concatenate([*map(mixer.feed, audio.blocks), mixer.feed(end, last=True)])
