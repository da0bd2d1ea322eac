"""Coverage's subsets without a target, with a numeric one, and for other learners."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from Orange.classification import LogisticRegressionLearner, TreeLearner
from Orange.data import Domain, Table
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min, r2_score
from sklearn.model_selection import KFold

from orangecontrib.cliff import CLIFF, TrainingDataWarning

from .common import SEEDS, folds, load_folder, one_hot, print_table
from .speed import numeric


def without_target(data: Table) -> Table:
    """Drop the target."""
    return data.transform(Domain(data.domain.attributes))


def positions(subset: Table, data: Table) -> np.ndarray:
    """Return where a subset's rows are in the data."""
    return np.flatnonzero(np.isin(data.ids, subset.ids))


def mean_distance(x: np.ndarray, kept: np.ndarray) -> float:
    """Return the mean distance from a row to its nearest kept row."""
    return float(pairwise_distances_argmin_min(x, x[kept])[1].mean())


def nearest_to_centres(x: np.ndarray, count: int, seed: int, kind: type = KMeans) -> np.ndarray:
    """Return the rows nearest to the centres that k-means finds."""
    centres = kind(count, random_state=seed).fit(x).cluster_centers_
    return np.asarray(pairwise_distances_argmin(centres, x))


def random_rows(n_rows: int, count: int, seed: int) -> np.ndarray:
    """Return a random sample."""
    return np.random.default_rng(seed).permutation(n_rows)[:count]


def no_target(root: Path) -> None:
    """Print the mean distance to 5 % of the rows, with that of k-means's rows as 1."""
    for folder in ("uci", "confirm"):
        ratios = {}
        for name, data in load_folder(root / folder).items():
            x, data = one_hot(data, data), without_target(data)
            kept = positions(CLIFF("coverage", 0.05)(data), data)
            peer = [mean_distance(x, nearest_to_centres(x, len(kept), seed)) for seed in SEEDS]
            chance = [mean_distance(x, random_rows(len(x), len(kept), seed)) for seed in SEEDS]
            ratios[name] = np.array([mean_distance(x, kept), np.mean(chance)]) / np.mean(peer)
        ratios["mean"] = np.mean(list(ratios.values()), axis=0)
        rows = [[name, *(f"{each:.3f}" for each in pair)] for name, pair in ratios.items()]
        print_table([folder, "Coverage", "Random"], rows)


def speed() -> None:
    """Print the time and the mean distance for 1,000 of 100,000 rows, and the time for more."""
    large = without_target(numeric(1_000_000))
    data = large[:100_000]
    x, cliff = one_hot(data, data), CLIFF("coverage", count=1000)
    contestants: dict[str, Callable[[], np.ndarray]] = {
        "Coverage": lambda: positions(cliff(data), data),
        "KMeans": partial(nearest_to_centres, x, 1000, 0),
        "MiniBatchKMeans": partial(nearest_to_centres, x, 1000, 0, MiniBatchKMeans),
        "Random": partial(random_rows, len(x), 1000, 0),
        "Coverage, of 1,000,000 rows": lambda: positions(cliff(large), large),
    }
    rows = []
    for name, choose in contestants.items():
        start, start_cpu = time.perf_counter(), time.process_time()
        kept = choose()
        taken, cpu = time.perf_counter() - start, time.process_time() - start_cpu
        distance = f"{mean_distance(x, kept):.4f}" if kept.max() < len(x) else ""
        rows.append([name, distance, taken, cpu])
    print_table(["1,000 of 100,000 rows", "Mean distance", "Seconds", "Processor seconds"], rows)


def numeric_target(root: Path) -> None:
    """Print a 1-NN's R² from all rows, and from 15 % of them."""
    scores = {}
    for name, data in {**load_folder(root / "numeric"), "housing": Table("housing")}.items():
        runs = []
        for seed in SEEDS:
            for learn, exam in KFold(5, shuffle=True, random_state=seed).split(data.X):
                train, test = data[learn], data[exam]
                x, new = one_hot(train, train), one_hot(train, test)
                kept = positions(CLIFF("coverage")(train), train)
                subsets = np.arange(len(x)), random_rows(len(x), len(kept), seed), kept
                nearest = [rows[pairwise_distances_argmin(new, x[rows])] for rows in subsets]
                runs.append([r2_score(test.Y, train.Y[rows]) for rows in nearest])
        scores[name] = np.mean(runs, axis=0)
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    rows = []
    for name, (everything, chance, ours) in scores.items():
        recovered = f"{100 * (ours - chance) / (everything - chance):.0f} %"
        rows.append([name, f"{everything:.3f}", f"{chance:.3f}", f"{ours:.3f}", recovered])
    print_table(["R²", "All rows", "Random", "Coverage", "Loss recovered"], rows)


def stratified_like(subset: Table, shuffled: Table) -> Table:
    """Return a random sample with as many rows of each class as the subset has."""
    counts = np.bincount(subset.Y.astype(int))
    rows = [np.flatnonzero(label == shuffled.Y)[:count] for label, count in enumerate(counts)]
    return shuffled[np.sort(np.concatenate(rows))]


def shares(root: Path) -> None:
    """Print the accuracy of a tree and of logistic regression that learn from 15 % of the rows."""
    learners = TreeLearner(), LogisticRegressionLearner()
    columns = []
    for folder in ("uci", "more"):
        means = []
        for data in load_folder(root / folder).values():
            runs = []
            for train, test in folds(data):
                as_in_data = CLIFF("coverage", shares="data")(train)
                subsets = stratified_like(as_in_data, train), as_in_data, CLIFF("coverage")(train)
                runs.append(
                    [[(fit(each)(test) == test.Y).mean() for each in subsets] for fit in learners]
                )
            means.append(100 * np.mean(runs, axis=0))
        columns.extend(np.mean(means, axis=0))
    names = "Stratified random sample", "Coverage, as in the data", "Coverage, as needed"
    header = ["Accuracy", "Tree, uci", "Logistic, uci", "Tree, more", "Logistic, more"]
    print_table(header, zip(names, *columns, strict=True))


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the folders uci, more, confirm and numeric")
    parser.add_argument("--only", choices=["none", "speed", "numeric", "shares"])
    args = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "none": partial(no_target, args.data),
        "speed": speed,
        "numeric": partial(numeric_target, args.data),
        "shares": partial(shares, args.data),
    }
    # The peers warn of repeated rows and of slow convergence on unscaled features.
    warnings.filterwarnings("ignore", module="sklearn")
    # The defect tables have heavy tails, of which every fold would be told.
    warnings.simplefilter("ignore", TrainingDataWarning)
    for name, part in parts.items():
        if args.only in (None, name):
            part()


if __name__ == "__main__":
    main()
