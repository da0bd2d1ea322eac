"""How the views refer to a row."""

from Orange.data import Table

_MAX_LENGTH = 80


def row_name(data: Table, index: int) -> str | None:
    """Return a row's name, which is its first text meta that is filled in; None if it has none."""
    texts = [var for var in data.domain.metas if var.is_string]
    # A column that is called "name" comes first, wherever it stands.
    for var in sorted(texts, key=lambda var: "name" not in var.name.casefold()):
        cell = data.metas[index, data.domain.metas.index(var)]
        if isinstance(cell, str) and cell.strip():
            return " ".join(cell[:_MAX_LENGTH].split())
    return None
