"""What `reduce` chooses from a Dask DataFrame."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier

from orangecontrib.cliff.core import neighbors
from orangecontrib.cliff.estimators import CLIFFSampler, SBBRSelector
from orangecontrib.cliff.large import cluster, reduce, reducing

from .frames import mixed, positions, split

FRAME = mixed()
X, Y = FRAME.drop(columns="label"), FRAME["label"]
each_method = pytest.mark.parametrize("method", ["criteria", "power", "coverage"])


@each_method
@pytest.mark.parametrize(
    "quota",
    [
        {"keep": 0.1},
        {"count": 31},
        {"keep": 0.2, "shares": "equal"},
        {"count": {"low": 20, "top": 7}, "bins": 4},
        {"keep": 0.001, "min_per_class": 1, "shares": "data"},
    ],
    ids=str,
)
def test_a_table_within_the_sample_gets_the_result_in_memory(method, quota):
    expected = CLIFFSampler(method, weighted=True, **quota).fit(X, Y)
    result = reduce(split(FRAME), "label", method=method, **quota)
    assert positions(result) == expected.sample_indices_.tolist()
    assert result.prototypes["stands for"].tolist() == expected.weights_.tolist()


@pytest.mark.parametrize(("k", "score"), [(2, "max"), (4, "gain"), ("auto", "gain")])
def test_features_are_those_chosen_in_memory(k, score):
    selector = SBBRSelector(k, scoring=score).fit(X, Y)
    names = X.columns[selector.selected_].tolist()
    result = reduce(split(FRAME), "label", features=k, score=score, method="power")
    assert result.features == names
    assert positions(result) == CLIFFSampler("power").fit(X[names], Y).sample_indices_.tolist()


@pytest.mark.parametrize("target", ["size", None])
def test_a_numeric_or_absent_target_gets_the_result_in_memory(target):
    x, y = (FRAME.drop(columns=target), FRAME[target]) if target else (FRAME, None)
    result = reduce(split(FRAME), target, count=20)
    assert positions(result) == CLIFFSampler(count=20).fit(x, y).sample_indices_.tolist()
    assert result.prototypes["stands for"].sum() == (y.count() if target else len(x))


@each_method
def test_partitions_and_pieces_do_not_matter(method, monkeypatch):
    options = {"method": method, "count": 30, "features": 3, "sample_size": 150}
    whole = reduce(split(FRAME, 1), "label", **options)
    assert whole.n_sampled < 300
    monkeypatch.setattr(cluster, "_PIECE_CELLS", 900)
    ends = [(0, 1), (1, 1), (1, 420), (420, 600)]
    uneven = dd.from_map(lambda rows: FRAME.iloc[rows[0] : rows[1]], ends)
    result = reduce(uneven, "label", **options)
    pd.testing.assert_frame_equal(result.prototypes, whole.prototypes)


def test_the_seed_decides_the_sample():
    one, other = (reduce(split(FRAME), count=9, sample_size=99, random_state=n) for n in (0, 1))
    assert positions(one) != positions(other)


def test_each_row_counts_for_the_nearest_prototype_of_its_class():
    random = np.random.default_rng(0)
    x, y = random.random((3000, 2)), np.arange(3000) // 1000
    # With both ends in most rows' reach, the sample has the ranges of the whole table.
    x[::7], x[1::7] = 0, 1
    result = reduce(split(pd.DataFrame(x).assign(y=y)), "y", count=24, sample_size=300)
    kept = positions(result)
    distances = cdist(x, x[kept]) + 9 * (y[:, None] != y[kept])
    assert result.n_sampled < 400
    assert result.prototypes["stands for"].tolist() == np.bincount(distances.argmin(1)).tolist()


def test_among_very_many_prototypes_every_row_still_counts(monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT", 10)
    monkeypatch.setattr(neighbors, "CANDIDATES", 5)
    kept = reduce(split(FRAME), "label", count=150).prototypes
    assert kept.groupby("label")["stands for"].sum().to_dict() == Y.value_counts().to_dict()


def test_sorted_rows_give_as_good_a_subset_as_shuffled_ones():
    x, y = make_classification(14_000, 6, n_informative=4, n_classes=3, random_state=0)
    train = pd.DataFrame(x[:12_000]).assign(y=y[:12_000])

    def accuracy(rows):
        model = KNeighborsClassifier(1).fit(rows.iloc[:, :6].to_numpy(), rows["y"])
        return model.score(x[12_000:], y[12_000:])

    def mean_accuracy(rows):
        options = {"count": 100, "sample_size": 2000}
        results = (reduce(split(rows, 2), "y", random_state=seed, **options) for seed in range(4))
        return np.mean([accuracy(result.prototypes) for result in results])

    by_class = mean_accuracy(train.sort_values("y", kind="stable"))
    assert by_class > mean_accuracy(train) - 0.02
    assert by_class > accuracy(train[:100]) + 0.05


@each_method
def test_a_rare_class_in_the_last_partition_survives(method):
    frame = mixed(5000)
    frame.loc[4996:, "label"] = "rare"
    result = reduce(split(frame), "label", method=method, count=20, sample_size=100)
    rare = result.prototypes.query("label == 'rare'")
    assert len(rare) >= 3
    assert rare["stands for"].sum() == result.summary.loc["rare", "rows"] == 4


def test_rows_without_a_class_keep_their_place_but_take_no_part():
    frame = FRAME.assign(label=Y.mask(FRAME.index < 250)).set_axis(FRAME.index[::-1] * 2)
    result = reduce(split(frame), "label", count=12)
    expected = frame.iloc[positions(result)]
    pd.testing.assert_frame_equal(result.prototypes[list(frame)], expected, check_dtype=False)
    assert min(positions(result)) >= 250
    assert result.prototypes["stands for"].sum() == 350
    assert "took no part: 250" in str(result)


@each_method
@pytest.mark.parametrize(
    "frame",
    [
        FRAME[:1],
        FRAME.assign(label="one"),
        FRAME.assign(noise=np.nan, size=np.inf, visits=1, colour=None),
        FRAME.assign(noise=X["noise"] * 1e300, size=X["size"] * 1e-300),
        FRAME.assign(label=pd.Categorical(Y, ["top", "unused", "mid", "low"])),
        FRAME.iloc[[0] * 40 + [-1] * 10],
    ],
    ids=["one row", "one class", "useless", "huge and tiny", "empty class", "identical"],
)
def test_awkward_tables_get_the_result_in_memory(frame, method):
    expected = CLIFFSampler(method).fit(frame[list(X)], frame["label"]).sample_indices_
    result = reduce(split(frame, 2), "label", method=method)
    assert positions(result) == expected.tolist()
    assert result.prototypes["stands for"].sum() == len(frame)
    assert f"Kept {len(expected)} of {len(frame)} rows" in str(result)


def test_names_come_along_and_row_numbers_are_pointed_out():
    frame = FRAME.assign(name=[f"person {n}" for n in FRAME.index], id=FRAME.index + 100)
    assert "ID seems to be among the features: 'id'" in str(reduce(split(frame), "label"))
    result = reduce(split(frame), "label", types={"id": "text"})
    assert "ID" not in str(result)
    assert positions(result) == positions(reduce(split(FRAME), "label"))
    assert result.prototypes["name"].tolist() == [f"person {n}" for n in positions(result)]


def test_progress_rises_to_the_end():
    shares = []
    reduce(split(FRAME), "label", features=2, method="criteria", progress_callback=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < 0.1 < shares[-1] == 1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FRAME, {}, "Dask DataFrame.*CLIFFSampler"),
        (split(FRAME[:0]), {}, "no rows"),
        (split(FRAME[["label"]]), {"target": "label"}, "no numeric or categorical column"),
        (split(FRAME.assign(label=np.nan)), {"target": "label"}, "No row has a known 'label'"),
        (split(FRAME), {"target": "size", "features": 2}, "types={'size': 'categorical'}"),
        (split(FRAME), {"method": "power"}, "Name the target, or leave out method"),
        (split(FRAME), {"keep": 2}, "keep must be"),
        (split(FRAME), {"target": "label", "count": {"high": 2}}, "count names 'high'"),
        (split(FRAME), {"count": 500, "sample_size": 99}, "500 rows.*fewer with count"),
    ],
)
def test_errors_name_arguments(data, options, message, monkeypatch):
    monkeypatch.setattr(reducing, "RESULT_CELLS", 1000)
    with pytest.raises(ValueError, match=message):
        reduce(data, **options)


@pytest.mark.parametrize("lengths", [[290, 300], [290, 310]], ids=["fewer", "moved"])
def test_a_table_that_changes_between_passes_is_refused(lengths):
    by_pass = [iter([300, 300, length]) for length in lengths]
    changing = dd.from_map(lambda at: FRAME[: next(by_pass[at])], [0, 1], meta=FRAME[:0])
    with pytest.raises(ValueError, match="changed while"):
        reduce(changing)
