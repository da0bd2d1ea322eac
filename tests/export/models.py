"""Models and new rows that every format must score as the model does."""

import pickle
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table
from Orange.data.pandas_compat import table_to_frame

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.core.cases.figures import count_rows
from orangecontrib.cliff.core.cases.mixture import Blend, CaseMixture
from orangecontrib.cliff.core.cases.ranges import Ranges
from orangecontrib.cliff.core.cases.traits import COMMON, Trait
from orangecontrib.cliff.core.dataset import Labels, NumericTarget
from orangecontrib.cliff.core.model import Cutoff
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
    decisions: Any
    ends: Any

    def check(self, found):
        """Compare a DataFrame of results, whose rows are in the order of ours."""
        names = [f"P({name})" for name in self.classes] or ["prediction"]
        np.testing.assert_allclose(found[names].to_numpy(float), self.outputs, rtol=1e-7, atol=1e-5)
        rows = np.arange(len(found))
        nearest = self.memberships[rows, found["case"].to_numpy(int) - 1]
        np.testing.assert_allclose(nearest, self.memberships.max(axis=1), atol=1e-7)
        if self.classes:
            assert list(found["prediction"]) == [self.classes[at] for at in self.decisions]
        if self.ends is not None:
            ends = found[["low", "high"]].to_numpy(float)
            np.testing.assert_allclose(ends, self.ends, rtol=1e-7, atol=1e-5)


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
        decisions = model._fitted.decide(outputs)
        more = model.memberships(rows), decisions, model._figures.ranges and model.interval(rows)
    return Example(model, frame, rows, classes, outputs, *more)


def with_mixture(estimator, traits, starts, outcomes, **more):
    """Give a fitted estimator a model made by hand, so that no test depends on the search."""
    some = np.arange(len(starts)) % len(estimator._fitted.starts)
    rows = estimator._fitted.prototypes.rows(some)
    mixture = CaseMixture(rows, traits, np.array(starts, float), np.array(outcomes, float), **more)
    ranges = None
    if mixture.has_classes:
        y = mixture.outcomes.argmax(axis=1)
        target = Labels(y, mixture.outcomes.shape[1])
    else:
        y = np.zeros(len(starts))
        target = NumericTarget(y)
        errors = np.outer([1, 2, 3], np.linspace(-0.2, 0.3, 201))
        blanks = 0.3 / np.arange(1, len(mixture.used) + 1)
        ranges = Ranges(mixture.link == "log", np.array([0.5, 3]), errors, blanks)
    estimator._fitted = mixture
    estimator._figures = replace(count_rows(mixture, rows, target).figures(y), ranges=ranges)
    return estimator


def with_traits(estimator, n_cases, scale=30.0, n_features=None, n_values=7, soft=False, **more):
    """Give a fitted estimator random traits. Two cases of classes make a scorecard."""
    random = np.random.default_rng(0)
    old = estimator._fitted
    sums = [(case, False) for case in range(n_cases)]
    if old.has_classes:
        n_classes = old.outcomes.shape[1]
        outcomes = np.eye(n_classes)[np.arange(n_cases) % n_classes]
        outcomes = random.dirichlet(np.ones(n_classes), n_cases) if soft else outcomes
        sums = sums[1:] if n_cases == 2 else sums
    else:
        outcomes = random.normal(1, 1, n_cases)
        sums = [(COMMON, True)] + (sums + [(case, True) for case in range(n_cases)]) * (n_cases > 1)
    traits = []
    marginals = estimator._marginals[:n_features]
    for at, marginal in enumerate(marginals):
        for case, is_adjustment in sums:
            values = np.sort(marginal.values)
            kind = "flag" if set(values) == {0, 1} else "number"
            if old.prototypes.n_values[at]:
                kind = "categories"
            else:
                values = np.sort(random.permutation(values)[:n_values])
            amounts = random.random(len(values) + 1) * (random.random(len(values) + 1) < 0.7)
            amounts = amounts - 0.4 if is_adjustment else scale * amounts
            traits.append(Trait(at, case, is_adjustment, kind, values, amounts[:-1], amounts[-1]))
    if soft:
        importances = np.full(len(marginals), 1 / len(marginals))
        more["blend"] = Blend(importances, random.dirichlet(np.ones(n_cases)))
    starts = scale * random.random(n_cases) * ([len(traits) / 2, 0] if n_cases == 2 else 1)
    return with_mixture(estimator, traits, starts, outcomes, **more)


def loans():
    """Return a scorecard for "bad", with even odds at a total of 40."""
    frame = pd.DataFrame(
        {
            "Owner": [0.0, 1] * 10,
            "Records": ["no"] * 10 + ["yes"] * 9 + ["Secret"],
            "Income": np.linspace(3, 957, 20),
        }
    )
    y = pd.Series(["bad", "good"] * 10, name="Status")
    traits = [
        Trait(0, 1, False, "flag", np.array([0.0, 1]), np.array([8.0, 0]), 4),
        Trait(1, 1, False, "categories", np.array([1.0, 2]), np.array([0.0, 25]), 0),
        Trait(2, 1, False, "number", np.array([60.0, 160]), np.array([40.0, 0]), 45),
    ]
    return with_mixture(fit(CaseClassifier(2), frame, y), traits, [40, 0], [[0, 1], [1, 0]])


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


def awkward(estimator, y, **form):
    model = with_traits(fit(estimator, awkward_frame(0), y), **form)
    new = awkward_frame(1, 40)
    new = new.mask(np.random.default_rng(2).random(new.shape) < 0.12)
    new.iloc[0] = None
    new.iloc[1:8, 2] = ["unseen", "*", "a~*", "o'neil ", "7", "A ", "=1+2"]
    new.iloc[1:4, 0] = [0, 1e300, -1e300]
    return asked(model, new)


def wide(n_features, n_cases):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(12, n_features))).add_prefix("f")
    model = fit(CaseClassifier(2, traits=1), frame, np.arange(12) % 2)
    new = frame[:4].mask(random.random((4, n_features)) < 0.1) - 1
    return asked(with_traits(model, n_cases, 3, n_values=2), new)


def of_table(name, saved=None):
    data = Table(name)
    rows = data[::8]
    if saved:
        path = Path(__file__).parents[1] / "saved" / "0.3.0" / "objects" / f"{saved}.pkl"
        model = pickle.loads(path.read_bytes())
        rows = rows.transform(model.domain)
    else:
        model = CaseLearner()(data)
    return asked(model, table_to_frame(rows).reset_index(drop=True), rows)


_NUMBERS, _LABELS = np.arange(60.0), np.resize(CLASSES, 60)
_MAKERS = {
    "heart_disease": lambda: of_table("heart_disease"),
    "saved classes": lambda: of_table("heart_disease", "cases"),
    "saved number": lambda: of_table("heart_disease", "cases-of-a-number"),
    "awkward classes": lambda: awkward(CaseClassifier(4), _LABELS, n_cases=5, soft=True),
    "awkward number": lambda: awkward(CaseRegressor(2), _NUMBERS, n_cases=3, floor=0.0),
    "factors": lambda: awkward(CaseRegressor(2), _NUMBERS, n_cases=2, link="log", floor=0.0),
    "price list": lambda: awkward(CaseRegressor(2), _NUMBERS, n_cases=1),
    "cut-off": lambda: awkward(
        CaseClassifier(2), _NUMBERS % 2, n_cases=2, cutoff=Cutoff(1, 0.1, 0)
    ),
    "one price": lambda: awkward(CaseRegressor(2), _NUMBERS, n_cases=1, n_features=0),
    "underflow": lambda: awkward(CaseClassifier(4), _LABELS, n_cases=4, scale=4000),
    "no feature": lambda: awkward(CaseClassifier(4), _LABELS, n_cases=4, n_features=0),
    "one class": lambda: awkward(CaseClassifier(1), ["only"] * 60, n_cases=1, n_features=1),
    "1,400 traits": lambda: wide(100, 14),
    "130 cases": lambda: wide(3, 130),
}
NAMES = list(_MAKERS)


@cache
def example(name):
    return _MAKERS[name]()
