"""One contract for every public class and for `sweep`."""

import copy
import inspect
import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

import orangecontrib.cliff
from orangecontrib.cliff import (
    CLIFF,
    FSS,
    SBBR,
    CLIFFLearner,
    FastMap,
    KeepFeatures,
    ProjectFastMap,
    sweep,
)
from orangecontrib.cliff.core.arrays import dense
from tests import tables

STEPS = [
    FSS(2),
    FSS(3, 5, "gain"),
    CLIFF(),
    CLIFF("power", 0.3),
    CLIFF("coverage", shares="equal"),
    CLIFF("coverage", count=9, shares="data"),
    FSS("auto", score="gain"),
    ProjectFastMap(3, False),
]
PROJECTORS = [FastMap(3), FastMap(metric="manhattan"), FastMap(metric="cosine", random_state=1)]
LEARNERS = [CLIFFLearner(), CLIFFLearner("criteria", n_neighbors=3, preprocessors=FSS(3))]
OBJECTS = [SBBR(), SBBR(4, "gain"), *STEPS, *PROJECTORS, *LEARNERS]
SWEEPS = [
    partial(sweep, features=(1, 2), folds=2, repeats=1),
    partial(sweep, reducer="fastmap", features=2, method="coverage", folds=2, repeats=1),
]


def each(subjects):
    def name(subject):
        return f"sweep {subject.keywords}" if isinstance(subject, partial) else repr(subject)

    return pytest.mark.parametrize("subject", subjects, ids=name)


def projects(subject):
    return isinstance(subject, FastMap | ProjectFastMap)


def covers(subject):
    return isinstance(subject, CLIFF) and subject.method == "coverage"


def apply(model, data):
    return model(data).X if projects_model(model) else model(data, model.Probs)


def projects_model(model):
    return isinstance(model, orangecontrib.cliff.FastMapModel)


def outcome(subject, data, **options):
    """Run anything to an array."""
    result = subject(data, **options)
    if isinstance(subject, FastMap | CLIFFLearner):
        return apply(result, data)
    return dense(result.X) if isinstance(result, Table) else result


@each([*OBJECTS, KeepFeatures(["x1"])])
def test_repr_pickle_and_copy_rebuild_it(subject):
    data = tables.mixed()
    expected = outcome(subject, data)
    outcome(subject, tables.mixed(30, seed=1))
    rebuilt = eval(repr(subject), vars(orangecontrib.cliff))
    for twin in subject, rebuilt, pickle.loads(pickle.dumps(subject)), copy.deepcopy(subject):
        assert repr(twin) == repr(subject)
        np.testing.assert_array_equal(outcome(twin, data), expected)


@each(OBJECTS + SWEEPS)
@pytest.mark.parametrize("name", tables.accepted())
def test_awkward_tables_work_and_are_left_alone(subject, name):
    data = tables.accepted()[name]
    before = pickle.dumps((data.X, data.Y, data.W, data.metas))
    no_angles = name in ("far from zero",) and getattr(subject, "metric", "") == "cosine"
    if no_angles:
        with pytest.raises(ValueError, match="same way"):
            subject(data)
        return
    result = outcome(subject, data)
    assert result.size
    if isinstance(subject, SBBR | FastMap | CLIFFLearner):
        assert np.isfinite(result).all()
    assert pickle.dumps((data.X, data.Y, data.W, data.metas)) == before


@each(OBJECTS + SWEEPS)
@pytest.mark.parametrize("name", tables.refused())
def test_unsuitable_tables_are_refused_with_a_cure(subject, name):
    data, cure = tables.refused()[name]
    if projects(subject) and name not in tables.REFUSED_BY_FASTMAP:
        assert len(outcome(subject, data)) == len(data)
    elif covers(subject) and name in tables.WITHOUT_CLASSES:
        assert len(outcome(subject, data)) == 9
    else:
        with pytest.raises(ValueError, match=cure):
            subject(data)


@each(OBJECTS + SWEEPS)
def test_only_tables_are_taken(subject):
    with pytest.raises(ValueError, match="Orange Table"):
        subject(np.ones((3, 3)))


@each(OBJECTS + SWEEPS)
def test_identical_rows(subject):
    if projects(subject) or subject is SWEEPS[1]:
        with pytest.raises(ValueError, match="identical"):
            subject(tables.identical_rows())
    else:
        assert outcome(subject, tables.identical_rows()).size


@each(STEPS)
@pytest.mark.parametrize("name", ["time, metas, weights", "subclass", "unknown classes", "sparse"])
def test_rows_pass_through_whole(subject, name):
    data = tables.accepted()[name]
    result = subject(data)
    rows = np.searchsorted(data.ids, result.ids)
    assert type(result) is type(data)
    assert result.is_sparse() == (data.is_sparse() and not projects(subject))
    assert (np.diff(rows) > 0).all()
    assert isinstance(subject, CLIFF) or len(result) == len(data)
    for part in ("ids", "Y", "W", "metas"):
        np.testing.assert_array_equal(getattr(result, part), getattr(data, part)[rows])
        assert not np.shares_memory(getattr(result, part), getattr(data, part))


@each(OBJECTS + SWEEPS)
@settings(max_examples=15)
@given(data=tables.generated(weights=(0, 0.1, 1)))
def test_sparse_equals_dense(subject, data):
    def attempt(table):
        try:
            return outcome(subject, table)
        except ValueError as error:
            assert any(cause in str(error) for cause in ("identical", "same way", "fewer folds"))
            return str(error)

    np.testing.assert_array_equal(attempt(tables.sparse_twin(data)), attempt(data))


@given(tables.generated(weights=(0.1, 0.7, 1.3)))
def test_row_order_does_not_matter(data):
    shuffled = data[np.random.default_rng(0).permutation(len(data))]
    for score in ("max", "gain"):
        np.testing.assert_array_equal(SBBR(score=score)(shuffled), SBBR(score=score)(data))
    assert set(CLIFF()(shuffled).ids) == set(CLIFF()(data).ids)


def bag_of_words():
    random = np.random.default_rng(0)
    cells = np.repeat(np.arange(8000), 5), random.integers(5000, size=40_000)
    return tables.table(sp.csr_matrix((np.ones(40_000), cells)), np.arange(8000) % 2)


# The other objects differ from these only in options that take no memory.
@each([SBBR(), FSS("auto", score="gain"), *STEPS[2:5], *PROJECTORS, *LEARNERS])
@pytest.mark.parametrize(
    "make", [bag_of_words, partial(tables.many_values, 8000)], ids=["sparse", "ids"]
)
def test_nothing_is_made_dense(subject, make, monkeypatch):
    # Each thread has its own scratch arrays, but each step of a fit takes the same memory.
    monkeypatch.setattr("orangecontrib.cliff.core.work.cpu_count", lambda: 2)
    monkeypatch.setattr("orangecontrib.cliff.core.distances.learned._STEPS", 1)
    data = make()
    tracemalloc.start()
    if isinstance(subject, CLIFF):
        found = subject.select(data)
        assert found.annotated.is_sparse() == found.prototypes.is_sparse() == data.is_sparse()
    else:
        outcome(subject, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Dense, these take 320 MB and more, and so do all their distances.
    assert peak < 150e6


def test_asking_for_too_much_gives_what_there_is():
    data = tables.mixed()
    assert FSS(99)(data).X.shape == (60, 4)
    assert ProjectFastMap(99)(data).X.shape == (60, 3 + 2)
    assert CLIFFLearner(n_neighbors=99)(data).n_neighbors == 9
    assert len(CLIFF("power", min_per_class=10**30)(data)) == 60


@each([*PROJECTORS, *LEARNERS, CLIFFLearner(preprocessors=ProjectFastMap(3))])
@pytest.mark.parametrize("store", [np.array, sp.csr_matrix])
@pytest.mark.parametrize("rearrange", [False, True])
def test_new_data_is_matched_by_names(subject, store, rearrange):
    model, (x, y) = subject(tables.mixed()), tables.arrays(20, seed=1)
    x[0, 0] = np.nan
    expected = apply(model, tables.table(x, y, [3]))
    # The same rows with the categories in another order, and one that was never seen.
    x[:, 0] = np.nan_to_num(3 - x[:, 0])
    variables = [
        DiscreteVariable("x0", ["new", "v2", "v1", "v0"]),
        *map(ContinuousVariable, ["x1", "x2", "x3"]),
    ]
    if rearrange:
        variables, x = (
            [ContinuousVariable("extra"), *variables[::-1]],
            np.column_stack([y, x[:, ::-1]]),
        )
    new = Table.from_numpy(Domain(variables, DiscreteVariable("y", ["c0", "c1"])), store(x), y)
    np.testing.assert_allclose(apply(model, new), expected, atol=1e-12)
    if projects(subject):
        np.testing.assert_allclose(new.transform(model.domain).X, expected, atol=1e-12)


@each(PROJECTORS + LEARNERS)
def test_new_data_far_away_or_unrelated(subject):
    model = subject(tables.mixed())
    assert np.isfinite(apply(model, tables.table([[0, 1e308, -1e308, 0]], [1], [3]))).all()
    with pytest.raises(ValueError, match="none of the features"):
        model(Table.from_numpy(None, np.ones((2, 2))))


@each([*OBJECTS, *SWEEPS, KeepFeatures(["x1"])])
def test_progress_rises_and_can_cancel(subject):
    class StopError(Exception):
        pass

    def cancel(_):
        raise StopError

    shares = []
    subject(tables.mixed(2000), progress_callback=shares.append)
    assert shares == pytest.approx(np.clip(np.maximum.accumulate(shares), 0, 1))
    with pytest.raises(StopError):
        subject(tables.mixed(), progress_callback=cancel)


BAD = {
    "bins": [1, 101, 2.5, "10", None],
    "keep": [0, 1.01, -1, np.nan, "0.1", True],
    "method": ["best", None],
    "score": ["sum"],
    "metric": ["chebyshev"],
    "k": [0, 1.5],
    "min_per_class": [0],
    "n_components": [0],
    "n_neighbors": [0],
    "count": [0, 0.15, "20", True, {}, {"a": 0}, {"a": 1.5}],
    "shares": ["balanced", True],
    "weighted": ["yes"],
    "rescale": ["yes"],
    "normalize": ["no"],
    "weigh_features": [None],
    "random_state": [-1, "a"],
    "preprocessors": ["fss", [3]],
}


@pytest.mark.parametrize("kind", [SBBR, FSS, CLIFF, FastMap, ProjectFastMap, CLIFFLearner])
def test_bad_arguments_are_refused_at_once(kind):
    for name in inspect.signature(kind).parameters:
        for value in BAD[name]:
            with pytest.raises(ValueError, match=f"^{name} must"):
                kind(**{name: value})
