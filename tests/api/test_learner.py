import pickle
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.classification import KNNLearner
from Orange.data import Table
from Orange.evaluation import AUC, CA, CrossValidation
from Orange.preprocess import Continuize, Normalize, PreprocessorList
from sklearn.metrics import roc_auc_score

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, ProjectFastMap
from tests import naive, tables

VOTES = pytest.mark.parametrize("k", [1, 5, "auto"])


def accuracy(train, test, **options):
    return (CLIFFLearner(**options)(train)(test) == test.Y).mean()


def two_blobs(n_rows=600):
    """Return classes that are four deviations apart in the first column, so 97.7 % is the best."""
    y = np.arange(n_rows) % 2
    x = np.random.default_rng(0).normal(size=(n_rows, 4))
    x[:, 0] += 4 * y
    return x, y


@settings(max_examples=40)
@given(tables.generated(), st.sampled_from([1, 2, 5, 99]), st.booleans())
def test_the_majority_of_the_nearest_prototypes_wins(data, k, weigh):
    model = CLIFFLearner("power", 0.5, k, weigh)(data)
    train, domain = data[naive.Ranks(data).rows], CLIFF("power", 0.5, rescale=True)(data).domain
    embed = (lambda rows: rows.transform(domain).X) if weigh else partial(naive.embed, train)
    blank = naive.left_out(train, data)
    distances = naive.squared_without(blank, data, model.prototypes, embed)
    y = model.prototypes.Y.astype(int)
    weights = model.prototypes.W if data.has_weights() else np.ones(len(y))
    values, probabilities = model(data, model.ValueProbs)
    for squared, value, decider, gaps in zip(
        distances, values.astype(int), model.deciders(data), blank, strict=True
    ):
        last = np.sort(squared)[:k][-1]
        inside, tied = squared < last - 1e-10, abs(squared - last) <= 1e-10
        places = min(k, len(y)) - inside.sum()
        if gaps.any() and tied.sum() > places:
            # Prototypes that tie for a row with blanks also count by their size.
            assert value in y[inside | tied]
            continue
        votes = np.bincount(y, inside + places * tied * weights / (tied @ weights))
        assert votes[value] == pytest.approx(votes.max())
        assert y[decider] == value
        # Of the classes with the most votes, none has a nearer prototype.
        assert squared[decider] <= squared[votes[y] > votes.max() - 1e-9].min() + 1e-10
    assert list(values) == list(probabilities.argmax(axis=1))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_auto_predicts_the_likeliest_class_and_names_its_nearest_prototype():
    data = Table("heart_disease")
    model, rescale = CLIFFLearner(n_neighbors="auto")(data), CLIFF("coverage", rescale=True)
    values, probabilities = model(data, model.ValueProbs)
    kept = rescale(data)
    squared = naive.squared_without(
        np.isnan(data.X), data, model.prototypes, lambda rows: rows.transform(kept.domain).X
    )
    assert model.n_neighbors == "auto"
    assert list(values) == list(probabilities.argmax(axis=1))
    squared[values[:, None] != kept.Y] = np.inf
    assert list(model.deciders(data)) == list(squared.argmin(axis=1))


@VOTES
def test_identical_prototypes_vote(k):
    data = Table("titanic")[::4]
    _, group = np.unique(data.X, axis=0, return_inverse=True)
    group = group.ravel()
    best = np.maximum(np.bincount(group, data.Y), np.bincount(group, 1 - data.Y)).sum() / len(data)
    assert accuracy(data, data, keep=1.0, n_neighbors=k) == pytest.approx(best, abs=0.003)


@VOTES
def test_repeated_rows_sorted_by_class_give_their_majority_and_its_share(k):
    x = np.repeat([0.0, 1, 0, 1], [800, 200, 200, 800])[:, None]
    data = tables.table(x, np.repeat([0, 1], 1000))
    model = CLIFFLearner(n_neighbors=k)(data)
    expected = [[0.8, 0.2], [0.2, 0.8]]
    np.testing.assert_allclose(model.predict_proba(np.array([[0.0], [1]])), expected, atol=0.03)


@pytest.mark.parametrize("wild", [999999, -1e300])
def test_one_wild_value_erases_no_feature(wild):
    x, y = two_blobs()
    clean = tables.table(x.copy(), y)
    x[0, 0] = wild
    assert accuracy(tables.table(x, y), clean) > 0.96


def test_heavy_tails_cost_nothing():
    x, y = two_blobs()
    data = tables.table(np.exp(3 * x), y)
    assert accuracy(data[:400], data[400:]) > 0.95


def test_features_that_matter_only_together_are_found():
    x = np.random.default_rng(0).uniform(-1, 1, (1000, 8))
    data = tables.table(x, np.where(x[:, 0] > 0.4, 1, x[:, 1] * x[:, 2] > 0))
    model = CLIFFLearner()(data[:700])
    assert (model(data[700:]) == data.Y[700:]).mean() > 0.92
    assert model.feature_weights.max() == 1
    assert model.feature_weights[:3].min() > 2 * model.feature_weights[3:].max()


@VOTES
@pytest.mark.parametrize("name", ["heart_disease", "zoo"])
def test_the_order_of_the_classes_changes_nothing(name, k):
    data = Table(name)
    last = int(data.Y.max())
    sizes = [len(getattr(var, "values", ())) for var in data.domain.attributes]
    one, other = (
        CLIFFLearner(n_neighbors=k)(tables.table(data.X, y, sizes)) for y in (data.Y, last - data.Y)
    )
    np.testing.assert_array_equal(one.prototypes.X, other.prototypes.X)
    np.testing.assert_array_equal(one(data.X), last - other(data.X))
    np.testing.assert_allclose(one.predict_proba(data.X), other.predict_proba(data.X)[:, ::-1])


def test_heavy_rows_decide_the_distance_and_the_vote():
    """The first column tells the classes of the heavy rows, and the second those of the light."""
    x = np.random.default_rng(0).normal(size=(600, 2))
    heavy = np.arange(600) < 200
    data = tables.table(x, np.where(heavy, x[:, 0], x[:, 1]) > 0, weights=np.where(heavy, 100, 1))
    model = CLIFFLearner(n_neighbors="auto")(data)
    assert model.feature_weights[0] > 2 * model.feature_weights[1]
    assert (model(x) == (x[:, 0] > 0)).mean() > 0.93


@pytest.mark.parametrize("k", [1, "auto"])
def test_probabilities_are_near_the_true_ones_and_rank_a_rare_class(k):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 3))
    truth = 1 / (1 + np.exp(3.3 - 1.5 * x[:, 0]))
    data = tables.table(x, random.random(3000) < truth)
    found = CLIFFLearner(keep=0.05, n_neighbors=k)(data[:1500]).predict_proba(data[1500:])[:, 1]
    y, truth = data.Y[1500:], truth[1500:]
    assert abs(found - truth).mean() < 0.03
    assert roc_auc_score(y, found) > roc_auc_score(y, truth) - 0.04


@pytest.mark.parametrize(("shares", "expected"), [("needed", 0.1), ("equal", 0.5)])
def test_equal_shares_take_the_classes_to_be_equally_common(shares, expected):
    data = tables.table(np.zeros((1000, 1)), np.arange(1000) % 10 == 0)
    model = CLIFFLearner(n_neighbors="auto", count=4, shares=shares)(data)
    assert len(model.prototypes) == 4
    assert model.predict_proba(data[0])[1] == pytest.approx(expected, abs=0.02)


def test_a_count_can_name_the_classes():
    model = CLIFFLearner(count={"Iris-setosa": 1, "Iris-virginica": 4}, keep=0.1)(Table("iris"))
    assert list(np.bincount(model.prototypes.Y.astype(int))) == [1, 5, 4]


@pytest.mark.parametrize("step", [FSS(4), FSS(2), Normalize()], ids=repr)
def test_an_array_holds_the_features_of_the_models_domain(step):
    iris = Table("iris")
    model = CLIFFLearner(preprocessors=step)(iris)
    values, probabilities = model(iris, model.ValueProbs)
    x = iris.transform(model.domain).X
    for stored in x, x.copy(), sp.csr_matrix(x), sp.csc_array(x):
        np.testing.assert_allclose(model.predict_proba(stored), probabilities)
    assert model(x[70]) == model(x[70], model.ValueProbs)[0] == values[70]


def test_one_neighbour_ranks_better_than_its_hard_answers():
    results = CrossValidation(k=5)(Table("heart_disease"), [CLIFFLearner()])
    graded = AUC(results)[0]
    results.probabilities = results.probabilities.round()
    assert graded > AUC(results)[0] + 0.04


def test_weights_tune_out_noise_features():
    x, y = tables.arrays(300)
    data = tables.table(np.column_stack([x[:, 1], np.random.default_rng(0).random((300, 80))]), y)
    weighed, plain = CA(
        CrossValidation(k=3)(data, [CLIFFLearner(), CLIFFLearner(weigh_features=False)])
    )
    assert weighed > 0.97
    assert weighed > plain + 0.1


@pytest.mark.parametrize("step", [None, FSS(2), ProjectFastMap(), Continuize()])
def test_a_pickle_holds_the_prototypes_only(step, monkeypatch):
    monkeypatch.setattr("orangecontrib.cliff.core.distances.learned._STEPS", 1)
    data = tables.mixed(6000)
    model = CLIFFLearner(count=50, preprocessors=step)(data)
    model.instances = data
    saved = pickle.dumps(model)
    assert len(saved) < data.X.nbytes / 10
    np.testing.assert_allclose(pickle.loads(saved)(data, model.Probs), model(data, model.Probs))


def test_predicts_instances_arrays_lists_and_no_rows():
    data = tables.mixed()
    model = CLIFFLearner()(data)
    assert model(data[1]) == model(data.X[1]) == model(list(data.X[1])) == 1
    assert model(data[:0], model.Probs).shape == (0, 2)
    with pytest.raises(ValueError, match="4 features"):
        model(data.X[:, :2])


def behind(*steps):
    return KNNLearner(1, preprocessors=[PreprocessorList(steps), *KNNLearner.preprocessors])


@pytest.mark.parametrize(
    "learner",
    [
        behind(FSS(), CLIFF()),
        behind(ProjectFastMap(4), CLIFF("power")),
        CLIFFLearner(preprocessors=PreprocessorList([FSS(8), ProjectFastMap(4)])),
    ],
    ids=["FSS", "FastMap", "CLIFF kNN"],
)
def test_random_labels_score_a_half(learner):
    results = CrossValidation(k=5)(tables.random_labels(600, 200), [learner])
    assert sorted(results.row_indices) == list(range(600))
    assert CA(results)[0] == pytest.approx(0.5, abs=0.06)


def test_a_numeric_target_is_pointed_to_cliff_cases():
    with pytest.raises(ValueError, match=r"Discretize\. To predict .* CLIFF Cases \(CaseLearner"):
        CLIFFLearner()(Table("housing"))
