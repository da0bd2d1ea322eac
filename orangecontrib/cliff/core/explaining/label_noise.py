"""Tell wrong labels from bad luck.

A row has a true class, whose probabilities pool several opinions, and its label is that class or
a mistake. Where the opinions are surest, luck plays little part, so the labels that disagree
there give the rates of mistakes.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import gammaincc, softmax
from scipy.stats import rankdata

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense, occurrence
from orangecontrib.cliff.core.work import Progress, one_blas_thread

# The surest rows are this share of all, or half of a class, but at least this many.
_SUREST_SHARE, _SUREST_ROWS = 0.2, 30
# So few rows give a rough rate, so a small table lends half of its rows, up to this many.
_STEADY_ROWS = 80
# Some of their disagreement is still luck, and so is any beyond this rate.
_MISTAKEN_PART, _MAX_RATE = 0.8, 0.12
# A class is recognised if the votes pick it for more than this share of its rows.
_RECOGNISED = 0.05
# Two classes lie apart if the product of those shares is above the first number. Mistakes lower
# the shares, so the bar falls with the disagreement in the surer half, as far as the second.
_APART, _APART_WITH_MISTAKES = 0.95, 0.8
# A suspect needs more than even odds of a mistake: by this much, and by this part of the share of
# rows that are left to luck.
_MARGIN, _MARGIN_BY_LUCK = 0.1, 0.5
_MAX_MISSPELT_ROWS = 10


class Opinions(NamedTuple):
    """What the other rows say about each row.

    Attributes
    ----------
    classes : ndarray of shape (rows, candidates)
        The row's label, followed by the likeliest other classes.
    shares : ndarray of shape (rows, candidates, 4)
        Their probabilities by the two votes of neighbours, a case model and a ridge regression.
    isolation : ndarray
        The mean squared distance to the nearest rows.
    """

    classes: Ints
    shares: Floats
    isolation: Floats


def judge_labels(opinions: Opinions, progress: Progress) -> tuple[Floats, Bools]:
    """Return the candidates' probabilities, and whether each label is probably wrong."""
    classes, shares, isolation = opinions
    y, each = classes[:, 0], np.arange(len(classes))
    votes = shares[:, :, :2].mean(axis=2)
    best = votes.argmax(axis=1)
    voted, sizes = classes[each, best], np.bincount(y, minlength=classes.max() + 1)
    recall = np.bincount(y, voted == y, len(sizes)) / np.maximum(sizes, 1)
    by_sureness = np.argsort(-shares[each, best].mean(axis=1), kind="stable")
    fewest = np.clip(len(y) // 2, _SUREST_ROWS, _STEADY_ROWS)
    surest = by_sureness[: max(int(_SUREST_SHARE * len(y)), fewest)]
    labelling = _labelling(classes, voted, by_sureness, recall, _rate((voted != y)[surest]))
    # Between classes that lie apart, one wrong label could draw the border around itself.
    disagreement = (voted != y)[by_sureness[: len(y) // 2 + 1]].mean()
    apart = max(_APART - 4 * disagreement, _APART_WITH_MISTAKES)
    is_astray = (voted != y) & (recall[voted] * recall[y] > apart)
    chances = _pool(opinions, np.where(is_astray[:, None], 1, labelling), progress)
    is_wrong = _is_probably_wrong(chances, labelling, len(sizes))

    # Mistakes would explain a rare outcome that nothing predicts just as well as luck does.
    # So its rows are spared, unless they are clearly less likely than is usual in their class, or
    # mistakes also show in the other classes.
    is_recognised, own = recall > _RECOGNISED, shares[:, 0].mean(axis=1)
    if ((voted != y) & is_recognised[y])[surest].sum() < 2:
        is_wrong &= is_recognised[y] | (own < np.bincount(y, own)[y] / sizes[y] - 0.05)

    # A misspelt class has a few rows, scattered inside classes that can be told apart. Fisher's
    # method tests whether they lie too far out for that.
    surprise = np.bincount(y, -np.log((rankdata(-isolation) - 0.5) / len(y)), len(sizes))
    is_few = ~is_recognised & (sizes <= _MAX_MISSPELT_ROWS)
    is_inside = gammaincc(np.maximum(sizes, 1), surprise) > 0.01
    is_misspelt = (is_few & is_inside)[y] & (votes[each, best] > 0.75) & (is_recognised.sum() > 1)
    return chances, (is_wrong | is_misspelt) & (chances.argmax(axis=1) > 0)


def _is_probably_wrong(chances: Floats, labelling: Floats, n_classes: int) -> Bools:
    """Tell where a mistake explains the label clearly better than luck does.

    Luck that strikes the surest rows passes for mistakes, so a margin is needed. It grows as the
    classes overlap. It shrinks with their number, as luck seldom gives a row a distant class.
    """
    stories = chances * labelling
    mistaken = stories[:, 1:].sum(axis=1) / stories.sum(axis=1)
    luck = 1 - chances.max(axis=1).mean()
    return np.asarray(mistaken > 0.5 + (_MARGIN + _MARGIN_BY_LUCK * luck) / (n_classes - 1))


def _rate(disagrees: Bools) -> float:
    """Return the rate of mistakes, given which labels of the surest rows disagree, surest first."""
    counts, totals = np.cumsum(disagrees) + 1, np.arange(len(disagrees)) + 2
    # Mistakes hit the very surest rows too, so a clean run of them bounds the rate.
    bound = ((counts + 2 * np.sqrt(counts)) / totals).min()
    return float(min(_MISTAKEN_PART * counts[-1] / totals[-1], bound, _MAX_RATE))


def _labelling(
    classes: Ints, voted: Ints, by_sureness: Ints, recall: Floats, rate: float
) -> Floats:
    """Return the probability that a row gets its label, if each candidate is its true class.

    Mistakes go evenly to the other classes. Between two classes that hardly overlap, luck explains
    nothing, so such a pair may have a higher rate of its own, however rare one of them is.
    """
    y, n_classes = classes[:, 0], len(recall)
    counts = np.bincount(voted, minlength=n_classes)
    counts = np.clip(counts // 2, np.minimum(counts, _SUREST_ROWS), None)
    surest = by_sureness[occurrence(voted[by_sureness]) < counts[voted[by_sureness]]]
    rows, even = surest[(voted != y)[surest]], rate / (n_classes - 1)
    pairs = sp.coo_matrix((1 / (counts[voted[rows]] + 1), (voted[rows], y[rows])), (n_classes,) * 2)
    pairs.sum_duplicates()
    pairs.data = (pairs.data - even).clip(0) * (recall[pairs.row] * recall[pairs.col]) ** 2
    labelling = even + dense(pairs.tocsr()[classes, y[:, None]])
    labelling[:, 0] = (1 - rate) * (1 - np.bincount(pairs.row, pairs.data, n_classes)[y])
    return labelling


@one_blas_thread()
def _pool(opinions: Opinions, labelling: Floats, progress: Progress) -> Floats:
    """Multiply the opinions, with the powers and class biases that make the labels likeliest."""
    classes, n_classes = opinions.classes, int(opinions.classes.max()) + 1
    logs, n = np.log(opinions.shares + 0.1 / n_classes), opinions.shares.shape[2]

    def chances(values: Floats) -> Floats:
        return np.asarray(softmax(logs @ values[:n] + values[n:][classes], axis=1))

    def loss(values: Floats) -> tuple[float, Floats]:
        progress(0)
        prior, biases, total = chances(values), values[n:], values[:n].sum()
        likelihoods = (prior * labelling).sum(axis=1, keepdims=True)
        errors, gaps = prior * (1 - labelling / likelihoods), values[:n] - total / n
        # Weak penalties keep a small table near equal powers, and everything finite.
        penalty = 3 * gaps @ gaps + 0.01 * total**2 + 0.05 * biases @ biases
        by_power = np.tensordot(errors, logs) + 6 * gaps + 0.02 * total
        by_bias = np.bincount(classes.ravel(), errors.ravel(), n_classes) + 0.1 * biases
        return penalty - np.log(likelihoods).sum(), np.append(by_power, by_bias)

    start = np.append(np.full(n, 2 / n), np.zeros(n_classes))
    bounds = [(0, 10)] * n + [(None, None)] * n_classes
    return chances(minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 100}).x)
