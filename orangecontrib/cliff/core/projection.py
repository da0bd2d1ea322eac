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
from orangecontrib.cliff.core.work import Progress, map_threads, silent, stage

# The distance kept is estimated between this many anchors and a sample of this many rows.
_ANCHORS = 32
_SAMPLE_ROWS = 2000
# This many differences between pivots are named, out of the largest few.
_MOST = 3
_CANDIDATES = 200

# Rows this close to the farthest one tie with it, so rounding does not pick the pivot.
_TIE = 1e-9
# A squared distance below this share of the first pivots' is rounding error.
_EXHAUSTED = 1e-13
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
                _left_over(
                    METRICS[self.metric](self.distance, points, pivots[pivot : pivot + 1]),
                    placed[:done],
                    self.pivot_coordinates[:done, pivot],
                )
                for pivot in (2 * done, 2 * done + 1)
            )
            placed[done] = _along_line(from_a, from_b, between)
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
        lines = _EuclideanResiduals(chunks)
        pivots = _find_pivots(lines, len(features), n_components, seed, progress)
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

    residuals = _MetricResiduals(distances_to, len(features))
    pivots = _find_pivots(residuals, len(features), n_components, seed, progress)
    blind = metric == "cosine" and not len(pivots)
    if blind and len(_find_pivots(_EuclideanResiduals(chunks), len(features), 1, seed)):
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
    residuals = _MetricResiduals(lambda row: matrix[row] / unit, len(matrix))
    pivots = _find_pivots(residuals, len(matrix), n_components, seed, progress)
    return residuals.coordinates.T * unit, pivots


def plane(points: Points) -> Floats:
    """Return the points' places on the first two components, whose pivots come from a sample."""
    sample = points[random_sample(len(points), _SAMPLE_ROWS)]
    lines = _EuclideanResiduals([sample])
    _find_pivots(lines, len(sample), 2, seed=0)
    places = np.zeros((len(points), 2))
    places[:, : len(lines.axes)] = points.dot(lines.axes)
    return places


def _find_pivots(
    residuals: _MetricResiduals | _EuclideanResiduals,
    n_rows: int,
    n_components: int,
    seed: int | None,
    progress: Progress = silent,
) -> Ints:
    """Find each component's two pivots, stopping early when no distance is left.

    The `residuals` are the distances between training rows, less the components found so far.

    Returns
    -------
    ndarray of shape (components, 2)
        Row indices. It is empty if all rows are identical.
    """
    random = np.random.default_rng(seed)
    pivots: list[tuple[int, int]] = []
    first = 0.0
    while len(pivots) < n_components:
        progress(len(pivots) / n_components)
        a = residuals.farthest(int(random.integers(n_rows)))
        b = residuals.farthest(a)
        squared = residuals.squared(a, b)
        first = first or squared
        if squared <= _EXHAUSTED * first:
            break
        residuals.remove(a, b)
        pivots.append((a, b))
    return np.array(pivots, dtype=np.intp).reshape(-1, 2)


def _left_over(distances: Floats, coordinates: Floats, pivot: Floats) -> Floats:
    """Return the squared distances to a pivot that the coordinates (components, rows) leave."""
    gaps = coordinates - pivot[:, None]
    return np.asarray(np.maximum(distances**2 - np.einsum("ij,ij->j", gaps, gaps), 0))


def _along_line(from_a: Floats, from_b: Floats, between: float) -> Floats:
    """Place rows on the line from a to b by the law of cosines; all arguments are squared."""
    return np.asarray((from_a + between - from_b) / (2 * np.sqrt(between)))


class _MetricResiduals:
    """Residuals of any distance, exactly as published.

    Parameters
    ----------
    distances_to : callable
        Gives the distances from all rows to the row with the given index.
    n_rows : int
        The number of rows.

    Attributes
    ----------
    coordinates : ndarray of shape (components, rows)
        The components removed so far.
    between : list of float
        Each component's squared distance between its pivots.
    """

    def __init__(self, distances_to: Callable[[int], Floats], n_rows: int) -> None:
        self._distances_to = distances_to
        self._last: tuple[int, Floats] | None = None
        self.coordinates: Floats = np.zeros((0, n_rows))
        self.between: list[float] = []

    def _from(self, row: int) -> Floats:
        if self._last is None or self._last[0] != row:
            pivot = self.coordinates[:, row]
            self._last = row, _left_over(self._distances_to(row), self.coordinates, pivot)
        return self._last[1]

    def farthest(self, row: int) -> int:
        """Return the first of the rows that are farthest from a row."""
        squared = self._from(row)
        return int(np.argmax(squared >= squared.max() * (1 - _TIE)))

    def squared(self, a: int, b: int) -> float:
        """Return the squared distance left between two rows."""
        return float(self._from(a)[b])

    def remove(self, a: int, b: int) -> None:
        """Take out the component along the line from a to b."""
        self.between.append(self.squared(a, b))
        component = _along_line(self._from(a), self._from(b), self.between[-1])
        self.coordinates = np.vstack([self.coordinates, component])
        self._last = None


class _EuclideanResiduals:
    """Residuals of the Euclidean distance, for which each component is an orthogonal axis.

    It gives what `_MetricResiduals` would, but keeps no coordinates, only each row's remaining
    squared distance from the centre. By the triangle inequality, that rules most rows out of a
    search.

    Parameters
    ----------
    chunks : list of Points
        The rows, in consecutive chunks.

    Attributes
    ----------
    axes : ndarray of shape (components, dimensions)
        The unit vectors removed so far.
    """

    def __init__(self, chunks: list[Points]) -> None:
        self._chunks = chunks
        self._starts = np.cumsum([0] + [len(chunk) for chunk in chunks])
        self._signs = chunks[0].signs
        heads = [chunk[:64] for chunk in chunks]
        centre = sum(head.combine(np.ones(len(head))) for head in heads) / sum(map(len, heads))
        self._centre: Floats = np.asarray(centre)
        offset = self._centre**2 @ self._signs
        self._norms = map_threads(
            lambda chunk: chunk.norms() - 2 * chunk.dot(self._centre) + offset, chunks
        )
        self.axes: Floats = np.zeros((0, len(self._signs)))
        self._n_removed = 0

    def vector(self, row: int) -> Floats:
        """Return a row as a vector."""
        chunk = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self._chunks[chunk].vector(row - self._starts[chunk])

    def _reject(self, vector: Floats) -> Floats:
        # The second round takes out what rounding left of the axes in the first.
        for _ in range(2):
            vector = vector - self.axes @ (vector * self._signs) @ self.axes
        return vector

    def farthest(self, row: int) -> int:
        """Return the first of the rows that are farthest from a row."""
        if self._n_removed < len(self.axes):
            self._shorten()
        pivot = self._reject(self.vector(row) - self._centre)
        own = abs(pivot**2 @ self._signs)
        offset = own + 2 * (pivot * self._centre) @ self._signs
        best, winner = 0.0, 0
        for start, chunk, norms in zip(self._starts, self._chunks, self._norms, strict=False):
            reach = np.sqrt(best) - np.sqrt(own)
            [rows] = (norms >= (reach**2 if reach > 0 else -np.inf)).nonzero()
            if not len(rows):
                continue
            few = 4 * len(rows) < len(chunk)
            products = chunk[rows].dot(pivot) if few else chunk.dot(pivot)[rows]
            squared = norms[rows] - 2 * products + offset
            top = squared.max()
            if top > best * (1 + _TIE):
                best, winner = top, start + rows[np.argmax(squared >= top * (1 - _TIE))]
        return int(winner)

    def squared(self, a: int, b: int) -> float:
        """Return the squared distance left between two rows."""
        return float(self._reject(self.vector(b) - self.vector(a)) ** 2 @ self._signs)

    def remove(self, a: int, b: int) -> None:
        """Take out the component along the line from a to b."""
        line = self._reject(self.vector(b) - self.vector(a))
        axis = line / np.sqrt(line**2 @ self._signs)
        self.axes = np.vstack([self.axes, axis])

    def _shorten(self) -> None:
        """Take the latest axis out of the rows' norms. After the last one nobody needs that."""
        axis, self._n_removed = self.axes[-1], len(self.axes)
        zero = (axis * self._centre) @ self._signs

        def shorten(index: int) -> None:
            along = self._chunks[index].dot(axis)
            along -= zero
            self._norms[index] -= np.square(along, out=along)

        map_threads(shorten, range(len(self._chunks)))


def pivot_differences(
    features: Features, pivots: Ints, coordinates: Floats, normalize: bool
) -> list[Ints]:
    """Return, for each component, up to three features with the largest differences.

    Differences are those of the plain distance, between known values. All categories that differ
    tie there, so the one goes first whose two values lie furthest apart along the component.
    """
    distance = fit_plain_distance(features, normalize)
    rows = random_sample(len(features), _SAMPLE_ROWS)
    sample, found = features.rows(rows), []
    for pair, along in zip(pivots, coordinates[rows].T, strict=True):
        a, b = ends = dense(features.x[pair])
        parts = dense(distance.parts(features.rows(pair[:1]), features.rows(pair[1:])))[0]
        differing = np.flatnonzero(np.isfinite(ends).all(axis=0) & (a != b))
        best = differing[np.argsort(-parts[differing], kind="stable")[:_CANDIDATES]]
        values = dense(sample.x[:, best])
        has_a, has_b = (
            has / np.maximum(has.sum(axis=0), 1) for has in values == ends[:, None, best]
        )
        apart = np.nan_to_num(along) @ (has_b - has_a)
        found.append(best[np.lexsort((-apart, -parts[best].astype(np.float32)))[:_MOST]])
    return found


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
