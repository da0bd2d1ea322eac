"""A case model as one SELECT, with a CASE expression for each trait."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from string import Template

import numpy as np

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.traits import Trait
from orangecontrib.cliff.export.formulas import Formulas, template
from orangecontrib.cliff.export.names import free_names, result_names, spellings
from orangecontrib.cliff.schema.wording import listed

# PostgreSQL's limits on the columns of a step, and on a name.
_MOST_COLUMNS = 1600
_MOST_BYTES = 63


def as_query(model: Description, table: str, columns: Sequence[str], dialect: str) -> str:
    """Return the query for a table that has, or may have, the named columns."""
    if not isinstance(table, str) or not all(part.strip() for part in table.split(".")):
        raise ValueError(f"table must be a name like 'data' or 'sales.customers', not {table!r}.")
    used = [model.fields[at].name for at in model.mixture.used]
    width = len(used) + 4 * len(model.mixture.starts) + len(model.target.values)
    if max(2 * len(used), width) > _MOST_COLUMNS:
        raise ValueError(
            f"A query can hold at most {_MOST_COLUMNS // 2} features, and fewer beside hundreds of "
            "cases. Fit a smaller model, or export it as a workbook or a web page."
        )
    # Of bytes, `lower` changes only the ASCII letters, as these databases do.
    counts = Counter(name.encode().lower()[:_MOST_BYTES] for name in columns)
    if twins := [name for name in used if counts[name.encode().lower()[:_MOST_BYTES]] > 1]:
        raise ValueError(
            f"Databases confuse names that differ only in case, or only after {_MOST_BYTES} bytes. "
            f"Rename {listed(twins)} and fit the model again."
        )
    return _Query(model, dialect).whole(table, columns)


class _Query(Formulas):
    def whole(self, table: str, columns: Sequence[str]) -> str:
        # A step's name would hide a table of the same name.
        self.pieces["step"] = "model_" if table.lower().startswith("cliff_") else "cliff_"
        printout = self.model.printout(is_whole=True)
        cells = {f"c{at}": self.cell(at) for at in self.mixture.used} or {"c": "''"}
        keys = {"id": self.form("key", ", ".join(cells.values()))} if self.pieces["key"] else cells
        values = [f"{self.value(at)} AS x{at}" for at in self.mixture.used]
        steps = []
        for at, added in enumerate(self.steps()):
            # With few cases, it pays to store only the weights.
            kept = self.pieces["kept"] * ("w1" in added or len(self.cases) > 3)
            steps.append(self.form("next", _named(added), before=at, after=at + 1, apart=kept))
        names: list[str] = []
        for name in [*result_names(self.model, columns), "unread"]:
            if len(name.encode()) > _MOST_BYTES:
                name = name.encode()[: _MOST_BYTES - 12].decode(errors="ignore") + "...)"
            names += free_names([name], [*columns, *names])
        return Template(template("query.sql")).substitute(
            self.pieces,
            notes="\n".join(map(_comment, [*printout.headlines, printout.rule, *printout.notes])),
            table=".".join(map(self.name, table.split("."))),
            cells=_named(keys | cells),
            values=",\n    ".join([", ".join(keys | cells), *values]),
            sums=",\n    ".join([", ".join(keys), *self.cards()]),
            steps=",\n".join(steps),
            last=len(steps),
            results=_filled(map("r.{} AS {}".format, self.results(), map(self.name, names))),
            join=_filled((f"r.{key} = {cell}" for key, cell in keys.items()), " AND"),
        )

    def cell(self, feature: int) -> str:
        """Return a feature's cell as text, which is empty for NULL unless that is a category."""
        field = self.model.fields[feature]
        column = f"t.{self.name(field.name)}"
        text = self.form("moment" if field.is_time else "text", column)
        text = f"COALESCE({text}, '{'(null)' * ('' in field.values)}')"
        # The faster form has the name in a comment, which these characters could end.
        is_plain = not (field.values or field.is_time or set(field.name) & set("*\r\n"))
        return self.form("amount", text, column=column) if is_plain else text

    def value(self, feature: int) -> str:
        """Return what turns a cell into a number or a known category, or else into NULL."""
        field = self.model.fields[feature]
        known = self.mixture.lookups[feature].values
        cell = f"c{feature}"
        number = self.form("number", cell)
        word = self.form("exact", f"LOWER(TRIM({cell}))")
        if not len(known):
            return "NULL"
        if field.is_time:
            moment = self.form("clock", cell) if 0 <= known[0] <= known[-1] < 86_400 else cell
            return self.form("real", f"CASE {self.form('seconds', moment)} END")
        if not field.values:
            return self.form("flag", number, word=word) if set(known) <= {0, 1} else number
        names = {at: self.text(field.values[int(at)]) for at in known}
        is_known = f"{self.form('exact', cell)} IN ({_filled(names.values())})"
        words, numbers = spellings(field, known)
        readings = [self.form("if", is_known, a=self.form("exact", cell), b="NULL")]
        if branches := [f"WHEN {self.text(each)} THEN {names[at]}" for each, at in words.items()]:
            readings.append(f"CASE {word} {_filled(branches, '')} END")
        if branches := [f"WHEN {each} THEN {names[at]}" for each, at in numbers.items()]:
            readings.append(self.form("code", number, known=is_known, whens=_filled(branches, "")))
        return f"COALESCE({_filled(readings)}, NULL)"

    def cards(self) -> Iterator[str]:
        """Yield the sums of the traits, of the blanks and of the unread cells."""
        used = self.mixture.used
        for name, start, is_adjustment, traits in self.sums():
            first = self.form("real", self.amount(start, is_adjustment))
            yield "\n    + ".join([first, *map(self.trait, traits)]) + f" AS {name}"
        for name, amounts in self.blanks():
            terms = map("CASE WHEN x{} IS NULL THEN {:.15g} ELSE 0 END".format, used, amounts)
            yield f"{_filled([self.form('real', 0), *terms], ' +')} AS {name}"
        yield f"{_filled([self.form('unread', at) for at in used] or ['0'], ' +')} AS unread"

    def trait(self, trait: Trait) -> str:
        """Return a trait's CASE expression, which begins with its line of the card."""
        field = self.model.fields[trait.feature]
        x = f"x{trait.feature}"
        *amounts, other = (self.amount(each, trait.is_adjustment) for each in trait.every_amount)
        branches = [f"WHEN {x} IS NULL THEN {other}"]
        if trait.kind == "categories":
            for amount in dict.fromkeys(each for each in amounts if each != other):
                group = trait.values[np.array(amounts) == amount].astype(int)
                names = _filled(self.text(field.values[at]) for at in group)
                branches.append(f"WHEN {x} IN ({names}) THEN {amount}")
        elif amounts:
            values = [repr(value).removesuffix(".0") for value in trait.values.tolist()]
            branches.append(f"WHEN {x} <= {values[0]} THEN {amounts[0]}")
            for (low, a), (high, b) in pairwise(zip(values, amounts, strict=True)):
                ramp = f" + ({b} - {a}) * ({x} - {low}) / {float(high) - float(low):.15g}"
                branches.append(f"WHEN {x} < {high} THEN {a}{ramp * (a != b)}")
            other = amounts[-1]
        entries = self.model.labels(trait, 10)
        card = (f"{a}: {self.model.amount_text(b, trait.is_adjustment)}" for a, b in entries)
        body = _filled([*branches, f"ELSE {other} END"], "")
        return f"CASE {_comment(' | '.join([field.name, *card]))}\n      {body}"

    def name(self, name: str) -> str:
        quote = self.pieces["quote"]
        return quote + name.replace(quote, 2 * quote) + quote

    def text(self, text: str) -> str:
        return f"'{text.translate(str.maketrans(json.loads(self.pieces['escapes'])))}'"


def _named(columns: dict[str, str]) -> str:
    return _filled(f"{formula} AS {name}" for name, formula in columns.items())


def _filled(parts: Iterable[str], separator: str = ",") -> str:
    """Join some parts into lines of about 100 characters."""
    lines: list[str] = []
    for part in parts:
        if lines and len(lines[-1].rpartition("\n")[2] + part) < 100:
            lines[-1] += f"{separator} {part}"
        else:
            lines.append(part)
    return f"{separator}\n      ".join(lines)


def _comment(text: str) -> str:
    # In Spark, a backslash at the end would continue the comment.
    return "-- " + " ".join(text.split()).rstrip("\\ ")
