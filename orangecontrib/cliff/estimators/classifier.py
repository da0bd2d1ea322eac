"""CLIFF kNN as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sklearn.base import ClassifierMixin

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.prediction.classifier import fit_classifier
from orangecontrib.cliff.core.prediction.explanations import explain
from orangecontrib.cliff.core.prediction.votes import Verdict
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import silent
from orangecontrib.cliff.estimators.base import Estimator, threads
from orangecontrib.cliff.estimators.columns import as_table, index_of
from orangecontrib.cliff.estimators.quotas import checked_quota
from orangecontrib.cliff.estimators.reports import explanation_frame
from orangecontrib.cliff.estimators.targets import as_repeats, classified, in_fixed_order


class CLIFFClassifier(ClassifierMixin, Estimator):
    """Select prototypes with CLIFF and classify by the nearest of them.

    Parameters
    ----------
    method, keep, count, shares, min_per_class, bins
        See `CLIFFSampler`.
    n_neighbors : int or "auto"
        How many prototypes vote. With "auto", nearer prototypes get larger votes.
    weigh_features : bool
        Learn the distance from the classes. Otherwise every feature counts the same.
    n_jobs : int, optional
        The most threads to use.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    prototype_indices_ : ndarray
        The prototypes' positions among the training rows.
    feature_weights_ : ndarray of shape (features,)
        How much each feature counts in the distance, at most 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CLIFFClassifier().fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    def __init__(
        self,
        method: str = "coverage",
        keep: float = 0.15,
        *,
        n_neighbors: int | str = "auto",
        weigh_features: bool = True,
        count: int | Mapping[Any, int] | None = None,
        shares: str = "needed",
        min_per_class: int = 1,
        bins: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.keep = keep
        self.n_neighbors = n_neighbors
        self.weigh_features = weigh_features
        self.count = count
        self.shares = shares
        self.min_per_class = min_per_class
        self.bins = bins
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> CLIFFClassifier:
        """Learn the distance and choose the prototypes.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The training rows.
        y : array-like
            Their classes. Rows of unknown class take no part.
        sample_weight : array-like, optional
            Their weights. Small whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        method = METHODS[arguments.choice("method", self.method, METHODS)]
        quota = checked_quota(self.keep, self.count, self.min_per_class, self.shares)
        n_neighbors = arguments.whole_or_auto("n_neighbors", self.n_neighbors)
        learns = arguments.flag("weigh_features", self.weigh_features)
        bins, table = arguments.bins(self.bins), as_table(X)
        data = as_repeats(classified(self._start_fit(table), y, sample_weight, "CLIFFClassifier"))
        # The published methods break ties by the given order, so it must stay for them.
        data = in_fixed_order(data) if method.needs_distance else data
        quota = quota.for_classes(data.classes.tolist())
        with threads(self.n_jobs):
            training = TrainingSet(data.features, data.labels, bins, learns)
            kept = method.select(training, quota, silent).rows
            self._classifier = fit_classifier(training, kept, n_neighbors, silent, quota.is_equal)
        self.classes_ = data.classes
        self.prototype_indices_ = data.rows[kept]
        self.feature_weights_ = self._classifier.distance.feature_weights
        self._prototype_labels = index_of(table)[self.prototype_indices_].tolist()
        self._finish_fit()
        return self

    def predict(self, X: Any) -> Any:
        """Return the class of each row of X."""
        classes = self._classify(X).classes
        return self.classes_[classes]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities for each row of X, in the order of `classes_`."""
        return self._classify(X).probabilities

    def explain(self, X: Any) -> Any:
        """Compare each row with the prototype that decided it and with its nearest rival.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The rows to explain.

        Returns
        -------
        DataFrame
            A row for each row of X, with its index. `prediction` and `confidence` are the class
            and its probability. `prototype` and `rival` are the nearest prototypes of that class
            and of any other, as labels in the training rows' index, and `distance` and `rival
            distance` lead to them. `margin` is 0 on the border between the two, and a row near
            it is `brittle`. A row far from all prototypes is `unusual`. Each feature has
            a column like `pull of age`, and these sum to ``rival distance² - distance²``.
        """
        table = as_table(X)
        features = self._new_features(table)
        with threads(self.n_jobs):
            found = explain(self._classifier, features)
        names = self._columns.labels
        frame = explanation_frame(found, self.classes_, self._prototype_labels, names)
        return frame.set_axis(index_of(table), axis=0)

    def _classify(self, X: Any) -> Verdict:
        features = self._new_features(X)
        with threads(self.n_jobs):
            return self._classifier.classify(features)
