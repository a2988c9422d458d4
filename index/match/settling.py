"""Once a song has been named: the speed, the pitch and the repeat within it that fit best."""

from typing import NamedTuple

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


class Settled(NamedTuple):
    place: Place
    doubtful: bool  # a little more sound may change its offset or its speed
    likeness: float  # how well the best other place in the song fits, as a share
    repeats: Records  # the other places that fit nearly as well


def settle(place: Place, heard: Surface, candidates: Candidates, *, clear: bool) -> Settled:
    """Find the best place in the same song. `clear` is whether the pyramid alone found it.

    A pitch is exact at once, but a speed shows only as the seconds add up.
    """
    frames = np.count_nonzero(heard.audible)
    speed, pitch = place.warp
    speeds = np.concatenate([SPEEDS, speed * _NUDGES])
    pitches = np.concatenate([np.full(len(SPEEDS), pitch), pitch * _NUDGES])
    tried, scores = _try(place, speeds, pitches, heard)
    by_speed, by_nudge = np.split(scores, [len(SPEEDS)])
    in_tune = by_nudge.max() < by_nudge[TUNING.nudges] + TUNING.simplicity[0]
    if place.warp != UNCHANGED or frames >= TUNING.steady_frames or not in_tune:
        place = _simplest_warp(Place.of(place.timeline, tried[scores.argmax()]), heard)
    speed, pitch = place.warp
    slack = TUNING.lean * (SECOND / frames) ** 0.5 * (1 if clear else TUNING.noisy_lean)
    unsure = speed != pitch or abs(_centre(by_speed) - np.log(speed)) > slack
    repeats, fits = _repeats(place, heard, candidates)
    place = Place.of(place.timeline, repeats[fits.argmax()])
    shares = (abs(repeats["start"] - place.start) > _SAME_FRAMES) * fits / max(fits.max(), 1e-9)
    likeness = float(shares.max())
    repeated = clear and likeness > TUNING.repeat and frames < TUNING.repeat_frames
    doubtful = bool((unsure and frames < TUNING.speed_frames) or repeated)
    return Settled(place, doubtful, likeness, repeats[shares > TUNING.tie])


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
    return Place.of(place.timeline, tried[(scores + TUNING.simplicity).argmax()])


def _try(
    place: Place, speeds: np.ndarray, pitches: ArrayLike, heard: Surface
) -> tuple[Records, Floats]:
    """Weigh other warps about the middle of the query."""
    tried = place.records().repeat(len(speeds))
    tried["speed"], tried["pitch"] = speeds, pitches
    tried["start"] += len(heard.audible) / 2 * (place.warp.speed - speeds)
    return tried, evidence.weigh(heard, place.timeline, tried)


def _repeats(place: Place, heard: Surface, candidates: Candidates) -> tuple[Records, Floats]:
    repeats = candidates.repeats(place)
    scores = evidence.weigh(heard, place.timeline, repeats)
    # Evidence grows with the song's points there; a busier repeat does not fit better for that.
    return repeats, scores / (1 + evidence.count(heard.audible, place.timeline, repeats)) ** 0.25
