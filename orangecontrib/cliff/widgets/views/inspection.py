"""The Inspector's background work: its findings, and its outputs for the user's choices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.cliff.core.arrays import CHUNK_CELLS, Ints, dense, slices
from orangecontrib.cliff.core.cases.description import Printout
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.corrections import corrected, decided_classes
from orangecontrib.cliff.orange.outputs import count_variable, in_domain, unique_names, with_metas
from orangecontrib.cliff.widgets.shared.background import Job
from orangecontrib.cliff.widgets.views.findings import Checked, Findings, Predicted
from orangecontrib.cliff.widgets.views.marked_rows import Marked, mark, unpack
from orangecontrib.cliff.widgets.views.verdicts import overview
from orangecontrib.cliff.widgets.views.wording import MAX_NAMED, Choices, advice_texts, reason_texts

#: A row's reasons take CLIFF kNN as long as hundreds of predictions.
MAX_REASONED = 1000
# With more rows times cases than this, even a case model gives advice only for selected rows.
_MAX_ADVISED = 100_000


class Inspection(NamedTuple):
    """What was found, and the outputs."""

    findings: Findings
    #: Which rows of the data are selected.
    chosen: Ints
    marked: Marked
    #: The decisions, and the data with them applied.
    decisions: dict[int, str] | None = None
    corrected: Table | None = None
    #: Each row's reasons and advice as text, and the choices that they were made for.
    texts: Any = None
    choices: Choices | None = None
    #: Whether some rows lack texts or comparables that the user may expect.
    is_partial: bool = False
    comparables: Table | None = None
    overview: Sequence[Printout] = ()


def inspect(
    find: Job,
    selection: bytes | None,
    selected_keys: bytes | None,
    choices: Choices,
    decisions: dict[int, str],
    last: Inspection | None,
    progress: Progress,
) -> Inspection:
    """Make the outputs, with as much as still holds of the last inspection of the same inputs."""
    found = find(stage(progress, 0, 0.5)) if last is None else last.findings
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
    table = found.annotated
    selected = np.flatnonzero(chosen)[:MAX_REASONED]
    is_large = found.has_cards and len(table) * len(found.model.cases) > _MAX_ADVISED
    advised = found.rows if found.has_cards and not is_large else selected
    is_same = last is not None and last.choices == choices
    start = 0.5 * (last is None)
    texts = dict(last.texts) if last and is_same else {}
    if not (is_same and found.has_cards):
        rows = found.rows if found.has_cards else selected
        label = found.explained_class(choices.target_class)
        reasons = _top_reasons(found, rows, label, stage(progress, start, 0.7))
        texts = {f"reason {rank}": each for rank, each in enumerate(reasons.T, 1)}
    if found.target.is_discrete:
        at = found.class_index(choices.target_class)
        variable = ContinuousVariable(f"P({found.target.values[at]})", 3)
        table = with_metas(table, {variable: found.prediction.probabilities[:, at]})
        if not is_same or advised is selected:
            texts["to turn it"] = ways = np.full(len(table), "", dtype=object)
            ways[advised] = advice_texts(found, advised, choices, stage(progress, 0.7, 1))
    pages = last.overview if last and is_same else overview(found, choices.target_class)
    marked = mark(_with_texts(table, texts), chosen)
    is_partial = np.count_nonzero(chosen) > len(selected)
    is_partial &= not found.has_cards or found.reference is not None
    is_partial |= is_large and found.target.is_discrete
    more = texts, choices, bool(is_partial), _comparables(found, selected), pages
    return Inspection(found, chosen, marked, None, None, *more)


def _comparables(found: Predicted, rows: Ints) -> Table | None:
    """Return the closest reference rows of each of some rows, one row's after another's."""
    if found.reference is None or not len(rows) or not (closest := found.comparables(rows)).size:
        return None
    owners, ranks = np.indices(closest.shape).reshape(2, -1)
    columns = {
        count_variable("comparable to row"): rows[owners] + 1,
        count_variable("rank"): ranks + 1,
    }
    return with_metas(found.reference[closest.ravel()], columns)


def _top_reasons(found: Predicted, rows: Ints, label: int | None, progress: Progress) -> Any:
    """Return the strongest reasons of some rows as text, with empty texts for all other rows."""
    texts = np.full((len(found.data), MAX_NAMED), "", dtype=object)
    for part in slices(len(rows), 4 * CHUNK_CELLS // len(found.explainer.variables)):
        asked, total = found.explainer.rows(rows[part]), max(len(rows), 1)
        reasons = asked.reasons(stage(progress, part.start / total, part.stop / total), label)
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


def _with_texts(data: Table, texts: dict[str, Any]) -> Table:
    """Return the same rows with some columns of text as metas."""
    old = data.domain
    names = unique_names(old, list(texts))
    table = in_domain(data, old, data.X)
    with table.unlocked_reference():
        table.domain = Domain(
            old.attributes, old.class_vars, (*old.metas, *map(StringVariable, names))
        )
        table.metas = np.column_stack([dense(data.metas).astype(object), *texts.values()])
    return table
