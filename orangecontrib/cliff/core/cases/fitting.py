"""Choose the cases and fit their costs."""

from dataclasses import replace

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.cases.basis import Basis
from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.cases.descent import Weights, descend
from orangecontrib.cliff.core.cases.losses import ClassLoss, Loss, NumberLoss
from orangecontrib.cliff.core.cases.mixture import CaseMixture, softmax
from orangecontrib.cliff.core.cases.tabulating import tabulate
from orangecontrib.cliff.core.copies import distinct_rows
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.ranking import best_first, rank_ranges
from orangecontrib.cliff.core.work import Progress, one_blas_thread, silent, stage

_ROUNDS, _STEPS, _STEPS_ROWS = 4, 150, 2500
# The costs are learned from this many rows at most, and the cases are chosen among this many.
_FITTED_ROWS, _CANDIDATES = 200_000, 4000
# A sample keeps this many rows of each class, if it has them.
_PER_CLASS = 50
# Fewer rows than this count for more, or the penalties would leave nothing to learn.
_TINY = 150
# Wider tables keep the features that SBBR ranks best.
_FEATURES = 400
# A case goes if the loss grows by less than this without it, or few rows belong to it most.
_WORTH, _WORTH_SHARE, _LEAST_SHARE = 3.0, 0.0005, 0.01
# But a small group stays if it is worth so many times as much, and has so many rows.
_SMALL_WORTH, _FEWEST_ROWS = 8, 10


@one_blas_thread()
def fit_mixture(
    features: Features,
    target: Labels | NumericTarget,
    count: int | str = "auto",
    progress: Progress = silent,
) -> tuple[Ints, CaseMixture]:
    """Fit a case model. The order of the rows and of the classes changes nothing.

    Parameters
    ----------
    features, target
        The training rows, all with a known target and a positive weight.
    count : int or "auto"
        The most cases to keep.
    progress : callable
        Takes the share done.

    Returns
    -------
    rows : ndarray
        The cases' rows.
    mixture : CaseMixture
        The model.
    """
    limit = _limit(count, target)
    rows, evidence, owners, counts = distinct_rows(features, target)
    if isinstance(target, NumericTarget):
        is_kept = ~is_code(features, target.y)[rows]
        rows, evidence = rows[is_kept], evidence[is_kept]
    strata = np.zeros(len(rows), dtype=np.intp)
    if isinstance(target, Labels):
        classes = target.y[rows][np.sort(np.unique(target.y[rows], return_index=True)[1])]
        numbers = np.zeros(target.n_classes, dtype=np.intp)
        numbers[classes] = np.arange(len(classes))
        strata = numbers[target.y[rows]]
    kept, evidence = _sample(strata, evidence, _FITTED_ROWS)
    rows, strata = rows[kept], strata[kept]
    evidence *= np.sqrt(max(_TINY / evidence.sum(), 1))
    loss = ClassLoss(strata, evidence) if isinstance(target, Labels) else NumberLoss(target.y[rows])
    progress(0.02)
    columns = _screened(
        features, target, rows[: 5 * _CANDIDATES], strata, stage(progress, 0.02, 0.05)
    )
    basis = Basis(features, rows, columns, counts[owners[rows]])
    search = _Search(basis, loss, *_sample(strata, evidence, _CANDIDATES))
    weights = search.run(evidence, limit, stage(progress, 0.05, 0.98))
    cases = rows[weights.rows]
    if isinstance(loss, ClassLoss) and isinstance(target, Labels):
        outcomes = np.zeros((len(cases), target.n_classes))
        outcomes[:, classes] = loss.outcomes(strata[weights.rows])
    else:
        outcomes = target.y[cases].astype(float)
    tables, biases, shares = tabulate(weights, basis, columns, search.centred, search.evidence)
    return cases, CaseMixture(features.rows(cases), tables, biases, outcomes, shares)


def _limit(count: int | str, target: Labels | NumericTarget) -> int | None:
    if isinstance(count, str):
        return None
    if isinstance(target, Labels) and count < (needed := np.count_nonzero(target.sizes)):
        raise ValueError(
            f"Each of the {needed} classes needs a case, but the count is at most {count}. "
            f"Allow at least {needed} cases, or choose auto."
        )
    return count


def _sample(strata: Ints, evidence: Floats, size: int) -> tuple[Ints, Floats]:
    """Return the first rows and some of each class, weighted so that each class keeps its total."""
    kept = np.flatnonzero((np.arange(len(strata)) < size) | (occurrence(strata) < _PER_CLASS))
    factors = np.bincount(strata, evidence) / np.bincount(strata[kept], evidence[kept])
    return kept, evidence[kept] * factors[strata[kept]]


def _screened(
    features: Features, target: Labels | NumericTarget, rows: Ints, strata: Ints, progress: Progress
) -> Ints:
    """Return the features that take part."""
    if features.width <= _FEATURES:
        return np.arange(features.width)
    groups = strata[: len(rows)]
    if isinstance(target, NumericTarget):
        quartiles = np.quantile(target.y[rows], [0.25, 0.5, 0.75], method="nearest")
        groups = np.searchsorted(quartiles, target.y[rows])
    ranking = rank_ranges(features.rows(rows), Labels(groups, int(groups.max()) + 1), 4, progress)
    return np.sort(best_first(ranking.gains())[:_FEATURES])


class _Search:
    """Alternates between fitting the costs, and dropping and moving the cases.

    The cases are chosen among the given rows, which stand for all by their evidence.
    """

    def __init__(self, basis: Basis, loss: Loss, rows: Ints, evidence: Floats) -> None:
        self.basis, self.loss, self.rows, self.evidence = basis, loss, rows, evidence
        self.centred = basis.centred(rows)

    def run(self, evidence: Floats, limit: int | None, progress: Progress) -> Weights:
        """Return the fitted weights."""
        basis, loss, size = self.basis, self.loss, min(evidence.sum(), _FITTED_ROWS) / _STEPS_ROWS
        steps = max(int(_STEPS * size ** (0.2 if size > 1 else 0.35)), 40)
        weights = self._seeded(limit or 0)
        for done in range(_ROUNDS - 1):
            report = stage(progress, done / (_ROUNDS + 1), (done + 1) / (_ROUNDS + 1))
            weights = descend(weights, basis, loss, evidence, steps, True, report)
            if isinstance(loss, NumberLoss):
                loss.set_noise(loss.errors(self._memberships(weights), weights.values, self.rows))
            # The limit is reached in steps, so that the other cases can take over.
            most = limit and limit + (len(weights.rows) - limit) * (_ROUNDS - 2 - done) // _ROUNDS
            weights = self._moved(self._pruned(weights, most))
        report = stage(progress, (_ROUNDS - 1) / (_ROUNDS + 1), 0.95)
        weights = descend(weights, basis, loss, evidence, 2 * steps, False, report)
        while len((fewer := self._pruned(weights, limit, worth=False)).rows) < len(weights.rows):
            weights = descend(
                fewer, basis, loss, evidence, steps, False, stage(progress, 0.95, 0.95)
            )
        return weights

    def _seeded(self, at_least: int) -> Weights:
        basis, loss = self.basis, self.loss
        relevance = loss.relevance(basis, self.centred, self.rows)
        relevance = np.sqrt(relevance / max(relevance.max(), 1e-12) + 0.02).astype(np.float32)
        points = (self.centred * (relevance[basis.feature, None] * np.sqrt(basis.unit / 2))).T
        total = self.evidence.sum()
        # Many rows can support more cases.
        at_least = max(at_least, min(int(total**0.3), 28))
        rows = self.rows[loss.seeds(points, self.rows, total, at_least)]
        shared = 0.7 * relevance * min(1, 3 / float(np.linalg.norm(relevance)))
        signs, biases = basis.signs(rows), np.zeros(len(rows), dtype=np.float32)
        return Weights(rows, loss.y[rows], biases, signs, shared, np.zeros_like(signs))

    def _memberships(self, weights: Weights) -> Floats:
        return softmax(weights.scores(self.basis, self.centred), axis=0)

    def _pruned(self, weights: Weights, most: int | None, worth: bool = True) -> Weights:
        """Drop cases one at a time, always the one that is missed least."""
        scores, total = weights.scores(self.basis, self.centred), self.evidence.sum()
        kept = np.arange(len(scores))
        while len(kept) > 1:
            values, is_over = weights.values[kept], len(kept) > (most or len(kept))
            spare = ~self.loss.needed(values, is_over)
            if not spare.any():
                break
            memberships = softmax(scores[kept], axis=0)
            missed = self.loss.increases(memberships, values, self.rows) @ self.evidence
            held = np.bincount(memberships.argmax(axis=0), self.evidence, len(kept))
            if not is_over:
                value = missed / max(_WORTH, _WORTH_SHARE * total)
                is_small = held < _LEAST_SHARE * total * min(1, 25 / len(kept))
                is_small &= (value < _SMALL_WORTH) | (held < _FEWEST_ROWS)
                spare &= is_small | (worth & (value < 1))
                if not spare.any():
                    break
            kept = np.delete(kept, np.where(spare, missed, np.inf).argmin())
        return weights.of_cases(kept)

    def _moved(self, weights: Weights) -> Weights:
        """Move each case to the real row that is most typical of the rows that it claims."""
        basis, memberships = self.basis, self._memberships(weights)
        claims = self.loss.claims(memberships, weights.values, self.rows) * self.evidence
        claims = (claims / claims.sum(axis=1, keepdims=True)).astype(np.float32)
        means, sizes = self.centred @ claims.T + basis.means, abs(weights.slopes(basis))
        # The first term is a row's mean weighted distance to the claimed rows, up to a constant.
        oddness = ((1 - 2 * means) * sizes).T @ self.centred - 0.5 * np.log(memberships + 1e-9)
        oddness = oddness + self.loss.mismatch(weights.values, self.rows)
        # A case can have no costs for a feature that it lacks.
        oddness += 3 * basis.by_feature(sizes).T @ np.isnan(basis.places[:, self.rows])
        rows = self.rows[oddness.argmin(axis=1)]
        moved = replace(weights, rows=rows, values=self.loss.y[rows], signs=basis.signs(rows))
        return moved.of_cases(np.sort(np.unique(rows, return_index=True)[1]))
