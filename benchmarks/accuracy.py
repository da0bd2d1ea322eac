"""Accuracy, AUC and Brier score of CLIFF kNN and of the widgets' chain, beside their peers."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from Orange.base import Learner
from Orange.classification import KNNLearner, RandomForestLearner
from Orange.data import Table
from Orange.preprocess import Normalize, Preprocess
from sklearn.metrics import roc_auc_score

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner

from .common import folds, load_folder, print_figures, score_all


def knn_behind(*steps: Preprocess, n_neighbors: int = 5) -> Learner:
    """Return Orange's kNN as its widget makes it when a preprocessor is linked."""
    learner = KNNLearner(n_neighbors, preprocessors=steps)
    learner.use_default_preprocessors = True
    return learner


def default_chain(keep: float, n_neighbors: int) -> Learner:
    """Return FSS → CLIFF → kNN as new widgets make it."""
    selector = CLIFF("coverage", keep, min_per_class=3, rescale=True)
    return knn_behind(FSS("auto", score="gain"), selector, n_neighbors=n_neighbors)


PEERS = {
    "kNN": KNNLearner(),
    "Normalize → kNN": knn_behind(Normalize()),
    "Random forest": RandomForestLearner(100, random_state=0),
}
LEARNERS = {
    "CLIFF kNN, 5 %": CLIFFLearner(keep=0.05, n_neighbors="auto"),
    "CLIFF kNN, 15 %": CLIFFLearner(n_neighbors="auto"),
    "CLIFF kNN, 15 %, one neighbour": CLIFFLearner(),
    "Default chain, five neighbours": default_chain(0.15, 5),
    "Default chain, one neighbour": default_chain(0.15, 1),
    "Published chain, one neighbour": knn_behind(FSS(), CLIFF(), n_neighbors=1),
    **PEERS,
}


def class_scores(truth: np.ndarray, predicted: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Return the accuracy, the AUC and the Brier score, times 100."""
    y = truth.astype(int)
    auc = np.mean([roc_auc_score(y == label, chances[:, label]) for label in np.unique(y)])
    brier = np.square(chances - np.eye(chances.shape[1])[y]).sum(axis=1).mean()
    return 100 * np.array([(predicted == y).mean(), auc, brier])


def score(learner: Learner, data: Table, noisy: bool = False) -> np.ndarray:
    """Return the means of `class_scores` over the folds."""
    scores = []
    for train, test in folds(data, noisy):
        model = learner(train)
        scores.append(class_scores(test.Y, *model(test, model.ValueProbs)))
    return np.mean(scores, axis=0)


def report(learners: dict[str, Learner], tables: dict[str, Table], noisy: bool) -> None:
    """Print the means, then each data set's accuracy and AUC."""
    scores = score_all(partial(score, noisy=noisy), learners.values(), tables)
    titles = ["Accuracy", "AUC", "Brier"]
    print_figures(f"Mean of {len(tables)} data sets", learners, titles, scores.mean(axis=1))
    for title, figures in zip(titles[:2], scores.T, strict=False):
        print_figures(title, tables, learners, figures)


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tab files")
    parser.add_argument("--only", nargs="+", default=LEARNERS, choices=LEARNERS, metavar="LEARNER")
    parser.add_argument("--noisy", action="store_true", help="mislabel 20 %% of the training rows")
    args = parser.parse_args()
    report({name: LEARNERS[name] for name in args.only}, load_folder(args.folder), args.noisy)


if __name__ == "__main__":
    main()
