import numpy as np
import scipy.sparse as sp
from Orange.data import Table

from orangecontrib.cliff.core.copies import distinct_rows
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.orange.inputs import training_of
from tests import tables


def of(x, y, weights=None):
    return distinct_rows(Features(x, np.zeros(x.shape[1], int)), Labels(y.astype(int), 2, weights))


def test_copies_of_rows_that_could_not_coincide_count_once():
    x, y = tables.arrays()
    rows = np.r_[np.arange(60), [3] * 40, 7]
    found = of(x[rows], y[rows])
    assert sorted(found.rows) == list(range(60))
    assert (found.evidence == 1).all()
    np.testing.assert_array_equal(found.rows[found.owners], rows)


def test_titanic_counts_every_passenger_however_often_it_is_loaded():
    data = Table("titanic")
    counts = np.unique(np.column_stack([data.X, data.Y]), axis=0, return_counts=True)[1]
    for times in 1, 3:
        found = distinct_rows(*training_of(Table.concatenate([data] * times))[:2])
        assert sorted(found.evidence) == sorted(counts)


def test_weights_count_by_their_ratios():
    x, y = tables.arrays()
    for scale in 1, 5, 1e300:
        found = of(x, y, scale * (1 + 2 * y))
        np.testing.assert_allclose(found.evidence, (0.5 + y)[found.rows])


def test_the_order_ignores_rows_classes_and_storage():
    x, y = tables.arrays()
    x[::3, 2], x[::4, 3] = 0, np.nan
    shuffle, other = np.random.default_rng(0).permutation(60), np.where(x == 0, -0.0, x)
    expected = of(x, y).rows
    np.testing.assert_array_equal(shuffle[of(x[shuffle], y[shuffle]).rows], expected)
    np.testing.assert_array_equal(of(sp.csr_matrix(x), 1 - y).rows, expected)
    np.testing.assert_array_equal(of(np.nan_to_num(other, nan=-np.inf), y).rows, expected)
