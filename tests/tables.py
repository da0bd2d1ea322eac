"""Tables for tests: the weather data, generated ones, and every kind of awkward one."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)

MARKUP = "<b>\"Ž&amp;'{0}日本</b>"


class Subclass(Table):
    """Stands for a Corpus or a Timeseries."""


def table(x, y, n_values=(), n_classes=None, weights=None, kind=Table):
    """Make a table; `n_values` gives the first columns' numbers of categories, 0 if numeric."""
    x = x if sp.issparse(x) else np.array(x, dtype=float)
    y = np.array(y, dtype=float)
    sizes = [*n_values, *[0] * (x.shape[1] - len(n_values))]
    variables = [
        DiscreteVariable(f"x{place}", [f"v{value}" for value in range(size)])
        if size
        else ContinuousVariable(f"x{place}")
        for place, size in enumerate(sizes)
    ]
    n_classes = n_classes or int(np.nanmax(y)) + 1
    target = DiscreteVariable("y", [f"c{label}" for label in range(n_classes)])
    data = kind.from_numpy(
        Domain(variables, target), x * 0 if sp.issparse(x) else np.zeros(x.shape), y, W=weights
    )
    return replaced(data, x)


def with_number(data, y):
    """Return a table's features and weights with a numeric target."""
    domain = Domain(data.domain.attributes, ContinuousVariable("y"))
    blank = Table.from_numpy(domain, np.zeros(data.X.shape), y, W=data.W if data.W.size else None)
    return replaced(blank, data.X)


def replaced(data, x):
    """Swap in other values. Unlike `from_numpy`, this lets infinities through."""
    data = data.copy()
    with data.unlocked_reference():
        data.X = x
    return data


def sparse_twin(data):
    """Return the table with a sparse X and variables that are not flagged as sparse."""
    return replaced(data, sp.csr_matrix(data.X))


def weather():
    rows = """sunny hot high FALSE no, sunny hot high TRUE no, overcast hot high FALSE yes,
        rainy mild high FALSE yes, rainy cool normal FALSE yes, rainy cool normal TRUE no,
        overcast cool normal TRUE yes, sunny mild high FALSE no, sunny cool normal FALSE yes,
        rainy mild normal FALSE yes, sunny mild normal TRUE yes, overcast mild high TRUE yes,
        overcast hot normal FALSE yes, rainy mild high TRUE no"""
    rows = [row.split() for row in rows.split(",")]
    names = "forecast", "temp", "humidity", "windy", "play"
    variables = [
        DiscreteVariable(name, list(dict.fromkeys(column)))
        for name, column in zip(names, zip(*rows, strict=True), strict=True)
    ]
    return Table.from_list(Domain(variables[:-1], variables[-1]), rows)


def arrays(n_rows=60, seed=0):
    """Return one categorical and three numeric columns, two of which tell the two classes."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2.0
    x = random.normal(size=(n_rows, 4))
    x[:, 0] = y + random.integers(2, size=n_rows)
    x[:, 1] += 8 * y
    return x, y


def mixed(n_rows=60, seed=0, **options):
    return table(*arrays(n_rows, seed), n_values=[3], **options)


def random_labels(n_rows, n_features, seed=0):
    random = np.random.default_rng(seed)
    return table(random.normal(size=(n_rows, n_features)), random.permutation(n_rows) % 2)


@st.composite
def generated(draw, weights=(1, 2, 3)):
    """Draw a small mixed table with ties, gaps, mostly zero columns and unknown classes."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_classes = draw(st.sampled_from([1, 2, 3, 7, 20, 45])), draw(st.integers(1, 4))
    kinds = draw(st.lists(st.sampled_from("cctrzk"), min_size=1, max_size=6))
    columns, n_values = [], []
    for kind in kinds:
        size = int(random.integers(1, 6))
        column = {
            "c": random.integers(size, size=n_rows),
            "t": random.integers(-3, 4 * size, size=n_rows) / 2,
            "r": random.normal(10 * size, 3, size=n_rows),
            "z": random.normal(size=n_rows) * (random.random(n_rows) < 0.08),
            "k": np.full(n_rows, size),
        }[kind].astype(float)
        gaps = random.random(n_rows) < draw(st.sampled_from([0, 0, 0.04, 0.3, 1]))
        column[gaps] = random.choice([np.nan, np.nan, np.inf, -np.inf], gaps.sum())
        columns.append(column)
        n_values.append(size * (kind == "c"))
    y = random.integers(n_classes, size=n_rows).astype(float)
    y[1:][random.random(n_rows - 1) < draw(st.sampled_from([0, 0.2]))] = np.nan
    w = None
    if weights and draw(st.booleans()):
        w = random.choice(weights, n_rows).astype(float)
        w[0] = 1
    return table(np.column_stack(columns), y, n_values, n_classes, w)


def _with_target(*targets):
    x, y = arrays()
    y = np.repeat(y[:, None], len(targets), axis=1)
    return Table.from_numpy(Domain(mixed().domain.attributes, targets), x, y)


@cache
def refused():
    """Return each table that needs to be refused, with a word of the cure."""
    x, y = arrays()
    two = DiscreteVariable("y", "ab"), DiscreteVariable("z", "ab")
    return {
        "no rows": (mixed()[:0], "Select Rows"),
        "no features": (table(x[:, :0], y), "Select Columns"),
        "no target": (_with_target(), "Select Columns"),
        "numeric target": (_with_target(ContinuousVariable("y")), "Edit Domain or Discretize"),
        "several targets": (_with_target(*two), "Select Columns"),
        "no known class": (table(x, y * np.nan, n_classes=2), "Select Columns"),
        "too many classes": (table(x, y, n_classes=10_001), "Edit Domain"),
        "negative weights": (table(x, y, weights=y - 0.5), "weight column"),
        "zero weights": (table(x, y, weights=y * 0), "weight column"),
        "missing weights": (table(x, y, weights=y * np.nan), "weight column"),
    }


#: FastMap needs neither a target nor weights, so of those it refuses only these.
REFUSED_BY_FASTMAP = ("no rows", "no features")


#: Coverage needs no classes, so it takes these.
WITHOUT_CLASSES = ("no target", "numeric target")


def _gaps():
    x, y = arrays()
    x[::7, :3], x[3, 1], x[4, 2] = np.nan, np.inf, -np.inf
    return table(np.column_stack([np.full(60, 5.0), np.full(60, np.nan), x]), y, [0, 0, 3])


def _extreme(scale):
    x, y = arrays()
    return table(x[:, 1:] / abs(x[:, 1:]).max(axis=0) * scale, y)


def _with_extras():
    x, y = arrays()
    day = TimeVariable("day", have_date=True)
    domain = Domain(
        [day, ContinuousVariable("z")], DiscreteVariable("y", "ab"), [StringVariable("id")]
    )
    x = np.column_stack([86400 * (18262 + np.arange(60) // 6 + 20 * y), x[:, 2]])
    metas = np.array([[f"row {row}"] for row in range(60)], dtype=object)
    return Table.from_numpy(domain, x, y, metas, 1 + np.arange(60) % 3)


def _markup():
    x, y = arrays()
    values = [MARKUP + letter for letter in "abc"]
    variables = [DiscreteVariable(MARKUP, values), ContinuousVariable(MARKUP + "n")]
    return Table.from_numpy(
        Domain(variables, DiscreteVariable(MARKUP + "y", values[:2])), x[:, :2], y
    )


def many_values(n_rows=300):
    """Return a table whose first feature declares 20,000 values, with a fifth of it missing."""
    x, y = arrays(n_rows)
    x[:, 0] = np.arange(n_rows) * 61 % 20_000
    x[::5, 0] = np.nan
    return table(x, y, [20_000])


@cache
def accepted():
    """Return each awkward table that has to work."""
    x, y = arrays()
    rare = (np.arange(1000) % 100 == 0) * 1.0
    return {
        "unknown classes": table(x, np.where(np.arange(60) % 5, y, np.nan), [3]),
        "one class": table(x, y * 0, [3]),
        "class of one row": table(x, np.where(np.arange(60), y, 2), [3]),
        "class with no rows": table(x, 2 * y, [3], n_classes=4),
        "990 to 10": table(arrays(1000)[0], rare, [3]),
        "gaps": _gaps(),
        "ties": table(np.column_stack([np.arange(60) > 56, y, np.arange(60) // 50]), y),
        "huge": _extreme(1.7e308),
        "tiny": _extreme(1e-310),
        "far from zero": table(x + 1e15, y),
        "time, metas, weights": _with_extras(),
        "20,000 values": many_values(),
        "sparse": sparse_twin(_gaps()),
        "flagged sparse": mixed().to_sparse(),
        "integer csc": replaced(mixed(), sp.csc_matrix(abs(x).astype(int))),
        "subclass": mixed(kind=Subclass),
        "markup": _markup(),
        "one feature": table(x[:, 1:2], y),
    }


def identical_rows():
    return table([[1, 2.5, np.nan]] * 19 + [[np.nan, np.nan, np.nan]], np.arange(20) % 2, [3])
