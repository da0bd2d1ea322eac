"""CLIFF kNN: prototype selection and a nearest-neighbour vote in one learner."""

from collections.abc import Iterable, Mapping
from typing import Any

from Orange.data import Domain, Table
from Orange.preprocess import Preprocess

from orangecontrib.cliff.compat.formats import translate_balance
from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.explaining.comparisons import explain
from orangecontrib.cliff.core.knn import Classifier
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.explanation import Explanation
from orangecontrib.cliff.model import PrototypeLearner, PrototypeModel
from orangecontrib.cliff.orange.inputs import classifier_problem, training_of


class CLIFFModel(PrototypeModel):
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

    _fitted: Classifier

    def __init__(self, prototypes: Table, classifier: Classifier) -> None:
        super().__init__(prototypes, classifier)
        self.feature_weights = classifier.distance.feature_weights
        self.n_neighbors = classifier.n_neighbors

    def __repr__(self) -> str:
        return f"<CLIFFModel: {len(self.prototypes)} prototypes, n_neighbors={self.n_neighbors}>"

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
        found = explain(self._fitted, self._features(data), progress_callback or silent)
        return Explanation(data, self.prototypes, found)


class CLIFFLearner(PrototypeLearner):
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
    bins, min_per_class, count, shares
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

    # Objects that were saved before an argument existed take its default from here.
    count: int | dict[str, int] | None = None

    def __init__(
        self,
        method: str = "coverage",
        keep: float = 0.15,
        n_neighbors: int | str = 1,
        weigh_features: bool = True,
        preprocessors: Preprocess | Iterable[Preprocess] | None = None,
        bins: int = 10,
        min_per_class: int = 1,
        *,
        count: int | Mapping[str, int] | None = None,
        shares: str = "needed",
    ) -> None:
        super().__init__(arguments.steps(preprocessors))
        quota = {"keep": keep, "min_per_class": min_per_class, "count": count, "shares": shares}
        votes = {"n_neighbors": n_neighbors, "weigh_features": weigh_features}
        self.__dict__.update(arguments.checked(method=method, bins=bins, **quota, **votes))
        self.name = "CLIFF kNN"

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        translate_balance(self.__dict__)

    def _uses_plain_distance(self) -> bool:
        return not self.weigh_features

    def incompatibility_reason(self, domain: Domain) -> str | None:
        """Say why a domain's target is unsuitable; None if it is fine."""
        return classifier_problem(domain)

    def _pipeline(self) -> Pipeline:
        return Pipeline.of(self)

    def _fit(self, data: Table, progress: Progress) -> CLIFFModel:
        features, labels, rows, classes = training_of(data, classifier_problem)
        kept, classifier = self._pipeline().for_classes(classes).fit(features, labels, progress)
        return CLIFFModel(data[rows[kept]], classifier)
