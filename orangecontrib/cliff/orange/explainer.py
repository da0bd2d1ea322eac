"""What a model keeps of its training data in order to explain itself, and how it is asked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from Orange.data import Domain, Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.dataset import Features, relative_weights
from orangecontrib.cliff.core.explaining.counterfactuals import Changes, find_counterfactuals
from orangecontrib.cliff.core.explaining.marginals import Marginal, fit_marginals
from orangecontrib.cliff.core.explaining.reasons import find_reasons
from orangecontrib.cliff.core.model import FittedModel
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.orange.inputs import as_features, training_of
from orangecontrib.cliff.orange.lineage import ancestry
from orangecontrib.cliff.orange.matching import Match, has_features
from orangecontrib.cliff.orange.outputs import in_domain
from orangecontrib.cliff.orange.own_columns import Preprocessed, recover
from orangecontrib.cliff.schema.spelling import match_names
from orangecontrib.cliff.schema.wording import listed


class Explainer(NamedTuple):
    """A model and some rows, in the columns that explanations speak of."""

    #: The training data's columns if the model can be asked in them, or else its own features.
    variables: Sequence[Variable]
    model: FittedModel
    marginals: Sequence[Marginal]
    features: Features
    #: The columns that the rows lack, which therefore cannot change.
    absent: Sequence[str]
    #: Each class's share of the training rows, or their mean target. Old models do not know it.
    overall: Floats | None

    def rows(self, index: Ints | slice) -> Explainer:
        """Return the same for some of the rows."""
        return self._replace(features=self.features.rows(index))

    def reasons(self, progress: Progress) -> Floats:
        """Return the reasons of the rows."""
        return find_reasons(self.model, self.marginals, self.features, progress)

    def changes(self, fixed: Iterable[str], progress: Progress) -> Changes:
        """Return what turns the rows, without the named columns and what is made from them."""
        names = {*fixed, *self.absent}
        places = [
            at
            for at, var in enumerate(self.variables)
            if any(each.name in names for each in ancestry([var]))
        ]
        return find_counterfactuals(self.model, self.marginals, self.features, places, progress)

    def names_of(self, fixed: Any, data: Table) -> list[str]:
        """Return the names of columns that a user gave by name, Variable or place in the data."""
        given = fixed if isinstance(fixed, Iterable) and not isinstance(fixed, str) else [fixed]
        names = [getattr(each, "name", each) for each in given]
        wanted = [data.domain[each].name if each in data.domain else str(each) for each in names]
        wanted = list(dict.fromkeys(wanted))
        known = list(dict.fromkeys(var.name for var in ancestry(self.variables)))
        places = dict(zip(wanted, match_names(wanted, known), strict=True))
        if unknown := [name for name, at in places.items() if at < 0 and name not in data.domain]:
            raise ValueError(
                f"fixed must name columns of the data, and it has no {listed(unknown, 5, known)}."
            )
        return [known[at] for at in places.values() if at >= 0]


def summarize(
    model: Any, data: Table, prepared: Table
) -> tuple[list[Marginal], Floats, Features | None]:
    """Return what to keep of the training rows, which are given before and after preprocessors.

    These are the marginals, the share of each class or the target's mean, and the prototypes in
    the data's own columns. The last is None if the marginals are those of the model's features,
    and has no rows if `recover` can work them out.
    """
    columns, variables = data.domain.attributes, model.domain.attributes
    fitted, own, source = model._fitted, None, prepared
    if data is not prepared and columns:
        # Preprocessors may have dropped rows, so the data as it came is the better summary.
        whole = in_domain(data, Domain(columns, model.domain.class_vars), data.X)
        order = np.argsort(data.ids, kind="stable")
        places = np.searchsorted(data.ids, model.prototypes.ids, sorter=order)
        found = as_features(data.X[order[places.clip(max=len(data) - 1)]], columns)
        behind = Preprocessed(found, fitted, columns, variables)
        if np.isfinite(dense(whole.Y)).any() and behind.reproduces(found, fitted.prototypes):
            own, source = None if has_features(data, variables) else found, whole
    if own is not None and not own.storage.omits_zeros:
        is_implied = np.array_equal(recover(model.prototypes, columns).x, own.x, equal_nan=True)
        own = own.rows(np.arange(0)) if is_implied else own
    features, target, _, classes = training_of(source, lambda _: None)
    weights = relative_weights(target)
    if classes is None:
        overall = np.array([(weights / weights.sum()) @ target.y])
    else:
        overall = np.bincount(target.y, weights / weights.sum(), len(classes)).astype(float)
    return fit_marginals(features, target.weights), overall, own


def explainer_of(model: Any, data: Table) -> Explainer:
    """Return a `PrototypeModel` and some rows in the columns that its explanations speak of."""
    columns, variables = model.original_domain.attributes, model.domain.attributes
    fitted, marginals, own = model._fitted, model._marginals, model._own_prototypes
    match = Match.of_features(data, model).warned()
    features, lacking = match.features, match.mismatches
    is_old = marginals is None and columns and columns != variables
    is_implied = is_old or (own is not None and not len(own))
    prototypes = recover(model.prototypes, columns) if is_implied else own
    if prototypes is not None:
        behind = Preprocessed(prototypes, fitted, columns, variables)
        found = own_columns(data, model, features, behind)
        if found is not None and behind.reproduces(prototypes, fitted.prototypes):
            fitted, variables, features = behind, columns, found.features
        else:
            marginals = None
    marginals = marginals or fit_marginals(fitted.prototypes)
    absent = [*lacking.absent, *lacking.retyped, *lacking.transformed]
    return Explainer(variables, fitted, marginals, features, absent, model._overall)


def own_columns(data: Table, model: Any, features: Features, behind: Preprocessed) -> Match | None:
    """Match rows to the training data's columns; None if they are already preprocessed."""
    with suppress(ValueError):
        match = Match(data, behind.columns, model.domain.class_vars, model.original_domain)
        if behind.reproduces(match.features, features):
            return match
    return None
