"""The Inspector's background work: its findings, and its outputs for the user's choices."""

from typing import Any, NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.cliff import CLIFFModel
from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Ints, dense, slices
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.corrections import corrected, decided_classes
from orangecontrib.cliff.orange.outputs import in_domain, unique_names, with_metas
from orangecontrib.cliff.widgets.shared.background import Job
from orangecontrib.cliff.widgets.views.findings import Checked, Findings, Predicted
from orangecontrib.cliff.widgets.views.marked_rows import Marked, mark, unpack
from orangecontrib.cliff.widgets.views.wording import MAX_NAMED, reason_texts

#: A row's reasons take CLIFF kNN as long as hundreds of predictions.
MAX_REASONED = 1000


class Inspection(NamedTuple):
    """What was found, and the outputs."""

    findings: Findings
    #: Which rows of the data are selected.
    chosen: Ints
    marked: Marked
    #: The decisions, and the data with them applied.
    decisions: dict[int, str] | None = None
    corrected: Table | None = None
    #: Each row's strongest reasons as text, and whether too many are selected for all to have them.
    reasons: Any = None
    lacks_reasons: bool = False


def inspect(
    find: Job,
    selection: bytes | None,
    selected_keys: bytes | None,
    target_class: str,
    decisions: dict[int, str],
    last: Inspection | None,
    progress: Progress,
) -> Inspection:
    """Make the outputs, with as much as still holds of the last inspection of the same inputs."""
    found = find(stage(progress, 0, 0.8)) if last is None else last.findings
    chosen = unpack(selection, len(found.data))
    if selected_keys is not None:
        chosen = np.isin(found.keys, np.frombuffer(selected_keys, "<u8")).astype(np.uint8)
        chosen = chosen if chosen.any() or not selected_keys else None
    if chosen is None:
        # Until the user chooses, the most doubtful row is explained.
        chosen = np.zeros(len(found.data), dtype=np.uint8)
        chosen[found.rows[found.order[0]]] = 1
    if isinstance(found, Checked):
        # These are cached, so the window need not wait for them when they are sent.
        _ = found.check.suspects, found.check.clean
        if last is not None and last.decisions == decisions:
            table = last.corrected
        else:
            table = corrected(found.data, decided_classes(found.keys, decisions, found.target))
        return Inspection(found, chosen, mark(found.annotated, chosen), decisions, table)

    assert isinstance(found, Predicted)
    table, is_slow = found.annotated, isinstance(found.model, CLIFFModel)
    if found.target.is_discrete:
        at = found.class_index(target_class)
        variable = ContinuousVariable(f"P({found.target.values[at]})", 3)
        table = with_metas(table, {variable: found.prediction.probabilities[:, at]})
    rows = np.flatnonzero(chosen)[:MAX_REASONED] if is_slow else found.rows
    report = stage(progress, 0.8 * (last is None), 1)
    reasons = _top_reasons(found, rows, report) if is_slow or last is None else last.reasons
    marked = mark(_with_reasons(table, reasons), chosen)
    lacks_reasons = int(np.count_nonzero(chosen)) > len(rows)
    return Inspection(found, chosen, marked, reasons=reasons, lacks_reasons=lacks_reasons)


def _top_reasons(found: Predicted, rows: Ints, progress: Progress) -> Any:
    """Return the strongest reasons of some rows as text, with empty texts for all other rows."""
    texts = np.full((len(found.data), MAX_NAMED), "", dtype=object)
    for part in slices(len(rows), 4 * CHUNK_CELLS // len(found.explainer.variables)):
        asked, total = found.explainer.rows(rows[part]), max(len(rows), 1)
        reasons = asked.reasons(stage(progress, part.start / total, part.stop / total))
        strengths = reasons if found.target.is_discrete else abs(reasons)
        top = np.argsort(-strengths, axis=1, kind="stable")[:, :MAX_NAMED]
        top[np.take_along_axis(strengths, top, 1) <= 0] = -1
        for feature in np.unique(top[top >= 0]).tolist():
            own, ranks = np.nonzero(top == feature)
            values = dense(asked.features.x[:, feature]).ravel()[own]
            texts[rows[part][own], ranks] = reason_texts(
                found, feature, values, reasons[own, feature]
            )
    return texts


def _with_reasons(data: Table, texts: Any) -> Table:
    """Return the same rows with the texts of `_top_reasons` as metas."""
    old = data.domain
    names = unique_names(old, [f"reason {rank + 1}" for rank in range(MAX_NAMED)])
    table = in_domain(data, old, data.X)
    with table.unlocked_reference():
        table.domain = Domain(
            old.attributes, old.class_vars, (*old.metas, *map(StringVariable, names))
        )
        table.metas = np.hstack([dense(data.metas).astype(object), texts])
    return table
