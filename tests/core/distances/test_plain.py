import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances

from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.distances.points import DistancesTo
from orangecontrib.cliff.core.neighbors import split_blocks
from orangecontrib.cliff.core.projection import METRICS
from orangecontrib.cliff.orange.inputs import features_of
from tests import naive, tables


def points_of(data, normalize=True):
    return fit_plain_distance(features_of(data), normalize).embed(features_of(data))


def test_by_hand():
    # The number has range 4 and mean 2; the categories have frequencies 2/3 and 1/3.
    data = tables.table([[0, 0], [0, 4], [1, 2], [np.nan, np.nan]], [0] * 4, [2])
    points = points_of(data)
    assert DistancesTo(points).squared(points)[0] == pytest.approx([0, 1, 1 + 1 / 4, 1 / 9 + 1 / 4])


@given(tables.generated(), st.booleans())
def test_is_euclidean_on_one_hot_columns(data, normalize):
    points, columns = points_of(data, normalize), naive.embed(data, data, normalize)
    unit = fit_plain_distance(features_of(data), normalize).unit
    squared = DistancesTo(points).squared(points) * unit**2
    np.testing.assert_allclose(squared, cdist(columns, columns, "sqeuclidean"), atol=1e-9)


@given(tables.generated(), st.sampled_from(list(METRICS)))
def test_metrics_match_peers(data, metric):
    columns = naive.embed(data, data, indicator=0.5 if metric == "manhattan" else 0.5**0.5)
    if metric == "cosine":
        expected, is_zero = cosine_distances(columns), ~columns.any(axis=1)
        expected[np.outer(is_zero, is_zero)] = 0
    else:
        expected = cdist(columns, columns, metric.replace("manhattan", "cityblock"))
    points = points_of(data)
    distance = fit_plain_distance(features_of(data))
    found = [METRICS[metric](distance, points, points[row : row + 1]) for row in range(len(data))]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_many_values_with_gaps():
    data = tables.many_values(40)
    points, columns = points_of(data), naive.embed(data, data)
    expected = cdist(columns, columns, "sqeuclidean")
    np.testing.assert_allclose(DistancesTo(points).squared(points), expected, atol=1e-12)


def test_blocks_are_bounded_and_keep_clusters_together():
    cluster = np.arange(1000) % 4
    x = np.random.default_rng(0).normal(size=(1000, 3)) + 100 * cluster[:, None]
    blocks = split_blocks(points_of(tables.table(x, cluster)), np.arange(1000), 300)
    assert sorted(map(tuple, blocks)) == [tuple(range(first, 1000, 4)) for first in range(4)]


@given(tables.generated())
def test_coordinates_and_parts_give_the_same_distance(data):
    features, columns = features_of(data), naive.embed(data, data)
    distance, expected = fit_plain_distance(features), cdist(columns, columns, "sqeuclidean")
    written = distance.coordinates(features)
    np.testing.assert_allclose(cdist(written, written, "sqeuclidean"), expected, atol=1e-9)
    parts = distance.parts(features, features.rows(slice(None, None, -1)))
    np.testing.assert_allclose(parts.sum(axis=1), expected[::-1].diagonal(), atol=1e-9)
