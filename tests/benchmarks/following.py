"""Following: announcements in a room, tracklists of mixes, and many streams at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import soundfile

import mixes
from accuracy import SAME_AUDIO
from bench import cpu_seconds, paced, table
from channels import level, through
from corpus import RATE, coherence, decode, work_of
from tunehound.client import Progress

SONGS, FADE = 30, 3 * RATE
STREAMS, LIVE_SECONDS = 30, 60


def events(daemon, path, stretches, random):
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for stretch in stretches:
            file.write(through("room", stretch, random) / 10)
    return daemon.run("identify", "--follow", "--json", path, timeout=None).json("match")


def holds_its_audio(path, event, seconds=8):
    """Tell whether a stream holds recorded audio of the song that was just announced in it."""
    first = max(event["heard"] - seconds, event["at"] - event["offset"])
    heard = soundfile.read(path, seconds * RATE, max(0, round(first * RATE)))[0]
    song = decode(event["song"]["path"])[round((event["offset"] + first - event["at"]) * RATE) :]
    return coherence(heard, song[: seconds * RATE]) > SAME_AUDIO


def mix(songs, strangers, random):
    """Crossfade stretches of 35 s, a stranger after every other song; give the songs' starts."""
    whole, starts, ramp = np.zeros(FADE), [], np.linspace(0, 1, FADE) ** 0.5
    for number, song in enumerate(songs):
        starts.append((len(whole) - FADE) / RATE)
        for path in [song, *random.choice(strangers, number % 2)]:
            audio = decode(path)
            first = random.integers(len(audio) - 35 * RATE)
            part = level(audio[first : first + 35 * RATE])
            whole[-FADE:] = whole[-FADE:] * ramp[::-1] + part[:FADE] * ramp
            whole = np.concatenate([whole, part[FADE:]])
    return whole, starts


def follow(bench):
    works = {work_of(song): song for song in bench.songs}
    strangers = [
        path for path in sorted(bench.corpus.glob("strangers/*/*")) if work_of(path) not in works
    ]
    delays, false, hours, path = [], [], 0, bench.work / "stream.wav"
    with bench.daemon("library") as daemon:
        for seed in bench.seeds:
            random = np.random.default_rng(seed)
            songs = random.choice(list(works.values()), SONGS, replace=False)
            whole, starts = mix(songs, strangers, random)
            announced = events(daemon, path, [whole], random)
            for song, start in zip(songs, starts, strict=True):
                times = [
                    e["heard"] - start
                    for e in announced
                    if work_of(e["song"]["path"]) == work_of(song)
                ]
                delays.append(times[0] if len(times) == 1 else np.inf)
            announced = events(daemon, path, map(decode, strangers), random)
            false += [holds_its_audio(path, event) for event in announced]
            hours += soundfile.info(path).duration / 3600
    table(
        ["Following", ""],
        [
            "Songs announced once, within 8 s",
            f"{sum(0 < delay <= 8 for delay in delays)} of {len(delays)}",
        ],
        ["Median seconds from the start of the crossfade", float(np.median(delays))],
        ["False events among strangers", f"{len(false)} in {hours:.1f} hours"],
        ["Of those, where the stranger holds that song's own audio", sum(false)],
    )


def mix_files(bench):
    """Yield each kind of mix, its file and its truth."""
    for seed in bench.seeds:
        for kind, make in mixes.KINDS.items():
            audio, spans = make(bench, np.random.default_rng(seed))
            path = bench.work / f"{make.__name__}-{seed}.wav"
            soundfile.write(path, audio / np.abs(audio).max(), RATE)
            yield kind, path, spans


def tracklists(bench):
    made = list(mix_files(bench))
    for size, title in (("library", f"{len(bench.songs)} songs"), (10_000, "10,000 songs")):
        counts = dict.fromkeys(mixes.KINDS, 0)
        with bench.daemon(size) as daemon:
            for kind, path, spans in made:
                start = time.perf_counter()
                rows = daemon.run("tracklist", "--json", path, timeout=None).json("play")
                times = [spans[-1].end, time.perf_counter() - start]
                plays = [(work_of(row["song"]["path"]), row["start"], row["end"]) for row in rows]
                counts[kind] = counts[kind] + np.vstack([mixes.score(spans, plays), times])
        table(
            [
                title,
                "% of seconds right",
                "% of unknown seconds unnamed",
                "Rows a play",
                "% of starts and ends within 2 s",
                "× real time",
            ],
            *(
                [kind, *(c[:, 0] / c[:, 1] * (100, 100, 1, 100, 1)).tolist()]
                for kind, c in counts.items()
            ),
        )


def lags(daemon, files, stream):
    """Follow part of a mix in real time; return how far behind the daemon was at each chunk."""
    first = stream * LIVE_SECONDS * RATE // 2
    samples = soundfile.read(
        files[stream % len(files)], LIVE_SECONDS * RATE, first, dtype="float32"
    )[0]
    time.sleep(stream / STREAMS)
    start = time.monotonic()
    replies = daemon.client.identify(
        paced(samples, start), RATE, live=True, follow=True, playlists=()
    )
    return [time.monotonic() - start - r.heard for r in replies if isinstance(r, Progress)]


def many_streams(bench):
    files = [path for _, path, _ in mix_files(bench)]
    with bench.daemon(10_000) as daemon, ThreadPoolExecutor(STREAMS) as threads:
        before = cpu_seconds(daemon)
        behind = np.concatenate(list(threads.map(partial(lags, daemon, files), range(STREAMS))))
        cores = (cpu_seconds(daemon) - before) / LIVE_SECONDS
    table(
        [f"{STREAMS} streams, 10,000 songs", ""],
        ["Cores that the daemon used", cores],
        [
            "Seconds behind the audio: 95%, worst",
            f"{np.quantile(behind, 0.95):.1f}, {behind.max():.1f}",
        ],
    )
