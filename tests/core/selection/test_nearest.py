import numpy as np
import pytest
from scipy.spatial.distance import cdist

from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection import nearest


def search(x, rows, kept):
    owners, squared = nearest.nearest_kept(Points.at(x), rows, kept)
    distances = cdist(x[rows], x[kept])
    found = distances[np.arange(len(rows)), owners]
    np.testing.assert_allclose(squared, found**2, atol=1e-12)
    return found, distances.min(axis=1)


def test_few_kept_rows_are_searched_exactly():
    x = np.random.default_rng(0).random((3000, 6))
    np.testing.assert_array_equal(*search(x, np.arange(0, 3000, 2), np.arange(0, 3000, 30)))


@pytest.mark.parametrize("spread", [1, 0.3], ids=["everywhere", "in a corner"])
def test_many_kept_rows_are_searched_by_region(spread, monkeypatch):
    monkeypatch.setattr(nearest, "CANDIDATES", 100)
    x = np.random.default_rng(0).random((3000, 2))
    x[::6] *= spread
    found, least = search(x, np.arange(3000), np.arange(0, 3000, 6))
    assert least.mean() < found.mean() < 1.1 * least.mean()
