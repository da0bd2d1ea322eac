import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from orangecontrib.cliff import CLIFF
from tests import naive, tables

METHODS = ["criteria", "power", "coverage"]
class_shares = st.sampled_from(["needed", "equal"])
keeps = st.sampled_from([0.05, 0.15, 0.29, 0.5, 1.0])


def sizes(data):
    return list(np.bincount(data.Y.astype(int)))


def test_weather_keeps_rows_2_and_13():
    found = CLIFF().select(tables.weather())
    assert list(found.indices + 1) == [2, 13]
    assert list(found.criteria.get_column("criterion")) == [
        *("humidity = high", "forecast = sunny", "windy = TRUE", "temp = hot"),
        *("humidity = normal", "windy = FALSE", "forecast = overcast"),
    ]
    assert list(found.criteria.get_column("rows left")) == [4, 3, 1, 1, 6, 4, 1]
    assert list(found.summary.get_column("stopped")) == ["no criteria left", "within the quota"]
    assert found.summary.X.tolist() == [[5, 0.75, 1], [9, 1.35, 1]]


def test_a_class_stops_before_its_minimum():
    summary = CLIFF(min_per_class=2).select(tables.weather()).summary
    assert list(summary.get_column("kept")) == [3, 4]
    assert set(summary.get_column("stopped")) == {"the next criterion would leave too few rows"}


@pytest.mark.parametrize(
    ("name", "kept"), [("iris", [4, 1, 4]), ("titanic", [670, 140]), ("heart_disease", [19, 13])]
)
def test_known_sizes(name, kept):
    assert sizes(CLIFF()(Table(name))) == kept


@given(tables.generated(weights=(0, 1, 3)), keeps, st.integers(1, 4), class_shares)
def test_criteria_match_the_rule(data, keep, minimum, shares):
    found = CLIFF("criteria", keep, 4, minimum, shares=shares).select(data)
    rows, left = naive.Ranks(data, 4).by_criteria(keep, minimum, shares)
    assert (list(found.indices), list(found.criteria.get_column("rows left"))) == (rows, left)


def test_criteria_go_on_across_batches():
    # Feature j is 0 but for row j, so each criterion removes one row.
    found = CLIFF(keep=0.29).select(tables.table(np.eye(900), np.zeros(900)))
    assert list(found.indices) == list(range(900 - 261, 900))


@given(tables.generated(), keeps, st.integers(1, 4), class_shares)
def test_power_matches_the_rule(data, keep, minimum, shares):
    found, ranks = (
        CLIFF("power", keep, 4, minimum, shares=shares).select(data),
        naive.Ranks(data, 4),
    )
    power = {row: ranks.log_power(row) for row in ranks.rows}
    shown = found.annotated.get_column("log power")
    np.testing.assert_allclose(shown[ranks.rows], list(power.values()), atol=1e-7)
    for label in ranks.classes:
        rows = ranks.members(label)
        count = max(int(ranks.quota(label, keep, shares)), minimum)
        kept = sorted(power[row] for row in rows if row in found.indices)
        assert kept == pytest.approx(sorted(power[row] for row in rows)[-count:], abs=1e-7)


def test_power_prefers_the_earlier_of_equal_rows():
    assert list(CLIFF("power", 0.2).select(tables.identical_rows()).indices) == [0, 1, 2, 3]


def test_power_does_not_underflow():
    x = np.zeros((20, 5000))
    x[:3] = 1
    assert list(CLIFF("power", 0.1).select(tables.table(x, np.zeros(20))).indices) == [3, 4]


@given(tables.generated(weights=(0, 1, 3)), keeps, st.integers(1, 4), class_shares)
def test_coverage_keeps_its_budget(data, keep, minimum, shares):
    found, ranks = (
        CLIFF("coverage", keep, 10, minimum, shares=shares).select(data),
        naive.Ranks(data),
    )
    floors = []
    for label in ranks.classes:
        rows = ranks.members(label)
        kept = [row for row in rows if row in found.indices]
        floors.append(min(minimum, len(rows)))
        assert len(kept) >= floors[-1]
        assert found.annotated.get_column("stands for")[kept].sum() == len(rows)
        if shares == "equal":
            assert len(kept) == max(int(ranks.quota(label, keep, shares)), floors[-1])
    if shares == "needed":
        assert len(found.indices) == max(int(keep * len(ranks.rows) + 1e-9), sum(floors))


def test_stands_for_counts_the_nearest_rows_of_the_class():
    data = tables.mixed(200)
    found, columns = CLIFF("coverage").select(data), naive.embed(data, data)
    foreign = data.Y[:, None] != data.Y[found.indices]
    nearest = (cdist(columns, columns[found.indices]) + 99 * foreign).argmin(axis=1)
    assert list(found.annotated.get_column("stands for")[found.indices]) == list(
        np.bincount(nearest)
    )


@pytest.mark.parametrize("noise", [0, 0.2])
def test_coverage_keeps_every_mode_of_a_checkerboard(noise):
    random = np.random.default_rng(0)
    x = 4 * random.random((6000, 2))
    y = x.astype(int).sum(axis=1) % 2
    train = tables.table(x[:3000], y[:3000] ^ (random.random(3000) < noise))

    def accuracy(rows):
        return KNeighborsClassifier(1).fit(rows.X, rows.Y).score(x[3000:], y[3000:])

    ours = accuracy(CLIFF("coverage")(train))
    assert ours > accuracy(train[:450]) + 0.02
    assert ours > accuracy(train) + (0.05 if noise else -0.02)


def test_coverage_attends_to_heavy_rows():
    # Two classes share two spots; at each, one of them has nearly all the weight.
    x = np.repeat([0.0, 1.0], 20) + np.linspace(0, 0.01, 40)
    y = np.arange(40) % 2
    for heavy in (0, 1):
        weights = np.where((y == heavy) == (x < 0.5), 100.0, 1.0)
        kept = CLIFF("coverage", 0.05)(tables.table(x[:, None], y, weights=weights))
        assert list(kept.Y) == [heavy, 1 - heavy]


@pytest.mark.parametrize("count", [2, 6, 1000])
def test_coverage_of_few_distinct_rows_is_nearly_as_right_as_their_majorities(count):
    titanic = Table("titanic")
    distinct = np.unique(titanic.X, axis=0, return_inverse=True)[1].ravel()
    best = np.maximum(*(np.bincount(distinct, c == titanic.Y) for c in (0, 1))).sum() / len(titanic)
    assert CLIFF("coverage", count=count).select(titanic).faithfulness.subset > best - 0.02


@pytest.mark.parametrize("count", [2, 3])
def test_coverage_of_few_distinct_rows_does_not_rely_on_ties(count):
    titanic = Table("titanic")
    kept = CLIFF("coverage", count=count)(titanic)
    distances = (titanic.X[:, None] != kept.X).sum(axis=2)
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    surely_right = ~(is_nearest & (titanic.Y[:, None] != kept.Y)).any(axis=1)
    # Sex alone gets 1,708 rows right.
    assert surely_right.sum() >= 1708


@pytest.mark.parametrize("method", ["power", "coverage"])
def test_balance_undersamples_to_the_smallest_class(method):
    assert sizes(CLIFF(method, keep=1.0, shares="equal")(Table("titanic"))) == [711, 711]


@pytest.mark.parametrize("method", METHODS)
def test_the_small_class_survives(method):
    assert sizes(CLIFF(method, keep=0.01)(tables.accepted()["990 to 10"]))[1] >= 1


@pytest.mark.parametrize("method", METHODS)
def test_the_tables_of_a_selection(method):
    data = tables.accepted()["unknown classes"]
    found = CLIFF(method).select(data)
    assert (
        list(found.prototypes.ids) == list(CLIFF(method)(data).ids) == list(data.ids[found.indices])
    )
    assert not np.isnan(found.prototypes.Y).any()
    assert sorted([*found.prototypes.ids, *found.remaining.ids]) == list(data.ids)
    assert list(np.flatnonzero(found.annotated.get_column("Selected"))) == list(found.indices)
    assert list(found.summary.get_column("kept")) == sizes(found.prototypes)
    again = CLIFF(method).select(found.annotated).annotated
    assert "Selected (1)" in again.domain
