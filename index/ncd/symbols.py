"""A song as text: each moment's timbre becomes the nearest of a few learnt from the library."""

from collections.abc import Iterable

import faiss
import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.playlists.descriptor import CEPSTRA

_SYMBOLS = 256


def learn_codebook(features: Iterable[bytes]) -> Floats:
    """Cluster the moments of some songs. The same songs always give the same codebook."""
    moments = _unpack(b"".join(features))
    symbols = min(_SYMBOLS, len(moments))
    kmeans = faiss.Kmeans(CEPSTRA, symbols, niter=15, seed=1, min_points_per_centroid=1)
    kmeans.train(moments)
    codebook: Floats = np.rint(np.asarray(kmeans.centroids))  # whole, so distances are exact
    return codebook


def spell(features: bytes, codebook: Floats) -> bytes:
    distances = (codebook**2).sum(axis=1) - 2 * _unpack(features) @ codebook.T
    return bytes(distances.argmin(axis=1).astype(np.uint8))


def _unpack(features: bytes) -> Floats:
    return np.frombuffer(features, np.int8).reshape(-1, CEPSTRA).astype(np.float32)
