"""A query: listen, look at the library now and then, and stop as soon as one song stands out."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.match import evidence, pyramid
from tunehound.index.match.calibration import confidence
from tunehound.index.match.excerpts import STRETCH, QueryAudio
from tunehound.index.match.index import Index
from tunehound.index.match.pace import UTMOST, Effort, Pace
from tunehound.index.match.places import UNCHANGED, Warp
from tunehound.index.match.points import CELL_HZ
from tunehound.index.match.search import Search, Standing
from tunehound.index.match.tuning import TUNING
from tunehound.index.settings import ANALYSIS, THRESHOLD
from tunehound.index.song import Reason, RecordingId

SOUND_FRAMES = 39 * STRETCH  # 10 s of sound, after which a query ends
_FIRST_LOOK = 4 * STRETCH
_SHORTEST = 2 * STRETCH  # frames of sound in the shortest query that is looked up
_EAGER_FRAMES = 16 * STRETCH  # until then there is a look after every stretch, then every other
_DOUBTFUL_STRETCHES = 2, 6  # between looks after a pass: a doubt is soon over, or mostly stays
_SPAN_FRAMES = 3 * SOUND_FRAMES  # of sound and the silences within it
_LONGEST_SILENCE_SECONDS = 900


class Named(NamedTuple):
    """A match, with times in seconds."""

    recording: RecordingId
    offset: float  # the time in the recording at the time `at` in the stream
    at: float
    heard: float
    match_sum: float
    confidence: float
    warp: Warp
    early: bool
    alternatives: tuple[RecordingId, ...]


class Unnamed(NamedTuple):
    at: float
    heard: float
    reason: Reason


Verdict = Named | Unnamed


def named(standing: Standing, offset: float, at: float, heard: float, *, early: bool) -> Named:
    sums = standing.match_sum, confidence(standing.match_sum)
    fit, others = standing.fit, tuple(other.recording for other in standing.tied)
    return Named(fit.recording, offset, at, heard, *sums, fit.place.warp, early, others)


class Query:
    """If `live`, someone is waiting, so silence counts toward the 10 s. Otherwise it does not.

    It starts easy, with the pyramid alone. Once that has failed it is hard: it adds the dense
    surface, and in time the search at other speeds and pitches.
    """

    def __init__(self, *, live: bool) -> None:
        self._live, self._audio, self._pace = live, QueryAudio(), Pace()
        self._search: Search | None = None
        self._standing: Standing | None = None
        self._ended = self._concluding = self._over = self.is_hard = False
        self.looks: list[tuple[float, float]] = []  # seconds heard, and the match sum then

    @property
    def heard(self) -> float:
        return self._audio.seconds

    @property
    def match_sum(self) -> float:
        return self._standing.match_sum if self._standing else 0.0

    def feed(
        self, samples: Floats, index: Index, *, last: bool = False, while_easy: bool = False
    ) -> list[Verdict]:
        """Take mono samples; return the verdict, the one time that they bring it.

        If `while_easy`, leave the rest of the work to the next call as soon as it is hard.
        """
        if self._over:
            return []
        self._audio.take(samples)
        self._ended |= last
        verdict = (
            self._listen(index, while_easy) if index.recordings else Unnamed(0, 0, "empty_library")
        )
        self._over = verdict is not None
        return [verdict] if verdict else []

    def marked_atoms(self) -> list[tuple[float, float, bool]]:
        """Return each atom's seconds and Hz, and whether it meets one of the leading song's."""
        points, audible, _ = self._audio.excerpt()
        shared = np.zeros(len(points), bool)
        if best := self._standing:
            frames, cells, _ = evidence.placed(best.fit.place, audible)
            shared = pyramid.shared(points, frames, cells)
        seconds = (points["frame"] + self._audio.first) * ANALYSIS.frame_seconds
        hz = points["pitch"] * CELL_HZ
        return list(zip(seconds.tolist(), hz.tolist(), shared.tolist(), strict=True))

    def _listen(self, index: Index, while_easy: bool) -> Verdict | None:
        audio = self._audio
        while not (while_easy and self.is_hard):
            if self._concluding:
                return self._conclude(index)
            advanced = audio.advance(self._stretches_to_next_look())
            if not advanced and not self._ended:
                break
            if not advanced:
                audio.finish()
            self._skip_silence()
            if not advanced or self._time_is_up():
                self._concluding = True
                self.is_hard |= self.match_sum <= THRESHOLD
            elif audio.audible[-STRETCH:].any() and self._sound > _FIRST_LOOK - STRETCH:
                best = self._look(index, self._effort(index))
                if best and not best.tied and not best.doubtful:
                    return self._name(best, early=True)
        return None

    @property
    def _sound(self) -> int:
        """Frames of it."""
        return int(np.count_nonzero(self._audio.audible))

    def _stretches_to_next_look(self) -> int:
        if not self._audio.frames:
            return _FIRST_LOOK // STRETCH
        step = 1 + (self._sound >= _EAGER_FRAMES)
        if self.match_sum > THRESHOLD:
            step = _DOUBTFUL_STRETCHES[len(self.looks) > 1]
        return max(1, min(step, (SOUND_FRAMES - self._sound) // STRETCH))

    def _skip_silence(self) -> None:
        audio, audible = self._audio, self._audio.audible
        audio.forget(audio.first + int(audible.argmax()) if audible.any() else audio.frames)

    def _time_is_up(self) -> bool:
        audio = self._audio
        if len(audio.audible):
            counted = len(audio.audible) if self._live else self._sound
            return counted >= SOUND_FRAMES or len(audio.audible) >= _SPAN_FRAMES
        return audio.frames >= SOUND_FRAMES if self._live else self.heard > _LONGEST_SILENCE_SECONDS

    def _look(self, index: Index, effort: Effort) -> Standing | None:
        """Return the leader if it passes."""
        if not self._search and not any(effort):
            return None
        self._search = self._search or Search(index)
        best = self._search.look(self._audio.excerpt(dense=self.is_hard), effort)
        if best and best.match_sum > THRESHOLD:
            best = self._search.settled(best)
        self._standing, passed = best, best if best and best.match_sum > THRESHOLD else None
        hopeful = self.match_sum > TUNING.hopeful and self._sound < TUNING.hopeful_frames
        self.is_hard |= passed.fit.place.warp != UNCHANGED if passed else not hopeful
        self.looks.append((self.heard, self.match_sum))
        return passed

    def _effort(self, index: Index) -> Effort:
        best = self._standing
        if best and best.match_sum > THRESHOLD:  # the places are found, and need only be told apart
            return Effort()
        if self._concluding:
            return UTMOST
        effort = self._pace.effort(index, self._sound)
        if self._sound > SOUND_FRAMES / TUNING.last_factor:  # the last look will do all this anyway
            return Effort(effort.shortlist)
        nearly = best and best.fit.place.warp == UNCHANGED and best.match_sum > TUNING.nearly
        return effort._replace(changed=False) if nearly or not self.is_hard else effort

    def _conclude(self, index: Index) -> Verdict:
        if self._sound < _SHORTEST:
            short = (self._sound and self.heard < 10) or self._audio.frames < _SHORTEST
            return Unnamed(0, self.heard, "too_short" if short else "silence")
        best = self._look(index, self._effort(index))
        return self._name(best, early=False) if best else Unnamed(0, self.heard, "unknown")

    def _name(self, best: Standing, *, early: bool) -> Named:
        skipped = self._audio.first * ANALYSIS.frame_seconds * best.fit.place.warp.speed
        return named(best, best.fit.offset - skipped, 0, self.heard, early=early)
