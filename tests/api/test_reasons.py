"""Reasons and counterfactuals, against what the model itself answers."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.preprocess import Continuize, Discretize, Impute, Normalize
from scipy.special import expit, logit

from orangecontrib.cliff import FSS, CaseLearner, CLIFFLearner, NewDataWarning, ProjectFastMap
from orangecontrib.cliff.core.arrays import dense
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.counterfactuals import find_counterfactuals
from orangecontrib.cliff.core.explaining.marginals import fit_marginals
from orangecontrib.cliff.core.model import FittedModel, Prediction
from tests import tables

LEARNERS = {"knn": partial(CLIFFLearner, n_neighbors="auto"), "cases": partial(CaseLearner, 4)}
each_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
STEPS = {
    "none": [],
    "one to one": [Impute(), Normalize()],
    "bins": [FSS(5), Discretize()],
    "one to many": [Continuize()],
    "many to many": [ProjectFastMap(3)],
}
each_step = pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
SAVED = Path(__file__).parents[1] / "saved"


def brute_force(model, training, rows, target=None):
    """Put every training row's value into every row, one feature at a time."""
    weights = training.W if training.has_weights() else None
    has_classes = model.domain.has_discrete_class
    classes = model(rows).astype(int).repeat(len(training)) if target is None else target

    def score(x):
        data = Table.from_numpy(Domain(rows.domain.attributes), x)
        found = (
            logit(model(data, model.Probs)[range(len(x)), classes]) if has_classes else model(data)
        )
        return found.reshape(len(rows), -1)

    copies, reasons = rows.X.repeat(len(training), axis=0), []
    before = score(copies)
    for feature, values in enumerate(dense(training.X).T):
        x = copies.copy()
        x[:, feature] = np.tile(values, len(rows))
        reasons.append(np.average(before - score(x), axis=1, weights=weights))
    return np.column_stack(reasons)


def changed_cells(one, other):
    return ~np.isclose(dense(one.X), dense(other.X), rtol=0, atol=0, equal_nan=True)


def check_counterfactuals(model, training, rows, **more):
    """Check all that is promised of each one, and return the changed cells."""
    found = model.counterfactuals(rows, **more)
    cells = changed_cells(found, rows)
    assert (found.domain, type(found), list(found.ids)) == (rows.domain, type(rows), list(rows.ids))
    assert list(model(found) != model(rows)) == list(cells.any(axis=1))
    assert cells.sum(axis=1).max() <= 3
    for new, is_new, known in zip(dense(found.X).T, cells.T, dense(training.X).T, strict=True):
        assert np.isin(new[is_new], known).all()
    return cells


def test_marginals_by_hand():
    x = np.array([[2, 5], [2, np.inf], [0, 1], [np.nan, 5]])
    categories, numbers = fit_marginals(Features(x, np.array([3, 0])), np.array([1.0, 2, 1, 4]))
    assert (list(categories.values), list(categories.shares)) == ([2, 0], [3 / 8, 1 / 8])
    assert (list(numbers.values), list(numbers.shares)) == ([1, 5], [1 / 8, 5 / 8])


def test_a_few_quantiles_keep_the_mean_and_the_rare_values():
    x = np.random.default_rng(0).exponential(size=(5000, 2))
    x[5:, 1] = 0
    skewed, rare = fit_marginals(Features(x, np.zeros(2, dtype=int)))
    few = skewed.condensed(16)
    assert (len(skewed.values), len(few.values)) == (40, 16)
    assert few.shares @ few.values == pytest.approx(x[:, 0].mean(), rel=0.02)
    assert rare.condensed(2).values[-1] > 0


@each_learner
def test_with_few_values_reasons_are_exact_and_heed_gaps_and_weights(learner):
    x, y = tables.arrays(80)
    x[:, 1:], x[::4, 1], x[:, 3] = x[:, 1:].round(), np.nan, 7
    data = tables.table(x, y, [3], weights=1 + 5 * y)
    model = learner()(data)
    found = model.reasons(data[:6])
    np.testing.assert_allclose(found, brute_force(model, data, data[:6]), atol=1e-6)
    assert found[:, :2].any()
    assert not found[:, 3].any()


@each_learner
@each_step
def test_both_speak_of_the_datas_own_columns_even_when_saved(learner, steps):
    heart = Table("heart_disease")
    training, rows = heart[:100], heart[150:160]
    model = pickle.loads(pickle.dumps(learner(preprocessors=steps)(training)))
    expected = brute_force(model, training, rows[:5])
    np.testing.assert_allclose(model.reasons(rows[:5]), expected, atol=0.1 * abs(expected).max())
    cells = check_counterfactuals(model, training, rows, fixed=["Age", 1, heart.domain["thal"]])
    assert not cells[:, [0, 1, 12]].any()
    assert cells.any(axis=1).mean() > 0.5


def test_rows_that_are_already_preprocessed_are_explained_as_they_are():
    model = CLIFFLearner(preprocessors=ProjectFastMap(2))(Table("iris"))
    assert model.reasons(model.prototypes).shape == (len(model.prototypes), 2)
    assert check_counterfactuals(model, model.prototypes, model.prototypes).any()


@each_learner
def test_one_category_is_changed_alone_if_that_is_enough(learner):
    titanic = Table("titanic")
    model = learner()(titanic)
    rows = titanic[np.unique(titanic.X, axis=0, return_index=True)[1]]
    is_enough = np.zeros(len(rows), dtype=bool)
    for feature, variable in enumerate(titanic.domain.attributes):
        for value in range(len(variable.values)):
            is_enough |= model(np.where(np.arange(3) == feature, value, rows.X)) != model(rows)
    assert is_enough.any()
    assert list(check_counterfactuals(model, titanic, rows).sum(axis=1) == 1) == list(is_enough)


class Threshold(FittedModel):
    """Its class is 1 if a row's values sum to more than 50."""

    def predict(self, features, progress=None):
        chance = expit(features.x.sum(axis=1) - 50.5)
        return Prediction((chance > 0.5) * 1, np.column_stack([1 - chance, chance]), 0 * chance)


def test_changes_are_few_small_and_shared():
    training = Features(np.arange(21.0).repeat(5).reshape(-1, 5), np.zeros(5, dtype=int))
    rows = Features(np.repeat([8.0, 6, 0, -5], 5).reshape(-1, 5), training.n_values)
    changes = find_counterfactuals(Threshold(training), fit_marginals(training), rows)
    found = changes.applied(rows).x
    assert list((found != rows.x).sum(axis=1)[[0, 2, 3]]) == [1, 3, 0]
    assert list(found.sum(axis=1)) == [51, 51, 51, -25]
    assert found[1].max() < 20


def test_the_smallest_change_is_by_the_features_own_spread_and_keeps_its_direction():
    training = Features(np.arange(-15.0, 16)[:, None] * [1, 3], np.zeros(2, dtype=int))
    model, marginals = Threshold(training), fit_marginals(training)
    rows = Features(np.array([[9.0, 36], [12, 42]]), training.n_values)

    def changed(*directions):
        found = find_counterfactuals(model, marginals, rows, directions=np.array(directions))
        return found.applied(rows).x.tolist()

    assert changed(0, 0) == [[9, 42], [12, 36]]
    assert changed(0, -1) == [[15, 36], [12, 36]]
    assert changed(1, 1) == [[9, 42], [12, 42]]


def loans(n_rows=300):
    """Return rows whose chance of the second class rises with both of their numbers."""
    random = np.random.default_rng(0)
    x = random.integers(12, size=(n_rows, 2)).astype(float)
    y = random.random(n_rows) < expit((x.sum(axis=1) - 14) / 2)
    columns = [ContinuousVariable("debt"), ContinuousVariable("term")]
    return Table.from_numpy(Domain(columns, DiscreteVariable("status", ["good", "bad"])), x, y)


@pytest.mark.parametrize("steps", [[], [Normalize()]])
def test_reasons_and_counterfactuals_follow_the_cutoff(steps):
    data = loans()
    model = CaseLearner(preprocessors=steps, cutoff={"bad": 0.15})(data)
    chances = model.predict_proba(data)[:, 1]
    rows = data[(chances > 0.2) & (chances < 0.45)][:8]
    expected = brute_force(model, data, rows, target=1)
    np.testing.assert_allclose(model.reasons(rows), expected, atol=1e-6)
    np.testing.assert_allclose(model.reasons(rows, target="good"), -expected, atol=1e-6)
    assert (check_counterfactuals(model, data, rows).sum(axis=1) == 1).all()
    advised = model.counterfactuals(data, directions={"debt": 1})
    assert (advised.X[:, 0] >= data.X[:, 0]).all()
    assert (advised.X[:, 1] < data.X[:, 1]).any()
    with pytest.raises(ValueError, match="Choose among good, bad"):
        model.reasons(rows, target="worse")
    with pytest.raises(ValueError, match="no feature has that name"):
        model.counterfactuals(rows, directions={"age": 1})


def test_only_columns_that_exclude_each_other_are_one_category():
    random = np.random.default_rng(0)
    plan, area = np.eye(3)[random.integers(3, size=(2, 200))]
    rare = (np.arange(200) == plan[:, 1].argmax())[:, None]
    x = np.hstack([rare, plan, area[:, 1:], random.integers(2, size=(200, 2))])
    groups = [each.group for each in fit_marginals(Features(x, np.zeros(8, dtype=int)))]
    assert groups == [-1, 1, 1, 1, 4, 4, -1, -1]


@each_learner
@pytest.mark.filterwarnings("ignore:A row number or ID")
@pytest.mark.parametrize("name", tables.accepted())
def test_awkward_tables(learner, name):
    data = tables.accepted()[name]
    model, rows = learner()(data[:300]), data[:4]
    reasons = model.reasons(rows)
    assert reasons.shape == rows.X.shape
    assert np.isfinite(reasons).all()
    check_counterfactuals(model, data, rows)
    assert len(model.reasons(data[:0])) == len(model.counterfactuals(data[:0])) == 0


@each_learner
def test_sparse_equals_dense(learner):
    x, y = tables.arrays(200)
    data = tables.table(x * (abs(x) > 0.8), y, [3])
    one, other = (learner()(each) for each in (data, tables.sparse_twin(data)))
    rows = tables.sparse_twin(data[:10])
    np.testing.assert_allclose(one.reasons(data[:10]), other.reasons(rows), atol=1e-4)
    np.testing.assert_array_equal(
        one.counterfactuals(data[:10]).X, other.counterfactuals(rows).X.toarray()
    )


def test_changes_go_into_the_new_datas_own_columns_and_categories():
    titanic = Table("titanic")
    model = CLIFFLearner()(titanic)
    columns = [DiscreteVariable("Sex", ["MALE"]), DiscreteVariable("status", ["first", "crew"])]
    new = Table.from_numpy(Domain(columns), np.array([[0.0, 1]]))
    with pytest.warns(NewDataWarning, match="age"):
        found = model.counterfactuals(new, fixed="status")
    assert [str(found[0][name]) for name in ("Sex", "status")] == ["female", "crew"]
    assert list(new.X[0]) == [0, 1]


def test_a_count_that_was_read_as_categories_becomes_a_number_and_other_columns_stay():
    count, extra = ContinuousVariable("count"), ContinuousVariable("extra")
    x = np.arange(60.0)[:, None] % 6
    model = CaseLearner()(Table.from_numpy(Domain([count], Table("iris").domain[4]), x, x > 2))
    columns = [extra, DiscreteVariable("count", ["0", "1"])]
    found = model.counterfactuals(Table.from_numpy(Domain(columns), np.array([[7.0, 0], [8, 1]])))
    assert found.domain.attributes == (count, extra)
    assert found.X.tolist() == [[3, 7], [3, 8]]


@pytest.mark.parametrize(("fixed", "text"), [(["petal widht"], "nearest: 'petal w"), (9, "no '9'")])
def test_an_unknown_fixed_column_is_refused(fixed, text):
    iris = Table("iris")
    with pytest.raises(ValueError, match=text):
        CLIFFLearner()(iris).counterfactuals(iris, fixed=fixed)


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("0.[12].0/objects/model*.pkl")), ids=lambda p: p.parts[-3] + p.stem
)
def test_models_of_earlier_releases_use_their_prototypes(path):
    model, rows = pickle.loads(path.read_bytes()), Table("heart_disease")[263:273]
    found = model.counterfactuals(rows)
    assert found.domain == rows.domain
    assert list(model(found) != model(rows)) == list(changed_cells(found, rows).any(axis=1))
    assert model.reasons(rows).shape == rows.X.shape
    if model.domain == model.original_domain:
        expected = brute_force(model, model.prototypes, rows[:2])
        np.testing.assert_allclose(
            model.reasons(rows[:2]), expected, atol=0.1 * abs(expected).max()
        )


def test_an_earlier_model_behind_fastmap_speaks_of_its_components():
    model = pickle.loads((SAVED / "0.1.0" / "behind-fastmap.pkcls").read_bytes())
    rows = Table("heart_disease")[263:273]
    assert model.reasons(rows).shape == (10, len(model.domain.attributes))
    assert (model(model.counterfactuals(rows)) != model(rows)).all()


@each_step
def test_arrays_are_preprocessed_exactly_once(steps):
    heart = Table("heart_disease")[:60]
    model = CLIFFLearner(preprocessors=steps)(heart)
    expected, converted = model.predict_proba(heart), model.data_to_model_domain(heart)
    prepared = heart.transform(model.domain)
    again = model.data_to_model_domain(prepared.copy())
    for rows in converted.X, converted.X.copy(), converted, prepared, again.X:
        np.testing.assert_allclose(model.predict_proba(rows), expected)
    for x in converted.X, converted.X[:9], prepared.X, again.X:
        np.testing.assert_allclose(model.predict(x)[1], expected[: len(x)])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(heart), expected)


@pytest.mark.parametrize(
    ("learner", "method"),
    [(CLIFFLearner, name) for name in ("explain", "deciders", "reasons", "counterfactuals")]
    + [(CaseLearner, name) for name in ("costs", "memberships", "__call__")],
)
def test_every_method_warns_once_of_a_blank_column(learner, method):
    iris = Table("iris")[::3]
    iris = iris.transform(Domain(iris.domain.attributes[1:3], iris.domain.class_var))
    x = np.where(np.arange(2) == 1, np.nan, iris.X[:9])
    rows = x if method == "__call__" else Table.from_numpy(Domain(iris.domain.attributes), x)
    with pytest.warns(NewDataWarning, match="Blank in every row: 'petal length'") as caught:
        getattr(learner()(iris), method)(rows)
    assert len(caught) == 1


def test_a_number_has_reasons_but_no_counterfactuals():
    housing = Table("housing")[::4]
    model = CaseLearner(preprocessors=Normalize())(housing)
    expected = brute_force(model, housing, housing[:5])
    np.testing.assert_allclose(model.reasons(housing[:5]), expected, atol=0.1 * abs(expected).max())
    np.testing.assert_allclose(model.predict(model.data_to_model_domain(housing).X), model(housing))
    with pytest.raises(ValueError, match="reasons"):
        model.counterfactuals(housing)
