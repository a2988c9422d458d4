"""A bar that is made up: its library, a source that plays all night, and clips to try."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from threading import Event, Thread
from time import monotonic

import numpy as np
import soundfile
import soxr
from msgspec.structs import replace

from tunehound.client import Client, synth
from tunehound.client.cli.output import Output
from tunehound.client.cli.private import private_daemon
from tunehound.client.config import Config
from tunehound.client.synth import RATE, Signal
from tunehound.client.web.sleeves import paint
from tunehound.index.errors import TunehoundError

_ALBUMS = (
    ("The Sine Waves", "Low Tide", "Ambient", 2019, ("Amber", "Brook", "Slow Harbour")),
    ("Gabor Atoms", "Night Shift", "Electronic", 2023, ("Cinder", "Last Tram", "Neon Rain")),
    ("Pyramid Kernel", "Dunes", "Folk", 1998, ("Heather", "Gale", "Long Way Round")),
    ("Matching Pursuit", "Afterglow", "Jazz", 1964, ("Ember", "Blue Hour", "Closing Time")),
    ("The Overtones", "Greenhouse", "Pop", 1986, ("Fern", "Paper Moths", "Sunday Glass")),
    ("Quiet Partials", "Live in One File", "Jazz", 2007, ("Opening", "Interval", "Encore")),
)
_SECONDS = 40
_STRANGER = 100
_FADE_SECONDS = 3
_HEAD_START_SECONDS = 2.3 * _SECONDS  # of the source, so that there is a past to show


@contextmanager
def demo(
    folder: Path, config: Config, output: Output
) -> Iterator[tuple[Config, Mapping[str, Path]]]:
    """Yield the settings that reach the demo's own daemon, and the samples by name."""
    logging.getLogger("tunehound").setLevel(logging.ERROR)  # the damaged file is told of below
    songs = _write_library(folder / "music")
    samples = _write_samples(folder, songs)
    config = replace(config, subsonic_url=None, exclude=(), may_play=(), cluster=None)
    with private_daemon(str(folder / "music"), config, output, folder / "store") as client:
        stop = Event()
        source = Thread(target=_play_all_night, args=(client, songs, stop))
        source.start()
        try:
            yield client.config, samples
        finally:
            stop.set()
            source.join()


def _write_library(music: Path) -> list[Signal]:
    """It holds a CUE image, a format that browsers lack, a duplicate and a damaged file."""
    songs: list[Signal] = []
    for number, (artist, album, genre, year, titles) in enumerate(_ALBUMS):
        (place := music / artist / album).mkdir(parents=True)
        paint(number).save(place / "cover.jpg", quality=92)
        tracks = [synth.compose(len(songs) + track, _SECONDS) for track in range(len(titles))]
        songs += tracks
        tags = {"artist": artist, "album": album, "genre": genre, "date": str(year)}
        if number == len(_ALBUMS) - 1:
            _write(place / "live.flac", np.concatenate(tracks), **tags)
            (place / "live.cue").write_text("".join(_sheet(artist, album, titles)))
            continue
        for title, samples in zip(titles, tracks, strict=True):
            _write(
                place / f"{title}.{'aiff' if title == 'Fern' else 'flac'}", samples, title, **tags
            )
    artist, album, *_ = _ALBUMS[0]
    _write(music / artist / album / "Amber (copy).ogg", songs[0], "Amber", artist=artist)
    (music / "Damaged on purpose.mp3").write_bytes(bytes(4000))
    return songs


def _sheet(artist: str, album: str, titles: tuple[str, ...]) -> Iterator[str]:
    yield f'PERFORMER "{artist}"\nTITLE "{album}"\nFILE "live.flac" WAVE\n'
    for place, title in enumerate(titles):
        start = "{:02}:{:02}:00".format(*divmod(place * _SECONDS, 60))
        yield f'  TRACK {place + 1:02} AUDIO\n    TITLE "{title}"\n    INDEX 01 {start}\n'


def _write_samples(folder: Path, songs: list[Signal]) -> dict[str, Path]:
    stranger, excerpt = synth.compose(_STRANGER, _SECONDS), slice(12 * RATE, 22 * RATE)
    faster = soxr.resample(songs[13], RATE * 1.03, RATE)
    sounds = {
        "A clean clip": songs[4][excerpt],
        "A noisy room": synth.play_in_room(songs[10][excerpt], RATE, 3, 1),
        "An unknown song": stranger[excerpt],
        "A mix": _mixed([songs[3], faster, stranger, songs[7], songs[1], songs[16]]),
    }
    return {name: _write(folder / f"{name}.flac", sound) for name, sound in sounds.items()}


def _mixed(songs: list[Signal]) -> Signal:
    mix, fade = songs[0], np.linspace(0, 1, _FADE_SECONDS * RATE, dtype=np.float32)
    for song in songs[1:]:
        both = mix[-len(fade) :] * fade[::-1] + song[: len(fade)] * fade
        mix = np.concatenate([mix[: -len(fade)], both, song[len(fade) :]])
    return mix


def _write(path: Path, samples: Signal, title: str = "", **tags: str) -> Path:
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for name, text in ({"title": title} | tags).items():
            if text:
                setattr(file, name, text)
        for start in range(0, len(samples), RATE):  # libsndfile crashes on a long Ogg block
            file.write(samples[start : start + RATE])
    return path


def _play_all_night(client: Client, songs: list[Signal], stop: Event) -> None:
    def room() -> Iterator[Signal]:
        due = monotonic() - _HEAD_START_SECONDS
        for song in cycle(songs[10::-3] + songs[::3] + songs[2::3]):
            for chunk in np.array_split(song, 2 * _SECONDS):
                due += len(chunk) / RATE
                if stop.wait(due - monotonic()):
                    return
                yield chunk

    with suppress(TunehoundError):
        for _ in client.identify(
            room(), RATE, live=True, follow=True, name="The bar", playlists=()
        ):
            pass
