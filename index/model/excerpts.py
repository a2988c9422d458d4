"""The few excerpts of a song that the model hears: the same, whether it is streamed or sought in.

A song is a row of *slots*, each one patch long. A stream's length is not known until it ends, so
every nth slot is kept, and n doubles whenever there are plenty.
"""

import math
from itertools import islice

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.audio.decoder import open_audio
from tunehound.index.audio.mixer import Mixer
from tunehound.index.model.mel import RATE, SAMPLES

_EXCERPTS = 6
_PLENTY = 24  # slots
_SECONDS = 3.02  # of a slot
_BLOCK_SECONDS = 0.26  # after a seek, the first block may be shorter


class ExcerptKeeper:
    """Takes one song as a stream of samples by channels, in constant memory."""

    def __init__(self, rate: int) -> None:
        self._rate, self._length = rate, round(_SECONDS * rate)
        self._kept: dict[int, Floats] = {}  # mono, by slot
        self._pieces: list[Floats] = []  # of the slot that is being filled
        self._count = 0

    def feed(self, samples: Floats) -> None:
        while len(samples):
            slot, into = divmod(self._count, self._length)
            piece, samples = samples[: self._length - into], samples[self._length - into :]
            self._count += len(piece)
            if slot % (stride := _stride(slot + 1)) == 0:
                self._pieces.append(piece)
            if self._pieces and not self._count % self._length:
                self._kept = {n: mono for n, mono in self._kept.items() if n % stride == 0}
                self._kept[slot], self._pieces = _mono(np.concatenate(self._pieces), self._rate), []

    def excerpts(self) -> list[Floats]:
        kept = self._kept or {0: _mono(np.concatenate(self._pieces), self._rate)}
        return [_fitted(kept[slot], self._rate) for slot in _chosen(self._count // self._length)]


def read_excerpts(path: str, start: float, duration: float) -> list[Floats]:
    """Decode only the excerpts of a song that lies `start` seconds into its file."""
    excerpts = []
    for slot in _chosen(math.floor(duration / _SECONDS)):
        with open_audio(path, _BLOCK_SECONDS, start + slot * _SECONDS) as audio:
            if blocks := list(islice(audio.blocks, math.ceil(_SECONDS / _BLOCK_SECONDS) + 1)):
                samples = np.concatenate(blocks)[: round(min(_SECONDS, duration) * audio.rate)]
                excerpts.append(_fitted(_mono(samples, audio.rate), audio.rate))
    return excerpts


def _stride(slots: int) -> int:
    return 1 << ((slots - 1) // _PLENTY).bit_length()


def _chosen(slots: int) -> list[int]:
    kept = range(0, max(1, slots), _stride(max(1, slots)))
    return sorted({kept[(2 * n + 1) * len(kept) // (2 * _EXCERPTS)] for n in range(_EXCERPTS)})


def _mono(samples: Floats, rate: int) -> Floats:
    return Mixer(rate, samples.shape[1], rate).feed(samples, last=True)


def _fitted(mono: Floats, rate: int) -> Floats:
    """At the model's rate and length. What is too short is repeated."""
    return np.resize(Mixer(rate, 1, RATE).feed(mono[:, None], last=True), SAMPLES)
