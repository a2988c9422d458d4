"""A song's descriptor: how it sounds as a whole, in a few hundred numbers.

It is made of *aspects*, such as timbre and rhythm. Only `level` depends on the song's gain.
"""

import numpy as np
from scipy import fft

from tunehound.index.arrays import Floats
from tunehound.index.profile.spectra import LEVELS, SEMITONES, Statistics

# Each aspect's dimensions, and its worth: by how much it alone beats chance at finding songs from
# one soundtrack, among 191 songs of game music. Level says nothing alone, so it is middling.
_ASPECTS = {
    "level": (1, 0.15),
    "dynamics": (5, 0.05),
    "envelope": (19, 0.125),
    "ripples": (20, 0.075),
    "variety": (20, 0.178),
    "crest": (10, 0.097),
    "coupling": (78, 0.139),
    "change_coupling": (120, 0.221),
    "modulation": (45, 0.37),
    "pulse": (60, 0.093),
    "roughness": (7, 0.205),
    "notes": (56, 0.229),
    "tuning": (8, 0.177),
}
WEIGHTS = np.concatenate(
    [np.full(n, worth * n**-0.45, np.float32) for n, worth in _ASPECTS.values()]
)
"""Of each standardised dimension, so that a wide aspect counts little more than a narrow one."""

_QUANTILES = [0.1, 0.3, 0.5, 0.9, 0.99]
_OCTAVES = [4, 13, 26, 51, 102, 180, 300, 480]  # edges, in bins
_REGISTERS = [26, 64, 128, 256, 480]  # the same
_NOTES = np.rint(SEMITONES) == np.arange(-20, 36)[:, None]  # (note, bin)
_TINY = 1e-4


def describe(song: Statistics) -> bytes:
    """Turn the statistics of a whole song into its descriptor. Silence has one too."""
    level = np.log(song.bands.sum() + 1e-12)
    covariance = song.products - np.outer(song.cepstra, song.cepstra)
    log_bands = fft.idct(song.cepstra, norm="ortho")
    parts = {
        "level": [level],
        "dynamics": np.interp(_QUANTILES, song.levels.cumsum(), LEVELS) - level,
        "envelope": song.cepstra[1:20],
        "ripples": song.cepstra[20:],
        "variety": np.log(np.abs(covariance.diagonal()[:20]) + _TINY),
        "crest": (np.log(song.bands + 1e-12) - log_bands).reshape(-1, 4).mean(axis=1),
        "coupling": _log_correlations(covariance[:13, :13]),
        "change_coupling": _log_correlations(song.change_products[:16, :16]),
        "modulation": song.modulation.ravel(),
        "pulse": _beats(song.pulse),
        "roughness": np.log(_sums(song.roughness, _OCTAVES) + _TINY),
        "notes": np.sqrt(_NOTES @ song.peaks / _NOTES.sum(axis=1)),
        "tuning": _tuning(song.peaks),
    }
    return np.concatenate([parts[name] for name in _ASPECTS]).astype(np.float16).tobytes()


def unpack(descriptors: bytes) -> Floats:
    """Turn joined descriptors into a (song, dimension) array."""
    return np.frombuffer(descriptors, np.float16).reshape(-1, len(WEIGHTS)).astype(np.float32)


def aspects(descriptor: bytes) -> dict[str, Floats]:
    """Split one descriptor by aspect."""
    ends = np.cumsum([dimensions for dimensions, _ in _ASPECTS.values()])
    return dict(zip(_ASPECTS, np.split(unpack(descriptor)[0], ends[:-1]), strict=True))


def _log_correlations(covariance: Floats) -> Floats:
    """The matrix logarithm makes straight lines between correlation matrices meaningful."""
    spread = np.sqrt(np.abs(covariance.diagonal()) + _TINY)
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    logarithm: Floats = (vectors * np.log(np.maximum(values, _TINY))) @ vectors.T
    return logarithm[np.triu_indices(len(spread), 1)]


def _beats(pulse: Floats) -> Floats:
    """At which lags the onsets recur, with little regard to how strongly."""
    beats = (pulse[4:-4] - np.convolve(pulse, np.ones(9) / 9, "valid")).reshape(-1, 2).sum(axis=1)
    scaled: Floats = beats / (np.linalg.norm(beats) + 0.05)
    return scaled


def _tuning(peaks: Floats) -> Floats:
    """In each register, where between the semitones the partials lie, and how strictly."""
    turned = _sums(peaks * np.exp(2j * np.pi * SEMITONES), _REGISTERS)
    mean = turned / (_sums(peaks, _REGISTERS) + _TINY)
    return np.concatenate([mean.real, mean.imag])


def _sums(values: np.ndarray, edges: list[int]) -> np.ndarray:
    return np.add.reduceat(values, edges)[:-1]
