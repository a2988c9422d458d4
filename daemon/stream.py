"""One query's audio, from the bytes that a client sends to what the analysis takes. No I/O."""

import numpy as np

from tunehound.daemon.protocol import limits
from tunehound.daemon.protocol.requests import Audio, Identify
from tunehound.index.arrays import Floats
from tunehound.index.audio.mixer import Mixer
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.settings import ANALYSIS

_FORMATS = {"f32": ("<f4", 1.0), "s16": ("<i2", 2.0**-15)}  # with the factor to full scale


class Stream:
    """Checks the chunks of one query, and mixes them down."""

    def __init__(self, request: Identify) -> None:
        self._rate, self._channels, self._position = request.rate, request.channels, 0
        self._dtype, self._scale = _FORMATS[request.format]
        self._sample_bytes = np.dtype(self._dtype).itemsize * request.channels
        self._mixer = Mixer(request.rate, request.channels, ANALYSIS.rate)

    def span(self, chunk: Audio) -> tuple[float, float, float]:
        """Return how far the stream had come, and where the next chunk starts and ends."""
        end = chunk.position + len(chunk.data) // self._sample_bytes
        return self._position / self._rate, chunk.position / self._rate, end / self._rate

    def take(self, chunk: Audio) -> list[tuple[Floats, bool]]:
        """Return pieces of mono audio, each with whether it is the last.

        Lost audio, which shows as a jump in position, becomes silence of its length.
        """
        samples, rate = self._samples(chunk.data), self._rate
        gap = chunk.position - self._position
        if gap < 0:
            message = f"audio at position {chunk.position} came after position {self._position}"
            raise TunehoundError(Code.OUT_OF_ORDER, message)
        if gap > limits.GAP_SECONDS * rate:
            raise TunehoundError(
                Code.TOO_LARGE, f"more than {limits.GAP_SECONDS} s of audio is lost"
            )
        self._position = chunk.position + len(samples)
        pieces = []
        for start in range(0, gap, rate):
            silence = np.zeros((min(rate, gap - start), self._channels), np.float32)
            pieces.append((self._mixer.feed(silence), False))
        return [*pieces, (self._mixer.feed(samples, last=chunk.last), chunk.last)]

    def _samples(self, data: bytes) -> Floats:
        if len(data) % self._sample_bytes:
            raise TunehoundError(Code.BAD_AUDIO, "audio must hold whole samples for every channel")
        samples = np.frombuffer(data, self._dtype).astype(np.float32)
        if not np.abs(samples).max(initial=0) <= limits.LOUDEST_SAMPLE:
            raise TunehoundError(Code.BAD_AUDIO, "a sample is NaN, infinite or absurdly large")
        samples *= self._scale
        return samples.reshape(-1, self._channels)
