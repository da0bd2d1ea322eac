"""Find the reference rows that differ least from a row in what matters to a case model."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, slices
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.copies import row_keys
from orangecontrib.cliff.core.dataset import Features

# Squared differences are quick to search. They give a shortlist of this many rows more than wanted.
_SPARE = 40
# A feature's points in many cases are summed up in this many directions.
_DIRECTIONS = 3
# Where the model sees no difference, as beyond a table's ends, nearer values come first.
_TIE_BREAK = 1e-6


def find_comparables(
    mixture: CaseMixture, features: Features, reference: Features, count: int, own: Ints
) -> Ints:
    """Return each row's closest reference rows, the closest first, of shape (rows, count).

    The distance is the sum of the differences in points or adjustments, and in what those come to.
    `own` gives each row's own place in the reference, or -1, and no row gets itself.
    """
    count = arguments.whole("count", count)
    available = len(reference) - bool((own >= 0).any())
    if count > available:
        raise ValueError(
            f"{count} comparables are wanted, but the reference has only {available} other rows "
            "with a known target. Give more rows, or ask for fewer."
        )
    points, others = (_embedded(mixture, each) for each in (features, reference))
    unit = abs(others).max() or 1
    points /= unit
    others /= unit
    search = NearestNeighbors(n_neighbors=min(count + _SPARE, len(others)), algorithm="brute")
    search.fit(others)
    x, known = (each.storage.dense_columns(mixture.used) for each in (features, reference))
    found = np.empty((len(features), count), dtype=np.intp)
    size = 16 * CHUNK_CELLS // (search.n_neighbors * points.shape[1])
    for rows in slices(len(features), size) if len(features) else ():
        short = np.sort(search.kneighbors(points[rows], return_distance=False))
        distances = abs(others[short] - points[rows, None]).sum(axis=2).round(9)
        with np.errstate(all="ignore"):
            gaps = abs(known[short] - x[rows, None]) / (abs(known[short]) + abs(x[rows, None]))
        distances += _TIE_BREAK * np.nansum(gaps, axis=2)
        distances[short == own[rows, None]] = np.inf
        found[rows] = np.take_along_axis(short, distances.argsort(kind="stable")[:, :count], 1)
    return found


def own_places(features: Features, names: Ints, reference: Features, their_names: Ints) -> Ints:
    """Return the reference row that has each row's values and its name, such as an id; or -1."""
    theirs = row_keys(reference) + their_names.astype(np.uint64)
    ours = row_keys(features) + names.astype(np.uint64)
    if not len(theirs):
        return np.full(len(ours), -1)
    order = np.argsort(theirs, kind="stable")
    places = order[np.searchsorted(theirs, ours, sorter=order).clip(max=len(order) - 1)]
    return np.where(theirs[places] == ours, places, -1)


def _embedded(mixture: CaseMixture, features: Features) -> Floats:
    """Return coordinates in which a difference counts as much as it does to the model."""
    parts = [_coordinates(mixture, features.rows(rows)) for rows in mixture.chunks(features)]
    return np.vstack(parts)


def _coordinates(mixture: CaseMixture, features: Features) -> Floats:
    columns = features.storage.dense_columns(mixture.used).T
    pairs = zip(mixture.lookups.values(), columns, strict=True)
    sums = mixture.sums(features)
    n_cases = len(mixture.starts)
    if any(trait.is_adjustment for trait in mixture.traits):
        memberships = mixture.memberships(features).T
        by_feature = [
            (memberships * each.at(values)[n_cases:]).sum(axis=0) for each, values in pairs
        ]
        by_case = memberships * (mixture.outcomes - mixture.outcomes.mean())[:, None]
        return np.vstack([*by_feature, by_case, (memberships * sums[n_cases:]).sum(axis=0)]).T
    parts = [
        _directions(each.amounts[:n_cases]) @ each.at(values)[:n_cases] for each, values in pairs
    ]
    total = np.hstack(
        [np.zeros((n_cases, 1)), *(e.amounts[:n_cases] for e in mixture.lookups.values())]
    )
    return np.vstack([*parts, _directions(total) @ sums[:n_cases]]).T


def _directions(points: Floats) -> Floats:
    """Return the main directions in which some entries' points differ among the cases."""
    differences = points - points.mean(axis=0)
    differences -= differences.mean(axis=1, keepdims=True)
    vectors, sizes, _ = np.linalg.svd(differences, full_matrices=False)
    count = np.count_nonzero(sizes > 1e-9 * sizes[0])
    return np.asarray(vectors[:, : np.clip(count, 1, _DIRECTIONS)].T)
