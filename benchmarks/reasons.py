"""How true, steady and quick reasons are, and how often a counterfactual is found."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import Domain, Table
from scipy.special import logit

from orangecontrib.cliff import CaseLearner, CLIFFLearner

from .common import load_folder, print_table

LEARNERS = CaseLearner(), CLIFFLearner(n_neighbors="auto")
TRAINING, EXPLAINED, DONORS = 3000, 100, 200


def brute_force(model: Any, rows: Table, donors: Table) -> np.ndarray:
    """Find reasons by putting the values of real training rows into each row."""
    copies, classes = rows.X.repeat(len(donors), axis=0), model(rows).repeat(len(donors))

    def log_odds(x: np.ndarray) -> np.ndarray:
        chances = model.predict_proba(x)[np.arange(len(x)), classes.astype(int)]
        return logit(chances.clip(1e-9, 1 - 1e-9)).reshape(len(rows), -1).mean(axis=1)

    after = []
    for feature, values in enumerate(donors.X.T):
        x = copies.copy()
        x[:, feature] = np.tile(values, len(rows))
        after.append(log_odds(x))
    return log_odds(copies)[:, None] - np.column_stack(after)


def measure(learner: Any, data: Table) -> list[float]:
    """Return the percent of held-out rows whose top reason is true and is steady, and that turn."""
    data = data[np.random.default_rng(0).permutation(len(data))]
    rows, train = data[:EXPLAINED], data[EXPLAINED : EXPLAINED + TRAINING]
    model = learner(train)
    top = model.reasons(rows).argmax(axis=1)
    two_largest = np.argsort(-brute_force(model, rows, train[:DONORS]), axis=1)[:, :2]
    is_true = (two_largest == top[:, None]).any(axis=1)
    is_steady = learner(train[len(train) // 10 :]).reasons(rows).argmax(axis=1) == top
    turns = model(model.counterfactuals(rows)) != model(rows)
    return [100 * each.mean() for each in (is_true, is_steady, turns)]


def speed() -> list[float]:
    """Return the processor seconds to predict 100,000 rows of 20 numbers, and to find reasons."""
    x = np.random.default_rng(0).normal(size=(100_000, 20))
    y = (x[:, :10].sum(axis=1) + x[:, 10:].sum(axis=1) * np.sign(x[:, 0]) > 0).astype(float)
    data = Table.from_numpy(Domain.from_numpy(x, y), x, y)
    model, times = CaseLearner()(data[:10_000]), []
    for work in model, model.reasons:
        start = time.process_time()
        work(data)
        times.append(time.process_time() - start)
    return times


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tab files with classes")
    tables = load_folder(parser.parse_args().folder)
    for learner in LEARNERS:
        figures = [measure(learner, data) for data in tables.values()]
        rows = zip([*tables, "Mean"], [*figures, np.mean(figures, axis=0)], strict=True)
        print_table(
            [learner.name, "True", "Steady", "Turned"], ([name, *row] for name, row in rows)
        )
    predicting, reasoning = speed()
    print(
        f"Reasons take {reasoning:.1f} s, {reasoning / predicting:.0f} times as long as predicting."
    )


if __name__ == "__main__":
    main()
