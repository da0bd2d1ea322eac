"""CLIFF Cases: what must hold exactly, its cards, and awkward tables."""

import pickle
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from Orange.classification import LogisticRegressionLearner
from Orange.data import ContinuousVariable, Domain, Table
from Orange.evaluation import CA, R2, CrossValidation
from Orange.regression import RidgeRegressionLearner
from scipy.special import softmax

from orangecontrib.cliff import CLIFF, FSS, CaseLearner
from orangecontrib.cliff.core.arrays import dense
from tests import tables
from tests.api.test_contract import bag_of_words

pytestmark = pytest.mark.filterwarnings(
    "ignore::orangecontrib.cliff.TrainingDataWarning", "ignore::orangecontrib.cliff.NewDataWarning"
)
each_table = pytest.mark.parametrize("name", ["heart_disease", "zoo", "housing", "titanic"])


@cache
def fitted(name):
    data = Table(name)
    return data, CaseLearner()(data)


def outputs(model, data):
    return model(data, model.Probs) if model.domain.has_discrete_class else model(data)


def numeric(data):
    """Return the table with its classes' indices, plus a little, as a numeric target."""
    domain = Domain(data.domain.attributes, ContinuousVariable("y"))
    y = data.Y + np.arange(len(data)) % 7 / 10
    blank = Table.from_numpy(domain, np.zeros(data.X.shape), y, W=data.W if data.W.size else None)
    return tables.replaced(blank, data.X)


def check_costs(model, data):
    costs, own = model.costs(data), model.costs(model.cases)
    assert (costs >= 0).all()
    assert not np.einsum("kkf->kf", own).any()
    x = dense(data.X)
    for at, var in enumerate(model.domain.attributes):
        for case, value in enumerate(dense(model.cases.X)[:, at] if var.is_continuous else ()):
            for side in 1, -1:
                rows = np.flatnonzero(np.isfinite(x[:, at]) & (side * x[:, at] >= side * value))
                away = rows[np.argsort(side * x[rows, at])]
                assert (np.diff(costs[away, case, at]) >= -1e-12).all()


def having(data, card):
    rows, x = np.ones(len(data), dtype=bool), dense(data.X)
    for trait in card.traits:
        values = x[:, trait.feature]
        within = np.isfinite(values) & (trait.low <= values) & (values <= trait.high)
        within = ~np.isfinite(values) if trait.is_gap else within
        rows &= np.isin(values, trait.categories) if trait.categories else within
    return rows


def check_cards(model, data):
    data = data[np.isfinite(data.Y) & (data.W > 0 if data.W.size else True)]
    owners, weights = model.memberships(data).argmax(axis=1), data.W if data.W.size else None
    sizes = np.bincount(owners, minlength=len(model.cases)).tolist()
    assert [card.stands_for for card in model.cards] == sizes == sorted(sizes, reverse=True)
    for case, card in enumerate(model.cards):
        rows, value = having(data, card), model.cases.Y[case]
        outcome = value == data.Y if data.domain.has_discrete_class else data.Y
        rate = np.average(outcome[rows], weights=None if weights is None else weights[rows])
        overall = np.average(outcome, weights=weights)
        assert having(model.cases, card)[case]
        for trait in (trait for trait in card.traits if trait.categories):
            values, costs = (
                dense(data.X)[:, trait.feature],
                model.costs(data)[:, case, trait.feature],
            )
            is_named = np.isin(values, trait.categories)
            assert costs[is_named].max() < costs[~is_named & np.isfinite(values)].min()
        assert 3 * rows[owners == case].sum() >= sizes[case]
        assert card.matches == rows.sum()
        assert (card.rate, card.overall) == pytest.approx((rate, overall))
        direction = 1 if data.domain.has_discrete_class else np.sign(value - overall)
        assert direction * (rate - overall) >= -1e-9


@each_table
def test_the_cases_are_real_rows_and_every_class_has_one(name):
    data, model = fitted(name)
    rows = data[np.array(model.row_numbers) - 1]
    for part in "ids", "X", "Y", "metas":
        np.testing.assert_array_equal(getattr(model.cases, part), getattr(rows, part))
    if data.domain.has_discrete_class:
        assert set(model.cases.Y) == set(data.Y)
        np.testing.assert_array_equal(model.outcomes.argmax(axis=1), model.cases.Y)
    else:
        np.testing.assert_array_equal(model.outcomes, model.cases.Y)


@each_table
def test_costs_biases_and_outcomes_are_the_whole_model(name):
    data, model = fitted(name)
    check_costs(model, data)
    complete = data[np.isfinite(data.X).all(axis=1)]
    expected = softmax(model.biases - model.costs(complete).sum(axis=2), axis=1)
    np.testing.assert_allclose(model.memberships(complete), expected, atol=1e-12)
    np.testing.assert_allclose(outputs(model, data), model.memberships(data) @ model.outcomes)


@each_table
def test_the_cards_can_be_checked_by_counting(name):
    data, model = fitted(name)
    check_cards(model, data)
    assert len({repr(card.traits) for card in model.cards}) == len(model.cards)
    for trait in (trait for card in model.cards for trait in card.traits):
        if not (np.nan_to_num(data.X[:, trait.feature]) % 1).any():
            assert all(np.isinf(limit) or limit % 1 == 0 for limit in (trait.low, trait.high))
    assert all(len(card.traits) <= 5 for card in model.cards)
    assert name == "titanic" or np.median([len(card.traits) for card in model.cards]) >= 3


@each_table
def test_neither_the_order_of_rows_nor_a_second_copy_changes_the_model(name):
    data, model = fitted(name)
    shuffled = data[np.random.default_rng(0).permutation(len(data))]
    other = CaseLearner()(shuffled)
    np.testing.assert_array_equal(outputs(other, data), outputs(model, data))
    assert other.cards == model.cards
    assert set(other.cases.ids) == set(model.cases.ids)
    twice = CaseLearner()(Table.concatenate([data, shuffled]))
    np.testing.assert_allclose(outputs(twice, data), outputs(model, data))


def test_the_order_of_the_classes_changes_nothing():
    x, y = tables.arrays()
    y[:9] = 2
    one, other = (CaseLearner()(tables.table(x, each, [3])) for each in (y, 2 - y))
    np.testing.assert_allclose(one(x, one.Probs), other(x, other.Probs)[:, ::-1])


@pytest.mark.parametrize("name", tables.accepted())
@pytest.mark.parametrize("target", [lambda data: data, numeric], ids=["classes", "number"])
def test_awkward_tables_work(name, target):
    data = target(tables.accepted()[name])
    model = CaseLearner()(data)
    assert np.isfinite(outputs(model, data)).all()
    assert type(model.cases) is type(data)
    assert tables.MARKUP not in model._repr_html_()
    check_costs(model, data)
    check_cards(model, data)
    if data.domain.has_discrete_class and name != "990 to 10":
        assert set(model.cases.Y) == set(data.Y[np.isfinite(data.Y)])
        assert (model(data) == data.Y)[np.isfinite(data.Y)].mean() > 0.9


@settings(max_examples=25)
@given(data=tables.generated(weights=(0, 0.1, 1)))
def test_any_small_table_works_and_sparse_equals_dense(data):
    for each in data, numeric(data):
        model = CaseLearner()(each)
        check_costs(model, each)
        check_cards(model, each)
        twin = tables.sparse_twin(each)
        np.testing.assert_array_equal(outputs(CaseLearner()(twin), twin), outputs(model, each))


@pytest.mark.parametrize("name", sorted(set(tables.refused()) - {"numeric target"}))
def test_unsuitable_tables_are_refused_with_a_cure(name):
    data, cure = tables.refused()[name]
    with pytest.raises(ValueError, match=cure):
        CaseLearner()(data)


@pytest.mark.parametrize("make", [bag_of_words, lambda: tables.many_values(8000)])
def test_nothing_is_made_dense(make):
    data = make()
    tracemalloc.start()
    CaseLearner()(data)(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize(("name", "count"), [("zoo", 7), ("housing", 1), ("housing", 3)])
def test_count_is_an_upper_limit(name, count):
    assert len(CaseLearner(count)(Table(name)).cases) == count


@pytest.mark.parametrize("count", [6, 0, 2.5, "many", None])
def test_a_count_that_cannot_work_is_refused(count):
    with pytest.raises(ValueError, match="at least"):
        CaseLearner(count)(Table("zoo"))


def test_it_finds_what_a_linear_model_cannot():
    x = np.random.default_rng(0).uniform(-1, 1, (600, 5))
    data = tables.table(x, x[:, 0] * x[:, 1] > 0)
    ours, linear = CA(CrossValidation(k=3)(data, [CaseLearner(), LogisticRegressionLearner()]))
    assert ours > 0.9 > 0.6 > linear
    ours, linear = R2(
        CrossValidation(k=3)(Table("housing"), [CaseLearner(), RidgeRegressionLearner()])
    )
    assert ours > linear + 0.05


def test_weights_move_the_probabilities():
    y = np.arange(400) % 2
    x = np.random.default_rng(0).normal(size=(400, 1))
    model = CaseLearner()(tables.table(x, y, weights=0.5 + y))
    assert model(x, model.Probs)[:, 1].mean() == pytest.approx(0.75, abs=0.03)


def test_without_a_value_the_other_features_decide_with_less_confidence():
    iris = Table("iris")
    model, x = CaseLearner()(iris[::2]), iris.X[1::2]
    for column in range(4):
        blank = np.where(np.arange(4) == column, np.nan, x)
        assert (model(blank) == iris.Y[1::2]).mean() > 0.8
        if column > 1:
            assert model(blank, model.Probs).max(1).mean() < model(x, model.Probs).max(1).mean()
    np.testing.assert_allclose(model(np.full((1, 4), np.nan), model.Probs), 1 / 3, atol=0.04)


def test_a_few_wild_values_do_no_harm():
    (x, y), (new, truth) = tables.arrays(400), tables.arrays(400, seed=1)
    x[:4, 1:] = 999999
    assert (CaseLearner()(tables.table(x, y, [3]))(new) == truth).mean() > 0.98


def test_varying_a_feature_gives_what_predicting_would():
    data, model = fitted("heart_disease")
    features = model._features(data[80:100])
    varied = model._fitted.vary(features)
    for column in range(features.width):
        values = np.append(data.X[:3, column], np.nan)
        for value, found in zip(values, varied(column, values), strict=True):
            x = np.where(np.arange(features.width) == column, value, features.x)
            np.testing.assert_allclose(found, model(x, model.Probs), atol=1e-12)


def test_row_numbers_are_the_inputs_behind_preprocessors():
    data = Table("iris")
    model = CaseLearner(preprocessors=[FSS(2), CLIFF("coverage", 0.5)])(data)
    np.testing.assert_array_equal(data.ids[np.array(model.row_numbers) - 1], model.cases.ids)
    assert model.costs(data).shape == (150, len(model.cases), 2)


def test_printing_gives_the_cards():
    data, model = fitted("zoo")
    text, row = str(model), model.row_numbers[0]
    assert f"Case 1: type = mammal ({data.metas[row - 1, 0]}, row {row})" in text
    assert "- milk is 1" in text
    assert "100 % have type = mammal, against 41 % overall." in text


@each_table
def test_a_pickle_holds_the_whole_model_and_no_internal_class(name):
    data, model = fitted(name)
    saved = pickle.dumps(model)
    assert b"cliff.core" not in saved
    assert str(pickle.loads(saved)) == str(model)
    np.testing.assert_array_equal(outputs(pickle.loads(saved), data), outputs(model, data))


def test_progress_rises_and_can_cancel():
    shares = []
    CaseLearner()(Table("iris"), shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)
    with pytest.raises(ZeroDivisionError):
        CaseLearner()(Table("iris"), lambda share: 1 / (share < 0.5))


def test_a_gap_that_tells_the_class_is_used_and_named():
    x, y = tables.arrays(200)
    x[y == 1, 2] = np.nan
    data = tables.table(x[:, 2:], y)
    model = CaseLearner()(data)
    assert (model(data) == y).mean() > 0.98
    assert "- x0 is missing" in str(model)
    check_costs(model, data)
    check_cards(model, data)


def test_a_wild_target_is_named_and_does_no_harm():
    x, y = tables.arrays(200)
    data = numeric(tables.table(x, y, [3]))
    wild = data.copy()
    with wild.unlocked():
        wild.Y[:3] = 999999
    with pytest.warns(UserWarning, match="In 3 rows, the target .* such as 999999"):
        model = CaseLearner()(wild)
    assert abs(model(data) - data.Y).mean() < 0.25


def test_a_tiny_table_is_learned():
    data = tables.weather()
    assert (CaseLearner()(data)(data) == data.Y).mean() > 9 / 14


def test_a_rare_class_gets_a_case_for_each_of_its_kinds():
    x = np.random.default_rng(0).normal(size=(4000, 3))
    x[:15, 0], x[15:30, 0] = x[:15, 0] + 9, x[15:30, 0] - 9
    data = tables.table(x, np.arange(4000) < 30)
    assert CaseLearner()(data)(data[:30]).mean() > 0.7


def test_a_balanced_experiment_is_not_taken_for_copies():
    x = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
    for y in x[:, 0], x[:, 0] & x[:, 1], x[:, 0] ^ x[:, 1]:
        data = tables.table(x, y, [2, 2])
        np.testing.assert_array_equal(CaseLearner()(data)(data), y)


def test_numbers_that_differ_by_rounding_cost_the_same():
    x = np.tile([0.3, 0.1 + 0.2, 0.7], 40)[:, None]
    data = tables.table(x, np.tile([0, 1, 1], 40))
    costs = CaseLearner()(data).costs(data)
    np.testing.assert_allclose(costs[0], costs[1], atol=1e-9)
