"""CLIFF's result, with its reasons as Tables."""

from functools import cached_property
from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, StringVariable, Table

from orangecontrib.cliff.core.arrays import Floats, Ints, occurrence
from orangecontrib.cliff.core.dataset import Goal, as_classes
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.projection import plane
from orangecontrib.cliff.core.selection.representation import (
    Faithfulness,
    measure_faithfulness,
    represent,
)
from orangecontrib.cliff.core.selection.training import AppliedCriteria, Measure, TrainingSet
from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.orange.outputs import (
    Columns,
    class_variable,
    count_variable,
    report_table,
    with_metas,
    with_weights,
)
from orangecontrib.cliff.orange.range_names import RangeNames, RangeWords

_GOALS = {
    Goal.CLASSES: "Keeps the rows that stand for the classes of {}.",
    Goal.NUMERIC: "Keeps the rows from which {} is best predicted.",
    Goal.NONE: "There is no target, so it keeps the rows that lie closest to all others.",
}


class Selection:
    """The prototypes that `CLIFF.select` found, and why.

    Attributes
    ----------
    data : Table
        The data that they were chosen from.
    method : str
        The method that chose them.
    goal : Goal
        What they were chosen for. It equals "classes", "numeric" or "none".
    indices : ndarray
        Their positions in `data`, in rising order.
    represented_by : ndarray of shape (rows,)
        For each row, the position in `data` of the prototype that stands for it: the nearest
        one, of the row's class if there are classes. It is -1 for a row of unknown target or
        of weight 0.
    stands_for : ndarray of shape (prototypes,)
        The number of rows that each prototype stands for, itself included.
    coordinates : ndarray of shape (rows, 2)
        Each row on FastMap's first two axes, in the distance in which prototypes stand for rows.
        A row that took no part has NaN.
    faithfulness : Faithfulness
        How well the prototypes stand for the data (`subset`), beside a random sample of the
        same size (`random`). Print it for a sentence.
    criteria : Table
        From the criteria method, a row for each applied criterion: `class`, `criterion`,
        `feature`, `range`, `step`, `rank` and `rows left`. From the others, a row for each
        prototype, the strongest of a class first: `class`, `row` (counted from 1), and its
        `log power` or the number of rows that it `stands for`.
    criteria_words : list of str
        From the criteria method only, each criterion as the widget words it.
    summary : Table
        A row a class: `class`, why it `stopped`, its `rows`, its `quota`, and the rows `kept`.
        Without classes it has a single row, and neither table has the column `class`.
    """

    # A selection that was saved before these existed has classes, and its rows keep their weights.
    goal = Goal.CLASSES
    _weights: Floats | None = None

    def __init__(
        self,
        data: Table,
        rows: Ints,
        training: TrainingSet,
        pipeline: Pipeline,
        progress: Progress,
        weighted: bool = False,
    ) -> None:
        target, labels = training.target, as_classes(training.target)
        method, quota = pipeline.method, pipeline.quota
        chosen, stopped, evidence = pipeline.select(training, stage(progress, 0, 0.72))
        points = training.points(stage(progress, 0.72, 0.75))
        owners = represent(points, target, chosen, stage(progress, 0.75, 0.9))

        self.data, self.method, self.goal = data, method.name, target.goal
        self.indices: Ints = rows[chosen]
        self.represented_by: Ints = np.full(len(data), -1)
        self.represented_by[rows] = self.indices[owners]
        self.stands_for: Ints = np.bincount(owners)
        self.coordinates: Floats = np.full((len(data), 2), np.nan)
        self.coordinates[rows] = plane(points)
        self.faithfulness: Faithfulness = measure_faithfulness(
            points, target, chosen, stage(progress, 0.9, 1)
        )
        if weighted:
            self._weights = np.bincount(owners, target.weights).astype(float)

        # The columns of `annotated`. The first one is what the list of prototypes shows.
        self._measure: dict[ContinuousVariable, Floats] = {}
        if isinstance(evidence, Measure):
            self._annotate(evidence.name, rows, evidence.values, evidence.decimals)
        self._annotate("stands for", self.indices, self.stands_for)
        self._annotate("Prototype", rows, self.indices[owners] + 1)

        kept = labels.y[chosen]
        if isinstance(evidence, AppliedCriteria):
            ranges, variables = training.ranking().ranges, data.domain.attributes
            self.criteria = self._list_criteria(evidence, RangeNames(ranges, variables))
            words = RangeWords(ranges, variables, training.features)
            self.criteria_words = [words.criterion(index) for index in evidence.ranges.tolist()]
        else:
            self.criteria = self._list_prototypes(kept)

        self.summary = report_table(
            "CLIFF summary",
            {
                **self._class_column(np.arange(labels.n_classes)),
                StringVariable("stopped"): np.where(labels.sizes > 0, stopped, "no rows").tolist(),
            },
            {
                count_variable("rows"): labels.sizes,
                ContinuousVariable("quota", 2): quota.per_class(labels.sizes, labels.first_rows),
                count_variable("kept"): np.bincount(kept, minlength=labels.n_classes),
            },
        )

    def __repr__(self) -> str:
        return f"<Selection: {len(self.indices)} of {len(self.data)} rows, by {self.method}>"

    def __getstate__(self) -> dict[str, Any]:
        # Plain values are saved, so that the two internal classes are free to move.
        state = {**vars(self), "goal": self.goal.value}
        if "faithfulness" in state:
            state["faithfulness"] = tuple(self.faithfulness)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.goal = Goal(self.goal)
        # Release 0.1.0 measured no faithfulness.
        if "faithfulness" in state:
            self.faithfulness = Faithfulness(*state["faithfulness"])

    @property
    def goal_text(self) -> str:
        """The goal, as a sentence of plain text."""
        return _GOALS[self.goal].format(*(var.name for var in self.data.domain.class_vars))

    @cached_property
    def prototypes(self) -> Table:
        """The rows kept. With `weighted`, each weighs as much as the rows that it stands for."""
        kept = self.data[self.indices]
        return kept if self._weights is None else with_weights(kept, self._weights)

    @cached_property
    def remaining(self) -> Table:
        """All other rows, those that took no part among them."""
        return self.data[np.delete(np.arange(len(self.data)), self.indices)]

    @cached_property
    def annotated(self) -> Table:
        """All rows, with more metas.

        They are `Selected`, the power method's `log power`, the number of rows that a prototype
        `stands for`, and the row number (counted from 1) of each row's `Prototype`.
        """
        selected = np.zeros(len(self.data))
        selected[self.indices] = 1
        flag = DiscreteVariable("Selected", ("No", "Yes"))
        return with_metas(self.data, {flag: selected, **self._measure})

    def _annotate(self, name: str, rows: Ints, values: Floats | Ints, decimals: int = 0) -> None:
        column = np.full(len(self.data), np.nan)
        column[rows] = values
        self._measure[ContinuousVariable(name, decimals)] = column

    def _class_column(self, classes: Ints) -> Columns:
        return {class_variable(self.data): classes} if self.goal is Goal.CLASSES else {}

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

    def _list_prototypes(self, classes: Ints) -> Table:
        variable, column = next(iter(self._measure.items()))
        measure = column[self.indices]
        order = np.lexsort((-measure, classes))
        return report_table(
            "CLIFF prototypes",
            self._class_column(classes[order]),
            {count_variable("row"): self.indices[order] + 1, variable: measure[order]},
        )
