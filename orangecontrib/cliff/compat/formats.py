"""Open what older releases saved.

Release 0.1.0 pickled its classes as they were, which counts as format 1. Release 0.2.0 wrote
format 2. Its classifiers lack the fields that leave blanks out and search by region, and the
defaults of those keep their predictions. Release 0.3.0 wrote format 3, whose models know the
training columns only by their marginals, and whose case models hold costs.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.core.dataset import Features, as_csr

#: Gives the class of a kind in `saved`.
_Classes: TypeAlias = Callable[[str], Any]

_PACKAGE = "orangecontrib.cliff"
_OLD_KEYS = {
    "_classifier": "_fitted",
    "_cards": "cards",
    "_columns": "_reader",
    "ballots": "soft_labels",
    "mixing": "projection",
    "reach": "novelty_threshold",
    "sharpness": "gamma",
}


def upgraded(kind: str, fields: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    """Return today's kind and fields for those of any format from 2 on; None for plain data."""
    fields = _renamed(fields)
    if kind in ("cost table", "trait"):
        return None, fields
    if kind == "card":
        return kind, {name: fields[name] for name in fields.keys() - {"traits", "n_features"}}
    if kind == "case mixture" and "tables" in fields:
        return kind, _mixture_of_costs(**fields)
    if kind == "columns":
        return "frame reader", _frame_reader(**fields)
    if kind == "classifier" and fields["soft_labels"] is None:
        del fields["soft_labels"]
        return "majority classifier", fields
    return {"classifier": "kernel classifier", "ballots": "soft labels"}.get(kind, kind), fields


def upgraded_state(state: dict[str, Any], version: int) -> dict[str, Any]:
    """Return today's attributes for those that a model or an estimator saved."""
    if version > 3:
        return state
    from orangecontrib.cliff.core.cases.figures import Figures
    from orangecontrib.cliff.core.explaining.marginals import fit_marginals

    state = _renamed(state)
    if cards := state.pop("cards", None):
        state["_figures"] = Figures(cards)
    if reader := state.get("_reader"):
        fields = _with_marginals(reader.fields, state.get("_marginals"))
        state["_reader"] = replace(reader, fields=fields)
        state.pop("_gaps", None)
        if hasattr(state.get("_fitted"), "predict") and "_marginals" not in state:
            # Release 0.2.0 kept nothing of the training rows but the prototypes.
            state["_marginals"] = fit_marginals(state["_fitted"].prototypes)
    elif marginals := state.get("_marginals"):
        variables = state["original_domain"].attributes
        if state["_own_prototypes"] is not None or variables == state["domain"].attributes:
            state["_fields"] = _with_marginals(list(map(_field, variables)), marginals)
    return state


def _renamed(fields: dict[str, Any]) -> dict[str, Any]:
    return {_OLD_KEYS.get(name, name): value for name, value in fields.items()}


def _mixture_of_costs(
    prototypes: Features, tables: list[dict[str, Any]], biases: Any, outcomes: Any, shares: Any
) -> dict[str, Any]:
    """Turn the costs of release 0.3.0 into points, which then are not whole."""
    from orangecontrib.cliff.core.cases.mixture import Blend
    from orangecontrib.cliff.core.cases.traits import POINT, Trait

    starts = biases / POINT
    traits = []
    for table in tables:
        costs = np.vstack([table["costs"], table["missing"]]).T / POINT
        kind = "categories" if table["is_categorical"] else "number"
        for case in np.flatnonzero(costs.any(axis=1)).tolist() or [0]:
            points = costs[case].max() - costs[case]
            starts[case] -= costs[case].max()
            # Knots between two level stretches say nothing.
            is_kept = np.ones(len(points) - 1, dtype=bool)
            if kind == "number" and len(set(points[:-1])) > 1:
                is_step = np.diff(points[:-1]) != 0
                is_kept = np.append(is_step, False) | np.append(False, is_step)
            entries = table["points"][is_kept], points[:-1][is_kept], float(points[-1])
            traits.append(Trait(table["feature"], case, False, kind, *entries))
    blend = Blend(np.array([table["importance"] for table in tables]), shares)
    return {
        "prototypes": prototypes,
        "traits": traits,
        "starts": starts,
        "outcomes": outcomes,
        "blend": blend,
    }


def _field(var: Any) -> Any:
    from orangecontrib.cliff.core.fields import Field

    return Field(var.name, tuple(getattr(var, "values", ())), var.is_time)


def _with_marginals(fields: list[Any], marginals: list[Any] | None) -> list[Any]:
    """Take the gaps and the ranges from the marginals, whose ends are nearly the extremes."""
    found = list(fields)
    for at, marginal in enumerate(marginals or ()):
        found[at] = replace(found[at], gaps=max(1 - marginal.shares.sum(), 0.001))
        if len(marginal.values) and not found[at].values:
            found[at] = replace(found[at], low=marginal.values[0], high=marginal.values[-1])
    return found


def _frame_reader(
    width: int,
    names: list[str] | None,
    categories: dict[int, list[str]],
    times: list[int],
    keys: list[str] | None = None,
    durations: list[int] | None = None,
) -> dict[str, Any]:
    from orangecontrib.cliff.core.fields import Field

    is_numbered = keys in (None, list(map(str, range(width))))
    labels = names or (keys if keys and not is_numbered else [f"x{at}" for at in range(width)])
    fields = [
        Field(
            label,
            tuple(categories.get(at, ())),
            is_time=at in times,
            is_duration=None if durations is None else at in durations,
        )
        for at, label in enumerate(labels)
    ]
    return {"fields": fields, "names": names, "keys": keys}


def translate_balance(options: dict[str, Any]) -> None:
    """Turn `balance` into `shares`, in a saved object's attributes or a widget's settings."""
    if options.pop("balance", False):
        options["shares"] = "equal"
    options.setdefault("shares", "needed")


class _OldObject:
    """Receives the attributes of a class that release 0.1.0 pickled."""


def _turning_into(
    class_of: _Classes, kind: str, fields: Callable[[dict[str, Any]], tuple[Any, ...]]
) -> type:
    """Return a stand-in for an old class that Orange's objects hold directly."""

    def set_state(instance: Any, state: dict[str, Any]) -> None:
        instance.__class__ = class_of(kind)
        class_of(kind).__init__(instance, *fields(state))

    class StandIn:
        def __new__(cls) -> Any:
            # Pickle creates an object before it reads the state, so it must change class later.
            return object.__new__(type("Opening", (class_of(kind),), {"__setstate__": set_state}))

    return StandIn


def _old_distance(class_of: _Classes, space: Any, weights: Any = None) -> Any:
    full, thin = (class_of("numbers")(**vars(each)) for each in (space.full, space.thin))
    categories = class_of("categories")(**vars(space.categories))
    if weights is None:
        weights = np.ones(len(full.columns) + len(thin.columns) + len(categories.columns))
    return class_of("plain distance")(full, thin, categories, weights, space.unit)


def _old_fastmap(class_of: _Classes, old: Any) -> Any:
    shared = _old_distance(class_of, old.space), old.metric, old.pivots
    if hasattr(old, "axes"):
        return class_of("fastmap by axes")(*shared, old.axes, old.zeros)
    values = [each for each in (old.points.dense, old.points.sparse) if each is not None]
    return class_of("fastmap by pivots")(*shared, values, old.coordinates, old.between)


def model_of_format_1(state: dict[str, Any], class_of: _Classes) -> dict[str, Any]:
    """Return the attributes of a model that release 0.1.0 saved."""
    from orangecontrib.cliff.core.knn import novelty_threshold

    state = dict(state)
    distance = _old_distance(class_of, state.pop("_space"), state["feature_weights"])
    table = state["prototypes"]
    n_values = np.array([len(getattr(var, "values", ())) for var in table.domain.attributes])
    prototypes = Features(as_csr(table.X) if sp.issparse(table.X) else table.X, n_values)
    labels = class_of("labels")(table.Y.astype(np.intp), len(table.domain.class_var.values))
    # The training rows are gone, so the distances among the prototypes stand in for theirs.
    points = distance.embed(prototypes)
    fields = prototypes, distance, labels, state["n_neighbors"], novelty_threshold(points, points)
    return {**state, "_fitted": class_of("majority classifier")(*fields)}


def register_old_modules(class_of: _Classes) -> None:
    """Let pickle find the classes of release 0.1.0, in modules that no longer exist."""
    modules: dict[str, dict[str, type]] = {
        "core.distance": {"Space": _OldObject, "Points": _OldObject},
        "core.encoding": {"Numbers": _OldObject, "Categories": _OldObject},
        "core.fastmap": {"AxisMapping": _OldObject, "PivotMapping": _OldObject},
        "_components": {
            "Placer": _turning_into(
                class_of,
                "all columns",
                lambda old: (_old_fastmap(class_of, old["mapping"]), old["variables"]),
            ),
            "Component": _turning_into(
                class_of, "one column", lambda old: (old["compute_shared"], old["index"])
            ),
        },
    }
    for name, classes in modules.items():
        module = sys.modules[f"{_PACKAGE}.{name}"] = ModuleType(f"{_PACKAGE}.{name}")
        vars(module).update(classes)
