"""Models and new rows that every format must score as the model does."""

import warnings
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table
from Orange.data.pandas_compat import table_to_frame
from orangecontrib.cliff.core.cases.costs import CostTable

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor

TEXTS = [
    "=1+1",
    "O'Neil",
    "</script>",
    "a",
    "A",
    "a*",
    "a?",
    "007",
    "two\nlines",
    "Größe",
    "<r>&</r>",
]
TEXTS += ["$step", "#1", "back\\slash", "10-19"]
CLASSES = ["=1+1", "O'Neil", '</script> "x"', "007"]


class Example(NamedTuple):
    """A model, new rows as a DataFrame and as the model takes them, and what it says of them."""

    model: Any
    frame: Any
    rows: Any
    classes: list
    outputs: Any
    memberships: Any
    reasons: Any

    def check(self, found):
        """Compare a DataFrame of results, whose rows are in the order of ours."""
        names = [f"P({name})" for name in self.classes] or ["prediction"]
        np.testing.assert_allclose(found[names].to_numpy(float), self.outputs, rtol=1e-7, atol=1e-5)
        rows = np.arange(len(found))
        nearest = self.memberships[rows, found["case"].to_numpy(int) - 1]
        np.testing.assert_allclose(nearest, self.memberships.max(axis=1), atol=1e-7)
        if self.classes:
            chosen = self.outputs[rows, [self.classes.index(name) for name in found["prediction"]]]
            np.testing.assert_allclose(chosen, self.outputs.max(axis=1), atol=1e-7)


def asked(model, frame, rows=None):
    rows = frame if rows is None else rows
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        if isinstance(rows, Table):
            classes = list(getattr(model.domain.class_var, "values", ()))
            outputs = model.predict_proba(rows) if classes else model(rows)[:, None]
        else:
            classes = list(map(str, getattr(model, "classes_", ())))
            outputs = model.predict_proba(rows) if classes else model.predict(rows)[:, None]
        more = model.memberships(rows), model.reasons(rows)
    return Example(model, frame, rows, classes, outputs, *more)


def with_costs(estimator, n_cases, scale=1.0, n_features=None, n_points=None):
    """Give a fitted estimator random costs, so that what it uses does not depend on the fit."""
    random, old = np.random.default_rng(0), estimator._fitted
    marginals, tables = estimator._marginals[:n_features], []
    for at, marginal in enumerate(marginals):
        points = np.sort(marginal.values)[:n_points]
        costs = scale * random.random((len(points) + 1, n_cases))
        costs *= random.random(costs.shape) < 0.6
        is_categorical = bool(old.prototypes.n_values[at])
        tables.append(
            CostTable(at, is_categorical, points, costs[:-1], costs[-1], 1 / len(marginals))
        )
    if old.outcomes.ndim == 1:
        outcomes = random.normal(0, 1e5, n_cases)
    else:
        outcomes = random.dirichlet(np.full(old.outcomes.shape[1], 0.3), n_cases)
    some = np.arange(n_cases) % len(old.biases)
    by_case = random.normal(size=n_cases), outcomes, random.dirichlet(np.ones(n_cases))
    estimator._fitted = CaseMixture(old.prototypes.rows(some), tables, *by_case)
    estimator._cards = [replace(estimator._cards[at]) for at in some]
    return estimator


def fit(estimator, frame, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return estimator.fit(frame, y)


def awkward_frame(seed, n_rows=60):
    random = np.random.default_rng(seed)
    seconds = random.integers(-3 * 10**9, 5 * 10**9, n_rows)
    frame = pd.DataFrame(
        {
            'size "m²"': random.normal(0, 3, n_rows),
            "select": random.integers(-5, 9, n_rows),
            "</script>": random.permutation(np.resize(TEXTS, n_rows)),
            "O'Neil\n-- x": random.choice(["007", "12", "2.5"], n_rows),
            "=1+1": random.random(n_rows) < 0.5,
            "number": random.normal(0, 1e-12, n_rows),
            "t1": random.normal(0, 1e18, n_rows),
            "day": pd.to_datetime(seconds // 86400, unit="D"),
            "moment": pd.to_datetime(1_709_100_000 + seconds % 200_000, unit="s"),
        }
    )
    return frame.astype({"=1+1": object, "select": "Int64"})


def awkward(estimator, y, **costs):
    model = with_costs(fit(estimator, awkward_frame(0), y), **costs)
    new = awkward_frame(1, 40)
    new = new.mask(np.random.default_rng(2).random(new.shape) < 0.12)
    new.iloc[0] = None
    new.iloc[1:8, 2] = ["unseen", "*", "a~*", "o'neil ", "7", "A ", "=1+2"]
    new.iloc[1:4, 0] = [0, 1e300, -1e300]
    return asked(model, new)


def wide(n_features, n_cases):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(12, n_features))).add_prefix("f")
    model = fit(CaseClassifier(2), frame, np.arange(12) % 2)
    new = frame[:4].mask(random.random((4, n_features)) < 0.1) - 1
    return asked(with_costs(model, n_cases, 0.3, n_points=2), new)


def of_table(name):
    data = Table(name)
    rows = data[::8]
    frame = table_to_frame(rows).reset_index(drop=True)
    return asked(CaseLearner(4)(data), frame, rows)


_NUMBERS, _LABELS = np.arange(60.0), np.resize(CLASSES, 60)
_MAKERS = {
    "heart_disease": lambda: of_table("heart_disease"),
    "housing": lambda: of_table("housing"),
    "awkward classes": lambda: awkward(CaseClassifier(4), _LABELS, n_cases=5),
    "awkward number": lambda: awkward(CaseRegressor(2), _NUMBERS, n_cases=3),
    "underflow": lambda: awkward(CaseClassifier(4), _LABELS, n_cases=4, scale=2000),
    "no feature": lambda: awkward(CaseClassifier(4), _LABELS, n_cases=4, n_features=0),
    "one class": lambda: awkward(CaseClassifier(1), ["only"] * 60, n_cases=1, n_features=1),
    "400 features": lambda: wide(400, 2),
    "100 cases": lambda: wide(3, 100),
}
NAMES = list(_MAKERS)


@cache
def example(name):
    return _MAKERS[name]()
