"""CLIFF as a sampler for scikit-learn and imbalanced-learn."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.metadata_routing import UNCHANGED

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.estimators.base import Estimator, threads
from orangecontrib.cliff.estimators.frames import as_table
from orangecontrib.cliff.estimators.targets import (
    as_column,
    classified,
    looks_numeric,
    unclassified,
)

_TARGET_TYPES = ("auto", "categorical", "numeric")


class CLIFFSampler(Estimator):
    """Keep a few rows as prototypes, unchanged and in their original order.

    Parameters
    ----------
    method : {"coverage", "criteria", "power"}
        "coverage" keeps the rows that best predict the target of those around them or, with no
        target, lie nearest to them. The other two are the published methods, and need classes.
    keep : float
        The share of rows to keep, above 0 and at most 1.
    count : int or dict, optional
        The number of rows to keep, in place of `keep`, or a number for each class.
    shares : {"needed", "data", "equal"}
        Whether the classes share the prototypes as coverage finds best, as in the data, or
        equally.
    min_per_class : int
        No class goes below this many rows, or its own size if that is less.
    bins : int
        The most bins that a numeric feature is cut into, from 2 to 100.
    weigh_features : bool
        Choose in the distance that `CLIFFClassifier` learns. It is off because a sampler cannot
        pass that distance on to the next step.
    weighted : bool
        Work out `weights_` too.
    target_type : {"auto", "categorical", "numeric"}
        What y is. For coverage, "auto" takes numbers as numeric if some are not whole, or if
        there are more than 100 different ones, or more than 20 and most rows have their own.
    n_jobs : int, optional
        The most threads to use.

    Attributes
    ----------
    sample_indices_ : ndarray
        The prototypes' positions in X, in rising order.
    weights_ : ndarray
        With `weighted`, the number or the weight of the rows that each prototype stands for.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = CLIFFSampler(count=12).fit_resample(*load_iris(return_X_y=True))
    >>> X.shape
    (12, 4)
    """

    _needs_y = False
    # imbalanced-learn's ensembles then leave the classes' shares to the sampler.
    _sampling_type = "bypass"

    def __init__(
        self,
        method: str = "coverage",
        keep: float = 0.15,
        *,
        count: int | Mapping[Any, int] | None = None,
        shares: str = "needed",
        min_per_class: int = 3,
        bins: int = 10,
        weigh_features: bool = False,
        weighted: bool = False,
        target_type: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.keep = keep
        self.count = count
        self.shares = shares
        self.min_per_class = min_per_class
        self.bins = bins
        self.weigh_features = weigh_features
        self.weighted = weighted
        self.target_type = target_type
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> CLIFFSampler:
        """Choose the prototypes.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The rows to choose from.
        y : array-like, optional
            Their classes or numeric target. Rows of unknown target are never chosen.
        sample_weight : array-like, optional
            Their weights. Rows of weight 0 are never chosen.

        Returns
        -------
        self
        """
        pipeline, weighted = Pipeline.of(self), arguments.flag("weighted", self.weighted)
        method = pipeline.method
        kind = arguments.choice("target_type", self.target_type, _TARGET_TYPES)
        if method.needs_classes and (y is None or kind == "numeric"):
            raise ValueError(f"method={method.name!r} needs classes in y. Use method='coverage'.")

        features = self._start_fit(as_table(X))
        column = None if y is None else as_column(y, len(features), "CLIFFSampler")
        may_guess = kind == "auto" and not method.needs_classes
        if column is None or kind == "numeric" or (may_guess and looks_numeric(column)):
            data = unclassified(features, column, sample_weight)
        else:
            owner = f"CLIFFSampler(method={method.name!r})"
            data = classified(features, column, sample_weight, owner)
        pipeline = pipeline.for_classes(None if data.classes is None else data.classes.tolist())
        with threads(self.n_jobs):
            training = pipeline.prepare(data.features, data.target)
            kept = pipeline.select(training).rows
            if weighted:
                self.weights_ = pipeline.weigh(training, kept)
        self.sample_indices_ = data.rows[kept]
        is_learned = pipeline.weigh_features and data.classes is not None
        self._finish_fit(data, (method.needs_distance or weighted) and not is_learned)
        return self

    def fit_resample(self, X: Any, y: Any = None, sample_weight: Any = None) -> tuple[Any, Any]:
        """Choose the prototypes as `fit` does, and return them.

        Returns
        -------
        X, y
            The chosen rows of each, with their types and index. Without y, the second is None.
        """
        rows = self.fit(X, y, sample_weight).sample_indices_
        return _rows_of(X, rows), None if y is None else _rows_of(y, rows)

    def set_fit_resample_request(self, *, sample_weight: Any = UNCHANGED) -> CLIFFSampler:
        """Ask imbalanced-learn's metadata routing to pass `sample_weight` to the sampler."""
        # scikit-learn knows of fit_resample only once this package is imported.
        import_module("imblearn")
        self.set_fit_request(sample_weight=sample_weight)
        if sample_weight is not UNCHANGED:
            self._metadata_request.fit_resample.add_request(
                param="sample_weight", alias=sample_weight
            )
        return self


def _rows_of(values: Any, rows: Any) -> Any:
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    if hasattr(values, "iloc"):
        return values.iloc[rows]
    if hasattr(values, "to_pandas") and hasattr(values, "take"):
        return values.take(rows)
    if sp.issparse(values):
        return values.tocsr()[rows].asformat(values.format)
    return (values if hasattr(values, "__getitem__") else np.asarray(values))[rows]
