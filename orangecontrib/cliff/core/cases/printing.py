"""Lay out a model's printout as plain text, and as HTML that both browsers and Qt can show."""

from collections.abc import Collection, Iterable, Sequence
from html import escape
from textwrap import fill

from orangecontrib.cliff.core.cases.description import Entry, Line, Printout, Sheet

_WIDTH = 100
# In text, a longer table pushes its own example aside, and not those of all other lines.
_TABLE_WIDTH = 72
_BAR_PIXELS = 110
_RAISES = "#4696d2"
_LOWERS = "#e08a3c"
# These show on a light and on a dark ground.
_HEAD = "background-color: rgba(128, 128, 128, 0.25)"
_STRIPE = "background-color: rgba(128, 128, 128, 0.08)"
_SELECTED = "background-color: rgba(70, 150, 210, 0.3)"


def as_text(printout: Printout) -> str:
    """Return the model as text, with one line for each trait."""
    parts = ["\n".join(map(_wrapped, printout.headlines)), _wrapped(printout.rule)]
    parts += map(_sheet_text, printout.sheets)
    parts.append(_aligned(printout.table))
    parts.append("\n".join(map(_wrapped, printout.notes)))
    return "\n\n".join(filter(None, parts))


def _wrapped(text: str) -> str:
    return fill(text.replace(" %", "\0%"), _WIDTH, break_on_hyphens=False).replace("\0%", " %")


def _sheet_text(sheet: Sheet) -> str:
    rows = [["", "", *sheet.examples]] * bool(sheet.examples)
    if sheet.start:
        rows.append(["Start", sheet.start, *[sheet.start] * len(sheet.examples)])
    for line in sheet.lines:
        table = " | ".join(f"{entry.label}: {entry.amount}" for entry in line.entries)
        rows.append([line.name, table, *(" → ".join(pair) for pair in line.worked)])
    rows += [[label, "", *totals] for label, totals in sheet.totals]
    return "\n".join(filter(None, [sheet.title, _wrapped(sheet.note), _aligned(rows, 2)]))


def _aligned(rows: Sequence[Sequence[str]], n_left: int = 1) -> str:
    """Put cells in columns, of which so many are aligned to the left."""
    rows = [[" ".join(cell.splitlines()) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _TABLE_WIDTH) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            cell.ljust(width) if at < n_left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append(f"  {'   '.join(cells)}".rstrip())
    return "\n".join(lines)


def as_html(printout: Printout, selected: Collection[str] | None = None) -> str:
    """Return the model as HTML.

    If `selected` is given, parts of it become links, and those with these addresses are marked:
    "case:2", "trait:5" for a feature's name, and "trait:5:0" for one of its entries.
    """
    parts = [f"<p><b>{_text(line)}</b></p>" for line in printout.headlines]
    parts.append(f"<p>{_text(printout.rule)}</p>")
    parts += [_sheet_html(sheet, selected) for sheet in printout.sheets]
    parts.append(table_html(printout.table))
    parts += [f"<p>{_text(note)}</p>" for note in printout.notes]
    return "\n".join(parts)


def addresses(printout: Printout) -> dict[str, str]:
    """Return the address of each part that can be selected, with words that tell it apart."""
    found: dict[str, str] = {}
    for sheet in printout.sheets:
        found |= _examples(sheet)
        for line in sheet.lines:
            found[f"trait:{line.trait}"] = words = f"{sheet.title}: {line.name}"
            for at, entry in enumerate(line.entries):
                found[f"trait:{line.trait}:{at}"] = f"{words}: {entry.label}"
    return found


def _examples(sheet: Sheet) -> dict[str, str]:
    """Return the names of a sheet's examples by their cases' addresses."""
    cases = [max(sheet.case, 0)] if len(sheet.examples) == 1 else range(len(sheet.examples))
    return {f"case:{case}": name for case, name in zip(cases, sheet.examples, strict=True)}


def table_html(table: Sequence[Sequence[str]]) -> str:
    """Return some texts as a table, whose first row is its header."""
    rows = [
        _row([_cell(_text(cell), at > 0) for at, cell in enumerate(row)], _stripe(number))
        for number, row in enumerate(table)
    ]
    return _table(rows) if rows else ""


def _sheet_html(sheet: Sheet, selected: Collection[str] | None) -> str:
    address = f"case:{sheet.case}"
    title = f"<b>{_link(sheet.title, address, selected if sheet.note else None)}</b>"
    title += f"<br>{_text(sheet.note)}" if sheet.note else ""
    head = [_cell(title, span=4)]
    for case, name in _examples(sheet).items():
        is_marked = not sheet.note and case in (selected or ())
        link = _link(name, case, selected)
        head.append(_cell(f'<span style="{_SELECTED * is_marked}">{link}</span>', True, 2))
    rows = [_row(head, _SELECTED if sheet.note and address in (selected or ()) else _HEAD)]
    if sheet.start:
        start = _text(sheet.start)
        cells = [_cell("Start", span=2), _cell(start, True), _cell("")]
        rows.append(_row(cells + [_cell(start, True, 2)] * len(sheet.examples)))
    for number, line in enumerate(sheet.lines, 1):
        rows += _line_html(line, _stripe(number), selected)
    for label, totals in sheet.totals:
        cells = [_cell(f"<b>{_text(total)}</b>", True, 2) for total in totals]
        rows.append(_row([_cell(f"<b>{label}</b>", span=4), *cells], _HEAD))
    return _table(rows, ' width="100%"')


def _line_html(line: Line, stripe: str, selected: Collection[str] | None) -> list[str]:
    rows = []
    whole = f"trait:{line.trait}"
    for at, entry in enumerate(line.entries):
        name = "" if at else f"<b>{_link(line.name, whole, selected)}</b>"
        label = _link(entry.label, f"{whole}:{at}", selected)
        cells = [_cell(name), _cell(label), _cell(_text(entry.amount), True), _bar(entry)]
        for value, amount in line.worked:
            cells.append(_cell("" if at else _text(value), True))
            cells.append(_cell("" if at else f"<b>{_text(amount)}</b>", True))
        is_selected = {whole, f"{whole}:{at}"} & set(selected or ())
        rows.append(_row(cells, _SELECTED if is_selected else stripe))
    return rows


def _bar(entry: Entry) -> str:
    pixels = round(abs(entry.size) * _BAR_PIXELS)
    color = _RAISES if entry.size > 0 else _LOWERS
    # Qt draws no empty box, but it does draw a table's cell.
    cell = f'<td width="{pixels}" style="background-color: {color}; font-size: 6px; padding: 0">'
    bar = f'<table cellspacing="0" style="margin: 4px 0 0"><tr>{cell}&nbsp;</td></tr></table>'
    return f'<td width="{_BAR_PIXELS + 10}">{bar if pixels else ""}</td>'


def _stripe(number: int) -> str:
    return _HEAD if not number else "" if number % 2 else _STRIPE


def _table(rows: Iterable[str], width: str = "") -> str:
    return f'<table cellspacing="0"{width} style="margin: 10px 0">{"".join(rows)}</table>'


def _row(cells: Iterable[str], style: str = "") -> str:
    return f'<tr style="{style}">{"".join(cells)}</tr>'


def _cell(html: str, is_number: bool = False, span: int = 1) -> str:
    side = "right" if is_number else "left"
    style = f"padding: 1px 6px; vertical-align: top; text-align: {side}"
    # Without the span, Qt would paint the row's colour a second time behind the text.
    return f'<td colspan="{span}" align="{side}" style="{style}"><span>{html}</span></td>'


def _link(text: str, address: str, selected: Collection[str] | None) -> str:
    return _text(text) if selected is None else f'<a href="{address}">{_text(text)}</a>'


def _text(text: str) -> str:
    return escape(text).replace(" %", "&nbsp;%")
