"""The main job with no set-up. It never touches the user's own store."""

import random
from argparse import Namespace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from tunehound.client import Client, Song, synth
from tunehound.client.cli.arguments import parse
from tunehound.client.cli.output import Output, Status, clock, counted, credit
from tunehound.client.cli.private import private_daemon
from tunehound.client.cli.report import Reporter
from tunehound.client.config import Config
from tunehound.index.audio.decoder import open_audio
from tunehound.index.errors import Code, TunehoundError

_TITLES = ("Amber", "Brook", "Cinder", "Dune", "Ember", "Fern", "Gale", "Heather")
_EXCERPT_SECONDS = 10
_SNR_DB = 5


def demo(options: Namespace, config: Config, output: Output) -> Status:
    with TemporaryDirectory() as scratch:
        music, store = options.library, None
        if music is None:
            music, store = scratch + "/music", Path(scratch, "store")
            _write_songs(Path(music))
        with private_daemon(music, config, output, store) as client:
            return _play(client, output)


def _write_songs(folder: Path) -> None:
    folder.mkdir()
    for seed, title in enumerate(_TITLES):
        soundfile.write(folder / f"{title}.flac", synth.compose(seed), synth.RATE)


def _play(client: Client, output: Output) -> Status:
    songs = [song for song in client.songs() if not song.offline]
    if not songs:
        raise TunehoundError(Code.BAD_USAGE, "that folder holds no music")
    song = random.choice([song for song in songs if song.duration > 2 * _EXCERPT_SECONDS] or songs)
    start = int(random.uniform(0.2, 0.6) * max(0, min(song.duration, 600) - _EXCERPT_SECONDS))
    excerpt, rate = _excerpt(song, start)
    output.note(
        f"Of {counted(len(songs), 'song')}, playing {credit(song)} from {clock(start)} in a "
        f"simulated room, with noise {_SNR_DB} dB below the music. The daemon says:"
    )
    heard = synth.play_in_room(excerpt, rate, _SNR_DB, start)
    reporter = Reporter(parse(["identify", "demo", "--size", "5"]), client, output)
    replies = reporter.ask(np.array_split(heard, 4 * _EXCERPT_SECONDS), rate, live=False)
    return reporter.report(replies, "demo", lambda: len(heard) / rate)


def _excerpt(song: Song, start: int) -> tuple[synth.Signal, int]:
    with open_audio(song.path, 1, song.start + start) as audio:
        seconds = islice(audio.blocks, _EXCERPT_SECONDS)
        return np.concatenate([block.mean(axis=1) for block in seconds]), audio.rate
