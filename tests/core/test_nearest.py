import numpy as np
import pytest
from scipy.spatial.distance import cdist

from orangecontrib.cliff.core import neighbors
from orangecontrib.cliff.core.distances.points import Points


def search(x, rows, kept):
    owners, squared = neighbors.NeighborSearch(Points.at(x[kept])).nearest(Points.at(x), rows)
    distances = cdist(x[rows], x[kept])
    found = distances[np.arange(len(rows)), owners]
    np.testing.assert_allclose(squared, found**2, atol=1e-12)
    return found, distances.min(axis=1)


def test_few_prototypes_are_searched_exactly():
    x = np.random.default_rng(0).random((3000, 6))
    np.testing.assert_array_equal(*search(x, np.arange(0, 3000, 2), np.arange(0, 3000, 30)))


def test_the_first_of_equally_near_prototypes_wins():
    # In floating point, 0.3 - 0.2 is less than 0.2 - 0.1.
    for prototypes in [[0.1], [0.3]], [[0.3], [0.1]]:
        among = neighbors.NeighborSearch(Points.at(np.array(prototypes)))
        assert among.nearest(Points.at(np.array([[0.2]])), np.arange(1))[0] == [0]


@pytest.mark.parametrize("spread", [1, 0.3], ids=["everywhere", "in a corner"])
def test_many_prototypes_are_searched_by_region(spread, monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT", 200)
    monkeypatch.setattr(neighbors, "CANDIDATES", 40)
    x = np.random.default_rng(0).random((3000, 5))
    x[::6] *= spread
    found, least = search(x, np.arange(3000), np.arange(0, 3000, 6))
    assert least.mean() <= found.mean() < 1.05 * least.mean()
    np.testing.assert_array_equal(search(x, np.arange(50), np.arange(0, 3000, 6))[0], found[:50])


def test_the_candidates_are_as_many_as_the_data_needs(monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT", 200)
    monkeypatch.setattr(neighbors, "CANDIDATES", 100)
    x = np.random.default_rng(0).normal(size=(1000, 300))
    assert neighbors.candidates_needed(Points.at(x[:, :2])) == 100
    assert neighbors.candidates_needed(Points.at(x[:200, :2])) is None
    # In so many dimensions, sharing a region says next to nothing.
    assert neighbors.candidates_needed(Points.at(x)) is None
