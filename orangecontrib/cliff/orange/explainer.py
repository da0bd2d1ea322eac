"""Ask a model for explanations in the data's own columns, whatever preprocessors it has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from Orange.classification import CalibratedClassifier, ThresholdClassifier
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.data.util import hstack
from Orange.preprocess import ReplaceUnknowns
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.transformation import Identity, Indicator, Lookup, Normalizer, Transformation

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, Matrix, dense
from orangecontrib.cliff.core.cases.options import directions_of
from orangecontrib.cliff.core.dataset import Features, relative_weights
from orangecontrib.cliff.core.explaining.counterfactuals import Changes, find_counterfactuals
from orangecontrib.cliff.core.explaining.marginals import Marginal, fit_marginals
from orangecontrib.cliff.core.explaining.reasons import find_reasons
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.core.model import FittedModel, Prediction, Trials
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.orange.inputs import as_features, field_of, training_of
from orangecontrib.cliff.orange.lineage import ancestry, is_literal
from orangecontrib.cliff.orange.matching import Match, has_features, known_fields
from orangecontrib.cliff.orange.outputs import in_domain, with_features
from orangecontrib.cliff.orange.pairing import can_copy
from orangecontrib.cliff.schema.matching import unusual_cells
from orangecontrib.cliff.schema.spelling import match_names, match_values
from orangecontrib.cliff.schema.wording import listed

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

    def decide(self, probabilities: Floats) -> Ints:
        """Decide as the model does."""
        return self.inner.decide(probabilities)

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


@dataclass(frozen=True)
class Wrapped(FittedModel):
    """The model `inner` with the decisions of a threshold or calibration `wrapper` of Orange's.

    It keeps its own probabilities, as calibrated ones move in steps, which would hide reasons.
    """

    inner: FittedModel
    wrapper: Any

    def predict(self, features: Features, progress: Progress = silent) -> Prediction:
        """Predict the wrapper's classes."""
        found = self.inner.predict(features, progress)
        return found._replace(values=self.decide(found.probabilities))

    def decide(self, probabilities: Floats) -> Ints:
        """Decide as the wrapper does."""
        shares = calibrated(self.wrapper, probabilities.reshape(-1, probabilities.shape[-1]))
        threshold = getattr(self.wrapper, "threshold", None)
        classes = shares.argmax(axis=1) if threshold is None else shares[:, 1] >= threshold
        return np.reshape(classes, probabilities.shape[:-1]).astype(np.intp)

    @property
    def used(self) -> Ints:
        """The features that the model uses."""
        return self.inner.used

    def vary_each(self, features: Features, trials: Trials) -> Iterator[tuple[int, Floats]]:
        """Let the model vary the rows."""
        return self.inner.vary_each(features, trials)


def unwrapped(model: Any) -> Any:
    """Return the model inside any of Orange's threshold and calibration wrappers."""
    is_wrapper = isinstance(model, ThresholdClassifier | CalibratedClassifier)
    return unwrapped(model.base_model) if is_wrapper else model


def calibrated(model: Any, probabilities: Floats) -> Floats:
    """Return what a model's wrappers, if it has any, make of its probabilities."""
    if model is unwrapped(model):
        return probabilities
    inner = calibrated(model.base_model, probabilities)
    return model.calibrated_probs(inner) if isinstance(model, CalibratedClassifier) else inner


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


class Explainer(NamedTuple):
    """A model and some rows, in the columns that explanations speak of."""

    #: The training data's columns if the model can be asked in them, or else its own features.
    variables: Sequence[Variable]
    fields: Sequence[Field]
    model: FittedModel
    marginals: Sequence[Marginal]
    features: Features
    #: The columns that the rows lack, which therefore cannot change.
    absent: Sequence[str]
    #: Each class's share of the training rows, or their mean target. Old models do not know it.
    overall: Floats | None
    #: The rows in the model's own features.
    converted: Features

    def rows(self, index: Ints | slice) -> Explainer:
        """Return the same for some of the rows."""
        return self._replace(
            features=self.features.rows(index), converted=self.converted.rows(index)
        )

    def unusual(self) -> Bools:
        """Tell which of the rows' numbers lie well beyond their training range."""
        chunks = self.features.chunks()
        return np.vstack([unusual_cells(self.fields, dense(self.features.x[at])) for at in chunks])

    def reasons(self, progress: Progress, target: int | None = None) -> Floats:
        """Return the rows' reasons for a class, or else for their predictions."""
        return find_reasons(self.model, self.marginals, self.features, progress, target)

    def changes(
        self, fixed: Iterable[str], directions: Any, progress: Progress, barred: Ints | None = None
    ) -> Changes:
        """Return what turns the rows, without the named columns and what is made from them."""
        ways = None if directions is None else directions_of(directions, self.fields)
        names = {*fixed, *self.absent}
        places = [
            at
            for at, var in enumerate(self.variables)
            if any(each.name in names for each in ancestry([var]))
        ]
        return find_counterfactuals(
            self.model, self.marginals, self.features, places, progress, ways, barred
        )

    def names_of(self, fixed: Any, data: Table) -> list[str]:
        """Return the names of columns that a user gave by name, Variable or place in the data."""
        given = fixed if isinstance(fixed, Iterable) and not isinstance(fixed, str) else [fixed]
        names = [getattr(each, "name", each) for each in given]
        wanted = [data.domain[each].name if each in data.domain else str(each) for each in names]
        wanted = list(dict.fromkeys(wanted))
        known = list(dict.fromkeys(var.name for var in ancestry(self.variables)))
        places = dict(zip(wanted, match_names(wanted, known), strict=True))
        if unknown := [name for name, at in places.items() if at < 0 and name not in data.domain]:
            raise ValueError(
                f"fixed must name columns of the data, and it has no {listed(unknown, 5, known)}."
            )
        return [known[at] for at in places.values() if at >= 0]


def summarize(
    model: Any, data: Table, prepared: Table
) -> tuple[list[Marginal], Floats, Features | None]:
    """Return what to keep of the training rows, which are given before and after preprocessors.

    These are the marginals, the share of each class or the target's mean, and the prototypes in
    the data's own columns. The last is None if the marginals are those of the model's features,
    and has no rows if `recover` can work them out.
    """
    columns, variables = data.domain.attributes, model.domain.attributes
    fitted, own, source = model._fitted, None, prepared
    if data is not prepared and columns:
        # Preprocessors may have dropped rows, so the data as it came is the better summary.
        whole = in_domain(data, Domain(columns, model.domain.class_vars), data.X)
        order = np.argsort(data.ids, kind="stable")
        places = np.searchsorted(data.ids, model.prototypes.ids, sorter=order)
        found = as_features(data.X[order[places.clip(max=len(data) - 1)]], columns)
        behind = Preprocessed(found, fitted, columns, variables)
        if np.isfinite(dense(whole.Y)).any() and behind.reproduces(found, fitted.prototypes):
            own, source = None if has_features(data, variables) else found, whole
    if own is not None and not own.storage.omits_zeros:
        is_implied = np.array_equal(recover(model.prototypes, columns).x, own.x, equal_nan=True)
        own = own.rows(np.arange(0)) if is_implied else own
    features, target, _, classes = training_of(source, lambda _: None)
    weights = relative_weights(target)
    if classes is None:
        overall = np.array([(weights / weights.sum()) @ target.y])
    else:
        overall = np.bincount(target.y, weights / weights.sum(), len(classes)).astype(float)
    return fit_marginals(features, target.weights), overall, own


def explainer_of(given: Any, data: Table) -> Explainer:
    """Return a `PrototypeModel`, perhaps wrapped, and rows in the columns that it speaks of."""
    model = unwrapped(given)
    columns, variables = model.original_domain.attributes, model.domain.attributes
    fitted, marginals, own = model._fitted, model._marginals, model._own_prototypes
    match = Match.of_features(data, model).warned()
    features, lacking = match.features, match.mismatches
    is_old = marginals is None and columns and columns != variables
    is_implied = is_old or (own is not None and not len(own))
    prototypes = recover(model.prototypes, columns) if is_implied else own
    if prototypes is not None:
        behind = Preprocessed(prototypes, fitted, columns, variables)
        found = own_columns(data, model, features, behind)
        if found is not None and behind.reproduces(prototypes, fitted.prototypes):
            fitted, variables, features = behind, columns, found.features
        else:
            marginals = None
    marginals = marginals or fit_marginals(fitted.prototypes)
    absent = [*lacking.absent, *lacking.retyped, *lacking.transformed]
    known = known_fields(model)
    fields = [known.get(var) or field_of(var) for var in variables]
    fitted = fitted if model is given else Wrapped(fitted.prototypes, fitted, given)
    asked = variables, fields, fitted, marginals, features
    return Explainer(*asked, absent, model._overall, match.features)


def own_columns(data: Table, model: Any, features: Features, behind: Preprocessed) -> Match | None:
    """Match rows to the training data's columns; None if they are already preprocessed."""
    with suppress(ValueError):
        match = Match(data, behind.columns, model.domain.class_vars, model.original_domain)
        if behind.reproduces(match.features, features):
            return match
    return None


def with_changes(
    data: Table, variables: Sequence[Variable], features: Features, changes: Changes
) -> Table:
    """Return the data with changes to some variables, whose values in it are `features`.

    The table keeps its columns, and gains any category that it lacks. If a changed variable is
    none of its features, or has another type there, the variables replace their columns.
    """
    own = list(data.domain.attributes)
    places = match_names([var.name for var in variables], [var.name for var in own])
    values = changes.values.copy()
    for at in np.unique(changes.columns[changes.columns >= 0]):
        known, cells = variables[at], changes.columns == at
        new = own[places[at]] if places[at] >= 0 else None
        if new is None or not _holds(new, known, values[cells]):
            return _in_variables(data, variables, changes.applied(features).x, places)
        if known.is_discrete:
            own[places[at]], values[cells] = _recoded(new, known, values[cells].astype(np.intp))
    moved = Changes(np.where(changes.columns >= 0, places[changes.columns], -1), values)
    return with_features(data, own, moved.applied(as_features(data.X, own)).x)


def _in_variables(data: Table, variables: Sequence[Variable], x: Matrix, places: Ints) -> Table:
    """Return the data with the variables in place of the columns that they were read from."""
    domain, names = data.domain, {var.name for var in ancestry(variables)}
    unread = np.setdiff1d(np.arange(len(domain.attributes)), places).tolist()
    spare = [at for at in unread if domain[at].name not in names]
    metas = [var for var in domain.metas if var.name not in names]
    attributes = [*variables, *(domain[at] for at in spare)]
    x = as_features(hstack([x, data.X[:, spare]]), attributes).x
    return in_domain(data, Domain(attributes, domain.class_vars, metas), x)


def _holds(new: Variable, known: Variable, values: Floats) -> bool:
    """Tell whether a column can hold some values of a known variable."""
    if new != known and not (is_literal(new) and is_literal(known)):
        return False
    if new.is_discrete and not known.is_discrete:
        return can_copy(new, known) and bool(np.isin(values, range(len(new.values))).all())
    return bool(new.is_discrete or can_copy(new, known))


def _recoded(new: Variable, known: Variable, codes: Ints) -> tuple[Variable, Ints]:
    """Return a column with the categories that it lacks added, and its codes for known ones."""
    readings = match_values(known.values, new.values)
    lacking = np.setdiff1d(codes, readings)
    if len(lacking):
        new = DiscreteVariable(new.name, (*new.values, *(known.values[at] for at in lacking)))
    read, first = np.unique(np.append(readings, lacking), return_index=True)
    return new, first[np.searchsorted(read, codes)]
