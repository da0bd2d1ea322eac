"""A case model's validated score, cut-off, directions, ranges and comparables."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from scipy.special import expit
from sklearn import metrics

from orangecontrib.cliff import FSS, CaseLearner, KeepFeatures, ProjectFastMap
from orangecontrib.cliff.core.cases.validation import cross_validate, scores
from orangecontrib.cliff.core.dataset import Features, Labels, NumericTarget
from orangecontrib.cliff.core.model import Cutoff
from orangecontrib.cliff.core.work import silent
from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor
from tests import tables

pytestmark = pytest.mark.filterwarnings(
    "ignore::orangecontrib.cliff.TrainingDataWarning", "ignore::orangecontrib.cliff.NewDataWarning"
)


def loans(n=500, seed=0):
    """Return rows whose risk falls and then rises with the first column."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(n, 3)), columns=["income", "debt", "noise"])
    is_bad = rng.random(n) < expit(x.income**2 + 2 * x.debt - 2)
    return x, np.where(is_bad, "bad", "good")


def houses(n=1500, seed=0):
    """Return rows whose errors grow with their price."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(0, 1, (n, 4)), columns=["area", "view", "door", "mat"])
    price = 100 + 200 * x.area + 50 * x["view"]
    return x, (price * (1 + 0.1 * rng.normal(size=n))).to_numpy()


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    chance = rng.random(300)
    y = (rng.random(300) < chance).astype(int)
    weights = rng.uniform(0.5, 2, 300)
    found = scores(np.column_stack([1 - chance, chance]), Labels(y, 2, weights), Cutoff(1, 0.2, 0))
    peers = {
        "AUC": (metrics.roc_auc_score, chance),
        "accuracy": (metrics.accuracy_score, chance >= 0.2),
        "recall": (metrics.recall_score, chance >= 0.2),
        "precision": (metrics.precision_score, chance >= 0.2),
    }
    for key, (peer, predicted) in peers.items():
        assert found[key] == pytest.approx(peer(y, predicted, sample_weight=weights))
    assert found["flagged"] == pytest.approx(np.average(chance >= 0.2, weights=weights))
    found = scores(chance[:, None], NumericTarget(y * 1.0))
    assert found["R2"] == pytest.approx(metrics.r2_score(y, chance))
    assert found["MAE"] == pytest.approx(abs(y - chance).mean())
    assert found["baseline MAE"] == pytest.approx(abs(y - y.mean()).mean())


@pytest.mark.parametrize(("n", "folds"), [(60, 5), (25_000, 1)])
def test_no_fold_sees_a_held_row_or_its_copy(n, folds):
    x = np.repeat(np.arange(n, dtype=float), 1 + np.arange(n) % 2)[:, None]
    y = x[:, 0].astype(int) % 3
    asked = []

    def predict(seen, held, _):
        assert not set(x[seen, 0]) & set(x[held, 0])
        asked.extend(held)
        return np.eye(3)[y[held]]

    found = cross_validate(predict, Features(x, np.zeros(1, int)), Labels(y, 3), None, silent)
    assert (found["folds"], found["accuracy"]) == (folds, pytest.approx(1))
    assert found["rows"] == len(set(asked)) == pytest.approx(len(x) * folds / 5, rel=0.05)


def test_the_validated_score_is_near_that_on_new_rows_and_changes_no_prediction():
    x, y = loans()
    new, truth = loans(5000, 1)
    model = CaseClassifier(validate=True).fit(x, y)
    assert model.quality_["accuracy"] == pytest.approx(model.score(new, truth), abs=0.05)
    assert model.quality_["baseline accuracy"] == pytest.approx((y == "good").mean())
    assert "On 500 rows held out" in model.cards()
    plain = CaseClassifier().fit(x, y)
    assert plain.quality_ is None
    np.testing.assert_array_equal(plain.predict_proba(new), model.predict_proba(new))


def test_features_chosen_on_noise_are_chosen_anew_in_each_fold():
    model = CaseLearner(preprocessors=FSS(5), validate=True)(tables.random_labels(160, 300))
    assert model.quality["AUC"] < 0.62
    assert str(model).startswith("This model is no better than guessing.")


def test_a_cutoff_moves_the_decisions_and_not_the_probabilities():
    x, y = loans()
    chances = CaseClassifier().fit(x, y).predict_proba(x)
    model = CaseClassifier(cutoff={"bad": 0.17}).fit(x, y)
    np.testing.assert_array_equal(model.predict_proba(x), chances)
    np.testing.assert_array_equal(model.predict(x) == "bad", chances[:, 0] >= 0.17)
    assert CaseClassifier(cutoff={1: 0.17}).fit(x, (y == "bad") * 1.0).predict(x).tolist() == (
        (chances[:, 0] >= 0.17).tolist()
    )


def test_a_declared_class_without_rows_hinders_neither_cutoff_nor_direction():
    data = Table("iris")[50:]
    model = CaseLearner(cutoff={"Iris-virginica": 0.1}, monotonic_cst={"petal width": 1})(data)
    np.testing.assert_array_equal(model(data), 1 + (model.predict_proba(data)[:, 2] >= 0.1))
    assert 3 in model.description.mixture.used


def test_a_model_of_heavy_tailed_claims_beats_guessing_by_its_ranks():
    rng = np.random.default_rng(0)
    risk = 0.05 * np.exp(0.8 * rng.normal(size=4000))
    claims = (rng.random(4000) < risk) * rng.lognormal(7, 2.5, 4000)
    found = scores(risk[:, None] * 25_000, NumericTarget(claims))
    assert found["R2"] < 0.01
    assert found["beats guessing"]
    assert not scores(rng.permutation(risk)[:, None], NumericTarget(claims))["beats guessing"]


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
def test_a_direction_holds_for_every_row_even_against_the_data(kind, way):
    x, y = loans()
    y = y if kind is CaseClassifier else x.income**2 + 2 * x.income * np.sign(x.debt)
    grid = pd.DataFrame(np.random.default_rng(1).normal(0, 2, (50, 3)), columns=x.columns)
    grid.iloc[::5, 1] = np.nan

    def steps(model):
        predict = getattr(model, "predict_proba", model.predict)
        outputs = [predict(grid.assign(income=each)) for each in np.linspace(-4, 4, 33)]
        return way * np.diff(np.reshape(outputs, (33, 50, -1))[..., -1], axis=0)

    assert steps(kind().fit(x, y)).min() < -0.01
    obeying = steps(kind(monotonic_cst={"income": way}).fit(x, y))
    assert obeying.min() > -1e-9
    assert obeying.max() > 0.01


def test_a_direction_survives_a_dropped_feature_but_not_a_projection():
    data = Table("heart_disease")
    model = CaseLearner(preprocessors=KeepFeatures(["thal"]), monotonic_cst={"age": 1})(data)
    assert "thal" in str(model)
    with pytest.raises(ValueError, match="'age'"):
        CaseLearner(preprocessors=ProjectFastMap(2), monotonic_cst={"age": 1})(data)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("heart_disease", {"monotonic_cst": {"agee": 1}}, "'agee'.*Choose among age"),
        ("heart_disease", {"monotonic_cst": {"thal": 1}}, "has categories"),
        ("heart_disease", {"monotonic_cst": {"age": 2}}, "1, -1 or 0"),
        ("heart_disease", {"monotonic_cst": [1, 0]}, "2 directions for 13"),
        ("iris", {"monotonic_cst": {"sepal length": 1}}, "has 3 classes"),
        ("heart_disease", {"cutoff": {"ill": 0.2}}, "no class 'ill'.*0, 1"),
        ("heart_disease", {"cutoff": {"1": 17}}, "between 0 and 1"),
        ("heart_disease", {"cutoff": 0.2}, "must name one class"),
        ("iris", {"cutoff": {"Iris-setosa": 0.2}}, "needs two classes"),
        ("housing", {"cutoff": {"1": 0.2}}, "is a number"),
        ("iris", {"traits": 0}, "at least 1"),
    ],
)
def test_options_that_cannot_work_are_refused(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        CaseLearner(**options)(Table(name))


def test_ranges_hold_their_share_of_cheap_and_dear_rows_and_widen_for_blanks():
    model = CaseRegressor().fit(*houses())
    new, truth = houses(6000, 1)
    thirds = np.array_split(np.argsort(model.predict(new)), 3)
    for level in 0.5, 0.8, 0.95:
        low, high = model.interval(new, level).T
        is_held = (low <= truth) & (truth <= high)
        assert [is_held[rows].mean() for rows in thirds] == pytest.approx([level] * 3, abs=0.06)
    low, high = model.interval(new.assign(area=np.nan)).T
    assert ((low <= truth) & (truth <= high)).mean() > 0.7
    np.testing.assert_array_equal(model.interval(new.assign(mat=np.nan)), model.interval(new))
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.interval(new, 80)


def test_comparables_differ_least_in_their_adjustments():
    x, y = houses(400)
    model = CaseRegressor(1).fit(x, y)
    differences = model.adjustments(x)[:30, None] - model.adjustments(x)
    distances = abs(differences).sum(axis=2) + abs(differences.sum(axis=2))
    np.fill_diagonal(distances, np.inf)
    found = np.take_along_axis(distances, model.comparables(x[:30], x, 4), axis=1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :4], atol=1e-3)


def test_what_does_not_matter_makes_no_comparable():
    x, y = loans()
    reference = pd.DataFrame([[0, 1.5, 0.3], [0.05, 0.05, -2]], columns=x.columns)
    row = pd.DataFrame([[0, 0, 0.3]], columns=x.columns)
    assert CaseClassifier().fit(x, y).comparables(row, reference, 2).tolist() == [[1, 0]]


def test_a_row_is_not_its_own_comparable_even_in_a_file_opened_twice():
    data = Table("heart_disease")
    model = CaseLearner()(data)
    reference = Table("heart_disease").copy()
    with reference.unlocked():
        reference.Y[100:200] = np.nan
    for others in data, reference:
        found = model.comparables(data[:50], others, 3)
        assert (found != np.arange(50)[:, None]).all()
        assert np.isfinite(others.Y[found]).all()
    with pytest.raises(ValueError, match="only 2 other rows"):
        model.comparables(data[:3], data[:3], 3)
