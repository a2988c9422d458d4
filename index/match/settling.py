"""Once a song has been named: the speed, the pitch and the repeat within it that fit best."""

import numpy as np

from tunehound.index.match import evidence
from tunehound.index.match.candidates import SPEEDS, Candidates
from tunehound.index.match.places import UNCHANGED, Place, Warp
from tunehound.index.match.surface import Surface
from tunehound.index.match.tuning import TUNING

_SAME_FRAMES = 3  # starts this close are one repeat


def settle(place: Place, heard: Surface, candidates: Candidates) -> tuple[Place, bool]:
    """Return the best place in the same song, and whether to listen on before trusting it."""
    frames = heard.audible.sum()
    place = _simplest_warp(place, heard)
    place, repeated = _best_repeat(place, heard, candidates)
    # A pitch is exact at once, but a speed shows only as the seconds add up.
    timed = place.warp.speed != place.warp.pitch
    doubtful = (repeated and frames < TUNING.repeat_frames) or (timed and frames < TUNING.speed_frames)
    return place, bool(doubtful)


def _simplest_warp(place: Place, heard: Surface) -> Place:
    """Find the best warp. Then prefer none, a turntable's, key lock, or a key shift, in turn."""
    middle = len(heard.audible) / 2
    warps = [place.warp, *(Warp(speed, place.warp.pitch) for speed in SPEEDS.tolist())]
    free = _best(place, warps, np.ones(len(warps)), heard).records()
    evidence.climb(heard, place.timeline, free, middle)
    place = Place.of(place.timeline, free[0])
    speed, pitch = place.warp
    warps = [UNCHANGED, Warp(pitch, pitch), Warp(speed, 1), Warp(1, pitch), place.warp]
    return _best(place, warps, np.array(TUNING.simplicity), heard)


def _best(place: Place, warps: list[Warp], favours: np.ndarray, heard: Surface) -> Place:
    """Try warps about the middle of the query."""
    tried = place.records(len(warps))
    tried["speed"], tried["pitch"] = np.transpose(warps)
    tried["start"] += len(heard.audible) / 2 * (place.warp.speed - tried["speed"])
    scores = evidence.weigh(heard, place.timeline, tried)
    return Place.of(place.timeline, tried[(scores * favours).argmax()])


def _best_repeat(place: Place, heard: Surface, candidates: Candidates) -> tuple[Place, bool]:
    repeats = candidates.repeats(place)
    scores = evidence.weigh(heard, place.timeline, repeats)
    # Evidence grows with the song's points there; a busier repeat does not fit better for that.
    fits = scores / (1 + evidence.count(heard.audible, place.timeline, repeats)) ** 0.25
    chosen = Place.of(place.timeline, repeats[fits.argmax()])
    elsewhere = fits[abs(repeats["start"] - chosen.start) > _SAME_FRAMES]
    return chosen, bool((elsewhere > TUNING.repeat * fits.max()).any())
