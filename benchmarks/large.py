"""Memory, accuracy, time and recovery of the `orange-cliff` commands on files sorted by class."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from Orange.data import Table
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier

from .common import SEEDS, print_table

COLUMNS = [f"x{column}" for column in range(20)]
COUNT, TEST_ROWS, FILE_ROWS = 3000, 20_000, 250_000
WORKERS, MEMORY_LIMIT = 2, "600MB"

# The least that Dask can do with the files: start the same workers, and read every value once.
# Given a third argument, it writes them all again.
PLAIN_PASS = f"""
import sys, dask.dataframe as dd
from dask.utils import parse_bytes
from orangecontrib.cliff.large.cluster import connect

folder, kind, *copy = sys.argv[1:]
with connect({WORKERS}, parse_bytes("{MEMORY_LIMIT}"), None):
    options = {{"blocksize": "16MB"}} if kind == "csv" else {{}}
    data = getattr(dd, "read_" + kind)(folder + "/*", **options)
    getattr(data, "to_" + kind)(*copy) if copy else data.sum().compute()
"""


class Run(NamedTuple):
    """A program's seconds, those of its processors, and the most bytes that it held in all."""

    seconds: float
    processor: float
    memory: int


def write_sorted(x: np.ndarray, y: np.ndarray, folder: Path, kind: str) -> None:
    """Write the rows to a folder of files, one class after the other."""
    folder.mkdir()
    order = np.argsort(y, kind="stable")
    for number, start in enumerate(range(0, len(y), FILE_ROWS)):
        rows = order[start : start + FILE_ROWS]
        frame = pd.DataFrame(x[rows], columns=COLUMNS).assign(label=y[rows])
        getattr(frame, f"to_{kind}")(folder / f"part-{number}.{kind}", index=False)


def peak_memory(process: psutil.Popen) -> int:
    """Watch the resident memory of a process and its children, until it ends."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    return peak


def run(arguments: list[str], kill_at: str | None = None) -> Run:
    """Run Python. When it reports `kill_at`, kill its largest child, which is a worker."""
    start, before, log = time.perf_counter(), os.times(), []
    process = psutil.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    with ThreadPoolExecutor(1) as pool:
        memory = pool.submit(peak_memory, process)
        for line in process.stderr:
            log.append(line.strip())
            if log[-1] == kill_at:
                max(process.children(), key=lambda child: child.memory_info().rss).kill()
    if process.wait() or kill_at not in (None, *log):
        raise SystemExit("\n".join(["The run failed:", *log]))
    used = sum(os.times()[2:4]) - sum(before[2:4])
    return Run(time.perf_counter() - start, used, memory.result())


def command(*arguments: object, kill_at: str | None = None) -> Run:
    """Run `orange-cliff`."""
    workers = "--workers", WORKERS, "--memory-limit", MEMORY_LIMIT
    return run(["-m", "orangecontrib.cliff.large", *map(str, arguments + workers)], kill_at)


def measure(n_rows: int, kind: str, scratch: Path) -> None:
    """Print the figures for one table."""
    x, y = make_classification(n_rows + TEST_ROWS, 20, n_informative=8, n_classes=3, random_state=0)
    test_x, test_y, x, y = x[n_rows:], y[n_rows:], x[:n_rows], y[:n_rows]
    ranges = np.ptp(x, axis=0)

    def accuracies(x: np.ndarray, y: np.ndarray) -> list[float]:
        """Score a 1-NN in the other benchmarks' distance, and in the features' own units."""
        return [
            100 * KNeighborsClassifier(1).fit(x / unit, y).score(test_x / unit, test_y)
            for unit in (ranges, 1)
        ]

    folder, small, model = scratch / "data", scratch / "small.tab", scratch / "model.pkcls"
    write_sorted(x, y, folder, kind)
    classes = ["--target", "label", "--type", "label=categorical"]
    reduce, plain = ["reduce", folder, *classes, "--count", COUNT], ["-c", PLAIN_PASS]
    runs = {
        "Plain read": run([*plain, str(folder), kind]),
        "reduce": command(*reduce, "-o", small),
        "learn": command("learn", folder, *classes, "-o", model),
        "Plain read and write": run([*plain, str(folder), kind, str(scratch / "copy")]),
        "predict": command("predict", model, folder, "-o", scratch / f"scored.{kind}"),
    }
    costs = []
    for name, each in runs.items():
        peer = runs["Plain read and write" if name.endswith(("write", "predict")) else "Plain read"]
        ratios = each.seconds / peer.seconds, each.processor / peer.processor
        costs.append([name, round(each.memory / 1e6), each.seconds, each.processor, *ratios])
    print_table(["Run", "Memory, MB", "Seconds", "Processor, s", "Ratio", "Processor ratio"], costs)

    kept = Table(str(small))
    scored = getattr(dd, f"read_{kind}")(scratch / f"scored.{kind}")[["label", "prediction"]]
    label, prediction = scored.astype(int).compute().to_numpy().T
    if kept.get_column("stands for").sum() != n_rows or not np.array_equal(label, np.sort(y)):
        raise SystemExit("Rows were lost or moved.")
    print(f"The case model is right for {100 * np.mean(label == prediction):.1f} % of the rows.")
    samples = [np.random.default_rng(seed).choice(n_rows, COUNT, replace=False) for seed in SEEDS]
    random = np.mean([accuracies(x[sample], y[sample]) for sample in samples], axis=0)
    scores = [["Chosen", *accuracies(kept.X, kept.Y)], ["Random", *random]]
    print_table(["Rows of a 1-NN", "Scaled", "Unscaled"], scores)

    killed = command(*reduce, "-o", scratch / "again.tab", kill_at="80 % done")
    outcome = (
        "the same" if (scratch / "again.tab").read_bytes() == small.read_bytes() else "ANOTHER"
    )
    print(f"With a worker killed, reduce wrote {outcome} file in {killed.seconds:.1f} s.")


def main() -> None:
    """Run the benchmark in a temporary folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=6_000_000, help="default: 6000000")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.rows, options.format, Path(scratch))


if __name__ == "__main__":
    main()
