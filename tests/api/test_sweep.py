from unittest.mock import patch

import numpy as np
import pytest
from Orange.data import Table
from scipy.spatial.distance import cdist

from orangecontrib.cliff import CLIFF, FSS, ProjectFastMap, sweep
from orangecontrib.cliff.core.evaluation import sweep as core
from tests import naive, tables


@pytest.mark.parametrize("method", ["criteria", "power", "coverage"])
@pytest.mark.parametrize(("reducer", "step"), [("fss", FSS), ("fastmap", ProjectFastMap)])
def test_equals_each_setting_run_on_its_own(reducer, step, method):
    data = Table("heart_disease")
    results = sweep(data, reducer, (2, 5), (0.1, 0.3), method, "mean", 3, 1, target="1")
    assert results.X[:, :2].tolist() == [[2, 0.1], [2, 0.3], [5, 0.1], [5, 0.3]]
    for row in results:
        answers, kept = {"": [], "all ": []}, []
        for train, test in core.split_folds(data.Y, 3, 0):
            reduced = step(int(row["features"]))(data[train])
            prototypes = CLIFF(method, float(row["keep"]))(reduced)
            kept.append(len(prototypes))
            exam = naive.embed(reduced, data[test].transform(reduced.domain))
            for prefix, rows in ("", prototypes), ("all ", reduced):
                nearest = cdist(exam, naive.embed(reduced, rows), "sqeuclidean").round(12).argmin(1)
                answers[prefix] += zip(data.Y[test], rows.Y[nearest], strict=True)
        assert float(row["kept rows"]) == pytest.approx(np.mean(kept))
        for prefix, pairs in answers.items():
            actual, predicted = np.array(pairs).T
            expected = (
                predicted[actual == 1].mean(),
                predicted[actual == 0].mean(),
                (actual == predicted).mean(),
            )
            found = [float(row[prefix + name]) for name in ("pd", "pf", "accuracy")]
            assert found == pytest.approx(expected)


def test_folds_are_stratified_and_cover_all_rows():
    y = np.repeat([0, 1, 2], [50, 10, 2])
    folds = list(core.split_folds(y, 5, 0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(62))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(62))
        assert list(np.bincount(y[test])[:2]) == [10, 2]


def test_the_random_baseline_has_the_prototypes_size():
    with patch.object(core, "vote", wraps=core.vote) as vote:
        sweep(Table("zoo"), None, folds=2, repeats=1)
    everything, ours, random = (call.args[2].sizes for call in vote.call_args_list[:3])
    assert random.sum() == ours.sum() < everything.sum()


@pytest.mark.parametrize("method", ["criteria", "coverage"])
def test_random_labels_show_no_skill(method):
    results = sweep(tables.random_labels(400, 1000), method=method, average="mean", repeats=1)
    assert abs(results.get_column("pd") - results.get_column("pf")).max() < 0.15


@pytest.mark.parametrize(
    ("reducer", "counts"), [("fss", [2, 4]), ("fastmap", [2, 4]), ("none", [4])]
)
def test_counts_beyond_the_data_collapse(reducer, counts):
    assert list(sweep(Table("iris"), reducer, repeats=1).get_column("features")) == counts


@pytest.mark.parametrize(("reducer", "fit"), [("fss", "rank_ranges"), ("fastmap", "fit_fastmap")])
def test_reduces_once_a_fold(reducer, fit):
    with patch.object(core, fit, wraps=getattr(core, fit)) as spy:
        sweep(Table("zoo"), reducer, keep=(0.1, 0.2), folds=3, repeats=2)
    assert spy.call_count == 6


def test_the_best_has_the_largest_margin_then_the_fewest_features():
    results = sweep(Table("heart_disease"), repeats=1)
    margin = results.get_column("pd") - results.get_column("pf")
    assert list(np.flatnonzero(results.get_column("best"))) == [margin.argmax()]
    y = np.arange(40) % 2
    perfect = sweep(tables.table(np.column_stack([y] * 4), y), features=(4, 1, 2))
    assert list(perfect.get_column("best")) == [1, 0, 0]
    assert not perfect.get_column("pd spread").any()


@pytest.mark.parametrize(
    "options",
    [
        {"reducer": "pca"},
        {"features": ()},
        {"features": (0,)},
        {"keep": (15,)},
        {"folds": 1},
        {"folds": 500},
        {"repeats": 0},
        {"average": "mode"},
        {"method": "best"},
        {"target": "rose"},
    ],
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sweep(Table("iris"), **options)
