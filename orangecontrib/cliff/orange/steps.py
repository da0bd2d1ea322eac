"""The base of our preprocessors, and chains of preprocessors."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from Orange.data import Table
from Orange.preprocess import Preprocess, PreprocessorList

from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.orange.inputs import check_table, notices_of
from orangecontrib.cliff.schema.wording import quietly


class Step(Preprocess, ABC):
    """A preprocessor that reports its progress."""

    def uses_plain_distance(self, data: Table) -> bool:
        """Tell whether wild values would harm this step, so that it must warn of them."""
        return False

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
        notices_of(data, self.uses_plain_distance(data)).warn()
        with quietly():
            return self._apply(data, progress_callback or silent)

    @abstractmethod
    def _apply(self, data: Table, progress: Progress) -> Table: ...


def chain(*preprocessors: Preprocess | None) -> Preprocess | None:
    """Join preprocessors into one, skipping each None; None if that leaves nothing."""
    steps = _flatten(step for step in preprocessors if step is not None)
    return PreprocessorList(steps) if len(steps) > 1 else next(iter(steps), None)


def any_plain_distance(preprocessors: Iterable[Preprocess], data: Table) -> bool:
    """Tell whether any of the steps uses the plain distance, for whoever gives their notices."""
    steps = _flatten(preprocessors)
    return any(isinstance(step, Step) and step.uses_plain_distance(data) for step in steps)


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
