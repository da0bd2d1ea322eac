"""How well and how fairly wrong labels are found, beside cleanlab."""

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from Orange.data import Table
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from orangecontrib.cliff import check_labels

from .common import SEEDS, load_folder, one_hot, print_table

#: Takes a table; returns each row's doubt and the suspects' positions.
Checker = Callable[[Table], tuple[np.ndarray, np.ndarray]]


def flip(data: Table, seed: int, share: float) -> Table:
    """Shuffle the rows, and give the first of them another class at random."""
    random, classes = np.random.default_rng(seed), np.unique(data.Y)
    noisy, count = data[random.permutation(len(data))].copy(), round(share * len(data))
    places = np.searchsorted(classes, noisy.Y[:count]) + random.integers(1, len(classes), count)
    with noisy.unlocked():
        noisy.Y[:count] = classes[places % len(classes)]
    return noisy


def ours(data: Table) -> tuple[np.ndarray, np.ndarray]:
    """Check the labels with the add-on."""
    found = check_labels(data)
    return found.scores, found.indices


def cleanlab(data: Table) -> tuple[np.ndarray, np.ndarray]:
    """Check them with cleanlab's defaults, on a 100-tree forest."""
    y = np.unique(data.Y, return_inverse=True)[1]
    forest = RandomForestClassifier(100, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some classes are smaller than the number of folds.
        chances = cross_val_predict(
            forest, one_hot(data, data), y, cv=folds, method="predict_proba"
        )
        suspects = np.flatnonzero(find_label_issues(y, chances, n_jobs=1))
    return 1 - get_label_quality_scores(y, chances), suspects


def measure(check: Checker, data: Table, seeds: Sequence[int], share: float) -> np.ndarray:
    """Return the average precision, F1, and the share of suspects that were flipped, in percent.

    The processor seconds follow. The suspects of all seeds are pooled, and the rest are means.
    """
    rows = np.arange(len(data))
    is_flipped = rows < round(share * len(data))
    results = []
    for seed in seeds:
        noisy, start = flip(data, seed, share), time.process_time()
        doubts, suspects = check(noisy)
        taken = time.process_time() - start
        ranking = average_precision_score(is_flipped, doubts)
        f1 = f1_score(is_flipped, np.isin(rows, suspects))
        results.append([ranking, f1, is_flipped[suspects].sum(), len(suspects), taken])
    ranking, f1, hits, named, taken = np.mean(results, axis=0)
    return np.array([100 * ranking, 100 * f1, 100 * hits / named if named else np.nan, taken])


def worst_hit(check: Checker, data: Table) -> float:
    """Return the highest percentage of suspects in any class of an untouched table."""
    y = np.unique(data.Y, return_inverse=True)[1]
    return float(
        100 * (np.bincount(y[check(data)[1]], minlength=y.max() + 1) / np.bincount(y)).max()
    )


def sampled(data: Table, rows: int | None) -> Table:
    """Return at most this many rows, at random."""
    return data[np.sort(np.random.default_rng(0).permutation(len(data))[:rows])]


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of .tab files")
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS, help="seeds of the flips")
    parser.add_argument("--rows", type=int, help="sample larger tables down to this many rows")
    parser.add_argument("--flipped", type=float, default=0.1, help="the share of labels to change")
    options = parser.parse_args()

    def judge(check: Checker, data: Table) -> list[float]:
        return [*measure(check, data, options.seeds, options.flipped), worst_hit(check, data)]

    measures = ("AP", "F1", "real mistakes", "seconds", "worst-hit class")
    titles = [f"{who}: {what}" for who in ("Ours", "cleanlab") for what in measures]
    for folder in options.folders:
        tables = {name: sampled(data, options.rows) for name, data in load_folder(folder).items()}
        figures = [judge(ours, data) + judge(cleanlab, data) for data in tables.values()]
        rows = zip([*tables, "Mean"], [*figures, np.nanmean(figures, axis=0)], strict=True)
        print_table([folder.name, *titles], ([name, *row] for name, row in rows))


if __name__ == "__main__":
    main()
