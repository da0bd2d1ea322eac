"""CLIFF's result, with its reasons as Tables."""

from functools import cached_property

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, StringVariable, Table

from ._describe import RangeNames
from ._inputs import Training
from ._outputs import class_variable, count_variable, report_table, with_metas
from .core.arrays import Floats, Ints, occurrence
from .core.coverage import stands_for
from .core.criteria import Narrowing, Stop
from .core.quota import Quota
from .core.selection import Selector
from .core.work import Progress, stage

_STOPS = {
    Stop.QUOTA: "within the quota",
    Stop.MINIMUM: "the next criterion would leave too few rows",
    Stop.EXHAUSTED: "no criteria left",
}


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
        training: Training,
        method: str,
        bins: int,
        quota: Quota,
        progress: Progress,
    ) -> None:
        features, labels, rows = training
        selector = Selector(features, labels, bins)
        choice = selector.select(method, quota, stage(progress, 0, 0.9))
        self.data, self.method = data, method
        self.indices: Ints = rows[choice.rows]
        self._measure: dict[ContinuousVariable, Floats] = {}

        kept = labels.y[choice.rows]
        if choice.narrowings is not None:
            names = RangeNames(selector.ranking().ranges, data.domain.attributes)
            self.criteria = self._list_criteria(choice.narrowings, names)
            stopped = [_STOPS[each.stop] for each in choice.narrowings]
        else:
            measure = np.full(len(data), np.nan)
            if choice.power is not None:
                variable, reason = ContinuousVariable("log power", 3), "the quota is filled"
                measure[rows] = choice.power
            else:
                variable = count_variable("stands for")
                reason = "the quota is filled" if quota.balance else "the shared quota is filled"
                measure[self.indices] = stands_for(
                    selector.points(), labels, choice.rows, stage(progress, 0.9, 1)
                )
            self._measure[variable] = measure
            self.criteria = self._list_prototypes(kept, variable)
            stopped = [reason] * labels.n_classes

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

    def _list_criteria(self, narrowings: list[Narrowing], names: RangeNames) -> Table:
        ranges = np.concatenate([each.ranges for each in narrowings]).tolist()
        classes = np.repeat(np.arange(len(narrowings)), [len(each.ranges) for each in narrowings])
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
                ContinuousVariable("rank", 4): np.concatenate([each.ranks for each in narrowings]),
                count_variable("rows left"): np.concatenate([each.left for each in narrowings]),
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
