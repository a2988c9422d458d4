"""Which copy of a recording has the best audio, judged by its samples and not by its format.

A lossy encoder cuts the treble, the more the lower its bit rate, and no later conversion brings it
back. So the measure is the bandwidth: where the song's mean spectrum falls off a cliff, or sinks
into the noise of 16-bit samples.
"""

import numpy as np
from numpy.typing import NDArray

_LOSSLESS = {"flac", "alac", "ape", "wavpack", "tta", "tak", "shorten", "wmalossless"}
_LOSSLESS |= {"truehd", "mlp", "dsd", "dst"}
_FRAME_SECONDS = 0.01  # so a bin is 100 Hz wide at every rate
_HOP_SECONDS = 0.5
_BATCH = 128  # frames transformed at once
_NOISE_DB = -93  # a little above the dither of 16-bit samples
_QUIET_DB = -70  # a frame with less power says nothing
_CLIFF_DB, _CLIFF_BINS = 12, 8
_LOWEST_HZ, _HIGHEST_HZ = 3000, 22_000
_SLACK_HZ = 5000  # keeps a bin or two of error from deciding between copies with little treble


class QualityMeter:
    """Takes a song a block at a time, and looks at 2% of it. Block sizes do not matter."""

    def __init__(self, rate: int) -> None:
        self._size, self._hop = max(8, round(rate * _FRAME_SECONDS)), round(rate * _HOP_SECONDS)
        self._rate = rate
        self._frames: list[NDArray[np.float32]] = []
        self._part = np.zeros(0, np.float32)  # of a frame that the last block began
        self._next = self._hop // 2  # where the next frame starts or goes on, in the coming block
        self._decibels = np.zeros(self._size // 2 + 1)
        self._count = 0

    def feed(self, block: NDArray[np.float32]) -> None:
        """Take samples by channels."""
        while self._next < len(block):
            piece = block[self._next : self._next + self._size - len(self._part), 0]
            self._part = np.concatenate([self._part, piece])
            self._next += len(piece)
            if len(self._part) == self._size:
                self._frames.append(self._part)
                self._part = self._part[:0]
                self._next += max(0, self._hop - self._size)
                if len(self._frames) == _BATCH:
                    self._measure()
        self._next -= len(block)

    def finish(self) -> float:
        """Return the bandwidth in hertz; of silence, 0."""
        self._measure()
        if not self._count:
            return 0.0
        step = self._rate / self._size
        level = self._decibels / self._count
        above = np.maximum.accumulate(level[::-1])[::-1]  # the loudest from each bin upward
        bins = np.count_nonzero(above > _NOISE_DB)
        falls = above[:-_CLIFF_BINS] - above[_CLIFF_BINS:]
        if len(steep := np.flatnonzero(falls > _CLIFF_DB)) and steep[-1] * step > _LOWEST_HZ:
            # The highest cliff: a lower one may be an instrument's own.
            foot = above[steep[-1] + _CLIFF_BINS]
            bins = min(bins, np.count_nonzero(above > foot + _CLIFF_DB))
        return float(min(bins * step, self._rate / 2, _HIGHEST_HZ))

    def _measure(self) -> None:
        if not self._frames:
            return
        frames, self._frames = np.array(self._frames, np.float64), []
        with np.errstate(all="ignore"):  # a damaged float file holds NaN
            power = np.einsum("ij,ij->i", frames, frames) / self._size
            frames = frames[(power > 10 ** (_QUIET_DB / 10)) & np.isfinite(power)]
        window = np.blackman(self._size) ** 2  # whose leakage is far below the noise
        spectra = np.abs(np.fft.rfft(frames * (window / np.linalg.norm(window))))
        # A mean of decibels, which a few clipped or spliced frames cannot lift.
        self._decibels += 20 * np.log10(spectra + 1e-6).sum(axis=0)
        self._count += len(frames)


def quality_rank(bandwidth: float, codec: str, bit_rate: int) -> tuple[float, int]:
    """Order the copies of one recording: the greatest is the one to keep.

    Where the bandwidths are about equal, a lossless file beats a lossy one, a higher bit rate beats
    a lower, and a packed file beats the same samples as plain PCM.
    """
    if codec in _LOSSLESS:
        trust = 1.0
    elif codec == "pcm":
        trust = 0.97
    else:
        trust = 0.75 + 0.15 * min(bit_rate / 320_000, 1)
    return (bandwidth + _SLACK_HZ) * trust, bit_rate
