"""DJ sets and radio shows made of sung music, a fifth of it unknown, and what is true of each."""

from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

from channels import level, piped, voice
from corpus import RATE, decode, work_of
from scenes import in_scene

SONGS, UNKNOWN_EVERY = 30, 5
MOST_CHANGE, MOST_DRIFT = 0.12, 0.03
TALK_DB = 15
BASS_CUT = butter(4, 250, "highpass", fs=RATE, output="sos")


class Span(NamedTuple):
    """A song in a mix, from where it comes in to where it is gone."""

    work: str | None  # None if the library lacks it
    start: float
    end: float
    leads: tuple[float, float]  # when it is the louder song


def running_order(bench, random):
    """Yield each song's work and audio. Songs that share audio with another are left out."""
    paths = sorted(bench.corpus.glob("*/*/*"))
    works = [work_of(path) for path in paths]
    alone = [path for path, work in zip(paths, works, strict=True) if works.count(work) == 1]
    known, unknown = (
        iter(
            random.permutation(
                [p for p in alone if p.parts[-3] == side and p.parts[-2] != "classical"]
            )
        )
        for side in ("library", "strangers")
    )
    for number in range(SONGS):
        is_known = number % UNKNOWN_EVERY != 2
        path = next(known if is_known else unknown)
        yield work_of(path) if is_known else None, level(decode(path))


def dj_set(bench, random):
    """Fades of 5 to 20 s, in which the quieter song has no bass."""
    whole, spans, fade_in = np.zeros(0), [], 0
    for work, song in running_order(bench, random):
        song = drifting(song[random.integers(5 * RATE) : -random.integers(1, 3 * RATE)], random)
        fade_out = min(round(random.uniform(5, 20) * RATE), len(song) // 3)
        song[:fade_in] = faded_in(song[:fade_in])
        song[-fade_out:] = faded_in(song[-fade_out:], backward=True)
        first = len(whole) - fade_in
        whole = np.pad(whole, (0, max(0, len(song) - fade_in)))
        whole[first : first + len(song)] += song
        start, end = first / RATE, (first + len(song)) / RATE
        spans.append(
            Span(work, start, end, (start + fade_in / 2 / RATE, end - fade_out / 2 / RATE))
        )
        fade_in = fade_out
    return whole, spans


def drifting(song, random):
    """Play it at a speed that drifts; half the time with key lock, which acts a piece at a time."""
    first = 1 + random.uniform(-MOST_CHANGE, MOST_CHANGE)
    last = np.clip(
        first + random.uniform(-MOST_DRIFT, MOST_DRIFT), 1 - MOST_CHANGE, 1 + MOST_CHANGE
    )
    speeds = np.linspace(first, last, int(2 * len(song) / (first + last)))
    if random.random() < 0.5:
        fine = soxr.resample(song, 1, 4)
        return np.interp(4 * np.cumsum(speeds), np.arange(len(fine)), fine)
    seconds = range(0, len(song) // RATE, 2)
    steps = (f"{t} rubberband tempo {first + (last - first) * t / seconds.stop}" for t in seconds)
    return level(piped(song, f"-af \"asendcmd='{';'.join(steps)}',rubberband={first}\" -f wav"))


def faded_in(part, *, backward=False):
    """At constant power, with the bass cut while it is the quieter."""
    ramp = np.linspace(0, 1, len(part))[:: -1 if backward else 1]
    return np.where(ramp < 0.5, sosfilt(BASS_CUT, part) if len(part) else part, part) * ramp**0.5


def set_in_pub(bench, random):
    whole, spans = dj_set(bench, random)
    return in_scene("pub", whole, bench.corpus.parent, random), spans


def radio(bench, random):
    """Songs end to end. A third of each is talked over, at its start, its end or in between."""
    parts, spans = [], []
    for work, song in running_order(bench, random):
        song = song[: round(random.uniform(0.8, 1) * len(song))]
        length = len(song) // 3
        first = random.choice([0, 0, len(song) - length, random.integers(len(song) - length)])
        talk = np.resize(voice(int(random.integers(16))), length)
        song[first : first + length] = song[first : first + length] / 10 ** (TALK_DB / 20) + talk
        start = sum(map(len, parts)) / RATE
        times = start, start + len(song) / RATE
        spans.append(Span(work, *times, times))
        parts.append(song)
    return np.concatenate(parts), spans


KINDS = {"DJ sets": dj_set, "The same in the pub": set_in_pub, "Radio": radio}


def score(spans, plays):
    """Take plays as (work, start, end). Return counts that add up over mixes.

    A second is right if the louder song is listed for it, and no song that is not playing.
    """
    time = np.arange(0, spans[-1].end, 0.1)

    def during(start, end):
        return (start <= time) & (time < end)

    def any_of(stretches):
        return sum((during(*stretch) for stretch in stretches), 0 * time) > 0

    known = [span for span in spans if span.work]
    wrong = any_of([])
    for work, *times in plays:
        wrong |= during(*times) & ~any_of(span[1:3] for span in known if span.work == work)
    right, errors = 0, []
    for span in known:
        own = [times for work, *times in plays if work == span.work]
        right += (during(*span.leads) & any_of(own) & ~wrong).sum()
        errors += [own[0][0] - span.start, own[-1][1] - span.end] if own else [np.inf] * 2
    unknown = ~any_of(span[1:3] for span in known)
    return np.array(
        [
            [right, any_of(span.leads for span in known).sum()],
            [(unknown & ~any_of(play[1:] for play in plays)).sum(), unknown.sum()],
            [len(plays), len(known)],
            [(np.abs(errors) <= 2).sum(), len(errors)],
        ]
    )
