"""Large libraries: CPU, latency under load, memory and restarts. Most of their songs are decoys."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
import soundfile

from bench import cpu_seconds, paced, seconds, table, typical_ms
from corpus import RATE, work_of
from tunehound.client import Match, NoMatch, Recipe

STREAMS, LIVE_SECONDS = 20, 45


def verdict(replies):
    return next(reply for reply in list(replies) if isinstance(reply, Match | NoMatch))


def costs(daemon, clips):
    """Return each clip's answer, and the daemon's CPU milliseconds for it."""
    for clip in clips:
        before = cpu_seconds(daemon)
        answer = verdict(daemon.client.identify_file(clip, playlists=()))
        yield answer, 1000 * (cpu_seconds(daemon) - before)


def live_delays(bench, daemon, stream):
    """Play random queries in real time; return each answer's lag behind its audio."""
    chance, delays, end = random.Random(stream), [], time.monotonic() + LIVE_SECONDS

    while time.monotonic() < end:
        time.sleep(chance.uniform(0, 0.5 if delays else 5))
        samples = soundfile.read(chance.choice(bench.queries).path, dtype="float32")[0]
        start = time.monotonic()
        for reply in daemon.client.identify(paced(samples, start), RATE, live=True):
            if isinstance(reply, Match | NoMatch):
                delays.append(1000 * (time.monotonic() - start - reply.heard))
    return delays


def ten_thousand(bench):
    with bench.daemon(10_000) as daemon:
        unknown = [ms / answer.heard for answer, ms in costs(daemon, bench.clips("stranger")[::8])]
        with ThreadPoolExecutor(STREAMS) as threads:
            delays = np.concatenate(
                list(threads.map(partial(live_delays, bench, daemon), range(STREAMS)))
            )
    table(
        ["10,000 songs", ""],
        [
            "CPU ms per second heard of an unknown song: mean, worst",
            f"{mean(unknown):.1f}, {max(unknown):.1f}",
        ],
        [
            f"ms to the answer, {STREAMS} live streams, {len(delays)} answers: median, 95%",
            f"{np.median(delays):.0f}, {np.quantile(delays, 0.95):.0f}",
        ],
    )


def hundred_thousand(bench):
    rooms = [q for q in bench.queries if q.condition == "room" and q.seed == bench.seeds[0]]
    with bench.daemon(100_000) as daemon:
        daemon.stop()
        restart = seconds(daemon.start)
        results = list(costs(daemon, [query.path for query in rooms]))
        right = [
            isinstance(a, Match) and work_of(a.song.path) == q.work
            for (a, _), q in zip(results, rooms, strict=True)
        ]
        unknown = [ms for _, ms in costs(daemon, bench.clips("stranger")[::80])]
        seeds = iter(range(1, 10_000, 7))
        lists = typical_ms(
            lambda: [
                daemon.client.playlist(s, recipe=Recipe(m))
                for s in [next(seeds)]
                for m in ("dom", "stm", "apm")
            ],
            50,
        )
        status, own = daemon.client.status(), Path(f"/proc/{daemon.process.pid}/status").read_text()
        # Count the mapped index as if all of it were in memory.
        memory = 1024 * int(re.search(r"RssAnon:\s*(\d+)", own)[1]) + sum(
            f.stat().st_size for f in daemon.store.glob("cache/*/*.npy")
        )
        newcomer = next(bench.corpus.glob("strangers/*/*"))
        adding = seconds(daemon.client.add, newcomer, clock=partial(cpu_seconds, daemon))
        daemon.client.remove(newcomer)
    table(
        ["100,000 songs", ""],
        ["Bytes of memory per second of audio", memory / status.hours / 3600],
        ["Seconds from a restart to ready", restart],
        ["Room queries: % right", 100.0 * mean(right)],
        ["Room queries: median CPU ms", median(ms for _, ms in results)],
        ["Unknown songs: median CPU ms", median(unknown)],
        ["The three playlists, through the client: median ms", lists],
        ["Adding one song: the daemon's CPU ms", 1000 * adding],
    )
