"""What the Inspector found, for a model's predictions or for a check of labels."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table, Variable

from orangecontrib.cliff import CaseModel, CLIFFModel, LabelCheck, check_labels
from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, dense
from orangecontrib.cliff.core.dataset import relative_weights
from orangecontrib.cliff.core.model import Cutoff, Prediction
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.model import PrototypeModel
from orangecontrib.cliff.orange.corrections import Keys, row_keys
from orangecontrib.cliff.orange.explainer import Explainer, calibrated, explainer_of, unwrapped
from orangecontrib.cliff.orange.inputs import training_of
from orangecontrib.cliff.orange.matching import Match, classes_like, mismatch, target_like
from orangecontrib.cliff.orange.outputs import count_variable, with_metas
from orangecontrib.cliff.widgets.shared.display import row_name

_COMPARABLES = 5


@dataclass(frozen=True, eq=False)
class Findings:
    """The rows in the list. Arrays have an entry for each."""

    #: All rows, as they came and with the findings as metas.
    data: Table
    annotated: Table
    #: The positions in `data` of the listed rows.
    rows: Ints
    target: Variable
    #: The class that each row seems to be, or its predicted number.
    predictions: Ints | Floats
    #: Each row's own value of `target`, or NaN; None if the data has no such target.
    labels: Floats | None
    #: Which rows have each flag, the gravest flag first.
    flags: dict[str, Bools]
    #: The rows, the most doubtful first.
    order: Ints
    #: What a saved selection or decision knows each row of the data by.
    keys: Keys

    def name(self, row: int) -> str:
        """Return a row's name, or else its number in the data."""
        return row_name(self.data, int(self.rows[row])) or f"row {self.rows[row] + 1}"

    def label_text(self, row: int) -> str:
        """Return a row's label as the data has it, which may be no class of the model."""
        y = dense(self.data.Y[self.rows[row : row + 1]]).item()
        return str(self.data.domain.class_var.str_val(y))

    def flags_of(self, row: int) -> list[str]:
        """Return a row's flags."""
        return [flag for flag, has in self.flags.items() if has[row]]


@dataclass(frozen=True, eq=False)
class Checked(Findings):
    """A check of labels."""

    check: LabelCheck


@dataclass(frozen=True, eq=False)
class Predicted(Findings):
    """A model's predictions."""

    #: Our model, and the same as it came, perhaps in a wrapper of Orange's.
    model: Any
    given: Any
    explainer: Explainer
    prediction: Prediction
    #: The low and high end of each number's range, if the model has ranges.
    ranges: Floats | None
    #: For CLIFF kNN, each training row's prototype, class and weight, unless it was saved.
    training: tuple[Ints, Floats, Floats] | None
    #: The rows among which comparables are sought, if there are any.
    reference: Table | None
    #: How the data differs from the model's, if it does.
    mismatch: str

    @property
    def has_cards(self) -> bool:
        """Whether it is a model of CLIFF Cases."""
        return isinstance(self.model, CaseModel)

    @property
    def cutoff(self) -> Cutoff | None:
        """The cut-off that decides. A wrapper's is given for the rarer class."""
        if (threshold := getattr(self.given, "threshold", None)) is not None:
            if self.class_index(""):
                return Cutoff(1, threshold, 0)
            return Cutoff(0, 1 - threshold + 1e-9, 1)
        return self.given.description.mixture.cutoff if isinstance(self.given, CaseModel) else None

    @property
    def overall(self) -> Floats:
        """The training rows' class shares or mean; for an old model, its mean output here."""
        known = self.explainer.overall
        return self.prediction.outputs.mean(axis=0) if known is None else known

    def prototype_name(self, prototype: int) -> str:
        """Return a prototype's name, or else its number."""
        noun = "case" if self.has_cards else "prototype"
        return row_name(self.model.prototypes, prototype) or f"{noun} {prototype + 1}"

    def class_index(self, name: str) -> int:
        """Return the class with a name, or else the rarest, which is usually the one sought."""
        if name in self.target.values:
            return int(self.target.values.index(name))
        return int(np.where(self.overall > 0, self.overall, np.inf).argmin())

    def explained_class(self, name: str) -> int | None:
        """Return the class that reasons are for; None for each row's own prediction."""
        values = getattr(self.target, "values", ())
        return self.class_index(name) if name in values or len(values) == 2 else None

    def comparables(self, rows: Ints) -> Ints:
        """Return some rows' closest reference rows, of which a small reference has fewer."""
        for count in range(_COMPARABLES, 0, -1):
            with suppress(ValueError):
                return np.asarray(self.model.comparables(self.data[rows], self.reference, count))
        return np.zeros((len(rows), 0), dtype=np.intp)


def explain_predictions(
    given: Any, data: Table, reference: Table | None, progress: Progress
) -> Predicted:
    """Predict each row, and gather what its explanation needs."""
    if not len(data):
        raise ValueError("The data has no rows. Check the file and any filter, like Select Rows.")
    model, explainer, target = unwrapped(given), explainer_of(given, data), given.domain.class_var
    found = explainer.model.predict(explainer.features, stage(progress, 0, 0.2))
    found = found._replace(probabilities=calibrated(given, found.probabilities))
    labels = None if target_like(data, target) is None else classes_like(data, target)
    flags, columns = {}, {}
    rows = np.arange(len(data))
    ranges = training = None
    if target.is_discrete:
        doubts = -found.probabilities[rows, found.values.astype(np.intp)]
        columns[DiscreteVariable("prediction", target.values)] = found.values
        columns[ContinuousVariable("confidence", 3)] = -doubts
        if labels is not None:
            flags["wrong"] = ~np.isnan(labels) & (labels != found.values)
            # The surest of the wrong predictions are the most worrying.
            doubts = np.where(flags["wrong"], -doubts, doubts)
    else:
        doubts = np.zeros(len(data)) if labels is None else abs(labels / 2 - found.values / 2)
        columns[ContinuousVariable("prediction")] = found.values
        if model.description.figures.ranges is not None:
            ranges = model.interval(data)
            columns[ContinuousVariable("low")], columns[ContinuousVariable("high")] = ranges.T
    if isinstance(model, CLIFFModel):
        why = model.explain(data, stage(progress, 0.2, 0.7))
        flags["unusual"] = why.unusual
        training = _training(model, stage(progress, 0.7, 1))
    else:
        flags["unusual"] = explainer.unusual().any(axis=1)
        columns[count_variable("case")] = found.deciders + 1
    columns[DiscreteVariable("unusual", ("No", "Yes"))] = flags["unusual"]
    annotated = why.annotated if isinstance(given, CLIFFModel) else with_metas(data, columns)
    gravest = np.argmax([*flags.values(), np.ones(len(data), dtype=bool)], axis=0)
    order = np.lexsort([-doubts, gravest])
    listed = data, annotated, rows, target, found.values, labels, flags, order, row_keys(data)
    reference, problem = _reference(model, data, reference)
    problem = f"{mismatch(data, model)}\n{problem}".strip()
    return Predicted(*listed, model, given, explainer, found, ranges, training, reference, problem)


def _reference(model: Any, data: Table, given: Table | None) -> tuple[Table | None, str]:
    """Return the rows to compare with, if any will do, and what is wrong with the given ones."""
    rows = data if given is None else given
    problem = f"it has no known {model.domain.class_var.name}. Check its target in Select Columns."
    if not isinstance(model, CaseModel):
        problem = "comparables need a model from CLIFF Cases."
    elif np.isfinite(classes_like(rows, model.domain.class_var)).any():
        problem = mismatch(given, model) if given else ""
        with suppress(ValueError):
            Match.of_features(rows[:1], model)
            return rows, problem and f"In Reference Data: {problem}"
    return None, "" if given is None else f"Reference Data is not used: {problem}"


def _training(model: PrototypeModel, progress: Progress) -> tuple[Ints, Floats, Floats] | None:
    data = getattr(model, "original_data", None)
    if data is None or data.domain.class_vars != model.domain.class_vars or not data.X.shape[1]:
        return None
    _, target, rows, _ = training_of(data, lambda _: None)
    return model.deciders(data, progress)[rows], target.y, relative_weights(target)


def check(data: Table, progress: Progress) -> Checked:
    """Check each row's label against the other rows."""
    found = check_labels(data, progress)
    rows, why = found.judged, found.explanation
    looks_like = why.predictions.copy()
    looks_like[np.searchsorted(rows, found.indices)] = found.suggested
    flags = {"suspect": np.isin(rows, found.indices), "unusual": why.unusual}
    order = np.lexsort([-found.scores[rows], ~flags["suspect"]])
    labels, target = dense(data.Y).ravel()[rows], data.domain.class_var
    listed = data, found.annotated, rows, target, looks_like, labels, flags, order
    return Checked(*listed, row_keys(data), found)
