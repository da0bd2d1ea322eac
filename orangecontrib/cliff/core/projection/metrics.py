"""Distances from many points to one, in each of FastMap's metrics."""

from collections.abc import Callable

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Sparse, dense
from orangecontrib.cliff.core.distances.plain import PlainDistance
from orangecontrib.cliff.core.distances.points import Points

# Smaller differences of large sums are rounding error.
_NOISE = 1e-12


def euclidean(distance: PlainDistance, points: Points, one: Points) -> Floats:
    """Return the mixed-type distances from the points to a single point."""
    squared = points.norms() - 2 * points.dot(one.vector(0)) + one.norms()
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def manhattan(distance: PlainDistance, points: Points, one: Points) -> Floats:
    """Return the summed absolute differences between the points and a single point."""
    full, *others = (part.values for part in points.parts)
    distances: Floats = abs(full - one.parts[0].values) @ distance.full.scale
    for values in others:
        distances += _sparse_manhattan(distance, values, dense(one.parts[1].values)[0])
    return distances


def _sparse_manhattan(distance: PlainDistance, values: Sparse, pivot: Floats) -> Floats:
    """Return the part of `manhattan` that comes from categories and mostly zero columns."""
    categories, n_thin = distance.categories, len(distance.thin.columns)
    owner, first, missing = categories.owner, categories.offsets[:-1], categories.offsets[1:] - 1
    token = first.copy()
    marked = np.flatnonzero(pivot[n_thin:])
    token[owner[marked]] = marked
    # A missing category differs from a value by the chance that it is another one.
    cost = np.where((token == missing)[owner], 1 - categories.frequency, 1.0)
    cost[missing] = 1 - categories.frequency[token]
    cost[token] = 0
    cost *= categories.scale[owner]

    # Start from a row of zeros and first values; each stored cell replaces one term.
    start = abs(pivot[:n_thin]) @ distance.thin.scale + cost[first].sum()
    terms = values.copy()
    is_number, at = terms.indices < n_thin, pivot[terms.indices]
    terms.data = np.where(is_number, abs(terms.data - at) - abs(at), 1.0)
    rest = start + terms @ np.concatenate([distance.thin.scale, cost - cost[first][owner]])
    return np.where(rest > _NOISE * start, rest, 0)


def cosine(distance: PlainDistance, points: Points, one: Points) -> Floats:
    """Return 1 - cos of the angles between the points and a single point.

    A row of zeros is at distance 1 from every row but another such one.
    """
    origin, signs = distance.origin, points.signs
    pivot = one.vector(0) + origin
    products = points.dot(np.array([pivot, origin]))
    squared = points.norms() + 2 * products[:, 1] + origin**2 @ signs
    length, pivot_length = np.sqrt(np.maximum(squared, 0)), np.sqrt(abs(pivot**2 @ signs))
    if pivot_length == 0:
        return np.asarray(length > 0, dtype=float)
    along = (products[:, 0] + (origin * pivot) @ signs) / pivot_length
    distances = 1 - along / np.where(length > 0, length, np.inf)
    return np.where(distances > _NOISE, distances, 0.0)


METRICS: dict[str, Callable[[PlainDistance, Points, Points], Floats]] = {
    "euclidean": euclidean,
    "manhattan": manhattan,
    "cosine": cosine,
}
