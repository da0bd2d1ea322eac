import numpy as np
import pytest
from Orange.data import ContinuousVariable, TimeVariable

from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.ranking import fit_ranges
from orangecontrib.cliff.orange.range_names import RangeWords

NUMBER, DATE, DAY = ContinuousVariable("x"), TimeVariable("x", have_date=1), 86_400


@pytest.mark.parametrize(
    ("var", "values", "expected"),
    [
        (NUMBER, [0, 1, 2, np.nan], ["x = 0", "x = 1", "x = 2"]),
        (
            NUMBER,
            [1, 2, 5, 7, 10**8, 10**9],
            ["x up to 2", "x from 5 to 7", "x at least 100,000,000"],
        ),
        (NUMBER, [0, 1, 1, np.nan], ["x = no", "x = yes"]),
        (NUMBER, [0, 0.5, 1], ["x = 0", "x = 0.5", "x = 1"]),
        (NUMBER, [-1, 0, 1], ["x = -1", "x = 0", "x = 1"]),
        (NUMBER, [1, 1.5, 2.25], ["x = 1", "x = 1.5", "x = 2.25"]),
        (NUMBER, [1 / 3, 2 / 3], ["x up to 0.5", "x at least 0.5"]),
        (
            DATE,
            [0, DAY, 2 * DAY, 3 * DAY],
            ["x = 1970-01-01", "x = 1970-01-02", "x from 1970-01-03"],
        ),
    ],
)
def test_ranges_are_named_by_the_values_that_they_hold(var, values, expected):
    features = Features(np.array(values, dtype=float)[:, None], np.zeros(1, dtype=int))
    ranges = fit_ranges(features, 3)
    words = RangeWords(ranges, [var], features)
    assert [words.criterion(at) for at in range(len(ranges))] == expected
