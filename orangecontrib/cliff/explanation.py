"""Why a CLIFF kNN model gave each row its class."""

from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table, Variable

from orangecontrib.cliff.core.arrays import dense, row_sums
from orangecontrib.cliff.core.explaining.comparisons import Explanations
from orangecontrib.cliff.orange.outputs import count_variable, with_metas

# More metas than this would drown the table. `contributions` always has every feature.
_MAX_PULLS = 30


class Explanation:
    """What `CLIFFModel.explain` found. Each array has one entry for each row.

    Attributes
    ----------
    data : Table
        The rows that were explained.
    prototypes : Table
        The rows that `deciders` and `rivals` point into. Their features are the columns of
        `contributions`, so behind preprocessors they are the features that those left.
    predictions, confidences : ndarray
        The predicted class, as an index into the model's classes, and its probability.
    deciders : ndarray
        The nearest prototype of the predicted class.
    rivals : ndarray
        The nearest prototype of any other class, or -1 if the model knows only one class.
    distances, rival_distances : ndarray
        The distances to those two, as the model measures them.
    contributions : ndarray of shape (rows, features)
        Each feature's part in ``rival_distances² - distances²``. A positive part pulls toward
        the decider, and a negative one toward the rival. It is sparse if the data is.
    margins : ndarray
        0 for a row on the border between the two prototypes, and 1 for a row as far from that
        border as the decider. It is negative if several prototypes outvoted a nearer rival.
    brittle : ndarray
        Whether the margin is below 0.15, so that a small change could turn the prediction.
    unusual : ndarray
        Whether the row is farther from every prototype than 99 % of the training rows are.
    """

    def __init__(self, data: Table, prototypes: Table, found: Explanations) -> None:
        self.data, self.prototypes = data, prototypes
        self.predictions, self.confidences = found.predictions, found.confidences
        self.deciders, self.rivals = found.deciders, found.rivals
        self.distances, self.rival_distances = found.distances, found.rival_distances
        self.contributions, self.margins = found.contributions, found.margins
        self.brittle, self.unusual = found.brittle, found.unusual

    def __repr__(self) -> str:
        flagged = f"{self.brittle.sum()} brittle, {self.unusual.sum()} unusual"
        return f"<Explanation: {len(self.data)} rows, {flagged}>"

    @cached_property
    def annotated(self) -> Table:
        """The rows with all of this as metas, in which prototypes are counted from 1.

        The 30 features that pull hardest each get a meta, named like "pull of age".
        """
        domain = self.prototypes.domain
        columns: dict[Variable, Any] = {
            DiscreteVariable("prediction", domain.class_var.values): self.predictions,
            ContinuousVariable("confidence", 3): self.confidences,
            count_variable("prototype"): self.deciders + 1,
            count_variable("rival"): np.where(self.rivals >= 0, self.rivals + 1, np.nan),
            ContinuousVariable("distance", 3): self.distances,
            ContinuousVariable("rival distance", 3): self.rival_distances,
            ContinuousVariable("margin", 3): self.margins,
            DiscreteVariable("brittle", ("No", "Yes")): self.brittle,
            DiscreteVariable("unusual", ("No", "Yes")): self.unusual,
        }
        strength = row_sums(abs(self.contributions).T)
        for feature in np.sort(np.argsort(-strength, kind="stable")[:_MAX_PULLS]):
            variable = ContinuousVariable(f"pull of {domain.attributes[feature].name}", 3)
            columns[variable] = dense(self.contributions[:, feature]).ravel()
        return with_metas(self.data, columns)
