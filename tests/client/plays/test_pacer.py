"""A simulated station, each of whose samples holds the time at which it was on the air."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tunehound.client import Gap
from tunehound.client.plays.pacer import Pacer

RATE, BLOCK = 100, 0.25


class Listener:
    def __init__(self):
        self.pacer, self.now, self.aired, self.chunks = Pacer(RATE), 1000.0, 0.0, []

    def connect(self, burst, patience=3):
        self.pacer.connect(patience)
        self.aired = self.now - burst

    def play(self, seconds, pace=1):
        """Deliver all that has been on the air, and go on for some time."""
        for _ in range(round(seconds / BLOCK)):
            self.now += BLOCK * pace
            while self.aired + BLOCK * pace <= self.now + 1e-6:
                self.deliver(BLOCK, pace)

    def deliver(self, seconds, pace=1):
        for _ in range(round(seconds / BLOCK)):
            times = self.aired + np.arange(BLOCK * RATE) / RATE * pace
            self.chunks += self.pacer.take(times[:, None], self.now)
            self.aired += BLOCK * pace

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.chunks += self.pacer.wait(self.now)

    def drop(self, seconds, stalled=False):
        self.chunks += self.pacer.disconnect(stalled=stalled)
        self.wait(seconds)

    def heard(self):
        parts = [np.full(c.samples, np.nan) if isinstance(c, Gap) else c[:, 0] for c in self.chunks]
        return np.concatenate(parts)

    def lost(self):
        return np.isnan(self.heard()).sum() / RATE

    def error(self):
        heard = self.heard()
        return np.nanmax(abs(heard - self.pacer.origin - np.arange(len(heard)) / RATE))


@pytest.mark.parametrize(
    ("down", "burst", "lost"), [(0, 8, 0), (5, 8, 0), (45, 8, 37), (900, 0, 900)]
)
def test_a_drop_loses_only_what_the_next_burst_does_not_bring(down, burst, lost):
    listener = Listener()
    for outage in (down, 0):
        listener.connect(burst)
        listener.play(10)
        listener.drop(outage)
    assert listener.lost() == pytest.approx(lost, abs=0.3) and listener.error() < 0.3


@pytest.mark.parametrize("seconds", [5, 14, 45])
def test_a_stall_is_an_outage_only_if_the_station_does_not_catch_up(seconds):
    for catches_up in (True, False):
        listener = Listener()
        listener.connect(4)
        listener.play(10)
        listener.wait(seconds)
        listener.aired += seconds * (not catches_up)
        listener.play(10)
        lost = max(0, seconds - 40) if catches_up else seconds
        assert listener.lost() == pytest.approx(lost, abs=0.3) and listener.error() < 0.3


@pytest.mark.parametrize("pause", [2, 5])
def test_a_burst_that_is_held_up_keeps_its_time(pause):
    listener = Listener()
    listener.connect(8)
    listener.play(10)
    listener.drop(30)
    listener.connect(8)
    listener.deliver(2)
    listener.wait(pause)
    listener.play(10)
    assert listener.lost() == pytest.approx(22, abs=0.3) and listener.error() < 0.3


@pytest.mark.parametrize("pause", [0, 2])
def test_hls_keeps_its_time_though_its_first_segments_come_slowly(pause):
    listener = Listener()
    for outage in (30, 0):
        listener.connect(18, patience=20)
        for wait in (0, pause, pause, 6 - 2 * pause, 6, 6):
            listener.now -= 0.2
            listener.wait(wait)
            listener.deliver(1)
            listener.now += 0.2  # a busy machine
            listener.deliver(5)
        listener.drop(outage)
    assert listener.lost() == pytest.approx(12, abs=0.3) and listener.error() < 0.3


def test_the_stale_burst_of_a_stalled_station_is_not_heard_again():
    listener = Listener()
    listener.connect(4)
    listener.play(10)
    listener.drop(15, stalled=True)
    listener.pacer.connect(3)
    listener.chunks += listener.pacer.take(np.zeros((4 * RATE, 1)), listener.now)
    listener.wait(15)
    listener.drop(15, stalled=True)
    listener.connect(0)
    listener.play(5)
    assert listener.lost() == pytest.approx(45, abs=0.3) and listener.error() < 0.3


@pytest.mark.parametrize("pace", [0.9995, 1.0005])
def test_a_station_whose_clock_drifts_has_no_outage(pace):
    listener = Listener()
    for _ in range(2):
        listener.connect(4)
        listener.play(8000, pace)
        listener.drop(0)
    assert listener.lost() == 0 and np.diff(listener.heard()).min() > -0.3


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(2, 20), st.integers(0, 100)), min_size=1))
def test_whatever_happens_each_sample_keeps_its_time(connections):
    listener = Listener()
    for burst, seconds, down in connections:
        listener.connect(burst)
        listener.play(seconds)
        listener.drop(down)
    assert listener.error() < 0.3
    assert all(chunk.samples <= 30 * RATE for chunk in listener.chunks if isinstance(chunk, Gap))
