"""Memory, accuracy, time and recovery of `orange-cliff reduce` on files sorted by class."""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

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
PLAIN_PASS = f"""
import sys, dask.dataframe as dd
from dask.utils import parse_bytes
from orangecontrib.cliff.large.cluster import connect

with connect({WORKERS}, parse_bytes("{MEMORY_LIMIT}"), None):
    getattr(dd, "read_" + sys.argv[2])(sys.argv[1] + "/*").sum().compute()
"""


class Run(NamedTuple):
    """The seconds that a program took, and the most bytes that its processes held together."""

    seconds: float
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
    start, log = time.perf_counter(), []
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
    return Run(time.perf_counter() - start, memory.result())


def reduce(folder: Path, output: Path, kill_at: str | None = None) -> Run:
    """Run the command on a folder."""
    options = f"--target label --count {COUNT} --workers {WORKERS} --memory-limit {MEMORY_LIMIT}"
    command = ["-m", "orangecontrib.cliff.large", "reduce", str(folder), "--output", str(output)]
    return run([*command, *options.split()], kill_at)


def measure(n_rows: int, kind: str, scratch: Path) -> None:
    """Print the figures for one table and for a tenth of it."""
    x, y = make_classification(n_rows + TEST_ROWS, 20, n_informative=8, n_classes=3, random_state=0)
    test_x, test_y, x, y = x[n_rows:], y[n_rows:], x[:n_rows], y[:n_rows]
    ranges = np.ptp(x, axis=0)

    def accuracies(x: np.ndarray, y: np.ndarray) -> list[float]:
        """Score a 1-NN in the other benchmarks' distance, and in the features' own units."""
        return [
            100 * KNeighborsClassifier(1).fit(x / unit, y).score(test_x / unit, test_y)
            for unit in (ranges, 1)
        ]

    costs, scores, times = [], [], []
    for size in n_rows // 10, n_rows:
        folder, output = scratch / str(size), scratch / f"{size}.tab"
        write_sorted(x[:size], y[:size], folder, kind)
        plain, ours = run(["-c", PLAIN_PASS, str(folder), kind]), reduce(folder, output)
        kept = Table(str(output))
        if kept.get_column("stands for").sum() != size:
            raise SystemExit("The prototypes do not stand for all rows.")
        samples = [np.random.default_rng(seed).choice(size, COUNT, replace=False) for seed in SEEDS]
        random = np.mean([accuracies(x[sample], y[sample]) for sample in samples], axis=0)
        chosen = accuracies(kept.X, kept.Y)
        scores.append([f"{size:,}", chosen[0], random[0], chosen[1], random[1]])
        megabytes = [round(each / 1e6) for each in (x[:size].nbytes, ours.memory, plain.memory)]
        seconds = [ours.seconds, plain.seconds, ours.seconds / plain.seconds]
        costs.append([f"{size:,}", *megabytes, *seconds])
        times.append(ours.seconds)
    header = ["Rows", "Data, MB", "Memory, MB", "Plain pass, MB", "Seconds", "Plain pass, s"]
    print_table([*header, "Ratio"], costs)
    print_table(["Rows", "Chosen", "Random", "Chosen, unscaled", "Random, unscaled"], scores)
    print(f"Ten times the rows took {times[1] / times[0]:.1f} times as long.", flush=True)

    again = scratch / "again.tab"
    killed = reduce(folder, again, kill_at="80 % done")
    outcome = "the same" if again.read_bytes() == output.read_bytes() else "ANOTHER"
    print(f"With a worker killed, it wrote {outcome} file in {killed.seconds:.1f} s.")


def main() -> None:
    """Run the benchmark in a temporary folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=12_000_000, help="default: 12000000")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.rows, options.format, Path(scratch))


if __name__ == "__main__":
    main()
