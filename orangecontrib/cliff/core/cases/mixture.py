"""The fitted case model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Floats, Ints, slices
from orangecontrib.cliff.core.cases.costs import CostTable
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.model import FittedModel, Prediction
from orangecontrib.cliff.core.work import Progress, map_threads, silent


@dataclass(frozen=True)
class CaseMixture(FittedModel):
    """Predicts a mixture of the cases' outcomes.

    A row's memberships are the softmax of each case's bias less its costs. A row with missing
    values then moves towards `shares`, by the square of the summed importance of those features.

    Attributes
    ----------
    prototypes : Features
        The cases.
    tables : list of CostTable
        The costs of the features in use, in the features' order.
    biases : ndarray of shape (cases,)
        What each case scores before any cost.
    outcomes : ndarray of shape (cases, classes) or (cases,)
        Each case's class probabilities, or its target value.
    shares : ndarray of shape (cases,)
        The mean memberships of the training rows.
    """

    tables: list[CostTable]
    biases: Floats
    outcomes: Floats
    shares: Floats

    @property
    def used(self) -> Ints:
        """The features that have a cost."""
        return np.array([table.feature for table in self.tables], dtype=np.intp)

    def costs(self, features: Features) -> Floats:
        """Return the costs, of shape (rows, cases, features)."""
        costs = np.zeros((len(features), len(self.biases), features.width))
        for table, values in zip(self.tables, self._columns(features), strict=True):
            costs[:, :, table.feature] = table.at(values)
        return costs

    def memberships(self, features: Features) -> Floats:
        """Return how much each row belongs to each case, of shape (rows, cases)."""
        parts = self._chunks(features)
        return np.concatenate(map_threads(lambda rows: self._mix(features.rows(rows)), parts))

    def deciders(self, features: Features, progress: Progress = silent) -> Ints:
        """Return the deciders of `predict` alone, for which complete rows need no softmax."""

        def decide(rows: slice) -> Ints:
            scores, lacking = self._scores(self._columns(features.rows(rows)))
            ranks = self._blend(softmax(scores), lacking) if lacking.any() else scores
            return np.asarray(ranks.argmax(axis=1))

        return np.concatenate(map_threads(decide, self._chunks(features), progress))

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict rows. A row's decider is the case that it belongs to most."""
        outputs = np.empty((len(features), *self.outcomes.shape[1:]))
        deciders = np.empty(len(features), dtype=np.intp)

        def predict_part(rows: slice) -> None:
            memberships = self._mix(features.rows(rows))
            outputs[rows], deciders[rows] = memberships @ self.outcomes, memberships.argmax(axis=1)

        map_threads(predict_part, self._chunks(features), progress)
        if self.outcomes.ndim == 1:
            return Prediction(outputs, np.empty((len(features), 0)), deciders)
        return Prediction(outputs.argmax(axis=1), outputs, deciders)

    def vary(self, features: Features) -> Callable[[int, Floats], Floats]:
        """Return a function that predicts the rows with one feature set to each of some values.

        Its result has the shape (values, rows, classes), with one column for a numeric target.
        """
        columns = self._columns(features)
        scores, lacking = self._scores(columns)
        outcomes = self.outcomes.reshape(len(self.biases), -1)
        places = {table.feature: place for place, table in enumerate(self.tables)}

        def varied(feature: int, values: Floats) -> Floats:
            if feature not in places:
                same = self._blend(softmax(scores), lacking) @ outcomes
                return np.repeat(same[None], len(values), axis=0)
            table, own = self.tables[places[feature]], columns[places[feature]]
            # The softmax factors into a part for the row and a part for the value.
            of_rows, of_values = softmax(scores + table.at(own)), softmax(-table.at(values))
            outputs = of_rows @ (of_values[:, :, None] * outcomes)
            outputs /= (of_values @ of_rows.T)[:, :, None]
            own_gap, new_gap = (
                table.locate(each)[0] == len(table.points) for each in (own, values)
            )
            others = lacking + table.importance * (new_gap[:, None] * 1.0 - own_gap)
            if others.any():
                outputs += others[:, :, None] ** 2 * (self.shares @ outcomes - outputs)
            return np.asarray(outputs)

        return varied

    def reordered(self, order: Ints) -> CaseMixture:
        """Return the same model with its cases in another order."""
        tables = [
            replace(t, costs=t.costs[:, order], missing=t.missing[order]) for t in self.tables
        ]
        by_case = self.biases[order], self.outcomes[order], self.shares[order]
        return CaseMixture(self.prototypes.rows(order), tables, *by_case)

    def _chunks(self, features: Features) -> list[slice]:
        width = max(2 * len(self.tables), len(self.biases))
        return slices(len(features), max(CHUNK_CELLS // (2 * width), 1024))

    def _columns(self, features: Features) -> Floats:
        return np.ascontiguousarray(features.storage.dense_columns(self.used).T)

    def _mix(self, features: Features) -> Floats:
        scores, lacking = self._scores(self._columns(features))
        return self._blend(softmax(scores), lacking)

    def _blend(self, memberships: Floats, lacking: Floats) -> Floats:
        if lacking.any():
            memberships += lacking[:, None] ** 2 * (self.shares - memberships)
        return memberships

    def _scores(self, columns: Floats) -> tuple[Floats, Floats]:
        """Return each bias less the costs, and the summed importance of what each row lacks."""
        n_rows, width = columns.shape[1], 2 * len(self.tables)
        places, weights = np.empty((width, n_rows), dtype=np.int32), np.empty((width, n_rows))
        lacking, start = np.zeros(n_rows), 0
        for at, (table, values) in enumerate(zip(self.tables, columns, strict=True)):
            lower, upper, shares = table.locate(values)
            places[2 * at], places[2 * at + 1] = lower + start, upper + start
            weights[2 * at], weights[2 * at + 1] = 1 - shares, shares
            lacking[lower == len(table.points)] += table.importance
            start += len(table.rows)
        # One sparse product looks up and sums all costs, several times as fast as indexing does.
        starts = np.arange(n_rows + 1) * width
        picks = sp.csr_matrix((weights.T.ravel(), places.T.ravel(), starts), (n_rows, start + 1))
        costs = np.vstack([*(table.rows for table in self.tables), np.zeros(len(self.biases))])
        return self.biases - picks @ costs, lacking


def softmax(scores: Floats, axis: int = 1) -> Floats:
    """Return the softmax, without the values so small that arithmetic on them is slow."""
    least = -40 if scores.dtype == np.float32 else -300
    powers = np.exp(np.maximum(scores - scores.max(axis=axis, keepdims=True), least))
    powers /= powers.sum(axis=axis, keepdims=True)
    return np.asarray(powers)
