"""FastMap as an Orange projector."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    Table,
)
from Orange.misc import DistMatrix
from Orange.preprocess import Preprocess
from Orange.projection.base import Projection, Projector

from orangecontrib.cliff import saved
from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.projection import (
    FittedFastMap,
    distance_kept,
    fit_fastmap,
    map_matrix,
)
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.orange.computed import AllColumns, complete_features
from orangecontrib.cliff.orange.inputs import (
    as_features,
    check_spread,
    distances_of,
    features_of,
    fields_of,
    items_of,
    notices_of,
)
from orangecontrib.cliff.orange.matching import Match
from orangecontrib.cliff.orange.outputs import (
    count_variable,
    unique_names,
    with_features,
    with_metas,
)
from orangecontrib.cliff.orange.steps import run_steps


class FastMapModel(Projection):
    """A fitted FastMap. It holds the pivots and training statistics, and no other rows.

    Attributes
    ----------
    domain : Domain
        The components, with the training data's targets and metas. Any table with the
        training features can be transformed to it.
    pre_domain : Domain
        The training data's domain.
    n_components : int
        The number of components, which is lower than asked for if the distance ran out.
    pivots : Table
        Each component's two pivots, with the metas `component` and `pivot`.
    """

    name = "FastMap"

    def __init__(self, fitted: FittedFastMap, data: Table) -> None:
        super().__init__(None)
        # The base class compares and hashes by this attribute.
        self.proj = AllColumns(fitted, data.domain.attributes, complete_features(data))
        self.pre_domain = data.domain
        self._fields = fields_of(data)
        self.n_components = len(fitted.pivots)
        components = self.proj.as_variables(_component_names(data.domain, self.n_components))
        self.domain = Domain(components, data.domain.class_vars, data.domain.metas)
        self.pivots = _pivot_table(data, fitted.pivots)

    def __getstate__(self) -> dict[str, Any]:
        return saved.pack_state(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Before it held fields, it was saved as it was.
        self.__dict__.update(saved.unpack_state(state) if "_format" in state else state)

    def transform(self, X: Matrix) -> Floats:
        """Return the coordinates of an array whose columns are the training features."""
        fitted: FittedFastMap = self.proj.fitted
        return fitted.coordinates(as_features(X, self.pre_domain.attributes))

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> Table:
        """Project rows, old or new.

        Parameters
        ----------
        data : Table
            Data with the training features, in any order.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Table
            The same as ``data.transform(model.domain)``, computed in threads.
        """
        match = Match.for_model(data, self).warned()
        coordinates = self.proj.fitted.coordinates(match.features, progress_callback or silent)
        return match.table(self.domain, coordinates)


@dataclass(frozen=True, eq=False)
class Embedding:
    """The rows that `FastMap.embed` placed, and how well.

    Attributes
    ----------
    data : Table
        The rows as they came.
    transformed : Table
        The rows with the components as their features.
    pivot_indices : ndarray of shape (components, 2)
        The pivots' positions in `data`.
    distance_kept : ndarray of shape (components,)
        The share of distance that the first 1, 2, ... components keep, from a sample of pairs.
    """

    data: Table
    transformed: Table
    pivot_indices: Ints
    distance_kept: Floats

    @cached_property
    def annotated(self) -> Table:
        """The rows as they came, with the components as metas."""
        components, x = self.transformed.domain.attributes, self.transformed.X
        return with_metas(self.data, dict(zip(components, x.T, strict=True)))

    @cached_property
    def pivots(self) -> Table:
        """Each component's two pivots, with the metas `component` and `pivot`."""
        return _pivot_table(self.data, self.pivot_indices)


class FastMap(Projector):
    """Project rows onto lines between distant pairs of rows, the pivots.

    It takes numeric and categorical features and missing values, and needs no target.

    Parameters
    ----------
    n_components : int
        The most components to find; it stops early when no distance is left.
    normalize : bool
        Whether numeric differences are divided by the feature's training range.
    random_state : int or None
        Seeds the choice of the row from which each search for pivots starts.
    metric : {"euclidean", "manhattan", "cosine"}
        The distance to keep. The cosine distance is 1 - cos, as in Orange.
    preprocessors : Preprocess or sequence of Preprocess, optional
        Applied to the training data first.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = FastMap(n_components=2)(iris[::2])
    >>> model(iris[1::2]).X.shape
    (75, 2)
    """

    name = "FastMap"

    def __init__(
        self,
        n_components: int = 2,
        normalize: bool = True,
        random_state: int | None = 0,
        metric: str = "euclidean",
        preprocessors: Preprocess | Iterable[Preprocess] | None = None,
    ) -> None:
        super().__init__(arguments.steps(preprocessors))
        options = {"n_components": n_components, "normalize": normalize, "metric": metric}
        self.__dict__.update(arguments.checked(**options, random_state=random_state))

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> FastMapModel:
        """Find the pivots.

        Parameters
        ----------
        data : Table
            Training rows.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        FastMapModel
        """
        progress = progress_callback or silent
        return self._fit(self._prepare(data, progress), stage(progress, 0.1, 1))

    def _prepare(self, data: Table, progress: Progress) -> Table:
        data = run_steps(self.preprocessors, data, stage(progress, 0, 0.1))
        features_of(data)
        notices_of(data, plain_distance=True).warn()
        return data

    def _fit(self, data: Table, progress: Progress) -> FastMapModel:
        options = self.n_components, self.normalize, self.metric, self.random_state
        fitted = fit_fastmap(features_of(data), *options, progress)
        check_spread(len(fitted.pivots))
        return FastMapModel(fitted, data)

    def embed(
        self, data: Table | DistMatrix, progress_callback: Progress | None = None
    ) -> Embedding:
        """Place the given rows, and measure the share of distance kept.

        Parameters
        ----------
        data : Table or DistMatrix
            The rows, or the distances between them. A matrix is used as it is, whatever
            `metric` and `normalize` say, and its components cannot place new rows.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Embedding
        """
        progress = progress_callback or silent
        if isinstance(data, DistMatrix):
            return self._embed_matrix(data, progress)
        data = self._prepare(data, progress)
        model = self._fit(data, stage(progress, 0.1, 0.7))
        transformed, fitted = model(data, stage(progress, 0.7, 0.9)), model.proj.fitted
        kept = fitted.distance_kept(features_of(data), stage(progress, 0.9, 1))
        return Embedding(data, transformed, fitted.pivots, kept)

    def _embed_matrix(self, matrix: DistMatrix, progress: Progress) -> Embedding:
        distances = distances_of(matrix)
        coordinates, pivots = map_matrix(distances, self.n_components, self.random_state, progress)
        check_spread(len(pivots))
        data = items_of(matrix)
        components = list(map(ContinuousVariable, _component_names(data.domain, len(pivots))))
        kept = distance_kept(distances.__getitem__, coordinates)
        return Embedding(data, with_features(data, components, coordinates.copy()), pivots, kept)


def _component_names(domain: Domain, count: int) -> list[str]:
    return unique_names(domain, [f"FM{number + 1}" for number in range(count)])


def _pivot_table(data: Table, pivots: Ints) -> Table:
    component, end = np.divmod(np.arange(pivots.size), 2)
    columns = {count_variable("component"): component + 1, DiscreteVariable("pivot", "ab"): end}
    return with_metas(data[pivots.ravel()], columns)
