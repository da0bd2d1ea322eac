import numpy as np
import pytest

from orangecontrib.cliff.core.ranking.marks import Marks
from orangecontrib.cliff.tables.inputs import features_of
from orangecontrib.cliff.tables.range_names import RangeNames
from tests import tables


def described(data, prototype, group):
    marks = Marks(features_of(data))
    names = RangeNames(marks.ranges, data.domain.attributes)
    return [names.criterion(index) for index in marks.of(prototype, np.array(group))]


@pytest.mark.parametrize("store", [lambda data: data, tables.sparse_twin])
def test_the_weathers_first_two_days(store):
    # Both are sunny (of 5 days), hot (of 4) and humid (of 7), so b² / (b + r) is 4/5, 4/4 and 4/7.
    found = described(store(tables.weather()), 0, [0, 1])
    assert found == ["temp = hot", "forecast = sunny", "humidity = high"]


def test_a_mark_is_true_of_the_prototype_and_of_most_of_its_rows():
    number, constant, gap = np.arange(12), np.ones(12), np.r_[np.nan, 0, 0, np.ones(9)]
    data = tables.table(np.column_stack([number, constant, gap]), np.zeros(12))
    assert described(data, 0, [0, 1, 2]) == ["x0 < 2.5"]
    assert described(data, 0, [0, 5, 11]) == []
