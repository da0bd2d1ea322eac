"""What our learners and their models share."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner, Model
from Orange.data import Domain, Instance, Table, Variable

from orangecontrib.cliff import saved
from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.model import FittedModel
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.orange.changes import with_changes
from orangecontrib.cliff.orange.explainer import explainer_of, own_columns, summarize
from orangecontrib.cliff.orange.inputs import as_features, check_table
from orangecontrib.cliff.orange.matching import Match, backmappers_of, table_to_predict
from orangecontrib.cliff.orange.notices import notices_of
from orangecontrib.cliff.orange.own_columns import Preprocessed, table_of
from orangecontrib.cliff.orange.steps import any_plain_distance, run_steps
from orangecontrib.cliff.orange.targets import Backmappers
from orangecontrib.cliff.schema.blanks import blank_columns

__all__ = ["PrototypeLearner", "PrototypeModel", "explainer_of"]


class PrototypeModel(Model):
    """Predicts from a few real rows. Pickled, it holds no other training rows.

    Attributes
    ----------
    prototypes : Table
        Those rows, with the features that the learner's preprocessors left.
    """

    # What `summarize` keeps of the training rows. Models that were saved before 0.3 have none.
    _marginals: list[Marginal] | None = None
    _overall: Floats | None = None
    _own_prototypes: Features | None = None

    def __init__(self, prototypes: Table, fitted: FittedModel) -> None:
        super().__init__(prototypes.domain)
        self.prototypes, self._fitted = prototypes, fitted
        if self.domain.has_discrete_class:
            self.used_vals = [np.unique(prototypes.Y).astype(int)]

    def __getstate__(self) -> dict[str, Any]:
        # Orange's learner widgets attach all training rows as `instances`.
        unsaved = "instances", "_converted"
        state = {key: value for key, value in super().__getstate__().items() if key not in unsaved}
        return saved.pack_state(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(saved.unpack_state(state))

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        """Predict a Table, an Instance, a list or an array.

        An array as wide as the training data is read in that data's column order, and goes
        through the learner's preprocessors. Any other must hold the model's own features.
        """
        if not (isinstance(data, np.ndarray) or sp.issparse(data)):
            return Model.__call__(_Converting(self), data, ret)
        is_raw = self._is_raw(data)
        columns = (self.original_domain if is_raw else self.domain).attributes
        x = as_features(data[None] if data.ndim == 1 else data, columns).x
        # Only a Table goes through the preprocessors, or gets the warning about blank columns.
        rows = table_of(x, columns) if is_raw or len(blank_columns(x)) else x
        found = Model.__call__(_Converting(self), rows, ret)
        if data.ndim > 1:
            return found
        return tuple(each[0] for each in found) if ret == Model.ValueProbs else found[0]

    @cached_property
    def _converted(self) -> WeakValueDictionary[tuple[int, bool], Matrix]:
        """The arrays from `data_to_model_domain`, by their ids and whether they are still raw."""
        return WeakValueDictionary()

    def _is_raw(self, x: Matrix, default: bool = True) -> bool:
        """Tell whether an array has yet to go through the preprocessors.

        If they keep the number of features, only the array's origin can tell, or else `default`.
        """
        original = self.original_domain.attributes
        if x.shape[-1:] != (len(original),) or original == self.domain.attributes:
            return False
        keys = [(id(each), not default) for each in (x, getattr(x, "base", None))]
        return default != any(key in self._converted for key in keys)

    def predict_proba(self, data: Any) -> Floats:
        """Return the class probabilities of whatever the model can be called with."""
        return np.asarray(self(data, Model.Probs))

    def data_to_model_domain(self, data: Table, progress_callback: Any = None) -> Table:
        """Convert data so that the model can be called with its `X`, which stays sparse if it is.

        That is to the model's domain, unless the preprocessors keep the number of features. An
        array then goes through them, so the table is in the training data's columns.
        """
        table = _Converting(self).data_to_model_domain(data)
        columns, variables = self.original_domain.attributes, self.domain.attributes
        if len(columns) == len(variables) and columns != variables:
            behind = Preprocessed(self._fitted.prototypes, self._fitted, columns, variables)
            if match := own_columns(data, self, as_features(table.X, variables), behind):
                domain = Domain(columns, self.domain.class_vars, self.domain.metas)
                table = match.table(domain, match.features.x.copy())
            self._converted[id(table.X), match is not None] = table.X
        return table

    def get_backmappers(self, data: Table) -> Backmappers:
        """Return what codes the predictions as the data's own target is coded."""
        return backmappers_of(data, self)

    def predict(self, X: Matrix) -> Any:
        """Return the classes and probabilities of an array with the model's features.

        The `X` of `data_to_model_domain`, or a slice of it, is always read rightly. A model of a
        number returns the numbers, and reads any array as a call does.
        """
        # scikit-learn's tools call this for numbers, where they call `predict_proba` for classes.
        if not self.domain.has_discrete_class:
            return self(X)
        if self._is_raw(X, default=False):
            return self(X, Model.ValueProbs)
        return self._predict(as_features(X, self.domain.attributes))

    def predict_storage(self, data: Table | Instance) -> Any:
        """Return the values, and any probabilities, of a Table or an Instance."""
        data = Table.from_list(data.domain, [data]) if isinstance(data, Instance) else data
        if data.domain is self.domain:
            return self._predict(as_features(data.X, self.domain.attributes))
        return self._predict(self._features(data))

    def _predict(self, features: Features) -> Any:
        values, probabilities, _ = self._fitted.predict(features)
        return (values.astype(float), probabilities) if self.domain.has_discrete_class else values

    def deciders(self, data: Table, progress_callback: Progress | None = None) -> Ints:
        """Tell which prototype each row is most like.

        For CLIFF kNN it is the nearest one of the predicted class. For CLIFF Cases it is the case
        with the largest membership, whose likeliest class need not be the predicted one.

        Parameters
        ----------
        data : Table
            The rows to predict.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        ndarray of shape (rows,)
            Indices into `prototypes`.
        """
        return self._fitted.deciders(self._features(data), progress_callback or silent)

    def reasons(self, data: Table, progress_callback: Progress | None = None) -> Floats:
        """Tell how much each of a row's values matters to its prediction.

        Parameters
        ----------
        data : Table
            The rows to explain.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        ndarray of shape (rows, features)
            How far the predicted class's log-odds, or the predicted number, would fall on average
            if the value were replaced by the training rows' values. The features are those of
            `original_domain`, or those of `domain` if the model cannot be asked in the former.
        """
        return explainer_of(self, data).reasons(progress_callback or silent)

    def counterfactuals(
        self,
        data: Table,
        fixed: Iterable[str | int | Variable] = (),
        progress_callback: Progress | None = None,
    ) -> Table:
        """Change at most three values of each row, so that it gets another class.

        Parameters
        ----------
        data : Table
            The rows to change, which are left as they are.
        fixed : sequence of str, int or Variable
            The columns that must not change.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Table
            The changed rows. Each new value is one that a training row has. A row for which no
            changes were found is unchanged. If a column cannot hold its new values, the features
            get the types that they had in training.
        """
        asked = explainer_of(self, data)
        changes = asked.changes(asked.names_of(fixed, data), progress_callback or silent)
        return with_changes(data, asked.variables, asked.features, changes)

    def _summarize(self, data: Table, prepared: Table) -> None:
        self._marginals, self._overall, self._own_prototypes = summarize(self, data, prepared)

    def _features(self, data: Table) -> Features:
        return Match.of_features(data, self).warned().features


class _Converting:
    """A model as Orange's own call needs it, which converts every Table to its domain."""

    def __init__(self, model: PrototypeModel) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def data_to_model_domain(self, data: Table) -> Table:
        return data if data.domain is self.domain else table_to_predict(data, self._model)

    def predict(self, x: Matrix) -> Any:
        return self._model._predict(as_features(x, self.domain.attributes))


class PrototypeLearner(Learner):
    """A learner that reports its progress, and can be cancelled."""

    # Row weights are heeded. But only AdaBoost reads this flag, and it can boost nothing but
    # scikit-learn's estimators, so the flag makes it refuse this learner rather than fail later.
    supports_weights = False

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> Any:
        """Fit a model.

        Parameters
        ----------
        data : Table
            The training rows.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Model
        """
        # The base class cannot cancel a fit, and casts unknown classes to integers.
        check_table(data)
        is_plain = any_plain_distance(self.active_preprocessors, data)
        notices_of(data, is_plain or self._uses_plain_distance()).warn()
        progress = progress_callback or silent
        start = 0.3 if self.preprocessors else 0.0
        prepared = run_steps(self.active_preprocessors, data, stage(progress, 0, start))
        model = self._fit(prepared, stage(progress, start, 1))
        model.name, model.original_domain, model.original_data = self.name, data.domain, data
        model._summarize(data, prepared)
        return model

    def fit_storage(self, data: Table) -> Any:
        """Fit a model to data that is already preprocessed."""
        model = self._fit(data, silent)
        model._summarize(data, data)
        return model

    def _uses_plain_distance(self) -> bool:
        return False

    def _fit(self, data: Table, progress: Progress) -> PrototypeModel:
        raise NotImplementedError
