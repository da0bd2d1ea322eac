import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from Orange.data import Table
from scipy.spatial.distance import cdist
from scipy.stats import iqr, sem
from sklearn.metrics import recall_score, roc_auc_score

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, ProjectFastMap, sweep
from orangecontrib.cliff.core import sweep as core
from orangecontrib.cliff.core.dataset import Labels
from orangecontrib.cliff.core.selection import training
from orangecontrib.cliff.core.sweep import class_aucs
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


@pytest.mark.parametrize(("target", "classes"), [(None, [0, 1, 2]), (2, [2])])
def test_auc_is_that_of_the_learner(target, classes):
    data, aucs = Table("iris"), []
    for train, test in core.split_folds(data.Y, 3, 0):
        learner = CLIFFLearner("power", n_neighbors="auto", weigh_features=False)
        said = learner(data[train]).predict_proba(data[test])
        aucs += [roc_auc_score(data.Y[test] == label, said[:, label]) for label in classes]
    options = {"target": target, "vote": "distance", "details": True}
    [row] = sweep(data, None, method="power", folds=3, repeats=1, **options)
    assert float(row["AUC"]) == pytest.approx(np.mean(aucs))


def test_auc_heeds_ties_and_weights_and_needs_both_sides():
    rng = np.random.default_rng(0)
    y, said, weights = rng.integers(0, 2, 50), rng.random((50, 3)).round(1), rng.random(50)
    expected = [roc_auc_score(y == at, said[:, at], sample_weight=weights) for at in (0, 1)]
    np.testing.assert_allclose(class_aucs(y, said, weights), [*expected, np.nan])


def test_the_lead_error_is_the_standard_error_over_folds():
    data, leads = Table("iris"), []
    for train, test in core.split_folds(data.Y, 5, 0):
        sample = np.concatenate([train[data.Y[train] == label][:4] for label in range(3)])
        ours, chance = (
            recall_score(
                data.Y[test], first_nearest(data[train], rows, data[test]), average="macro"
            )
            for rows in (CLIFF("power", 0.1)(data[train]), data[train[np.isin(train, sample)]])
        )
        # With three equal classes, the mean pf is half of 1 - pd.
        leads.append(1.5 * (ours - chance))
    [row] = sweep(data, None, keep=0.1, method="power", average="mean", repeats=1, details=True)
    assert float(row["lead error"]) == pytest.approx(sem(leads))


def test_folds_are_stratified_and_cover_all_rows():
    y = np.repeat([0, 1, 2], [50, 10, 2])
    folds = list(core.split_folds(y, 5, 0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(62))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(62))
        assert list(np.bincount(y[test])[:2]) == [10, 2]


def first_nearest(train, voters, test):
    """Classify by the first of the nearest voters, in the training rows' plain distance."""
    squared = cdist(naive.embed(train, test), naive.embed(train, voters), "sqeuclidean")
    return voters.Y[squared.round(12).argmin(1)]


def test_the_random_baseline_is_a_stratified_sample_of_the_prototypes_size():
    data, hits = Table("iris"), 0
    for train, test in core.split_folds(data.Y, 5, 0):
        # Power keeps 4 of each class's 40 training rows, and the fold is shuffled.
        sample = np.concatenate([train[data.Y[train] == label][:4] for label in range(3)])
        sample = train[np.isin(train, sample)]
        hits += (first_nearest(data[train], data[sample], data[test]) == data.Y[test]).sum()
    [row] = sweep(data, None, keep=0.1, method="power", repeats=1)
    assert float(row["kept rows"]) == 12
    assert float(row["random accuracy"]) == pytest.approx(hits / 150)
    assert row["random accuracy"] not in (row["accuracy"], row["all accuracy"])


def test_the_sample_has_a_row_of_every_class():
    labels = Labels(np.repeat([0, 1, 2], [91, 31, 1]), 4)
    assert list(np.bincount(labels.y[core.stratified_sample(labels, 11)])) == [7, 3, 1]


def test_the_spread_of_a_median_is_the_interquartile_range():
    data, rates = Table("heart_disease"), []
    for train, test in core.split_folds(data.Y, 6, 0):
        predicted = first_nearest(data[train], CLIFF("power")(data[train]), data[test])
        rates += [(predicted[data.Y[test] == label] == label).mean() for label in (0, 1)]
    [row] = sweep(data, None, method="power", folds=6, repeats=1)
    assert float(row["pd"]) == pytest.approx(np.median(rates))
    assert float(row["pd spread"]) == pytest.approx(iqr(rates))
    assert iqr(rates) > 0


def test_each_repeat_draws_its_folds_with_the_next_seed():
    def accuracy(**options):
        return sweep(Table("heart_disease"), features=4, folds=2, **options)[0]["accuracy"].value

    alone = [accuracy(repeats=1, random_state=seed) for seed in (3, 4)]
    assert alone[0] != alone[1]
    assert accuracy(repeats=2, random_state=3) == pytest.approx(np.mean(alone))


def test_several_methods_score_as_each_does_alone():
    run = partial(sweep, Table("zoo"), features=(2, 8), keep=(0.1, 0.3), folds=2, repeats=1)
    methods = ["power", "coverage"]
    together = run(method=methods)
    np.testing.assert_array_equal(together.X, np.vstack([run(method=m).X for m in methods]))
    assert [row["method"].value for row in together] == ["power"] * 4 + ["coverage"] * 4
    assert together.get_column("best").sum() == 1


def test_the_distance_is_learned_once_for_each_fold_and_count():
    options = {"method": ("power", "coverage"), "keep": (0.1, 0.2), "folds": 2, "repeats": 1}
    with patch.object(training, "learn_distance", wraps=training.learn_distance) as spy:
        sweep(Table("iris"), features=(1, 2), rescale=True, vote="distance", **options)
    assert spy.call_count == 4


def test_rows_of_weight_zero_are_as_if_absent():
    data = Table("iris").copy()
    with data.unlocked():
        data.set_weights(1)
        data.W[::2], data.Y[::2] = 0, 0
    np.testing.assert_array_equal(sweep(data, repeats=1).X, sweep(data[1::2], repeats=1).X)


def test_test_rows_count_for_their_weights():
    # One row of class 0 lies amid class 1, so it is always missed. It weighs as much as ten.
    x, y = np.r_[np.zeros(10), np.ones(10), 1.4], np.r_[np.zeros(10), np.ones(10), 0]
    data = tables.table(x[:, None], y)
    with data.unlocked():
        data.set_weights(1)
        data.W[-1] = 10
    [row] = sweep(data, None, average="mean", target=0, repeats=1)
    assert float(row["all pd"]) == pytest.approx(10 / 20)
    assert float(row["all accuracy"]) == pytest.approx(20 / 30)


def test_warns_of_a_class_smaller_than_the_folds():
    with pytest.warns(UserWarning, match=r"(?s)5 folds: 'amphibian'\..*smallest has 4"):
        sweep(Table("zoo"), features=2, repeats=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sweep(Table("zoo"), features=2, folds=4, repeats=1)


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
        {"method": ()},
        {"vote": "all"},
        {"rescale": "yes"},
        {"target": "rose"},
    ],
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sweep(Table("iris"), **options)


@pytest.mark.parametrize(("shares", "n_kept"), [("needed", 25), ("equal", 20)])
def test_equal_shares_stop_at_the_smallest_class(shares, n_kept):
    # Each training fold has 40 and 10 rows.
    data = tables.table(np.arange(100)[:, None], np.arange(100) < 20)
    results = sweep(data, None, keep=0.5, method="coverage", folds=2, repeats=1, shares=shares)
    assert list(results.get_column("kept rows")) == [n_kept]
