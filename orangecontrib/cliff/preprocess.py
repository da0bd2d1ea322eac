"""Preprocessors. Given to a learner or to Test and Score, they are refitted in every fold."""

from collections.abc import Iterable

from Orange.data import Table

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.ranking.sbbr import SCORES, best_features, rank_ranges
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.projection import FastMap
from orangecontrib.cliff.selection import Selection
from orangecontrib.cliff.steps import Step
from orangecontrib.cliff.tables.inputs import features_of, training_of
from orangecontrib.cliff.tables.outputs import keep_columns
from orangecontrib.cliff.tables.rescaling import rescaled


class FSS(Step):
    """Keep the features with the highest SBBR scores, best first.

    Parameters
    ----------
    k : int or "auto"
        How many features to keep; all of them, if there are fewer. "auto" keeps the fewest
        that hold 99 % of the gain of all features.
    bins : int
        The most bins that a numeric feature is cut into, from 2 to 100.
    score : {"max", "gain"}
        See `SBBR`.

    Examples
    --------
    >>> FSS(k=2)(Table("iris")).domain
    [petal width, petal length | iris]
    """

    def __init__(self, k: int | str = 4, bins: int = 10, score: str = "max") -> None:
        self.k = arguments.whole_or_auto("k", k)
        self.bins = arguments.bins(bins)
        self.score = arguments.choice("score", score, SCORES)

    def _apply(self, data: Table, progress: Progress) -> Table:
        features, labels, _ = training_of(data)
        ranking = rank_ranges(features, labels, self.bins, progress)
        return keep_columns(data, best_features(ranking, self.score, self.k))


class KeepFeatures(Step):
    """Keep the named features, whatever their scores: the ranker widget's manual selection.

    Parameters
    ----------
    names : sequence of str
        The features, in the order wanted.

    Examples
    --------
    >>> KeepFeatures(["sepal width"])(Table("iris")).domain
    [sepal width | iris]
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.names = arguments.several("names", names, str)

    def _apply(self, data: Table, progress: Progress) -> Table:
        features_of(data)
        progress(0)
        places = {var.name: place for place, var in enumerate(data.domain.attributes)}
        if absent := [name for name in self.names if name not in places]:
            raise ValueError(
                f"The data has no feature '{absent[0]}'. Select features that it has, "
                "and make sure that no earlier preprocessor removes them."
            )
        return keep_columns(data, [places[name] for name in self.names])


class CLIFF(Step):
    """Keep a few rows of each class as prototypes, in their original order.

    Parameters
    ----------
    method : {"criteria", "power", "coverage"}
        "criteria" is the thesis's method: a class is narrowed down by its highest-ranked ranges.
        "power" is its authors' later one: the rows whose ranges rank highest are kept.
        "coverage" is this add-on's: the rows that best classify those around them are kept.
    keep : float
        The share of rows to keep, above 0 and at most 1. Criteria stops once a class is within
        that share, so it may end far below it, or above it if the criteria run out.
    bins : int
        The most bins that a numeric feature is cut into, from 2 to 100. Coverage uses
        them only with `rescale`.
    min_per_class : int
        No class goes below this many rows, or its own size if that is less.
    balance : bool
        Give all classes the same quota, at most the size of the smallest.
    rescale : bool
        Choose the prototypes in CLIFF kNN's distance, and return them with features whose
        ordinary Euclidean distance is that one. Use it ahead of Orange's kNN. New data converts
        by itself, and `select` still gives the original values.

    Examples
    --------
    >>> len(CLIFF()(Table("iris")))
    9
    >>> len(CLIFF(method="coverage", keep=0.1)(Table("iris")))
    15
    """

    # Objects that were saved before an argument existed take its default from here.
    rescale = False

    def __init__(
        self,
        method: str = "criteria",
        keep: float = 0.15,
        bins: int = 10,
        min_per_class: int = 1,
        balance: bool = False,
        rescale: bool = False,
    ) -> None:
        self.method = arguments.choice("method", method, METHODS)
        self.keep = arguments.keep(keep)
        self.bins = arguments.bins(bins)
        self.min_per_class = arguments.whole("min_per_class", min_per_class)
        self.balance = arguments.flag("balance", balance)
        self.rescale = arguments.flag("rescale", rescale)

    @property
    def _quota(self) -> Quota:
        return Quota(self.keep, self.min_per_class, self.balance)

    def _apply(self, data: Table, progress: Progress) -> Table:
        features, labels, rows = training_of(data)
        training = TrainingSet(features, labels, self.bins, self.rescale)
        kept = METHODS[self.method].select(training, self._quota, stage(progress, 0, 0.9))
        prototypes = data[rows[kept.rows]]
        if not self.rescale:
            return prototypes
        return rescaled(prototypes, training.distance(stage(progress, 0.9, 1)))

    def select(self, data: Table, progress_callback: Progress | None = None) -> Selection:
        """Find the prototypes, and explain them.

        Parameters
        ----------
        data : Table
            Data with a categorical target.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Selection
        """
        features, labels, rows = training_of(data)
        training = TrainingSet(features, labels, self.bins, self.rescale)
        progress = progress_callback or silent
        return Selection(data, rows, training, METHODS[self.method], self._quota, progress)


class ProjectFastMap(Step):
    """Replace the features with FastMap's components. New data converts by itself.

    Parameters
    ----------
    n_components, normalize, random_state, metric
        See `FastMap`.

    Examples
    --------
    >>> ProjectFastMap(n_components=3)(Table("zoo")).domain.attributes[-1].name
    'FM3'
    """

    def __init__(
        self,
        n_components: int = 2,
        normalize: bool = True,
        random_state: int | None = 0,
        metric: str = "euclidean",
    ) -> None:
        checked = FastMap(n_components, normalize, random_state, metric)
        self.n_components, self.normalize = checked.n_components, checked.normalize
        self.random_state, self.metric = checked.random_state, checked.metric

    def _apply(self, data: Table, progress: Progress) -> Table:
        projector = FastMap(self.n_components, self.normalize, self.random_state, self.metric)
        return projector(data, stage(progress, 0, 0.8))(data, stage(progress, 0.8, 1))
