"""What the benchmarks share: data, the judge's distance, tables and plots."""

import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from Orange.data import Table
from sklearn.model_selection import StratifiedKFold

SEEDS = (0, 1, 2)
#: A table with more rows than this is cross-validated with the first seed alone.
LARGE = 4000
NOISE = 0.2


def load_folder(folder: Path) -> dict[str, Table]:
    """Read a folder's .tab files, without the rows of unknown class."""
    tables = {path.stem: Table(str(path)) for path in sorted(folder.glob("*.tab"))}
    if not tables:
        raise SystemExit(f"There are no .tab files in {folder}. Name a folder of data sets.")
    return {name: data[~np.isnan(data.Y)] for name, data in tables.items()}


def folds(data: Table, noisy: bool = False) -> Iterator[tuple[Table, Table]]:
    """Yield the protocol's shuffled training folds, perhaps mislabelled, and their test folds."""
    for seed in SEEDS if len(data) <= LARGE else SEEDS[:1]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(data.X, data.Y))
        for fold, (learn, exam) in enumerate(splits):
            random = np.random.default_rng([seed, fold])
            train = data[random.permutation(learn)]
            yield mislabel(train, random) if noisy else train, data[exam]


def mislabel(train: Table, random: np.random.Generator) -> Table:
    """Give a fifth of the rows another class at random."""
    classes = np.unique(train.Y)
    rows = random.choice(len(train), round(NOISE * len(train)), replace=False)
    moves = random.integers(1, max(len(classes), 2), len(rows))
    noisy = train.copy()
    with noisy.unlocked():
        noisy.Y[rows] = classes[(np.searchsorted(classes, train.Y[rows]) + moves) % len(classes)]
    return noisy


def score_all(
    score: Callable[[Any, Table], np.ndarray], methods: Collection[Any], tables: dict[str, Table]
) -> np.ndarray:
    """Score each method on each table, and return an array of shape (methods, tables, scores)."""
    jobs = (delayed(score)(method, data) for method in methods for data in tables.values())
    return np.reshape(Parallel(-1)(jobs), (len(methods), len(tables), -1))


def one_hot(train: Table, data: Table) -> np.ndarray:
    """Write the mixed-type distance out as columns, without the add-on's own code."""
    columns = []
    for var, seen, values in zip(train.domain.attributes, train.X.T, data.X.T, strict=True):
        seen = seen[~np.isnan(seen)]
        if not len(seen):
            continue
        if var.is_discrete:
            codes = np.arange(len(var.values))
            fill = (seen[:, None] == codes).mean(axis=0)
            marks = np.where(np.isnan(values)[:, None], fill, values[:, None] == codes)
            columns.append(marks / np.sqrt(2))
        else:
            columns.append(np.nan_to_num(values - seen.mean()) / (np.ptp(seen) or np.inf))
    return np.column_stack(columns)


def seconds(work: Callable[[], object], runs: int = 3, patience: float = 10) -> float:
    """Return the best time of a few runs, or of fewer once they have taken `patience` seconds."""
    times: list[float] = []
    while len(times) < runs and sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, with floats to one decimal."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|")
    print(flush=True)


def print_figures(
    corner: str, rows: Iterable[str], columns: Iterable[str], figures: np.ndarray
) -> None:
    """Print a matrix as a table with named rows and columns."""
    print_table([corner, *columns], ([name, *row] for name, row in zip(rows, figures, strict=True)))


def new_plot(x_label: str, y_label: str) -> Any:
    """Return empty axes that need no display."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4.2), dpi=110, layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes
