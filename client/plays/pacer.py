"""Laying a station's audio out by the clock, whatever the network does to it. No I/O.

A server greets each connection with a burst of recent sound, and a stalled one catches up in a
burst too. So audio is held until it flows at its own speed; its end is then the present. What
that shows to be missing becomes a gap, and what has been heard already is dropped.

A burst may itself be held up, by the network or a busy machine. Only the audio after a pause can
tell that from the burst's end, so that audio is first given time to catch up.
"""

import math

import numpy as np

from tunehound.client.chunks import Gap
from tunehound.index.audio.decoder import Block

_STEADY_SECONDS = 1  # without gaining on the clock, after which a burst seems over
_CATCH_UP_SECONDS = 1  # that audio then has to prove otherwise
_GAIN_SECONDS = 0.2  # the least that counts as gaining
_BURST_SECONDS = 40  # the longest; so this much of an outage may yet be made good
_STALE_SECONDS = 8
_GAP_SECONDS = 10  # in one Gap, which the daemon limits
_DRIFT = 0.001  # how much slower than ours a station's clock may run


class Pacer:
    """Takes blocks with the times at which they came, and gives blocks and Gaps, end to end."""

    def __init__(self, rate: int) -> None:
        self.origin: float | None = None  # the time of the first sample
        self._rate, self._given, self._patience = rate, 0, 0.0
        self._arrived = 0.0  # when the latest block came
        self._held: list[Block] = []
        self._held_samples, self._is_new = 0, True
        self._began = self._gained = 0.0  # the time of the first held sample; when that last moved
        self._due = math.inf  # when what is held is released, unless it gains first

    def connect(self, patience: float) -> None:
        """Begin a connection, whose audio may be this many seconds late and yet lack nothing."""
        self._patience, self._is_new = patience, True

    def disconnect(self, *, stalled: bool) -> list[Block | Gap]:
        if stalled:
            self._drop_stale_burst()
        return self._release() if self._held else []

    def take(self, block: Block, now: float) -> list[Block | Gap]:
        if now > self._arrived + max(self._patience, _STALE_SECONDS):
            self._drop_stale_burst()
        seconds, self._arrived = len(block) / self._rate, now
        if not self._held and not self._is_new and self.origin is not None:
            delay = now - self.origin - self._given / self._rate - seconds
            if delay < self._patience:
                self.origin += min(delay, _DRIFT * seconds)
                self._given += len(block)
                return [block]
        self._held_samples += len(block)
        began = now - self._held_samples / self._rate
        if not self._held or began < self._began - _GAIN_SECONDS:
            self._began, self._gained, self._due = began, now, math.inf
        elif now > self._gained + _STEADY_SECONDS:
            self._due = min(self._due, now + _CATCH_UP_SECONDS)
        self._held.append(block)
        is_endless = self._held_samples > 2 * _BURST_SECONDS * self._rate
        return self._release() if now > self._due or is_endless else []

    def wait(self, now: float) -> list[Block | Gap]:
        """Nothing has come. Give up what no burst could bring, or else show that we live."""
        if self._held and now > self._due:
            return self._release()
        if self.origin is None:
            return []
        lost = 0 if self._held else round((now - _BURST_SECONDS - self.origin) * self._rate)
        self._is_new |= lost > self._given
        return self._gaps(lost - self._given) or [Gap(0)]

    def _drop_stale_burst(self) -> None:
        """A first burst that nothing follows is old: a stalled station greets everyone with it."""
        if self._is_new:
            self._held, self._held_samples = [], 0

    def _release(self) -> list[Block | Gap]:
        audio, self._held, self._held_samples = np.concatenate(self._held), [], 0
        if self.origin is None:
            self.origin = self._began
        missing = round((self._began - self.origin) * self._rate) - self._given
        is_whole = not self._is_new and missing < self._patience * self._rate
        if is_whole or missing < -_BURST_SECONDS * self._rate:  # the latter is no live station
            missing = 0
        gaps, audio = self._gaps(missing), audio[max(0, -missing) :]
        self._given, self._is_new = self._given + len(audio), False
        return [*gaps, audio]

    def _gaps(self, samples: int) -> list[Block | Gap]:
        self._given += max(0, samples)
        most = _GAP_SECONDS * self._rate
        return [Gap(min(most, samples - done)) for done in range(0, samples, most)]
