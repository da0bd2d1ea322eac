"""Arrays, sparse matrices and DataFrames are taken as they are."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline

from orangecontrib.cliff.estimators import (
    CLIFFClassifier,
    CLIFFSampler,
    FastMapTransformer,
    SBBRSelector,
    check_labels,
)
from orangecontrib.cliff.estimators.frames import FrameReader, as_table
from orangecontrib.cliff.schema.wording import NewDataWarning, warn

pytestmark = pytest.mark.filterwarnings(
    "error::orangecontrib.cliff.estimators.NewDataWarning", "error::FutureWarning"
)
DAY = 86_400
DATES = pd.to_datetime(["1970-01-03", None, "1970-01-02"])

#: A column, the numbers that it stands for, and its number of categories.
COLUMNS = {
    "floats": ([1.5, np.nan, 2], [1.5, np.nan, 2], 0),
    "nullable integers": (pd.array([4, None, 2], "Int8"), [4, np.nan, 2], 0),
    "objects": (pd.Series([4, pd.NA, 2.5], dtype=object), [4, np.nan, 2.5], 0),
    "decimals": ([Decimal("1.5"), None, Decimal(2)], [1.5, np.nan, 2], 0),
    "sparse": (pd.arrays.SparseArray([1, np.nan, 2]), [1, np.nan, 2], 0),
    "nothing": ([None] * 3, [np.nan] * 3, 0),
    "booleans": ([True, False, True], [1, 0, 1], 2),
    "nullable booleans": (pd.array([True, None, False]), [1, np.nan, 0], 2),
    "text": (["a10", None, "a2"], [1, np.nan, 0], 2),
    "strings": (pd.array(["b", "", "a"], "string"), [1, np.nan, 0], 2),
    "codes": (pd.Categorical([7, None, 3], [9, 7, 3]), [1, np.nan, 2], 3),
    "mixed": ([1, "a", [2]], [0, 2, 1], 3),
    "times": (DATES, [2 * DAY, np.nan, DAY], 0),
    "zoned": (DATES.tz_localize("Etc/GMT-1"), [2 * DAY - 3600, np.nan, DAY - 3600], 0),
    "dates": ([datetime.date(1970, 1, 2), None, None], [DAY, np.nan, np.nan], 0),
    "periods": (DATES.to_period("D"), [2 * DAY, np.nan, DAY], 0),
    "durations": (pd.to_timedelta([90, None, 1], "s"), [90, np.nan, 1], 0),
}


def read(table, trained=None):
    table = as_table(table)
    features, found = FrameReader.of(table if trained is None else trained).features(table, "test")
    warn(found.warning(), NewDataWarning)
    return features


@pytest.mark.parametrize("name", COLUMNS)
def test_each_type_of_column(name):
    column, numbers, n_values = COLUMNS[name]
    features = read(pd.DataFrame({name: column}))
    np.testing.assert_array_equal(features.x[:, 0], numbers)
    assert features.n_values.tolist() == [n_values]


@pytest.mark.parametrize("name", ["floats", "nullable booleans", "text", "zoned", "durations"])
def test_columns_that_arrow_holds(name):
    column, numbers, _ = COLUMNS[name]
    if pd.__version__ < "2":
        pytest.skip("Arrow's types came with pandas 2")
    pa = pytest.importorskip("pyarrow")
    frame = pa.Table.from_pandas(pd.DataFrame({name: column})).to_pandas(types_mapper=pd.ArrowDtype)
    np.testing.assert_array_equal(read(frame).x[:, 0], numbers)


def test_lists_keep_their_numbers_beside_text():
    features = read([[10, "b"], [2.5, "a"]])
    assert features.x.tolist() == [[10, 1], [2.5, 0]]
    assert features.n_values.tolist() == [0, 2]


TRAINED = pd.DataFrame(
    {"age": [1.0, 2], "colour": ["red", "blue"], "zone": ["1", "2"], "day": DATES[::2]}
)


def test_new_data_is_matched_where_only_one_reading_is_possible():
    new = pd.DataFrame(
        {"day": ["1970-01-05"], "extra": [0], "Zone": [2.0], "colour ": ["RED"], "age": ["7"]}
    )
    assert read(new, TRAINED).x.tolist() == [[7, 1, 1, 4 * DAY]]
    numbers = pd.DataFrame({"a": [1], "b": [2]})
    assert read(numbers[["b", "a"]], numbers).x.tolist() == [[1, 2]]


def test_what_cannot_be_matched_is_missing_and_named():
    with pytest.warns(NewDataWarning, match="Absent, .*'age'"):
        assert np.isnan(read(TRAINED.drop(columns="age"), TRAINED).x[:, 0]).all()
    new = TRAINED.assign(age=["old", "3"], colour=["pink", "blue"], day=["01/02/1970", None])
    with pytest.warns(NewDataWarning, match="(?s)'age', .*'old'.*'colour', .*'pink'.*'01/02/1970'"):
        x = read(new, TRAINED).x
    np.testing.assert_array_equal(x, [[np.nan, np.nan, 0, np.nan], [3, 0, 1, np.nan]])
    with pytest.raises(ValueError, match="none of the features"):
        read(TRAINED.add_prefix("other "), TRAINED)
    with pytest.raises(ValueError, match="several columns named 'age'"):
        read(TRAINED[["age", "age"]])


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    zone = random.integers(0, 4, 120)
    x = pd.DataFrame(
        {
            "noise": random.normal(size=120),
            "zone": pd.Categorical(zone),
            "day": pd.date_range("2024-01-01", periods=120),
            "visits": pd.array([None, 1, 2] * 40, "Int64"),
        },
        index=[f"p{row}" for row in range(120)],
    )
    return x, pd.Series(np.where(zone % 2, "odd", "even"), x.index, "category", "side")


def test_frames_keep_their_types_and_index(people):
    x, y = people
    sampler = CLIFFSampler(count=10)
    kept, classes = sampler.fit_resample(x, y)
    pd.testing.assert_frame_equal(kept, x.iloc[sampler.sample_indices_])
    pd.testing.assert_series_equal(classes, y.iloc[sampler.sample_indices_])
    selector = SBBRSelector(1).fit(x, y)
    pd.testing.assert_frame_equal(selector.transform(x[["day", "zone"]]), x[["zone"]])
    projected = FastMapTransformer().set_output(transform="pandas").fit_transform(x)
    assert (list(projected), list(projected.index)) == (["FM1", "FM2"], list(x.index))
    assert list(check_labels(x, y).index) == list(x.index)


def test_explanations_point_to_training_rows_by_their_index(people):
    x, y = people
    pipeline = make_pipeline(SBBRSelector(2), CLIFFClassifier()).fit(x[:80], y[:80])
    with pytest.warns(NewDataWarning, match="'day' lies beyond"):
        why = pipeline[-1].explain(pipeline[0].transform(x[80:]))
    assert list(why.index) == list(x.index[80:])
    assert list(why["prediction"]) == list(y[80:]) == list(y[why["prototype"]])
    assert (y[why["rival"]].to_numpy() != y[80:].to_numpy()).all()
    gap = why["rival distance"] ** 2 - why["distance"] ** 2
    np.testing.assert_allclose(why.filter(like="pull of").sum(axis=1), gap, atol=1e-9)
    alone = CLIFFClassifier().fit(x, ["same"] * 120).explain(x[:2])
    assert alone["rival"].isna().all()


def test_sparse_input_gives_the_dense_result_and_stays_sparse():
    random = np.random.default_rng(0)
    x = random.random((90, 12)) * (random.random((90, 12)) < 0.3)
    y, sparse = x[:, 0] > 0, sp.csc_matrix(x)
    frame = pd.DataFrame(x).astype(pd.SparseDtype(float, 0))
    assert sp.issparse(read(frame).x)
    kept, _ = CLIFFSampler("power").fit_resample(sparse, y)
    np.testing.assert_array_equal(kept.toarray(), CLIFFSampler("power").fit_resample(x, y)[0])
    np.testing.assert_array_equal(SBBRSelector(1).fit_transform(sparse, y).toarray(), x[:, :1])
    model = CLIFFClassifier().fit(x, y)
    pulls = model.explain(sparse).filter(like="pull of")
    np.testing.assert_allclose(
        pulls.sparse.to_dense(), model.explain(x).filter(like="pull of"), atol=1e-9
    )


def test_whole_numbers_are_classes_unless_they_are_many():
    x = np.random.default_rng(0).random((120, 2))
    # Each class would get its three rows, whatever the count.
    assert len(CLIFFSampler(count=5).fit(x, np.arange(120) % 10).sample_indices_) == 30
    assert len(CLIFFSampler(count=5).fit(x, np.arange(120)).sample_indices_) == 5
    numeric = CLIFFSampler(count=5, target_type="numeric")
    assert len(numeric.fit(x, np.arange(120) % 10).sample_indices_) == 5
