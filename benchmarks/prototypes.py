"""Accuracy of a 1-NN on the rows that each method keeps, with clean and with noisy labels."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour, EditedNearestNeighbours
from Orange.data import Table
from sklearn.metrics import pairwise_distances_chunked

from orangecontrib.cliff import CLIFF

from .common import folds, load_folder, one_hot, print_figures, score_all

KEEP = 0.15
#: Takes training rows; returns the positions of those to keep.
Selector = Callable[[Table], np.ndarray]


def nearest_classes(train: Table, rows: np.ndarray, test: Table) -> np.ndarray:
    """Classify by the nearest selected row; the earlier one wins a tie."""
    nearest = pairwise_distances_chunked(
        one_hot(train, test),
        one_hot(train, train[rows]),
        reduce_func=lambda squared, _: squared.round(10).argmin(axis=1),
        working_memory=64,
        squared=True,
    )
    return train.Y[rows][np.concatenate(list(nearest))]


def all_rows(train: Table) -> np.ndarray:
    """Keep everything."""
    return np.arange(len(train))


def stratified(train: Table) -> np.ndarray:
    """Keep each class's first rows, which are random as the fold is shuffled."""
    members = [np.flatnonzero(label == train.Y) for label in np.unique(train.Y)]
    return np.concatenate([rows[: max(int(KEEP * len(rows)), 1)] for rows in members])


def cnn(train: Table) -> np.ndarray:
    """Keep what imbalanced-learn's condensed nearest neighbour does; the smallest class stays."""
    sampler = CondensedNearestNeighbour(random_state=0)
    sampler.fit_resample(one_hot(train, train), train.Y.astype(int))
    return np.unique(sampler.sample_indices_)


def enn(train: Table) -> np.ndarray:
    """Keep the rows that agree with the majority of their three neighbours."""
    sampler = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    sampler.fit_resample(one_hot(train, train), train.Y.astype(int))
    return sampler.sample_indices_


def cliff(method: str, train: Table) -> np.ndarray:
    """Keep CLIFF's prototypes."""
    return CLIFF(method, KEEP).select(train).indices


SELECTORS: dict[str, Selector] = {
    "all rows": all_rows,
    "CNN": cnn,
    "ENN": enn,
    "random": stratified,
    **{name: partial(cliff, name) for name in ("criteria", "power", "coverage")},
}


def score(select: Selector, data: Table, noisy: bool) -> np.ndarray:
    """Return the mean percent kept, accuracy and balanced accuracy over the folds."""
    scores = []
    for train, test in folds(data, noisy):
        rows = np.sort(select(train))
        right = nearest_classes(train, rows, test) == test.Y
        balanced = np.mean([right[label == test.Y].mean() for label in np.unique(test.Y)])
        scores.append([len(rows) / len(train), right.mean(), balanced])
    return 100 * np.mean(scores, axis=0)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tab files")
    parser.add_argument("--skip", nargs="+", default=[], choices=SELECTORS, help="CNN is slow")
    args = parser.parse_args()
    tables = load_folder(args.folder)
    selectors = {name: each for name, each in SELECTORS.items() if name not in args.skip}
    clean = score_all(partial(score, noisy=False), selectors.values(), tables)
    noisy = score_all(partial(score, noisy=True), selectors.values(), tables)
    figures = np.concatenate([clean, noisy[..., :2]], axis=2).mean(axis=1)
    titles = ["Kept %", "Accuracy", "Balanced", "Noisy: kept %", "Noisy: accuracy"]
    print_figures(f"Mean of {len(tables)} data sets", selectors, titles, figures)
    print_figures("Accuracy", tables, selectors, clean[..., 1].T)


if __name__ == "__main__":
    main()
