"""A song's descriptor: the mean and spread of its cepstra."""

import numpy as np
from scipy import fft

from tunehound.index.arrays import Complexes, Floats

DIMENSIONS = 40
CEPSTRA = 8
_EDGES = np.unique(np.geomspace(6, 480, 33).astype(int))


def unpack(descriptors: bytes) -> Floats:
    """Turn joined descriptors into a (song, dimension) array."""
    return np.frombuffer(descriptors, np.float16).reshape(-1, DIMENSIONS).astype(np.float32)


class Describer:
    def __init__(self) -> None:
        self._cepstra = [np.zeros((1, 20), np.float32)]

    def feed(self, coefficients: Complexes) -> None:
        bands = np.add.reduceat(np.abs(coefficients[::8]) ** 2, _EDGES, axis=1)
        self._cepstra.append(fft.dct(np.log(bands + 1e-8), norm="ortho")[:, 1:21])

    def finish(self) -> tuple[bytes, bytes]:
        cepstra = np.concatenate(self._cepstra)
        descriptor = np.concatenate([cepstra.mean(axis=0), cepstra.std(axis=0)])
        features = np.clip(4 * cepstra[:512, :CEPSTRA], -127, 127).astype(np.int8)
        return descriptor.astype(np.float16).tobytes(), features.tobytes()
