import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.classification import KNNLearner
from Orange.data import Table
from Orange.evaluation import AUC, CA, CrossValidation
from Orange.preprocess import Continuize, PreprocessorList
from scipy.spatial.distance import cdist

from orangecontrib.cliff import CLIFF, FSS, CLIFFLearner, ProjectFastMap
from tests import naive, tables


@given(tables.generated(), st.sampled_from([1, 2, 5, 99]), st.booleans())
def test_the_majority_of_the_nearest_prototypes_wins(data, k, weigh):
    model, ranks = CLIFFLearner("power", 0.5, k, weigh)(data), naive.Ranks(data)
    gains = np.array(ranks.scores("gain"), dtype=float)
    weights = np.sqrt(gains) if weigh and gains.any() else None
    rows, kept = (
        naive.embed(data[ranks.rows], d, weights=weights) for d in (data, model.prototypes)
    )
    classes, deciders = [], []
    for squared in cdist(rows, kept, "sqeuclidean"):
        nearest = np.argsort(squared.round(12), kind="stable")[:k]
        # Counter breaks a tie by first appearance, which is by distance.
        classes.append(Counter(model.prototypes.Y[nearest]).most_common(1)[0][0])
        deciders.append(nearest[model.prototypes.Y[nearest] == classes[-1]][0])
    values, probabilities = model(data, model.ValueProbs)
    assert list(values) == classes == list(probabilities.argmax(axis=1))
    assert list(model.deciders(data)) == deciders
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_one_neighbour_ranks_better_than_its_hard_answers():
    results = CrossValidation(k=5)(Table("heart_disease"), [CLIFFLearner()])
    graded = AUC(results)[0]
    results.probabilities = results.probabilities.round()
    assert graded > AUC(results)[0] + 0.04


def test_weights_tune_out_noise_features():
    x, y = tables.arrays(300)
    data = tables.table(np.column_stack([x[:, 1], np.random.default_rng(0).random((300, 80))]), y)
    weighed, plain = CA(
        CrossValidation(k=3)(data, [CLIFFLearner(), CLIFFLearner(weigh_features=False)])
    )
    assert weighed > 0.97
    assert weighed > plain + 0.1


@pytest.mark.parametrize("step", [None, FSS(2), ProjectFastMap(), Continuize()])
def test_a_pickle_holds_the_prototypes_only(step):
    data = tables.mixed(5000)
    model = CLIFFLearner(keep=0.01, preprocessors=step)(data)
    model.instances = data
    saved = pickle.dumps(model)
    assert len(saved) < data.X.nbytes / 10
    np.testing.assert_allclose(pickle.loads(saved)(data, model.Probs), model(data, model.Probs))


def test_predicts_instances_arrays_lists_and_no_rows():
    data = tables.mixed()
    model = CLIFFLearner()(data)
    assert model(data[1]) == model(data.X[1]) == model(list(data.X[1])) == 1
    assert model(data[:0], model.Probs).shape == (0, 2)
    with pytest.raises(ValueError, match="4 features"):
        model(data.X[:, :2])


def behind(*steps):
    return KNNLearner(1, preprocessors=[PreprocessorList(steps), *KNNLearner.preprocessors])


@pytest.mark.parametrize(
    "learner",
    [
        behind(FSS(), CLIFF()),
        behind(ProjectFastMap(4), CLIFF("power")),
        CLIFFLearner(preprocessors=PreprocessorList([FSS(8), ProjectFastMap(4)])),
    ],
    ids=["FSS", "FastMap", "CLIFF kNN"],
)
def test_random_labels_score_a_half(learner):
    results = CrossValidation(k=5)(tables.random_labels(600, 200), [learner])
    assert sorted(results.row_indices) == list(range(600))
    assert CA(results)[0] == pytest.approx(0.5, abs=0.06)
