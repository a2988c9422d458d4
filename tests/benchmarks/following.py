"""`identify --follow` in a room: on a mix of known songs and strangers, and on strangers alone."""

import numpy as np
import soundfile

from bench import table
from channels import level, through
from corpus import RATE, decode, work_of

SONGS, FADE = 30, 3 * RATE


def events(daemon, path, stretches, random):
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for stretch in stretches:
            file.write(through("room", stretch, random) / 10)
    return daemon.run("identify", "--follow", "--no-playlists", "--json", path).json("match")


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
    delays, false, hours, path = [], 0, 0, bench.work / "stream.wav"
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
            false += len(events(daemon, path, map(decode, strangers), random))
            hours += soundfile.info(path).duration / 3600
    table(
        ["Following", ""],
        [
            "Songs announced once, within 8 s",
            f"{sum(0 < delay <= 8 for delay in delays)} of {len(delays)}",
        ],
        ["Median seconds from the start of the crossfade", float(np.median(delays))],
        ["False events among strangers", f"{false} in {hours:.1f} hours"],
    )
