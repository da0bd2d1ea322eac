"""Ask a model about the data's own columns, although preprocessors stand between the two."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable
from Orange.preprocess import ReplaceUnknowns
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.transformation import Identity, Indicator, Lookup, Normalizer, Transformation

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix, dense
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.model import FittedModel, Prediction, Trials
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.orange.inputs import as_features
from orangecontrib.cliff.orange.matching import Match

# These steps compute each value from one other value alone.
_SIMPLE = (Identity, Indicator, Lookup, Normalizer, ReplaceUnknowns, Discretizer)
_CHECKED_ROWS = 50


@dataclass(frozen=True)
class Preprocessed(FittedModel):
    """The model `inner` with the preprocessors that turn `columns` into its `variables`.

    It takes, and its prototypes have, those columns.
    """

    inner: FittedModel
    columns: Sequence[Variable]
    variables: Sequence[Variable]

    def convert(self, features: Features) -> Features:
        """Apply the preprocessors."""
        return Match(table_of(features.x, self.columns), self.variables).features

    def reproduces(self, own: Features, converted: Features) -> bool:
        """Tell whether the first rows' own columns are enough to compute the model's features."""
        rows = slice(_CHECKED_ROWS)
        try:
            found, wanted = dense(self.convert(own.rows(rows)).x), dense(converted.x[rows])
        except ValueError:
            return False
        return bool(np.isclose(found, wanted, equal_nan=True)[np.isfinite(wanted)].all())

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict rows of the data's own columns."""
        return self.inner.predict(self.convert(features), progress)

    @cached_property
    def _sources(self) -> dict[int, tuple[int, list[Transformation]]] | None:
        """Each used feature's column and steps; None if one may come from several columns."""
        places = {var: at for at, var in enumerate(self.columns)}
        traced = {at: trace(self.variables[at], places) for at in self.inner.used.tolist()}
        sources = {at: (places[var], steps) for at, (var, steps) in traced.items() if var in places}
        return sources if len(sources) == len(traced) else None

    @property
    def used(self) -> Ints:
        """The columns that the model's features may come from."""
        if self._sources is None:
            return super().used
        return np.unique([column for column, _ in self._sources.values()]).astype(np.intp)

    def vary_each(self, features: Features, trials: Trials) -> Iterator[tuple[int, Floats]]:
        """Let the model vary a column's only feature by itself, which is much faster."""
        sources = self._sources or {}
        counts = Counter(column for column, _ in sources.values())
        direct = {
            at: reduce(lambda values, step: step.transform(values), steps, trials[column].copy())
            for at, (column, steps) in sources.items()
            if counts[column] == 1 and column in trials
        }
        for at, outputs in self.inner.vary_each(self.convert(features), direct) if direct else ():
            yield sources[at][0], outputs
        yield from super().vary_each(features, {at: trials[at] for at in trials if counts[at] != 1})


def table_of(x: Matrix, variables: Sequence[Variable]) -> Table:
    """Return a matrix as a Table. Orange refuses infinities, which count as missing here."""
    if np.isinf(x.data if sp.issparse(x) else x).any():
        x = x.copy()
        values = x.data if sp.issparse(x) else x
        values[np.isinf(values)] = np.nan
    return Table.from_numpy(Domain(variables), x)


def trace(
    variable: Variable, columns: Mapping[Variable, int] | Domain
) -> tuple[Variable, list[Transformation]]:
    """Follow a variable's simple steps back, as far as one of the columns. Return that and them."""
    steps: list[Transformation] = []
    while variable not in columns and type(variable.compute_value) in _SIMPLE:
        steps.insert(0, variable.compute_value)
        variable = variable.compute_value.variable
    return variable, steps


def undo(values: Floats, steps: Sequence[Transformation]) -> Floats:
    """Return the values from which some steps gave these, and NaN where there is no telling."""
    for step in reversed(steps):
        if isinstance(step, Normalizer):
            values = values / step.factor + step.offset
            # A whole number must not come back as 66.99999999999999.
            values = np.where(
                abs(values - values.round()) < 1e-9 / abs(step.factor), values.round(), values
            )
        elif isinstance(step, Indicator):
            values = np.where(values > 0.5, step.value, np.nan)
        elif not isinstance(step, Identity | ReplaceUnknowns):
            values = np.full(len(values), np.nan)
    return values


def recover(prototypes: Table, columns: Sequence[Variable]) -> Features:
    """Work out the prototypes' own columns without the training rows, where that can be done."""
    places = {var: at for at, var in enumerate(columns)}
    x = np.full((len(prototypes), len(columns)), np.nan)
    for variable, values in zip(prototypes.domain.attributes, dense(prototypes.X).T, strict=True):
        source, steps = trace(variable, places)
        if source in places:
            x[:, places[source]] = np.fmax(x[:, places[source]], undo(values, steps))
    return as_features(x, columns)
