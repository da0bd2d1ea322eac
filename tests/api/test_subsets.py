"""A number of rows, tables without classes, class shares, weights and faithfulness."""

import pickle

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import r2_score

from orangecontrib.cliff import CLIFF
from tests import naive, tables

METHODS = ["criteria", "power", "coverage"]
GOALS = ["classes", "numeric", "none"]
CASES = [("criteria", "classes"), ("power", "classes"), *(("coverage", goal) for goal in GOALS)]


def with_goal(data, goal):
    """Return the table with its classes, with their numbers as the target, or with no target."""
    if goal == "classes":
        return data
    targets = [ContinuousVariable(data.domain.class_var.name)] if goal == "numeric" else []
    changed = data.copy()
    with changed.unlocked_reference():
        changed.domain = Domain(data.domain.attributes, targets, data.domain.metas)
        changed.Y = changed.Y if targets else np.zeros((len(data), 0))
    return changed


def sizes(data):
    return list(np.bincount(data.Y.astype(int)))


def uneven(**options):
    """Return 200 rows in overlapping classes of 140, 50 and 10."""
    y = np.repeat([0, 1, 2], [140, 50, 10])
    x = np.random.default_rng(0).normal(size=(200, 3)) + y[:, None]
    return tables.table(x, y, **options)


@pytest.mark.parametrize(("method", "goal"), CASES[1:])
@pytest.mark.parametrize("count", [3, 17, 199, 500])
def test_a_count_is_exact(method, goal, count):
    assert len(CLIFF(method, count=count)(with_goal(uneven(), goal))) == min(count, 200)


@pytest.mark.parametrize("goal", GOALS)
def test_coverage_takes_rows_of_weight_zero_for_absent(goal):
    weights = np.arange(200.0) % 3
    data, cliff = with_goal(uneven(weights=weights), goal), CLIFF("coverage", count=30)
    assert list(cliff(data).ids) == list(cliff(data[np.flatnonzero(weights)]).ids)


def test_a_count_is_an_upper_aim_for_criteria():
    data = uneven()
    assert list(CLIFF(count=40)(data).ids) == list(CLIFF(keep=0.2)(data).ids)


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"count": 40, "shares": "data"}, [28, 10, 2]),
        ({"keep": 0.1, "shares": "data"}, [14, 5, 1]),
        ({"count": 24, "shares": "equal"}, [8, 8, 8]),
        ({"count": 50, "shares": "equal"}, [20, 20, 10]),
        ({"keep": 0.5, "shares": "equal"}, [10, 10, 10]),
        ({"count": {"c2": 7, "c0": 2}, "keep": 0.1}, [2, 5, 7]),
        ({"count": 2, "min_per_class": 2}, [2, 2, 2]),
    ],
)
def test_class_shares(method, options, expected):
    assert sizes(CLIFF(method, **options)(uneven())) == expected


def test_as_needed_gives_rows_to_the_classes_that_are_hard_to_tell_apart():
    # Two classes form a checkerboard, and a third with half the rows lies beside it.
    x = np.random.default_rng(0).random((800, 2)) * [8, 4]
    y = np.where(x[:, 0] < 4, x.astype(int).sum(axis=1) % 2, 2)
    *hard, easy = sizes(CLIFF("coverage", count=60)(tables.table(x, y)))
    assert easy < 0.75 * sum(hard)


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_the_classes_does_not_decide_who_gets_the_odd_row(method):
    x, y = uneven().X[:90], np.arange(90) % 3
    one, other = (CLIFF(method, count=10)(tables.table(x, labels)) for labels in (y, 2 - y))
    np.testing.assert_array_equal(one.X, other.X)


def test_counts_and_shares_that_cannot_be_met_are_refused():
    with pytest.raises(ValueError, match=r"'c3', which is no class\. Use 'c0', 'c1', 'c2'"):
        CLIFF(count={"c3": 2})(uneven())
    with pytest.raises(ValueError, match="Give one number"):
        CLIFF("coverage", count={"c0": 2})(with_goal(uneven(), "none"))


@pytest.mark.parametrize("goal", GOALS[1:])
def test_without_classes(goal):
    data = with_goal(uneven(), goal)
    for method in METHODS[:2]:
        with pytest.raises(ValueError, match="use the method Coverage"):
            CLIFF(method)(data)
    plain = CLIFF("coverage")(data)
    assert list(CLIFF("coverage", min_per_class=99, shares="equal")(data).ids) == list(plain.ids)
    rescaled = CLIFF("coverage", rescale=True)(data)
    np.testing.assert_allclose(pdist(rescaled.X), pdist(naive.embed(data, plain)))


@pytest.mark.parametrize(
    ("goal", "words"),
    [("classes", "classes of y"), ("numeric", "y is best predicted"), ("none", "no target")],
)
def test_a_selection_tells_its_goal(goal, words):
    found = pickle.loads(pickle.dumps(CLIFF("coverage").select(with_goal(uneven(), goal))))
    assert found.goal == goal
    assert words in found.goal_text
    assert found.summary.get_column("kept").sum() == len(found.criteria) == 30
    assert ("class" in found.summary.domain) == (goal == "classes")


@pytest.mark.parametrize(("method", "goal"), CASES)
def test_each_row_has_its_nearest_prototype_which_carries_its_weight(method, goal):
    weights = 1.0 + np.arange(200) % 4
    data = with_goal(uneven(weights=weights), goal)
    cliff = CLIFF(method, weighted=True)
    found, columns = cliff.select(data), naive.embed(data, data)
    distances = cdist(columns, columns[found.indices])
    if goal == "classes":
        distances += 99 * (data.Y[:, None] != data.Y[found.indices])
    nearest = distances.argmin(axis=1)

    assert list(found.represented_by) == list(found.indices[nearest])
    assert list(found.annotated.get_column("Prototype")) == list(found.indices[nearest] + 1)
    assert list(found.stands_for) == list(np.bincount(nearest))
    assert list(found.prototypes.W) == list(cliff(data).W) == list(np.bincount(nearest, weights))
    assert list(found.annotated.W) == list(data.W) == list(1 + np.arange(200) % 4)


@pytest.mark.parametrize(("method", "goal"), CASES)
@pytest.mark.parametrize("cause", ["weight 0", "unknown target"])
def test_rows_that_take_no_part_are_as_if_absent(method, goal, cause):
    x, y, absent = uneven().X.copy(), uneven().Y, np.arange(200) % 3 == 0
    x[absent] *= 50
    if cause == "weight 0" or goal == "none":
        data = with_goal(tables.table(x, y, weights=1.0 - absent), goal)
    else:
        data = with_goal(tables.table(x, np.where(absent, np.nan, y)), goal)
    found, without = (CLIFF(method, weighted=True).select(each) for each in (data, data[~absent]))
    assert list(found.prototypes.ids) == list(without.prototypes.ids)
    assert found.faithfulness == without.faithfulness
    assert list(found.represented_by < 0) == list(absent)
    assert found.prototypes.W.sum() == 133
    assert set(data.ids[absent]) <= set(found.remaining.ids)


@pytest.mark.parametrize("goal", GOALS)
def test_faithfulness_beside_a_random_sample(goal):
    weights = 1.0 + np.arange(200) % 4
    data = with_goal(uneven(weights=weights), goal)
    found, columns = CLIFF("coverage").select(data), naive.embed(data, data)

    def score(kept):
        distances = cdist(columns, columns[kept])
        if goal == "none":
            return np.average(distances.min(axis=1), weights=weights)
        given = data.Y[kept[distances.argmin(axis=1)]]
        if goal == "numeric":
            return r2_score(data.Y, given, sample_weight=weights)
        return np.average(given == data.Y, weights=weights)

    random, told = np.random.default_rng(0), found.faithfulness
    chance = [score(random.permutation(200)[:30]) for _ in range(100)]
    assert told.subset == pytest.approx(score(found.indices))
    assert abs(told.random - np.mean(chance)) < np.std(chance)
    assert (told.subset > told.random) == told.higher_is_better
    assert "for a random sample" in str(told)


def test_identical_kept_rows_vote_on_faithfulness():
    data = tables.table(np.zeros((10, 1)), [0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
    assert str(CLIFF("power", 1.0).select(data).faithfulness) == (
        "Rows whose nearest kept row has their class: 70.0 %, against 70.0 % for a random sample."
    )


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("name", [*tables.accepted(), "identical"])
def test_awkward_tables_give_a_weighted_subset(goal, name):
    data = with_goal(tables.accepted().get(name, tables.identical_rows()), goal)
    found = CLIFF("coverage", count=8, weighted=True).select(data)
    weights = data.W if data.has_weights() else np.ones(len(data))
    assert len(found.prototypes) == 8
    assert type(found.prototypes) is type(data)
    assert found.prototypes.W.sum() == weights[found.represented_by >= 0].sum()
    assert np.isfinite([found.faithfulness.subset, found.faithfulness.random]).all()
    assert found.annotated.is_sparse() == data.is_sparse()
