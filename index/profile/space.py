"""The space in which songs are compared: the cosine between descriptors, corrected for hubs.

Part of a descriptor is chance, so each song's direction is first averaged with its neighbours'.

In many dimensions a few songs are near to everything and others to nothing. So each song has a
*crowding*, its mean cosine to its nearest songs, and a pair's cosine is reduced by the mean of
their two (cross-domain similarity local scaling, CSLS). Averaging has evened out some of that, so a
crowding is taken halfway to the usual one. A song's *point* is its unit vector with -crowding / 2
appended, which makes the corrected cosine an inner product.
"""

import faiss
import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.profile.descriptor import WEIGHTS

SAMPLE = 512  # songs that a space is fitted to
_CROWD = 10  # songs
_NEIGHBOURS = 0.05  # the share of the sample that a direction is averaged with,
_SMOOTHING = 1.5  # and how much their mean counts beside it
_SAME = 0.999  # a cosine above this is to the song itself, or to a copy
_OUTLIER = 3  # standard deviations: no one dimension may decide a song's direction
_AXES = 127  # principal axes kept
_DOMINANT = 0.15  # share of the variance: axes are shrunk so that none counts for more


class Space:
    """Turns descriptors into points, by the scales, axes and crowds of a sample of songs."""

    def __init__(self, sample: Floats, weights: Floats = WEIGHTS) -> None:
        self._mean = sample.mean(axis=0)
        self._scale = 1 / np.maximum(sample.std(axis=0), 1e-3)
        _, lengths, axes = np.linalg.svd(self._scores(sample) * weights, full_matrices=False)
        shares = lengths[:_AXES] ** 2 / (lengths @ lengths + 1e-9)
        self._axes = weights[:, None] * axes[:_AXES].T / np.sqrt(1 + shares / _DOMINANT)
        self._unsmoothed = self._directions(sample)
        self._own_crowding = _crowding(self._unsmoothed, self._unsmoothed)
        self._landmarks = self._smoothed(self._unsmoothed)
        self._usual_crowding = _crowding(self._landmarks, self._landmarks).mean()

    def points(self, descriptors: Floats) -> Floats:
        directions = self._smoothed(self._directions(descriptors))
        crowding = (_crowding(directions, self._landmarks) + self._usual_crowding) / 2
        return np.column_stack([directions, -crowding / 2])

    def _smoothed(self, directions: Floats) -> Floats:
        if not (count := int(_NEIGHBOURS * len(self._unsmoothed))):
            return directions
        closeness = _cosines(directions, self._unsmoothed) - self._own_crowding / 2
        nearest = np.argpartition(closeness, -count, axis=1)[:, -count:]
        smoothed: Floats = directions + _SMOOTHING * self._unsmoothed[nearest].mean(axis=1)
        faiss.normalize_L2(smoothed)
        return smoothed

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


def _cosines(directions: Floats, landmarks: Floats) -> Floats:
    cosines = directions @ landmarks.T
    cosines[cosines > _SAME] = 0
    return cosines


def _crowding(directions: Floats, landmarks: Floats) -> Floats:
    crowd = min(_CROWD, len(landmarks))
    return np.partition(_cosines(directions, landmarks), -crowd, axis=1)[:, -crowd:].mean(axis=1)


def _queries(points: Floats) -> Floats:
    queries = points.copy()
    queries[..., -1] = 1
    return queries


def _similarity(products: Floats, own_term: Floats) -> Floats:
    """Map CSLS to (0, 1), on which a song's usual neighbours score about a half."""
    similarity: Floats = (1 + np.tanh(products + own_term)) / 2
    return similarity
