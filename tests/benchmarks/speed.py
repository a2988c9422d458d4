"""Speed beside Olaf, and the time that each command and call takes."""

import os
from collections import deque
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import soundfile

import corpus
from bench import seconds, table, typical_ms
from peers import Olaf
from tunehound.client import Recipe
from tunehound.index.audio.extractor import Extractor
from tunehound.index.audio.mixer import Mixer
from tunehound.index.match import points
from tunehound.index.match.timeline import lay_out
from tunehound.index.settings import ANALYSIS


def index_atoms(raws):
    """From the raw samples that Olaf reads to a searchable timeline, resampling included."""
    packed = {}
    for number, raw in enumerate(raws):
        samples, step = np.fromfile(raw, np.float32)[:, None], 8 * corpus.RATE
        mixer, extractor = Mixer(corpus.RATE, 1, ANALYSIS.rate), Extractor(ANALYSIS, ANALYSIS.song)
        found = []
        for start in range(0, len(samples), step):
            last = start + step >= len(samples)
            found.append(
                extractor.feed(
                    mixer.feed(samples[start : start + step], last=last), last=last
                ).atoms
            )
        packed[number] = points.pack(points.of_song(np.concatenate(found)))
    return lay_out(packed)


def only_decode(path):
    """Decode and resample, as any indexer must."""
    corpus.decode(path, ANALYSIS.rate)


def beside_olaf(bench):
    [olaf] = [peer for peer in bench.peers if isinstance(peer, Olaf)] or [None]
    raws = [Olaf(None, bench.work / "olaf").raw(song) for song in bench.songs]
    audio, clips = (
        sum(raw.stat().st_size for raw in raws) / 4 / corpus.RATE,
        3 * bench.clips("clean"),
    )
    index_atoms(raws[:1])
    ours = [audio / min(seconds(index_atoms, raws) for _ in range(2))]
    theirs = [audio / min(olaf.index(bench.songs) for _ in range(2))] if olaf else []
    with bench.daemon("library") as daemon:
        ours.append(
            typical_ms(lambda: daemon.run("identify", "--no-playlists", *clips), 5) / len(clips)
        )
    if olaf:
        theirs.append(
            1000 * float(np.median([olaf.call("query", clips)[1] for _ in range(5)])) / len(clips)
        )
    names = (
        "Indexing decoded audio, × real time on one core",
        f"ms a clip, in a batch of {len(clips)} clean ones",
    )
    table(["", "Tunehound", "Olaf"], *zip(names, ours, theirs or 2 * [""], strict=True))

    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        decoding = audio / seconds(lambda: list(pool.map(only_decode, bench.songs)))
    with bench.daemon("empty") as daemon:
        adding = audio / seconds(daemon.run, "add", bench.corpus / "library")
    table(["× real time on all cores", "Decoding alone", "`add`"], ["", decoding, adding])


def interfaces(bench):
    """Median milliseconds, against a running daemon."""
    columns = []
    for size in (10, len(bench.songs), 10_000):
        with bench.daemon(size if size > len(bench.songs) else "copy") as daemon:
            if size < len(bench.songs):
                daemon.client.remove(
                    *[s for s in daemon.client.songs() if s.path not in bench.songs[:size]]
                )
            columns.append({name: typical_ms(work) for name, work in tasks(bench, daemon).items()})
    table(
        ["ms", "10 songs", f"{len(bench.songs)} songs", "10,000 songs"],
        *([name, *(c[name] for c in columns)] for name in columns[0]),
    )


def tasks(bench, daemon):
    client, song, other = daemon.client, *bench.songs[3:5]
    clean, room = (
        next(q.path for q in bench.queries if q.work == corpus.work_of(song) and q.condition == c)
        for c in ("clean", "room")
    )
    chunks = np.split(soundfile.read(room, dtype="float32")[0], 40)
    newcomer = next(bench.corpus.glob("strangers/drascula-music/*"))

    def command(*arguments):
        return lambda: daemon.run(*arguments)

    def drain(call, *arguments):
        return lambda: deque(call(*arguments), maxlen=0)

    return {
        "`status`": command("status"),
        "`identify`, clean, with playlists": command("identify", clean),
        "`identify`, room": command("identify", room),
        "`identify`, unknown": command("identify", bench.clips("stranger")[0]),
        "`playlist`": command("playlist", song),
        "`patterns`": command("patterns", song, other),
        "`songs`": command("songs"),
        "`duplicates`": command("duplicates"),
        "`get`": command("get", song),
        "`add` and `remove` one song": lambda: [
            daemon.run(verb, newcomer) for verb in ("add", "remove")
        ],
        "`Client.status`": client.status,
        "`Client.identify_file`, clean, with playlists": drain(client.identify_file, clean),
        "`Client.identify`, room, in chunks of 0.25 s": drain(client.identify, chunks, corpus.RATE),
        "`Client.playlist`, DOM": lambda: client.playlist(song),
        "`Client.playlist`, APM": lambda: client.playlist(song, recipe=Recipe("apm")),
        "`Client.find`, by words": lambda: client.find("frontiers"),
        "`Client.songs`": drain(client.songs),
        "`Client.read`": drain(client.read, song),
    }
