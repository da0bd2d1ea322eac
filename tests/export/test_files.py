"""What is exported, what is refused, and what is left on the disk."""

import errno
import os
import pickle
import zipfile

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess import Continuize, Discretize, Impute, Normalize, SelectBestFeatures
from Orange.preprocess.score import ANOVA
from Orange.widgets.data import oweditdomain as edit
from sklearn.exceptions import NotFittedError

from orangecontrib.cliff import FSS, CaseLearner
from orangecontrib.cliff.estimators import CaseClassifier
from orangecontrib.cliff.orange.exporting import export_problem
from tests.export.models import example, fit, loans, wide, with_traits

ENDINGS = [".sql", ".xlsx", ".html"]
IRIS, HEART = Table("iris"), Table("heart_disease")[:100]


def contents(model, path, **options):
    model.export(path, **options)
    if path.suffix != ".xlsx":
        return path.read_text("utf-8")
    with zipfile.ZipFile(path) as file:
        return "".join(file.read(name).decode() for name in file.namelist() if "xl/" in name)


def test_it_holds_no_metas_and_no_unused_features(tmp_path):
    domain = IRIS.domain
    features = [*domain.attributes, ContinuousVariable("salary")]
    data = Table.from_numpy(
        Domain(features, domain.class_var, [StringVariable("patient")]),
        np.column_stack([IRIS.X, np.full(150, 987654)]),
        IRIS.Y,
        np.array([[f"Secret {n}"] for n in range(150)], dtype=object),
    )
    model = CaseLearner(3)(data)
    assert "Secret" in str(model)
    for ending in ENDINGS:
        text = contents(model, tmp_path / f"model{ending}")
        assert "training rows" in text
        assert not [word for word in ("Secret", "patient", "salary", "987654<") if word in text]


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_holds_no_rare_category_and_no_value_of_a_row(ending, tmp_path):
    model = loans()
    assert "Secret" in model._reader.fields[1].values
    before = contents(model, tmp_path / f"model{ending}")
    assert "Secret" not in before and "957" not in before
    model._fitted.prototypes.x[:, 2] += 1
    assert contents(model, tmp_path / f"model{ending}") == before


@pytest.mark.parametrize("step", [FSS(2), SelectBestFeatures(ANOVA(), k=4)])
def test_behind_a_step_that_drops_features_it_is_the_model_of_those_features(step, tmp_path):
    behind, plain = CaseLearner(3, step)(IRIS), CaseLearner(3)(step(IRIS))
    behind = pickle.loads(pickle.dumps(behind))
    for ending in ENDINGS:
        path = tmp_path / f"model{ending}"
        assert contents(behind, path) == contents(plain, path)


@pytest.mark.parametrize("step", [Normalize(), Impute(), Discretize(), Continuize()])
def test_other_steps_are_refused_wherever_they_are(step, tmp_path):
    for model, cause in [
        (CaseLearner(2, step)(HEART), "A preprocessor changed '.*\nFit the model without it"),
        (CaseLearner(2)(step(HEART)), "computed before the learner.*\n.*Save Data"),
    ]:
        with pytest.raises(ValueError, match=cause) as error:
            model.export(tmp_path / "model.sql")
        assert str(error.value) == export_problem(model)
    assert not list(tmp_path.iterdir())


def test_the_cure_for_computed_features_works(tmp_path):
    Normalize()(IRIS).save(str(tmp_path / "saved.tab"))
    assert export_problem(CaseLearner(3)(Table(str(tmp_path / "saved.tab")))) is None


@pytest.mark.parametrize(
    ("variable", "change", "is_exported"),
    [
        (ContinuousVariable("x"), edit.Rename("y"), True),
        (ContinuousVariable("x"), edit.AsCategorical(), True),
        (DiscreteVariable("x", ("10", "20")), edit.AsContinuous(), True),
        (DiscreteVariable("x", ("a", "b")), edit.CategoriesMapping([("b", "b"), ("a", "a")]), True),
        (
            DiscreteVariable("x", ("a", "b")),
            edit.CategoriesMapping([("a", "c"), ("b", "b")]),
            False,
        ),
    ],
)
def test_edit_domain_may_change_anything_but_values(variable, change, is_exported):
    y, target = np.arange(40.0) % 2, DiscreteVariable("class", ("no", "yes"))
    data = Table.from_numpy(Domain([variable], target), y[:, None], y)
    edited = Domain([edit.apply_transform(variable, data, [change])], target)
    model = CaseLearner(2, lambda data: data.transform(edited))(data)
    assert (export_problem(model) is None) == is_exported


def test_rows_that_were_transformed_are_refused(tmp_path):
    model = example("heart_disease").model
    with pytest.raises(ValueError, match=r"rows have '.*transformed"):
        model.export(tmp_path / "model.xlsx", rows=Normalize()(HEART))


def test_nameless_columns_go_by_position(tmp_path):
    model = with_traits(fit(CaseClassifier(3), IRIS.X, IRIS.Y), 3)
    assert 't."x3"' in contents(model, tmp_path / "model.SQL")
    assert contents(model, tmp_path / "model.xlsx", rows=IRIS.X[:1]).count("<v>5.1</v>") == 1


def test_what_a_query_cannot_do_is_refused(tmp_path):
    case, path = example("130 cases"), tmp_path / "model.sql"
    frame = case.frame.set_axis(["age", "Age", "é"], axis=1)
    twins = with_traits(fit(CaseClassifier(2), frame, [0, 1, 0, 1]), 2, n_features=1)
    with pytest.raises(ValueError, match=r"only in case.* Rename 'age'"):
        twins.export(path)
    with pytest.raises(ValueError, match=r"at most 800 features.*workbook"):
        wide(801, 1).model.export(path)
    for table in "", "sales.", None:
        with pytest.raises(ValueError, match="table must be a name"):
            case.model.export(path, table)
    with pytest.raises(ValueError, match="one of 'standard', 'mysql', 'spark', not 'oracle'"):
        case.model.export(path, dialect="oracle")
    with pytest.raises(NotFittedError):
        CaseClassifier().export(path)
    assert not list(tmp_path.iterdir())


def test_a_bad_path_is_named(tmp_path):
    model = example("heart_disease").model
    with pytest.raises(ValueError, match=r"end in \.sql, \.xlsx or \.html: 'model\.csv'"):
        model.export(tmp_path / "model.csv")
    with pytest.raises(FileNotFoundError, match=r"absent.*model\.sql"):
        model.export(tmp_path / "absent" / "model.sql")


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_leaves_the_older_file(ending, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left")

    (path := tmp_path / f"model{ending}").write_text("older")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space left"):
        example("heart_disease").model.export(str(path))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["older"]
