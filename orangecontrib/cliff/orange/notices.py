"""The notices about a Table, with cures that name Orange's widgets."""

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import dense, random_sample
from orangecontrib.cliff.orange.inputs import CURES, as_features
from orangecontrib.cliff.schema.notices import SAMPLE, Column, Notices, find_notices

_MAX_TEXT_COLUMNS = 1000


def count_unknown(data: Table) -> int:
    """Return the number of rows whose target is unknown."""
    return int((~np.isfinite(dense(data.Y))).sum())


def notices_of(data: Table, plain_distance: bool = False) -> Notices:
    """Look at training data. A method that uses the plain distance is told of wild values too."""
    domain = data.domain
    places = [at for at, var in enumerate(domain.metas) if var.is_string][:_MAX_TEXT_COLUMNS]
    sample = data.metas[random_sample(len(data), SAMPLE)][:, places].T if places else ()
    texts = [
        Column(domain.metas[at].name, tuple(t for t in cells if isinstance(t, str) and t))
        for at, cells in zip(places, sample, strict=True)
    ]
    features, targets = (
        list(map(_column, part)) for part in (domain.attributes, domain.class_vars)
    )
    x, y = as_features(data.X, domain.attributes).x, data.Y
    if data.has_weights() and not data.W.all():
        x, y = x[np.flatnonzero(data.W)], y[np.flatnonzero(data.W)]
    if domain.has_continuous_class:
        y = np.ravel(dense(y))
        targets = [targets[0]._replace(numbers=y[np.isfinite(y)])]
    return find_notices(features, targets, texts, CURES, x, plain_distance)


def _column(var: Variable) -> Column:
    values = var.values if var.is_discrete else ()
    return Column(var.name, values, var.compute_value is not None, var.is_time)
