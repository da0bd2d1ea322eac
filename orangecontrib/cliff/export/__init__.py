"""A case model as SQL, a workbook and a web page."""

from pathlib import Path
from typing import Any

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.export.page import as_page
from orangecontrib.cliff.export.query import as_query
from orangecontrib.cliff.export.saving import whole_file
from orangecontrib.cliff.export.workbook import as_workbook
from orangecontrib.cliff.schema.wording import listed, quoted

#: Each value of `dialect`, with the databases that it is for. The first is the default.
DIALECTS = {
    "standard": "SQLite, DuckDB, PostgreSQL",
    "mysql": "MySQL, MariaDB",
    "spark": "Spark SQL",
}

#: What an export reveals, to be shown wherever the user exports.
PRIVACY_NOTE = "The file holds the cards and the features' usual ranges, but no training rows."


def write_export(
    path: str | Path, model: Description, columns: list[str], table: str, rows: Any, dialect: str
) -> None:
    """Implement `export`, given the names of the training data's columns and any rows' frame."""
    path = Path(path).expanduser()
    if dialect not in list(DIALECTS):
        raise ValueError(f"dialect must be one of {listed(list(DIALECTS))}, not {dialect!r}.")
    if (ending := path.suffix.lower()) == ".sql":
        contents = as_query(model, table, columns, dialect).encode()
    elif ending == ".xlsx":
        contents = as_workbook(model, rows)
    elif ending == ".html":
        contents = as_page(model).encode()
    else:
        raise ValueError(f"The file's name must end in .sql, .xlsx or .html: {quoted(path.name)}.")
    try:
        with whole_file(path) as file:
            file.write(contents)
    except OSError as error:
        # The message would otherwise name the draft.
        raise OSError(error.errno, error.strerror, str(path)) from error
