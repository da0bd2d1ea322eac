"""Write a case model in the format that a file's name asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.export.page import as_page
from orangecontrib.cliff.export.query import as_query
from orangecontrib.cliff.export.saving import whole_file
from orangecontrib.cliff.export.workbook import as_workbook
from orangecontrib.cliff.schema.wording import quoted


def write_export(
    path: str | Path,
    model: Description,
    marginals: Sequence[Marginal],
    columns: Sequence[str],
    table: str,
    rows: Any,
) -> None:
    """Write a model whole or not at all.

    Parameters
    ----------
    path : str or Path
        The file, whose ending chooses the format.
    model, marginals
        The model, and the training values of each of its features.
    columns : sequence of str
        The names of all the training data's columns.
    table : str
        The table that a query reads.
    rows : DataFrame or None
        The rows for a workbook.
    """
    path = Path(path).expanduser()
    ending = path.suffix.lower()
    if ending == ".sql":
        contents = as_query(model, table, columns).encode()
    elif ending == ".xlsx":
        contents = as_workbook(model, rows)
    elif ending == ".html":
        contents = as_page(model, marginals).encode()
    else:
        raise ValueError(f"The file's name must end in .sql, .xlsx or .html: {quoted(path.name)}.")
    try:
        with whole_file(path) as file:
            file.write(contents)
    except OSError as error:
        # The message would otherwise name the draft.
        raise OSError(error.errno, error.strerror, str(path)) from error
