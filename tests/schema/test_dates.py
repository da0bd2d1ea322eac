"""All three front doors read the dates that Orange's Tables read, and no others."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from Orange.data import TimeVariable

from orangecontrib.cliff.large import cells
from orangecontrib.cliff.schema.dates import as_times
from orangecontrib.cliff.schema.shapes import Shape, shape_of
from orangecontrib.cliff.schema.values import TIME, as_floats

DATES = [
    *["2024-01", "2024-01-31", "2024-123", "9999-12-31", "1500-03-01", "12:30", "12:30:01.5"],
    *["2024-01-31 10:00", "2024-01-31T10:00:01Z", "2024-01-31T10:00:01+01:00", "20240131T100001"],
]
OTHERS = ["2024-13", "10-19", "2024-02-30", "01/02/2024", "Jan 2024", "25:00", "soon"]


def test_every_door_reads_as_orange_does():
    texts = DATES + OTHERS
    expected = [TimeVariable("t").parse(text) for text in DATES] + [np.nan] * len(OTHERS)
    from_file = pd.Series(cells.as_dates(cells.cleaned(pd.Series(texts))))
    np.testing.assert_array_equal(as_times(texts), expected)
    np.testing.assert_array_equal(as_floats(pd.Series(texts), TIME)[0], expected)
    np.testing.assert_array_equal(as_floats(from_file, TIME)[0], expected)


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        *[(text, Shape.DATE) for text in DATES],
        *[(text, Shape.OTHER_DATE) for text in ("01/02/2024", "3. März 2024", "Jan-24")],
        *[(text, Shape.FORMATTED) for text in ("$5", "1\u00a0200,5", "1,00,000", "(7 %)", "₹9")],
        *[("12 kg", Shape.WITH_UNIT), ("10-19", Shape.WORD), ("007", Shape.CODE)],
    ],
)
def test_samples_and_whole_files_are_judged_alike(text, shape):
    assert shape_of(text) is shape
    assert list(cells.shapes_of(cells.cleaned(pd.Series([text])))) == [shape]


def test_far_years_are_read_or_missing():
    assert np.isnan(as_times(["0000-01-01"])).all()
    days = pd.Series([date(1970, 1, 2), date(9999, 12, 31), None])
    expected = [86_400, (date(9999, 12, 31) - date(1970, 1, 1)).days * 86_400, np.nan]
    np.testing.assert_array_equal(as_floats(days, TIME)[0], expected)
