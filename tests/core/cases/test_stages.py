"""The stages of the case model's fit, each by itself."""

from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from orangecontrib.cliff.core.cases import teacher as teaching
from orangecontrib.cliff.core.cases.basis import prepare
from orangecontrib.cliff.core.cases.objectives import ClassObjective, NumberObjective
from orangecontrib.cliff.core.cases.scales import category_scale, number_scale
from orangecontrib.cliff.core.cases.search import Search
from orangecontrib.cliff.core.cases.terms import Prices, Shape, Shapes, Term
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.fields import Field

PRICES = Prices(entry=1, trait=10, listed=0.1, turn=100, contrary=1000, twin=0, case=0)


def problem_of(x, y):
    features = Features(x, np.zeros(x.shape[1], int))
    return prepare(features, Labels(y.astype(int), int(y.max()) + 1), [Field("")] * x.shape[1])


def blobs(n=600, width=3):
    x = np.random.default_rng(0).normal(size=(n, width))
    y = np.arange(n) % 2
    x[:, 0] += 3 * y
    return x, y


def test_knots_are_round_and_frequent_codes_get_their_own():
    rng = np.random.default_rng(0)
    values = np.append(rng.lognormal(7, 0.5, 2000), [-9, -8, 0] * 100)
    knots = number_scale(values, rng.random((1, 2300)), 16, Field("")).values
    assert {-9, -8, 0} < set(knots)
    assert not (knots[3:] % 10).any()
    assert len(knots) > 12


def test_a_sharp_jump_gets_a_knot_on_each_side():
    values = np.random.default_rng(0).integers(0, 300, 3000).astype(float)
    knots = number_scale(values, (values > 137)[None] * 1.0, 16, Field("")).values
    assert knots[knots <= 137].max() >= 135
    assert knots[knots > 137].min() <= 140


def test_times_are_rounded_in_their_own_zone():
    times = pd.date_range("2024-01-01 07:13", periods=900, freq="19h", tz="Asia/Tokyo")
    values = np.array([time.timestamp() for time in times])
    field = Field("", is_time=True, zone=ZoneInfo("Asia/Tokyo"))
    knots = number_scale(values, np.zeros((1, 900)), 16, field).values
    assert not ((knots + 9 * 3600) % 86_400).any()


@pytest.mark.parametrize("spread", [0, 0.3])
def test_many_categories_are_grouped_without_a_rows_own_target(spread):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 500, 5000)
    y = rng.random(5000) < 0.5 + spread * np.cos(codes)
    ones = np.ones(5000)
    scale, places = category_scale(codes * 1.0, y[None] * 1.0, ones, ones, 1000)
    known = np.isfinite(places)
    assert scale.width == 7
    assert np.corrcoef(places[known], y[known])[0, 1] == pytest.approx(1.15 * spread, abs=0.05)


def test_a_sample_keeps_each_classs_weight_and_its_rare_rows():
    x, y = blobs(5000)
    y[:6] = 2
    problem = problem_of(x, y)
    positions, weights = problem.sample(500)
    assert len(positions) <= 503
    classes = problem.classes[problem.y[positions]]
    np.testing.assert_allclose(np.bincount(classes, weights), np.bincount(y))
    assert np.count_nonzero(classes == 2) >= 5


def test_the_teachers_gradients_agree_with_finite_differences():
    problem = problem_of(*blobs(60))
    rows = teaching.candidates_of(problem)
    rows = rows._replace(centred=rows.centred.astype(float))
    rng = np.random.default_rng(0)
    teacher = teaching.seeded(problem, rows, 0)
    teacher = replace(teacher, own=teacher.signs * rng.uniform(0.1, 1, teacher.signs.shape))
    rates = np.bincount(rows.y) / len(rows.y)

    def loss(name, values):
        changed = replace(teacher, **{name: values.reshape(getattr(teacher, name).shape)})
        memberships = softmax(changed.scores(rows.centred), axis=0)
        own = (memberships * (teacher.classes[:, None] == rows.y)).sum(axis=0)
        return -rows.weights @ np.log(0.96 * own + 0.04 * rates[rows.y])

    by_shared, by_own, by_bias, _ = teaching.gradients(teacher, rows)
    found = {"shared": by_shared, "own": by_own * abs(teacher.signs), "biases": by_bias}
    for name, gradient in found.items():
        start = getattr(teacher, name).astype(float).ravel()
        expected = approx_fprime(start, lambda values, name=name: loss(name, values), 1e-6)
        np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-3)


def test_the_teachers_cases_move_to_the_middle_of_their_rows():
    x, y = blobs(width=1)
    problem = problem_of(x, y)
    edges = np.array([x[problem.rows, 0].argmin(), x[problem.rows, 0].argmax()])
    rows = teaching.candidates_of(problem)
    teacher = teaching.seeded(problem, rows, 0).of_cases(np.arange(2))
    teacher = replace(teacher, rows=edges, signs=teaching._signs(problem.basis, edges))
    moved = teaching.moved(teaching.descended(teacher, 100), rows)
    assert x[problem.rows[moved.rows], 0] == pytest.approx([0, 3], abs=0.6)


def test_the_fitted_teacher_has_moved_its_cases_and_dropped_most():
    problem = problem_of(*blobs())
    seeds = teaching.seeded(problem, teaching.candidates_of(problem), 0).rows
    teacher = teaching.fit_teacher(problem)
    assert len(teacher.rows) <= len(seeds) / 3
    assert not set(teacher.rows) <= set(seeds)


def test_l1_leaves_most_own_parts_of_noise_at_zero():
    problem = problem_of(*blobs(2000, 6))
    teacher = teaching.descended(teaching.seeded(problem, teaching.candidates_of(problem), 0), 150)
    assert (teacher.own[problem.basis.feature > 0] == 0).mean() > 0.6


def test_a_blank_counts_as_the_average_unless_gaps_are_learned():
    x, y = blobs()
    x[::4, 1] = np.nan
    problem = problem_of(x, y)
    weights = np.random.default_rng(0).normal(size=len(problem.basis.feature))
    for feature in range(2):
        table = problem.basis.table(feature, weights)
        values = x[:, feature]
        known = np.interp(
            values[np.isfinite(values)], problem.basis.scales[feature].values, table[:-1]
        )
        learned = weights[problem.basis.gaps].sum() if feature else 0
        assert table[-1] - known.mean() == pytest.approx(learned, abs=1e-5)


@pytest.mark.parametrize("kind", ["classes", "identity", "log"])
def test_the_searchs_gradients_agree_with_finite_differences(kind):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 6)
    cases = np.array([0, 1, 1, 2, 0]) if kind == "classes" else np.zeros(2, int)
    objective = NumberObjective(rng.exponential(size=6), weights, kind == "log")
    if kind == "classes":
        objective = ClassObjective(rng.dirichlet(np.ones(3), 6).T, weights, 0)
    sums = rng.normal(size=(5, 6))
    expected = approx_fprime(sums.ravel(), lambda s: objective.loss(cases, s.reshape(5, 6)), 1e-6)
    found = objective.linearise(cases, sums).gradients
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("ramps", "listed", "trend", "price"),
    [
        ([(0, 4, 1)], 0, 1, 11),
        ([(0, 4, 1)], 0, -1, 1011),
        ([(0, 4, 1), (4, 8, 1)], 0, 0, 12),
        ([(0, 4, 1), (5, 8, -1)], 0, -1, 113),
        ([(0, 4, 1), (3, 8, -1)], 0, 0, np.inf),
        ([(at, at + 1, 1) for at in range(7)], 0, 0, np.inf),
        ([], 20, 0, 13),
        ([], 3000, 0, 41),
    ],
)
def test_a_traits_price_grows_with_what_is_printed(ramps, listed, trend, price):
    others = [Shape(0, (), frozenset([0]), listed)] * bool(listed)
    assert PRICES.of_trait(ramps, others, trend) == pytest.approx(price)


def test_stairs_that_follow_a_line_are_straightened():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 9, (400, 1)).astype(float)
    problem = problem_of(x, x[:, 0] > 4)
    y = x[problem.rows, 0]
    objective = NumberObjective(y, problem.weights, False)
    shapes = Shapes(problem.basis, problem.basis.places, objective.targets, problem.weights)
    search = Search(objective, shapes, PRICES, np.zeros(1, int), 5, 1)
    stairs = [Term(0, shapes.places[Shape(0, pair)], 1) for pair in [(0, 3), (4, 5), (6, 8)]]
    draft = search.refit(search._with(search.start(), stairs, np.ones(3)))
    search.rescale(draft)
    draft = search.refit(draft)
    [[term]] = search.traits(search.straightened(draft).terms).values()
    assert shapes.shapes[term.shape].knots == (0, 8)
