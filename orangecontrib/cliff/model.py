"""What our learners and their models share."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner, Model
from Orange.data import Domain, Table

from orangecontrib.cliff import saved
from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.models.interface import FittedModel
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.steps import run_steps
from orangecontrib.cliff.tables.inputs import as_features, check_table
from orangecontrib.cliff.tables.matching import backmappers_of, features_like, table_to_predict
from orangecontrib.cliff.tables.notices import notices_of
from orangecontrib.cliff.tables.targets import Backmappers


class PrototypeModel(Model):
    """Predicts from a few real rows. Pickled, it holds no other training rows.

    Attributes
    ----------
    prototypes : Table
        Those rows, with the features that the learner's preprocessors left.
    """

    def __init__(self, prototypes: Table, fitted: FittedModel) -> None:
        super().__init__(prototypes.domain)
        self.prototypes, self._fitted = prototypes, fitted
        if self.domain.has_discrete_class:
            self.used_vals = [np.unique(prototypes.Y).astype(int)]

    def __getstate__(self) -> dict[str, Any]:
        # Orange's learner widgets attach all training rows as `instances`.
        state = {key: value for key, value in super().__getstate__().items() if key != "instances"}
        return saved.pack_state(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(saved.unpack_state(state))

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        """Predict a Table, an Instance, a list or an array.

        An array as wide as the training data is read in that data's column order, and goes
        through the learner's preprocessors. Any other must hold the model's own features.
        """
        original = self.original_domain.attributes
        is_array = isinstance(data, np.ndarray) or sp.issparse(data)
        if (
            not is_array
            or original == self.domain.attributes
            or data.shape[-1:] != (len(original),)
        ):
            return super().__call__(data, ret)
        x = as_features(data[None] if data.ndim == 1 else data, original).x
        if not sp.issparse(x):
            # Orange refuses infinities, which count as missing here.
            x = np.where(np.isfinite(x), x, np.nan)
        found = super().__call__(Table.from_numpy(Domain(original), x), ret)
        if data.ndim > 1:
            return found
        return tuple(each[0] for each in found) if ret == Model.ValueProbs else found[0]

    def predict_proba(self, data: Any) -> Floats:
        """Return the class probabilities of whatever the model can be called with."""
        return np.asarray(self(data, Model.Probs))

    def data_to_model_domain(self, data: Table, progress_callback: Any = None) -> Table:
        """Convert data to the model's domain, keeping it sparse if it is."""
        if data.domain is self.domain:
            return data
        return table_to_predict(data, self)

    def get_backmappers(self, data: Table) -> Backmappers:
        """Return what codes the predictions as the data's own target is coded."""
        return backmappers_of(data, self)

    def predict(self, X: Matrix) -> Any:
        """Return the values, and any probabilities, of an array with the model's features."""
        values, probabilities, _ = self._fitted.predict(as_features(X, self.domain.attributes))
        return (values.astype(float), probabilities) if self.domain.has_discrete_class else values

    def deciders(self, data: Table, progress_callback: Progress | None = None) -> Ints:
        """Tell which prototype each row is most like, among those of its predicted class.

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
        return self._fitted.predict(self._features(data), progress_callback or silent).deciders

    def _features(self, data: Table) -> Features:
        return features_like(data, self.domain.attributes, self.original_domain)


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
        notices_of(data).warn()
        progress = progress_callback or silent
        start = 0.3 if self.preprocessors else 0.0
        prepared = run_steps(self.active_preprocessors, data, stage(progress, 0, start))
        model = self._fit(prepared, stage(progress, start, 1))
        model.name, model.original_domain, model.original_data = self.name, data.domain, data
        return model

    def fit_storage(self, data: Table) -> Any:
        """Fit a model to data that is already preprocessed."""
        return self._fit(data, silent)

    def _fit(self, data: Table, progress: Progress) -> PrototypeModel:
        raise NotImplementedError
