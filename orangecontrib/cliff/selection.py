"""CLIFF's result, with its reasons as Tables."""

from functools import cached_property

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, StringVariable, Table

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.selection.interface import (
    AppliedCriteria,
    Method,
)
from orangecontrib.cliff.core.selection.quota import Quota
from orangecontrib.cliff.core.selection.training import TrainingSet
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.tables.outputs import (
    class_variable,
    count_variable,
    report_table,
    with_metas,
)
from orangecontrib.cliff.tables.range_names import RangeNames


class Selection:
    """The prototypes that `CLIFF.select` found, and why.

    Attributes
    ----------
    data : Table
        The data that they were chosen from.
    method : str
        The method that chose them.
    indices : ndarray
        Their positions in `data`, in rising order.
    criteria : Table
        From the criteria method, a row for each applied criterion: `class`, `criterion`,
        `feature`, `range`, `step`, `rank` and `rows left`. From the others, a row for each
        prototype, the strongest of a class first: `class`, `row` (counted from 1), and its
        `log power` or the number of rows that it `stands for`.
    summary : Table
        A row a class: `class`, why it `stopped`, its `rows`, its `quota`, and the rows `kept`.
    """

    def __init__(
        self,
        data: Table,
        rows: Ints,
        training: TrainingSet,
        method: Method,
        quota: Quota,
        progress: Progress,
    ) -> None:
        labels = training.labels
        chosen = method.select(training, quota, stage(progress, 0, 0.9))
        stopped, evidence = chosen.explain(stage(progress, 0.9, 1))
        self.data, self.method = data, method.name
        self.indices: Ints = rows[chosen.rows]
        self._measure: dict[ContinuousVariable, Floats] = {}

        kept = labels.y[chosen.rows]
        if isinstance(evidence, AppliedCriteria):
            names = RangeNames(training.ranking().ranges, data.domain.attributes)
            self.criteria = self._list_criteria(evidence, names)
        else:
            variable = ContinuousVariable(evidence.name, evidence.decimals)
            self._measure[variable] = np.full(len(data), np.nan)
            self._measure[variable][rows] = evidence.values
            self.criteria = self._list_prototypes(kept, variable)

        self.summary = report_table(
            "CLIFF summary",
            {
                class_variable(data): np.arange(labels.n_classes),
                StringVariable("stopped"): np.where(labels.sizes > 0, stopped, "no rows").tolist(),
            },
            {
                count_variable("rows"): labels.sizes,
                ContinuousVariable("quota", 2): quota.per_class(labels.sizes),
                count_variable("kept"): np.bincount(kept, minlength=labels.n_classes),
            },
        )

    def __repr__(self) -> str:
        return f"<Selection: {len(self.indices)} of {len(self.data)} rows, by {self.method}>"

    @cached_property
    def prototypes(self) -> Table:
        """The rows kept."""
        return self.data[self.indices]

    @cached_property
    def remaining(self) -> Table:
        """All other rows, those of unknown class among them."""
        return self.data[np.delete(np.arange(len(self.data)), self.indices)]

    @cached_property
    def annotated(self) -> Table:
        """All rows, with the meta `Selected` and the method's `log power` or `stands for`."""
        selected = np.zeros(len(self.data))
        selected[self.indices] = 1
        flag = DiscreteVariable("Selected", ("No", "Yes"))
        return with_metas(self.data, {flag: selected, **self._measure})

    def _list_criteria(self, applied: AppliedCriteria, names: RangeNames) -> Table:
        ranges, classes = applied.ranges.tolist(), applied.classes
        return report_table(
            "CLIFF criteria",
            {
                class_variable(self.data): classes,
                StringVariable("criterion"): [names.criterion(index) for index in ranges],
                StringVariable("feature"): [names.variable(index).name for index in ranges],
                StringVariable("range"): [names.range(index) for index in ranges],
            },
            {
                count_variable("step"): occurrence(classes) + 1,
                ContinuousVariable("rank", 4): applied.ranks,
                count_variable("rows left"): applied.left,
            },
        )

    def _list_prototypes(self, classes: Ints, variable: ContinuousVariable) -> Table:
        measure = self._measure[variable][self.indices]
        order = np.lexsort((-measure, classes))
        return report_table(
            "CLIFF prototypes",
            {class_variable(self.data): classes[order]},
            {count_variable("row"): self.indices[order] + 1, variable: measure[order]},
        )
