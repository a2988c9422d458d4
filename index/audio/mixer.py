"""Samples at any rate and channel count, turned into the mono stream that the analysis takes."""

import numpy as np
import soxr

from tunehound.index.arrays import Floats, f32, kernel

_GROUP = 1024  # samples between decisions on polarity
_OPPOSED = -0.5  # a channel that correlates below this with the first is wired in reverse
_ABSURD = 2.0**32  # a damaged float file holds such samples, and NaN; they become silence


class Mixer:
    """Mixes down and resamples a stream. How the input is chunked does not change the output."""

    def __init__(self, rate: int, channels: int, target_rate: int) -> None:
        self._resampler = soxr.ResampleStream(rate, target_rate, 1, quality="MQ")
        self._moments = np.zeros((3, channels))
        self._rest: Floats = np.zeros((channels, 0), np.float32)

    def feed(self, samples: Floats, *, last: bool = False) -> Floats:
        """Take samples by channels; return the mono samples that are ready, all of them if last."""
        channels = np.concatenate([self._rest, samples.T], axis=1)
        ready = channels.shape[1] if last else channels.shape[1] // _GROUP * _GROUP
        self._rest = channels[:, ready:]
        mono = _mix(np.ascontiguousarray(channels), ready, self._moments)
        resampled = self._resampler.resample_chunk(mono, last=last)
        return np.where(np.abs(resampled) < _ABSURD, resampled, np.float32(0))


@kernel
def _mix(channels: Floats, count: int, moments: np.ndarray) -> Floats:
    """Average the channels, flipping any that has opposed the first so far and would cancel it."""
    mono = np.zeros(count, np.float32)
    for start in range(0, count, _GROUP):
        stop = min(start + _GROUP, count)
        first, out = channels[0, start:stop], mono[start:stop]
        for c in range(len(channels)):
            own = channels[c, start:stop]
            total = power = product = f32(0)
            for i in range(len(own)):
                total += own[i]
                power += own[i] * own[i]
                product += own[i] * first[i]
            moments[0, c] = total / len(own)
            moments[1, c] += power - total * moments[0, c]
            moments[2, c] += product - total * moments[0, 0]
            opposed = moments[2, c] < _OPPOSED * np.sqrt(abs(moments[1, c] * moments[1, 0]))
            gain = f32((-1 if opposed else 1) / len(channels))
            for i in range(len(own)):
                out[i] += gain * own[i]
    return mono
