"""What the benchmarks share: data, the judge's distance, tables and plots."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import Table
from sklearn.model_selection import StratifiedKFold

SEEDS = (0, 1, 2)


def load_folder(folder: Path) -> dict[str, Table]:
    """Read a folder's .tab files, without the rows of unknown class."""
    tables = {path.stem: Table(str(path)) for path in sorted(folder.glob("*.tab"))}
    if not tables:
        raise SystemExit(f"There are no .tab files in {folder}. Name a folder of data sets.")
    return {name: data[~np.isnan(data.Y)] for name, data in tables.items()}


def folds(data: Table) -> Iterator[tuple[Table, Table, np.random.Generator]]:
    """Yield the protocol's shuffled training folds, test folds and a generator for each."""
    for seed in SEEDS:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = list(StratifiedKFold(5, shuffle=True, random_state=seed).split(data.X, data.Y))
        for fold, (train, test) in enumerate(splits):
            random = np.random.default_rng([seed, fold])
            yield data[random.permutation(train)], data[test], random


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


def new_plot(x_label: str, y_label: str) -> Any:
    """Return empty axes that need no display."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4.2), dpi=110, layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes
