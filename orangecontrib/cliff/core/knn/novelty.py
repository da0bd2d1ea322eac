"""How far the training rows are from the prototypes, which tells when a new row is unusual."""

import numpy as np

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, random_sample, slices
from orangecontrib.cliff.core.distances.pairwise import DistancesTo
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.work import map_threads

_SAMPLE_ROWS = 500
_USUAL_SHARE = 0.99
# A squared distance below this share of the squared length is a rounding error.
_ROUNDING = 1e-12


def novelty_threshold(prototypes: Points, rows: Points) -> float:
    """Return the distance within which 99 % of a sample of rows have a prototype.

    A prototype at distance 0 is passed over, since it is usually the row itself.
    """
    sample, to_prototypes = random_sample(len(rows), _SAMPLE_ROWS), DistancesTo(prototypes)

    def nearest(chunk: slice) -> Floats:
        points = rows[sample[chunk]]
        squared = to_prototypes.squared(points)
        is_apart = squared > _ROUNDING * points.norms()[:, None]
        return np.asarray(squared.min(axis=1, where=is_apart, initial=np.inf))

    height = max(4 * CHUNK_CELLS // max(len(prototypes), rows.stored_per_row), 16)
    chunks = slices(len(sample), height)
    squared = np.concatenate(map_threads(nearest, chunks))
    return float(np.sqrt(np.quantile(np.nan_to_num(squared, posinf=0), _USUAL_SHARE)))
