"""A distance matrix keeps its labels."""

import pytest
from Orange.data import Table
from Orange.distance import Euclidean
from Orange.misc import DistMatrix

from orangecontrib.cliff import FastMap

FILES = {
    "row_labels": "a\t0\nb\t3\t0\nc\t4\t5\t0\n",
    "col_labels": "a\tb\tc\n0\n3\t0\n4\t5\t0\n",
}


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("labels", FILES)
def test_a_files_labels_are_kept(labels, axis, tmp_path):
    (path := tmp_path / "three.dst").write_text(f"3 axis={axis} {labels}\n{FILES[labels]}")
    found = FastMap().embed(DistMatrix.from_file(str(path)))
    assert found.transformed.metas[:, 0].tolist() == ["a", "b", "c"]


def test_columns_are_named_even_if_there_are_as_many_rows():
    data = Table("iris")[::40]
    found = FastMap().embed(Euclidean(data, axis=0))
    assert found.transformed.metas[:, 0].tolist() == [var.name for var in data.domain.attributes]
