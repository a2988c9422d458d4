"""The faults that a real PortAudio cannot be made to have, on a stand-in with its own clock."""

from types import SimpleNamespace

import numpy as np
import pytest

from tunehound.client import Gap, TunehoundError, microphone
from tunehound.client.microphone import Microphone

RATE, BLOCK = 1000, 50


class PortAudio:
    class PortAudioError(Exception):
        pass

    def __init__(self):
        self.now, self.failures, self.started, self.streams = 0.0, 0, True, 0

    def _initialize(self, _name=None):
        self.failures -= 1
        if self.failures >= 0:
            raise self.PortAudioError("Error initializing PortAudio")
        self.started = True
        return self

    def _terminate(self):
        self.query_devices()
        self.started = False

    def query_devices(self, *which):
        if not self.started:
            raise self.PortAudioError("PortAudio not initialized")
        return {"default_samplerate": RATE} if which else []

    def RawInputStream(self, callback, **_):
        self.callback, self.streams = callback, self.streams + 1
        return SimpleNamespace(start=self.give, close=lambda: None)

    def give(self, after=BLOCK / RATE, overflowed=False):
        self.sleep(after)
        status = SimpleNamespace(input_overflow=overflowed)
        self.callback(np.ones((BLOCK, 1), np.float32), BLOCK, None, status)

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 10_000, "it stays deaf"

    def monotonic(self):
        return self.now


@pytest.fixture
def portaudio(monkeypatch):
    fake = PortAudio()
    monkeypatch.setattr(microphone, "time", fake)
    monkeypatch.setattr(microphone, "import_module", fake._initialize)
    monkeypatch.setattr(microphone, "_DEAD_SECONDS", 0)
    return fake


def test_a_failed_start_is_tried_again_and_then_is_one_line(portaudio):
    portaudio.failures = 1
    assert Microphone(None).rate == RATE
    portaudio.failures = 2
    with pytest.raises(TunehoundError, match="PortAudio cannot start"):
        Microphone(None)


def test_a_follower_outlives_failed_starts_and_tells_of_each_outage_once(portaudio):
    portaudio.failures, troubles = 5, []
    chunks = iter(Microphone(None, troubles.append))
    next(chunks)
    portaudio.failures = 3
    while isinstance(next(chunks), Gap):
        pass
    assert (len(troubles), portaudio.streams) == (2, 2)


@pytest.mark.parametrize(
    ("blocks", "lost"),
    [
        ([(2.05, True)], 2),
        ([(2.05, False)] + 20 * [(0.05, False)], 2),
        ([(2.05, False)] + 40 * [(0, False)] + 20 * [(0.05, False)], 0),
        (300 * [(0.0501, False)], 0),
    ],
    ids=["overflow", "untold loss", "only held up", "slow clock"],
)
def test_lost_time_becomes_a_gap(portaudio, blocks, lost):
    chunks = iter(Microphone(None))
    for block in blocks:
        portaudio.give(*block)
    gaps = heard = 0
    while heard < BLOCK * (len(blocks) + 1):
        chunk = next(chunks)
        gaps, heard = (
            (gaps + chunk.samples, heard) if isinstance(chunk, Gap) else (gaps, heard + len(chunk))
        )
    assert gaps / RATE == pytest.approx(lost, abs=0.05)
