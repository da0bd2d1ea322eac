"""CLIFF kNN as a scikit-learn classifier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from orangecontrib.cliff.core import knn
from orangecontrib.cliff.core.arrays import Matrix
from orangecontrib.cliff.core.explaining.comparisons import Explanations, explain
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.estimators.base import Classifier, threads
from orangecontrib.cliff.estimators.frames import as_table, index_of, labels_at
from orangecontrib.cliff.estimators.targets import as_repeats, classified


class CLIFFClassifier(Classifier):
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

    _fitted: knn.Classifier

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
            Their weights. Small whole numbers count as repeated rows, unless all are equal.

        Returns
        -------
        self
        """
        pipeline, table = Pipeline.of(self), as_table(X)
        data = as_repeats(classified(self._start_fit(table), y, sample_weight, "CLIFFClassifier"))
        pipeline = pipeline.for_classes(data.classes.tolist())
        with threads(self.n_jobs):
            kept, self._fitted = pipeline.fit(data.features, data.target)
        self.classes_ = data.classes
        self.prototype_indices_ = data.rows[kept]
        self.feature_weights_ = self._fitted.distance.feature_weights
        self._prototype_labels = index_of(table)[self.prototype_indices_].tolist()
        self._finish_fit(data, plain_distance=not pipeline.weigh_features)
        return self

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
            found = explain(self._fitted, features)
        names = self._reader.labels
        frame = _explanation_frame(found, self.classes_, self._prototype_labels, names)
        return frame.set_axis(index_of(table), axis=0)


def _explanation_frame(
    found: Explanations, classes: Any, prototypes: Any, names: Sequence[str]
) -> Any:
    """Return a row for each explained row. `prototypes` has the prototypes' labels."""
    frame = pd.DataFrame(
        {
            "prediction": classes[found.predictions],
            "confidence": found.confidences,
            "prototype": labels_at(prototypes, found.deciders),
            "rival": labels_at(prototypes, found.rivals),
            "distance": found.distances,
            "rival distance": found.rival_distances,
            "margin": found.margins,
            "brittle": found.brittle,
            "unusual": found.unusual,
        }
    )
    pulls = _as_frame(found.contributions, [f"pull of {name}" for name in names])
    return pd.concat([frame, pulls], axis=1)


def _as_frame(values: Matrix, names: list[str]) -> Any:
    if not sp.issparse(values):
        return pd.DataFrame(values, columns=names)
    # From pandas 3 on, DataFrame.sparse.from_spmatrix takes the omitted cells for NaN.
    values = values.tocsc()
    columns = (np.ravel(values[:, place].toarray()) for place in range(len(names)))
    sparse = (pd.arrays.SparseArray(column, fill_value=0.0) for column in columns)
    return pd.DataFrame(dict(zip(names, sparse, strict=True)))
