"""Find what users should be told about their data."""

import re

import numpy as np
from Orange.data import Table

from orangecontrib.cliff.core.arrays import dense, spread_sample

# "1,5", "$ 1 200", "12 kg" or "31/12/2024".
_NUMBER_LIKE = re.compile(r"[\s+\-−$€£]*\d[\d\s.,:/'\-]*\D{0,3}")


def count_unknown(data: Table) -> int:
    """Return the number of rows whose target is unknown."""
    return int((~np.isfinite(dense(data.Y))).sum())


def count_misread(data: Table) -> int:
    """Return the number of text metas that hold mostly numbers or dates.

    Orange's reader makes text of a column with decimal commas, units or one bad cell, and so
    drops it from the features without a word.
    """
    places = [place for place, var in enumerate(data.domain.metas) if var.is_string]
    count = 0
    for column in data.metas[spread_sample(len(data), 50)][:, places].T if places else ():
        matches = [bool(_NUMBER_LIKE.fullmatch(str(text)[:60])) for text in column if text]
        count += sum(matches) > 0.7 * len(matches)
    return count
