"""What our learners and their models share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner, Model
from Orange.data import Domain, Instance, Table, Variable

from orangecontrib.cliff import saved
from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.cases.options import class_index
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.model import FittedModel
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.orange.explainer import explainer_of, summarize, with_changes
from orangecontrib.cliff.orange.inputs import (
    as_features,
    check_table,
    field_of,
    fields_of,
    notices_of,
)
from orangecontrib.cliff.orange.matching import (
    Backmappers,
    Match,
    backmappers_of,
    table_to_predict,
    warn_of_array,
)
from orangecontrib.cliff.orange.outputs import with_own_values
from orangecontrib.cliff.orange.steps import any_plain_distance, run_steps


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
        state = dict(super().__getstate__())
        # Orange's learner widgets attach all training rows as `instances`.
        state.pop("instances", None)
        # A categorical meta, such as an ID, lists the values of all training rows.
        rows = state["prototypes"] = with_own_values(self.prototypes)
        original = self.original_domain
        metas = [rows.domain[var.name] for var in original.metas if var.name in rows.domain]
        state["domain"] = rows.domain
        state["original_domain"] = Domain(original.attributes, original.class_vars, metas)
        return saved.pack_state(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(saved.unpack_state(state))

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        """Predict a Table, an Instance, a list, or an array with the features of `domain`."""
        return super().__call__(sp.csr_matrix(data) if sp.issparse(data) else data, ret)

    def predict_proba(self, data: Any) -> Floats:
        """Return the class probabilities of whatever the model can be called with."""
        return np.asarray(self(data, Model.Probs))

    def data_to_model_domain(self, data: Table, progress_callback: Any = None) -> Table:
        """Convert data to the model's domain. It stays sparse if it is."""
        return table_to_predict(data, self)

    def get_backmappers(self, data: Table) -> Backmappers:
        """Return what codes the predictions as the data's own target is coded."""
        return backmappers_of(data, self)

    def predict(self, X: Matrix) -> Any:
        """Return the values, and any probabilities, of an array with the features of `domain`."""
        features = as_features(X, self.domain.attributes)
        warn_of_array(features, self)
        return self._predict(features)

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

    def reasons(
        self, data: Table, progress_callback: Progress | None = None, *, target: Any = None
    ) -> Floats:
        """Tell how much each of a row's values matters to its prediction.

        Parameters
        ----------
        data : Table
            The rows to explain.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.
        target : str, optional
            The class to give reasons for, instead of each row's predicted one.

        Returns
        -------
        ndarray of shape (rows, features)
            How far the class's log-odds, or the predicted number, would fall on average
            if the value were replaced by the training rows' values. The features are those of
            `original_domain`, or those of `domain` if the model cannot be asked in the former.
        """
        at = None if target is None else class_index(target, field_of(self.domain.class_var))
        return explainer_of(self, data).reasons(progress_callback or silent, at)

    def counterfactuals(
        self,
        data: Table,
        fixed: Iterable[str | int | Variable] = (),
        progress_callback: Progress | None = None,
        *,
        directions: Mapping[str, int] | None = None,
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
        directions : dict, optional
            By feature name: 1 lets a number only rise, and -1 only fall.

        Returns
        -------
        Table
            The changed rows. Each new value is one that a training row has. A row for which no
            changes were found is unchanged. If a column cannot hold its new values, the features
            get the types that they had in training.
        """
        asked = explainer_of(self, data)
        changes = asked.changes(
            asked.names_of(fixed, data), directions, progress_callback or silent
        )
        return with_changes(data, asked.variables, asked.features, changes)

    def _summarize(self, data: Table, prepared: Table) -> None:
        self._fields = fields_of(data)
        self._marginals, self._overall, self._own_prototypes = summarize(self, data, prepared)

    def _features(self, data: Table) -> Features:
        return Match.of_features(data, self).warned().features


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
