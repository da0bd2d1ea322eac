"""The base of our preprocessors, and chains of preprocessors."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from Orange.data import Table
from Orange.preprocess import Preprocess, PreprocessorList

from orangecontrib.cliff.columns.wording import quietly
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.tables.inputs import check_table
from orangecontrib.cliff.tables.notices import notices_of


class Step(Preprocess, ABC):
    """A preprocessor that reports its progress."""

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> Table:
        """Fit to the data and return it reduced.

        Parameters
        ----------
        data : Table
            The data, which is left as it is.
        progress_callback : callable, optional
            Takes the share done. An exception from it cancels the call.

        Returns
        -------
        Table
            Of the same type as `data`, with its row ids, weights and metas.
        """
        check_table(data)
        notices_of(data).warn()
        with quietly():
            return self._apply(data, progress_callback or silent)

    @abstractmethod
    def _apply(self, data: Table, progress: Progress) -> Table: ...


def chain(*preprocessors: Preprocess | None) -> Preprocess | None:
    """Join preprocessors into one, skipping each None; None if that leaves nothing."""
    steps = _flatten(step for step in preprocessors if step is not None)
    return PreprocessorList(steps) if len(steps) > 1 else next(iter(steps), None)


def run_steps(preprocessors: Iterable[Preprocess], data: Table, progress: Progress) -> Table:
    """Apply preprocessors in turn; ours can be cancelled midway, others only in between."""
    steps = _flatten(preprocessors)
    for done, step in enumerate(steps):
        report = stage(progress, done / len(steps), (done + 1) / len(steps))
        # The notices on training data are for the caller to give, once for all steps.
        with quietly():
            data = step(data, report) if isinstance(step, Step) else step(data)
        report(1)
    return data


def _flatten(preprocessors: Iterable[Preprocess]) -> list[Preprocess]:
    steps = []
    for step in preprocessors:
        steps += _flatten(step.preprocessors) if type(step) is PreprocessorList else [step]
    return steps
