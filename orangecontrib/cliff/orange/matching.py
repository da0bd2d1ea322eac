"""Match new data to what a model was fitted on. All models and fitted variables come here."""

from collections.abc import Callable, Sequence
from typing import Any

from Orange.data import Domain, Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Matrix
from orangecontrib.cliff.orange.inputs import as_features, check_table
from orangecontrib.cliff.orange.lineage import is_literal
from orangecontrib.cliff.orange.mismatches import ForeignDataError, Mismatches
from orangecontrib.cliff.orange.outputs import in_domain
from orangecontrib.cliff.orange.pairing import Pairing
from orangecontrib.cliff.orange.reading import Columns, is_readable, is_same
from orangecontrib.cliff.orange.targets import Backmappers, backmappers, lost_classes, target_like
from orangecontrib.cliff.schema.blanks import (
    UNKNOWN_GAPS,
    blank_columns,
    gap_shares,
    is_beyond_chance,
)
from orangecontrib.cliff.schema.wording import NewDataWarning, quietly, warn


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
        self._blank: Callable[[], list[str]]
        if has_features(data, variables):
            x, self.mismatches = data.X, Mismatches()
            self._blank = lambda: [variables[at].name for at in blank_columns(data.X)]
        else:
            pairing = Pairing(data, variables, training)
            if len(data) and not pairing.shares_columns:
                raise ForeignDataError(pairing.mismatches.refusal())
            x, self.mismatches = pairing.values(), pairing.mismatches
            self._blank = pairing.blank
        #: The data's values, sparse if it is. `mismatches` tells which of them count as missing.
        self.features = as_features(x, variables)
        self._read_target(targets)

    @classmethod
    def of_features(cls, data: Table, model: Any) -> "Match":
        """Match data to the features of a classifier, ours or Orange's, or of a projection."""
        domain = _input_domain(model)
        match = cls(data, domain.attributes, training=getattr(model, "original_domain", domain))
        # Blank columns are noted unless the training rows seldom had values in them either.
        blank = match._blank() if len(data) > 1 else []
        gaps = _training_gaps(model) if blank else {}
        match.mismatches.blank = [
            name for name in blank if is_beyond_chance(len(data), gaps.get(name, UNKNOWN_GAPS))
        ]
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

    def _read_target(self, targets: Sequence[Variable]) -> None:
        if len(targets) != 1:
            return
        target, new = targets[0], target_like(self._data, targets[0])
        # A target that was computed in another way is left to Orange.
        if new is None or is_same(new, target) or not is_readable(new, target):
            return
        if new == target or (is_literal(new) and is_literal(target)):
            self._y, unknown, _ = Columns(self._data).read(new, target)
            if unknown:
                self.mismatches.unknown.append((target, unknown))


def _input_domain(model: Any) -> Domain:
    return model.pre_domain if hasattr(model, "pre_domain") else model.domain


def _training_gaps(model: Any) -> dict[str, float]:
    """Return each feature's share of gaps in the training rows that a model still has."""
    for name in "original_data", "prototypes", "pivots":
        if isinstance(rows := getattr(model, name, None), Table):
            names = [var.name for var in rows.domain.attributes]
            return dict(zip(names, gap_shares(rows.X), strict=True))
    return {}


def has_features(data: Table, variables: Sequence[Variable]) -> bool:
    """Tell whether the data's features are exactly these variables."""
    own = data.domain.attributes
    return own is variables or (len(own) == len(variables) and all(map(is_same, own, variables)))


def table_to_predict(data: Table, model: Any) -> Table:
    """Implement `Model.data_to_model_domain`, keeping sparse data sparse."""
    match, target = Match.for_model(data, model), model.domain.class_var
    if target.is_discrete and (lost := lost_classes(data, target, model.used_vals[0])):
        match.mismatches.lost_classes.append((target, lost))
    return match.warned().table(model.domain, match.features.x)


def backmappers_of(data: Table, model: Any) -> Backmappers:
    """Implement `Model.get_backmappers`, which Orange calls before it looks at the features."""
    target = model.domain.class_var
    if data.domain.class_vars and target_like(data, target) is None:
        # An unrelated table is refused as such, since renaming its target would not help.
        Match.for_model(data[:1], model)
    if data.domain is model.domain:
        # Such data is never converted, so this is the only chance to look at it.
        Match.for_model(data, model).warned()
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
