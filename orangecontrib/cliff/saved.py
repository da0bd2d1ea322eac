"""The format of saved models and fitted variables, and how older formats open.

A pickle names the class of every object in it, so moving a class would break users' files.
Internal objects are therefore saved as plain arrays in dictionaries, each marked with its *kind*.
A pickle names only public classes and `restore`.

To move a class, correct its path in `_KINDS`. To change its fields, raise `FORMAT` and convert the
older dictionaries in `compat/formats.py`.
"""

import hashlib
import inspect
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp

from orangecontrib.cliff.compat import formats

#: `compat/formats.py` describes the older ones.
FORMAT = 4

_PACKAGE = "orangecontrib.cliff"
#: Each kind's class. The arguments of its constructor, which it keeps as attributes, are saved.
_KINDS = {
    "features": "core.dataset.Features",
    "labels": "core.dataset.Labels",
    "numbers": "core.distances.encoding.Numbers",
    "categories": "core.distances.encoding.Categories",
    "plain distance": "core.distances.plain.PlainDistance",
    "ranked numbers": "core.distances.scaling.RankedNumbers",
    "saturated numbers": "core.distances.scaling.SaturatedNumbers",
    "learned distance": "core.distances.learned.LearnedDistance",
    "soft labels": "core.knn.SoftLabels",
    "fastmap by axes": "core.projection.AxisFastMap",
    "fastmap by pivots": "core.projection.PivotFastMap",
    "kernel classifier": "core.knn.KernelClassifier",
    "majority classifier": "core.knn.MajorityClassifier",
    "case mixture": "core.cases.mixture.CaseMixture",
    "printed trait": "core.cases.traits.Trait",
    "blend": "core.cases.mixture.Blend",
    "cutoff": "core.model.Cutoff",
    "card": "core.cases.figures.Card",
    "figures": "core.cases.figures.Figures",
    "ranges": "core.cases.ranges.Ranges",
    "field": "core.fields.Field",
    "marginal": "core.explaining.marginals.Marginal",
    "all columns": "orange.computed.AllColumns",
    "frame reader": "estimators.frames.FrameReader",
    "one column": "orange.computed.OneColumn",
}
_KIND_OF = {f"{_PACKAGE}.{path}": kind for kind, path in _KINDS.items()}
_MARK = "cliff kind"


def pack(value: Any) -> Any:
    """Turn an internal object, or a list of them, into plain data. Anything else stays as it is."""
    if sp.issparse(value):
        arrays = value.data, value.indices, value.indptr
        return {_MARK: "sparse", "arrays": arrays, "shape": value.shape}
    if type(value) is list:
        return [pack(each) for each in value]
    # An object that saves itself is left to pickle, which stores it once however often it is used.
    if _kind_of(value) is None or "__reduce__" in vars(type(value)):
        return value
    return _fields(value)


def digest(value: Any) -> str:
    """Return a fingerprint of an internal object's values, which saving does not change."""
    fingerprint, pending = hashlib.sha256(), [pack(value)]
    while pending:
        part = pending.pop()
        if isinstance(part, dict | list | tuple):
            pending += part.values() if isinstance(part, dict) else part
        elif isinstance(part, str):
            fingerprint.update(part.encode())
        else:
            fingerprint.update(np.asarray(part, dtype=float).tobytes())
    return fingerprint.hexdigest()


def reduce(value: Any) -> tuple[Any, ...]:
    """Implement ``__reduce__`` for an internal object that Orange's objects hold directly."""
    return restore, (FORMAT, _fields(value))


def restore(version: int, packed: dict[str, Any]) -> Any:
    """Rebuild what `reduce` saved. Pickles name this function, so it must never move."""
    _check(version)
    return _open(packed)


def pack_state(state: dict[str, Any]) -> dict[str, Any]:
    """Implement ``__getstate__`` for a public class that holds internal objects."""
    return {**{name: pack(value) for name, value in state.items()}, "_format": FORMAT}


def unpack_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of an object that was saved in any format."""
    if "_format" not in state:
        return formats.model_of_format_1(state, _class_of)
    _check(state["_format"])
    opened = {name: _open(value) for name, value in state.items() if name != "_format"}
    return formats.upgraded_state(opened, state["_format"])


def _check(version: int) -> None:
    if version > FORMAT:
        raise ValueError(
            f"This file was saved by a newer Orange3-CLIFF, in format {version}, and this one "
            f"reads formats up to {FORMAT}. Update the add-on, then open the file again."
        )


def _kind_of(value: Any) -> str | None:
    return _KIND_OF.get(f"{type(value).__module__}.{type(value).__name__}")


@cache
def _class_of(kind: str) -> Any:
    module, name = _KINDS[kind].rsplit(".", 1)
    return getattr(import_module(f"{_PACKAGE}.{module}"), name)


@cache
def field_names(kind: str) -> tuple[str, ...]:
    """Return the names under which a kind's fields are saved."""
    return tuple(inspect.signature(_class_of(kind).__init__).parameters)[1:]


def _fields(value: Any) -> dict[str, Any]:
    kind = _kind_of(value)
    return {_MARK: kind, **{name: pack(getattr(value, name)) for name in field_names(kind)}}


def _open(packed: Any) -> Any:
    if type(packed) is list:
        return [_open(each) for each in packed]
    if not isinstance(packed, dict) or _MARK not in packed:
        return packed
    if packed[_MARK] == "sparse":
        return sp.csr_matrix(packed["arrays"], shape=packed["shape"])
    fields = {name: _open(value) for name, value in packed.items() if name != _MARK}
    kind, fields = formats.upgraded(packed[_MARK], fields)
    return fields if kind is None else _class_of(kind)(**fields)


formats.register_old_modules(_class_of)
