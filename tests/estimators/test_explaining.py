"""Reasons and counterfactuals, checked by asking the estimator."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.special import logit

from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor, CLIFFClassifier

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::FutureWarning", "ignore:The target can be read off"
)

RNG = np.random.default_rng(0)
LEVEL, NOISE = RNG.integers(0, 6, 120), RNG.normal(size=120)
Y = LEVEL > 2
DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(LEVEL, "D"))
WORDS = np.array(list("abcdef"), dtype=object)[LEVEL]
COLUMNS = {
    "floats": LEVEL / 7,
    "float32": (LEVEL / 7).astype("float32"),
    "bytes": LEVEL.astype("uint8"),
    "nullable": pd.array([None, *LEVEL[1:]], "Int8"),
    "decimals": [Decimal(int(each)) / 2 for each in LEVEL],
    "sparse": pd.arrays.SparseArray(LEVEL * 1.0, fill_value=0),
    "booleans": Y,
    "boolean objects": [None, *Y[1:].tolist()],
    "text": WORDS,
    "strings": pd.array(WORDS, "string"),
    "ordered": pd.Categorical(WORDS, list("fedcbaz"), ordered=True),
    "codes": pd.Categorical(LEVEL * 10),
    "intervals": pd.cut(LEVEL, 3),
    "times": DAYS,
    "zoned": DAYS.dt.tz_localize("Etc/GMT-1"),
    "dates": DAYS.dt.date,
    "periods": DAYS.dt.to_period("D"),
    "durations": pd.to_timedelta(LEVEL, "h"),
}


def frame(column):
    return pd.DataFrame({"noise": NOISE, "key": column}).set_axis(np.arange(120) // 2 + 5)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_frame_keeps_its_form(name):
    X = frame(COLUMNS[name])
    model = CLIFFClassifier().fit(X, Y)
    new = X.assign(extra="kept").iloc[:30, ::-1]
    before = new.copy()
    changed = model.counterfactuals(new, fixed="noise")
    pd.testing.assert_frame_equal(new, before)
    pd.testing.assert_frame_equal(changed.drop(columns="key"), new.drop(columns="key"))
    assert changed["key"].dtype == new["key"].dtype
    assert set(changed["key"]) <= set(X["key"])
    assert (model.predict(changed) != model.predict(new)).all()


@pytest.mark.parametrize(
    ("trained", "new", "allowed"),
    [
        (LEVEL + 0.4, [1, 5], {1, 2, 3, 4, 5}),
        (LEVEL, ["0", "5"], set("012345")),
        (Y, [0, 1], {0, 1}),
        (WORDS, ["A", "F"], set("AbcdeF")),
        (WORDS, pd.Categorical(["a", "a"]), set("def")),
        (WORDS, [np.nan], set("abcdef")),
        (DAYS, ["2024-01-01", "2024-01-06"], set(DAYS.map(str))),
    ],
)
def test_changes_are_written_as_the_new_column_is(trained, new, allowed):
    model = CLIFFClassifier().fit(frame(trained), Y)
    new = pd.DataFrame({"noise": 0.0, "key": new})
    changed = model.counterfactuals(new, fixed=[0])
    assert set(changed["key"]) <= allowed
    assert (model.predict(changed) != model.predict(new)).all()


def as_arrow(x):
    return pytest.importorskip("pyarrow").table({"a": x[:, 0], "b": x[:, 1]})


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sp.csc_matrix, as_arrow])
def test_other_tables_keep_their_type(form):
    X = form(np.c_[LEVEL, (NOISE * 3).astype(int)])
    model = CLIFFClassifier().fit(X, Y)
    changed = model.counterfactuals(X)
    assert type(changed) is type(X)
    assert getattr(changed, "dtype", None) == getattr(X, "dtype", None)
    assert (model.predict(changed) != model.predict(X)).all()


def test_fixed_and_absent_features_stay_as_they_are():
    X = frame(WORDS)
    model = CLIFFClassifier().fit(X, Y)
    pd.testing.assert_frame_equal(model.counterfactuals(X, fixed=["key", "noise"]), X)
    with pytest.warns(UserWarning, match="Absent, .*'key'") as caught:
        assert list(model.counterfactuals(X[["noise"]])) == ["noise"]
    assert len(caught) == 1
    with pytest.raises(ValueError, match=r"no feature 'kye' \(nearest: 'key'\)"):
        model.counterfactuals(X, fixed=["kye"])


def brute_force(model, X, rows, weights=None):
    """Return the mean fall in log-odds when `key` takes each of the rows' values."""
    own = np.arange(len(X)), model.predict(X).astype(int)
    odds = [logit(model.predict_proba(X.assign(key=each))[own]) for each in rows["key"]]
    return logit(model.predict_proba(X)[own]) - np.average(odds, axis=0, weights=weights)


def test_reasons_average_over_the_weighted_training_rows():
    X, weights = frame(WORDS)[:60], LEVEL[:60] / 2
    y = Y[:60] ^ (np.arange(60) % 7 == 0)
    model = pickle.loads(pickle.dumps(CLIFFClassifier().fit(X, y, weights)))
    reasons = model.reasons(X.iloc[:5, ::-1])
    assert reasons.shape == (5, 2)
    np.testing.assert_allclose(reasons[:, 1], brute_force(model, X[:5], X, weights), atol=1e-4)


def test_an_estimator_saved_without_marginals_uses_its_prototypes():
    X, model = frame(WORDS), CLIFFClassifier()
    state = CLIFFClassifier().fit(X, Y ^ (np.arange(120) % 7 == 0)).__getstate__()
    del state["_marginals"]
    model.__setstate__(state | {"_format": 2})
    expected = brute_force(model, X[:5], X.iloc[model.prototype_indices_])
    np.testing.assert_allclose(model.reasons(X[:5])[:, 1], expected, atol=1e-4)


def test_case_estimators_explain_themselves_too():
    X = frame(WORDS)
    model = CaseClassifier(2).fit(X, Y)
    assert (model.predict(model.counterfactuals(X)) != model.predict(X)).all()
    regressor = CaseRegressor(3).fit(X, LEVEL)
    assert (regressor.reasons(X)[LEVEL == 5, 1] > 1).all()
    with pytest.raises(ValueError, match="Use reasons"):
        regressor.counterfactuals(X)


def test_reasons_take_a_class_and_changes_a_direction():
    X = frame(LEVEL)
    model = CLIFFClassifier().fit(X, Y)
    signs = np.where(model.predict(X), 1, -1)[:, None]
    np.testing.assert_allclose(model.reasons(X, target=True), signs * model.reasons(X), atol=1e-2)
    changed = model.counterfactuals(X, fixed="noise", directions={"key": 1})
    assert list(np.sign(changed["key"] - X["key"])) == list(~model.predict(X))
    with pytest.raises(ValueError, match="only a number"):
        CLIFFClassifier().fit(frame(WORDS), Y).counterfactuals(frame(WORDS), directions={"key": 1})


@pytest.mark.parametrize("estimator", [CaseClassifier, CLIFFClassifier])
@pytest.mark.parametrize("drop_first", [False, True])
def test_indicator_columns_change_together(estimator, drop_first):
    X = pd.get_dummies(pd.Series(WORDS), drop_first=drop_first)
    model = pickle.loads(pickle.dumps(estimator().fit(X, Y)))
    changed = model.counterfactuals(X)
    assert set(changed.sum(axis=1)) <= set(X.sum(axis=1))
    assert (model.predict(changed) != model.predict(X)).all()
    pd.testing.assert_frame_equal(model.counterfactuals(X, fixed="c"), X)
