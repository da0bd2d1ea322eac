"""CLIFF kNN with blanks in new rows, with copies among the training rows, and with regions."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import Domain, Table
from sklearn.metrics import log_loss

from orangecontrib.cliff import CLIFF, CLIFFLearner, FastMap, ProjectFastMap
from orangecontrib.cliff.core import neighbors
from orangecontrib.cliff.estimators import CLIFFClassifier
from orangecontrib.cliff.schema.wording import NewDataWarning, TrainingDataWarning
from tests import naive, tables

pytestmark = pytest.mark.filterwarnings("ignore::orangecontrib.cliff.schema.wording.NewDataWarning")
NOISY = [1.5] + [0] * 11
VOTES = pytest.mark.parametrize("k", [1, 5, "auto"])
DISTANCES = pytest.mark.parametrize("weigh", [True, False], ids=["learned", "plain"])


def blobs(n_rows, apart, seed=0, share=0.5):
    """Return two classes that are the given numbers of deviations apart in each column."""
    random = np.random.default_rng(seed)
    y = (random.random(n_rows) < share).astype(int)
    return random.normal(size=(n_rows, len(apart))) + np.outer(y, apart), y


def blanked(x, columns):
    x = x.copy()
    x[:, columns] = np.nan
    return x


@VOTES
@DISTANCES
def test_the_other_features_decide_with_less_confidence(k, weigh):
    iris = Table("iris")
    model = CLIFFLearner(keep=0.3, n_neighbors=k, weigh_features=weigh)(iris[::2])
    x, y = iris.X[1::2], iris.Y[1::2]
    for column in 2, 3:
        assert (model(blanked(x, column)) == y).mean() > 0.85
    sure, unsure = (model.predict_proba(each).max(axis=1) for each in (x, blanked(x, [2, 3])))
    assert unsure.mean() < sure.mean() - 0.1


@VOTES
@DISTANCES
def test_a_row_with_no_values_gets_the_shares_of_the_classes(k, weigh):
    x, y = blobs(500, [6, 0], share=0.3)
    model = CLIFFLearner(n_neighbors=k, weigh_features=weigh)(tables.table(x, y))
    assert model.predict_proba(np.full((1, 2), np.nan))[0, 1] == pytest.approx(y.mean(), abs=0.05)


@DISTANCES
def test_an_unseen_value_and_an_absent_column_are_blanks(weigh):
    x, y = blobs(400, [0, 3])
    x[:, 0] = y + 1
    data = tables.table(x, y, [4, 0])
    model = CLIFFLearner(n_neighbors="auto", weigh_features=weigh)(data)
    expected = model.predict_proba(blanked(x, 0))
    assert (expected.argmax(axis=1) == y).mean() > 0.88
    assert expected.max(axis=1).mean() < 0.95
    for unseen in 0, 3:
        x = np.column_stack([np.full(400, unseen), x[:, 1]])
        for stored in x, sp.csr_matrix(x):
            np.testing.assert_allclose(model.predict_proba(stored), expected, atol=1e-6)
    with pytest.warns(NewDataWarning):
        found = model.predict_proba(data.transform(Domain(data.domain.attributes[1:])))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_blank_that_tells_the_class_is_a_value():
    x, y = blobs(600, [0, 0])
    x[:, 0] = np.where(y, np.nan, x[:, 0] > 0)
    model = CLIFFLearner(n_neighbors="auto")(tables.table(x[:400], y[:400], [2, 0]))
    assert (model(x[400:]) == y[400:]).all()
    assert model.predict_proba(np.full((1, 2), np.nan)).max() < 0.6


def test_explanations_leave_blanks_out():
    heart = Table("heart_disease")
    model, domain = CLIFFLearner()(heart), CLIFF("coverage", rescale=True)(heart).domain
    blank = np.random.default_rng(0).random((40, 13)) < 0.3
    new = Table.from_numpy(heart.domain, np.where(blank, np.nan, heart.X[:40]), heart.Y[:40])
    squared = naive.squared_without(blank, new, model.prototypes, lambda t: t.transform(domain).X)
    for stored in new, tables.sparse_twin(new):
        why = model.explain(stored)
        np.testing.assert_allclose(why.distances**2, squared.min(axis=1))
        assert not sp.csr_matrix(why.contributions).toarray()[blank].any()


@pytest.mark.parametrize(
    "copied",
    [
        np.tile(np.arange(200), 2),
        np.tile(np.arange(200), 8),
        np.r_[:200, :100],
    ],
    ids=["twice", "eight times", "half twice"],
)
def test_copies_are_no_new_evidence(copied):
    (x, y), (new, truth) = blobs(200, NOISY), blobs(1000, NOISY, seed=1)
    # Both get as many prototypes, since their number changes the loss too.
    learner = CLIFFLearner(count=min(len(copied) * 15 // 100, 200), n_neighbors="auto")
    once, again = (
        log_loss(truth, learner(data).predict_proba(new))
        for data in (tables.table(x, y), tables.table(x[copied], y[copied]))
    )
    assert again < 1.08 * once


def test_whole_weights_add_no_confidence_but_still_weigh():
    (x, y), (new, truth) = blobs(200, NOISY), blobs(1000, NOISY, seed=1)
    ones, fives, varied, lopsided = (
        CLIFFClassifier().fit(x, y, weights).predict_proba(new)[:, 1]
        for weights in (None, np.full(200, 5), 1 + np.arange(200) % 4, 1 + 4 * y)
    )
    assert max(log_loss(truth, fives), log_loss(truth, varied)) < 1.08 * log_loss(truth, ones)
    assert lopsided.mean() > ones.mean() + 0.1


def test_rows_that_are_identical_by_nature_stay_evidence():
    titanic = Table("titanic")
    found = CLIFFLearner(n_neighbors="auto")(titanic).predict_proba(titanic)[:, 1]
    group = np.unique(titanic.X, axis=0, return_inverse=True)[1].ravel()
    rates = np.bincount(group, titanic.Y) / np.bincount(group)
    assert abs(found - rates[group]).mean() < 0.04


@pytest.mark.parametrize("k", [1, "auto"])
def test_regions_predict_as_all_prototypes_do_whatever_the_other_rows(k, monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT", 200)
    monkeypatch.setattr(neighbors, "CANDIDATES", 100)
    x, y = blobs(1500, [2, 2, 1, 1])
    x[:, 3] = x[:, 3] > 0.5
    model = CLIFFLearner("power", 1.0, k)(tables.table(x[:900], y[:900], [0, 0, 0, 2]))
    new = np.where(np.random.default_rng(0).random((600, 4)) < 0.1, np.nan, x[900:])
    values, found = model(new, model.ValueProbs)
    assert model._fitted.n_candidates < 450
    for rows in np.s_[:1], np.s_[::-7], np.s_[:0]:
        np.testing.assert_allclose(model.predict_proba(new[rows]), found[rows], atol=1e-6)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(new), found)
    model._fitted = replace(model._fitted, n_candidates=None)
    assert (model(new) == values).mean() > 0.97
    assert abs(model.predict_proba(new) - found).mean() < 0.03


@pytest.mark.parametrize(
    "method",
    [FastMap(), ProjectFastMap(), CLIFF("coverage"), CLIFFLearner(weigh_features=False)],
    ids=repr,
)
def test_the_plain_distance_warns_of_a_wild_value(method):
    x, y = blobs(100, [2, 0])
    x[0, 1] = 999999
    with pytest.warns(TrainingDataWarning, match="x1"):
        method(tables.table(x, y))
