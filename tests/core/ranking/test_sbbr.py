import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings

from orangecontrib.cliff import CLIFF, FSS, SBBR
from orangecontrib.cliff.core import ranking as sbbr
from tests import naive, tables


@settings(max_examples=10)
@given(tables.generated())
def test_working_in_small_groups_matches_the_formulas(data):
    ranks, twin = naive.Ranks(data), tables.sparse_twin(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sbbr, "_PAIRS", 2)
        for score in ("max", "gain"):
            expected = np.array(ranks.scores(score), dtype=float)
            np.testing.assert_allclose(SBBR(score=score)(twin), expected, atol=1e-11)
        assert list(CLIFF().select(twin).indices) == ranks.by_criteria()[0]
        power = CLIFF("power").select(twin).annotated.get_column("log power")[ranks.rows]
    np.testing.assert_allclose(power, list(map(ranks.log_power, ranks.rows)), atol=1e-7)


@pytest.mark.parametrize("step", [FSS(score="gain"), CLIFF(keep=1.0), CLIFF("power")], ids=repr)
def test_many_classes_of_sparse_data_take_little_memory(step, monkeypatch):
    monkeypatch.setattr(sbbr, "_PAIRS", 1 << 16)
    data = tables.table(sp.random(1000, 2000, 0.002, "csr", random_state=0), np.arange(1000) % 500)
    tracemalloc.start()
    step(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # One float for each feature and class would take 8 MB, and ranking needs several.
    assert peak < 12e6


def test_auto_keeps_the_features_that_hold_the_gain():
    # The first column tells four classes apart, the third two, and the others nothing.
    y = np.arange(400) % 4
    noise = np.arange(400) // 4 % 2
    assert [
        var.name
        for var in FSS("auto", score="gain")(
            tables.table(np.column_stack([y, noise, y // 2, 1 - noise]), y)
        ).domain.attributes
    ] == ["x0", "x2"]


def test_auto_cuts_at_99_percent():
    # Each of 250 equal features holds 0.4 % of the gain, so 248 hold 99.2 % and 247 too little.
    y = np.arange(20) % 2
    assert FSS("auto", score="gain")(tables.table(np.tile(y[:, None], 250), y)).X.shape[1] == 248


def test_auto_keeps_all_when_none_has_gain():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10)
    assert FSS("auto", score="gain")(tables.table(x, x[:, 0] ^ x[:, 1])).X.shape[1] == 2


def test_auto_can_keep_the_only_feature():
    y = np.arange(20) % 2
    assert FSS("auto")(tables.table(y[:, None], y)).X.shape == (20, 1)


@pytest.mark.parametrize("weights", [None, np.tile([0.5, 3.0], 150)], ids=["rows", "weights"])
def test_counts_are_exact_when_the_cells_are_too_many_to_tally(weights):
    # 20,000 values and 60 classes make over a million cells. Rows 2i and 2i + 1 share one.
    pair = np.arange(300) // 2
    data = tables.table(100 * pair[:, None], pair % 60, [20_000], weights=weights)
    best = SBBR().ranks(data).get_column("best")
    assert list(best[best > 0]) == [2 if weights is None else 3.5] * 150


def test_every_criterion_of_several_batches_is_listed():
    # Feature j is 0 but for row j, so each criterion removes one row.
    found = CLIFF(keep=0.29).select(tables.table(np.eye(900), np.zeros(900)))
    assert list(found.criteria.get_column("rows left")) == list(range(899, 260, -1))
