import re
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from sklearn.utils import estimator_checks

from orangecontrib.cliff import CaseLearner
from orangecontrib.cliff.core.cases import search, teacher
from orangecontrib.cliff.estimators import CaseClassifier, CaseRegressor
from tests.estimators.test_conventions import WEIGHT_CHECKS


@pytest.mark.parametrize("kind", [CaseClassifier, CaseRegressor])
@pytest.mark.filterwarnings("ignore:Skipping check check_array_api_input")
def test_check_estimator(kind, monkeypatch):
    monkeypatch.setattr(teacher, "_STEPS", 0)  # the fewest steps, since this fits a hundred times
    monkeypatch.setattr(teacher, "_ROUNDS", 1)
    monkeypatch.setattr(search, "_ROUNDS", 1)
    takes_failures = (
        "expected_failed_checks" in signature(estimator_checks.check_estimator).parameters
    )
    options = {"expected_failed_checks": WEIGHT_CHECKS} if takes_failures else {}
    estimator_checks.check_estimator(kind(), **options)


@pytest.mark.parametrize(("kind", "name"), [(CaseClassifier, "iris"), (CaseRegressor, "housing")])
def test_it_is_the_model_that_orange_gets(kind, name):
    data = Table(name)
    model, estimator = CaseLearner(5)(data), kind(5).fit(data.X, data.Y)
    np.testing.assert_array_equal(estimator.predict(data.X), model(data))
    np.testing.assert_array_equal(data.ids[estimator.case_indices_], model.cases.ids)
    np.testing.assert_array_equal(estimator.costs(data.X), model.costs(data))
    np.testing.assert_array_equal(estimator.memberships(data.X), model.memberships(data))


def test_cards_speak_of_a_frames_own_dates_categories_and_index():
    days = pd.date_range("2024-01-01", periods=300)
    frame = pd.DataFrame({"day": days, "plan": ["gold", "basic"] * 150}).rename(index="id{}".format)
    left = ((frame.day >= "2024-06-01") & (frame.plan == "basic")).rename("left")
    text = CaseClassifier().fit(frame, left).cards()
    assert "(False)" in text
    assert "row id" in text
    assert re.search(r"plan +basic: \d+ \| gold: 0", text)
    assert re.search(r"day +up to 2024-0\d-\d\d: 0 .*\| 2024-0\d-\d\d or later: ", text)
    assert "The dates and times of day are in UTC." in text
