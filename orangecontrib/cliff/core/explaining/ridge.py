"""Kernel ridge regression on the classes, which predicts each row without its own label."""

from collections.abc import Iterator

import numpy as np

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.dataset import Labels, relative_weights
from orangecontrib.cliff.core.distances.points import DistancesTo, Points
from orangecontrib.cliff.core.work import one_blas_thread

# The kernel is approximated from this many rows, by Nyström's method.
_LANDMARKS = 256
# The Gaussian kernel's factors, over the mean squared distance, and the penalties to choose from.
_GAMMAS, _PENALTIES = (0.5, 2.0), (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


@one_blas_thread()
def ridge_shares(points: Points, labels: Labels) -> Floats:
    """Return each row's class probabilities by the other rows, which must be in random order.

    The kernel and the penalty are those with the least leave-one-out error.
    """
    squared = DistancesTo(points[:_LANDMARKS]).squared(points).clip(0).astype(float)
    squared /= squared.mean() or 1
    targets, weights = np.eye(labels.n_classes)[labels.y], relative_weights(labels)
    errors = (
        each
        for gamma in _GAMMAS
        for each in _leave_one_out(np.exp(-gamma * squared), targets, weights / weights.mean())
    )
    shares = (targets - min(errors, key=lambda each: weights @ (each**2).sum(axis=1))).clip(1e-9)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _leave_one_out(kernel: Floats, targets: Floats, weights: Floats) -> Iterator[Floats]:
    """Yield the errors for each penalty. They follow from one fit's residuals and leverages."""
    values, vectors = np.linalg.eigh(kernel[: kernel.shape[1]])
    is_kept = values > 1e-6 * values[-1]
    x = kernel @ (vectors[:, is_kept] / np.sqrt(values[is_kept]))
    x, y = (each - np.average(each, axis=0, weights=weights) for each in (x, targets))
    # Along the principal axes, each coefficient is found on its own.
    variances, axes = np.linalg.eigh(x.T * weights @ x)
    x = x @ axes
    squares, products = x * x, x.T * weights @ y
    for penalty in _PENALTIES:
        inverses = 1 / (variances + penalty)
        leverages = weights * (squares @ inverses + 1 / weights.sum())
        yield (y - x @ (inverses[:, None] * products)) / np.maximum(1 - leverages, 1e-9)[:, None]
