"""Trace a model's features back through its preprocessors to the data's own columns."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Table, Variable
from Orange.preprocess import ReplaceUnknowns
from Orange.preprocess.transformation import Identity, Normalizer, Transformation

from orangecontrib.cliff.columns.wording import quietly
from orangecontrib.cliff.core.arrays import Floats, dense
from orangecontrib.cliff.tables.matching import features_like


class Origins:
    """The columns in which rows and prototypes are shown.

    A feature that was made from one column, as by Normalize, Impute, Discretize or Continuize, is
    shown as that column. One that was made from many, as by FastMap, is shown as it is.

    Parameters
    ----------
    data : Table
        The rows that are explained.
    prototypes : Table
        The prototypes, with the model's features.
    training : Table or None
        The rows that the model was trained on, before its preprocessors. A saved model has none,
        and then only the steps that can be undone are traced.

    Attributes
    ----------
    variables : list of Variable
        The columns.
    has_derived : bool
        Whether some of them were made by preprocessors, and are not in the data.
    """

    def __init__(self, data: Table, prototypes: Table, training: Table | None) -> None:
        self._data, self._prototypes = data, prototypes
        if training is not None and not np.isin(prototypes.ids, training.ids).all():
            training = None
        self._training = training

        places: dict[Variable, int] = {}
        owners = []
        # For each column that `training` lacks: a feature made from it, and the steps to undo.
        self._undone: dict[int, tuple[int, list[Transformation]]] = {}
        for feature, variable in enumerate(prototypes.domain.attributes):
            source, steps = self._trace(variable)
            owners.append(places.setdefault(source, len(places)))
            if not self._is_in_training(source):
                self._undone[owners[-1]] = feature, steps
        self.variables, self._owners = list(places), np.array(owners)
        self.has_derived = any(var.compute_value and var not in data.domain for var in places)

    def _is_in_training(self, variable: Variable) -> bool:
        return self._training is not None and variable in self._training.domain

    def _trace(self, variable: Variable) -> tuple[Variable, list[Transformation]]:
        """Return the earliest column whose values are known for prototypes, and the steps since."""
        steps: list[Transformation] = []
        found = variable, steps
        while variable not in self._data.domain and isinstance(
            variable.compute_value, Transformation
        ):
            steps, variable = [*steps, variable.compute_value], variable.compute_value.variable
            can_undo = all(isinstance(s, Normalizer | ReplaceUnknowns | Identity) for s in steps)
            if can_undo or self._is_in_training(variable):
                found = variable, steps
        return found

    def pulls(self, contributions: Floats) -> Floats:
        """Sum one row's contributions of the features into those of the columns."""
        sums = np.bincount(self._owners, dense(contributions).ravel(), len(self.variables))
        return sums.astype(float)

    def row_values(self, row: int) -> Floats:
        """Return the values of a row of the data."""
        return _values(self._data[row : row + 1], self.variables)

    def prototype_values(self, prototype: int) -> Floats:
        """Return the values of a prototype."""
        values = np.empty(len(self.variables))
        if known := [place for place in range(len(values)) if place not in self._undone]:
            assert self._training is not None
            is_same = self._training is self._prototypes
            row = (
                prototype
                if is_same
                else np.argmax(self._training.ids == self._prototypes.ids[prototype])
            )
            values[known] = _values(
                self._training[row : row + 1], [self.variables[p] for p in known]
            )
        features = dense(self._prototypes.X[prototype : prototype + 1])[0]
        for place, (feature, steps) in self._undone.items():
            values[place] = features[feature]
            for step in steps:
                if isinstance(step, Normalizer):
                    values[place] = values[place] / step.factor + step.offset
        return values


def _values(row: Table, variables: Sequence[Variable]) -> Floats:
    try:
        with quietly():
            return np.asarray(dense(features_like(row, variables).x)[0], dtype=float)
    except ValueError:
        # A row with no known value at all looks like foreign data.
        return np.full(len(variables), np.nan)
