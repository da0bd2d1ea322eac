"""The distance that CLIFF kNN and `rescale` fit to the classes."""

import numpy as np

from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.distances.interface import Distance
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.ranking.sbbr import Ranking
from orangecontrib.cliff.core.work import Progress, silent


def learn_distance(
    features: Features, labels: Labels, ranking: Ranking, progress: Progress = silent
) -> Distance:
    """Multiply each feature's differences by the root of its gain, unless all gains are 0.

    Parameters
    ----------
    features : Features
        Training rows.
    labels : Labels
        Their classes and weights.
    ranking : Ranking
        The ranks of their ranges.
    progress : callable
        Progress callback.

    Returns
    -------
    Distance
    """
    plain, gains = fit_plain_distance(features, progress=progress), ranking.gains()
    return plain.weighted(np.sqrt(gains / gains.max())) if gains.any() else plain
