"""Export a case model that was fitted on a Table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import Table, Variable
from Orange.preprocess.transformation import Identity, Lookup

from orangecontrib.cliff.compat.internals import is_from_edit_domain
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.export.files import write_export
from orangecontrib.cliff.export.formulas import cell_of
from orangecontrib.cliff.orange.lineage import is_literal
from orangecontrib.cliff.orange.matching import Match
from orangecontrib.cliff.schema.wording import listed


def export_problem(model: Any) -> str | None:
    """Say why a case model cannot be exported and what cures that; None if it can."""
    variables, columns = model.domain.attributes, set(model.original_domain.attributes)
    if changed := [var.name for var in variables if var not in columns and not _is_raw(var)]:
        return (
            f"A preprocessor changed {listed(changed)}, and an export cannot repeat that.\n"
            "Fit the model without it: CLIFF Cases takes gaps, categories and any scale as they "
            "are. A preprocessor that only drops features may stay."
        )
    used = [variables[at] for at in model.description.mixture.used]
    if computed := [var.name for var in used if not _is_raw(var)]:
        return (
            f"The values of {listed(computed)} were computed before the learner, as by Preprocess, "
            "Impute or Formula, and an export cannot repeat that.\n"
            "Fit the model without that step. Or, if the rows to score will hold the computed "
            "values, save the data as a file with Save Data and fit the model to that file."
        )
    return None


def export_model(
    model: Any, marginals: Any, path: str | Path, table: str, rows: Table | None
) -> None:
    """Implement `CaseModel.export`."""
    if problem := export_problem(model):
        raise ValueError(problem)
    original = model.original_domain
    if model._own_prototypes is not None:
        # The marginals are then those of the columns that the preprocessors were given.
        marginals = [marginals[original.index(var.name)] for var in model.domain.attributes]
    columns = [var.name for var in original.variables + original.metas]
    frame = None if rows is None else _as_frame(rows, model)
    write_export(path, model.description, marginals, columns, table, frame)


def _is_raw(var: Variable) -> bool:
    """Tell whether a column has at most been renamed, given a type, or had its values sorted."""
    while (how := var.compute_value) is not None:
        if not (is_literal(var) and (type(how) in (Identity, Lookup) or is_from_edit_domain(how))):
            return False
        if var.is_discrete and how.variable.is_discrete:
            old = how.variable.values
            codes = enumerate(how.transform(np.arange(len(old), dtype=float)))
            if any(var.values[int(code)] != old[at] for at, code in codes if not np.isnan(code)):
                return False
        var = how.variable
    return True


def _as_frame(rows: Table, model: Any) -> Any:
    """Return all columns as cells, and warn of what the model counts as missing."""
    used = [model.domain.attributes[at] for at in model.description.mixture.used]
    match = Match(rows, used or model.domain.attributes, (), model.original_domain)
    if unfit := match.mismatches.transformed + match.mismatches.retyped:
        raise ValueError(
            f"The rows have {listed(unfit)} transformed, or with another type. "
            "Pass rows whose columns are like those of the training data."
        )
    match.warned()
    columns = {}
    for var in rows.domain.variables + rows.domain.metas:
        field, cells = (
            Field(var.name, getattr(var, "values", ()), var.is_time),
            rows.get_column(var),
        )
        cells = [cell or None if var.is_string else cell_of(field, cell) for cell in cells]
        columns[var.name] = pd.Series(cells, dtype=object)
    return pd.DataFrame(columns)
