"""Explanations as DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from orangecontrib.cliff.core.arrays import Ints, Matrix
from orangecontrib.cliff.core.explaining.comparisons import Explanations


def labels_at(labels: Any, places: Ints) -> Any:
    """Return the labels at the given places, with a gap for -1."""
    values = pd.Index(labels).to_flat_index()
    if places.min(initial=0) >= 0:
        return values[places].array
    # A nullable type keeps whole numbers whole beside a gap.
    return pd.Series(values).convert_dtypes().array.take(places, allow_fill=True)


def explanation_frame(
    found: Explanations, classes: Any, prototypes: Any, names: Sequence[str]
) -> Any:
    """Return a row for each explained row. `prototypes` has the prototypes' labels."""
    frame = pd.DataFrame(
        {
            "prediction": classes[found.predictions],
            "confidence": found.confidences,
            "prototype": labels_at(prototypes, found.deciders),
            "rival": labels_at(prototypes, found.rivals),
            "distance": found.distances,
            "rival distance": found.rival_distances,
            "margin": found.margins,
            "brittle": found.brittle,
            "unusual": found.unusual,
        }
    )
    pulls = _as_frame(found.contributions, [f"pull of {name}" for name in names])
    return pd.concat([frame, pulls], axis=1)


def _as_frame(values: Matrix, names: list[str]) -> Any:
    if not sp.issparse(values):
        return pd.DataFrame(values, columns=names)
    # From pandas 3 on, DataFrame.sparse.from_spmatrix takes the omitted cells for NaN.
    values = values.tocsc()
    columns = (np.ravel(values[:, place].toarray()) for place in range(len(names)))
    sparse = (pd.arrays.SparseArray(column, fill_value=0.0) for column in columns)
    return pd.DataFrame(dict(zip(names, sparse, strict=True)))
