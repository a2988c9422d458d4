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
SHORTEST = 40  # seconds, of a song
MEASURED = (
    "asc-music drascula-music hyperrogue-music singularity-music ufoai-music warzone2100-music "
    "wesnoth-1.16-music"
)
DECOY_SOURCES = (
    "colobot-common-sounds extremetuxracer-data flare-game freedroidrpg-data hedgewars-data "
    "lincity-ng-data nexuiz-music planetblupi-music-ogg supertux-data warmux-data xmoto-data"
)
VERSIONS = {  # these share recorded audio with another song, so either name is right
    "warzone2100-music/menu_enhanced.opus": "warzone2100-music/menu.opus",
    "warzone2100-music/track3_enhanced.opus": "warzone2100-music/track3.opus",
    "drascula-music/track30.ogg": "drascula-music/track1.ogg",
    "ufoai-music/MarineUrbanWarfare.ogg": "ufoai-music/MarineBacktheAttack.ogg",
    **{
        f"{genre}/{later}.mp3": f"{genre}/{first}.mp3"
        for genre, pairs in (
            ("classical", [(54, 80)]),
            ("electronic", [(28, 30)]),
            ("pop", [(53, 73), (59, 66)]),
            ("rock", [(63, 66), (70, 76), (72, 75)]),
        )
        for first, later in pairs
    },
    **{
        f"gtzan/pop.{later:05}.wav": f"gtzan/pop.{first:05}.wav"
        for first, later in zip(
            (15, 30, 45, 47, 54, 56, 67, 87), (22, 31, 46, 80, 60, 59, 71, 90), strict=True
        )
    },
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
    """Return a package's songs, by name."""
    return [path for path in unpack(package, folder) if soundfile.info(path).duration >= SHORTEST]


def unpack(package, folder, suffixes=("mp3", "ogg", "opus")):
    """Return a package's audio files, by name."""
    subprocess.run(
        f"apt-get -qq download {package} && dpkg -x *.deb .", shell=True, cwd=folder, check=True
    )
    for game_data in [*folder.rglob("*.pk3")]:
        with zipfile.ZipFile(game_data) as archive:
            archive.extractall(folder / "data")
    files = (path for suffix in suffixes for path in folder.rglob(f"*.{suffix}"))
    return sorted((path for path in files if not path.is_symlink()), key=lambda path: path.name)


def work_of(path):
    """Name a song so that its versions share the name."""
    name = "/".join(Path(path).parts[-2:])
    return VERSIONS.get(name, name)


def coherence(one, other):
    """Return how far two sounds' waveforms agree, at the best shift, in standard deviations.

    Only phases are compared, which no second performance repeats. Unrelated music gives 5 to 10.
    """
    length = 2 * max(len(one), len(other))
    cross = np.fft.rfft(one, length) * np.fft.rfft(other, length).conj()
    correlation = np.fft.irfft(cross / (abs(cross) + 1e-9))
    return abs(correlation).max() / correlation.std()


def decode(path, rate=RATE):
    with open_audio(path, block_seconds=4) as audio:
        mixer = Mixer(audio.rate, audio.channels, rate)
        end = np.zeros((0, audio.channels), np.float32)
        return np.concatenate([*map(mixer.feed, audio.blocks), mixer.feed(end, last=True)])
