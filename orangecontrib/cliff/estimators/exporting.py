"""Export a fitted estimator."""

from pathlib import Path
from typing import Any

from orangecontrib.cliff.columns.wording import quietly
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.estimators.columns import Columns, as_frame, as_table
from orangecontrib.cliff.export.description import Description
from orangecontrib.cliff.export.files import write_export


def export_estimator(
    model: Description,
    marginals: list[Marginal],
    columns: Columns,
    path: str | Path,
    table: str,
    rows: Any,
) -> None:
    """Implement the estimators' `export`."""
    labels = columns.labels
    if rows is not None:
        rows = as_table(rows)
        # Reading the rows warns of what the model counts as missing.
        columns.features(rows, "the model")
        with quietly():
            names = dict(zip(columns.locate(rows, "the model").tolist(), labels, strict=True))
        rows = as_frame(rows)
        rows = rows.set_axis([names.get(at, name) for at, name in enumerate(rows.columns)], axis=1)
        # A named index is usually the rows' key.
        if any(rows.index.names):
            rows = rows.reset_index(drop=bool(set(rows.index.names) & set(rows.columns)))
    name = model.target.name
    write_export(path, model, marginals, labels + [name] * (name not in labels), table, rows)
