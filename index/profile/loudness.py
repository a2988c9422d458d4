"""A song's RMS, and its amplitude sequence: the RMS of each second of the thesis's excerpt.

A sequence is SECONDS bytes, each a count of STEPs, filled up with BLANK if the song is short.
"""

import math

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.settings import ANALYSIS

SECONDS = 30
STEP = 0.01
BLANK = 255
_LOUDEST = 200  # steps: further from BLANK than any tolerance reaches
_LATEST_START = 120  # seconds


def excerpt_start(duration: float) -> int:
    """The second at which the excerpt starts: 2:00, or in a song too short for that, mid-song."""
    spare = max(0, int(duration) - SECONDS)
    return _LATEST_START if spare >= _LATEST_START else spare // 2


class LoudnessMeter:
    """Measures a stream of mono samples, in constant memory."""

    def __init__(self) -> None:
        self._energies = np.zeros(_LATEST_START + SECONDS + 1)  # the last takes all later seconds
        self._count = 0

    def feed(self, samples: Floats) -> None:
        while len(samples):
            second, into = divmod(self._count, ANALYSIS.rate)
            part, samples = samples[: ANALYSIS.rate - into], samples[ANALYSIS.rate - into :]
            if math.isfinite(energy := part @ part):
                self._energies[min(second, len(self._energies) - 1)] += energy
            self._count += len(part)

    def rms(self) -> float:
        """Of the whole stream; 0 if it is empty."""
        return float(np.sqrt(self._energies.sum() / max(1, self._count)))

    def amplitudes(self) -> bytes:
        seconds = self._count // ANALYSIS.rate
        energies = self._energies[excerpt_start(seconds) : seconds][:SECONDS]
        steps = np.minimum(np.rint(np.sqrt(energies / ANALYSIS.rate) / STEP), _LOUDEST)
        return steps.astype(np.uint8).tobytes().ljust(SECONDS, bytes([BLANK]))
