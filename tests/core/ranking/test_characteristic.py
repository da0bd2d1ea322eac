import numpy as np
import pytest

from orangecontrib.cliff.core.ranking.characteristic import CharacteristicRanges
from orangecontrib.cliff.tables.inputs import features_of
from orangecontrib.cliff.tables.range_names import RangeNames
from tests import tables


def described(data, prototype, group):
    marks = CharacteristicRanges(features_of(data))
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


def test_marks_rank_by_support_as_well_as_purity():
    # x0 holds all 4 rows of the group and 6 others: 16/10. x1 holds 3 of them and 3 others: 9/6.
    # x2 holds the same 3 and 2 others: 9/5. The prototype is the group's second row.
    rows = np.arange(20)
    x = np.column_stack([rows < 10, (rows > 0) & (rows < 7), (rows > 0) & (rows < 6)])
    data = tables.table(x, np.zeros(20), [2, 2, 2])
    assert described(data, 1, [0, 1, 2, 3]) == ["x2 = v1", "x0 = v1", "x1 = v1"]
