"""Turn fitted weights into tables of costs."""

from dataclasses import replace

import numpy as np

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.basis import Basis
from orangecontrib.cliff.core.cases.costs import CostTable
from orangecontrib.cliff.core.cases.descent import Weights
from orangecontrib.cliff.core.cases.mixture import softmax

# A case's costs for a feature are dropped if none is above this, which changes odds by 3 %.
_LEAST_COST = 0.03
_ROWS = 1000


def tabulate(
    weights: Weights, basis: Basis, columns: Ints, centred: Floats, evidence: Floats
) -> tuple[list[CostTable], Floats, Floats]:
    """Return the tables of the features in use, the cases' biases, and their shares.

    Parameters
    ----------
    weights, basis
        The fitted model.
    columns : ndarray
        The basis's features, as indices into the table.
    centred, evidence : ndarray
        The centred columns of a sample of the rows, and those rows' weights.
    """
    slopes = weights.slopes(basis).astype(float)
    # What all cases charge for a column does not tell them apart.
    slopes -= slopes.min(axis=1, keepdims=True).clip(0) + slopes.max(axis=1, keepdims=True).clip(
        None, 0
    )
    slopes *= (basis.by_feature(abs(slopes)) > _LEAST_COST)[basis.feature]
    # A column whose cost falls is charged for what it lacks of 1.
    charged = basis.means * slopes - slopes.clip(None, 0)
    biases = weights.biases + charged.sum(axis=0)
    scores = (weights.biases[:, None] - slopes.T.astype(np.float32) @ centred).astype(float)
    shares = softmax(scores, axis=0) @ evidence / evidence.sum()
    is_gap = np.arange(len(slopes)) >= basis.gaps.start
    tables, total = [], 0.0
    for at in np.flatnonzero(basis.by_feature(abs(slopes)).any(axis=1)):
        scale, own = basis.scales[at], basis.feature == at
        steps, gap = slopes[own & ~is_gap], slopes[own & is_gap].sum(axis=0)
        if scale.levels is None:
            rising, falling, zero = steps.clip(0), (-steps).clip(0), np.zeros_like(gap)
            costs = np.vstack([zero, rising.cumsum(axis=0)])
            costs += np.vstack([falling[::-1].cumsum(axis=0)[::-1], zero])
        else:
            costs = steps[scale.levels]
        missing = charged[own & ~is_gap].sum(axis=0) + gap.clip(0)
        part = slopes[own & ~is_gap].T @ centred[own & ~is_gap, :_ROWS]
        if not (own & is_gap).any():
            missing = missing + _offsets(scores[:, :_ROWS], part, evidence[:_ROWS])
            missing -= min(missing.min(), 0)
        # A gap hides what the values tell, but not what being a gap tells.
        importance = _effect(scores, part, evidence)
        total += importance + _effect(
            scores, np.outer(gap, centred[own & is_gap, :_ROWS].sum(axis=0)), evidence
        )
        is_categorical, costs = scale.levels is not None, costs + (-gap).clip(0)
        tables.append(
            CostTable(int(columns[at]), is_categorical, scale.points, costs, missing, importance)
        )
    tables = [replace(table, importance=table.importance / total) for table in tables]
    return tables, biases - biases.mean(), shares


def _effect(scores: Floats, part: Floats, evidence: Floats) -> float:
    """Return how much the memberships change when a part of the scores is hidden."""
    change = softmax(scores[:, :_ROWS] + part, axis=0) - softmax(scores[:, :_ROWS], axis=0)
    return float(abs(change).sum(axis=0) @ evidence[:_ROWS]) + 1e-9


def _offsets(scores: Floats, part: Floats, evidence: Floats) -> Floats:
    """Return the costs that keep each case's share as it is when a feature's part is hidden."""
    wanted, offsets = softmax(scores, axis=0) @ evidence, np.zeros(len(scores))
    hidden = softmax(scores + part, axis=0)
    for _ in range(20):
        factors = np.exp(-offsets)
        found = factors * (hidden @ (evidence / (factors @ hidden)))
        offsets += np.log((found + 1e-9) / (wanted + 1e-9))
    return offsets
