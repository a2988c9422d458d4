"""From times in a stream to times by the clock. The store keeps Unix time, which has no summer."""

import math
from collections import deque
from datetime import UTC, datetime

_WINDOW_SECONDS = 30  # in which some audio comes without delay, even if it comes in segments
_CAUGHT_UP_SECONDS = 0.02  # a wait this long for audio shows that none was queued
_SLEW = 0.01  # the most by which times are eased toward the clock, in seconds a second
_STEP_SECONDS = 5  # audio that stays so late has a hole in it
_RECORDED_SECONDS = 60  # audio that comes so early is not live after all


def iso(unix: float) -> str:
    """Return a time in ISO 8601, with the offset from UTC that this machine's zone had then."""
    return datetime.fromtimestamp(unix, UTC).astimezone().isoformat(timespec="milliseconds")


class StreamClock:
    """When each sample of a stream was heard.

    A sound card gains or loses seconds a day, and a laptop sleeps. So live audio is held to the
    times at which it arrives: the least delay in each window is taken for none.
    """

    def __init__(self, origin: float, now: float) -> None:
        self.origin = origin  # the Unix time of second 0, were all like the latest audio
        self._steps: deque[tuple[float, float]] = deque(maxlen=100)  # where, and how long
        self._punctual = 0.0  # the end of the latest audio that came on time
        self._window, self._least, self._caught_up = now, math.inf, False

    def at(self, seconds: float) -> float:
        """Return the Unix time of a time in the stream."""
        return self.origin + seconds - sum(step for where, step in self._steps if where >= seconds)

    def arrived(self, seconds: float, now: float, waited: float) -> tuple[float, float] | None:
        """Note that live audio has come up to a time. Return a hole, if that shows one."""
        delay = now - self.origin - seconds
        self._least = min(self._least, delay)
        self._caught_up |= waited > _CAUGHT_UP_SECONDS
        if delay < _STEP_SECONDS:
            self._punctual = seconds
        if now < self._window + _WINDOW_SECONDS:
            return None
        error, most, caught_up = self._least, _SLEW * _WINDOW_SECONDS, self._caught_up
        self._window, self._least, self._caught_up = now, math.inf, False
        if not caught_up or error < -_RECORDED_SECONDS:
            return None
        if error < _STEP_SECONDS:
            self.origin += max(-most, min(error, most))
            return None
        began = self.at(self._punctual)
        self._steps.append((self._punctual, error))
        self.origin += error
        return began, began + error
