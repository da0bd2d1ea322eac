from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_friedman1
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from orangecontrib.cliff.core.dataset import Features, Labels, NoTarget, NumericTarget
from orangecontrib.cliff.core.distances.plain import fit_plain_distance
from orangecontrib.cliff.core.distances.points import Points
from orangecontrib.cliff.core.selection.coverage import select_by_coverage
from orangecontrib.cliff.core.selection.predictors import (
    Search,
    class_rewards,
    closeness_of,
    numeric_rewards,
)
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.unique_rows import merge_identical

TARGETS = {
    "classes": lambda y, weights=None: Labels(y, int(y.max()) + 1, weights),
    "numeric": lambda y, weights=None: NumericTarget(y.astype(float), weights),
    "none": lambda y, weights=None: NoTarget(len(y), weights),
}
each_goal = pytest.mark.parametrize("goal", TARGETS)


def points_at(x):
    if not sp.issparse(x):
        return Points.at(x)
    features = Features(x, np.zeros(x.shape[1], dtype=int))
    return fit_plain_distance(features, normalize=False).embed(features)


def cover(x, y, count, goal="classes", weights=None, **options):
    quota = Quota(1.0, count=count, **options)
    return select_by_coverage(points_at(x), TARGETS[goal](y, weights), quota)


def accuracy(x, y, kept, rows=slice(None)):
    return KNeighborsClassifier(1).fit(x[kept], y[kept]).score(x[rows], y[rows])


def mean_distance(x, kept):
    return cdist(x, x[list(kept)]).min(axis=1).mean()


def checkerboard(n_rows, seed=0):
    x = 4 * np.random.default_rng(seed).random((n_rows, 2))
    return x, x.astype(int).sum(axis=1) % 2


def test_a_seventh_of_the_digits_is_nearly_as_good_as_all():
    x, y = load_digits(return_X_y=True)
    train, test = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    ours = accuracy(x, y, train[cover(x[train], y[train], 128)], test)
    assert ours > accuracy(x, y, train, test) - 0.025
    assert ours > accuracy(x, y, train[::7], test) + 0.03


@pytest.mark.parametrize("goal", ["classes", "numeric"])
def test_dropping_and_refilling_mends_greedy_choices(monkeypatch, goal):
    def errors():
        boards = [checkerboard(400, seed) for seed in range(10)]
        return np.mean([1 - accuracy(x, y, cover(x, y, 24, goal)) for x, y in boards])

    refilled = errors()
    monkeypatch.setattr(Search, "_drop", lambda *_: None)
    assert refilled < 0.9 * errors()


def test_a_wrong_label_is_outweighed_by_its_neighbours():
    # The middle row of class 1 has four neighbours of class 0, and 35 % of its label is theirs.
    classes, closeness = np.array([0, 0, 0, 0, 1]), 1 - np.eye(5, dtype=np.float32)
    rewards = class_rewards(classes, np.eye(2)[:, classes], closeness, np.ones(5))
    np.testing.assert_allclose(rewards[[0, 4], 4], [0.35, 0.65], atol=1e-6)


def test_the_prototype_that_is_dropped_is_the_one_missed_least():
    # Of the three prototypes, the first two serve the same cluster.
    x, y = np.array([0.0, 1, 2, 3, 4, 20, 21, 22, 23, 24])[:, None], np.repeat([0, 1], 5)
    closeness, ones = closeness_of(cdist(x, x, "sqeuclidean").astype(np.float32)), np.ones(10)
    rewards = class_rewards(y, np.eye(2)[:, y], closeness, ones)
    search = Search(closeness, ones, rewards, y, np.zeros(2, dtype=int))
    search._chosen[[1, 3, 7]] = True
    search._drop(1, 1)
    assert list(y[search._chosen]) == [0, 1]


@pytest.mark.parametrize(("rare", "winner"), [(80, 1), (60, 0)])
def test_a_row_of_a_small_class_counts_for_more(rare, winner):
    # The classes have 900 and 100 rows, so a rare row counts as 9 ** 0.15 = 1.39 common ones.
    # At the middle spot, 100 common rows thus lose to 80 rare ones, but not to 60.
    x = np.repeat([0.0, 1, 1, 2], [800, 100, rare, 100 - rare])[:, None]
    y = np.repeat([0, 1], [900, 100])
    assert list(y[cover(x, y, 3)]) == [0, winner, 1]


@each_goal
def test_few_prototypes_leave_no_cluster_empty(goal):
    # There are fewer prototypes than blocks, and neighbouring clusters differ in their target.
    x, cluster = make_blobs(
        9000, centers=[[n, 0] for n in range(10)], cluster_std=0.02, random_state=0
    )
    assert sorted(cluster[cover(x, cluster % 2, 10, goal)]) == list(range(10))


@each_goal
def test_a_large_plain_cluster_does_not_starve_small_ones(goal):
    # By its size, the block with the thirty small clusters would get 17 prototypes.
    centres = [[0, 0], *([30 + 3 * (n // 6), 3 * (n % 6)] for n in range(30))]
    x, cluster = make_blobs([3700] + [10] * 30, centers=centres, cluster_std=0.1, random_state=0)
    y = np.where(cluster > 0, (cluster + (cluster - 1) // 6) % 2, 0)
    assert accuracy(x, y, cover(x, y, 140, goal)) == 1


@pytest.mark.parametrize("count", [2, 1200])
def test_a_file_sorted_by_class_keeps_the_majority_of_identical_rows(count):
    x = np.repeat([0.0, 1, 0, 1], [3200, 800, 800, 3200])[:, None]
    y = np.repeat([0, 1], 4000)
    kept = cover(x, y, count)
    assert list(y[kept]) == list(x[kept, 0]) == [0] * (count // 2) + [1] * (count // 2)


def test_fixed_shares_copy_identical_rows_in_proportion():
    x = np.repeat([0.0, 1, 0, 1], [320, 80, 80, 320])[:, None]
    kept = cover(x, np.repeat([0, 1], 400), 100, shares="data")
    assert list(x[kept, 0]) == list(np.repeat([0, 1, 0, 1], [40, 10, 10, 40]))


def test_an_often_repeated_row_is_its_own_prototype():
    x, y = checkerboard(300)
    y[0] = 1 - y[0]
    rows = np.concatenate([np.arange(300), np.zeros(20, dtype=int)])
    assert 0 not in cover(x, y, 60)
    assert 0 in cover(x[rows], y[rows], 60)


@each_goal
def test_repeating_every_row_changes_nothing(goal):
    x, y = checkerboard(300)
    assert list(cover(np.tile(x, (4, 1)), np.tile(y, 4), 40, goal)) == list(cover(x, y, 40, goal))


@pytest.mark.parametrize("store", [np.array, sp.csr_matrix])
def test_only_identical_rows_are_merged(store):
    random = np.random.default_rng(0)
    x = random.integers(3, size=(500, 4)) * [1, 0.1, 1e-7, 7]
    unique, owners = merge_identical(points_at(store(x)), NoTarget(500))
    _, first, counts = np.unique(x, axis=0, return_index=True, return_counts=True)
    assert dict(zip(unique.rows, unique.counts, strict=True)) == dict(
        zip(first, counts, strict=True)
    )
    np.testing.assert_array_equal(x[unique.rows[owners]], x)


@pytest.mark.parametrize("shares", ["needed", "data", "equal"])
def test_the_order_of_the_classes_changes_nothing(shares):
    x, y = np.random.default_rng(0).integers(7, size=(1800, 4)).astype(float), np.arange(1800) % 3
    kept = cover(x, y, 100, shares=shares)
    assert list(cover(x, (y + 1) % 3, 100, shares=shares)) == list(kept)


@each_goal
@pytest.mark.parametrize("count", [1, 200, 1099])
@pytest.mark.parametrize("form", ["grid", "equidistant", "squeezed"])
def test_the_count_is_exact_whatever_the_distances(goal, count, form):
    random = np.random.default_rng(0)
    x = {
        "grid": random.integers(6, size=(1100, 5)).astype(float),
        "equidistant": sp.identity(1100, format="csr"),
        "squeezed": 1 + 1e-9 * random.normal(size=(1100, 3)),
    }[form]
    kept = cover(x, random.integers(2, size=1100), count, goal)
    assert len(set(kept)) == max(count, 2 if goal == "classes" else 1)


@each_goal
@pytest.mark.parametrize("shape", [(600, 3), (1100, 1000)], ids=["one block", "wide"])
def test_a_block_reports_progress_as_it_goes(goal, shape):
    x, shares = np.random.default_rng(0).random(shape), []
    target = TARGETS[goal](np.arange(len(x)) % 2)
    select_by_coverage(Points.at(x), target, Quota(0.1), shares.append)
    assert shares == pytest.approx(np.maximum.accumulate(shares))
    assert len({share for share in shares if 0.5 < share < 1}) >= 8


def test_without_a_target_a_small_table_is_solved_nearly_exactly():
    for seed in range(5):
        x = np.random.default_rng(seed).random((18, 2))
        best = min(mean_distance(x, kept) for kept in combinations(range(18), 3))
        assert mean_distance(x, cover(x, np.zeros(18), 3, "none")) < 1.05 * best


@pytest.mark.parametrize("n_rows", [900, 1797], ids=["one block", "four"])
def test_without_a_target_the_rows_are_closer_than_those_of_k_means(n_rows):
    x = load_digits().data[:n_rows]
    centres = KMeans(n_rows // 20, random_state=0).fit(x).cluster_centers_
    peer = mean_distance(x, cdist(centres, x).argmin(axis=1))
    assert mean_distance(x, cover(x, np.zeros(n_rows), n_rows // 20, "none")) < 0.99 * peer


def test_without_a_target_weights_attract_and_duplicates_are_kept_once():
    x = np.array([0.0, 1, 2, 3, 4])[:, None]
    assert list(cover(x, x[:, 0], 1, "none")) == [2]
    assert list(cover(x, x[:, 0], 1, "none", np.array([1.0, 1, 1, 1, 5]))) == [4]
    x = np.repeat(x, [500, 1, 1, 1, 1], axis=0)
    assert sorted(x[cover(x, x[:, 0], 5, "none"), 0]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
@pytest.mark.parametrize("wild", [False, True])
def test_a_numeric_target_recovers_most_of_what_a_sample_loses(scale, wild):
    x, y = make_friedman1(2000, 5, noise=0.5, random_state=0)
    given = y[:800].copy()
    given[799] = 999_999 if wild else given[799]

    def r2(kept):
        return KNeighborsRegressor(1).fit(x[kept], y[kept]).score(x[800:], y[800:])

    ours, chance = r2(cover(x[:800], given * scale, 120, "numeric")), r2(np.arange(120))
    assert ours - chance > 0.5 * (r2(np.arange(800)) - chance)


def test_of_identical_rows_the_one_nearest_to_their_mean_target_is_kept():
    y = np.array([1, 9, 4, 2, 20, 24, 31])
    assert list(cover(np.repeat([0.0, 1], [4, 3])[:, None], y, 2, "numeric")) == [2, 5]


def test_numeric_rewards_are_one_less_the_squared_error():
    # The values and the means span 10, and the second row weighs 2.
    rewards = numeric_rewards(np.array([0.0, 10]), np.array([1.0, 8]), np.array([1.0, 2]))
    np.testing.assert_allclose(rewards, [[0.99, 2 * 0.36], [0.19, 2 * 0.96]], atol=1e-6)
