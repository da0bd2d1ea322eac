"""Row numbers, IDs and wild values are named, and ordinary columns are not."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from Orange.data import Table, table_from_frame

from orangecontrib.cliff import (
    CLIFF,
    FSS,
    CLIFFLearner,
    FastMap,
    ProjectFastMap,
    TrainingDataWarning,
)
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.estimators import (
    CaseRegressor,
    CLIFFClassifier,
    CLIFFSampler,
    FastMapTransformer,
    SBBRSelector,
    check_labels,
)
from orangecontrib.cliff.orange.inputs import notices_of
from orangecontrib.cliff.schema.notices import identifiers, wild_values

RNG = np.random.default_rng(0)
ROWS, NORMAL = np.arange(200), RNG.normal(size=200)
SCATTERED = RNG.choice(10**9, 200, replace=False)
Y = ROWS // 100


def column(values, store=np.asarray):
    return Features(store(np.array(values, dtype=float)[:, None]), np.zeros(1, dtype=int))


def said(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments)
    return "".join(str(each.message) for each in caught if each.category is TrainingDataWarning)


def as_table(frame):
    data = table_from_frame(frame.assign(y=pd.Categorical(np.array(["a", "b"])[Y])))
    *features, target = data.domain.attributes
    return data.transform(type(data.domain)(features, target))


IDS = {
    "rising": ROWS + 1,
    "falling by steps": -np.sort(SCATTERED),
    "shuffled": RNG.permutation(ROWS),
    "a shuffled tenth": RNG.permutation(5000)[:500] + 10**6,
    "with a gap and a copy": [*RNG.permutation(ROWS), np.nan, 7],
}


@pytest.mark.parametrize("store", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kind", IDS)
def test_a_row_number_under_any_name(kind, store):
    assert identifiers(column(IDS[kind], store), ["x"]) == [0]


def test_scattered_whole_numbers_go_by_their_name():
    ids = ["ID", "customer_id", "PassengerId", "customerID", "Order No.", "Unnamed: 0", "id_user"]
    names = [*ids, "income", "paid", "Humid", "number of visits", "casino", "idle time"]
    assert [name for name in names if identifiers(column(SCATTERED), [name])] == ids


@pytest.mark.parametrize("values", [ROWS / 3, ROWS // 2, ROWS[:9], ROWS[:1], [], [np.nan] * 20])
def test_fractions_repeats_and_a_few_rows_are_no_ids(values):
    assert identifiers(column(values), ["id"]) == []


@pytest.mark.parametrize("store", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(
    ("usual", "wild"),
    [
        (NORMAL, [999999]),
        (NORMAL, [-999] * 60),
        (18 + ROWS % 60, [999, np.nan, np.inf]),
        (ROWS % 2, [999999]),
        (NORMAL * 1e300, [1.7e308]),
        (np.exp(3 * NORMAL), [1e5]),
        (RNG.normal(size=100_000), [999999]),
    ],
)
def test_wild_values_are_found(usual, wild, store):
    columns, values = wild_values(column([*usual, *wild], store))
    assert (columns.tolist(), values.tolist()) == ([0], wild[:1])


@pytest.mark.parametrize(
    "values",
    [NORMAL, np.exp(NORMAL), ROWS % 2, 0 * ROWS + 1, ROWS * np.nan, [1] * 97 + [0, 0, 0.98]],
)
def test_ordinary_columns_are_not_wild(values):
    assert not len(wild_values(column(values))[0])


@pytest.mark.parametrize("ids", [ROWS, pd.Categorical([f"C-{each}x" for each in SCATTERED])])
def test_every_front_door_names_an_id(ids):
    days = pd.date_range("2024-01-01", periods=200)
    frame = pd.DataFrame({"a": NORMAL, "day": days, "ref": ids})
    fits = [each().fit for each in (CLIFFClassifier, CLIFFSampler, SBBRSelector)]
    texts = [said(fit, frame, Y) for fit in (*fits, FastMapTransformer().fit, check_labels)]
    texts += [said(each, as_table(frame)) for each in (CLIFF(), FSS(), CLIFFLearner())]
    assert all("ID seems to be among the features: 'ref'." in text for text in texts)


@pytest.mark.parametrize(
    ("estimator", "warns"),
    [
        (FastMapTransformer(), True),
        (CLIFFSampler(), True),
        (CLIFFClassifier(weigh_features=False), True),
        (CLIFFSampler(weigh_features=True), False),
        (CLIFFSampler("criteria"), False),
        (CLIFFClassifier(), False),
        (SBBRSelector(), False),
    ],
)
def test_only_the_plain_distance_warns_of_wild_values(estimator, warns):
    frame = pd.DataFrame({"a": NORMAL, "age": [999999, *NORMAL[1:]]})
    text = said(estimator.fit, frame, Y)
    assert ("values of 'age' lie far beyond the others, such as 999999." in text) == warns


def test_oranges_classes_warn_of_wild_values_alike():
    data = as_table(pd.DataFrame({"a": NORMAL, "age": [999999, *NORMAL[1:]]}))
    plain = [FastMap(), ProjectFastMap(), CLIFF("coverage"), CLIFFLearner(weigh_features=False)]
    plain.append(CLIFFLearner(preprocessors=ProjectFastMap()))
    others = [FSS(), CLIFF(), CLIFF("coverage", rescale=True), CLIFFLearner()]
    assert [fit for fit in plain + others if "'age'" in said(fit, data)] == plain


def test_a_wild_target_is_named_only_in_rows_that_count():
    x, y = NORMAL[:, None], np.array([-999999, 999, np.nan, *NORMAL[3:]])
    text = said(CaseRegressor().fit, x, y)
    assert "In 2 rows, the target 'y' lies far beyond its other values, such as -999999." in text
    assert "In 1 row," in said(CaseRegressor().fit, x, y, ROWS > 0)
    assert not said(CaseRegressor().fit, x, np.exp(NORMAL))
    assert "In 2 rows," in notices_of(Table.from_numpy(None, x, y)).wild_target
    assert not notices_of(Table.from_numpy(None, x, y, W=1.0 * (ROWS > 1))).wild_target


def test_a_table_has_wild_values_only_in_rows_that_count():
    data = as_table(pd.DataFrame({"age": [999999, *NORMAL[1:]]})).copy()
    assert "'age'" in notices_of(data, plain_distance=True).wild
    assert not notices_of(data).wild
    with data.unlocked():
        data.set_weights(np.minimum(ROWS, 1))
    assert not notices_of(data, plain_distance=True).wild


@pytest.mark.parametrize("numbers", [NORMAL, SCATTERED, ROWS % 70])
def test_one_word_among_many_numbers(numbers):
    frame = pd.DataFrame({"a": NORMAL, "charges": [*numbers[1:], "unknown"]})
    text = said(CLIFFClassifier().fit, frame, Y)
    assert "read as text or categories: 'charges'" in text
    assert "ID" not in text
