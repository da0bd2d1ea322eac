"""CLIFF Cases beside readable models and ensembles: scores, size, stability, speed and memory."""

import argparse
import time
import tracemalloc
import warnings
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import Table
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from xgboost import XGBClassifier

from orangecontrib.cliff import CaseLearner, CLIFFLearner
from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor

from .accuracy import class_scores
from .common import folds, load_folder, one_hot, print_figures, print_table, score_all, seconds

OURS = {"CLIFF Cases": CaseLearner(), "CLIFF kNN": CLIFFLearner(n_neighbors="auto")}
#: Each peer's module, and its classifier and its regressor with their options.
PEERS = {
    "Linear model": (
        "sklearn.linear_model",
        ("LogisticRegression", {"max_iter": 1000}),
        ("Ridge", {}),
    ),
    "FIGS": (
        "imodels",
        ("FIGSClassifier", {"max_rules": 20}),
        ("FIGSRegressor", {"max_rules": 30}),
    ),
    "EBM": (
        "interpret.glassbox",
        ("ExplainableBoostingClassifier", {"n_jobs": 1}),
        ("ExplainableBoostingRegressor", {"n_jobs": 1}),
    ),
    "Random forest": (
        "sklearn.ensemble",
        ("RandomForestClassifier", {"random_state": 0}),
        ("RandomForestRegressor", {"random_state": 0}),
    ),
    "XGBoost": ("xgboost", ("XGBClassifier", {"n_jobs": 1}), ("XGBRegressor", {"n_jobs": 1})),
}
#: What each learner's size counts: traits, prototypes, weights, terms or splits.
SIZES = {
    "CLIFF Cases": lambda model: len(model.description.mixture.traits),
    "CLIFF kNN": lambda model: len(model.prototypes),
    "Linear model": lambda model: model.coef_.size,
    "FIGS": lambda model: model.complexity_,
    "EBM": lambda model: len(model.term_features_),
    "Random forest": lambda model: sum(tree.tree_.node_count // 2 for tree in model),
    "XGBoost": lambda model: sum(tree.count("yes=") for tree in model.get_booster().get_dump()),
}
# One feature is about a tenth of a short model, so stability needs many refits to measure.
_REFITS = 15


def predict(name: str, train: Table, test: Table) -> tuple[np.ndarray, Any]:
    """Return a learner's probabilities or numbers, and its model."""
    has_classes = train.domain.has_discrete_class
    if name in OURS:
        model = OURS[name](train)
        return model(test, model.Probs) if has_classes else model(test), model
    module, classifier, regressor = PEERS[name]
    kind, options = classifier if has_classes else regressor
    model = getattr(import_module(module), kind)(**options)
    if name == "EBM":
        # It takes categories and gaps as they are.
        kinds = ["nominal" if var.is_discrete else "continuous" for var in train.domain.attributes]
        model.set_params(feature_types=kinds)
        seen, new = train.X, test.X
    else:
        seen, new = standardised(train, train), standardised(train, test)
    if not has_classes:
        return model.fit(seen, train.Y).predict(new), model
    classes, y = np.unique(train.Y.astype(int), return_inverse=True)
    chances = np.zeros((len(test), len(train.domain.class_var.values)))
    chances[:, classes] = model.fit(seen, y).predict_proba(new)
    return chances, model


def standardised(train: Table, data: Table) -> np.ndarray:
    """Return standardised numbers and one-hot categories."""
    widths = [len(var.values) if var.is_discrete else 1 for var in train.domain.attributes]
    is_number = np.repeat(
        [var.is_continuous for var in train.domain.attributes],
        widths * ~np.isnan(train.X).all(axis=0),
    )
    spreads = np.maximum(one_hot(train, train).std(axis=0), 1e-12)
    return one_hot(train, data) / np.where(is_number, spreads, 1 / np.sqrt(2))


def splits(data: Table, noisy: bool = False) -> Any:
    """Return the protocol's training and test folds, for classes or a number."""
    if data.domain.has_discrete_class:
        return folds(data, noisy)
    return ((data[a], data[b]) for a, b in KFold(5, shuffle=True, random_state=0).split(data.X))


def score(name: str, data: Table, noisy: bool, n_folds: int | None) -> np.ndarray:
    """Return the size, the processor's seconds, and the scores, as means over the folds."""
    warnings.simplefilter("ignore")
    results = []
    for train, test in islice(splits(data, noisy), n_folds):
        start = time.process_time()
        found, model = predict(name, train, test)
        cost = [SIZES[name](model), time.process_time() - start]
        if data.domain.has_discrete_class:
            results.append([*cost, *class_scores(test.Y, found.argmax(axis=1), found)])
        else:
            results.append([*cost, 100 * r2_score(test.Y, found)])
    return np.mean(results, axis=0)


def report_scores(tables: dict[str, Table], names: list[str], **options: Any) -> None:
    """Print the means, then each data set's accuracy or R², size and time."""
    has_classes = next(iter(tables.values())).domain.has_discrete_class
    names = [name for name in names if has_classes or name != "CLIFF kNN"]
    scores = score_all(partial(score, **options), names, tables)
    titles = ["Size", "Seconds", *(["Accuracy", "AUC", "Brier"] if has_classes else ["R²"])]
    means = np.column_stack([np.median(scores[..., :2], axis=1), scores[..., 2:].mean(axis=1)])
    print_figures(f"{len(tables)} data sets; medians and means", names, titles, means)
    for at in 2, 0, 1:
        print_figures(titles[at], tables, names, scores[..., at].T)


def details(_: str, data: Table) -> np.ndarray:
    """Return the share of features that a refit keeps, or how ranges and comparables do."""
    warnings.simplefilter("ignore")
    results = []
    if data.domain.has_discrete_class:
        whole = CaseLearner()(data).description.mixture.used
        for seed in range(_REFITS):
            rows = np.random.default_rng(seed).permutation(len(data))[: len(data) * 9 // 10]
            results.append(
                [np.isin(whole, CaseLearner()(data[rows]).description.mixture.used).mean()]
            )
        return 100 * np.mean(results, axis=0)
    for train, test in splits(data):
        model = CaseLearner()(train)
        low, high = model.interval(test).T
        is_held = (low <= test.Y) & (high >= test.Y)
        cheap, _, dear = np.array_split(is_held[np.argsort(model(test))], 3)
        alike = train.Y[model.comparables(test, train)].mean(axis=1)
        results.append([is_held.mean(), cheap.mean(), dear.mean(), r2_score(test.Y, alike)])
    return 100 * np.mean(results, axis=0)


def report_details(tables: dict[str, Table]) -> None:
    """Print the `details` of each table, and their means."""
    [found] = score_all(details, ["CLIFF Cases"], tables)
    titles = ["In the 80 % range", "Cheapest third", "Dearest third", "R² of five comparables"]
    titles = titles if found.shape[1] > 1 else ["Features kept in a refit on nine tenths"]
    print_figures("Percent", [*tables, "Mean"], titles, np.vstack([found, found.mean(axis=0)]))


def report_speed() -> None:
    """Print the times beside XGBoost's on all cores, and the fit's memory beside the data's."""
    warnings.simplefilter("ignore")
    x, y = make_classification(1_100_000, 20, n_informative=8, n_classes=3, random_state=0)
    new, truth = x[100_000:], y[100_000:]
    models = {
        "XGBoost": XGBClassifier(),
        "CLIFF Cases": CaseClassifier(),
        "With traits=20": CaseClassifier(traits=20),
    }
    rows = []
    for size in 25_000, 100_000:
        peer = None
        for name, model in models.items():
            times = np.array(
                [
                    seconds(partial(model.fit, x[:size], y[:size])),
                    seconds(partial(model.predict, new)),
                ]
            )
            peer = times if peer is None else peer
            cells = [
                f"{t:.2f} s, {ratio:.2f}×" for t, ratio in zip(times, peer / times, strict=True)
            ]
            rows.append([f"{size:,}", name, *cells, 100 * model.score(new, truth)])
    print_table(["Training rows", "Learner", "Fit", "Predict a million", "Accuracy"], rows)
    tracemalloc.start()
    CaseClassifier().fit(x[:100_000], y[:100_000])
    share = tracemalloc.get_traced_memory()[1] / x[:100_000].nbytes
    tracemalloc.stop()
    print(f"Fitting 100,000 rows takes {share:.2f} times the memory of X.")
    x, y = make_regression(101_000, 25, n_informative=25, noise=50, random_state=0)
    finding = partial(CaseRegressor().fit(x[:5000], y[:5000]).comparables, x[:1000], x[1000:])
    print(f"Comparables for 1,000 rows among 100,000 take {seconds(finding):.2f} s.")


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*OURS, *PEERS]
    parser.add_argument("folder", type=Path, nargs="?", help=".tab files; without, measure speed")
    parser.add_argument("--only", nargs="+", default=names, choices=names, metavar="LEARNER")
    parser.add_argument("--noisy", action="store_true", help="mislabel 20 %% of the training rows")
    parser.add_argument("--folds", type=int, help="use only so many of the folds")
    parser.add_argument("--details", action="store_true", help="stability, ranges and comparables")
    args = parser.parse_args()
    if not args.folder:
        report_speed()
    elif args.details:
        report_details(load_folder(args.folder))
    else:
        report_scores(load_folder(args.folder), args.only, noisy=args.noisy, n_folds=args.folds)


if __name__ == "__main__":
    main()
