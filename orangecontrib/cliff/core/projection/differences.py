"""The features in which the two pivots of a component differ most."""

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, random_sample
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.plain import fit_plain_distance

_MOST, _CANDIDATES, _SAMPLE_ROWS = 3, 200, 2000


def pivot_differences(
    features: Features, pivots: Ints, coordinates: Floats, normalize: bool
) -> list[Ints]:
    """Return, for each component, up to three features with the largest differences.

    Differences are those of the plain distance, between known values. All categories that differ
    tie there, so the one goes first whose two values lie furthest apart along the component.
    """
    distance, rows = (
        fit_plain_distance(features, normalize),
        random_sample(len(features), _SAMPLE_ROWS),
    )
    sample, found = features.rows(rows), []
    for pair, along in zip(pivots, coordinates[rows].T, strict=True):
        a, b = ends = dense(features.x[pair])
        parts = dense(distance.parts(features.rows(pair[:1]), features.rows(pair[1:])))[0]
        differing = np.flatnonzero(np.isfinite(ends).all(axis=0) & (a != b))
        best = differing[np.argsort(-parts[differing], kind="stable")[:_CANDIDATES]]
        values = dense(sample.x[:, best])
        has_a, has_b = (
            has / np.maximum(has.sum(axis=0), 1) for has in values == ends[:, None, best]
        )
        apart = np.nan_to_num(along) @ (has_b - has_a)
        found.append(best[np.lexsort((-apart, -parts[best].astype(np.float32)))[:_MOST]])
    return found
