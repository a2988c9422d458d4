"""Once a song has been named: the speed, the pitch and the repeat within it that fit best."""

import numpy as np
from numpy.typing import ArrayLike

from tunehound.index.arrays import Floats, Records
from tunehound.index.match import evidence
from tunehound.index.match.candidates import SPEEDS, Candidates
from tunehound.index.match.places import UNCHANGED, Place
from tunehound.index.match.surface import Surface
from tunehound.index.match.tuning import SECOND, TUNING

_NUDGES = 1 + TUNING.pitch_step / 2 * np.arange(-TUNING.nudges, TUNING.nudges + 1)
_SAME_FRAMES = 3  # starts this close are one repeat


def settle(place: Place, heard: Surface, candidates: Candidates) -> tuple[Place, bool]:
    """Return the best place in the same song, and whether to listen on before trusting it.

    A pitch is exact at once, but a speed shows only as the seconds add up.
    """
    frames = np.count_nonzero(heard.audible)
    speed, pitch = place.warp
    speeds = np.concatenate([SPEEDS, speed * _NUDGES])
    pitches = np.concatenate([np.full(len(SPEEDS), pitch), pitch * _NUDGES])
    tried, scores = _try(place, speeds, pitches, heard)
    by_speed, by_nudge = np.split(scores, [len(SPEEDS)])
    in_tune = by_nudge.max() < TUNING.simplicity[0] * by_nudge[TUNING.nudges]
    if place.warp != UNCHANGED or frames >= TUNING.steady_frames or not in_tune:
        place = _simplest_warp(Place.of(place.timeline, tried[scores.argmax()]), heard)
    speed, pitch = place.warp
    leaning = abs(_centre(by_speed) - np.log(speed)) > TUNING.lean * (SECOND / frames) ** 0.5
    unsure = (speed != pitch or leaning) and frames < TUNING.speed_frames
    place, repeated = _best_repeat(place, heard, candidates)
    return place, bool(unsure or (repeated and frames < TUNING.repeat_frames))


def _centre(scores: Floats) -> float:
    """Return the mean logarithm of the best of SPEEDS."""
    weights = scores.clip(1e-3) ** TUNING.lean_power
    return float(weights @ np.log(SPEEDS) / weights.sum())


def _simplest_warp(place: Place, heard: Surface) -> Place:
    """Find the best warp. Then prefer none, a turntable's, key lock, or a key shift, in turn."""
    free = place.records()
    evidence.climb(heard, place.timeline, free, len(heard.audible) / 2)
    place = Place.of(place.timeline, free[0])
    speed, pitch = place.warp
    tried, scores = _try(
        place, np.array([1, pitch, speed, 1, speed]), [1, pitch, 1, pitch, pitch], heard
    )
    return Place.of(place.timeline, tried[(scores * TUNING.simplicity).argmax()])


def _try(
    place: Place, speeds: np.ndarray, pitches: ArrayLike, heard: Surface
) -> tuple[Records, Floats]:
    """Weigh other warps about the middle of the query."""
    tried = place.records().repeat(len(speeds))
    tried["speed"], tried["pitch"] = speeds, pitches
    tried["start"] += len(heard.audible) / 2 * (place.warp.speed - speeds)
    return tried, evidence.weigh(heard, place.timeline, tried)


def _best_repeat(place: Place, heard: Surface, candidates: Candidates) -> tuple[Place, bool]:
    repeats = candidates.repeats(place)
    scores = evidence.weigh(heard, place.timeline, repeats)
    # Evidence grows with the song's points there; a busier repeat does not fit better for that.
    fits = scores / (1 + evidence.count(heard.audible, place.timeline, repeats)) ** 0.25
    chosen = Place.of(place.timeline, repeats[fits.argmax()])
    elsewhere = fits[abs(repeats["start"] - chosen.start) > _SAME_FRAMES]
    return chosen, bool((elsewhere > TUNING.repeat * fits.max()).any())
