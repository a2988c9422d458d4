"""A song as text: each moment's timbre becomes the nearest of a few learnt from the library.

One spelling of a song compresses to so few bytes that chance decides much of an NCD. So the text
spells it eight times, in alphabets that share no symbol and that each describe four cepstra.
"""

from collections.abc import Iterable

import faiss
import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.profile.moments import CEPSTRA, unpack

_GRID = np.arange(CEPSTRA).reshape(4, 4)
_VIEWS = np.concatenate([_GRID, _GRID.T])  # (alphabet, cepstrum): each cepstrum is in two
_SYMBOLS = 256 // len(_VIEWS)


def learn_codebook(features: Iterable[bytes]) -> Floats:
    """Cluster some songs' moments into (alphabet, symbol, cepstrum), the same way every time."""
    alphabets = []
    for view in _views(b"".join(features)):
        symbols = min(_SYMBOLS, len(view))
        kmeans = faiss.Kmeans(view.shape[1], symbols, niter=10, min_points_per_centroid=1)
        kmeans.train(view)
        alphabets.append(kmeans.centroids)
    return np.array(alphabets, np.float32)


def spell(features: bytes, codebook: Floats) -> bytes:
    distances = (codebook**2).sum(axis=2)[:, None] - 2 * _views(features) @ codebook.mT
    symbols = distances.argmin(axis=2) + _SYMBOLS * np.arange(len(codebook))[:, None]
    return bytes(symbols.astype(np.uint8).tobytes())


def _views(features: bytes) -> Floats:
    """(alphabet, moment, cepstrum)"""
    return np.ascontiguousarray(unpack(features)[:, _VIEWS].swapaxes(0, 1))
