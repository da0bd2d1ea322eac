"""Fit a case model on a sample, and count its cards' figures on all rows."""

from functools import partial
from typing import Any

from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.cases.describing import FittedCases, fit_cases
from orangecontrib.cliff.core.dataset import NumericTarget
from orangecontrib.cliff.core.explaining.cards import count_rows, with_counts
from orangecontrib.cliff.core.streaming.stream import Batch, draw_sample
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.notes import training_notes
from orangecontrib.cliff.large.table import LargeTable
from orangecontrib.cliff.schema import fields as phrases
from orangecontrib.cliff.schema.values import TIME


def learn(
    table: LargeTable, count: int | str, sample_size: int | None, progress: Progress
) -> tuple[tuple[Any, ...], list[str]]:
    """Return the arguments of `model_files.as_model`, and the notes for the user."""
    layout, size = table.layout, sample_size or table.sample_size
    if layout.target and layout.target.doubt and len(layout.target.values) > 2:
        cure = "Pass {as_categorical} for classes, or {as_numeric} for a number."
        raise InputError(layout.target.doubt, cure, layout.target.name)
    sample = draw_sample(table, size, 0 * table.sizes, 0, stage(progress, 0, 0.25))
    batch, is_numeric = sample.batch, layout.classes is None
    target: Any = sample.target(table)
    times = [at for at, field in enumerate(layout.features) if field.kind == TIME]
    try:
        fitted = fit_cases(batch.features, target, count, times, stage(progress, 0.25, 0.6))
    except ValueError as error:
        raise InputError(str(error)) from None
    work = partial(_count, fitted, is_numeric)
    _, counts, unread = table.collect(batch.positions[:0], work, stage(progress, 0.6, 1))
    fitted = fitted._replace(cards=with_counts(fitted.cards, counts, is_numeric)).largest_first()
    fields = [phrases.Field(each.name, each.values, each.kind == TIME) for each in layout.variables]
    parts = fields, batch.features, target, fitted, batch.positions[fitted.rows] + 1
    return parts, training_notes(table, batch, unread, plain_distance=False)


def _count(fitted: FittedCases, is_numeric: bool, batch: Batch) -> Floats:
    target = NumericTarget(batch.y) if is_numeric else batch.labels
    owners = fitted.mixture.deciders(batch.features)
    return count_rows(fitted.cards, batch.features, target, owners)
