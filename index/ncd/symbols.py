"""A song as text: each moment's timbre becomes the nearest of a few learnt from the library."""

from collections.abc import Iterable

import faiss
import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.playlists.moments import CEPSTRA, unpack

_SYMBOLS = 32  # with more, a text this short repeats too little to compress


def learn_codebook(features: Iterable[bytes]) -> Floats:
    """Cluster the moments of some songs. The same songs always give the same codebook."""
    moments = unpack(b"".join(features))
    symbols = min(_SYMBOLS, len(moments))
    kmeans = faiss.Kmeans(CEPSTRA, symbols, niter=15, seed=1, min_points_per_centroid=1)
    kmeans.train(moments)
    codebook: Floats = np.rint(np.asarray(kmeans.centroids))  # whole, so distances are exact
    return codebook


def spell(features: bytes, codebook: Floats) -> bytes:
    distances = (codebook**2).sum(axis=1) - 2 * unpack(features) @ codebook.T
    return bytes(distances.argmin(axis=1).astype(np.uint8))
