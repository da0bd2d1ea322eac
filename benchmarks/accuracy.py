"""Accuracy of a 1-NN on the rows that each method keeps, with clean and with noisy labels."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour, EditedNearestNeighbours
from joblib import Parallel, delayed
from Orange.classification import KNNLearner
from Orange.data import Table
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import KNeighborsClassifier

from orangecontrib.cliff import CLIFF, CLIFFLearner

from .common import folds, load_folder, new_plot, one_hot, print_table

NOISE = 0.2
SHARES = (0.02, 0.05, 0.1, 0.15, 0.3)
#: Takes training and test rows; returns the predictions and the number of rows kept.
Method = Callable[[Table, Table], tuple[np.ndarray, int]]


def judged(
    select: Callable[[Table], np.ndarray], train: Table, test: Table
) -> tuple[np.ndarray, int]:
    """Classify by the nearest selected row; the earlier one wins a tie."""
    rows = np.sort(select(train))
    nearest = pairwise_distances_chunked(
        one_hot(train, test),
        one_hot(train, train[rows]),
        reduce_func=lambda squared, _: squared.round(10).argmin(axis=1),
        working_memory=64,
        squared=True,
    )
    return train.Y[rows][np.concatenate(list(nearest))], len(rows)


def all_rows(train: Table) -> np.ndarray:
    """Keep everything."""
    return np.arange(len(train))


def stratified(train: Table, keep: float = 0.15) -> np.ndarray:
    """Keep each class's first rows, which are random as the fold is shuffled."""
    members = [np.flatnonzero(label == train.Y) for label in np.unique(train.Y)]
    return np.concatenate([rows[: max(int(keep * len(rows)), 1)] for rows in members])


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


def cliff(method: str, train: Table, keep: float = 0.15) -> np.ndarray:
    """Keep CLIFF's prototypes."""
    return CLIFF(method, keep).select(train).indices


def cliff_knn(train: Table, test: Table, keep: float = 0.15) -> tuple[np.ndarray, int]:
    """Classify with our learner, by its own weighted distance."""
    model = CLIFFLearner(keep=keep)(train)
    return model(test), len(model.prototypes)


def orange_knn(train: Table, test: Table) -> tuple[np.ndarray, int]:
    """Classify with Orange's default kNN: five neighbours, no scaling."""
    return KNNLearner()(train)(test), len(train)


def scaled_knn(train: Table, test: Table) -> tuple[np.ndarray, int]:
    """Classify by five neighbours in the mixed-type distance."""
    model = KNeighborsClassifier(5).fit(one_hot(train, train), train.Y)
    return model.predict(one_hot(train, test)), len(train)


def methods_at(keep: float) -> dict[str, Method]:
    """Return the methods that can be told how many rows to keep."""
    ours = {name: partial(cliff, name, keep=keep) for name in ("criteria", "power", "coverage")}
    selectors = {"random": partial(stratified, keep=keep), **ours}
    methods = {name: partial(judged, select) for name, select in selectors.items()}
    return {**methods, "CLIFF kNN": partial(cliff_knn, keep=keep)}


METHODS: dict[str, Method] = {
    "all rows": partial(judged, all_rows),
    "CNN": partial(judged, cnn),
    "ENN": partial(judged, enn),
    **methods_at(0.15),
    "Orange kNN": orange_knn,
    "scaled 5-NN": scaled_knn,
}


def mislabel(train: Table, random: np.random.Generator) -> Table:
    """Give a fifth of the rows another class at random."""
    classes = np.unique(train.Y)
    rows = random.choice(len(train), round(NOISE * len(train)), replace=False)
    moves = random.integers(1, max(len(classes), 2), len(rows))
    noisy = train.copy()
    with noisy.unlocked():
        noisy.Y[rows] = classes[(np.searchsorted(classes, train.Y[rows]) + moves) % len(classes)]
    return noisy


def score(method: Method, data: Table, noisy: bool) -> np.ndarray:
    """Return the mean percent kept, accuracy and balanced accuracy over the folds."""
    scores = []
    for train, test, random in folds(data):
        predicted, kept = method(mislabel(train, random) if noisy else train, test)
        right = predicted == test.Y
        balanced = np.mean([right[label == test.Y].mean() for label in np.unique(test.Y)])
        scores.append([kept / len(train), right.mean(), balanced])
    return 100 * np.mean(scores, axis=0)


def score_all(methods: dict[str, Method], tables: dict[str, Table], noisy: bool) -> np.ndarray:
    """Return scores of shape (methods, data sets, 3)."""
    jobs = (
        delayed(score)(each, data, noisy) for each in methods.values() for data in tables.values()
    )
    return np.reshape(Parallel(-1)(jobs), (len(methods), len(tables), 3))


def report(methods: dict[str, Method], tables: dict[str, Table]) -> None:
    """Print the means, then each data set's figures."""
    clean, noisy = score_all(methods, tables, False), score_all(methods, tables, True)
    figures = np.concatenate([clean, noisy[..., :2]], axis=2)
    titles = ["Kept %", "Accuracy", "Balanced", "Noisy: kept %", "Noisy: accuracy"]
    print(f"Mean of {len(tables)} data sets\n")
    means = zip(methods, figures.mean(axis=1), strict=True)
    print_table(["Method", *titles], ([name, *row] for name, row in means))
    for title, values in zip(titles, figures.T, strict=True):
        print(f"{title}\n")
        rows = zip(tables, values, strict=True)
        print_table(["Data set", *methods], ([name, *row] for name, row in rows))


def plot(tables: dict[str, Table], path: Path) -> None:
    """Plot and print the mean accuracy against the rows really kept."""
    names = list(methods_at(1))
    curves = np.stack([score_all(methods_at(k), tables, False).mean(axis=1) for k in SHARES], 1)
    print("Accuracy (kept %) by the share asked for\n")
    cells = ([f"{accuracy:.1f} ({kept:.1f})" for kept, accuracy, _ in curve] for curve in curves)
    rows = ([name, *row] for name, row in zip(names, cells, strict=True))
    print_table(["Method", *(f"{share:.0%}" for share in SHARES)], rows)

    axes = new_plot("Rows really kept (%)", f"Accuracy (%), mean of {len(tables)} data sets")
    for name, curve in zip(names, curves, strict=True):
        axes.plot(curve[:, 0], curve[:, 1], "o-", label=name)
    everything = score_all({"all rows": METHODS["all rows"]}, tables, False)[..., 1].mean()
    axes.axhline(everything, color="black", linestyle="--", linewidth=1, label="all rows")
    axes.legend(frameon=False)
    axes.figure.savefig(path)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tab files")
    parser.add_argument("--skip", nargs="+", default=[], choices=METHODS, help="CNN is slow")
    parser.add_argument("--plot", type=Path, help="also save accuracy against rows kept here")
    args = parser.parse_args()
    tables = load_folder(args.folder)
    report({name: each for name, each in METHODS.items() if name not in args.skip}, tables)
    if args.plot:
        plot(tables, args.plot)


if __name__ == "__main__":
    main()
