"""A case model as a workbook, with formulas that Excel 2016 and LibreOffice share."""

import io
import math
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.export.formulas import (
    DAY,
    EPOCH,
    Costs,
    Time,
    cell_of,
    formulas,
    list_costs,
)
from orangecontrib.cliff.export.names import free_names, result_names
from orangecontrib.cliff.schema.spelling import match_names

_TOO_LARGE = (
    "A sheet holds at most 1,048,576 rows and 16,384 columns, and a cell 32,767 characters. "
    "Leave out some rows or columns, or export the model as SQL."
)
_HELP = [
    "Paste rows into the sheet Score, under the columns' names. Insert columns for any others.",
    "Then fill all the formulas down, the grey ones too.",
    "A value that turns orange is unknown to the model, and counts as missing like a blank.",
]
_STYLES: dict[str, dict[str, Any]] = {
    "": {},
    "head": {"bold": True, "bg_color": "#DDE6F0", "text_wrap": True, "valign": "top"},
    "result head": {"bold": True, "bg_color": "#FFE9A8", "text_wrap": True, "valign": "top"},
    "step head": {"font_color": "#666666", "text_wrap": True, "valign": "top"},
    "step": {"font_color": "#666666"},
    "prose": {"text_wrap": True, "valign": "top"},
    "text": {"num_format": "@"},
    "cost": {"num_format": "0.000"},
    "date": {"num_format": "yyyy-mm-dd"},
    "time": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "unread": {"bg_color": "#FFC58A"},
}


def as_workbook(model: Description, rows: Any) -> bytes:
    """Return the workbook, with the rows of a DataFrame, if any, on its sheet "Score"."""
    file, costs = io.BytesIO(), list_costs(model)
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        _Book(file, {"constant_memory": True, "tmpdir": folder}) as book,
    ):
        book.styles = {k: book.add_format({"align": "left", **v}) for k, v in _STYLES.items()}
        _cards(book, model)
        _score(book, model, costs, pd.DataFrame() if rows is None else rows)
        cases = [f"Case {at + 1}" for at in range(len(model.cards))]
        book.table("Cases", ["", *cases], _case_rows(model), 1, ["head"])
        head = ["Feature", "Value", "Line", "Lines per unit", "Importance", *cases]
        book.table("Costs", head, costs.lines, 2, ["", "", *["step"] * 3, *["cost"] * len(cases)])
        if costs.spellings:
            book.table("Spellings", ["Feature", "Spelling", "Line"], costs.spellings, 2)
    return file.getvalue()


class _Book(xlsxwriter.Workbook):
    """A workbook in which text stays text, whatever it looks like."""

    styles: dict[str, Any]

    def put(self, sheet: Any, row: int, values: Iterable[Any], styles: Sequence[str] = ()) -> None:
        """Write a row's values, each in its style."""
        for column, value in enumerate(values):
            name = styles[column] if column < len(styles) else ""
            if pd.isna(value) is True:
                continue
            if isinstance(value, date | Time):
                seconds = value if isinstance(value, Time) else pd.Timestamp(value).timestamp()
                value = seconds / DAY + EPOCH
                name = "time" if value % 1 else "date"
            elif isinstance(value, timedelta):
                value = value.total_seconds()
            style = self.styles[name]
            if isinstance(value, bool | np.bool_):
                failed = sheet.write_boolean(row, column, bool(value), style)
            # A cell keeps 15 digits, which would spoil a longer key.
            elif isinstance(value, Real | Decimal) and math.isfinite(value) and not _is_long(value):
                failed = sheet.write_number(row, column, float(value), style)
            elif (text := str(value)).startswith("<r>"):
                # XlsxWriter would take this for markup of its own.
                failed = sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
            else:
                failed = sheet.write_string(row, column, text, style)
            if failed:
                raise ValueError(_TOO_LARGE)

    def table(
        self, name: str, head: list[str], rows: Any, n_labels: int, styles: Sequence[str] = ()
    ) -> None:
        """Add a sheet with a table, whose first columns label the rows."""
        sheet = self.add_worksheet(name)
        sheet.set_column(0, len(head) - 1, 24)
        sheet.freeze_panes(1, n_labels)
        self.put(sheet, 0, head, ["head"] * len(head))
        for at, row in enumerate(rows, 1):
            self.put(sheet, at, row, styles)


def _is_long(value: Any) -> bool:
    return not isinstance(value, float | np.floating) and abs(value) >= 10**15


def _cards(book: _Book, model: Description) -> None:
    sheet = book.add_worksheet("Cards")
    sheet.set_column(0, 0, 100)
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    lines: list[tuple[str | None, str]] = [(model.summary, "result head")]
    lines += [(text, "prose") for text in _HELP]
    for card in model.card_texts():
        texts = [card.size, *(f"• {trait}" for trait in card.traits), card.lesser, card.check]
        lines += [(None, ""), (card.title, "head"), *((text, "prose") for text in texts if text)]
    for row, (text, style) in enumerate(lines):
        book.put(sheet, row, [text], [style])


def _case_rows(model: Description) -> list[list[Any]]:
    """Return the biases, the shares, the outcomes and the cases' own values."""
    mixture, target = model.mixture, model.target
    rows = [["Bias", *mixture.biases], ["Share", *mixture.shares]]
    if target.values:
        rows += [[name, *row] for name, row in zip(target.values, mixture.outcomes.T, strict=True)]
    else:
        rows.append([target.name, *(cell_of(target, value) for value in mixture.outcomes)])
    rows += [[], ["The cases' own values"]]
    columns = mixture.prototypes.storage.dense_columns(mixture.used).T
    for at, values in zip(mixture.used, columns, strict=True):
        rows.append([model.fields[at].name, *(cell_of(model.fields[at], each) for each in values)])
    return rows


def _score(book: _Book, model: Description, costs: Costs, rows: Any) -> None:
    fields = [model.fields[at] for at in model.mixture.used]
    names = list(map(str, rows.columns))
    places = match_names([field.name for field in fields], names)
    for at in np.flatnonzero(places < 0):
        places[at] = len(names)
        names.append(fields[at].name)
    results = result_names(model.target, names)
    steps, texts, unread = formulas(model, costs, list(map(xl_col_to_name, places)), len(names))
    if len(rows) >= 1 << 20:
        raise ValueError(_TOO_LARGE)
    sheet = book.add_worksheet("Score")
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, 32)
    head = names + results + free_names(steps, names)
    kinds = ["head"] * len(names) + ["result head"] * len(results) + ["step head"] * len(steps)
    book.put(sheet, 0, head, kinds)
    styles = [""] * len(names) + ["time" if model.target.is_time else "", ""]
    styles += ["cost"] * len(model.target.values) + ["step"] * len(steps)
    for field, place, test in zip(fields, places.tolist(), unread, strict=True):
        # In a column of text, a typed 007 stays 007.
        styles[place] = "text" if field.values else ""
        rule = {"type": "formula", "criteria": test, "format": book.styles["unread"]}
        sheet.conditional_format(1, place, (1 << 20) - 1, place, rule)
    for column, style in enumerate(styles):
        sheet.set_column(column, column, 18, book.styles[style])
    for row, values in enumerate(rows.itertuples(False, None) if rows.size else [()], 1):
        book.put(sheet, row, values, styles)
        for column, text in enumerate(texts, len(names)):
            # Without a value, LibreOffice calculates the cell when it opens the file.
            formula = text.replace("#", str(row + 1))
            sheet.write_formula(row, column, formula, book.styles[styles[column]], "")
