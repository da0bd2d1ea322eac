"""Time and memory beside Orange's and imbalanced-learn's own tools, Table in to result out."""

import argparse
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from imblearn.under_sampling import EditedNearestNeighbours
from Orange.classification import KNNLearner, RandomForestLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.evaluation import CrossValidation
from Orange.preprocess.score import InfoGain
from Orange.projection import PCA
from sklearn.datasets import make_classification

from orangecontrib.cliff import CLIFF, FSS, SBBR, CLIFFLearner, ProjectFastMap

from .common import new_plot, one_hot, print_table, seconds

TARGET = DiscreteVariable("class", ("a", "b", "c"))
LEARNER = CLIFFLearner(n_neighbors="auto")
FOREST = RandomForestLearner(100, n_jobs=-1, random_state=0)
METHODS: dict[str, Callable[[Table], object]] = {
    "SBBR": SBBR(),
    "FSS": FSS(),
    "criteria": CLIFF("criteria"),
    "power": CLIFF("power"),
    "coverage": CLIFF("coverage"),
    "FastMap": ProjectFastMap(8),
    "CLIFF kNN, training": LEARNER,
}


def table_of(x: np.ndarray | sp.csr_matrix, y: np.ndarray) -> Table:
    """Wrap numeric arrays."""
    variables = [ContinuousVariable(f"x{column}") for column in range(x.shape[1])]
    return Table.from_numpy(Domain(variables, TARGET), x, y)


def numeric(n_rows: int) -> Table:
    """Make 20 numeric features, 8 of them informative, and 3 classes."""
    return table_of(*make_classification(n_rows, 20, n_informative=8, n_classes=3, random_state=0))


def mixed(n_rows: int) -> Table:
    """Make the same with every other feature cut into five categories, and 5 % missing."""
    data = numeric(n_rows)
    x, variables = data.X.copy(), list(data.domain.attributes)
    for column in range(0, 20, 2):
        x[:, column] = np.digitize(x[:, column], np.quantile(x[:, column], [0.2, 0.4, 0.6, 0.8]))
        variables[column] = DiscreteVariable(f"x{column}", "vwxyz")
    x[np.random.default_rng(0).random(x.shape) < 0.05] = np.nan
    return Table.from_numpy(Domain(variables, TARGET), x, data.Y)


def wide() -> Table:
    """Make 200 rows of 50,000 features, like gene expression."""
    random = np.random.default_rng(0)
    x, y = random.normal(size=(200, 50_000)), random.integers(3, size=200)
    x[:, :50] += y[:, None]
    return table_of(x, y)


def sparse() -> Table:
    """Make 100,000 rows of 20,000 counts, 0.1 % of them filled, like a bag of words."""
    random = np.random.default_rng(0)
    y, row = random.integers(3, size=100_000), np.repeat(np.arange(100_000), 20)
    word = (20_000 * random.random(len(row)) ** 2).astype(int)
    word[::20] = 3 * random.integers(100, size=len(y)) + y
    return table_of(sp.csr_matrix((np.ones(len(row)), (row, word)), shape=(len(y), 20_000)), y)


def peak_bytes(work: Callable[[], object]) -> int:
    """Return the most memory that the work allocates at once, its result included."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def against_peers(make: Callable[[int], Table]) -> None:
    """Print each piece of work beside its peer."""
    data = make(1_000_000)
    train, test = data[:100_000], data[-10_000:]
    columns = train.X if make is numeric else one_hot(train, train)
    enn = partial(EditedNearestNeighbours(sampling_strategy="all").fit_resample, columns, train.Y)
    info_gain = "InfoGain", seconds(lambda: InfoGain()(data))
    pca = "PCA", seconds(lambda: PCA(n_components=8)(data)(data))
    knn = "kNN", seconds(partial(KNNLearner()(train), test))
    forest = "forest", seconds(partial(FOREST, train))
    contests = [
        ("SBBR, 1,000,000 rows", data, SBBR(), info_gain),
        ("criteria, 1,000,000 rows", data, CLIFF(), info_gain),
        ("FastMap, 8 components, 1,000,000 rows", data, ProjectFastMap(8), pca),
        ("coverage, 100,000 rows", train, CLIFF("coverage"), ("ENN", seconds(enn))),
        ("CLIFF kNN, training on 100,000 rows", train, LEARNER, forest),
        ("CLIFF kNN, then predicting 10,000", test, LEARNER(train), knn),
    ]
    rows = []
    for name, table, work, (peer, peer_time) in contests:
        time_taken, peak = seconds(partial(work, table)), peak_bytes(partial(work, table))
        memory = f"{peak / 1e6:.0f} MB" + f" ({peak / data.X.nbytes:.2f} × X)" * (table is data)
        ratio = f"{peer_time / time_taken:.1f}×"
        rows.append([name, f"{time_taken:.2f}", f"{peer}, {peer_time:.2f}", ratio, memory])
    print(f"The {make.__name__} table\n")
    print_table(["Work", "Seconds", "Peer, seconds", "Faster by", "Extra memory"], rows)


def predicting() -> None:
    """Print how the time to predict 10,000 rows grows with the training table."""
    rows = []
    for size in (20_000, 200_000):
        data = numeric(size + 10_000)
        test, model, knn = data[size:], LEARNER(data[:size]), KNNLearner()(data[:size])
        ours, theirs = (seconds(partial(each, test)) for each in (model, knn))
        accuracy = 100 * float((model(test) == test.Y).mean())
        rows.append(
            [f"{size:,}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}×", accuracy]
        )
    print("Predicting 10,000 rows\n")
    print_table(["Training rows", "Seconds", "kNN, seconds", "Faster by", "Accuracy"], rows)


def small_table() -> None:
    """Print the time of a 10-fold cross-validation of heart_disease, as Test and Score runs it."""
    heart = Table("heart_disease")
    learners = {
        "CLIFF kNN": LEARNER,
        "Forest of 100 trees, on one core": RandomForestLearner(100, random_state=0),
        "Forest of 10 trees, Orange's default": RandomForestLearner(random_state=0),
    }
    times = (seconds(partial(CrossValidation(), heart, [each])) for each in learners.values())
    rows = ([name, f"{taken:.2f}"] for name, taken in zip(learners, times, strict=True))
    print_table(["10 folds of heart_disease", "Seconds"], rows)


def scaling(path: Path | None) -> None:
    """Print, and perhaps plot, how time grows with the rows."""
    sizes = [10**power for power in range(4, 8)]
    times: dict[str, list[float]] = {name: [] for name in METHODS}
    for size in sizes:
        data = numeric(size)
        for name in METHODS if size < sizes[-1] else ["criteria"]:
            # As many runs at every size, or noise would count against the larger ones.
            times[name].append(seconds(partial(METHODS[name], data), patience=np.inf))
    rows = []
    for name, taken in times.items():
        cells = [f"{now:.2f} s ({now / then:.1f}×)" for then, now in pairwise(taken[1:])]
        rows.append([name, f"{taken[1]:.3f} s", *cells, ""][:4])
    print("Scaling\n")
    print_table(["Method", *(f"{size:,} rows" for size in sizes[1:])], rows)
    if path:
        axes = new_plot("Rows", "Seconds")
        for name, taken in times.items():
            axes.loglog(sizes[: len(taken)], taken, "o-", label=name)
        axes.loglog(sizes, np.array(sizes) * 5e-8, "k:", label="linear, for comparison")
        axes.legend(frameon=False, fontsize="small")
        axes.figure.savefig(path)


def shapes() -> None:
    """Print time and memory on the wide and the sparse table."""
    columns = []
    for data in (wide(), sparse()):
        works = [partial(method, data) for method in METHODS.values()]
        works.append(partial(LEARNER(data), data[:10_000]))
        columns.append(
            [f"{seconds(work):.1f} s, {peak_bytes(work) / 1e6:.0f} MB" for work in works]
        )
    names = [*METHODS, "CLIFF kNN, predicting up to 10,000"]
    print("Wide and sparse\n")
    header = ["Method", "200 × 50,000", "100,000 × 20,000, sparse"]
    print_table(header, zip(names, *columns, strict=True))


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["numeric", "mixed", "predicting", "small", "scaling", "shapes"]
    parser.add_argument("--only", choices=names)
    parser.add_argument("--plot", type=Path, help="save the scaling plot here")
    args = parser.parse_args()
    parts = {
        "numeric": partial(against_peers, numeric),
        "mixed": partial(against_peers, mixed),
        "predicting": predicting,
        "small": small_table,
        "scaling": partial(scaling, args.plot),
        "shapes": shapes,
    }
    for name, part in parts.items():
        if args.only in (None, name):
            part()


if __name__ == "__main__":
    main()
