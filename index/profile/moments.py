"""The features that NCD quantises: a song's timbre at moments spread evenly through it."""

import numpy as np

from tunehound.index.arrays import Floats, Ints

CEPSTRA = 16  # bytes a moment
_MOMENTS = 256  # stored, at most
_FRAMES = 8  # that a moment is the mean of: a quarter of a second
_CENTRE = np.eye(CEPSTRA, 1) * -48  # brings the first cepstrum, the loudness, into a byte's range


def unpack(features: bytes) -> Floats:
    """Turn features, of one song or joined, into a (moment, cepstrum) array."""
    return np.frombuffer(features, np.int8).reshape(-1, CEPSTRA).astype(np.float32)


class MomentKeeper:
    """Keeps every nth moment of a stream, and doubles n whenever it has plenty."""

    def __init__(self) -> None:
        self._kept = np.zeros((0, CEPSTRA), np.int8)
        self._seen, self._stride = 0, 1

    def feed(self, cepstra: Floats) -> None:
        """Take the next (cepstrum, frame) array."""
        starts = np.arange(0, cepstra.shape[1], _FRAMES)
        sums = np.add.reduceat(cepstra[:CEPSTRA], starts, axis=1)
        means = sums / np.diff(starts, append=cepstra.shape[1])
        moments = np.rint(means - _CENTRE).clip(-128, 127).astype(np.int8).T
        wanted = moments[-self._seen % self._stride :: self._stride]
        self._kept, self._seen = np.concatenate([self._kept, wanted]), self._seen + len(moments)
        if len(self._kept) >= 8 * _MOMENTS:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def features(self) -> bytes:
        return self._kept[spread(len(self._kept), _MOMENTS)].tobytes()


def spread(count: int, most: int) -> Ints:
    """Choose at most `most` of `count` places, evenly."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.intp)
