"""A query: listen, look at the library now and then, and stop as soon as one song stands out."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.match import pyramid
from tunehound.index.match.calibration import confidence
from tunehound.index.match.ear import STRETCH, Ear
from tunehound.index.match.index import Index
from tunehound.index.match.pace import UTMOST, Effort, Pace
from tunehound.index.match.points import CELL_HZ
from tunehound.index.match.search import Search, Standing
from tunehound.index.settings import ANALYSIS, THRESHOLD
from tunehound.index.song import Reason

SOUND_FRAMES = 39 * STRETCH  # 10 s of sound, after which a query ends
_FIRST_LOOK = 4 * STRETCH
_SHORTEST = 2 * STRETCH  # frames of sound in the shortest query that is looked up
_EAGER_FRAMES = 16 * STRETCH  # until then there is a look after every stretch, then every other
_TIED_STRETCHES = 8  # between looks, while versions or repeats are tied: they mostly stay so
_REPEAT_FRAMES = 8 * STRETCH  # of sound, before which a tie between repeats is worth a wait
_NEARLY = 1.5  # while the true speed gives this match sum, no other is tried
_SPAN_FRAMES = 3 * SOUND_FRAMES  # of sound and the silences within it
_LONGEST_SILENCE_SECONDS = 900


class Named(NamedTuple):
    recording: int
    offset: float  # the time in the recording at the time `at` in the stream
    at: float
    heard: float
    match_sum: float
    confidence: float
    speed: float
    early: bool
    alternatives: tuple[int, ...]


class Unnamed(NamedTuple):
    at: float
    heard: float
    reason: Reason


Verdict = Named | Unnamed


def named(standing: Standing, offset: float, at: float, heard: float, *, early: bool) -> Named:
    sums = standing.match_sum, confidence(standing.match_sum)
    return Named(standing.recording, offset, at, heard, *sums, standing.speed, early, standing.tied)


class Query:
    """If `live`, someone is waiting, so silence counts toward the 10 s. Otherwise it does not."""

    def __init__(self, *, live: bool) -> None:
        self._live, self._ear, self._pace = live, Ear(), Pace()
        self._search: Search | None = None
        self._standing: Standing | None = None
        self._over = False
        self.looks: list[tuple[float, float]] = []  # seconds heard, and the match sum then

    @property
    def heard(self) -> float:
        return self._ear.seconds

    @property
    def match_sum(self) -> float:
        return self._standing.match_sum if self._standing else 0.0

    def feed(self, samples: Floats, index: Index, *, last: bool = False) -> list[Verdict]:
        """Take mono samples; return the verdict, the one time that they bring it."""
        if self._over:
            return []
        self._ear.take(samples)
        verdict = Unnamed(0, 0, "empty_library") if index.is_empty else self._listen(index, last)
        self._over = verdict is not None
        return [verdict] if verdict else []

    def marked_atoms(self) -> list[tuple[float, float, bool]]:
        """Return each atom's seconds and Hz, and whether it meets one of the leading song's."""
        points, audible = self._ear.excerpt()
        shared = np.zeros(len(points), bool)
        if best := self._standing:
            shared = pyramid.shared(points, audible, best.place)
        seconds = (points["frame"] + self._ear.first) * ANALYSIS.frame_seconds
        hz = points["pitch"] * CELL_HZ
        return list(zip(seconds.tolist(), hz.tolist(), shared.tolist(), strict=True))

    def _listen(self, index: Index, last: bool) -> Verdict | None:
        ear = self._ear
        while ear.advance(self._stretches_to_next_look()):
            self._skip_silence()
            if self._time_is_up():
                return self._conclude(index)
            if ear.audible[-STRETCH:].any() and ear.audible.sum() > _FIRST_LOOK - STRETCH:
                best = self._look(index, final=False)
                if best and best.match_sum > THRESHOLD and not self._is_tied(best):
                    return self._name(best, early=True)
        if last:
            ear.finish()
            self._skip_silence()
            return self._conclude(index)
        return None

    def _is_tied(self, best: Standing) -> bool:
        return bool(best.tied or (best.repeated and self._ear.audible.sum() < _REPEAT_FRAMES))

    def _stretches_to_next_look(self) -> int:
        sound = int(self._ear.audible.sum())
        if not self._ear.frames:
            return _FIRST_LOOK // STRETCH
        step = _TIED_STRETCHES if self.match_sum > THRESHOLD else 1 + (sound >= _EAGER_FRAMES)
        return max(1, min(step, (SOUND_FRAMES - sound) // STRETCH))

    def _skip_silence(self) -> None:
        ear = self._ear
        ear.forget(ear.first + int(ear.audible.argmax()) if ear.audible.any() else ear.frames)

    def _time_is_up(self) -> bool:
        ear = self._ear
        if not len(ear.audible):
            return (
                ear.frames >= SOUND_FRAMES if self._live else ear.seconds > _LONGEST_SILENCE_SECONDS
            )
        counted = len(ear.audible) if self._live else ear.audible.sum()
        return bool(counted >= SOUND_FRAMES or len(ear.audible) >= _SPAN_FRAMES)

    def _look(self, index: Index, *, final: bool) -> Standing | None:
        self._search = self._search or Search(index)
        self._standing = best = self._search.look(self._ear.excerpt(), self._effort(index, final))
        if best and best.match_sum > THRESHOLD:
            self._standing = self._search.refined(best)
        self.looks.append((self.heard, self.match_sum))
        return self._standing

    def _effort(self, index: Index, final: bool) -> Effort | None:
        if self.match_sum > THRESHOLD:
            return None  # the tied places have been found, and need only be told apart
        if final:
            return UTMOST
        sound, best = int(self._ear.audible.sum()), self._standing
        effort = self._pace.effort(index, sound, sound)
        nearly = best and best.speed == 1 and best.match_sum > _NEARLY
        return effort._replace(altered=False) if nearly else effort

    def _conclude(self, index: Index) -> Verdict:
        if self._ear.audible.sum() < _SHORTEST:
            short = (self._ear.audible.any() and self.heard < 10) or self._ear.frames < _SHORTEST
            return Unnamed(0, self.heard, "too_short" if short else "silence")
        best = self._look(index, final=True)
        if best and best.match_sum > THRESHOLD:
            return self._name(best, early=False)
        return Unnamed(0, self.heard, "unknown")

    def _name(self, best: Standing, *, early: bool) -> Named:
        skipped = self._ear.first * ANALYSIS.frame_seconds * best.speed
        return named(best, best.offset - skipped, 0, self.heard, early=early)
