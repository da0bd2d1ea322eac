"""Export a case model that was fitted on a Table."""

from pathlib import Path
from typing import Any

from Orange.data import Table

from orangecontrib.cliff.columns.wording import listed
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.export.files import write_export


def export_problem(model: Any) -> str | None:
    """Say why a case model cannot be exported and what cures that; None if it can."""
    used = [model.domain.attributes[at] for at in model.description.mixture.used]
    if computed := [var.name for var in used if var.compute_value is not None]:
        return f"The model uses computed values of {listed(computed)}. Fit it on the raw columns."
    return None


def export_model(
    model: Any, marginals: list[Marginal] | None, path: str | Path, table: str, rows: Table | None
) -> None:
    """Implement `CaseModel.export`."""
    if problem := export_problem(model):
        raise ValueError(problem)
    write_export(path, model.description, marginals, table, rows)
