"""A frame that differs from the one in fit gives the right answer, or a warning."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from imblearn.ensemble import BalancedBaggingClassifier

from orangecontrib.cliff.estimators import (
    CLIFFClassifier,
    CLIFFSampler,
    FastMapTransformer,
    NewDataWarning,
    SBBRSelector,
    check_labels,
)
from tests.estimators.test_tables import read

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

Y = np.arange(90) % 2
X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=list("abc"))
X["a"] += 4 * Y
CALLS = [(CLIFFClassifier, "predict_proba"), (FastMapTransformer, "transform")]


@pytest.mark.parametrize(
    "names", [["age", 2022, 2023], [7, 8, 9], [0, 1, 2], [("a", 1), ("a", 2), ("b", 1)]]
)
def test_names_of_any_type_are_matched(names):
    frame = X.set_axis(pd.Index(names), axis=1)
    for new in frame.iloc[:, ::-1], frame.set_axis(list(map(str, names)), axis=1).iloc[:, ::-1]:
        np.testing.assert_array_equal(read(new, frame).x, X)
    selector = SBBRSelector(1).fit(frame, Y)
    np.testing.assert_array_equal(selector.transform(frame.iloc[:, ::-1]), X[["a"]])
    assert not hasattr(selector, "feature_names_in_")


def test_a_name_that_is_no_text_is_missed():
    frame = X.set_axis(["age", 2022, 2023], axis=1)
    with pytest.warns(NewDataWarning, match="Absent, .*'2022'"):
        np.testing.assert_array_equal(read(frame.drop(columns=2022), frame).x, X.assign(b=np.nan))


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (X, X.to_numpy(), "X does not have valid feature names, but test was fitted with"),
        (X, pd.DataFrame(X.to_numpy()), "X does not have valid feature names"),
        (X.to_numpy(), X, "X has feature names, but test was fitted without"),
        (pd.DataFrame(X.to_numpy()), X.set_axis([1, 2, 3], axis=1), "their order decides"),
    ],
)
def test_matching_by_position_is_told(trained, new, message):
    with pytest.warns(UserWarning, match=message):
        np.testing.assert_array_equal(read(new, trained).x, X)


@pytest.mark.parametrize(
    "times", [pd.to_datetime(["2023-01-31", "2023-02-01"]), pd.to_timedelta([1, 2], "D")]
)
def test_times_against_numbers_count_as_missing(times):
    times, numbers = pd.DataFrame({"day": times}), pd.DataFrame({"day": [20230131, 20230201]})
    for new, trained in (times, numbers), (numbers, times):
        with pytest.warns(NewDataWarning, match="in 'day'"):
            assert np.isnan(read(new, trained).x).all()


def test_booleans_are_zeros_and_ones():
    forms = [[False, True], [0, 1], [0.0, 1.0], ["FALSE", "true"], pd.Categorical([0, 1])]
    frames = [pd.DataFrame({"flag": each}) for each in forms]
    for trained in frames:
        assert all(read(new, trained).x.tolist() == [[0], [1]] for new in frames)
    with pytest.warns(NewDataWarning, match="in 'flag', .*'True'"):
        read(pd.DataFrame({"flag": ["17.5", "True"]}), frames[2])


@pytest.mark.parametrize(("kind", "method"), CALLS)
def test_a_blank_column_is_named(kind, method):
    call = getattr(kind().fit(X, Y), method)
    for new in X.assign(b=np.nan), X.assign(b=None)[:3]:
        with pytest.warns(NewDataWarning, match="Blank in every row: 'b'"):
            call(new)
    call(X.assign(b=np.nan)[:1])
    call(pd.concat([X.assign(b=np.nan)] * 3 + [X[:1]]))
    with pytest.warns(NewDataWarning, match="Blank in every row: 'x1'"):
        getattr(kind().fit(X.to_numpy(), Y), method)(sp.csr_matrix(X.assign(b=np.nan)))


@pytest.mark.parametrize(("kind", "method"), CALLS)
def test_a_column_that_was_mostly_blank_may_be_blank(kind, method):
    for rare in X.b.where(X.index < 9), np.nan:
        call = getattr(kind().fit(X.assign(b=rare), Y), method)
        assert np.isfinite(call(X.assign(b=np.nan)[:20])).all()


@pytest.mark.parametrize("weight", [5, 0.3, 1000])
def test_equal_weights_are_no_weights(weight):
    def results(weights):
        yield CLIFFClassifier().fit(X, Y, weights).predict_proba(X)
        yield SBBRSelector().fit(X, Y, weights).scores_
        yield CLIFFSampler().fit(X, Y, weights).sample_indices_
        yield check_labels(X, Y, weights)["doubt"]

    for found, expected in zip(results(np.full(90, weight)), results(None), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_only_a_classifier_points_to_the_regressor():
    with pytest.raises(ValueError, match=r"qcut\. To predict .* CaseRegressor"):
        CLIFFClassifier().fit(X, X.a)
    with pytest.raises(ValueError, match=r"qcut\.$"):
        SBBRSelector().fit(X, X.a)


def test_the_sampler_takes_arrow():
    pa = pytest.importorskip("pyarrow")
    table, sampler = pa.table({**X, "y": np.array(["no", "yes"])[Y]}), CLIFFSampler(count=8)
    rows = sampler.fit(X, Y).sample_indices_
    for y in table["y"], table["y"].dictionary_encode(), table.select(["y"]):
        assert sampler.fit_resample(table.select([0, 1, 2]), y) == (
            table.select([0, 1, 2]).take(rows),
            y.take(rows),
        )


def test_the_sampler_in_an_ensemble():
    sampler = CLIFFSampler(count=8, shares="equal")
    bagging = BalancedBaggingClassifier(sampler=sampler, n_estimators=3, random_state=0).fit(X, Y)
    assert [each[-1].tree_.n_node_samples[0] for each in bagging.estimators_] == [8] * 3


ROUTING = """
from orangecontrib.cliff.estimators import CLIFFSampler
import numpy as np, sklearn, sklearn.neighbors
sklearn.set_config(enable_metadata_routing=True)
sampler = CLIFFSampler(weighted=True).set_fit_resample_request(sample_weight=True)
from imblearn.pipeline import make_pipeline
pipeline = make_pipeline(sampler, sklearn.neighbors.KNeighborsClassifier(1))
pipeline.fit(np.random.rand(40, 2), np.arange(40) % 2, sample_weight=np.full(40, 3))
assert pipeline[0].weights_.sum() == 120
"""


def test_weights_can_be_routed_before_imbalanced_learn_is_imported():
    subprocess.run([sys.executable, "-c", ROUTING], check=True)
