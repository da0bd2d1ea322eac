"""CLIFF kNN: prototype selection and a nearest-neighbour vote in one learner."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner, Model
from Orange.data import Domain, Table
from Orange.preprocess import Preprocess

from orangecontrib.cliff import saved
from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.prediction.classifier import Classifier, fit_classifier
from orangecontrib.cliff.core.prediction.explanations import explain
from orangecontrib.cliff.core.prediction.votes import Verdict
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.explanation import Explanation
from orangecontrib.cliff.preprocess import CLIFF
from orangecontrib.cliff.steps import run_steps
from orangecontrib.cliff.tables.inputs import as_features, check_table, target_problem, training_of
from orangecontrib.cliff.tables.matching import backmappers_of, features_like, table_to_predict
from orangecontrib.cliff.tables.notices import warn_about
from orangecontrib.cliff.tables.targets import Backmappers


class CLIFFModel(Model):
    """Classifies by the nearest prototypes. Pickled, it holds no other training rows.

    Attributes
    ----------
    prototypes : Table
        The rows kept, with the features that the learner's preprocessors left.
    n_neighbors : int or "auto"
        How many prototypes vote: as many as asked for, or all if there are fewer.
    feature_weights : ndarray
        How much each feature counts in the distance, from 0 to 1.
    """

    def __init__(self, prototypes: Table, classifier: Classifier) -> None:
        super().__init__(prototypes.domain)
        self.prototypes = prototypes
        self.feature_weights = classifier.distance.feature_weights
        self.n_neighbors = classifier.n_neighbors
        self.used_vals = [np.unique(prototypes.Y).astype(int)]
        self._classifier = classifier

    def __repr__(self) -> str:
        return f"<CLIFFModel: {len(self.prototypes)} prototypes, n_neighbors={self.n_neighbors}>"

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

    def predict(self, X: Matrix) -> tuple[Floats, Floats]:
        """Return the classes and probabilities of an array with the model's features."""
        verdict = self._vote(as_features(X, self.domain.attributes), silent)
        return verdict.classes.astype(float), verdict.probabilities

    def deciders(self, data: Table, progress_callback: Progress | None = None) -> Ints:
        """Tell which prototype decided each row: the nearest one of the predicted class.

        Parameters
        ----------
        data : Table
            The rows to classify.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        ndarray of shape (rows,)
            Indices into `prototypes`.
        """
        features = features_like(data, self.domain.attributes, self.original_domain)
        return self._vote(features, progress_callback or silent).deciders

    def explain(self, data: Table, progress_callback: Progress | None = None) -> Explanation:
        """Compare each row with the prototype that decided it and with its nearest rival.

        Parameters
        ----------
        data : Table
            The rows to explain.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Explanation
        """
        features = features_like(data, self.domain.attributes, self.original_domain)
        found = explain(self._classifier, features, progress_callback or silent)
        return Explanation(data, self.prototypes, found)

    def _vote(self, features: Features, progress: Progress) -> Verdict:
        return self._classifier.classify(features, progress)


class CLIFFLearner(Learner):
    """Select prototypes with CLIFF and classify by the nearest of them.

    Selection happens inside the learner, so cross-validating it is always honest. It takes
    categorical features and missing values as they are.

    Parameters
    ----------
    method, keep
        See `CLIFF`.
    n_neighbors : int or "auto"
        How many of the nearest prototypes vote. With "auto" all of them do, and nearer ones
        have more say, which is usually the most accurate.
    weigh_features : bool
        Learn the distance from the training rows, for both selecting and predicting.
        Otherwise the plain distance is used, in which all features count equally.
    preprocessors : Preprocess or sequence of Preprocess, optional
        Applied to the training data first.
    bins, min_per_class, balance, count, shares
        See `CLIFF`. With equal shares, the probabilities take all classes to be equally common.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = CLIFFLearner()(iris)
    >>> len(model.prototypes)
    22
    >>> model(iris[::50])
    array([0., 1., 2.])
    """

    __returns__ = CLIFFModel
    # Row weights are heeded. But only AdaBoost reads this flag, and it can boost nothing but
    # scikit-learn's estimators, so the flag makes it refuse this learner rather than fail later.
    supports_weights = False

    # Objects that were saved before an argument existed take its default from here.
    count: int | dict[str, int] | None = None
    shares = "needed"

    def __init__(
        self,
        method: str = "coverage",
        keep: float = 0.15,
        n_neighbors: int | str = 1,
        weigh_features: bool = True,
        preprocessors: Preprocess | Iterable[Preprocess] | None = None,
        bins: int = 10,
        min_per_class: int = 1,
        balance: bool = False,
        count: int | Mapping[str, int] | None = None,
        shares: str = "needed",
    ) -> None:
        super().__init__(arguments.steps(preprocessors))
        checked = CLIFF(method, keep, bins, min_per_class, balance, count=count, shares=shares)
        self.method, self.keep, self.bins = checked.method, checked.keep, checked.bins
        self.min_per_class, self.balance = checked.min_per_class, checked.balance
        self.count, self.shares = checked.count, checked.shares
        self.n_neighbors = arguments.whole_or_auto("n_neighbors", n_neighbors)
        self.weigh_features = arguments.flag("weigh_features", weigh_features)
        self.name = "CLIFF kNN"

    def incompatibility_reason(self, domain: Domain) -> str | None:
        """Say why a domain's target is unsuitable; None if it is fine."""
        return target_problem(domain)

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> CLIFFModel:
        """Fit a model.

        Parameters
        ----------
        data : Table
            Data with a categorical target.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        CLIFFModel
        """
        # The base class cannot cancel a fit, and casts unknown classes to integers.
        check_table(data)
        warn_about(data)
        progress = progress_callback or silent
        start = 0.3 if self.preprocessors else 0.0
        prepared = run_steps(self.active_preprocessors, data, stage(progress, 0, start))
        model = self._fit(prepared, stage(progress, start, 1))
        model.name, model.original_domain, model.original_data = self.name, data.domain, data
        return model

    def fit_storage(self, data: Table) -> CLIFFModel:
        """Fit a model to data that is already preprocessed."""
        return self._fit(data, silent)

    def _fit(self, data: Table, progress: Progress) -> CLIFFModel:
        features, labels, rows = training_of(data)
        quota = Quota(self.keep, self.min_per_class, self.balance, self.count, self.shares)
        quota = quota.for_classes(data.domain.class_var.values)
        training = TrainingSet(features, labels, self.bins, self.weigh_features)
        training.points(stage(progress, 0, 0.3))
        kept = METHODS[self.method].select(training, quota, stage(progress, 0.3, 0.8)).rows
        progress = stage(progress, 0.8, 1)
        classifier = fit_classifier(training, kept, self.n_neighbors, progress, quota.is_equal)
        return CLIFFModel(data[rows[kept]], classifier)
