import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.cliff.core.dataset import Features, Labels
from orangecontrib.cliff.core.ranking import count, fit_ranges
from tests import naive


def numeric(x):
    return Features(x, np.zeros(x.shape[1], dtype=int))


def boundaries(x, bins):
    ranges = fit_ranges(numeric(x), bins)
    return [list(part[1:]) for part in np.split(ranges.low, ranges.offsets[1:-1])]


def test_95_zeros_and_5_ones_make_two_bins():
    assert boundaries(np.repeat([0.0, 1.0], [95, 5])[:, None], 10) == [[1]]


def test_the_lower_start_wins_a_tie():
    # The target is position 3; the starts are at 2 and 4.
    assert boundaries(np.array([[1.0, 1, 2, 2, 3, 3]]).T, 2) == [[2]]


cells = st.sampled_from([0.0, -0.0, np.nan, np.inf]) | st.integers(-9, 9) | st.floats()


@given(st.lists(st.tuples(cells, cells, cells), min_size=1, max_size=50), st.integers(2, 12))
def test_dense_and_sparse_match_the_rule(rows, bins):
    x = np.array(rows, dtype=float)
    expected = [naive.boundaries(column, bins) for column in x.T]
    assert boundaries(x, bins) == expected
    assert boundaries(sp.csr_matrix(x), bins) == expected


@pytest.mark.parametrize("bins", [2, 10, 37])
def test_long_columns_match_the_rule(bins):
    random, n = np.random.default_rng(bins), 33_000
    normal = random.normal(size=n)
    columns = [
        normal,
        np.sort(normal),
        normal.round(1),
        np.exp(8 * normal),
        np.where(random.random(n) < 0.6, 0, normal),
        np.where(random.random(n) < 0.3, np.nan, normal) / np.where(normal > 2, np.inf, 1),
        np.where(normal > 1, np.inf, normal),
        random.integers(bins + 1, size=n),
        normal * 3e307,
        normal * 1e-320,
        np.full(n, np.nan),
    ]
    if bins > 10:  # the reference is slow with many bins and many starts
        columns = [columns[2], columns[7], (normal * 300).round()]
    assert boundaries(np.column_stack(columns), bins) == [
        naive.boundaries(c, bins) for c in columns
    ]


def test_counts_of_chunks_add_up():
    random = np.random.default_rng(0)
    features = numeric(random.integers(4, size=(20_000, 40)).astype(float))
    labels = Labels(random.integers(3, size=20_000), 3)
    ranges = fit_ranges(features, 10)
    parts = [count(ranges, features.rows(s), labels.rows(s)).table() for s in np.s_[:9000, 9000:]]
    expected = [
        np.bincount(labels.y[column == value]) for column in features.x.T for value in range(4)
    ]
    np.testing.assert_array_equal((parts[0] + parts[1]).toarray(), expected)
    np.testing.assert_array_equal(count(ranges, features, labels).table().toarray(), expected)
