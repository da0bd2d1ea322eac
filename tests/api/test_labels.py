"""`check_labels` finds the rows whose labels are wrong."""

import numpy as np
import pytest
from Orange.data import Table
from sklearn.datasets import make_blobs

from orangecontrib.cliff import check_labels
from orangecontrib.cliff.core.arrays import dense
from tests import tables


def blobs(sizes=(100, 100, 100)):
    centres = 10 * np.eye(len(sizes), 4)
    return make_blobs(list(sizes), centers=centres, random_state=0)


def test_flipped_labels_are_found_and_their_classes_suggested():
    x, truth = blobs()
    y = truth.copy()
    y[:30] = (y[:30] + 1) % 3
    data = tables.table(x, y)
    found = check_labels(data)
    assert len(found.indices) >= 27
    assert found.indices.max() < 30
    assert list(found.suggested) == list(truth[found.indices])
    assert (np.diff(found.scores[found.indices]) <= 0).all()
    assert found.scores[:30].min() > found.scores[30:].max()
    assert list(found.suspects.ids) == list(data.ids[found.indices])
    assert list(found.clean.ids) == list(np.delete(data.ids, found.indices))
    assert found.clean.domain == data.domain
    assert set(np.flatnonzero(found.annotated.get_column("suspect"))) == set(found.indices)


@pytest.mark.parametrize("sizes", [(100, 100, 100), (400, 5, 2, 1)])
def test_clean_separable_classes_have_no_suspects_however_small(sizes):
    assert not len(check_labels(tables.table(*blobs(sizes))).indices)


def test_a_rare_class_that_is_scattered_is_not_condemned():
    y = np.arange(600) % 20 == 0
    found = check_labels(tables.table(np.random.default_rng(0).normal(size=(600, 3)), y))
    assert y[found.indices].sum() < 3


def test_a_row_has_no_say_in_its_own_verdict():
    """With two classes, the doubts about a row's two possible labels must add up to 1."""
    heart = Table("heart_disease")
    flipped = heart.copy()
    with flipped.unlocked():
        flipped.Y[5] = 1 - heart.Y[5]
    one, other = check_labels(heart), check_labels(flipped)
    assert one.scores[5] + other.scores[5] == pytest.approx(1)
    assert (one.explanation.deciders != np.arange(len(heart))).all()


def test_rows_without_a_class_or_a_weight_take_no_part():
    x, y = blobs((50, 50))
    y = y.astype(float)
    y[0], y[1], y[2] = np.nan, 1 - y[1], 1 - y[2]
    found = check_labels(tables.table(x, y, weights=1.0 * (np.arange(100) != 1)))
    assert list(found.indices) == [2]
    assert list(found.scores[:2]) == [0, 0]
    assert len(found.clean) == 99


def test_large_tables_are_judged_in_blocks(monkeypatch):
    monkeypatch.setattr("orangecontrib.cliff.core.explaining.label_issues._BLOCK_ROWS", 150)
    x, y = blobs((300, 300))
    y[::100] = 1 - y[::100]
    assert sorted(check_labels(tables.table(x, y)).indices) == list(range(0, 600, 100))


def test_sparse_equals_dense():
    heart = Table("heart_disease")
    expected = check_labels(heart).scores
    np.testing.assert_array_equal(check_labels(tables.sparse_twin(heart)).scores, expected)


@pytest.mark.parametrize("name", tables.accepted())
def test_awkward_tables_work(name):
    data = tables.accepted()[name]
    found = check_labels(data)
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
    assert len(found.suspects) + len(found.clean) == len(found.annotated) == len(data)
    assert np.isfinite(dense(found.explanation.contributions)).all()


@pytest.mark.parametrize("name", tables.refused())
def test_unsuitable_tables_are_refused_with_a_cure(name):
    data, cure = tables.refused()[name]
    with pytest.raises(ValueError, match=cure):
        check_labels(data)


def test_progress_rises_and_can_cancel():
    def cancel(_):
        raise InterruptedError

    shares = []
    check_labels(tables.mixed(), shares.append)
    assert shares == pytest.approx(np.clip(np.maximum.accumulate(shares), 0, 1))
    with pytest.raises(InterruptedError):
        check_labels(tables.mixed(), cancel)
