"""Save one object of every kind, with its results, as the installed release does.

Run it once for a release: ``python tests/saved/make_fixtures.py tests/saved/VERSION``.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner, Model
from Orange.classification import KNNLearner, LogisticRegressionLearner, TreeLearner
from Orange.data import ContinuousVariable, Domain, Table, table_to_frame
from Orange.preprocess import Continuize, PreprocessorList

import orangecontrib.cliff as cliff
from orangecontrib.cliff import CLIFF, FSS, SBBR, CLIFFLearner, FastMap, ProjectFastMap
from orangecontrib.cliff.estimators import (
    CaseClassifier,
    CaseRegressor,
    CLIFFClassifier,
    CLIFFSampler,
    FastMapTransformer,
    SBBRSelector,
)


def heart(is_sparse=False):
    """Return training rows and new rows, with gaps and a column that is mostly zero."""
    data = Table("heart_disease").copy()
    with data.unlocked():
        data.X[np.arange(303) % 17 > 0, 9] = 0
        data.X[::11, [0, 2]] = np.nan
    data = data.to_sparse() if is_sparse else data
    return data[:60], data[280:]


def frame(data):
    """Return a table's features as a DataFrame, with its categories as text."""
    return table_to_frame(data).iloc[:, :-1]


def ages(data):
    """Return the table with the age as its target."""
    return data.transform(Domain(data.domain.attributes[1:], data.domain["age"]))


def skewed(data):
    """Return the table with a target that is skewed enough to get factors."""
    domain = Domain(data.domain.attributes[1:], ContinuousVariable("cost"))
    return Table.from_numpy(domain, data.X[:, 1:], np.exp(data.X[:, 7] / 12))


def behind(kind, *steps):
    """Return one of Orange's learners behind our steps."""
    return kind(preprocessors=[PreprocessorList(steps), *kind.preprocessors])


def objects():
    """Return what users may have saved, by name."""
    train, sparse = heart()[0], heart(is_sparse=True)[0]
    found = {
        "scorer": SBBR(6, "gain"),
        "fss": FSS(3, 6, "gain"),
        "keep-features": cliff.KeepFeatures(["thal", "age"]),
        "cliff": CLIFF("power", 0.2, 6, 2, shares="equal"),
        "chain": PreprocessorList([FSS(5), ProjectFastMap(3, False, 2), CLIFF()]),
        "projector": FastMap(3, metric="cosine", preprocessors=FSS(6)),
        "learner": CLIFFLearner("power", 0.3, 3, False, FSS(5), 6, 2, shares="equal"),
        "model": CLIFFLearner()(train),
        "model-of-five": CLIFFLearner("power", 0.5, 5, False)(train),
        "model-sparse": CLIFFLearner(keep=0.3)(sparse),
        "model-continuized": CLIFFLearner(preprocessors=Continuize())(train),
        "knn-behind-ours": behind(KNNLearner, FSS(6), ProjectFastMap(3), CLIFF("power", 0.5))(
            train
        ),
        "tree-behind-ours": behind(TreeLearner, FSS(4), CLIFF("power", 0.5))(train),
        "logistic-behind-ours": behind(
            LogisticRegressionLearner, ProjectFastMap(3, metric="manhattan")
        )(train),
        "fastmap-own-units": FastMap(3, normalize=False)(sparse),
        "selection": CLIFF("coverage").select(train),
        "embedding": FastMap().embed(train),
        "fss-auto": FSS("auto", score="gain"),
        "cliff-counted": CLIFF("power", count={"0": 4, "1": 7}, shares="data", weighted=True),
        "model-auto": CLIFFLearner(n_neighbors="auto", count=12, shares="equal")(train),
        "knn-rescaled": behind(KNNLearner, FSS("auto"), CLIFF("coverage", rescale=True))(train),
        "table-rescaled": CLIFF("coverage", rescale=True)(train),
        "selection-weighted": CLIFF("coverage", count=8, weighted=True).select(train),
        "explanation": CLIFFLearner()(train).explain(train[:10]),
        "label-check": cliff.check_labels(train),
        "estimator-selector": SBBRSelector(4).fit(frame(train), train.Y),
        "estimator-fastmap": FastMapTransformer(3).fit(frame(train)),
        "estimator-classifier": CLIFFClassifier().fit(frame(train), train.Y),
        "estimator-sampler": CLIFFSampler(method="power", count=9).fit(frame(train), train.Y),
        "case-learner": cliff.CaseLearner(4, FSS(5)),
        "cases": cliff.CaseLearner()(train),
        "cases-sparse": cliff.CaseLearner(2)(sparse),
        "cases-continuized": cliff.CaseLearner(preprocessors=Continuize())(train),
        "cases-of-a-number": cliff.CaseLearner()(ages(train)),
        "cases-deciding": cliff.CaseLearner(
            traits=5, monotonic_cst={"age": 1}, cutoff={"1": 0.2}, validate=True
        )(train),
        "cases-of-factors": cliff.CaseLearner(validate=True)(skewed(train)),
        "estimator-cases": CaseClassifier().fit(frame(train), train.Y),
        "estimator-cases-of-a-number": CaseRegressor().fit(frame(train), train.X[:, 3]),
    }
    for metric in ("euclidean", "manhattan", "cosine"):
        found[f"fastmap-{metric}"] = FastMap(3, metric=metric)(train)
        found[f"table-{metric}"] = found[f"fastmap-{metric}"](train)
    return found


def case_results(model, new):
    """Return a case model's answers and figures, with a row for each new row."""
    new = new.transform(Domain(model.original_domain.attributes, model.domain.class_var))
    figures = [[card.matches, card.rate] for card in model.cards]
    found = [model(new), model.memberships(new), model.reasons(new), np.resize(figures, len(new))]
    if model.quality:
        found.append(np.resize([*model.quality.values()], len(new)))
    if model.description.figures.ranges:
        found.append(model.interval(new))
    return np.column_stack(found)


def results(saved):
    """Return the numbers that a saved object gives."""
    train, new = heart()
    if isinstance(saved, cliff.CaseLearner):
        # What it learns may improve, and hangs on the processor's rounding.
        return [saved.count, len(saved(train).domain.attributes)]
    if isinstance(saved, cliff.CaseModel):
        return case_results(saved, new)
    if isinstance(saved, CaseClassifier | CaseRegressor):
        return np.column_stack([saved.predict(frame(new)), saved.memberships(frame(new))])
    if isinstance(saved, Learner):
        return saved(train)(new)
    if isinstance(saved, Model):
        deciders = [saved.deciders(new)] if isinstance(saved, cliff.CLIFFModel) else []
        return np.column_stack([saved(new), saved(new, saved.Probs), *deciders])
    if isinstance(saved, Table):
        return np.vstack([saved.X, new.transform(saved.domain).X])
    if isinstance(saved, cliff.Selection):
        counts = saved.annotated.get_column("stands for")[saved.indices]
        return np.column_stack([saved.prototypes.X, saved.criteria.X, counts])
    if isinstance(saved, cliff.Embedding):
        return np.vstack([saved.annotated.metas, new.transform(saved.transformed.domain).X])
    if isinstance(saved, cliff.Explanation | cliff.LabelCheck):
        return saved.annotated.metas
    if isinstance(saved, SBBRSelector):
        return saved.get_support()
    if isinstance(saved, FastMapTransformer):
        return saved.transform(frame(new))
    if isinstance(saved, CLIFFClassifier):
        return saved.predict_proba(frame(new))
    if isinstance(saved, CLIFFSampler):
        return saved.sample_indices_
    if isinstance(saved, FastMap):
        return saved(train)(new).X
    result = saved(new if isinstance(saved, cliff.FastMapModel) else train)
    values = result.X if isinstance(result, Table) else result
    return values.toarray() if sp.issparse(values) else values


if __name__ == "__main__":
    folder = Path(sys.argv[1], "objects")
    folder.mkdir(parents=True)  # Fails if it exists, since fixtures are never made again.
    for name, each in objects().items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(each))
        numbers = np.asarray(results(each), dtype=float).round(10).tolist()
        (folder / f"{name}.json").write_text(json.dumps(numbers) + "\n", encoding="utf-8")
