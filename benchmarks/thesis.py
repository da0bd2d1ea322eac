"""The thesis's feature-count experiment, with its pd and pf beside ours."""

import argparse
from functools import partial
from pathlib import Path

from Orange.data import Table

from orangecontrib.cliff import sweep

from .common import folds, load_folder, print_table, seconds
from .prototypes import cnn

#: The thesis's reducer, and its pd and pf in percent for 2, 4, 8 and 16 features.
THESIS: dict[str, tuple[str, list[tuple[float, float]]]] = {
    "breast-cancer": ("fss", [(53.2, 46.8), (51.5, 48.5)]),
    "heart-cleveland": ("fss", [(0.0, 9.4), (25.0, 9.6), (25.0, 10.0)]),
    "pima": ("fss", [(52.1, 47.9), (59.5, 40.5)]),
    "sonar": ("fss", [(74.5, 25.5), (78.0, 22.0), (80.5, 19.5), (78.6, 21.4)]),
    "soybean": ("fastmap", [(0.0, 3.7), (50.0, 1.9), (60.0, 1.9), (66.7, 1.2)]),
    "splice": ("fastmap", [(24.3, 14.8), (22.2, 11.9), (22.0, 13.8), (24.3, 15.6)]),
    "vehicle": ("fss", [(62.8, 11.0), (66.3, 10.2), (56.8, 11.7)]),
    "vote": ("fss", [(83.9, 16.4), (85.7, 14.3), (89.0, 11.0)]),
}
#: The sets that the thesis also, or only, gives to CLIFF with all their features.
ALONE = ("balance-scale", "breast-cancer", "heart-cleveland", "iris", "lymph", "pima")
COUNTS = (2, 4, 8, 16)
METHODS = ("criteria", "coverage")
WIDER_KEEP = (0.05, 0.15, 0.3, 0.5)


def cell(pd: float, pf: float) -> str:
    """Write percents as the thesis does."""
    return f"{pd:.1f} / {pf:.1f}"


def rates(results: Table, prefix: str = "") -> list[tuple[float, float]]:
    """Return each setting's pd and pf in percent."""
    pd, pf = (100 * results.get_column(prefix + name) for name in ("pd", "pf"))
    return list(zip(pd, pf, strict=True))


def best(sweeps: dict[str, Table]) -> str:
    """Describe the largest pd - pf in several sweeps."""
    margin, label, row = max(
        (
            (pd - pf, label, row)
            for label, results in sweeps.items()
            for row, (pd, pf) in zip(results, rates(results), strict=True)
        ),
        key=lambda found: round(found[0], 9),
    )
    return f"{margin:.1f} ({label}, f = {int(row['features'])}, {float(row['keep']):.0%})"


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="a folder with the thesis's 11 sets as .tab files"
    )
    tables = load_folder(parser.parse_args().folder)
    if absent := sorted({*THESIS, *ALONE} - set(tables)):
        parser.error(f"the folder lacks {', '.join(name + '.tab' for name in absent)}")

    settings, bests = [], []
    for name, data in tables.items():
        reducer, published = THESIS.get(name, ("", []))
        for each in [reducer] * (name in THESIS) + ["none"] * (name in ALONE):
            sweeps = {method: sweep(data, each, COUNTS, method=method) for method in METHODS}
            first = sweeps[METHODS[0]]
            columns = [*map(rates, sweeps.values()), rates(first, "all ")]
            for row, count in enumerate(first.get_column("features").astype(int)):
                theirs = cell(*published[row]) if each != "none" and row < len(published) else ""
                settings.append([name, each, count, theirs, *(cell(*c[row]) for c in columns)])
            if each == "none":
                continue
            wider = {
                score: sweep(data, each, COUNTS, WIDER_KEEP, "coverage", score=score)
                for score in (("max", "gain") if each == "fss" else ("max",))
            }
            margin = max(pd - pf for pd, pf in published)
            alone = ({method: results} for method, results in sweeps.items())
            bests.append([name, margin, *map(best, alone), best(wider)])

    print("pd / pf in percent: medians over classes and folds\n")
    print_table(["Data set", "Reducer", "f", "Thesis", *METHODS, "All rows"], settings)
    print("The largest pd - pf\n")
    print_table(["Data set", "Thesis", *METHODS, "coverage, wider search"], bests)

    splice = tables["splice"]
    ours, theirs = seconds(partial(sweep, splice)), seconds(partial(cnn, next(folds(splice))[0]))
    print(
        f"splice: the default sweep takes {ours:.1f} s, and CNN on one fold {theirs:.1f} s", end=""
    )
    print(f" ({theirs / ours:.1f} times as long).")


if __name__ == "__main__":
    main()
