"""CLIFF Cases beside a linear model, a random forest and XGBoost: scores, speed and memory."""

import argparse
import tracemalloc
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import Table
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from xgboost import XGBClassifier, XGBRegressor

from orangecontrib.cliff import CaseLearner, CLIFFLearner
from orangecontrib.cliff.estimators import CaseClassifier

from .accuracy import class_scores
from .common import folds, load_folder, one_hot, print_figures, print_table, score_all, seconds

OURS = {"CLIFF Cases": CaseLearner(), "CLIFF kNN": CLIFFLearner(n_neighbors="auto")}
#: Each peer's classifier and regressor.
PEERS = {
    "Linear model": (partial(LogisticRegression, max_iter=1000), Ridge),
    "Random forest": (
        partial(RandomForestClassifier, random_state=0),
        partial(RandomForestRegressor, random_state=0),
    ),
    "XGBoost": (partial(XGBClassifier, n_jobs=1), partial(XGBRegressor, n_jobs=1)),
}


def predict(name: str, train: Table, test: Table) -> tuple[np.ndarray, float]:
    """Return a learner's probabilities or numbers, and how many rows its model keeps."""
    has_classes = train.domain.has_discrete_class
    if name in OURS:
        model = OURS[name](train)
        return model(test, model.Probs) if has_classes else model(test), len(model.prototypes)
    seen, new = one_hot(train, train), one_hot(train, test)
    widths = [len(var.values) if var.is_discrete else 1 for var in train.domain.attributes]
    is_number = np.repeat(
        [var.is_continuous for var in train.domain.attributes],
        widths * ~np.isnan(train.X).all(axis=0),
    )
    scale = np.where(is_number, np.maximum(seen.std(axis=0), 1e-12), 1 / np.sqrt(2))
    if not has_classes:
        return PEERS[name][1]().fit(seen / scale, train.Y).predict(new / scale), np.nan
    classes, y = np.unique(train.Y.astype(int), return_inverse=True)
    chances = np.zeros((len(test), len(train.domain.class_var.values)))
    chances[:, classes] = PEERS[name][0]().fit(seen / scale, y).predict_proba(new / scale)
    return chances, np.nan


def score(name: str, data: Table, noisy: bool) -> np.ndarray:
    """Return the rows kept, then accuracy, AUC and Brier score, or R², as means over the folds."""
    results = []
    if data.domain.has_discrete_class:
        for train, test in folds(data, noisy):
            chances, kept = predict(name, train, test)
            results.append([kept, *class_scores(test.Y, chances.argmax(axis=1), chances)])
    else:
        for learn, exam in KFold(5, shuffle=True, random_state=0).split(data.X):
            numbers, kept = predict(name, data[learn], data[exam])
            results.append([kept, 100 * r2_score(data.Y[exam], numbers)])
    return np.mean(results, axis=0)


def report_scores(folder: Path, names: list[str], noisy: bool) -> None:
    """Print the means, then each data set's accuracy or R²."""
    tables = load_folder(folder)
    has_classes = next(iter(tables.values())).domain.has_discrete_class
    names = [name for name in names if has_classes or name != "CLIFF kNN"]
    scores = score_all(partial(score, noisy=noisy), names, tables)
    titles = ["Accuracy", "AUC", "Brier"] if has_classes else ["R²"]
    means = np.column_stack([np.median(scores[..., 0], axis=1), scores[..., 1:].mean(axis=1)])
    print_figures(f"{len(tables)} data sets", names, ["Median rows kept", *titles], means)
    print_figures(titles[0], tables, names, scores[..., 1].T)


def report_speed() -> None:
    """Print the times beside XGBoost's on all cores, and the fit's memory beside the data's."""
    x, y = make_classification(1_100_000, 20, n_informative=8, n_classes=3, random_state=0)
    new, truth, rows = x[100_000:], y[100_000:], []
    for size in 5000, 100_000:
        figures: list[Any] = []
        for model in CaseClassifier(), XGBClassifier():
            fit = seconds(partial(model.fit, x[:size], y[:size]))
            figures.append(
                [fit, seconds(partial(model.predict, new)), 100 * model.score(new, truth)]
            )
        for title, ours, theirs in zip(
            ("Fit, s", "Predict a million, s", "Accuracy"), *figures, strict=True
        ):
            rows.append(
                [f"{size:,}", title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"]
            )
    print_table(["Training rows", "", "CLIFF Cases", "XGBoost", "XGBoost / Cases"], rows)
    tracemalloc.start()
    CaseClassifier().fit(x[:100_000], y[:100_000])
    share = tracemalloc.get_traced_memory()[1] / x[:100_000].nbytes
    print(f"Fitting 100,000 rows takes {share:.2f} times the memory of X.")


def main() -> None:
    """Run the command."""
    parser, names = argparse.ArgumentParser(description=__doc__), [*OURS, *PEERS]
    parser.add_argument("folder", type=Path, nargs="?", help=".tab files; without, measure speed")
    parser.add_argument("--only", nargs="+", default=names, choices=names, metavar="LEARNER")
    parser.add_argument("--noisy", action="store_true", help="mislabel 20 %% of the training rows")
    args = parser.parse_args()
    if args.folder:
        report_scores(args.folder, args.only, args.noisy)
    else:
        report_speed()


if __name__ == "__main__":
    main()
