"""The workbook's table of costs, and the formulas that score a row with it.

Each value is turned into a line of the sheet "Costs", with a fraction if it lies between two. A
case's score looks up all of a row's lines at once, so no formula grows with the model.
"""

from typing import Any, NamedTuple

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.export.names import NO_VALUE, padded, spellings

#: The seconds in a day, and the number that spreadsheets give to 1 January 1970.
DAY, EPOCH = 86_400, 25_569


class Time(float):
    """Seconds since 1970, which a cell shows as a date."""


class Costs(NamedTuple):
    """The rows of the sheets "Costs" and "Spellings".

    `spans` has each feature's first and last row on both. The last on "Costs" is for a gap.
    """

    lines: list[list[Any]]
    spellings: list[list[Any]]
    spans: list[tuple[int, int, int, int]]


def cell_of(field: Field, value: float) -> Any:
    """Return a value as a cell should hold it: a category's name, a time, a number or None."""
    if not np.isfinite(value):
        return None
    return field.values[int(value)] if field.values else Time(value) if field.is_time else value


def list_costs(model: Description) -> Costs:
    """List the costs of each feature in use. A line's number is its row on the sheet."""
    found = Costs([], [], [])
    for table in model.mixture.tables:
        field, first, first_other = model.fields[table.feature], *(len(s) + 2 for s in found[:2])
        others = spellings(field)
        rates = (DAY if field.is_time else 1) / np.diff(table.points, append=np.inf)
        for at, (point, costs) in enumerate(zip(table.points, table.costs, strict=True)):
            rate = None if table.is_categorical else rates[at]
            found.lines.append([field.name, cell_of(field, point), first + at, rate, 0, *costs])
            if table.is_categorical:
                found.spellings.extend([field.name, s, first + at] for s in others[int(point)])
        gap = first + len(table.points)
        found.lines.append([field.name, "(missing)", gap, None, table.importance, *table.missing])
        found.spans.append((first, gap, first_other, len(found.spellings) + 1))
    return found


def formulas(
    model: Description, costs: Costs, inputs: list[str], start: int
) -> tuple[list[str], list[str], list[str]]:
    """Return the steps' names, a row's formulas, and for each feature the test of an unread cell.

    The formulas, with # for the row, give the results from column `start` on, and then the steps.
    `inputs` are the letters of the features' columns.
    """
    fields = [model.fields[at] for at in model.mixture.used]
    n_cases, n_classes = len(model.cards), len(model.target.values)
    sizes = [2, n_classes, len(fields), len(fields), 1, n_cases, n_cases, n_cases]
    starts = np.cumsum([start, *sizes]).tolist()
    _, chances, values, lines, (lacking,), scores, weights, members = (
        [f"{xl_col_to_name(column)}#" for column in range(first, first + size)]
        for first, size in zip(starts, sizes, strict=False)
    )
    readings = [
        _reading(field, f"{cell}#", value, *span)
        for field, cell, value, span in zip(fields, inputs, values, costs.spans, strict=True)
    ]

    def look_up(column: int, shift: str = "") -> str:
        every, wanted = (_range("Costs", c, 2, len(costs.lines) + 1) for c in (2, column))
        return f"LOOKUP({_span(lines)}{shift},{every},{wanted})"

    def of_case(case: int, row: int) -> str:
        return f"Cases!${xl_col_to_name(case + 1)}${row}"

    texts = [value for value, _ in readings] + [line for _, line in readings]
    texts.append(f"SUMPRODUCT({look_up(4)})" if fields else "0")
    for case in range(n_cases):
        texts.append(of_case(case, 2))
        if fields:
            part, below = f"MOD({_span(lines)},1)", look_up(5 + case)
            texts[-1] += f"-SUMPRODUCT((1-{part})*{below}+{part}*{look_up(5 + case, '+1')})"
    texts += [f"EXP(MAX({score}-MAX({_span(scores)}),-50))" for score in scores]
    texts += [
        f"{weight}/SUM({_span(weights)})*(1-{lacking}^2)+{of_case(case, 3)}*{lacking}^2"
        for case, weight in enumerate(weights)
    ]
    # Dividing by the sum, which is 1, gives an error in a row whose steps were not filled down.
    outputs = [
        f"SUMPRODUCT({_span(members)},{of_case(0, row)}:${xl_col_to_name(n_cases)}${row})"
        f"/SUM({_span(members)})"
        for row in range(4, 4 + max(n_classes, 1))
    ]
    if n_classes:
        outputs.insert(0, f"INDEX({_range('Cases', 0, 4, 3 + n_classes)},{_highest(chances)})")
    outputs.insert(1, _highest(members))
    names = [f"{kind} of {field.name}" for kind in ("value", "line") for field in fields]
    names.append("importance of what is missing")
    for kind in "score", "weight", "membership":
        names += [f"{kind} of case {case + 1}" for case in range(n_cases)]
    unread = [
        f'=AND({cell}2<>"",{line.replace("#", "2")}={span[1]})'
        for cell, line, span in zip(inputs, lines, costs.spans, strict=True)
    ]
    return names, [f"={text}" for text in outputs + texts], unread


def _reading(
    field: Field, cell: str, value: str, first: int, gap: int, first_other: int, last_other: int
) -> tuple[str, str]:
    """Return the formulas of a cell's value, and of that value's line."""
    if first == gap:
        return '""', str(gap)
    points, lines, rates = (_range("Costs", column, first, gap - 1) for column in (1, 2, 3))
    if field.values:
        text = f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),{cell}&"")'
        # MATCH and LOOKUP would ignore case and read wildcards. With no match, each sum is 0.
        sums = [f"SUMPRODUCT(EXACT({points},{value})*({gap}-{lines}))"]
        if first_other <= last_other:
            others, lines = (_range("Spellings", c, first_other, last_other) for c in (1, 2))
            sums.append(f"SUMPRODUCT(EXACT({others},LOWER(TRIM({value})))*({gap}-{lines}))")
            if padded(field):
                # The number 7 may be what a spreadsheet made of 007, but the text 7 is not.
                sums[1] += f"*OR(ISNUMBER({cell}),ISERROR(VALUE({value})))"
        text = f'IFERROR(IF(ISBLANK({cell}),"{NO_VALUE}",{text}),"{NO_VALUE}")'
        return text, f"{gap}-MAX({','.join(sums)})"
    number = f"IF(OR(ISNUMBER({cell}),ISLOGICAL({cell})),{cell}+0,VALUE(TRIM({cell})))"
    if field.is_time:
        # As in Orange, a time without a date is on 1 January 1970.
        number += f"+IF(INT({number})=0,{EPOCH},0)"
    level = f"MIN(MAX({number},Costs!$B${first}),Costs!$B${gap - 1})"
    below, line, rate = (f"LOOKUP({value},{points},{each})" for each in (points, lines, rates))
    return f'IFERROR({level},"")', f'IF({value}="",{gap},{line}+({value}-{below})*{rate})'


def _range(sheet: str, column: int, first: int, last: int) -> str:
    letter = xl_col_to_name(column)
    return f"{sheet}!${letter}${first}:${letter}${last}"


def _span(cells: list[str]) -> str:
    return f"{cells[0]}:{cells[-1]}"


def _highest(cells: list[str]) -> str:
    return f"MATCH(MAX({_span(cells)}),{_span(cells)},0)"
