"""The analysis settings: whatever decides which atoms a sound yields. A store records them."""

from dataclasses import dataclass

ANALYSIS_VERSION = 1
"""Raise it when songs should be analysed again. Their old analyses serve until they are."""

THRESHOLD = 1.85
"""The paper's bound on the match sum: above it, the search stops and names the song."""


@dataclass(frozen=True)
class Density:
    """How many atoms the pursuit takes from each stretch of frames."""

    atoms: int
    frames: int


@dataclass(frozen=True)
class Analysis:
    """Songs and queries are comparable only if one Analysis made both."""

    rate: int = 8000
    lengths: tuple[int, ...] = (1024,)  # of atoms, in samples; powers of two
    taper: float = 4.5  # an atom's length over the standard deviation of its Gaussian
    band_hz: tuple[int, int] = (100, 3700)
    silence_rms: float = 2e-5  # under one step of 16-bit audio

    floor_hz: float = 200  # whitening follows the spectrum this far to either side,
    floor_seconds: float = 4  # averaged over this long
    onset_seconds: float = 0.3  # a frequency that sounded this lately counts for less,
    onset_weight: float = 2  # by this much of its power then

    song: Density = Density(atoms=32, frames=32)
    query: Density = Density(atoms=64, frames=8)

    @property
    def hop(self) -> int:
        """Samples from one frame to the next: a quarter of the shortest atom."""
        return min(self.lengths) // 4

    @property
    def frame_seconds(self) -> float:
        return self.hop / self.rate


ANALYSIS = Analysis()
