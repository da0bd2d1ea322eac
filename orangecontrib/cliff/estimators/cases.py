"""The case model as a scikit-learn classifier and regressor."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pandas.util import hash_array
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.comparables import find_comparables, own_places
from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.fitting import fit_cases
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.cases.options import CaseOptions
from orangecontrib.cliff.core.cases.printing import as_text
from orangecontrib.cliff.core.cases.ranges import LEVEL, interval
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.estimators.base import Classifier, Predictor, threads
from orangecontrib.cliff.estimators.frames import as_frame, as_table, index_of
from orangecontrib.cliff.estimators.targets import as_column, classified, unclassified
from orangecontrib.cliff.export import write_export
from orangecontrib.cliff.schema.training import Training
from orangecontrib.cliff.schema.wording import quietly


class _CaseEstimator(Predictor):
    """What the classifier and the regressor share."""

    _fitted: CaseMixture
    _target_kind = ""

    def __init__(
        self,
        count: int | str = "auto",
        *,
        traits: int | str = "auto",
        monotonic_cst: Any = None,
        cutoff: Mapping[Any, float] | None = None,
        validate: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.count = count
        self.traits = traits
        self.monotonic_cst = monotonic_cst
        self.cutoff = cutoff
        self.validate = validate
        self.n_jobs = n_jobs

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**vars(CaseOptions()), **state})
        if "_figures" in vars(self):
            self._publish()

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Learn the traits, and choose the cases.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The training rows.
        y : array-like
            Their targets. Rows whose target is unknown take no part.
        sample_weight : array-like, optional
            Their weights, whose scale does not matter.

        Returns
        -------
        self
        """
        options = CaseOptions.of(self)
        table = as_table(X)
        data = self._training(self._start_fit(table), y, sample_weight)
        name = getattr(y, "name", None)
        self._target_name = "y" if name is None else str(name)
        self._target_kind = getattr(getattr(y, "dtype", None), "kind", "")
        fields = [*self._reader.fields, self._target(data.classes)]
        with threads(self.n_jobs):
            kept, self._fitted, self._figures = fit_cases(
                data.features, data.target, fields, options
            )
        if data.classes is not None:
            self.classes_ = data.classes
        self.case_indices_ = data.rows[kept]
        self._case_names = [f"row {label}" for label in index_of(table)[self.case_indices_]]
        self._publish()
        self._finish_fit(data)
        return self

    def _publish(self) -> None:
        self.outcomes_ = self._fitted.outcomes
        self.biases_ = self._fitted.biases
        self.link_ = self._fitted.link
        self.quality_ = self._figures.quality

    def costs(self, X: Any) -> Floats:
        """Return what each value costs in each case, of shape (rows, cases, features)."""
        features = self._new_features(X)
        return self._fitted.costs(features)

    def memberships(self, X: Any) -> Floats:
        """Return how much each row belongs to each case, of shape (rows, cases)."""
        features = self._new_features(X)
        with threads(self.n_jobs):
            return self._fitted.memberships(features)

    def comparables(self, X: Any, reference: Any, count: int = 5) -> Ints:
        """Find the reference rows that differ least from each row in what matters to the model.

        Parameters
        ----------
        X, reference : array, sparse matrix or DataFrame
            The rows, and those to choose from. A reference row with a row's values is the row
            itself and is passed over, unless both are in frames and have different labels.
        count : int
            How many to find for each row.

        Returns
        -------
        ndarray of shape (rows, count)
            Positions in `reference`, the closest first.
        """
        rows = self._new_features(X)
        others = self._new_features(reference)
        names = [hash_array(index_of(as_table(each)).to_numpy()) for each in (X, reference)]
        own = own_places(rows, names[0], others, names[1])
        if not (hasattr(X, "iloc") and hasattr(reference, "iloc")):
            own = np.where(own < 0, own_places(rows, 0 * names[0], others, 0 * names[1]), own)
        return find_comparables(self._fitted, rows, others, count, own)

    def cards(self) -> str:
        """Return the whole model as text."""
        return as_text(self._description().printout(self._case_names))

    def export(
        self,
        path: str | Path,
        table: str = "data",
        rows: Any = None,
        *,
        dialect: str = "standard",
    ) -> None:
        """Write the model as a file that predicts without Orange or Python.

        The file holds the cards, but not the cases or any other training row.

        Parameters
        ----------
        path : str or Path
            Its ending chooses the format: ".sql" for a query, ".xlsx" for a workbook, or ".html"
            for a web page. The file is written whole or not at all.
        table : str
            The table that the query reads.
        rows : array, sparse matrix or DataFrame, optional
            Rows to put on the workbook's sheet "Score", with all their columns.
        dialect : {"standard", "mysql", "spark"}
            The query's dialect. The first runs in SQLite, DuckDB and PostgreSQL.

        Raises
        ------
        ValueError
            If the format cannot hold the model.
        """
        model, labels = self._description(), self._reader.labels
        names = labels + [self._target_name] * (self._target_name not in labels)
        frame = None if rows is None else self._rows_to_score(as_table(rows))
        write_export(path, model, names, table, frame, dialect)

    def _rows_to_score(self, table: Any) -> Any:
        """Return all columns, with the features under the names that they had in `fit`."""
        # Reading the rows warns of what the model counts as missing.
        self._new_features(table)
        with quietly():
            places = self._reader.locate(table, "")[0].tolist()
        names, rows = dict(zip(places, self._reader.labels, strict=True)), as_frame(table)
        rows = rows.set_axis([names.get(at, name) for at, name in enumerate(rows.columns)], axis=1)
        # A named index is usually the rows' key.
        if any(rows.index.names):
            return rows.reset_index(drop=bool(set(rows.index.names) & set(rows.columns)))
        return rows

    def _description(self) -> Description:
        check_is_fitted(self)
        target = self._target(getattr(self, "classes_", None))
        return Description(self._fitted, self._figures, self._reader.fields, target)

    def _target(self, classes: Any) -> Field:
        if classes is not None:
            return Field(self._target_name, tuple(map(str, classes)))
        return Field(self._target_name, (), self._target_kind == "M", self._target_kind == "m")

    def _training(self, features: Features, y: Any, sample_weight: Any) -> Training:
        raise NotImplementedError


class CaseClassifier(_CaseEstimator, Classifier):
    """Classify by a scorecard or a few cards that anyone can work by hand.

    Parameters
    ----------
    count : int or "auto"
        The most cases to keep, which is at least the number of classes. "auto" finds the number.
    traits : int or "auto"
        The most traits in all. "auto" keeps the model short unless that clearly costs accuracy.
    monotonic_cst : dict or array-like, optional
        Directions by feature name, or for all features in order. With 1, more of the feature always
        favours the second of two classes, or raises the number. -1 does the opposite.
    cutoff : dict, optional
        One of two classes, and the probability from which it is predicted, as in {"bad": 0.17}.
    validate : bool
        Whether to score the model on rows that it has not seen.
    n_jobs : int, optional
        The most threads to use.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted.
    case_indices_ : ndarray
        The cases' positions among the training rows, the largest case first.
    outcomes_ : ndarray of shape (cases, classes)
        Each case's probabilities.
    biases_ : ndarray of shape (cases,)
        What each case scores before its costs are taken off.
    quality_ : dict or None
        The scores on unseen rows, with the keys of `CaseModel.quality`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CaseClassifier().fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """

    def _training(self, features: Features, y: Any, sample_weight: Any) -> Training:
        return classified(features, y, sample_weight, "CaseClassifier")


class CaseRegressor(RegressorMixin, _CaseEstimator):
    """Predict a number by a price list: a start, and a few adjustments.

    Parameters
    ----------
    count, traits, monotonic_cst, validate, n_jobs
        See `CaseClassifier`.
    cutoff : None
        A number has none.

    Attributes
    ----------
    case_indices_, biases_, quality_
        See `CaseClassifier`.
    outcomes_ : ndarray of shape (cases,)
        Each case's number before any adjustment.
    link_ : {"identity", "log"}
        With "log", the outcomes and the adjustments are logarithms.
    """

    def predict(self, X: Any) -> Any:
        """Return the predicted number for each row of X."""
        return self._predict(X).values

    def adjustments(self, X: Any) -> Floats:
        """Return what each value adds to the prediction, of shape (rows, features)."""
        features = self._new_features(X)
        return self._fitted.adjustments(features)

    def interval(self, X: Any, level: float = LEVEL) -> Floats:
        """Return ranges that hold the share `level` of new rows' targets, of shape (rows, 2)."""
        features = self._new_features(X)
        return interval(self._fitted, self._figures.ranges, features, level)

    def _training(self, features: Features, y: Any, sample_weight: Any) -> Training:
        return unclassified(features, as_column(y, len(features), "CaseRegressor"), sample_weight)
