"""Match the target of new data to a model's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from Orange.data import Table, Variable

from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.orange.mismatches import ForeignDataError
from orangecontrib.cliff.orange.reading import Columns, is_coded_alike
from orangecontrib.cliff.schema.spelling import as_numbers, match_names, match_values
from orangecontrib.cliff.schema.wording import listed, quoted

Backmappers = tuple[list[Callable[[Any], Any]] | None, list[int]]


def backmappers(data: Table, target: Variable) -> Backmappers:
    """Return what codes predictions as the data's own target is coded, and its size."""
    new = target_like(data, target)
    if new is None and data.domain.class_vars:
        names = listed([var.name for var in data.domain.class_vars])
        raise ForeignDataError(
            f"The model predicts {quoted(target.name)}, but the data's target is {names}. "
            "Rename it with Edit Domain, or remove it with Select Columns."
        )
    if new is None or is_coded_alike(new, target) or _is_blank(data, new):
        return None, []
    if not target.is_discrete:
        if new.is_discrete:
            raise ForeignDataError(
                f"The model predicts a number, but the data's target {quoted(new.name)} is "
                "categorical. Make it numeric with Edit Domain, or remove it with Select Columns."
            )
        return None, []
    if new.is_discrete:
        places = _places(target, new)
        codes = np.where(places < 0, np.nan, places)
        return [lambda classes: codes[np.asarray(classes, dtype=np.intp)]], [len(new.values)]
    numbers = as_numbers(target.values)
    if np.isnan(numbers).any():
        raise ForeignDataError(
            f"The data's target {quoted(new.name)} is numeric, but the model's classes are "
            f"{listed(target.values)}. Make it categorical with Edit Domain, or remove it with "
            "Select Columns."
        )

    def to_numbers(classes: Any) -> Any:
        # Orange asks with a single class for its column of probabilities, which stays where it is.
        return classes if np.isscalar(classes) else numbers[classes.astype(np.intp)]

    return [to_numbers], [len(numbers)]


def target_like(data: Table, target: Variable) -> Variable | None:
    """Return the data's only target if it has the name of a model's."""
    found = data.domain.class_vars
    is_match = len(found) == 1 and match_names([target.name], [found[0].name])[0] == 0
    return found[0] if is_match else None


def classes_like(data: Table, target: Variable) -> Floats:
    """Return the data's classes as indices into a model's, or NaN where there is no reading."""
    new = target_like(data, target)
    return np.full(len(data), np.nan) if new is None else Columns(data).read(new, target).values


def lost_classes(data: Table, target: Variable, predictable: Ints) -> list[str]:
    """Return the classes that a model can predict but the data's target cannot express."""
    new = target_like(data, target)
    if new is None or not new.is_discrete or _is_blank(data, new):
        return []
    places = _places(target, new)
    return [target.values[each] for each in predictable if places[each] < 0]


def _is_blank(data: Table, new: Variable) -> bool:
    """Tell an empty column, whose type Orange's reader could only guess."""
    return not new.values if new.is_discrete else bool(np.isnan(data.Y).all())


def _places(target: Variable, new: Variable) -> Ints:
    """Return each class's place among the new target's values: its own spelling, or the first."""
    places = np.full(len(target.values), -1, dtype=np.intp)
    for place, known in enumerate(match_values(target.values, new.values)):
        if known >= 0 and (places[known] < 0 or new.values[place] == target.values[known]):
            places[known] = place
    return places
