"""`CLIFF(rescale=True)` hands CLIFF kNN's distance to other learners."""

import pickle

import numpy as np
import pytest
from Orange.classification import KNNLearner
from Orange.data import Table

from orangecontrib.cliff import CLIFF, CLIFFLearner
from orangecontrib.cliff.core.arrays import dense
from tests import tables

RESCALE = CLIFF("coverage", rescale=True)


@pytest.mark.parametrize("store", [lambda data: data, tables.sparse_twin], ids=["dense", "sparse"])
def test_oranges_knn_predicts_as_cliff_knn_does(store):
    data = store(Table("heart_disease"))
    train, test = data[::2], data[1::2]
    ours = CLIFFLearner()(train)
    theirs = KNNLearner(1, preprocessors=[RESCALE, *KNNLearner.preprocessors])(train)
    assert list(RESCALE(train).ids) == list(ours.prototypes.ids)
    assert RESCALE(train).is_sparse() == data.is_sparse()
    assert test.transform(RESCALE(train).domain).is_sparse() == data.is_sparse()
    np.testing.assert_array_equal(theirs(test), ours(test))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(theirs))(test), ours(test))


@pytest.mark.parametrize("name", tables.accepted())
def test_new_rows_convert_as_the_prototypes_did(name):
    data = tables.accepted()[name]
    found, rescaled = RESCALE.select(data), RESCALE(data)
    np.testing.assert_array_equal(dense(found.prototypes.X), dense(data.X[found.indices]))
    assert np.isfinite(dense(rescaled.X)).all()
    converted = found.prototypes.transform(rescaled.domain)
    np.testing.assert_allclose(dense(converted.X), dense(rescaled.X), atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_category_of_many_values_converts_to_sparse_columns(n_rows):
    random = np.random.default_rng(0)
    x = np.column_stack([random.normal(size=1500), random.permutation(1500) % 1100])
    data = tables.table(x, x[:, 0] > 0, [0, 1100])
    rescaled, rows = RESCALE(data), RESCALE.select(data).prototypes[:n_rows]
    converted, expected = rows.transform(rescaled.domain), dense(rescaled.X[:n_rows])
    assert converted.is_sparse()
    np.testing.assert_allclose(dense(converted.X), expected, atol=1e-9)
    np.testing.assert_allclose(rows.get_column(rescaled.domain[0]), expected[:, 0])
