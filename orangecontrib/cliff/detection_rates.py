"""pd and pf of Orange's evaluation results."""

import numpy as np
from Orange.data import Domain
from Orange.evaluation import Results
from Orange.evaluation.scoring import ClassificationScore, RegressionScore

from orangecontrib.cliff.compat.internals import tell_open_score_tables
from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.sweep import AVERAGES, average_rates, confusion_counts
from orangecontrib.cliff.orange.inputs import class_index, classes_of


def pd_pf(
    results: Results, target: int | str | None = None, average: str = "mean"
) -> tuple[Floats, Floats]:
    """Compute the probability of detection, TP/(TP+FN), and of false alarm, FP/(FP+TN).

    A class with no test rows, in the results or in a fold, is left out and not counted as 0.

    Parameters
    ----------
    results : Results
        From one of Orange's validations, with a categorical target.
    target : int or str, optional
        The index or name of the one class to look at. By default, all classes.
    average : {"mean", "median"}
        The unweighted mean over classes, with the folds pooled; or the median over all classes
        and folds, which the thesis seems to use.

    Returns
    -------
    pd, pf : ndarray
        One share a learner. It is NaN if the learner failed or there is nothing to average.

    Examples
    --------
    >>> from Orange.classification import MajorityLearner
    >>> from Orange.data import Table
    >>> from Orange.evaluation import CrossValidation
    >>> results = CrossValidation(k=5)(Table("titanic"), [MajorityLearner()])
    >>> pd_pf(results, target="no")
    (array([1.]), array([1.]))
    """
    average = arguments.choice("average", average, AVERAGES)
    classes = classes_of(results)
    index = class_index(classes, target)
    # Test and Score passes booleans when it has a target class.
    actual = np.asarray(results.actual, dtype=float)
    folds = results.folds if results.folds is not None and len(results.folds) else [slice(None)]
    failed = getattr(results, "failed", None) or [False] * len(results.predicted)
    rates = np.full((2, len(results.predicted)), np.nan)
    for learner, predicted in enumerate(np.asarray(results.predicted, dtype=float)):
        if failed[learner]:
            continue
        pairs = np.column_stack([actual, predicted])
        confusion = []
        for fold in folds:
            tested = np.atleast_2d(pairs[fold])  # leave-one-out's folds are single indices
            known = tested[np.isfinite(tested).all(axis=1)].astype(np.intp)
            confusion.append(confusion_counts(known[:, 0], known[:, 1], len(classes)))
        rates[:, learner] = average_rates(np.array(confusion), index, average)[0]
    return rates[0], rates[1]


class _Rate(ClassificationScore, abstract=True):  # type: ignore[call-arg]
    is_binary = True  # so that Test and Score passes on its target class
    default_visible = False
    _which: int

    @classmethod
    def is_compatible(cls, domain: Domain) -> bool:
        """Tell whether there are classes. A widget asks this before it shows a score."""
        tell_open_score_tables(cls.__name__)
        return bool(super().is_compatible(domain))

    def compute_score(
        self, results: Results, target: int | None = None, average: str | None = None
    ) -> Floats:
        """Return one share a learner.

        Orange's `average` is ignored: weighted by class size, pd would merely repeat accuracy.
        """
        return pd_pf(results, target)[self._which]


class DetectionRate(_Rate):
    """The optional column "pd" of Test and Score and Predictions; see `pd_pf`."""

    name = "pd"
    long_name = "Probability of detection"
    # After Orange's own, as workflows save the comparison score by its position.
    priority = 1000
    _which = 0


# Orange has no flag for a score that is better when lower. The Explain add-on takes every
# RegressionScore for one. `_Rate` comes first, so pf is still offered for classes only.
class FalseAlarmRate(_Rate, RegressionScore):
    """The optional column "pf" of Test and Score and Predictions; see `pd_pf`."""

    name = "pf"
    long_name = "Probability of false alarm"
    priority = 1001
    _which = 1
