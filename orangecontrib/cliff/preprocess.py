"""Preprocessors. Given to a learner or to Test and Score, they are refitted in every fold."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from Orange.data import Table

from orangecontrib.cliff.compat.formats import translate_balance
from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Ints
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.ranking import best_features, rank_ranges
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.orange.computed import rescaled
from orangecontrib.cliff.orange.inputs import features_of, selection_problem, training_of
from orangecontrib.cliff.orange.outputs import keep_columns, with_weights
from orangecontrib.cliff.orange.steps import Step
from orangecontrib.cliff.projection import FastMap
from orangecontrib.cliff.selection import Selection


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
        self.__dict__.update(arguments.checked(k=k, bins=bins, score=score))

    def _apply(self, data: Table, progress: Progress) -> Table:
        features, labels, *_ = training_of(data)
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
    """Keep a few rows as prototypes, in their original order.

    Rows of unknown target and rows of weight 0 take no part.

    Parameters
    ----------
    method : {"criteria", "power", "coverage"}
        "criteria" is the thesis's method: a class is narrowed down by its highest-ranked ranges.
        "power" is its authors' later one: the rows whose ranges rank highest are kept.
        Both need classes. "coverage" is this add-on's: it keeps the rows that best predict the
        class or numeric target of those around them or, with no target, lie nearest to them.
    keep : float
        The share of rows to keep, above 0 and at most 1. Criteria stops once a class is within
        that share, so it may end far below it, or above it if the criteria run out.
    bins : int
        The most bins that a numeric feature is cut into, from 2 to 100. Coverage uses
        them only with `rescale`.
    min_per_class : int
        No class goes below this many rows, or its own size if that is less. This takes
        precedence over `keep` and `count`.
    rescale : bool
        Choose the prototypes in CLIFF kNN's distance, and return them with features whose
        ordinary Euclidean distance is that one. Use it ahead of Orange's kNN. New data converts
        by itself, and `select` still gives the original values. Without classes there is
        nothing to learn a distance from, so the plain one is used.
    count : int or dict, optional
        The number of rows to keep, in place of `keep`. It is exact for coverage and power, and
        an upper aim for criteria. A dict gives a number for each class name, and leaves the
        classes that it does not name to `keep`.
    shares : {"needed", "data", "equal"}
        How the classes share the prototypes. With "needed", coverage gives more to the classes
        that are hard to tell apart, which suits a nearest neighbour; the other methods take it
        as "data". With "data", each class has the share that it has in the data. With "equal",
        all get the same: under `keep` at most the size of the smallest class, and under `count`
        the larger classes make up for one that is too small.
    weighted : bool
        Give each prototype, as its row weight, the weight of the rows that it stands for.

    Examples
    --------
    >>> len(CLIFF()(Table("iris")))
    9
    >>> len(CLIFF(method="coverage", keep=0.1)(Table("iris")))
    15
    >>> subset = CLIFF(method="coverage", count=20, weighted=True)(Table("housing"))
    >>> len(subset), int(subset.W.sum())
    (20, 506)
    """

    # Objects that were saved before an argument existed take its default from here.
    rescale = False
    count: int | dict[str, int] | None = None
    weighted = False

    def __init__(
        self,
        method: str = "criteria",
        keep: float = 0.15,
        bins: int = 10,
        min_per_class: int = 1,
        *,
        rescale: bool = False,
        count: int | Mapping[str, int] | None = None,
        shares: str = "needed",
        weighted: bool = False,
    ) -> None:
        quota = {"keep": keep, "min_per_class": min_per_class, "count": count, "shares": shares}
        flags = {"rescale": rescale, "weighted": weighted}
        self.__dict__.update(arguments.checked(method=method, bins=bins, **quota, **flags))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        translate_balance(self.__dict__)

    def uses_plain_distance(self, data: Table) -> bool:
        """Tell whether the rows are chosen, weighed or rescaled in the plain distance."""
        measures = Pipeline.of(self).method.needs_distance or self.weighted or self.rescale
        return measures and not (self.rescale and data.domain.has_discrete_class)

    def _prepare(self, data: Table) -> tuple[Ints, TrainingSet, Pipeline]:
        """Return the rows that take part, their training set, and the options."""
        pipeline = Pipeline.of(self, weigh_features=self.rescale)
        problem = partial(selection_problem, method=pipeline.method)
        features, target, rows, classes = training_of(data, problem)
        return rows, pipeline.prepare(features, target), pipeline.for_classes(classes)

    def _apply(self, data: Table, progress: Progress) -> Table:
        rows, training, pipeline = self._prepare(data)
        kept = pipeline.select(training, stage(progress, 0, 0.8)).rows
        prototypes = data[rows[kept]]
        if self.weighted:
            weights = pipeline.weigh(training, kept, stage(progress, 0.8, 0.95))
            prototypes = with_weights(prototypes, weights)
        if self.rescale:
            prototypes = rescaled(prototypes, training.distance(stage(progress, 0.95, 1)))
        return prototypes

    def select(self, data: Table, progress_callback: Progress | None = None) -> Selection:
        """Find the prototypes, and explain them.

        Parameters
        ----------
        data : Table
            Data with at most one target, which must be categorical for criteria and power.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Selection
        """
        return Selection(data, *self._prepare(data), progress_callback or silent, self.weighted)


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
        options = {"n_components": n_components, "normalize": normalize, "metric": metric}
        self.__dict__.update(arguments.checked(**options, random_state=random_state))

    def uses_plain_distance(self, data: Table) -> bool:
        """Tell that FastMap always measures in the plain distance."""
        return True

    def _apply(self, data: Table, progress: Progress) -> Table:
        projector = FastMap(self.n_components, self.normalize, self.random_state, self.metric)
        return projector._fit(data, stage(progress, 0, 0.8))(data, stage(progress, 0.8, 1))
