"""FastMap's pivots: the search for them, and the features in which they differ."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, dense, random_sample
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.work import Progress, map_threads, silent

# Rows this close to the farthest one tie with it, so rounding does not pick the pivot.
_TIE = 1e-9
# A squared distance below this share of the first pivots' is rounding error.
_EXHAUSTED = 1e-13

# This many differences are named, out of the largest few, by a sample of the rows.
_MOST = 3
_CANDIDATES = 200
_SAMPLE_ROWS = 2000


def find_pivots(
    residuals: MetricResiduals | EuclideanResiduals,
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


def left_over(distances: Floats, coordinates: Floats, pivot: Floats) -> Floats:
    """Return the squared distances to a pivot that the coordinates (components, rows) leave."""
    gaps = coordinates - pivot[:, None]
    return np.asarray(np.maximum(distances**2 - np.einsum("ij,ij->j", gaps, gaps), 0))


def along_line(from_a: Floats, from_b: Floats, between: float) -> Floats:
    """Place rows on the line from a to b by the law of cosines; all arguments are squared."""
    return np.asarray((from_a + between - from_b) / (2 * np.sqrt(between)))


class MetricResiduals:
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
            self._last = row, left_over(self._distances_to(row), self.coordinates, pivot)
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
        component = along_line(self._from(a), self._from(b), self.between[-1])
        self.coordinates = np.vstack([self.coordinates, component])
        self._last = None


class EuclideanResiduals:
    """Residuals of the Euclidean distance, for which each component is an orthogonal axis.

    It gives what `MetricResiduals` would, but keeps no coordinates, only each row's remaining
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
