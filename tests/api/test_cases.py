"""CLIFF Cases: what it learns, within which limits, and from awkward tables."""

import re
import tracemalloc
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from Orange.classification import LogisticRegressionLearner
from Orange.data import Table
from Orange.evaluation import CA, R2, CrossValidation
from Orange.regression import RidgeRegressionLearner
from scipy.special import expit
from sklearn.metrics import r2_score, roc_auc_score

from orangecontrib.cliff import CLIFF, FSS, CaseLearner
from orangecontrib.cliff.core.cases import fitting
from tests import tables
from tests.api.test_contract import bag_of_words

pytestmark = pytest.mark.filterwarnings(
    "ignore::orangecontrib.cliff.TrainingDataWarning", "ignore::orangecontrib.cliff.NewDataWarning"
)
each_table = pytest.mark.parametrize("name", ["heart_disease", "housing", "titanic"])


@cache
def fitted(name):
    data = Table(name)
    return data, CaseLearner()(data)


def outputs(model, data):
    return model(data, model.Probs) if model.domain.has_discrete_class else model(data)


def numeric(data):
    """Return the table with its classes' indices, plus a little, as a numeric target."""
    return tables.with_number(data, data.Y + np.arange(len(data)) % 7 / 10)


def check_cards(model, data):
    data = data[np.isfinite(data.Y) & (data.W > 0 if data.W.size else True)]
    assert (model.costs(data) >= 0).all()
    assert sum(card.stands_for for card in model.cards) == len(data)
    assert all(card.stands_for for card in model.cards)
    assert f"from {len(data):,} training row" in str(model)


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
    check_cards(model, data)
    if data.domain.has_discrete_class and name != "990 to 10":
        assert set(model.cases.Y) == set(data.Y[np.isfinite(data.Y)])
        assert (model(data) == data.Y)[np.isfinite(data.Y)].mean() > 0.9


@settings(max_examples=12)
@given(data=tables.generated(weights=(0, 0.1, 1)))
def test_any_small_table_works_and_sparse_equals_dense(data):
    for each in data, numeric(data):
        model = CaseLearner()(each)
        check_cards(model, each)
        twin = tables.sparse_twin(each)
        np.testing.assert_array_equal(outputs(CaseLearner()(twin), twin), outputs(model, each))


@pytest.mark.parametrize("name", sorted(set(tables.refused()) - {"numeric target"}))
def test_unsuitable_tables_are_refused_with_a_cure(name):
    data, cure = tables.refused()[name]
    with pytest.raises(ValueError, match=cure):
        CaseLearner()(data)


@pytest.mark.parametrize("make", [bag_of_words, lambda: tables.many_values(8000)])
def test_nothing_is_made_dense(make, monkeypatch):
    data = make()
    # A fit to noise would begin with five more, to learn that it is noise.
    monkeypatch.setattr(fitting, "_CHANCE", 1e3)
    tracemalloc.start()
    CaseLearner()(data)(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


@pytest.mark.parametrize(("name", "count"), [("zoo", 7), ("housing", 1), ("titanic", 2)])
def test_count_is_an_upper_limit(name, count):
    assert len(CaseLearner(count)(Table(name)).cases) == count


@pytest.mark.parametrize("count", [6, 0, 2.5, "many", None])
def test_a_count_that_cannot_work_is_refused(count):
    with pytest.raises(ValueError, match="at least"):
        CaseLearner(count)(Table("zoo"))


def test_it_finds_what_a_linear_model_cannot():
    x = np.random.default_rng(0).uniform(-1, 1, (600, 5))
    data = tables.table(x, x[:, 0] * x[:, 1] > 0)
    ours, linear = CA(CrossValidation(k=2)(data, [CaseLearner(), LogisticRegressionLearner()]))
    assert ours > 0.9 > 0.6 > linear
    data = tables.with_number(data, x[:, 0] * x[:, 1])
    ours, linear = R2(CrossValidation(k=2)(data, [CaseLearner(), RidgeRegressionLearner()]))
    assert ours > 0.7 > 0.1 > linear


@pytest.mark.parametrize(("name", "most"), [("zoo", 3), ("heart_disease", 1), ("housing", 4)])
def test_traits_is_an_upper_limit(name, most):
    assert len(CaseLearner(traits=most)(Table(name)).description.mixture.traits) == most


def test_of_two_features_that_say_the_same_only_the_first_is_used():
    rng = np.random.default_rng(0)
    minutes = rng.uniform(0, 300, 600).round(1)
    x = np.column_stack([minutes, (0.17 * minutes).round(2)])
    model = CaseLearner()(tables.table(x, rng.random(600) < minutes / 300))
    assert model.description.mixture.used.tolist() == [0]


@pytest.mark.parametrize("target", [lambda data: data, numeric], ids=["classes", "number"])
def test_noise_gets_no_traits(target):
    assert not CaseLearner()(target(tables.random_labels(80, 100))).description.mixture.traits


def test_a_sharp_rule_gives_certain_outcomes():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    chances = CaseLearner()(tables.table(x, x[:, 0] > 0))([[-1, 0], [1, 0]], 1)[:, 1]
    assert chances == pytest.approx([0, 1], abs=0.005)


def test_thousands_of_postcodes_are_used_where_they_tell():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 1000, 24_000)
    chances = expit(rng.normal(0, 1.5, 1000))[codes]
    data = tables.table(codes[:, None], rng.random(24_000) < chances, [1000])
    found = CaseLearner()(data[:12_000])(data[12_000:], 1)[:, 1]
    assert roc_auc_score(data.Y[12_000:], found) > roc_auc_score(data.Y, chances) - 0.05


@pytest.mark.parametrize("shape", ["zeros", "skewed", "near zero"])
def test_predictions_add_up_to_the_total_and_are_never_negative(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    y = {
        "zeros": (rng.random(1500) < expit(x[:, 0] - 2)) * rng.lognormal(7, 1, 1500),
        "skewed": np.exp(5 + 2 * x[:, 0] + rng.normal(0, 0.5, 1500)),
        "near zero": (4 + x.sum(axis=1)).clip(0),
    }[shape]
    model = CaseLearner()(tables.with_number(tables.table(x, 0 * y), y))
    assert model(x).sum() == pytest.approx(y.sum(), rel=0.002)
    assert model(np.full((1, 3), -3.0)) >= 0
    is_small = x[:, 0] < -1
    assert shape == "zeros" or model(x[is_small]).mean() < 1.6 * y[is_small].mean()


def test_more_area_does_not_lower_a_price_for_the_sake_of_a_few_outliers():
    rng = np.random.default_rng(0)
    area = np.sort(rng.lognormal(7.3, 0.3, 800)).round()
    price = 100 * area + rng.normal(0, 30_000, 800)
    price[-8:] = 170_000
    model = CaseLearner()(tables.with_number(tables.table(area[:, None], 0 * area), price))
    assert np.diff(model(area[:, None])).min() > -1e-6


@pytest.mark.parametrize(("rows", "value"), [(1, 2e7), (3, 2e6)])
def test_a_few_far_targets_do_not_drown_the_other_rows(rows, value):
    rng = np.random.default_rng(0)
    area = rng.uniform(800, 3000, (800, 1)).round()
    price = 100 * area[:, 0] + rng.normal(0, 2e4, 800)
    price[:rows] = value
    model = CaseLearner()(tables.with_number(tables.table(area, 0 * price), price))
    assert r2_score(price[rows:], model(area[rows:])) > 0.85


def test_one_refund_leaves_a_skewed_target_its_factors():
    x = np.random.default_rng(0).normal(size=(500, 1))
    y = np.exp(5 + 2 * x[:, 0])
    y[0] = -5
    assert CaseLearner()(tables.with_number(tables.table(x, 0 * y), y)).link == "log"


@pytest.mark.parametrize("cause", ["a join", "a survey's weights"])
def test_copies_and_weights_are_no_evidence(cause):
    rng = np.random.default_rng(0)
    data = tables.table(rng.integers(0, 4, (400, 6)), rng.integers(0, 2, 400), [4] * 6)
    data = tables.table(data.X, data.Y, [4] * 6, weights=rng.integers(100, 3000, 400) * 1.0)
    if cause == "a join":
        data = tables.random_labels(150, 6)[rng.integers(0, 150, 1500)]
    assert CaseLearner()(data).predict_proba(data).max(axis=1).mean() < 0.65


def test_six_rows_on_a_line_are_learned():
    x = np.arange(6.0)[:, None]
    y = 10 + 3 * x[:, 0]
    assert r2_score(y, CaseLearner()(tables.with_number(tables.table(x, 0 * y), y))(x)) > 0.9


def test_weights_move_the_probabilities():
    y = np.arange(400) % 2
    x = np.random.default_rng(0).normal(size=(400, 1))
    model = CaseLearner()(tables.table(x, y, weights=0.5 + y))
    assert model(x, model.Probs)[:, 1].mean() == pytest.approx(0.75, abs=0.03)


def test_a_blank_gets_the_average_points_even_beside_rare_categories():
    x, y = tables.arrays(400)
    x[:, 0] = y
    x[:8, 0] = 2 + np.arange(8) // 4
    data = tables.with_number(tables.table(x, y, [4]), 200 + 100 * y + 900 * (x[:, 0] > 1))
    model = CaseLearner(1)(data)
    blank = np.full((1, x.shape[1]), np.nan)
    assert model(blank) == pytest.approx(data.Y.mean(), abs=5)


def test_a_blank_gets_the_mean_factor_so_that_totals_hold():
    x = np.random.default_rng(0).uniform(0, 4, (500, 1))
    y = np.exp(x[:, 0])
    model = CaseLearner()(tables.with_number(tables.table(x, 0 * y), y))
    assert model([[np.nan]]) == pytest.approx(y.mean(), rel=0.02)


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
    assert re.search(r"x0 .*(any value: 0 \| blank|: \d\d \| blank: 0)", str(model))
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
