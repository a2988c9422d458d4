"""Following an endless stream, in constant memory, and saying when its song changes or stops.

Endless listening has endless chances to be wrong. So a song is announced only once one excerpt
has put it forward, and another that shares no audio with the first has named it.
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.match import evidence, pyramid
from tunehound.index.match.excerpts import Excerpt, QueryAudio
from tunehound.index.match.index import Index
from tunehound.index.match.pace import Pace
from tunehound.index.match.query import Unnamed, Verdict, named
from tunehound.index.match.search import Search, Standing
from tunehound.index.match.tuning import SECOND
from tunehound.index.settings import ANALYSIS, THRESHOLD
from tunehound.index.song import Reason

_STEP = 2  # stretches from one look to the next
# Excerpts take these lengths in turn: short ones soon hold only a new song, long ones beat noise.
_LENGTHS = tuple(seconds * SECOND for seconds in (2, 3, 2, 4, 2, 3, 2, 8))
_SIGHTING = 1.5  # the match sum at which a first excerpt puts a song forward
_CONFIRM_SECONDS = 9  # within which a second must name it,
_CONFIRM_FRAMES = 2 * SECOND  # and be this long: songs often share a shorter sample
_TIED_FRAMES = 3 * SECOND  # or this long, for versions to come apart
_DRIFT_SECONDS = 0.3  # a second excerpt that is further from where the first one leads
_ELSEWHERE = 2.4  # is another repeat, or only sounds alike; so it needs this match sum
_HOLD = 1.3  # the match sum that is enough for the song that is already playing
_STOP_SECONDS = {"unknown": 12, "silence": 5}  # without the song, before it counts as stopped
_INTERLUDE_SECONDS = 6  # between two songs, that are a stop and not only a change


class _Sighting(NamedTuple):
    recording: int
    origin: float  # times in the stream: of the song's very beginning, had all of it played,
    first: float  # and of the first and last that was heard of it
    last: float


class Follower:
    """Takes a stream of mono samples, and looks at its last few seconds twice a second."""

    is_hard = True  # as a query is once it needs the dense surface

    def __init__(self) -> None:
        self._audio, self._pace, self._lengths = QueryAudio(), Pace(), cycle(_LENGTHS)
        self._playing: _Sighting | None = None
        self._unconfirmed: _Sighting | None = None
        self.match_sum = 0.0

    @property
    def heard(self) -> float:
        return self._audio.seconds

    def feed(self, samples: Floats, index: Index, *, last: bool = False) -> list[Verdict]:
        """Take mono samples; return a Named for each new song, and an Unnamed for each stop."""
        self._audio.take(samples)
        events = []
        while self._audio.advance(_STEP):
            self._audio.forget(self._audio.frames - max(_LENGTHS))
            if len(self._audio.audible) >= SECOND:
                events += self._look(index)
            events += self._stop(self.heard, _STOP_SECONDS[self._absence()])
        return events + (self._stop(self.heard, _INTERLUDE_SECONDS) if last else [])

    def _look(self, index: Index) -> list[Verdict]:
        audio, search, best = self._audio, Search(index), None
        since = max(audio.first, audio.frames - next(self._lengths))
        excerpt = audio.excerpt(since, dense=True)
        if excerpt.audible[-SECOND:].sum() >= SECOND / 2 and index.recordings:
            best = search.look(
                excerpt, self._pace.effort(index, audio.frames, audio.frames - since)
            )
        self.match_sum = best.match_sum if best else 0.0
        if not best or best.match_sum <= _HOLD:
            return []
        leaders = [fit.recording for fit in (best.fit, *best.tied)]
        if self._playing and self._playing.recording in leaders:
            self._playing, self._unconfirmed = self._playing._replace(last=self.heard), None
            audio.forget(audio.frames)
            return []
        if best.match_sum <= _SIGHTING:
            return []
        best, began = search.settled(best), since * ANALYSIS.frame_seconds
        origin, earlier = began - best.fit.offset / best.fit.place.warp.speed, self._unconfirmed
        if (
            earlier
            and earlier.recording in leaders
            and self.heard < earlier.last + _CONFIRM_SECONDS
        ):
            bound = THRESHOLD if abs(origin - earlier.origin) < _DRIFT_SECONDS else _ELSEWHERE
            least = _TIED_FRAMES if best.tied else _CONFIRM_FRAMES
            if best.match_sum <= bound or audio.frames - since < least:
                return []
            # If the song began within the first excerpt, its own clock says exactly when.
            events = self._announce(best, origin, max(earlier.first, origin))
        else:
            onset, events = began + _onset(excerpt, best), []
            self._unconfirmed = _Sighting(best.fit.recording, origin, onset, self.heard)
        audio.forget(audio.frames)
        return events

    def _announce(self, best: Standing, origin: float, at: float) -> list[Verdict]:
        stop = self._stop(at, _INTERLUDE_SECONDS)
        self._playing, self._unconfirmed = (
            _Sighting(best.fit.recording, origin, at, self.heard),
            None,
        )
        return [
            *stop,
            named(best, (at - origin) * best.fit.place.warp.speed, at, self.heard, early=True),
        ]

    def _stop(self, now: float, patience: float) -> list[Verdict]:
        if not self._playing or now - self._playing.last < patience:
            return []
        at, self._playing = self._playing.last, None
        return [Unnamed(at, self.heard, self._absence())]

    def _absence(self) -> Reason:
        lately = self._audio.audible[-4 * SECOND :]
        return "silence" if len(lately) and not lately.any() else "unknown"


def _onset(excerpt: Excerpt, best: Standing) -> float:
    """Return the seconds into an excerpt at which its points begin to meet the song's."""
    frames, cells, _ = evidence.placed(best.fit.place, excerpt.audible)
    shared = pyramid.shared(excerpt.points, frames, cells)
    by_frame = np.bincount(excerpt.points["frame"][shared], minlength=len(excerpt.audible))
    surplus = np.cumsum(by_frame - 0.6 * by_frame[-SECOND:].mean())
    return float(surplus.argmin()) * ANALYSIS.frame_seconds
