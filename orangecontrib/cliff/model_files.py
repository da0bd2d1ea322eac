"""Make and open the case models of `orange-cliff`, whose other parts never load Orange."""

import pickle
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)

from orangecontrib.cliff.cases import CaseLearner, CaseModel
from orangecontrib.cliff.columns.phrases import Field
from orangecontrib.cliff.columns.wording import listed
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.models.cases.describing import FittedCases
from orangecontrib.cliff.tables.mismatches import Mismatches


def as_model(
    fields: Sequence[Field],
    features: Features,
    target: Labels | NumericTarget,
    fitted: FittedCases,
    row_numbers: Sequence[int],
    texts: Mapping[str, Sequence[str]],
) -> CaseModel:
    """Wrap what was fitted on a sample. The last field is the target; `texts` are the cases'."""
    *attributes, class_var = map(_variable, fields)
    x = np.where(np.isfinite(features.x), features.x, np.nan)
    sample = Table.from_numpy(Domain(attributes, class_var), x, target.y, W=target.weights)
    domain = Domain(attributes, class_var, list(map(StringVariable, texts)))
    metas = np.array(list(texts.values()), dtype=object).reshape(len(texts), len(row_numbers)).T
    cases = Table.from_numpy(domain, x[fitted.rows], target.y[fitted.rows], metas)
    model = CaseModel(cases, fitted.mixture, fitted.cards, row_numbers)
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
    """Open a case model that reads a file's own columns, or raise a ValueError with the cure."""
    cure = "Name a file from orange-cliff learn, or from Save Model after CLIFF Cases."
    try:
        model = pickle.loads(path.read_bytes())
    except Exception as error:
        detail = str(getattr(error, "strerror", error)).rstrip(".")[:300]
        raise ValueError(f"Cannot open the model '{path}': {detail}. {cure}") from None
    if not isinstance(model, CaseModel):
        raise ValueError(f"'{path}' holds a {type(model).__name__}, and no case model. {cure}")
    used = [model.domain.attributes[at] for at in model.description.mixture.used]
    if computed := [var.name for var in used if var.compute_value is not None]:
        raise ValueError(
            f"The model uses values of {listed(computed)} that Orange computed, as Normalize, "
            "Impute or Edit Domain do. Fit it on the file's own columns, with no preprocessor but "
            "one that only drops features."
        )
    return model


def mismatch_text(is_refusal: bool, **found: Any) -> str:
    """Word `Mismatches` as a model does in Orange, but without a widget among the cures."""
    text = Mismatches(**found).refusal() if is_refusal else Mismatches(**found).warning()
    return re.sub(r"( or)? with Edit Domain", "", text)
