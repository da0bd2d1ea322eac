"""`check_labels` finds the rows whose labels are wrong."""

import pickle
from pathlib import Path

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


def shifted(n_rows, apart, share, seed=0):
    """Return two classes that one of four columns tells apart. The first rows are of class 1."""
    y = (np.arange(n_rows) < share * n_rows).astype(int)
    return np.random.default_rng(seed).normal(size=(n_rows, 4)) + np.outer(y, [apart, 0, 0, 0]), y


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


def test_a_rare_class_that_overlaps_is_unlucky_and_not_wrong():
    found = check_labels(tables.table(*shifted(1000, apart=3, share=0.02)))
    assert found.suspect_shares.max() <= 0.1


def test_rare_rows_with_the_common_label_are_found():
    x, y = shifted(1000, apart=8, share=0.02)
    y[:3] = 0
    found = check_labels(tables.table(x, y, n_classes=3))
    assert sorted(found.indices) == [0, 1, 2]
    assert list(found.suspect_shares) == [3 / 983, 0, 0]
    assert not found.is_noisy


@pytest.mark.parametrize("count", [1, 3, 8])
def test_a_misspelt_class_is_found(count):
    x, y = shifted(400, apart=8, share=0.5)
    y[:count] = 2
    found = check_labels(tables.table(x, y))
    assert sorted(found.indices) == list(range(count))
    assert set(found.suggested) == {1}


def test_a_few_rows_that_lie_apart_are_a_class_and_no_misspelling():
    x, y = shifted(400, apart=8, share=0.5)
    y[:4] = 2
    x[:4, 1:] += [[6, 0, 0], [-6, 0, 0], [0, 6, 0], [0, 0, 6]]
    assert not len(check_labels(tables.table(x, y)).indices)


def test_overlapping_classes_are_called_noisy_and_mostly_spared():
    """The best possible model is wrong on 23 % of these rows, and none has a wrong label."""
    found = check_labels(tables.table(*shifted(1000, apart=1.5, share=0.3)))
    assert found.is_noisy
    assert found.suspect_shares.max() < 0.08


def test_nearly_every_mistake_is_named_where_the_classes_lie_far_apart():
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(300) < 150)
    x = random.normal(size=(300, 4)) + np.outer(y, [6, 0, 0, 0])
    found = check_labels(tables.table(x, y ^ (np.arange(300) < 15)))
    assert len(found.indices) >= 13
    assert found.indices.max() < 15


def test_luck_that_strikes_the_surest_rows_is_not_taken_for_mistakes():
    """A quarter of the rows turn out against the odds, wherever they lie."""
    x, y = shifted(400, apart=4, share=0.5)
    y ^= np.random.default_rng(1).random(400) < 0.25
    found = check_labels(tables.table(x, y))
    assert len(found.indices) <= 20
    assert found.is_noisy


@pytest.mark.parametrize("block_rows", [4096, 100])
def test_no_suspect_explains_a_row(monkeypatch, block_rows):
    monkeypatch.setattr("orangecontrib.cliff.core.explaining.label_issues._BLOCK_ROWS", block_rows)
    x, y = shifted(200, apart=8, share=0.5)
    y[::20] = 1 - y[::20]
    found = check_labels(tables.table(x, y))
    why, suspects = found.explanation, found.indices
    assert sorted(suspects) == list(range(0, 200, 20))
    assert not np.isin([why.deciders, why.rivals], suspects).any()
    assert list(y[why.rivals[suspects]]) == list(y[suspects])


def test_copies_and_the_order_of_rows_and_classes_change_nothing():
    iris = Table("iris")
    y = iris.Y.copy()
    y[3:50:10] = 2
    once = check_labels(tables.table(iris.X, y))
    assert set(once.indices) >= set(range(3, 50, 10))
    rows = np.random.default_rng(0).permutation(300) % 150
    twice = check_labels(tables.table(iris.X[rows], 2 - y[rows]))
    np.testing.assert_allclose(twice.scores, once.scores[rows], atol=1e-9)
    assert sorted(rows[twice.indices]) == sorted(2 * list(once.indices))
    assert (rows[twice.explanation.deciders] != rows).all()


def test_a_few_copied_rows_do_not_vouch_for_themselves():
    x, y = blobs()
    y[0] = (y[0] + 1) % 3
    rows = np.append(np.arange(300), [0] * 20)
    found = check_labels(tables.table(x[rows], y[rows]))
    assert sorted(found.indices) == [0, *range(300, 320)]


def test_rows_that_are_identical_by_nature_are_evidence():
    titanic = Table("titanic")
    groups = np.unique(titanic.X, axis=0, return_inverse=True)[1].ravel()
    survived = (np.bincount(groups, titanic.Y) / np.bincount(groups))[groups]
    agreeing = np.where(titanic.Y == 1, survived, 1 - survived)
    found = check_labels(titanic)
    assert (agreeing[found.indices] < 0.25).all()
    assert found.is_noisy


def test_many_classes_need_no_case_model():
    truth = np.arange(600) % 60
    x = np.column_stack([truth // 8, truth % 8]) + np.random.default_rng(0).normal(
        0, 0.05, (600, 2)
    )
    y = truth.copy()
    y[:5] += 30
    found = check_labels(tables.table(x, y))
    assert sorted(found.indices) == list(range(5))
    assert list(found.suggested) == list(truth[found.indices])


def test_a_check_saved_by_an_older_release_has_shares_too():
    path = Path(__file__).parents[1] / "saved/0.2.0/objects/label-check.pkl"
    found = pickle.loads(path.read_bytes())
    expected = [list(found.suspects.Y).count(c) / list(found.data.Y).count(c) for c in (0, 1)]
    assert list(found.suspect_shares) == expected
    assert not found.is_noisy


def test_a_row_has_no_say_in_its_own_verdict():
    """With two classes, the doubts about a row's two possible labels add up to 1.

    The row is one of the 303 that set the opinions' weights, so the sum is not exact.
    """
    heart = Table("heart_disease")
    flipped = heart.copy()
    with flipped.unlocked():
        flipped.Y[5] = 1 - heart.Y[5]
    one, other = check_labels(heart), check_labels(flipped)
    assert one.scores[5] + other.scores[5] == pytest.approx(1, abs=0.02)
    assert (one.explanation.deciders != np.arange(len(heart))).all()


def test_rows_without_a_class_or_a_weight_take_no_part():
    x, y = blobs((50, 50))
    y = y.astype(float)
    y[0], y[1], y[2] = np.nan, 1 - y[1], 1 - y[2]
    found = check_labels(tables.table(x, y, weights=1.0 * (np.arange(100) != 1)))
    assert list(found.indices) == [2]
    assert list(found.scores[:2]) == [0, 0]
    assert len(found.clean) == 99


def test_sparse_equals_dense():
    heart = Table("heart_disease")[:60]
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
