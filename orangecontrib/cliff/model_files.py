"""Make and open the case models of `orange-cliff`, whose other parts never load Orange."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable

from orangecontrib.cliff.cases import CaseLearner, CaseModel
from orangecontrib.cliff.core.cases.fitting import FittedCases
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.orange.exporting import export_problem
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.orange.lineage import ancestry
from orangecontrib.cliff.orange.matching import known_fields
from orangecontrib.cliff.schema.spelling import match_names


def as_model(
    fields: Sequence[Field],
    features: Features,
    target: Labels | NumericTarget,
    fitted: FittedCases,
    row_numbers: Sequence[int],
) -> CaseModel:
    """Wrap what was fitted on a sample. The last field is the target."""
    *attributes, class_var = map(_variable, fields)
    x = np.where(np.isfinite(features.x), features.x, np.nan)
    sample = Table.from_numpy(Domain(attributes, class_var), x, target.y, W=target.weights)
    cases = Table.from_numpy(sample.domain, x[fitted.rows], target.y[fitted.rows])
    model = CaseModel(cases, fitted.mixture, fitted.figures, row_numbers)
    model.name = CaseLearner().name
    model._summarize(sample, sample)
    return model


def _variable(field: Field) -> Any:
    if field.is_time:
        return TimeVariable(field.name, have_date=True, have_time=True)
    return (
        DiscreteVariable(field.name, field.values)
        if field.values
        else ContinuousVariable(field.name)
    )


def open_model(path: Path) -> CaseModel:
    """Open a case model that reads a file's own columns, or raise an error with the cure."""
    cure = "Name a file from orange-cliff learn, or from Save Model after CLIFF Cases."
    try:
        model = pickle.loads(path.read_bytes())
    except Exception as error:
        detail = str(getattr(error, "strerror", error)).rstrip(".")[:300]
        raise InputError(f"Cannot open the model '{path}': {detail}. {cure}") from None
    if not isinstance(model, CaseModel):
        raise InputError(f"'{path}' holds a {type(model).__name__}, and no case model. {cure}")
    if problem := export_problem(model):
        raise InputError(problem.replace("an export", "the command"))
    return model


def trained_fields(model: CaseModel) -> list[Field]:
    """Describe the features, with the gaps and the ranges that they had in training."""
    known = known_fields(model)
    return [known.get(var) or field_of(var) for var in model.domain.attributes]


def places_of(model: CaseModel, names: Sequence[str]) -> list[int]:
    """Return each feature's place among a file's columns, or -1."""
    variables = model.domain.attributes
    # An unused training column still claims its exact name, and a renamed one has two.
    known = dict.fromkeys(var.name for var in ancestry([*variables, *model.original_domain]))
    places = dict(zip(known, match_names(list(known), names).tolist(), strict=True))
    found = ([places[each.name] for each in ancestry([var])] for var in variables)
    return [next((place for place in each if place >= 0), -1) for each in found]
