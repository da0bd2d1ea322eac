"""A case model as one SELECT that SQLite, DuckDB and PostgreSQL all run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.traits import Trait as CostTable
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.export.names import NO_VALUE, padded, result_names, spellings
from orangecontrib.cliff.schema.wording import listed

# PostgreSQL allows 1,664 columns, of which a feature takes two. The others allow 1,000 terms.
_MOST = 800
_REAL = "DOUBLE PRECISION"
# This stands for a line break in a name or a value, which must not be indented. SQL has no NUL.
_BREAK = "\0"


def as_query(model: Description, table: str, columns: Sequence[str]) -> str:
    """Return the query for a table that has, or may have, the named columns."""
    mixture, classes = model.mixture, model.target.values
    used = [(model.fields[each.feature], each) for each in mixture.tables]
    _check(table, [field.name for field, _ in used], columns, len(classes))
    # A predicted number may be large, and so needs more digits than a probability does.
    digits = 9 if classes else 15
    # A step's name would hide a table of the same name.
    step = "model_" if table.lower().startswith("cliff_") else "cliff_"
    cells = [f"COALESCE(CAST(t.{_name(f.name)} AS TEXT), {_text(NO_VALUE)})" for f, _ in used]
    keys = {f"t{at}": cell for at, cell in enumerate(cells or ["''"], 1)}
    values = [f"{_reading(f't{at}', f, t, step)} AS x{at}" for at, (f, t) in enumerate(used, 1)]
    gaps = [
        f"+ CASE WHEN x{at} IS NULL THEN {each.importance:.{digits}g} ELSE 0 END"
        for at, (_, each) in enumerate(used, 1)
    ]
    scores = []
    for case, bias in enumerate(mixture.biases):
        scores.append(f"WHEN {case + 1} THEN CAST({bias:.{digits}g} AS {_REAL})")
        scores += [
            _lines([_cost(f"x{at}", field, each, case, digits)], 2)
            for at, (field, each) in enumerate(used, 1)
            if each.rows[:, case].any()
        ]
    outcomes = mixture.outcomes.reshape(len(mixture.biases), -1).tolist()
    cases = [
        f"({case + 1}, {float(share)!r}, {', '.join(map(repr, outcomes[case]))})"
        for case, share in enumerate(mixture.shares)
    ]
    outputs = [f"y{at + 1}" for at in range(len(outcomes[0]))]
    results = [_likeliest(classes) if classes else "r.y1", "r.nearest"]
    results += [f"r.{output}" for output in outputs[: len(classes)]]
    names = result_names(model.target, columns)
    notes = [model.as_text()]
    if times := [field.name for field, _ in used if field.is_time]:
        notes.append(
            f"Dates and times ({listed(times, len(times))}) are expected as DATE, TIMESTAMP or "
            "TIME, as text like\n2024-12-31, 2024-12-31 23:59:00 or 23:59:00, or as seconds since "
            "1970. They are in UTC\nunless they end in an offset like +01:00."
        )
    if model.target.is_time:
        notes.append("The prediction is a time, in seconds since 1970.")
    template = (Path(__file__).parent / "templates" / "query.sql").read_text(encoding="utf-8")
    query = Template(template).substitute(
        notes=_comment("\n\n".join(notes[::-1])),
        step=step,
        table=".".join(map(_name, table.split("."))),
        outputs=", ".join(outputs),
        cases=_lines(cases, 4),
        cells=_lines((f"{cell} AS {key}" for key, cell in keys.items()), 4),
        values=_lines([", ".join(keys), *values], 4),
        gaps=_lines([f"CAST(0 AS {_REAL})", *gaps], 4, ""),
        scores=_lines(scores, 6, ""),
        sums=_lines((f"SUM(membership * {output}) AS {output}" for output in outputs), 4),
        results=_lines((f"{a} AS {_name(b)}" for a, b in zip(results, names, strict=True)), 2),
        join=_lines((f"v.{key} = {cell}" for key, cell in keys.items()), 2, " AND"),
    )
    return query.replace(_BREAK, "\n")


def _check(table: str, used: list[str], columns: Sequence[str], n_classes: int) -> None:
    if not isinstance(table, str) or not all(part.strip() for part in table.split(".")):
        raise ValueError(f"table must be a name like 'data' or 'sales.customers', not {table!r}.")
    if max(len(used), n_classes) > _MOST:
        raise ValueError(
            f"A query can hold at most {_MOST} features and {_MOST} classes. "
            "Fit the model to fewer, or export it as a workbook or a web page."
        )
    # Of bytes, `lower` changes only the ASCII letters, as these databases do.
    counts = Counter(name.encode().lower() for name in columns)
    if twins := [name for name in used if counts[name.encode().lower()] > 1]:
        raise ValueError(
            "SQLite and DuckDB cannot tell apart columns whose names differ only in case. "
            f"Rename {listed(twins)} and fit the model again."
        )


def _reading(text: str, field: Field, table: CostTable, step: str) -> str:
    """Return what turns a cell's text into a number or a known category, or else into NULL."""
    if table.is_categorical:
        others, branches = spellings(field), []
        if zeros := ", ".join(map(_text, padded(field))):
            # As in the model, 7 is not read as 007 in a column that has both.
            both = f"SELECT LTRIM({text}, '0') FROM {step}cells WHERE {text} IN ({zeros})"
            branches.append(f"WHEN {text} IN ({both}) THEN NULL")
        for codes in _groups(table).values():
            names = [_text(field.values[code]) for code in codes]
            test = f"{text} IN ({', '.join(names)})"
            if loose := [_text(each) for code in codes for each in others[code]]:
                test += f" OR LOWER(TRIM({text})) IN ({', '.join(loose)})"
            branches.append(f"WHEN {test} THEN {names[0]}")
        return _case(field, branches) if branches else "NULL"
    # For other text, SQLite's CAST would give 0, and the others' an error.
    is_number = (
        f"LTRIM({text}, '0123456789.+-eE ') = '' AND TRIM({text}, '.+-eE ') <> ''\n"
        f"  AND REPLACE(LOWER(TRIM({text})), 'e-', '') NOT LIKE '_%-%'"
    )
    branches = [f"WHEN {is_number} THEN CAST({text} AS {_REAL})"]
    if field.is_time:
        is_date = f"{text} LIKE '____-__-__%' AND LTRIM(SUBSTR({text}, 1, 10), '0123456789-') = ''"
        is_clock = f"{text} LIKE '__:__%' AND LTRIM(SUBSTR({text}, 1, 5), '0123456789:') = ''"
        branches.append(f"WHEN {is_date} THEN\n  86400 * ({_days(text)})\n  + {_clock(text, 12)}")
        branches.append(f"WHEN {is_clock} THEN\n  {_clock(text, 1)}")
    elif set(table.points) <= {0, 1}:
        branches.append(f"WHEN {text} = 'false' THEN 0 WHEN {text} = 'true' THEN 1")
    return _case(field, branches)


def _days(text: str) -> str:
    """Count the days since 1970, for which the databases share no function."""
    year, month, day = (f"CAST(SUBSTR({text}, {at}) AS INTEGER)" for at in ("1, 4", "6, 2", "9, 2"))
    # A year that starts in March has its leap day last.
    year = f"FLOOR({year} + ({month} - 3) / 12.0)"
    return (
        f"FLOOR(365.25 * {year})\n    - FLOOR({year} / 100.0)\n    + FLOOR({year} / 400.0)\n"
        f"    + FLOOR(30.6 * (({month} + 9) % 12) + 0.5) + {day} - 719469"
    )


def _clock(text: str, start: int) -> str:
    """Count the seconds of a time of day that may be absent, and may end in an offset."""
    rest = f"SUBSTR({text}, {start + 5})"
    zone = f"LTRIM({rest}, ':.0123456789 ')"
    parts = [
        f"3600 * CAST('0' || SUBSTR({text}, {start}, 2) AS INTEGER)",
        f"+ 60 * CAST('0' || SUBSTR({text}, {start + 3}, 2) AS INTEGER)",
        f"+ CAST('0' || TRIM(REPLACE({rest}, {zone}, ''), ': ') AS {_REAL})",
        f"- CASE SUBSTR({zone}, 1, 1) WHEN '+' THEN 1 WHEN '-' THEN -1 ELSE 0 END * (",
        f"  3600 * CAST('0' || RTRIM(SUBSTR({zone}, 2, 2), 'TC') AS INTEGER)",
        f"  + 60 * CAST('0' || SUBSTR(REPLACE({zone}, ':', ''), 4, 2) AS INTEGER))",
    ]
    return "\n  ".join(parts)


def _groups(table: CostTable) -> dict[int, list[int]]:
    """Return the categories that cost the same in all cases, by the first one's row."""
    rows = defaultdict(list)
    for row, costs in enumerate(table.costs):
        rows[costs.tobytes()].append(row)
    return {same[0]: table.points[same].astype(int).tolist() for same in rows.values()}


def _cost(value: str, field: Field, table: CostTable, case: int, digits: int) -> str:
    """Return the term that takes one feature's cost off one case's score."""
    costs, points = table.costs[:, case].tolist(), table.points.tolist()
    branches = [f"WHEN {value} IS NULL THEN {table.missing[case]:.{digits}g}"]
    if table.is_categorical:
        branches += [
            f"WHEN {value} = {_text(field.values[codes[0]])} THEN {costs[row]:.{digits}g}"
            for row, codes in _groups(table).items()
            if costs[row]
        ]
        return "- " + _case(field, [*branches, "ELSE 0"])
    for at, (point, cost) in enumerate(zip(points, costs, strict=True)):
        if at and cost != costs[at - 1]:
            low, slope = points[at - 1], (cost - costs[at - 1]) / (point - points[at - 1])
            line = f"{costs[at - 1]:.{digits}g} {'-+'[slope > 0]} {abs(slope):.{digits}g}"
            line += f" * ({value} {'-+'[low < 0]} {abs(low)!r})"
            branches.append(f"WHEN {value} <= {point!r} THEN {line}")
        elif at + 1 < len(costs) and cost != costs[at + 1]:
            branches.append(f"WHEN {value} <= {point!r} THEN {cost:.{digits}g}")
    return "- " + _case(field, [*branches, f"ELSE {costs[-1] if costs else 0:.{digits}g}"])


def _likeliest(classes: Sequence[str]) -> str:
    """Return the class with the highest probability. The databases share no GREATEST."""
    branches = []
    for at, name in enumerate(classes[:-1], 1):
        tests = (f"r.y{at} >= r.y{other + 1}" for other in range(at, len(classes)))
        branches.append(f"  WHEN {' AND '.join(tests)} THEN {_text(name)}")
    last = _text(classes[-1])
    return "\n".join(["CASE", *branches, f"  ELSE {last}", "END"]) if branches else last


def _case(field: Field, branches: list[str]) -> str:
    return f"CASE  {_comment(' '.join(field.name.split()))}\n{_lines(branches, 2, '')}\nEND"


def _lines(parts: Iterable[str], depth: int, separator: str = ",") -> str:
    return " " * depth + f"{separator}\n".join(parts).replace("\n", "\n" + " " * depth)


def _comment(text: str) -> str:
    return "\n".join(f"-- {line}".rstrip() for line in text.splitlines())


def _name(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\n", _BREAK) + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\n", _BREAK) + "'"
