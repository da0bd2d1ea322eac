"""Export a fitted estimator."""

from pathlib import Path
from typing import Any

from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.estimators.columns import Columns
from orangecontrib.cliff.export.description import Description
from orangecontrib.cliff.export.files import write_export


def export_estimator(
    description: Description,
    marginals: list[Marginal],
    columns: Columns,
    path: str | Path,
    table: str,
    rows: Any,
) -> None:
    """Implement the estimators' `export`."""
    write_export(path, description, marginals, table, rows)
