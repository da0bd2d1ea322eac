"""A case model as a workbook, with formulas that Excel 2016 and LibreOffice share."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from tempfile import TemporaryDirectory
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.printing import as_text
from orangecontrib.cliff.core.cases.traits import Trait
from orangecontrib.cliff.export.formulas import Formulas
from orangecontrib.cliff.export.names import free_names, result_names, spellings
from orangecontrib.cliff.schema.spelling import match_names

# The time from which spreadsheets count days.
_DAY_ZERO = -2_209_161_600
_TOO_LARGE = (
    "A sheet holds at most 1,048,576 rows and 16,384 columns, and a cell 32,767 characters. "
    "Leave out some rows or columns, or export the model as SQL."
)


def as_workbook(model: Description, rows: Any) -> bytes:
    """Return the workbook, with the rows of a DataFrame, if any, on its sheet "Score"."""
    file = io.BytesIO()
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder}) as book,
    ):
        _Book(model, book).score(pd.DataFrame() if rows is None else rows)
    return file.getvalue()


class _Book(Formulas):
    def __init__(self, model: Description, book: Any) -> None:
        super().__init__(model, "workbook")
        self.heights: Counter[Any] = Counter()
        styles = json.loads(self.pieces["styles"])
        self.styles = {k: book.add_format({"align": "left", **v}) for k, v in styles.items()}
        cards, self.sheet, self.lists = map(book.add_worksheet, ["Cards", "Score", "Lists"])
        cards.hide_gridlines(2)
        self.printout = model.printout(is_whole=True)
        for line in [*wrap(self.form("note"), 100), "", *as_text(self.printout).splitlines()]:
            self.append(cards, [line[: cards.xls_strmax]], "card")

    def score(self, rows: Any) -> None:
        """Fill the sheet "Score"."""
        if len(rows) >= self.sheet.xls_rowmax:
            raise ValueError(_TOO_LARGE)
        names = list(map(str, rows.columns))
        used = [self.model.fields[at].name for at in self.mixture.used]
        names += [used[at] for at in np.flatnonzero(match_names(used, names) < 0)]
        inputs = dict(zip(self.mixture.used, match_names(used, names).tolist(), strict=True))
        found = {key: rest for key, *rest in self.columns()}
        results = zip(self.results(), [*result_names(self.model, names), "unread"], strict=True)
        columns = {key: [head, found.pop(key)[1], "result"] for key, head in results} | found
        where = {f"c{feature}": at for feature, at in inputs.items()}
        where |= {key: at for at, key in enumerate(columns, len(names))}
        # A lower-case word is a column's key, unless it is in quotes. @ stands for the row.
        key = re.compile(r'(?<!")\b[a-z]\w*')
        heads, texts, kinds = zip(*columns.values(), strict=True)
        formulas = [key.sub(lambda k: f"{xl_col_to_name(where[k[0]])}@", text) for text in texts]
        styles = [self.styles[f"under {kind}"] for kind in kinds]
        for at, name in enumerate(columns):
            if self.model.target.is_time and name in ("prediction", "low", "high"):
                formulas[at] = self.form("time", formulas[at])
                styles[at] = self.styles["time"]
        self.sheet.freeze_panes(1, 0)
        self.sheet.set_row(0, 62)
        self.sheet.set_column(0, max(where.values()), 19 if self.model.target.is_time else 13)
        self.append(self.sheet, names + free_names(heads, names), *["head"] * len(names), *kinds)
        for feature, at in inputs.items():
            # In a column of text, a typed 007 stays 007, and 3/4 does not become a date.
            self.sheet.set_column(at, at, 19, self.styles["text"])
            test = f'={xl_col_to_name(where[f"x{feature}"])}2="unread"'
            rule = {"type": "formula", "criteria": test, "format": self.styles["unread"]}
            self.sheet.conditional_format(1, at, self.sheet.xls_rowmax - 1, at, rule)
        for values in rows.itertuples(False, None) if rows.size else [()]:
            row = self.append(self.sheet, values, "")
            for at, (text, style) in enumerate(zip(formulas, styles, strict=True), len(names)):
                # Without a value, LibreOffice calculates the cell when it opens the file.
                self.sheet.write_formula(row - 1, at, text.replace("@", str(row)), style, "")

    def columns(self) -> Iterator[tuple[str, str, str, str]]:
        """Yield each computed column's key, head, formula and style of head."""
        used = self.mixture.used
        for name, start, is_adjustment, traits in self.sums():
            link = self.mixture.link if is_adjustment else "identity"
            title = f"case {name[1:]}: " * (name != "common" and len(self.printout.sheets) > 1)
            title += "factor" if link == "log" else "adjustment" if is_adjustment else "points"
            for at, trait in enumerate(traits, 1):
                head = f"{self.model.fields[trait.feature].name}, {title}"
                yield f"{name}_{at}", head, self.form(link, self.trait(trait)), "head"
            first = self.amount(start, is_adjustment)
            total = self.form(f"{link}_total", f"{name}_1:{name}_{len(traits)}", start=first)
            head = f"{'logarithm of ' * (link == 'log')}total, {title}"
            head = head if traits else f"{name} (fixed)"
            yield name, head, total if traits else first, "head" if traits else "step"
        for at in used:
            yield f"x{at}", f"{self.model.fields[at].name} as read", self.value(at), "step"
        values = f"x{used[0]}:x{used[-1]}" if len(used) else ""
        yield "unread", "", f'COUNTIF({values}, "unread")' if values else "0", ""
        for name, amounts in self.blanks():
            total = values and self.form("blanks", values, amounts=self.listed(amounts))
            yield name, name, total or "0", "step"
        for step in self.steps():
            yield from ((name, name, formula, "step") for name, formula in step.items())

    def value(self, feature: int) -> str:
        """Return what turns a cell into a number, or into its category's place from 1."""
        field = self.model.fields[feature]
        known = self.mixture.lookups[feature].values
        kind = "seconds" if field.is_time else "flag" if set(known) <= {0, 1} else "number"
        reading = self.form(kind, f"c{feature}") if len(known) else "NA()"
        if field.values and len(known):
            words, numbers = spellings(field, known)
            words |= {f"Text {field.values[int(at)]}": int(at) for at in known}
            words |= {f"Number {number:.15g}": at for number, at in numbers.items()}
            places = self.listed(np.searchsorted(known, list(words.values())) + 1)
            reading = self.form("category", f"c{feature}", keys=self.listed(words), places=places)
        return self.form("value", f"c{feature}", reading=reading)

    def trait(self, trait: Trait) -> str:
        """Return a trait's amount."""
        x = f"x{trait.feature}"
        ramp = f" + {{:.15g}} * MEDIAN(0, ({x} - {{:.15g}}) / {{:.15g}}, 1)".format
        ramps = map(ramp, np.diff(trait.amounts), trait.values, np.diff(trait.values))
        amount = f"{trait.every_amount[0]:.15g}{''.join(ramps)}"
        if trait.kind == "categories" and len(trait.values):
            amounts = trait.at(self.mixture.lookups[trait.feature].values)
            amount = f"INDEX({self.listed(amounts)}, {x})"
        return self.form("if", f"ISNUMBER({x})", a=amount, b=f"{trait.blank:.15g}")

    def text(self, text: str) -> str:
        return self.listed([text]).partition(":")[0]

    def listed(self, values: Iterable[Any]) -> str:
        """Put some values on the sheet "Lists", and return their range."""
        rows = [self.append(self.lists, [value], "") for value in values]
        return f"Lists!$A${rows[0]}:$A${rows[-1]}"

    def append(self, sheet: Any, values: Iterable[Any], *styles: str) -> int:
        """Add a row in which text stays text, and return its number. The last style repeats."""
        row = self.heights[sheet]
        self.heights[sheet] += 1
        for column, value in enumerate(values):
            style = self.styles[styles[min(column, len(styles) - 1)]]
            if pd.isna(value) is True:
                continue
            if isinstance(value, date):
                value = (pd.Timestamp(value).timestamp() - _DAY_ZERO) / 86_400
                style = self.styles["time"]
            elif isinstance(value, timedelta):
                value = value.total_seconds()
            # A cell keeps 15 digits, which would spoil a longer key.
            elif isinstance(value, Integral | Decimal) and not -1e15 < float(value) < 1e15:
                value = str(value)
            if isinstance(value, bool | np.bool_):
                failed = sheet.write_boolean(row, column, bool(value), style)
            elif isinstance(value, Real | Decimal) and np.isfinite(float(value)):
                failed = sheet.write_number(row, column, float(value), style)
            elif (text := str(value)).startswith("<r>"):
                # XlsxWriter would take this for markup of its own.
                failed = sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
            else:
                failed = sheet.write_string(row, column, text, style)
            if failed:
                raise ValueError(_TOO_LARGE)
        return row + 1
