"""Following an endless stream, in constant memory, and saying when its song changes or stops.

Endless listening has endless chances to be wrong. So a song is announced only once two excerpts
that share no audio have each named it.
"""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.match import pyramid
from tunehound.index.match.ear import STRETCH, Ear, Excerpt
from tunehound.index.match.index import Index
from tunehound.index.match.pace import Pace
from tunehound.index.match.query import Unnamed, Verdict, named
from tunehound.index.match.search import Search, Standing
from tunehound.index.settings import ANALYSIS, THRESHOLD

_STEP = 4  # stretches from one look to the next: a second
_LONGEST = 32 * STRETCH  # frames in an excerpt, which starts where the last name was found
_TIED_FRAMES = 16 * STRETCH  # versions get this long to come apart
_HOLD = 1.4  # the match sum that is enough for the song that is already playing
_CONFIRM_SECONDS = 12  # within which the second excerpt must agree
_STOP_SECONDS = {"unknown": 12, "silence": 5}  # without the song, before it counts as stopped
_INTERLUDE_SECONDS = 6  # between two songs, that are a stop and not only a change


class _Sighting(NamedTuple):
    recording: int
    first: float  # times in the stream
    last: float


class Follower:
    def __init__(self) -> None:
        self._ear, self._pace = Ear(), Pace()
        self._playing: _Sighting | None = None
        self._unconfirmed: _Sighting | None = None
        self.match_sum = 0.0

    @property
    def heard(self) -> float:
        return self._ear.seconds

    def feed(self, samples: Floats, index: Index, *, last: bool = False) -> list[Verdict]:
        """Take mono samples; return a Named for each new song, and an Unnamed for each stop."""
        self._ear.take(samples)
        events = []
        while self._ear.advance(_STEP):
            self._ear.forget(self._ear.frames - _LONGEST)
            events += self._look(index)
            quiet = not self._ear.audible[-4 * _STEP * STRETCH :].any()
            events += self._stop(self.heard, _STOP_SECONDS["silence" if quiet else "unknown"])
        return events + (self._stop(self.heard, _INTERLUDE_SECONDS) if last else [])

    def _look(self, index: Index) -> list[Verdict]:
        ear, best = self._ear, None
        excerpt, search = ear.excerpt(), Search(index)
        if excerpt.audible[-_STEP * STRETCH :].sum() >= 2 * STRETCH and not index.is_empty:
            best = search.look(excerpt, self._pace.effort(index, ear.frames, len(ear.audible)))
        self.match_sum = best.match_sum if best else 0.0
        if not best:
            return []
        leaders = best.recording, *best.tied
        if self._playing and self._playing.recording in leaders and best.match_sum > _HOLD:
            self._playing, self._unconfirmed = self._playing._replace(last=self.heard), None
            ear.forget(ear.frames)
            return []
        if best.match_sum <= THRESHOLD or (best.tied and len(ear.audible) < _TIED_FRAMES):
            return []
        began = ear.first * ANALYSIS.frame_seconds
        best = search.refined(best)
        earlier = self._unconfirmed
        ear.forget(ear.frames)
        if (
            not earlier
            or earlier.recording not in leaders
            or self.heard - earlier.last > _CONFIRM_SECONDS
        ):
            self._unconfirmed = _Sighting(best.recording, began + _onset(excerpt, best), self.heard)
            return []
        # If the song began within the first excerpt, its own clock says exactly when.
        at = max(earlier.first, began - best.offset / best.speed)
        stop = self._stop(at, _INTERLUDE_SECONDS)
        self._playing, self._unconfirmed = _Sighting(best.recording, at, self.heard), None
        offset = best.offset + (at - began) * best.speed
        return [*stop, named(best, offset, at, self.heard, early=True)]

    def _stop(self, now: float, patience: float) -> list[Verdict]:
        if not self._playing or now - self._playing.last < patience:
            return []
        at, self._playing = self._playing.last, None
        sounding = self._ear.audible[-4 * _STEP * STRETCH :]
        return [
            Unnamed(
                at, self.heard, "silence" if len(sounding) and not sounding.any() else "unknown"
            )
        ]


def _onset(excerpt: Excerpt, best: Standing) -> float:
    """Return the seconds into an excerpt at which its points begin to meet the song's."""
    shared = pyramid.shared(*excerpt, best.place)
    by_frame = np.bincount(excerpt.points["frame"][shared], minlength=len(excerpt.audible))
    surplus = np.cumsum(by_frame - 0.6 * by_frame[-_STEP * STRETCH :].mean())
    return float(surplus.argmin()) * ANALYSIS.frame_seconds
