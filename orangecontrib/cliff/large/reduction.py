"""Reduce a Dask DataFrame to a few of its rows."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.pipeline import Pipeline
from orangecontrib.cliff.core.selection.methods import METHODS
from orangecontrib.cliff.core.streaming.published import TooManyRowsError
from orangecontrib.cliff.core.streaming.reduction import Plan, choose
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.large.errors import TYPES, InputError
from orangecontrib.cliff.large.passes import Source
from orangecontrib.cliff.large.result import Reduction
from orangecontrib.cliff.large.table import LargeTable, open_table
from orangecontrib.cliff.schema.values import text_of
from orangecontrib.cliff.schema.wording import listed

__all__ = ["Reduction", "Request", "reduce"]

#: Unless told otherwise, this share of the rows is kept, but no more than this many.
DEFAULT_KEEP, DEFAULT_MOST = 0.15, 10_000
#: A result of more cells than this is refused, unless it has no more rows than the sample.
RESULT_CELLS = 10_000_000


@dataclass(frozen=True)
class Request:
    """The arguments of `reduce`, which the command builds too."""

    target: str | None = None
    count: int | Mapping[Any, int] | None = None
    keep: float | None = None
    features: int | str | None = None
    method: str = "coverage"
    shares: str = "needed"
    min_per_class: int = 3
    bins: int = 10
    score: str = "gain"
    types: Mapping[str, str] = field(default_factory=dict)
    sample_size: int | None = None
    random_state: int = 0

    def check(self) -> None:
        """Refuse bad arguments before anything is read."""
        method = self._pipeline().method
        arguments.checked(score=self.score)
        arguments.whole("random_state", self.random_state, 0)
        for kind in self.types.values():
            arguments.choice("A column's type", kind, TYPES)
        if self.features is not None:
            arguments.whole_or_auto("features", self.features)
        if self.sample_size is not None:
            arguments.whole("sample_size", self.sample_size)
        if self.target is None and (method.needs_classes or self.features is not None):
            raise self._without_classes("there is no target", "Name the {target}")

    def run(self, source: Source, progress: Progress) -> Reduction:
        """Reduce a source, once `check` has passed."""
        started = time.perf_counter()
        needs_classes = METHODS[self.method].needs_classes or self.features is not None
        table = open_table(source, self.target, self.types, needs_classes, stage(progress, 0, 0.2))
        if needs_classes and table.layout.classes is None:
            cure = "If its values are classes, pass {as_categorical}"
            raise self._without_classes(f"the target {self.target!r} is numeric", cure)
        try:
            chosen = choose(table, self._plan(table), stage(progress, 0.2, 0.65))
        except TooManyRowsError as error:
            raise InputError(
                f"The result would have {error.args[0]:,} rows, which is too many to hold.",
                "Ask for fewer with {count}, try another {method}, or raise {sample_size} to "
                "that number.",
            ) from None
        table = table.columns(chosen.columns)
        count = chosen.assignment
        found = table.collect(count.prototypes.positions, count, stage(progress, 0.65, 1))
        return Reduction(table, chosen, *found, time.perf_counter() - started)

    def _without_classes(self, reason: str, cure: str) -> InputError:
        what = "Choosing features" if self.features else f"The method {self.method!r}"
        other = "{features}" if self.features else "{method}"
        cause = f"{what} needs classes, but {reason}."
        return InputError(cause, f"{cure}, or leave out {other}.", self.target or "")

    def _pipeline(self) -> Pipeline:
        keep = DEFAULT_KEEP if self.keep is None else self.keep
        count = self.count
        if isinstance(count, Mapping):
            count = {text_of(name): number for name, number in count.items()}
        return Pipeline.of(self, keep=keep, count=count)

    def _plan(self, table: LargeTable) -> Plan:
        pipeline = self._pipeline().for_classes(table.layout.classes)
        quota = pipeline.quota
        if self.count is None and self.keep is None and quota.total(table.sizes) > DEFAULT_MOST:
            pipeline = replace(pipeline, quota=replace(quota, count=DEFAULT_MOST))
        width, size = len(table.layout.features), self.sample_size or table.sample_size
        k = None if self.features is None else arguments.whole_or_auto("features", self.features)
        most = max(RESULT_CELLS // width, size)
        return Plan(pipeline, k, self.score, size, self.random_state, most)


def reduce(
    data: Any,
    target: Any = None,
    *,
    count: int | Mapping[Any, int] | None = None,
    keep: float | None = None,
    features: int | str | None = None,
    method: str = "coverage",
    shares: str = "needed",
    min_per_class: int = 3,
    bins: int = 10,
    score: str = "gain",
    types: Mapping[Any, str] | None = None,
    sample_size: int | None = None,
    random_state: int = 0,
    progress_callback: Progress | None = None,
) -> Reduction:
    """Choose a few rows that stand for all rows of a Dask DataFrame.

    It runs on the current Dask client or, if there is none, in threads.

    Parameters
    ----------
    data : dask.dataframe.DataFrame
        The table. It is computed several times, and must give the same rows in the same order.
    target : str, optional
        The column of classes, or of a numeric target. Rows in which it is missing take no part.
    count, keep : optional
        The number of rows to keep, or their share. By default it is 15 %, but at most 10,000.
    features : int or "auto", optional
        Keep only this many features, those with the best SBBR `score`.
    method, shares, min_per_class, bins
        See `CLIFFSampler`.
    score : {"gain", "max"}
        See `scoring` in `SBBRSelector`.
    types : dict, optional
        Declares columns to be "numeric", "categorical" or "text". Text chooses no rows.
    sample_size : int, optional
        About how many rows the sample has. By default it is 300,000, and fewer beyond 20 features.
    random_state : int
        Seeds the sample.
    progress_callback : callable, optional
        Takes the share done. An exception from it cancels the call.

    Returns
    -------
    Reduction
    """
    # The command does without this, and starts a second sooner.
    import dask.dataframe as dd

    if not isinstance(data, dd.DataFrame):
        raise ValueError(
            f"data must be a Dask DataFrame, not {type(data).__name__}. Make one with "
            "dask.dataframe.read_parquet, or use CLIFFSampler for a table that fits in memory."
        )
    request = Request(
        target=None if target is None else str(target),
        count=count,
        keep=keep,
        features=features,
        method=method,
        shares=shares,
        min_per_class=min_per_class,
        bins=bins,
        score=score,
        types={str(name): kind for name, kind in (types or {}).items()},
        sample_size=sample_size,
        random_state=random_state,
    )
    request.check()
    names = [str(name) for name in data.columns]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"data has several columns named {listed(repeated)}. Rename them.")
    return request.run(Source(data.to_delayed(), names), progress_callback or silent)
