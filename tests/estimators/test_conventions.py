"""The estimators behave as scikit-learn's own do."""

import pickle
import pickletools
import threading
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks

from orangecontrib.cliff.core import ranking as sbbr
from orangecontrib.cliff.estimators import (
    CLIFFClassifier,
    CLIFFSampler,
    FastMapTransformer,
    SBBRSelector,
)

X, Y = load_iris(return_X_y=True, as_frame=True)
WEIGHT_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "A weight is not a number of rows."
    for kind in ("dense", "sparse")
}
each_estimator = pytest.mark.parametrize(
    "kind", [SBBRSelector, CLIFFSampler, FastMapTransformer, CLIFFClassifier]
)


@each_estimator
# The check of the array API runs only if SciPy was imported with a special setting.
@pytest.mark.filterwarnings("ignore:Skipping check check_array_api_input")
def test_check_estimator(kind):
    failures = WEIGHT_CHECKS if kind is CLIFFClassifier else {}
    if "expected_failed_checks" in signature(estimator_checks.check_estimator).parameters:
        estimator_checks.check_estimator(kind(), expected_failed_checks=failures)
    else:
        estimator_checks.check_estimator(kind())


@pytest.mark.parametrize("kind", [SBBRSelector, FastMapTransformer])
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_the_further_checks_of_transformers(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


def test_a_pipeline_resamples_only_while_fitting():
    pipeline = make_pipeline(SBBRSelector(2), CLIFFSampler(count=12), KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"cliffsampler__count": [12, 15]}, cv=3).fit(X, Y)
    assert search.best_estimator_[-1].n_samples_fit_ == search.best_params_["cliffsampler__count"]
    assert len(search.predict(X)) == 150
    assert search.best_score_ > 0.9


@each_estimator
def test_a_pickle_names_no_internal_class(kind):
    fitted = kind().fit(X.assign(colour=list("rgb") * 50), Y)
    saved = pickle.dumps(fitted, protocol=2)
    named = {arg for op, arg, _ in pickletools.genops(saved) if op.name == "GLOBAL"}
    assert {name for name in named if "cliff" in name} == {f"{kind.__module__} {kind.__name__}"}
    assert list(pickle.loads(saved).feature_names_in_) == [*X, "colour"]


def test_n_jobs_limits_the_threads(monkeypatch):
    used, histogram = set(), sbbr._histogram
    monkeypatch.setattr("orangecontrib.cliff.core.work.cpu_count", lambda: 4)
    monkeypatch.setattr(
        sbbr, "_histogram", lambda *a: used.add(threading.get_ident()) or histogram(*a)
    )
    x, y = np.arange(20_000.0)[:, None] % 7, np.arange(20_000) % 2
    for n_jobs in 1, -4:
        SBBRSelector(n_jobs=n_jobs).fit(x, y)
    assert used == {threading.get_ident()}
    SBBRSelector(n_jobs=2).fit(x, y)
    assert len(used) > 1


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (SBBRSelector(k=0), Y, "k must be"),
        (SBBRSelector(scoring="best"), Y, "scoring must be"),
        (SBBRSelector(n_jobs=0), Y, "n_jobs must be"),
        (SBBRSelector(), None, "requires y"),
        (SBBRSelector(), Y[:10], "one value of y for each row"),
        (SBBRSelector(), X, "Pass one target"),
        (CLIFFSampler(keep=15), Y, "keep must be"),
        (CLIFFSampler(count={7: 2}), Y, "count names 7"),
        (CLIFFSampler("power"), None, "method='coverage'"),
        (CLIFFSampler("criteria"), X.iloc[:, 0], "y is continuous"),
        (CLIFFSampler(target_type="numeric"), ["a"] * 150, "target_type"),
        (CLIFFClassifier(), [None] * 150, "no known value"),
        (CLIFFClassifier(), pd.Series([1, "a"] * 75), "astype"),
        (FastMapTransformer(metric="l7"), None, "metric must be"),
    ],
)
def test_errors_name_arguments(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)


def test_a_failed_fit_leaves_no_half_of_a_model():
    model = CLIFFClassifier().fit(X, Y)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X.iloc[:, :2], Y, -np.ones(150))
    with pytest.raises(NotFittedError):
        model.predict(X)
