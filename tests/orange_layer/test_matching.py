"""New data that was saved a little differently gives the same answer, or says why not."""

import pickle
import re

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.classification import KNNLearner, TreeLearner
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)
from Orange.evaluation import CrossValidation
from Orange.preprocess import Continuize, Discretize, Impute, Normalize
from Orange.preprocess.transformation import Identity
from Orange.projection import PCA

from orangecontrib.cliff import (
    CLIFF,
    FSS,
    CLIFFLearner,
    FastMap,
    NewDataWarning,
    ProjectFastMap,
    match_data,
    mismatch,
)
from orangecontrib.cliff.core.arrays import dense
from orangecontrib.cliff.orange.matching import Match
from orangecontrib.cliff.schema.wording import quietly

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABEL = DiscreteVariable("label", ("no", "yes"))
COLUMNS = {
    "größe": ContinuousVariable("größe"),
    "colour": DiscreteVariable("colour", ("red", "grün", "blue")),
    "code": DiscreteVariable("code", ("10", "20", "30")),
    "count": ContinuousVariable("count"),
}
_rng = np.random.default_rng(0)
X = np.column_stack([_rng.normal(size=90), *_rng.integers(0, 3, (3, 90))])
Y = (X.sum(axis=1) > 3).astype(float)


def table(sparse=False, label=LABEL, y=Y, **changes):
    """Return the data, with some columns as (variable, values) or left out as None."""
    columns = {name: (var, X[:, at]) for at, (name, var) in enumerate(COLUMNS.items())}
    columns = [each for each in {**columns, **changes}.values() if each is not None]
    features = [each for each in columns if not each[0].is_string]
    texts = [each for each in columns if each[0].is_string]
    domain = Domain([var for var, _ in features], label, [var for var, _ in texts])
    x = np.column_stack([values for _, values in features]).astype(float)
    metas = np.array([values for _, values in texts], dtype=object).reshape(-1, len(x)).T
    return Table.from_numpy(domain, sp.csr_matrix(x) if sparse else x, y if label else None, metas)


def blanked(name, rows=slice(None)):
    values = X[:, list(COLUMNS).index(name)].copy()
    values[rows] = np.nan
    return {name: (COLUMNS[name].copy(), values)}


def said(call, *arguments):
    """Return a call's result and its only warning."""
    with pytest.warns(NewDataWarning) as caught:
        result = call(*arguments)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    return result, str(caught[0].message)


def features_like(data, variables):
    return Match(data, variables).warned().features


def knn(*preprocessors):
    def fit(data):
        model = CLIFFLearner(keep=0.5, preprocessors=preprocessors)(data)
        return lambda new: model.explain(new).distances

    return fit


def converting(step):
    def fit(data):
        domain = step(data).domain
        return lambda new: dense(new.transform(domain).X)

    return fit


def projecting(data):
    model = FastMap(3)(data)
    return lambda new: model(new).X


SUBJECTS = {
    "kNN": knn(),
    "kNN behind FSS": knn(FSS(4)),
    "kNN behind FastMap": knn(ProjectFastMap(3)),
    "kNN behind Orange's": knn(Impute(), Continuize(), Normalize()),
    "FastMap": projecting,
    "transform to FastMap": converting(ProjectFastMap(3)),
    "transform to rescaled": converting(CLIFF("coverage", rescale=True)),
}
ONE_READING = {
    "name": {"größe": (ContinuousVariable(" GRO\u0308SSE"), X[:, 0])},
    "values": {"colour": (DiscreteVariable("Colour", ("BLUE ", "gru\u0308n", "Red")), 2 - X[:, 1])},
    "codes as numbers": {"code": (ContinuousVariable("code"), 10 + 10 * X[:, 2])},
    "codes with decimals": {"code": (DiscreteVariable("code", ("10.0", "20.0", "30.0")), X[:, 2])},
    "numbers as codes": {"count": (DiscreteVariable("count", ("2", "1", "0")), 2 - X[:, 3])},
    "numbers as text": {"count": (StringVariable("count"), [f"{n:g}" for n in X[:, 3]])},
    "an unused category": {"code": (DiscreteVariable("code", ("10", "20", "30", "40")), X[:, 2])},
    "a rival to an exact name": {"extra": (ContinuousVariable("COUNT"), -X[:, 3])},
}
#: The change, the data that it equals, and what the warning says.
NO_READING = {
    "absent": ({"count": None}, blanked("count"), "Absent.*'count'"),
    "misspelt": (
        {"count": (ContinuousVariable("counts"), X[:, 3])},
        blanked("count"),
        r"'count' \(nearest: 'counts'\)",
    ),
    "two readings": (
        {"count": (ContinuousVariable("Count"), X[:, 3]), "b": (ContinuousVariable("COUNT"), Y)},
        blanked("count"),
        "Absent.*'count'",
    ),
    "unseen value": (
        {"colour": (DiscreteVariable("colour", ("red", "grün", "bleu")), X[:, 1])},
        blanked("colour", X[:, 1] == 2),
        r"'colour'.*'bleu' \(nearest: 'blue'\)",
    ),
    "unseen code": (
        {"code": (ContinuousVariable("code"), np.array([10, 20, 45])[X[:, 2].astype(int)])},
        blanked("code", X[:, 2] == 2),
        "'code'.*'45'",
    ),
    "not a number": (
        {"count": (DiscreteVariable("count", ("0", "1", "2,5")), X[:, 3])},
        blanked("count", X[:, 3] == 2),
        "Not numbers in 'count'.*'2,5'",
    ),
    "a time": ({"count": (TimeVariable("count"), X[:, 3])}, blanked("count"), "A time.*'count'"),
}


@pytest.fixture(scope="module", params=SUBJECTS)
def apply(request):
    return SUBJECTS[request.param](table())


@pytest.mark.parametrize("sparse", [False, True])
def test_the_only_reading_is_taken_without_a_word(apply, sparse):
    expected = apply(table())
    for name, change in ONE_READING.items():
        np.testing.assert_allclose(apply(table(sparse, **change)), expected, 0, 1e-6, err_msg=name)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_rest_counts_as_missing_with_one_warning(apply, sparse):
    for name, (change, same, words) in NO_READING.items():
        found, text = said(apply, table(sparse, **change))
        with quietly():
            np.testing.assert_allclose(found, apply(table(**same)), 0, 1e-6, err_msg=name)
        assert re.search(f"(?s){words}.*Edit Domain", text)


FITS = [CLIFFLearner(), CLIFFLearner(preprocessors=[Impute(), Normalize()]), FastMap()]


@pytest.mark.parametrize("fit", FITS)
def test_a_blank_column_is_named(fit):
    train, blank = table(), table(**blanked("count"))
    same_domain = Table.from_numpy(train.domain, blank.X, Y)
    as_text = table(count=(StringVariable("count"), [""] * 90))
    model = fit(train)
    for new in blank, same_domain, same_domain[:5], table(True, **blanked("count")), as_text:
        assert "Blank in every row: 'count'." in said(model, new)[1]
    assert "'count'" in said(pickle.loads(pickle.dumps(model)), blank)[1]
    assert mismatch(blank[:1], model) == ""
    assert mismatch(Table.concatenate([same_domain] * 2 + [train[:1]]), model) == ""


@pytest.mark.parametrize("fit", FITS[::2])
def test_a_column_that_was_blank_in_training_may_be_blank(fit):
    blank = table(**blanked("count"))
    assert mismatch(blank, fit(blank)) == ""


def test_folds_of_a_mostly_blank_column_get_no_warning():
    results = CrossValidation(k=10)(table(**blanked("count", slice(5, None))), [CLIFFLearner()])
    assert results.failed == [False]


def test_booleans_match_zeros_and_ones():
    flag, number = DiscreteVariable("flag", ("True", "False")), ContinuousVariable("flag")
    np.testing.assert_array_equal(features_like(table(flag=(number, Y)), [flag]).x[:, 0], 1 - Y)
    np.testing.assert_array_equal(features_like(table(flag=(flag, Y)), [number]).x[:, 0], 1 - Y)


def test_sparse_data_stays_sparse():
    change = {name: each for one in list(ONE_READING.values())[:3] for name, each in one.items()}
    found = features_like(table(True, **change), list(COLUMNS.values())).x
    assert sp.issparse(found)
    np.testing.assert_array_equal(found.toarray(), X)


def test_times_that_were_read_as_text():
    days = StringVariable("day"), ["1970-01-02", "", "soon"] * 30
    found, text = said(features_like, table(day=days), [TimeVariable("day")])
    np.testing.assert_array_equal(found.x[:3, 0], [86400, np.nan, np.nan])
    assert "Not times in 'day', counted as missing: 'soon'." in text


def test_a_column_that_fss_dropped_still_claims_its_name():
    noise = ContinuousVariable("COUNT"), np.zeros(90)
    model = CLIFFLearner(preprocessors=[FSS(4)])(table(extra=noise))
    assert "Absent, and counted as missing: 'count'" in mismatch(
        table(count=None, extra=noise), model
    )
    assert mismatch(table(), model) == ""


def test_one_warning_speaks_for_all_parts_that_orange_converts():
    domain = ProjectFastMap()(table()).domain
    late = np.arange(90) == 89
    colour = DiscreteVariable("colour", (*COLUMNS["colour"].values, "pink")), np.where(late, 3, 0)
    rows = np.append(np.arange(11_000) % 89, 89)
    for _ in range(2):
        text = said(table(count=None, colour=colour)[rows].transform, domain)[1]
        assert "'count'" in text
        assert "'pink'" in text
    assert "'pink'" in said(table(colour=colour)[rows].transform, domain)[1]


def test_mismatch_is_the_warning_without_warning():
    new = table(count=None)
    for model in CLIFFLearner(preprocessors=[ProjectFastMap()])(table()), FastMap()(table()):
        assert mismatch(new, model) == said(model, new)[1]
        assert mismatch(table(), model) == ""
        assert "none of the features" in mismatch(Table("zoo"), model)


def pca(data):
    return PCA(n_components=2)(data)(data)


@pytest.mark.parametrize("steps", [[Impute()], [Continuize(), Impute()], [pca, Impute()]])
def test_an_unrelated_table_is_refused_behind_any_step(steps):
    new = Table.from_numpy(None, np.ones((3, 2)))
    for fit in CLIFFLearner(preprocessors=steps), FastMap(preprocessors=steps):
        with pytest.raises(ValueError, match=r"(?s)none of the features.*größe.*Edit Domain"):
            fit(table())(new)


def test_an_unrelated_table_is_refused_for_its_features_before_its_target():
    with pytest.raises(ValueError, match="none of the features"):
        CLIFFLearner()(table())(Table("zoo"))


def test_zeros_and_ones_that_were_read_as_categories():
    for values, expected in (("0", "1"), Y), (("1", "0"), 1 - Y):
        new = table(True, count=(DiscreteVariable("count", values), Y))
        np.testing.assert_array_equal(
            features_like(new, [COLUMNS["count"]]).x.toarray().T[0], expected
        )


def test_a_variable_that_hides_its_inputs_is_tried():
    def double(data):
        return 2 * data.transform(Domain([COLUMNS["count"]])).X[:, 0]

    variables = [ContinuousVariable("double", compute_value=double)]
    np.testing.assert_array_equal(features_like(table(), variables).x[:, 0], 2 * X[:, 3])
    with pytest.raises(ValueError, match="none of the features"):
        features_like(Table("zoo"), variables)
    assert "'double'" in said(features_like, table(count=None), [*variables, COLUMNS["code"]])[1]


@pytest.mark.parametrize("step", [ProjectFastMap(), CLIFF(rescale=True)])
def test_transforming_an_unrelated_table_gives_missing_values(step):
    domain, zoo = step(table()).domain, Table("zoo")
    assert np.isnan(zoo.transform(domain).X).all()
    assert np.isnan(domain.attributes[0].compute_value(zoo[0]))


def test_columns_that_went_through_another_step_are_told_so():
    first, second = table()[:45], table()[45:]
    pairs = [
        (Normalize()(first), Normalize()(second)),
        (first, Normalize()(second)),
        (first, Discretize()(second)),
    ]
    for train, new in pairs:
        text = said(CLIFFLearner()(train), new)[1]
        assert "'größe', 'count' went through another Normalize" in text
        assert "Edit Domain" not in text

    mapped = ProjectFastMap()(second)
    reloaded = Table.from_numpy(Domain([ContinuousVariable("FM1")]), mapped.X[:, :1])
    for train, new in (ProjectFastMap()(first), mapped), (ProjectFastMap()(first), reloaded):
        with pytest.raises(ValueError, match=r"(?s)none of the.*another Normalize, Fast") as error:
            CLIFFLearner()(train)(new)
        assert "Edit Domain" not in str(error.value)


def test_columns_that_were_imputed_apart_keep_their_meaning():
    train, new = Impute()(table()[:45]), Impute()(table()[45:])
    np.testing.assert_array_equal(features_like(new, train.domain.attributes).x, X[45:])


def test_the_cure_works_in_either_table():
    from Orange.widgets.data import oweditdomain as edit

    wrong = table(count=(DiscreteVariable("n", ("0", "1", "2")), X[:, 3]))
    number = edit.apply_transform(wrong.domain["n"], wrong, [edit.AsContinuous()])
    renamed = number.copy(compute_value=Identity(number), name="count")
    mended = wrong.transform(Domain([*wrong.domain.attributes[:3], renamed], LABEL))
    np.testing.assert_array_equal(features_like(mended, table().domain.attributes).x, X)
    for new in table(), wrong:
        np.testing.assert_array_equal(features_like(new, mended.domain.attributes).x, X)


@pytest.mark.parametrize("step", [ProjectFastMap(3), CLIFF("coverage", 0.5, rescale=True)])
def test_oranges_models_behind_computed_features(step):
    new = table(**ONE_READING["name"])
    fitted_to_output = KNNLearner()(step(table()))
    np.testing.assert_array_equal(fitted_to_output(new), fitted_to_output(table()))
    # Here Orange drops the column before the step sees it, so only a warning is possible.
    behind = pickle.loads(pickle.dumps(KNNLearner(preprocessors=[step])(table())))
    assert "No values arrived for 'größe'" in said(behind, new)[1]
    np.testing.assert_array_equal(behind(match_data(new, behind)), behind(table()))


def test_match_data_prepares_data_for_any_model():
    model = TreeLearner(preprocessors=[FSS(1)])(table())
    used = model.domain.attributes[0].name
    for change in ONE_READING.values():
        np.testing.assert_array_equal(match_data(table(**change), model).X, X)
    unused = next(name for name in COLUMNS if name != used)
    np.testing.assert_array_equal(model(match_data(table(**{unused: None}), model)), model(table()))


def test_predictions_are_coded_as_the_new_target_is():
    model = CLIFFLearner()(table())
    classes, probabilities = model(table(), model.ValueProbs)
    new = table(label=DiscreteVariable("Label ", ("YES", "No")), y=1 - Y)
    found = model(new, model.ValueProbs)
    np.testing.assert_array_equal(found[0], 1 - classes)
    np.testing.assert_allclose(found[1], probabilities[:, ::-1])
    np.testing.assert_array_equal(model.data_to_model_domain(new).Y, Y)
    np.testing.assert_array_equal(FastMap()(table())(new).Y, Y)
    for blank in ContinuousVariable("label"), DiscreteVariable("label"):
        np.testing.assert_array_equal(model(table(label=blank, y=Y * np.nan)), classes)


def test_a_target_of_codes_that_was_read_as_numbers():
    train = table(label=DiscreteVariable("label", ("3", "7")))
    model = CLIFFLearner()(train)
    found = model(table(label=ContinuousVariable("label"), y=3 + 4 * Y), model.ValueProbs)
    np.testing.assert_array_equal(found[0], 3 + 4 * model(train))
    np.testing.assert_allclose(found[1], model(train, model.Probs))


def test_a_target_without_a_reading():
    model = CLIFFLearner()(table())
    text = said(model, table(label=DiscreteVariable("label", ("no", "yes."))))[1]
    assert "'yes.' (nearest: 'yes')" in text
    assert "lacks the classes 'yes'" in text
    with pytest.raises(ValueError, match=r"predicts 'label'.*'outcome'.*Edit Domain"):
        model(table(label=DiscreteVariable("outcome", LABEL.values)))
    with pytest.raises(ValueError, match=r"is numeric.*Edit Domain"):
        model(table(label=ContinuousVariable("label")))
