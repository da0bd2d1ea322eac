import numpy as np
import scipy.sparse as sp
from Orange.data import Table

from orangecontrib.cliff.core.copies import distinct_rows, independent_rows
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.orange.inputs import training_of
from tests import tables


def of(x, y, weights=None):
    return distinct_rows(Features(x, np.zeros(x.shape[1], int)), Labels(y.astype(int), 2, weights))


def test_every_copy_counts():
    x, y = tables.arrays()
    rows = np.r_[np.arange(60), [3] * 40, 7]
    found = of(x[rows], y[rows])
    assert sorted(found.rows) == list(range(60))
    np.testing.assert_allclose(found.weights, np.bincount(rows)[found.rows])
    np.testing.assert_array_equal(found.rows[found.owners], rows)


def test_titanic_counts_every_passenger_however_often_it_is_loaded():
    data = Table("titanic")
    counts = np.unique(np.column_stack([data.X, data.Y]), axis=0, return_counts=True)[1]
    for times in 1, 3, 10:
        found = distinct_rows(*training_of(Table.concatenate([data] * times))[:2])
        np.testing.assert_allclose(np.sort(found.weights), np.sort(counts))


def test_a_balanced_experiment_is_no_tiny_table():
    x = np.repeat([[0.0], [1]], 500, axis=0)
    assert of(x, x[:, 0]).counts.tolist() == [500, 500]


def test_weights_count_by_their_ratios():
    x, y = tables.arrays()
    for scale in 1, 5, 1e300:
        found = of(x, y, scale * (1 + 2 * y))
        np.testing.assert_allclose(found.weights, (0.5 + y)[found.rows])


def test_only_rows_that_could_be_copies_are_merged():
    x = np.array([[1.0], [1], [1], [2], [2], [2], [3], [4]])
    found = independent_rows(
        Features(x, np.zeros(1, int)), Labels(np.r_[0, 0, 0, 0, 0, 1, 1, 1], 2)
    )
    assert found.counts[found.owners].tolist() == [3, 3, 3, 1, 1, 1, 1, 1]
    np.testing.assert_allclose(found.weights, found.counts * 6 / 8)


def test_the_order_ignores_rows_classes_and_storage():
    x, y = tables.arrays()
    x[::3, 2], x[::4, 3] = 0, np.nan
    shuffle, other = np.random.default_rng(0).permutation(60), np.where(x == 0, -0.0, x)
    expected = of(x, y).rows
    np.testing.assert_array_equal(shuffle[of(x[shuffle], y[shuffle]).rows], expected)
    np.testing.assert_array_equal(of(sp.csr_matrix(x), 1 - y).rows, expected)
    np.testing.assert_array_equal(of(np.nan_to_num(other, nan=-np.inf), y).rows, expected)
