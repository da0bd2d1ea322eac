"""Export a case model that was fitted on a Table."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import Table, Variable
from Orange.preprocess.transformation import Identity, Lookup

from orangecontrib.cliff.compat.internals import is_from_edit_domain
from orangecontrib.cliff.core.fields import FIRST_TIME, LAST_TIME
from orangecontrib.cliff.export import write_export
from orangecontrib.cliff.orange.lineage import is_literal
from orangecontrib.cliff.orange.matching import Match, known_fields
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
    model: Any, path: str | Path, table: str, rows: Table | None, dialect: str
) -> None:
    """Implement `CaseModel.export`."""
    if problem := export_problem(model):
        raise ValueError(problem)
    about = model.description
    # These fields have the training rows' ranges too.
    known = known_fields(model)
    fields = list(map(known.get, model.domain.attributes, about.fields))
    original = model.original_domain
    columns = [var.name for var in original.variables + original.metas]
    frame = None if rows is None else _as_frame(rows, model)
    write_export(path, replace(about, fields=fields), columns, table, frame, dialect)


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
    columns = {
        var.name: pd.Series([_cell(var, value) for value in rows.get_column(var)], dtype=object)
        for var in rows.domain.variables + rows.domain.metas
    }
    return pd.DataFrame(columns)


def _cell(var: Variable, value: Any) -> Any:
    """Return a value as a cell should hold it: a text, a time, a number or None."""
    if var.is_string:
        return value or None
    if not np.isfinite(value):
        return None
    if var.is_time and FIRST_TIME <= value < LAST_TIME:
        return datetime(1970, 1, 1) + timedelta(seconds=float(value))
    return var.values[int(value)] if var.is_discrete else value
