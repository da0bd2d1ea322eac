"""Open what older releases saved.

Release 0.1.0 pickled its classes as they were, which counts as format 1. Release 0.2.0 wrote
format 2, which differs from today's in some names. Its classifiers lack the fields that leave
blanks out and search by region, and the defaults of those keep their predictions.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

#: Gives the class of a kind in `saved`.
_Classes: TypeAlias = Callable[[str], Any]

_PACKAGE = "orangecontrib.cliff"
_OLD_KEYS = {
    "_classifier": "_fitted",
    "ballots": "soft_labels",
    "mixing": "projection",
    "reach": "novelty_threshold",
    "sharpness": "gamma",
}


def renamed(fields: dict[str, Any]) -> dict[str, Any]:
    """Give an object's fields the names that they have today."""
    return {_OLD_KEYS.get(name, name): value for name, value in fields.items()}


def upgraded(kind: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return today's kind and fields for those of any format from 2 on."""
    fields = renamed(fields)
    if kind == "classifier" and fields["soft_labels"] is None:
        del fields["soft_labels"]
        return "majority classifier", fields
    return {"classifier": "kernel classifier", "ballots": "soft labels"}.get(kind, kind), fields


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
    # Only Orange's models were saved in this format, so Orange is already loaded.
    from orangecontrib.cliff.core.knn.novelty import novelty_threshold
    from orangecontrib.cliff.orange.inputs import features_of

    state = dict(state)
    distance = _old_distance(class_of, state.pop("_space"), state["feature_weights"])
    table = state["prototypes"]
    prototypes = features_of(table)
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
