"""What the estimators share: reading X, threads, tags and pickling."""

from contextlib import AbstractContextManager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from orangecontrib.cliff import saved
from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.options import class_index, directions_of
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.marginals import fit_marginals
from orangecontrib.cliff.core.explaining.reasons import find_reasons
from orangecontrib.cliff.core.fields import Field, with_statistics
from orangecontrib.cliff.core.model import FittedModel, Prediction
from orangecontrib.cliff.core.work import limit_threads
from orangecontrib.cliff.estimators.edits import turned
from orangecontrib.cliff.estimators.frames import FrameReader, as_table
from orangecontrib.cliff.schema.matching import Mismatches
from orangecontrib.cliff.schema.training import Training
from orangecontrib.cliff.schema.wording import NewDataWarning, warn


def threads(n_jobs: Any) -> AbstractContextManager[None]:
    """Limit the threads to `n_jobs`. As in scikit-learn, -2 means all processors but one."""
    if n_jobs is None:
        return limit_threads(None)
    if not isinstance(n_jobs, Integral) or int(n_jobs) == 0:
        raise ValueError(f"n_jobs must be a whole number other than 0, or None, not {n_jobs!r}.")
    wanted = int(n_jobs)
    return limit_threads(wanted if wanted > 0 else max(cpu_count() + 1 + wanted, 1))


class Estimator(BaseEstimator):
    """An estimator that takes numbers, categories, dates and gaps as they are."""

    _needs_y = True

    def _start_fit(self, table: Any) -> Features:
        """Remember the columns of a table from `as_table`, and return its features."""
        # A fit that fails must not leave the new columns beside an older model.
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._reader = FrameReader.of(table)
        return self._reader.features(table, type(self).__name__)[0]

    def _finish_fit(self, data: Training | Features, plain_distance: bool = False) -> None:
        """Look at the rows that took part, and set what tells scikit-learn that the fit is done."""
        training = data if isinstance(data, Training) else None
        rows = data.features if isinstance(data, Training) else data
        self._reader.warn_of(rows, training, plain_distance)
        self._reader = replace(self._reader, fields=with_statistics(self._reader.fields, rows))
        self.n_features_in_ = self._reader.width
        if self._reader.names is not None:
            self.feature_names_in_ = np.array(self._reader.names, dtype=object)

    def _used(self) -> Ints:
        """Return the features that matter. Nothing is said about the others in new data."""
        return np.arange(self._reader.width)

    def _new_features(self, X: Any) -> Features:
        check_is_fitted(self)
        features, found = self._reader.features(as_table(X), type(self).__name__)
        found.look_at(self._reader.fields, features.x)
        self._warn_of(found)
        return features

    def _warn_of(self, found: Mismatches) -> None:
        found.keep_only({self._reader.fields[at].name for at in self._used()})
        warn(found.warning(), NewDataWarning)

    def __getstate__(self) -> dict[str, Any]:
        return saved.pack_state(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(saved.unpack_state(state))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = self._needs_y
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """Give the same tags to scikit-learn 1.5."""
        kinds = ["2darray", "sparse", "string"]
        return {"allow_nan": True, "X_types": kinds, "requires_y": self._needs_y}


class Predictor(Estimator):
    """An estimator whose fit leaves a model of the core in `_fitted`."""

    _fitted: FittedModel

    def reasons(self, X: Any, *, target: Any = None) -> Floats:
        """Tell how much each of a row's values matters to its prediction.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The rows to explain.
        target : optional
            The class to give reasons for, instead of each row's predicted one.

        Returns
        -------
        ndarray of shape (rows, features)
            How far the class's log-odds, or the predicted number, would fall on average
            if that value were replaced by the training rows' values. The features are in the
            order that they had in `fit`.
        """
        features = self._new_features(X)
        classes = Field("y", tuple(map(str, getattr(self, "classes_", ()))))
        at = None if target is None else class_index(target, classes)
        with threads(self.n_jobs):
            return find_reasons(self._fitted, self._marginals, features, target=at)

    def counterfactuals(self, X: Any, fixed: Any = (), *, directions: Any = None) -> Any:
        """Give each row at most three small changes that get it another class.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The rows to change.
        fixed : sequence of str or int
            The features to leave alone, by the names or positions that they had in `fit`.
        directions : dict or array-like, optional
            By feature name, or for all in order: 1 lets a number only rise, and -1 only fall.

        Returns
        -------
        array, sparse matrix or DataFrame
            A copy of X, in which a row is unchanged if no such changes were found. A categorical
            column gains a category if a change needs one that it lacks.

        Raises
        ------
        ValueError
            If the model predicts a number. Use `reasons` for that.
        """
        features = self._new_features(X)
        fixed = self._reader.positions(fixed)
        ways = directions_of(() if directions is None else directions, self._reader.fields)
        with threads(self.n_jobs):
            return turned(X, features, self._reader, self._fitted, self._marginals, fixed, ways)

    def _finish_fit(self, data: Any, plain_distance: bool = False) -> None:
        self._marginals = fit_marginals(data.features, data.target.weights)
        super()._finish_fit(data, plain_distance)

    def _used(self) -> Ints:
        return self._fitted.used

    def _predict(self, X: Any) -> Prediction:
        features = self._new_features(X)
        with threads(self.n_jobs):
            return self._fitted.predict(features)


class Classifier(ClassifierMixin, Predictor):
    """A predictor of `classes_`."""

    def predict(self, X: Any) -> Any:
        """Return the class of each row of X."""
        classes = self._predict(X).values
        return self.classes_[classes]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities for each row of X, in the order of `classes_`."""
        return self._predict(X).probabilities
