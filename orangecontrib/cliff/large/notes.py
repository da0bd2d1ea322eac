"""What the user should know about how a table was read for training."""

from typing import Any

from orangecontrib.cliff.core.dataset import NumericTarget
from orangecontrib.cliff.core.streaming.stream import Batch
from orangecontrib.cliff.large.table import LargeTable
from orangecontrib.cliff.schema.fields import Field
from orangecontrib.cliff.schema.notices import Cures, find_notices
from orangecontrib.cliff.schema.values import TIME
from orangecontrib.cliff.schema.wording import counted, listed

_CURES = Cures(
    merge="correct them in the file",
    remove="declare its type as text",
    categorize="declare their type as categorical",
    retype="Write plain numbers, and dates like 2024-01-31.",
)


def training_notes(
    table: LargeTable, sample: Batch, unread: Any, plain_distance: bool
) -> list[str]:
    """Return the notes, a line each. `unread` is what `LargeTable.collect` found."""
    layout, n_used = table.layout, int(table.sizes.sum())
    notes = list(table.source.notes.values())
    notes += [
        f"{field.doubt} It was read as {'classes' if field is layout.target else 'categories'}. "
        "To change that, declare its type."
        for field in layout.fields
        if field.doubt
    ]
    notes += [
        f"Unreadable as {field.kind}, and counted as missing: {counted(lost.count, 'cell')} of "
        f"{field.name!r}, such as {listed(lost.texts[:3])}."
        for field, lost in zip(layout.variables, unread, strict=True)
        if lost.count
    ]
    if layout.target is None:
        notes.append("There is no target, so the rows were chosen to lie near all others.")
    elif layout.classes is None:
        notes.append(f"The target {layout.target.name!r} was taken as numeric.")
    # A column that has a note of its own needs no second one.
    fields = [
        Field(each.name, each.values, each.kind == TIME, is_derived=bool(each.doubt))
        for each in layout.variables
    ]
    target_field = fields.pop() if layout.target else None
    target = NumericTarget(sample.y) if layout.classes is None else sample.labels
    notices = find_notices(
        fields, sample.features, target_field, target, _CURES, plain_distance=plain_distance
    )
    if notices.wild_target and len(sample) < n_used:
        notices = notices._replace(wild_target=f"Counted in the sample only: {notices.wild_target}")
    notes += [notice.replace("\n", " ") for notice in notices if notice]
    if n_unused := int(layout.starts[-1]) - n_used:
        notes.append(f"Rows with no target took no part: {n_unused:,}.")
    notes.append(f"Features: {listed([field.name for field in layout.features], 8)}.")
    if layout.texts:
        notes.append(f"Text, and so no features: {listed([field.name for field in layout.texts])}.")
    if len(sample) < n_used:
        notes.append(f"The sample had {len(sample):,} rows; all rows were counted.")
    return notes
