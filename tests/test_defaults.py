"""Ordinary tables at the default settings: right rates, honest warnings, and no leaks."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.preprocess import Normalize
from scipy.special import expit

from orangecontrib.cliff import CaseLearner, CLIFFLearner, FastMap, NewDataWarning, mismatch
from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor, CLIFFClassifier
from orangecontrib.cliff.orange.inputs import notices_of
from tests import tables

pytestmark = pytest.mark.filterwarnings("ignore::orangecontrib.cliff.TrainingDataWarning")
each_learner = pytest.mark.parametrize("learner", [CaseLearner(), CLIFFLearner()], ids=repr)
SHAPES = "products", "few products", "skewed visits", "grid", "partly copied", "one row often"


def repeated(shape, random):
    """Return rows that repeat in some way, and each row's chance of the rare outcome."""
    n_rows = 2500
    base = random.normal(size=(n_rows, 3)).round(2)
    rows = {
        "products": random.integers(0, 100, n_rows),
        "few products": random.integers(0, 12, n_rows),
        "skewed visits": random.zipf(1.5, n_rows) % 300,
        "grid": np.arange(n_rows),
        "partly copied": np.arange(n_rows) % 1700,
        "one row often": np.where(np.arange(n_rows) % 2, 0, np.arange(n_rows)),
    }[shape]
    x = base[rows].round() if shape == "grid" else base[rows]
    return x, expit(-2.2 + x[:, 0])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("estimator", [CaseClassifier, CLIFFClassifier])
def test_the_mean_probability_is_the_rate(estimator, shape):
    random = np.random.default_rng(SHAPES.index(shape))
    x, chances = repeated(shape, random)
    y = random.random(len(x)) < chances
    found = estimator().fit(x, y).predict_proba(x)[:, 1]
    assert found.mean() == pytest.approx(y.mean(), rel=0.15)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_predictions_add_up_to_the_total(shape):
    random = np.random.default_rng(SHAPES.index(shape))
    x, chances = repeated(shape, random)
    y = (random.random(len(x)) < chances) * random.lognormal(7, 0.5, len(x))
    assert CaseRegressor().fit(x, y).predict(x).sum() == pytest.approx(y.sum(), rel=0.3)


def test_only_a_lone_code_that_nothing_predicts_is_left_out():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(1000, 2)), random.lognormal(3, 0.5, 1000)
    features, is_large, some = Features(x, np.zeros(2, int)), x[:, 0] > 1.9, np.arange(1000) < 20
    for code in 999999, -9999, 88888, 99999.99, 1e12:
        np.testing.assert_array_equal(is_code(features, np.where(some, code, y)), some)
    for real in (
        np.where(is_large, 50_000 + 5000 * x[:, 1], y),
        np.where(is_large, 999999, y),
        np.where(some, 50_000 + 5000 * x[:, 1], y),
        np.where(some, 25_000, y),
        random.lognormal(0, 4, 1000),
    ):
        assert not is_code(features, real).any()


@each_learner
@pytest.mark.parametrize("steps", [None, Normalize()], ids=["raw", "normalized"])
def test_other_units_get_a_warning_with_both_ranges(learner, steps):
    iris = Table("iris")
    model = pickle.loads(pickle.dumps(type(learner)(preprocessors=steps)(iris)))
    new = tables.replaced(iris, iris.X * [1, 1, 10, 10])
    expected = r"'petal \w+' lies beyond .* from 10? to (69|25), and in training it ran from "
    with pytest.warns(NewDataWarning, match=expected + r"(1 to 6.9|0.1 to 2.5)"):
        model(new)
    assert not mismatch(iris, model)
    assert not mismatch(iris.transform(model.domain), model)


def test_fastmap_and_the_estimators_warn_of_other_units_too():
    iris = Table("iris")
    assert "from 1 to 6.9" in mismatch(tables.replaced(iris, iris.X * 10), FastMap()(iris))
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200)})
    model = CaseRegressor().fit(days[:100], np.arange(100.0))
    with pytest.warns(NewDataWarning, match="2020-04-10 to 2020-07-18, .* 2020-01-01 to 2020-04"):
        model.predict(days[100:])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(days[20:130])


def notices(frame, y):
    target = DiscreteVariable("y", ("no", "yes")) if y.dtype == bool else ContinuousVariable("y")
    domain = Domain(list(map(ContinuousVariable, frame)), target)
    return notices_of(Table.from_numpy(domain, frame.to_numpy(float), y * 1.0))


def test_a_feature_that_gives_the_target_away_is_named():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1000, 2)), columns=["a", "b"])
    left, amounts = random.random(1000) < expit(frame.a.values - 2), random.lognormal(size=1000)
    most = left & (random.random(1000) < 0.7)
    assert not any(notices(frame, left))
    for leak in left, np.where(left, amounts, np.nan), np.where(most, amounts, 0):
        assert "read off 'late'." in notices(frame.assign(late=leak), left).leaks
    assert "read off 'late'." in notices(frame.assign(late=1.2 * amounts), amounts).leaks


def test_a_numeric_code_is_named_but_no_amount():
    random = np.random.default_rng(0)
    code = random.integers(0, 40, 1500)
    y = random.normal(size=40)[code] + random.normal(0, 0.5, 1500)
    frame = pd.DataFrame({"a": random.normal(size=1500)})
    assert "'branch'" in notices(frame.assign(branch=7000 + 3 * code), y).codes
    assert "'branch'" in notices(frame.assign(branch=code), y > 0).codes
    assert "'Zip_Code'" in notices(frame.assign(Zip_Code=code), frame.a.values).codes
    for curve in code / 10, np.sin(code / 4), 3.0 * (code > 20):
        assert not notices(frame.assign(age=code), curve + random.normal(0, 0.5, 1500)).codes


@pytest.mark.parametrize("name", ["iris", "zoo", "titanic", "housing", "heart_disease"])
def test_clean_tables_get_no_notice(name):
    assert not any(notices_of(Table(name)))


@each_learner
def test_a_pickle_has_the_metas_of_its_own_rows_only(learner):
    x = np.random.default_rng(0).normal(size=(300, 1))
    ids = DiscreteVariable("id", [f"ID{at}x" for at in range(300)])
    domain = Domain([ContinuousVariable("x")], DiscreteVariable("ill", ["no", "yes"]), [ids])
    data = Table.from_numpy(domain, x, (x[:, 0] > 0) * 1.0, np.arange(300.0)[:, None])
    model = learner(data)
    saved, own = pickle.dumps(model), [str(row["id"]) for row in model.prototypes]
    assert set(re.findall(r"ID\d+x", saved.decode("latin-1"))) == set(own)
    opened = pickle.loads(saved)
    assert [str(row["id"]) for row in opened.prototypes] == own
    np.testing.assert_array_equal(opened(data), model(data))


def test_no_card_or_export_names_a_rare_category(tmp_path):
    random, who = np.random.default_rng(0), np.minimum(np.arange(600) // 4, 140)
    frame = pd.DataFrame({"visit": random.normal(size=600), "email": [f"u{at}@x" for at in who]})
    with pytest.warns(UserWarning, match="ID seems to be among the features: 'email'"):
        model = CaseClassifier().fit(frame, (random.random(141) < 0.3)[who])
    texts = [model.cards()]
    for ending in "html", "sql":
        model.export(tmp_path / f"model.{ending}")
        texts.append((tmp_path / f"model.{ending}").read_text(encoding="utf-8"))
    assert set(re.findall(r"u\d+@x", "".join(texts))) <= {"u140@x"}
