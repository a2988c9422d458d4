"""Mono samples in, atoms out, for songs and queries alike. Chunking changes nothing."""

from typing import NamedTuple

from tunehound.index.arrays import Complexes, Flags, Floats, Records
from tunehound.index.audio.gabor import Transform, dictionary
from tunehound.index.audio.pursuit import Pursuit
from tunehound.index.audio.salience import Salience
from tunehound.index.settings import Analysis, Density


class Extract(NamedTuple):
    """What some whole stretches of frames yield."""

    atoms: Records
    audible: Flags  # by frame
    coefficients: tuple[Complexes, ...]  # by length of atom


class Extractor:
    def __init__(self, analysis: Analysis, density: Density) -> None:
        self._transform = Transform(analysis, density.frames)
        self._saliences = [Salience(analysis, length) for length in analysis.lengths]
        self._pursuit = Pursuit(dictionary(analysis.lengths, analysis.taper), density)

    def feed(self, samples: Floats, *, last: bool = False) -> Extract:
        coefficients = self._transform.feed(samples, last=last)
        weighed = (s.feed(c) for s, c in zip(self._saliences, coefficients, strict=True))
        weights, audible = zip(*weighed, strict=True)
        return Extract(self._pursuit.feed(coefficients, weights), audible[0], coefficients)
