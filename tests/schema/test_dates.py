"""All three front doors read a column of dates if it has a single reading."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from Orange.data import DiscreteVariable, Domain, Table, TimeVariable

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.estimators import CaseClassifier
from orangecontrib.cliff.estimators.frames import read_column
from orangecontrib.cliff.large.column_types import InputColumn, cleaned, shapes_of
from orangecontrib.cliff.schema.values import (
    TIME,
    Shape,
    as_floats,
    as_times,
    clues_in,
    format_of,
    shape_of,
)
from orangecontrib.cliff.schema.wording import NewDataWarning

DATES = [
    *["2024-01", "2024-01-31", "2024-123", "9999-12-31", "1500-03-01", "12:30", "12:30:01.5"],
    *["2024-01-31 10:00", "2024-01-31T10:00:01Z", "2024-01-31T10:00:01+01:00", "20240131T100001"],
]
OTHERS = ["2024-13", "10-19", "2024-02-30", "01/02/2024", "Jan 2024", "25:00", "soon"]


def test_every_door_reads_as_orange_does():
    texts = DATES + OTHERS
    expected = [TimeVariable("t").parse(text) for text in DATES] + [np.nan] * len(OTHERS)
    np.testing.assert_array_equal(as_times(texts), expected)
    np.testing.assert_array_equal(
        read_column(pd.Series(texts), Field("t", is_time=True)).values, expected
    )
    np.testing.assert_array_equal(
        InputColumn("t", 0, TIME).numbers(pa.table({"t": texts})), expected
    )


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        *[(text, Shape.DATE) for text in DATES],
        *[(text, Shape.OTHER_DATE) for text in ("01/02/24", "3. März 2024", "Jan-24")],
        *[(text, Shape.DATE) for text in ("01/02/2024", "Monday, May 1st, 2023 9:30 PM")],
        *[(text, Shape.FORMATTED) for text in ("$5", "1\u00a0200,5", "1,00,000", "(7 %)", "₹9")],
        *[("12 kg", Shape.WITH_UNIT), ("10-19", Shape.WORD), ("007", Shape.CODE)],
    ],
)
def test_samples_and_whole_files_are_judged_alike(text, shape):
    assert shape_of(text) is shape
    assert list(shapes_of(cleaned(pd.Series([text])))) == [shape]


def test_far_years_are_read_or_missing():
    assert np.isnan(as_times(["0000-01-01"])).all()
    days = pd.Series([date(1970, 1, 2), date(9999, 12, 31), None])
    expected = [86_400, (date(9999, 12, 31) - date(1970, 1, 1)).days * 86_400, np.nan]
    np.testing.assert_array_equal(as_floats(days, TIME)[0], expected)


@pytest.mark.parametrize(
    ("form", "step"),
    [
        *[(form, 1440) for form in ("%Y/%m/%d", "%d.%m.%Y", "%m-%d-%Y", "%d %b %Y", "%d%b%Y")],
        *[(form, 1440) for form in ("%A, %B %d, %Y", "%Y-%b-%d", "%d. %m. %Y")],
        *[(form, 1440) for form in ("%d.%m.%Y.", "%Y年%m月%d日")],
        *[(form, 30) for form in ("%a, %d %b %Y %H:%M:%S GMT", "%d/%b/%Y:%H:%M:%S %z")],
        *[(form, 30) for form in ("%B %d, %Y at %I:%M %p", "%d%b%Y:%H:%M:%S")],
        *[(form, 30) for form in ("%m/%d/%Y %I:%M %p", "%d/%m/%Y %H:%M:%S", "%d %b %Y %H:%M %z")],
    ],
)
@pytest.mark.parametrize("year", [2023, 9998])
def test_a_column_with_one_reading_is_read(form, step, year):
    zone = timezone(timedelta(hours=-5)) if "%z" in form else timezone.utc
    start = datetime(year, 1, 1, tzinfo=zone)
    times = [start + timedelta(minutes=step * 7 * n) for n in range(96)]
    texts = [time.strftime(form) for time in times]
    expected = [time.timestamp() for time in times]
    assert as_times(texts).tolist() == expected
    assert as_times([text.lstrip("0").replace("/0", "/") for text in texts]).tolist() == expected


@pytest.mark.parametrize(
    ("texts", "days"),
    [
        (["2nd Jan 1970", "1 February 1970", "1 Sept. 1970"], [1, 31, 243]),
        (["Feb 1970", "May 1970"], [31, 120]),
        (["01/01/1970", "02/02/1970"], [0, 32]),
        (["13/01/1970", "02/01/1970", "31/02/1970", "soon", None], [12, 1, None, None, None]),
        (["01/02/1970", "03/04/1970"], [None, None]),
        (["13/01/1970", "01/13/1970", "02/01/1970"], [None, None, None]),
        (["13/01/70", "1 marraskuu 1970"], [None, None]),
    ],
)
def test_what_has_no_single_reading_is_missing(texts, days):
    np.testing.assert_array_equal(as_times(texts) / 86_400, np.array(days, dtype=float))


def test_the_parts_of_a_column_get_the_format_of_the_whole():
    unclear = clues_in(["02/01/1970"])
    with pytest.raises(ValueError, match="cannot be told apart, such as '02/01/1970'"):
        format_of(unclear)
    for other, day in ("13/01/1970", 1), ("01/13/1970", 31):
        assert as_times(["02/01/1970"], format_of(unclear | clues_in([other]))) == day * 86_400
    with pytest.raises(ValueError, match="several formats"):
        format_of(unclear | clues_in(["1970-01-02"]))


def test_models_read_such_dates_in_new_data():
    days = pd.Series(pd.date_range("2024-01-01", periods=60))
    y = np.arange(60) // 30
    texts = days.dt.strftime("%d/%m/%Y")
    estimator = CaseClassifier(2).fit(days.to_frame("day"), y)
    assert estimator.predict(texts.to_frame("day")).tolist() == y.tolist()
    with pytest.warns(NewDataWarning, match="02/01/2024"):
        estimator.predict(texts[1:3].to_frame("day"))

    domain = Domain([TimeVariable("day")], DiscreteVariable("y", ("a", "b")))
    model = CaseLearner(2)(Table.from_numpy(domain, [[day.timestamp()] for day in days], y))
    new = Table.from_numpy(Domain([DiscreteVariable("day", list(texts))]), np.arange(60)[:, None])
    assert model(new).tolist() == y.tolist()
