"""The command `learn`: fit a case model on a sample, and count its cards' figures on all rows."""

import pickle
from argparse import Namespace
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from orangecontrib.cliff.core.cases.codes import is_code
from orangecontrib.cliff.core.cases.figures import Counts, count_rows
from orangecontrib.cliff.core.cases.fitting import FittedCases, fit_cases
from orangecontrib.cliff.core.cases.options import CaseOptions
from orangecontrib.cliff.core.dataset import NumericTarget
from orangecontrib.cliff.core.fields import Field, counted
from orangecontrib.cliff.core.streaming.stream import Batch, draw_sample
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.export.saving import whole_file
from orangecontrib.cliff.large.cluster import Source
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.table import LargeTable, open_table, training_notes


def run(source: Source, options: Namespace, workers: Any, progress: Progress) -> list[str]:
    """Write a case model, and return the lines of the summary."""
    with workers:
        table = open_table(source, options.target, options.types, False, stage(progress, 0, 0.2))
        if table.target and table.target.doubt and len(table.target.values) > 2:
            cure = "Pass {as_categorical} for classes, or {as_numeric} for a number."
            raise InputError(table.target.doubt, cure, table.target.name)
        size = options.sample_size or table.sample_size
        sample = draw_sample(table, size, 0 * table.sizes, 0, stage(progress, 0.2, 0.4))
        batch = sample.batch
        target = sample.target(table)
        fields = [each.field for each in table.variables]
        fitted, unread = _fit(table, batch, target, fields, options, stage(progress, 0.4, 1))
    # This loads Orange, which the workers must not do.
    as_model = import_module("orangecontrib.cliff.model_files").as_model
    model = as_model(fields, batch.features, target, fitted, batch.positions[fitted.rows] + 1)
    with whole_file(options.output) as file:
        pickle.dump(model, file, protocol=4)
    notes = training_notes(table, batch, unread, plain_distance=False)
    return [f"{model}\n", *notes, f"Learned from {counted(table.sizes.sum(), 'row')}"]


def _fit(
    table: LargeTable,
    sample: Batch,
    target: Any,
    fields: list[Field],
    options: Namespace,
    progress: Progress,
) -> tuple[FittedCases, Any]:
    """Return the model with the figures of all rows, and what the last pass could not read."""
    is_numeric = table.classes is None
    try:
        wishes = CaseOptions.of(options)
        fitted = fit_cases(sample.features, target, fields, wishes, stage(progress, 0, 0.5))
    except ValueError as error:
        raise InputError(str(error)) from None
    codes = np.unique(sample.y[is_code(sample.features, sample.y)])

    def count(batch: Batch) -> Counts:
        batch = batch.rows(np.flatnonzero(~np.isin(batch.y, codes)))
        outcomes = NumericTarget(batch.y) if is_numeric else batch.labels
        return count_rows(fitted.mixture, batch.features, outcomes)

    counts, unread, _ = table.last_pass(count, stage(progress, 0.5, 1))
    figures = counts.figures([card.value for card in fitted.figures.cards])
    figures = replace(figures, ranges=fitted.figures.ranges, quality=fitted.figures.quality)
    return fitted._replace(figures=figures).largest_first(), unread
