"""FastMap: coordinates from each row's distances to pairs of pivots, in one of three metrics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from orangecontrib.cliff.core.arrays import (
    Floats,
    Ints,
    Matrix,
    Sparse,
    dense,
    random_sample,
    slices,
)
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.plain import PlainDistance, fit_plain_distance
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.projection.pivots import (
    EuclideanResiduals,
    MetricResiduals,
    along_line,
    find_pivots,
    left_over,
)
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

_ANCHORS = 32
_SAMPLE_ROWS = 2000

# Smaller differences of large sums are rounding error.
_NOISE = 1e-12


@dataclass(frozen=True)
class FittedFastMap(ABC):
    """A fitted FastMap.

    Attributes
    ----------
    distance : PlainDistance
        The training statistics.
    metric : str
        A key of `METRICS`.
    pivots : ndarray of shape (components, 2)
        The pivots' indices among the training rows.
    """

    distance: PlainDistance
    metric: str
    pivots: Ints

    @abstractmethod
    def _place(self, points: Points) -> Floats:
        """Return coordinates of shape (points, components), in the distance's unit."""

    @property
    def _unit(self) -> float:
        return 1.0 if self.metric == "cosine" else self.distance.unit

    def coordinates(self, features: Features, progress: Progress = silent) -> Floats:
        """Return the coordinates of any rows, of shape (rows, components)."""
        coordinates = np.empty((len(features), len(self.pivots)))

        def place(rows: slice) -> None:
            placed = self._place(self.distance.embed(features.rows(rows)))
            with np.errstate(over="ignore"):
                np.multiply(placed, self._unit, out=coordinates[rows])

        map_threads(place, features.chunks(), progress)
        return coordinates

    def distance_kept(self, features: Features, progress: Progress = silent) -> Floats:
        """Return `distance_kept` for a sample of the given rows."""
        points = self.distance.embed(features.rows(random_sample(len(features), _SAMPLE_ROWS)))
        measure = METRICS[self.metric]
        return distance_kept(
            lambda row: measure(self.distance, points, points[row : row + 1]),
            self._place(points),
            progress,
        )


@dataclass(frozen=True)
class AxisFastMap(FittedFastMap):
    """A Euclidean FastMap, whose pivots come down to an axis and a zero for each component."""

    axes: Floats
    zeros: Floats

    def _place(self, points: Points) -> Floats:
        coordinates = points.dot(self.axes)
        coordinates -= self.zeros
        return coordinates


@dataclass(frozen=True)
class PivotFastMap(FittedFastMap):
    """A FastMap in another metric, which measures each row against the pivots themselves.

    Attributes
    ----------
    pivot_values : list
        The values of each part of the pivots' points.
    pivot_coordinates : ndarray of shape (components, pivots)
        Where the pivots were placed.
    between : ndarray of shape (components,)
        The squared distance that was left between each component's pivots.
    """

    pivot_values: list[Matrix]
    pivot_coordinates: Floats
    between: Floats

    def _place(self, points: Points) -> Floats:
        pivots = self.distance.points_of(*self.pivot_values)
        placed = np.empty((len(self.pivots), len(points)))
        for done, between in enumerate(self.between):
            from_a, from_b = (
                left_over(
                    METRICS[self.metric](self.distance, points, pivots[pivot : pivot + 1]),
                    placed[:done],
                    self.pivot_coordinates[:done, pivot],
                )
                for pivot in (2 * done, 2 * done + 1)
            )
            placed[done] = along_line(from_a, from_b, between)
        return placed.T


def fit_fastmap(
    features: Features,
    n_components: int,
    normalize: bool = True,
    metric: str = "euclidean",
    seed: int | None = 0,
    progress: Progress = silent,
) -> FittedFastMap:
    """Find pivots among the rows.

    Parameters
    ----------
    features : Features
        Training rows.
    n_components : int
        The most components to find. Asking for more only adds to those of fewer.
    normalize : bool
        Whether numeric differences are divided by the training range.
    metric : str
        A key of `METRICS`.
    seed : int or None
        Seeds the search for pivots.
    progress : callable
        Progress callback.

    Returns
    -------
    FittedFastMap
        It has no components if all rows are identical.

    Raises
    ------
    ValueError
        If the rows differ, but only in ways that the cosine distance ignores.
    """
    distance = fit_plain_distance(features, normalize, stage(progress, 0, 0.1))
    chunks = map_threads(
        lambda rows: distance.embed(features.rows(rows)),
        # Most searches look at few rows of a chunk, so longer chunks save overhead.
        slices(len(features), 2 * features.chunks()[0].stop),
        stage(progress, 0.1, 0.2),
    )
    progress = stage(progress, 0.2, 1)
    if metric == "euclidean":
        lines = EuclideanResiduals(chunks)
        pivots = find_pivots(lines, len(features), n_components, seed, progress)
        zeros = [
            axis @ (lines.vector(a) * chunks[0].signs)
            for axis, a in zip(lines.axes, pivots[:, 0], strict=True)
        ]
        return AxisFastMap(distance, metric, pivots, lines.axes, np.array(zeros))

    def distances_to(row: int) -> Floats:
        one = distance.embed(features.rows(slice(row, row + 1)))
        return np.concatenate(
            map_threads(lambda chunk: METRICS[metric](distance, chunk, one), chunks)
        )

    residuals = MetricResiduals(distances_to, len(features))
    pivots = find_pivots(residuals, len(features), n_components, seed, progress)
    blind = metric == "cosine" and not len(pivots)
    if blind and len(find_pivots(EuclideanResiduals(chunks), len(features), 1, seed)):
        raise ValueError(
            "All rows point the same way, and the cosine distance ignores their lengths, "
            "so there is no distance to keep. Use the Euclidean or Manhattan metric."
        )
    rows = pivots.ravel()
    values = [part.values for part in distance.embed(features.rows(rows)).parts]
    between = np.array(residuals.between)
    return PivotFastMap(distance, metric, pivots, values, residuals.coordinates[:, rows], between)


def map_matrix(
    matrix: Floats, n_components: int, seed: int | None = 0, progress: Progress = silent
) -> tuple[Floats, Ints]:
    """Run FastMap on a matrix of distances, of which it reads three rows a component.

    Returns
    -------
    coordinates : ndarray of shape (rows, components)
    pivots : ndarray of shape (components, 2)
    """
    unit = float(matrix[0].max()) or 1.0
    residuals = MetricResiduals(lambda row: matrix[row] / unit, len(matrix))
    pivots = find_pivots(residuals, len(matrix), n_components, seed, progress)
    return residuals.coordinates.T * unit, pivots


def distance_kept(
    distances_to: Callable[[int], Floats], coordinates: Floats, progress: Progress = silent
) -> Floats:
    """Estimate the share of distance that the first 1, 2, ... components keep.

    It is 1 - Σ|d - d'| / Σd over the pairs between all rows and 32 random ones, where
    d' is the distance between coordinates. A Euclidean d' never exceeds d, so there it is Σd'/Σd.

    Parameters
    ----------
    distances_to : callable
        Gives the distances from all rows to the row with the given index.
    coordinates : ndarray of shape (rows, components)
        The rows' coordinates.
    progress : callable
        Progress callback.

    Returns
    -------
    ndarray of shape (components,)
    """
    unit = float(abs(coordinates).max(initial=0)) or 1.0
    coordinates = coordinates / unit
    total, lost = 0.0, np.zeros(coordinates.shape[1])
    for done, row in enumerate(random_sample(len(coordinates), _ANCHORS)):
        progress(done / _ANCHORS)
        true = distances_to(row) / unit
        mapped = np.sqrt(np.cumsum((coordinates - coordinates[row]) ** 2, axis=1))
        total += true.sum()
        lost += abs(true[:, None] - mapped).sum(axis=0)
    return np.clip(1 - lost / (total or 1.0), 0, 1)


def euclidean(distance: PlainDistance, points: Points, one: Points) -> Floats:
    """Return the mixed-type distances from the points to a single point."""
    squared = points.norms() - 2 * points.dot(one.vector(0)) + one.norms()
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def manhattan(distance: PlainDistance, points: Points, one: Points) -> Floats:
    """Return the summed absolute differences between the points and a single point."""
    full, *others = (part.values for part in points.parts)
    distances: Floats = abs(full - one.parts[0].values) @ distance.full.scale
    for values in others:
        distances += _sparse_manhattan(distance, values, dense(one.parts[1].values)[0])
    return distances


def _sparse_manhattan(distance: PlainDistance, values: Sparse, pivot: Floats) -> Floats:
    """Return the part of `manhattan` that comes from categories and mostly zero columns."""
    categories, n_thin = distance.categories, len(distance.thin.columns)
    owner, first, missing = categories.owner, categories.offsets[:-1], categories.offsets[1:] - 1
    token = first.copy()
    marked = np.flatnonzero(pivot[n_thin:])
    token[owner[marked]] = marked
    # A missing category differs from a value by the chance that it is another one.
    cost = np.where((token == missing)[owner], 1 - categories.frequency, 1.0)
    cost[missing] = 1 - categories.frequency[token]
    cost[token] = 0
    cost *= categories.scale[owner]

    # Start from a row of zeros and first values; each stored cell replaces one term.
    start = abs(pivot[:n_thin]) @ distance.thin.scale + cost[first].sum()
    terms = values.copy()
    is_number, at = terms.indices < n_thin, pivot[terms.indices]
    terms.data = np.where(is_number, abs(terms.data - at) - abs(at), 1.0)
    rest = start + terms @ np.concatenate([distance.thin.scale, cost - cost[first][owner]])
    return np.where(rest > _NOISE * start, rest, 0)


def cosine(distance: PlainDistance, points: Points, one: Points) -> Floats:
    """Return 1 - cos of the angles between the points and a single point.

    A row of zeros is at distance 1 from every row but another such one.
    """
    origin, signs = distance.origin, points.signs
    pivot = one.vector(0) + origin
    products = points.dot(np.array([pivot, origin]))
    squared = points.norms() + 2 * products[:, 1] + origin**2 @ signs
    length, pivot_length = np.sqrt(np.maximum(squared, 0)), np.sqrt(abs(pivot**2 @ signs))
    if pivot_length == 0:
        return np.asarray(length > 0, dtype=float)
    along = (products[:, 0] + (origin * pivot) @ signs) / pivot_length
    distances = 1 - along / np.where(length > 0, length, np.inf)
    return np.where(distances > _NOISE, distances, 0.0)


METRICS: dict[str, Callable[[PlainDistance, Points, Points], Floats]] = {
    "euclidean": euclidean,
    "manhattan": manhattan,
    "cosine": cosine,
}
