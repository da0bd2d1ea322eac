"""Distances from which a row's blank values are left out, so that its other features decide."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import chdtri

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Bools, Floats, Ints, Matrix, dense, slices
from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.learned import Distance, as_learned
from orangecontrib.cliff.core.distances.points import Between, DistancesTo

# Being blank tells the class if the chi-squared test has this level, and this much for each row.
_LEVEL, _EFFECT = 1e-3, 0.05


def _missing(features: Features) -> tuple[Ints, Ints]:
    """Return the row and the column of each missing value."""
    found = []
    for tile in features.storage.tiles():
        cells = features.storage.cells(*tile)
        is_missing = ~np.isfinite(cells.values)
        found.append([np.broadcast_to(each, is_missing.shape)[is_missing] for each in cells[:2]])
    row, column = np.hstack(found)
    return row, column


def telling_blanks(features: Features, labels: Labels) -> Bools:
    """Tell in which features a blank says much about the class, and so is a value of its own."""
    n_rows, sizes, (row, column) = len(features), labels.sizes[labels.sizes > 0], _missing(features)
    shape = labels.n_classes, features.width
    counts = sp.csr_matrix((np.ones(len(row)), (labels.y[row], column)), shape)
    share = np.ones(labels.n_classes) @ counts / n_rows
    spread = (1 / sizes) @ counts[labels.sizes > 0].power(2) - n_rows * share**2
    least = max(chdtri(max(len(sizes) - 1, 1), _LEVEL), _EFFECT * n_rows)
    return np.asarray((share > 0) & (share < 1) & (spread > least * share * (1 - share)))


def filled(features: Features, blank: Bools, donors: Features, donor_of: Ints) -> Features:
    """Give each row's marked cells the values of its donor."""
    if not blank.any():
        return features
    x = features.x.tolil() if sp.issparse(features.x) else features.x.copy()
    row, column = blank.nonzero()
    x[row, column] = np.ravel(donors.x[donor_of[row], column])
    return Features(features.storage.stored_alike(x), features.n_values)


class DistancesToPrototypes:
    """Measures from rows to prototypes, as if a blank cell had each prototype's own value.

    The blanks are filled from the first prototype, and what that adds is taken out again.
    """

    def __init__(self, distance: Distance, prototypes: Features) -> None:
        self._distance, self._prototypes = as_learned(distance), prototypes
        self.points = self._distance.embed(prototypes)
        self._to_points = DistancesTo(self.points)

    def blank_cells(self, features: Features, telling: Bools | None) -> Bools:
        """Mark the blanks that tell nothing, and unseen values. Without `telling`, mark none."""
        blank = np.zeros(features.x.shape, dtype=bool)
        if telling is None or not len(features):
            return blank
        blank[_missing(features)] = True
        # In a row with no values at all, no blank tells anything.
        blank[np.ix_(~blank.all(axis=1), telling)] = False
        categories = self._distance.separate.categories
        codes = features.storage.dense_columns(categories.columns)
        n_values = np.diff(categories.offsets) - 1
        tokens = np.where((codes >= 0) & (codes < n_values), codes, n_values).astype(np.intp)
        is_unseen = categories.frequency[categories.offsets[:-1] + tokens] == 0
        blank[:, categories.columns] |= is_unseen & np.isfinite(codes)
        return blank

    @cached_property
    def _from_first(self) -> tuple[Matrix, Floats]:
        """Each feature's part in the distances from the first prototype, and the mixed steps."""
        distance, prototypes = self._distance, self._prototypes
        first = prototypes.rows(np.zeros(len(prototypes), dtype=np.intp))
        # A feature's part in the components counts twice, as it does in (a + b)².
        parts = 2 * distance.parts(prototypes, first) - distance.separate.parts(prototypes, first)
        values = distance.mixed_values(self.points)
        return parts, values - values[0]

    def measure(self, features: Features, blank: Bools) -> tuple[Floats, Between]:
        """Return the scale of each row's rounding errors, and the rows' squared distances."""
        distance, firsts = self._distance, np.zeros(len(features), dtype=np.intp)
        points = distance.embed(filled(features, blank, self._prototypes, firsts))
        between = self._to_points.between(points)
        if not blank.any():
            return points.norms(), between
        (parts, steps), (_, owner, projection) = self._from_first, distance.mixed
        own_steps = distance.mixed_values(points) - distance.mixed_values(self.points[:1])
        pulls = 2 * own_steps @ projection @ projection.T

        def squared(rows: Ints, among: Ints | slice) -> Floats:
            found, gaps = between(rows, among), blank[rows]
            is_hit = np.asarray(gaps.any(axis=0))
            if not is_hit.any():
                return found
            hit, used = gaps[:, is_hit], is_hit[owner]
            taken, mixing = steps[among].T[used], projection[used].T
            is_blank = gaps[:, owner[used]]
            found -= hit @ dense(parts[among][:, is_hit]).T
            found += (pulls[rows][:, used] * is_blank) @ taken
            # The last term depends only on which cells are blank, which many rows have in common.
            _, first, pattern = np.unique(np.packbits(hit, axis=1), True, True, axis=0)
            lengths = np.empty((len(first), found.shape[1]))
            for at in slices(len(first), CHUNK_CELLS // 64 // max(taken.shape)):
                few = is_blank[first[at]].any(axis=0)
                moves = (is_blank[first[at], None] * mixing)[..., few] @ taken[few]
                lengths[at] = np.einsum("ijk,ijk->ik", moves, moves)
            return np.add(found, lengths[pattern.ravel()], out=found)

        return points.norms() + blank.any(axis=1) * self.points.norms().max(), squared
