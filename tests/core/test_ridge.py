"""The leave-one-out shortcut gives what refitting without each row gives."""

from itertools import product

import numpy as np
import pytest

from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.points import DistancesTo
from orangecontrib.cliff.core.distances.scaling import fit_robust_distance
from orangecontrib.cliff.core.explaining.label_issues import ridge_shares
from orangecontrib.cliff.core.work import silent


def points_of(x):
    features = Features(x, np.zeros(x.shape[1], dtype=int))
    return fit_robust_distance(features, silent).embed(features)


def refitted(kernel, targets, weights, penalty, row):
    """Solve the dual problem, with an intercept that has no penalty."""
    rest = np.arange(len(kernel)) != row
    system = np.pad(
        kernel[rest][:, rest] + np.diag(penalty / weights[rest]), (0, 1), constant_values=1
    )
    system[-1, -1] = 0
    return np.append(kernel[row, rest], 1) @ np.linalg.solve(
        system, np.pad(targets[rest], ((0, 1), (0, 0)))
    )


@pytest.mark.parametrize("weights", [np.ones(40), np.linspace(0.2, 1.8, 40)])
def test_each_row_gets_the_prediction_of_a_fit_without_it(weights):
    y = np.arange(40) % 3
    points = points_of(np.random.default_rng(0).normal(size=(40, 6)) + y[:, None])
    squared, targets = DistancesTo(points).squared(points).astype(float), np.eye(3)[y]
    kernels = [np.exp(-gamma * squared / squared.mean()) for gamma in (0.5, 2)]
    trials = [
        np.array([refitted(kernel, targets, weights, penalty, row) for row in range(40)])
        for kernel, penalty in product(kernels, (0.03, 0.1, 0.3, 1, 3, 10))
    ]
    best = min(trials, key=lambda each: weights @ ((each - targets) ** 2).sum(axis=1)).clip(0)
    found = ridge_shares(points, Labels(y, 3, 7 * weights))
    np.testing.assert_allclose(found, best / best.sum(axis=1, keepdims=True), atol=1e-4)


def test_identical_rows_get_the_shares_of_the_others():
    found = ridge_shares(points_of(np.ones((5, 2))), Labels(np.array([0, 0, 0, 1, 1]), 2))
    np.testing.assert_allclose(found[:, 0], [2 / 4] * 3 + [3 / 4] * 2, atol=1e-6)
