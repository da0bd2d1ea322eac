"""The case model as a scikit-learn classifier and regressor."""

from pathlib import Path
from typing import Any

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.cases.describing import fit_cases
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.estimators.base import Classifier, Predictor, threads
from orangecontrib.cliff.estimators.frames import as_frame, as_table, index_of
from orangecontrib.cliff.estimators.targets import as_column, classified, unclassified
from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.export.files import write_export
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.schema.training import Training
from orangecontrib.cliff.schema.wording import quietly


class _CaseEstimator(Predictor):
    """What the classifier and the regressor share."""

    _fitted: CaseMixture

    def __init__(self, count: int | str = "auto", *, n_jobs: int | None = None) -> None:
        self.count = count
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Choose the cases and learn their costs.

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
        count, table = arguments.whole_or_auto("count", self.count), as_table(X)
        data = self._training(self._start_fit(table), y, sample_weight)
        times = [at for at, field in enumerate(self._reader.fields) if field.is_time]
        with threads(self.n_jobs):
            found = fit_cases(data.features, data.target, count, times)
        kept, self._fitted, self._cards = found
        if data.classes is not None:
            self.classes_ = data.classes
        self.case_indices_ = data.rows[kept]
        self.outcomes_, self.biases_ = self._fitted.outcomes, self._fitted.biases
        self._case_names = [f"row {label}" for label in index_of(table)[self.case_indices_]]
        name = getattr(y, "name", None)
        self._target_name = "y" if name is None else str(name)
        self._finish_fit(data)
        return self

    def costs(self, X: Any) -> Floats:
        """Return what each value costs in each case, of shape (rows, cases, features)."""
        features = self._new_features(X)
        return self._fitted.costs(features)

    def memberships(self, X: Any) -> Floats:
        """Return how much each row belongs to each case, of shape (rows, cases)."""
        features = self._new_features(X)
        with threads(self.n_jobs):
            return self._fitted.memberships(features)

    def cards(self) -> str:
        """Return the cases' cards as text."""
        return self._description().as_text(self._case_names)

    def export(self, path: str | Path, table: str = "data", rows: Any = None) -> None:
        """Write the model as a file that predicts without Orange or Python.

        The file shows the cases' values of the features in use, but not which rows they are.

        Parameters
        ----------
        path : str or Path
            Its ending chooses the format: ".sql" for a query, ".xlsx" for a workbook, or ".html"
            for a web page. The file is written whole or not at all.
        table : str
            The table that the query reads.
        rows : array, sparse matrix or DataFrame, optional
            Rows to put on the workbook's sheet "Score", with all their columns.

        Raises
        ------
        ValueError
            If the format cannot hold the model.
        """
        model, labels = self._description(), self._reader.labels
        names = labels + [self._target_name] * (self._target_name not in labels)
        frame = None if rows is None else self._rows_to_score(as_table(rows))
        write_export(path, model, self._marginals, names, table, frame)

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
        target = Field(self._target_name, tuple(map(str, getattr(self, "classes_", ()))))
        return Description(self._fitted, self._cards, self._reader.fields, target)

    def _training(self, features: Features, y: Any, sample_weight: Any) -> Training:
        raise NotImplementedError


class CaseClassifier(_CaseEstimator, Classifier):
    """Classify by a few real rows, each with its own costs.

    Parameters
    ----------
    count : int or "auto"
        The most cases to keep, which is at least the number of classes. "auto" finds the number.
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
    """Predict a number as a mixture of the targets of a few real rows.

    Parameters
    ----------
    count, n_jobs
        See `CaseClassifier`.

    Attributes
    ----------
    case_indices_, biases_
        See `CaseClassifier`.
    outcomes_ : ndarray of shape (cases,)
        The cases' targets. No prediction lies beyond them.
    """

    def predict(self, X: Any) -> Any:
        """Return the predicted number for each row of X."""
        return self._predict(X).values

    def _training(self, features: Features, y: Any, sample_weight: Any) -> Training:
        return unclassified(features, as_column(y, len(features), "CaseRegressor"), sample_weight)
