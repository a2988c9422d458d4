"""The space in which songs are compared: the cosine between descriptors, corrected for hubs.

In many dimensions a few songs are near to everything and others to nothing. So each song has a
*crowding*, its mean cosine to its nearest songs, and a pair's cosine is reduced by the mean of
their two (cross-domain similarity local scaling, CSLS). A song's *point* is its unit vector with
-crowding / 2 appended, which makes that an inner product that faiss can search.
"""

import faiss
import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.profile.descriptor import WEIGHTS

SAMPLE = 512  # songs that a space is fitted to
_CROWD = 10  # songs
_SAME = 0.999  # a cosine above this is to the song itself, or to a copy
_OUTLIER = 3  # standard deviations: no one dimension may decide a song's direction
_AXES = 127  # principal axes kept
_DOMINANT = 0.15  # share of the variance: axes are shrunk so that none counts for more


class Space:
    """Turns descriptors into points, by the scales, axes and crowds of a sample of songs."""

    def __init__(self, sample: Floats) -> None:
        self._mean = sample.mean(axis=0)
        self._scale = 1 / np.maximum(sample.std(axis=0), 1e-3)
        _, lengths, axes = np.linalg.svd(self._scores(sample) * WEIGHTS, full_matrices=False)
        shares = lengths[:_AXES] ** 2 / (lengths @ lengths + 1e-9)
        self._axes = WEIGHTS[:, None] * axes[:_AXES].T / np.sqrt(1 + shares / _DOMINANT)
        self._landmarks = self._directions(sample)

    def points(self, descriptors: Floats) -> Floats:
        directions = self._directions(descriptors)
        cosines = directions @ self._landmarks.T
        cosines[cosines > _SAME] = 0
        crowd = min(_CROWD, len(self._landmarks))
        crowding = np.partition(cosines, -crowd, axis=1)[:, -crowd:].mean(axis=1)
        return np.column_stack([directions, -crowding / 2])

    def _scores(self, descriptors: Floats) -> Floats:
        scores: Floats = np.clip((descriptors - self._mean) * self._scale, -_OUTLIER, _OUTLIER)
        return scores

    def _directions(self, descriptors: Floats) -> Floats:
        directions: Floats = self._scores(descriptors) @ self._axes
        faiss.normalize_L2(directions)
        return directions


def search(points: Floats, among: Floats, count: int) -> tuple[Floats, Ints]:
    """Return the similarities and rows of the `count` nearest to each point, nearest first."""
    count = min(count, len(among))
    products, rows = faiss.knn(_queries(points), among, count, faiss.METRIC_INNER_PRODUCT)
    return _similarity(products, points[:, -1:]), rows


def similarities(point: Floats, among: Floats) -> Floats:
    """Return the similarity of one point to each of many."""
    return _similarity(among @ _queries(point), point[-1:])


def _queries(points: Floats) -> Floats:
    queries = points.copy()
    queries[..., -1] = 1
    return queries


def _similarity(products: Floats, own_term: Floats) -> Floats:
    """Map CSLS to (0, 1), on which a song's usual neighbours score about a half."""
    similarity: Floats = (1 + np.tanh(products + own_term)) / 2
    return similarity
