"""Work a case model by hand, knowing nothing but its printed text."""

import re
from datetime import datetime, timezone
from math import exp, hypot, log

import numpy as np


def number(text):
    if re.match(r"\d{4}-\d\d-\d\d", text):
        return datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp()
    if text.startswith("×"):
        return log(number(text[1:]))
    return float(text.replace(",", "").removesuffix(" %")) / (100 if "%" in text else 1)


def amount(table, value):
    """Look up a number, a category's name, or None for a blank."""
    entries = [entry.rsplit(": ", 1) for entry in table.split(" | ")]
    *entries, (_, blank) = ((label, number(text)) for label, text in entries)
    if value is None:
        return blank
    if entries and entries[0][0] == "any value":
        return entries[0][1]
    if entries and entries[0][0].startswith("up to "):
        knots = [number(re.sub("up to | or more| or later", "", label)) for label, _ in entries]
        return np.interp(value, knots, [points for _, points in entries])
    is_flag = "any other" not in table
    name = {"0": "no", "1": "yes"}[str(value).removesuffix(".0")] if is_flag else value
    return next((points for label, points in entries if name in label.split(", ")), blank)


def sums(text, row):
    """Return what each sheet comes to, by its title."""
    is_log = "Multiply the start" in text
    found = {}
    for block in text.split("\n\n")[2:]:
        title, *lines = block.splitlines()
        if title.startswith(" ") or not any(line.startswith("  ") for line in lines):
            continue
        found[title] = 0
        for line in lines:
            name, table, *_ = [*re.split(r" {3,}", line.strip()), ""]
            if name == "Start":
                is_factor = is_log and not title.endswith("points")
                found[title] += log(number(table)) if is_factor else number(table)
            elif name in row:
                found[title] += amount(table, row[name])
    return found


def predict(text, row):
    """Return each class's probability by its name, or the predicted number."""
    totals = sums(text, row)
    if even := re.search(r"2\^\(\((.+)-total\)/10\)", text):
        [(title, total)] = totals.items()
        return {title.split(" = ")[1]: 1 / (1 + 2 ** ((number(even[1]) - total) / 10))}
    scores = {title: total for title, total in totals.items() if re.search(" = |: points", title)}
    weights = {title: 2 ** ((score - max(scores.values())) / 10) for title, score in scores.items()}
    shares = {title: weight / sum(weights.values()) for title, weight in weights.items()}
    if "class's probability" in " ".join(text.split()):
        found = {}
        for title, share in shares.items():
            name = title.split(" = ")[1]
            found[name] = found.get(name, 0) + share
        return found
    value = 0
    for title, total in totals.items():
        if title not in scores:
            value += total * shares.get(title.split(":")[0] + ": points", 1)
    if "Multiply the start" in text:
        return exp(value)
    return max(value, 0) if "below 0 counts as 0" in " ".join(text.split()) else value


def interval(text, row):
    """Return the printed range of a row."""
    value = predict(text, row)
    lines = text.split("Margin above\n")[1].split("\n\n")[0].splitlines()
    bands = [re.split(r" {3,}", line.strip()) for line in lines]
    _, *margins = next(
        band for band in bands if "under" not in band[0] or value < number(band[0].split()[-1])
    )
    blanks = " ".join(text.split()).split("of their squares: ")[1].removesuffix(".").split(", ")
    pairs = (re.fullmatch(r"(.+?) ([\d.,]+(?: %)?)", each).groups() for each in blanks)
    widening = [number(margin) for name, margin in pairs if row[name] is None]
    unit = value if "%" in margins[0] else 1
    below, above = (unit * hypot(number(margin), *widening) for margin in margins)
    has_floor = "Multiply" in text or "below 0 counts as 0" in " ".join(text.split())
    return max(value - below, 0) if has_floor else value - below, value + above


def rows_of(data):
    """Yield a Table's rows as `predict` takes them."""
    for values in data.X:
        cells = zip(data.domain.attributes, values, strict=True)
        yield {
            var.name: None if np.isnan(x) else var.values[int(x)] if var.is_discrete else x
            for var, x in cells
        }
