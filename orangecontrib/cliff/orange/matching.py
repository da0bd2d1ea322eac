"""Match a Table to what a model was fitted on: its features, and its target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from Orange.data import Domain, Table, Variable
from Orange.data.table import DomainTransformationError

from orangecontrib.cliff.core.arrays import Floats, Ints, Matrix
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.orange.inputs import as_features, check_table, field_of, fields_of
from orangecontrib.cliff.orange.lineage import ancestry, is_literal
from orangecontrib.cliff.orange.outputs import in_domain
from orangecontrib.cliff.orange.pairing import (
    EDIT,
    Pairing,
    TableReader,
    can_read,
    is_coded_alike,
    is_same,
)
from orangecontrib.cliff.schema.matching import Mismatches
from orangecontrib.cliff.schema.spelling import as_numbers, match_names, match_values
from orangecontrib.cliff.schema.wording import NewDataWarning, listed, quietly, quoted, warn

Backmappers = tuple[list[Callable[[Any], Any]] | None, list[int]]


class ForeignDataError(DomainTransformationError, ValueError):
    """New data has nothing to do with a model. Orange's widgets know the first base class."""


def backmappers(data: Table, target: Variable) -> Backmappers:
    """Return what codes predictions as the data's own target is coded, and its size."""
    new = target_like(data, target)
    if new is None and data.domain.class_vars:
        names = listed([var.name for var in data.domain.class_vars])
        raise ForeignDataError(
            f"The model predicts {quoted(target.name)}, but the data's target is {names}. "
            "Rename it with Edit Domain, or remove it with Select Columns."
        )
    if new is None or is_coded_alike(new, target) or _is_blank(data, new):
        return None, []
    if not target.is_discrete:
        if new.is_discrete:
            raise ForeignDataError(
                f"The model predicts a number, but the data's target {quoted(new.name)} is "
                "categorical. Make it numeric with Edit Domain, or remove it with Select Columns."
            )
        return None, []
    if new.is_discrete:
        places = _places(target, new)
        codes = np.where(places < 0, np.nan, places)
        return [lambda classes: codes[np.asarray(classes, dtype=np.intp)]], [len(new.values)]
    numbers = as_numbers(target.values)
    if np.isnan(numbers).any():
        raise ForeignDataError(
            f"The data's target {quoted(new.name)} is numeric, but the model's classes are "
            f"{listed(target.values)}. Make it categorical with Edit Domain, or remove it with "
            "Select Columns."
        )

    def to_numbers(classes: Any) -> Any:
        # Orange asks with a single class for its column of probabilities, which stays where it is.
        return classes if np.isscalar(classes) else numbers[classes.astype(np.intp)]

    return [to_numbers], [len(numbers)]


def target_like(data: Table, target: Variable) -> Variable | None:
    """Return the data's only target if it has the name of a model's."""
    found = data.domain.class_vars
    is_match = len(found) == 1 and match_names([target.name], [found[0].name])[0] == 0
    return found[0] if is_match else None


def classes_like(data: Table, target: Variable) -> Floats:
    """Return the data's classes as indices into a model's, or NaN where there is no reading."""
    new = target_like(data, target)
    return np.full(len(data), np.nan) if new is None else TableReader(data).read(new, target).values


def lost_classes(data: Table, target: Variable, predictable: Ints) -> list[str]:
    """Return the classes that a model can predict but the data's target cannot express."""
    new = target_like(data, target)
    if new is None or not new.is_discrete or _is_blank(data, new):
        return []
    places = _places(target, new)
    return [target.values[each] for each in predictable if places[each] < 0]


def _is_blank(data: Table, new: Variable) -> bool:
    """Tell an empty column, whose type Orange's reader could only guess."""
    return not new.values if new.is_discrete else bool(np.isnan(data.Y).all())


def _places(target: Variable, new: Variable) -> Ints:
    """Return each class's place among the new target's values: its own spelling, or the first."""
    places = np.full(len(target.values), -1, dtype=np.intp)
    for place, known in enumerate(match_values(target.values, new.values)):
        if known >= 0 and (places[known] < 0 or new.values[place] == target.values[known]):
            places[known] = place
    return places


class Match:
    """New data as a model reads it. Data that shares no column with the model is refused.

    `variables` and `targets` are the model's, and new data need not have the latter. `training`
    is the training data's domain, if that had more columns.
    """

    def __init__(
        self,
        data: Table,
        variables: Sequence[Variable],
        targets: Sequence[Variable] = (),
        training: Domain | None = None,
    ) -> None:
        check_table(data)
        self._data = data
        self._y: Floats | None = None
        self._variables = variables
        self._pairing = None
        if has_features(data, variables):
            x, self.mismatches = data.X, Mismatches(EDIT)
        else:
            self._pairing = Pairing(data, variables, training)
            if len(data) and not self._pairing.shares_columns:
                raise ForeignDataError(self._pairing.mismatches.refusal())
            x, self.mismatches = self._pairing.values(), self._pairing.mismatches
        #: The data's values, sparse if it is. `mismatches` tells which of them count as missing.
        self.features = as_features(x, variables)
        self._read_target(targets)

    @classmethod
    def of_features(cls, data: Table, model: Any) -> "Match":
        """Match data to the features of a classifier, ours or Orange's, or of a projection."""
        domain = _input_domain(model)
        match = cls(data, domain.attributes, training=getattr(model, "original_domain", domain))
        match._look_at_values(known_fields(model))
        used = model._fitted.used if hasattr(model, "_fitted") else domain.attributes
        if len(used) < len(domain.attributes):
            sources = ancestry(domain.attributes[at] for at in used)
            match.mismatches.keep_only({var.name for var in sources})
        return match

    @classmethod
    def for_model(cls, data: Table, model: Any) -> "Match":
        """Match data to a model's target too."""
        match = cls.of_features(data, model)
        match._read_target(_input_domain(model).class_vars)
        return match

    def warned(self) -> "Match":
        """Give the one warning of a call, if anything did not match, and return this match."""
        warn(self.mismatches.warning(), NewDataWarning)
        return self

    def table(self, domain: Domain, x: Matrix) -> Table:
        """Return the rows in a model's domain, with the given features and the matched target."""
        with quietly():
            if self._y is None:
                return in_domain(self._data, domain, x)
            table = in_domain(self._data, Domain([], None, domain.metas), x)
        with table.unlocked_reference():
            table.domain, table.Y = domain, self._y.copy()
        return table

    def _look_at_values(self, known: Mapping[Variable, Field]) -> None:
        """Note the columns that are blank or beyond their range, before any step and after all."""
        fields = [known.get(var) or field_of(var) for var in self._variables]
        if self._pairing is not None:
            inputs, x = self._pairing.inputs()
            self.mismatches.look_at([known.get(var) or field_of(var) for var in inputs], x)
            # If a computed column is blank, the fault lies in its inputs.
            fields = [
                replace(each, gaps=1.0) if self._pairing.is_computed(var) else each
                for var, each in zip(self._variables, fields, strict=True)
            ]
        self.mismatches.look_at(fields, self.features.x)

    def _read_target(self, targets: Sequence[Variable]) -> None:
        if len(targets) != 1:
            return
        target, new = targets[0], target_like(self._data, targets[0])
        # A target that was computed in another way is left to Orange.
        if new is None or is_same(new, target) or not can_read(new, target):
            return
        if new == target or (is_literal(new) and is_literal(target)):
            self._y, unknown, _ = TableReader(self._data).read(new, target)
            if unknown:
                self.mismatches.unknown.append((field_of(target), unknown))


def _input_domain(model: Any) -> Domain:
    return model.pre_domain if hasattr(model, "pre_domain") else model.domain


def known_fields(model: Any) -> dict[Variable, Field]:
    """Return what a model knows of the training data's columns."""
    if fields := getattr(model, "_fields", None):
        domain = model.pre_domain if hasattr(model, "pre_domain") else model.original_domain
        return dict(zip(domain.attributes, fields, strict=True))
    # Orange's own models, and ours of older releases, have at most some rows to go by.
    for name in "original_data", "prototypes", "pivots":
        if isinstance(rows := getattr(model, name, None), Table):
            fields = fields_of(rows, ranges=name == "original_data")
            return dict(zip(rows.domain.attributes, fields, strict=True))
    return {}


def has_features(data: Table, variables: Sequence[Variable]) -> bool:
    """Tell whether the data's features are exactly these variables."""
    own = data.domain.attributes
    return own is variables or (len(own) == len(variables) and all(map(is_same, own, variables)))


def table_to_predict(data: Table, model: Any) -> Table:
    """Implement `Model.data_to_model_domain`, keeping sparse data sparse."""
    match, target = Match.for_model(data, model), model.domain.class_var
    if target.is_discrete and (lost := lost_classes(data, target, model.used_vals[0])):
        match.mismatches.lost_classes.append((field_of(target), lost))
    match.warned()
    return data if data.domain is model.domain else match.table(model.domain, match.features.x)


def warn_of_array(features: Features, model: Any) -> None:
    """Warn of an array's columns that are blank, or beyond their range."""
    known = known_fields(model)
    variables = model.domain.attributes
    found = Mismatches(EDIT)
    found.look_at([known.get(var) or field_of(var) for var in variables], features.x)
    found.keep_only({variables[at].name for at in model._fitted.used})
    warn(found.warning(), NewDataWarning)


def backmappers_of(data: Table, model: Any) -> Backmappers:
    """Implement `Model.get_backmappers`, which Orange calls before it looks at the features."""
    target = model.domain.class_var
    if data.domain.class_vars and target_like(data, target) is None:
        # An unrelated table is refused as such, since renaming its target would not help.
        Match.for_model(data[:1], model)
    return backmappers(data, target)


def mismatch(data: Table, model: Any) -> str:
    """Say what a model would count as missing in new data, without raising a warning.

    Parameters
    ----------
    data : Table
        The new data.
    model : Model or FastMapModel
        A fitted model, ours or Orange's.

    Returns
    -------
    str
        The text of the `NewDataWarning` or of the refusal; "" if the data matches.
    """
    try:
        return Match.for_model(data, model).mismatches.warning()
    except ForeignDataError as error:
        return str(error)


def match_data(data: Table, model: Any) -> Table:
    """Prepare new data for one of Orange's own models, which match only exact spellings.

    Our own models and FastMap do this by themselves.

    Parameters
    ----------
    data : Table
        The new data.
    model : Model
        A fitted model.

    Returns
    -------
    Table
        The same rows in the training data's domain, so predictions are the model's own classes.

    Warns
    -----
    NewDataWarning
        If a column or value that the model uses has no single reading.
    """
    Match.for_model(data, model).warned()
    domain = model.original_domain
    # The columns that the model does not use may be absent without a warning.
    match = Match(data, domain.attributes, domain.class_vars, domain)
    return match.table(domain, match.features.x.copy())
