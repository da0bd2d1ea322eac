"""Small tables that stand in for large ones."""

import dask.dataframe as dd
import numpy as np
import pandas as pd


def mixed(n_rows=600):
    """Numbers with ties and gaps, categories, dates and three classes, sorted by class."""
    random = np.random.default_rng(0)
    label = np.sort(random.choice(3, n_rows, p=[0.5, 0.3, 0.2]))
    colour = (label + (random.random(n_rows) < 0.3)) % 3
    return pd.DataFrame(
        {
            "noise": random.normal(size=n_rows).round(4),
            "size": np.where(
                random.random(n_rows) < 0.05, np.nan, random.normal(label, 0.7).round(2)
            ),
            "visits": random.poisson(2 + label),
            "colour": np.array(["red", "dark green", "blue"])[colour],
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 99, n_rows), "D"),
            "label": np.array(["low", "mid", "top"])[label],
        }
    )


def split(frame, n_partitions=3):
    return dd.from_pandas(frame, n_partitions, sort=False)


def positions(result):
    return (result.prototypes["source row"] - 1).tolist()
