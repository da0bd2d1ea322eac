import numpy as np
import pytest
from Orange.classification import MajorityLearner, NaiveBayesLearner
from Orange.data import DiscreteVariable, Domain, Table
from Orange.evaluation import CrossValidation, LeaveOneOut, Results
from Orange.regression import MeanLearner
from sklearn.metrics import multilabel_confusion_matrix

from orangecontrib.cliff import pd_pf


def results_of(*folds):
    """Make results from a confusion matrix for each fold, with the actual classes in rows."""
    pairs = [[cell for cell, n in np.ndenumerate(fold) for _ in range(n)] for fold in folds]
    ends = np.cumsum([0, *map(len, pairs)])
    actual, predicted = np.concatenate(pairs).T.astype(float)
    results = Results(domain=Domain([], DiscreteVariable("y", "abc"[: len(folds[0])])))
    results.actual, results.predicted = actual, predicted[None]
    results.folds = [slice(*ends[fold : fold + 2]) for fold in range(len(folds))]
    return results


def rates(*arguments, **options):
    return pytest.approx(np.ravel(pd_pf(*arguments, **options)).tolist(), nan_ok=True)


def test_two_classes():
    results = results_of([[8, 2], [1, 4]])
    assert rates(results, "a") == [8 / 10, 1 / 5]
    assert rates(results, 1) == [4 / 5, 2 / 10]


def test_many_classes():
    results = results_of([[5, 1, 0], [2, 3, 1], [0, 3, 1]])
    assert rates(results, "b") == [3 / 6, 4 / 10]
    assert rates(results) == [(5 / 6 + 3 / 6 + 1 / 4) / 3, (2 / 10 + 4 / 10 + 1 / 12) / 3]
    assert rates(results, average="median") == [3 / 6, 2 / 10]


def test_an_absent_class_is_left_out():
    without_c = [[3, 1, 0], [1, 1, 0], [0, 0, 0]]
    results = results_of(without_c, [[2, 0, 0], [0, 2, 1], [1, 0, 4]])
    # pd is 3/4, 1/2, then 1, 2/3, 4/5; pf is 1/2, 1/4, then 1/8, 0, 1/5.
    assert rates(results, average="median") == [3 / 4, 1 / 5]
    assert rates(results, "c", "median") == [4 / 5, 1 / 5]
    assert rates(results_of(without_c)) == [5 / 8, 3 / 8]
    assert rates(results_of(without_c), "c") == [np.nan, np.nan]


@pytest.mark.parametrize("validation", [CrossValidation(k=3), LeaveOneOut()])
def test_agrees_with_scikit_learn(validation):
    results = validation(Table("zoo")[:40], [NaiveBayesLearner(), MajorityLearner()])
    for predicted, pd, pf in zip(results.predicted, *pd_pf(results), strict=True):
        matrices = multilabel_confusion_matrix(
            results.actual, predicted, labels=np.unique(results.actual)
        )
        tn, fp, fn, tp = matrices.reshape(-1, 4).T
        assert (pd, pf) == pytest.approx(((tp / (tp + fn)).mean(), (fp / (fp + tn)).mean()))


def test_a_failed_learner_has_no_rates():
    results = CrossValidation(k=2)(Table("iris"), [lambda data: 1 / 0, MajorityLearner()])
    assert rates(results) == [np.nan, 1 / 3, np.nan, 1 / 3]


@pytest.mark.parametrize(
    "options", [{"target": 2}, {"target": -1}, {"target": "z"}, {"average": "mode"}]
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        pd_pf(results_of([[1, 0], [0, 1]]), **options)


def test_unsuitable_results():
    with pytest.raises(ValueError, match="numeric"):
        pd_pf(CrossValidation(k=2)(Table("housing"), [MeanLearner()]))
    with pytest.raises(ValueError, match="validation"):
        pd_pf(Results())
