import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.cliff.orange.corrections import corrected, decided_classes, row_keys
from tests import tables


def read(path, text):
    path.write_text("\n".join(text.split()), encoding="utf-8")
    return Table(str(path))


def test_keys_survive_a_file_that_is_reordered_and_grows(tmp_path):
    old = read(tmp_path / "a.csv", "n,D#colour,cD#y 0,red,no 1,,yes 1,red,no")
    # `n` is no longer read as categories, and "blue" and "maybe" shift the others' codes.
    new = read(tmp_path / "b.csv", "D#colour,n,cD#y blue,2.5,maybe red,1,no red,0,no ,1,yes")
    assert old.domain["n"].is_discrete != new.domain["n"].is_discrete
    assert list(row_keys(new)[[2, 3, 1]]) == list(row_keys(old))


def test_keys_are_those_that_saved_workflows_hold():
    assert row_keys(Table("zoo"))[0] == 4406479512180577913


@pytest.mark.parametrize("name", tables.accepted())
def test_a_decision_lands_on_one_row_even_among_copies(name):
    data = tables.accepted()[name]
    keys, target = row_keys(data), data.domain.class_var
    assert len(set(keys)) == len(data)
    classes = decided_classes(keys, {int(keys[5]): target.values[-1], int(keys[6]): "gone"}, target)
    assert list(np.flatnonzero(classes >= 0)) == [5]
    result = corrected(data, classes)
    assert result.Y[5] == len(target.values) - 1
    np.testing.assert_array_equal(np.delete(result.Y, 5), np.delete(data.Y, 5))
    np.testing.assert_array_equal(result.get_column("old label"), data.Y)
