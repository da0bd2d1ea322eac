"""What each of the commands does."""

import pickle
import time
from argparse import Namespace
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from orangecontrib.cliff.core.work import Progress, stage
from orangecontrib.cliff.export.saving import whole_file
from orangecontrib.cliff.large import cluster
from orangecontrib.cliff.large.errors import InputError
from orangecontrib.cliff.large.fields import TEXT, Field
from orangecontrib.cliff.large.learning import learn
from orangecontrib.cliff.large.passes import Source
from orangecontrib.cliff.large.predicting import Scored, Scorer, field_for, private_folder
from orangecontrib.cliff.large.reading import open_files
from orangecontrib.cliff.large.reduction import Request
from orangecontrib.cliff.large.table import find_column, open_table
from orangecontrib.cliff.large.writing import TABLES, check_output
from orangecontrib.cliff.schema.matching import Mismatches
from orangecontrib.cliff.schema.wording import counted, listed

_BLOCK_BYTES = 16_000_000


class Job:
    """Each command is a method, which writes `output` and returns its summary."""

    def __init__(self, options: Namespace, progress: Progress, started: float) -> None:
        self._options, self._progress, self._started = options, progress, started
        self._types, self.output = dict(options.type), Path(options.output).expanduser()
        self._workers = cluster.connect(options.workers, options.memory_limit, options.scheduler)

    def reduce(self) -> str:
        """Write a few rows that stand for all."""
        given: dict[str, Any] = vars(self._options) | {"types": self._types}
        request = Request(**{f.name: given[f.name] for f in fields(Request) if f.name in given})
        request.check()
        source = self._open(TABLES, request.target)
        with self._workers:
            result = request.run(source, self._progress)
        result.save(self.output)
        result.seconds = time.perf_counter() - self._started
        return str(result)

    def learn(self) -> str:
        """Write a case model."""
        options, progress = self._options, self._progress
        source = self._open([".pkcls"], options.target)
        with self._workers:
            table = open_table(source, options.target, self._types, False, stage(progress, 0, 0.2))
            parts, notes = learn(table, options.count, options.sample_size, stage(progress, 0.2, 1))
        model = _model_files().as_model(*parts)
        with whole_file(self.output) as file:
            pickle.dump(model, file, protocol=4)
        return self._summary([f"{model}\n", *notes], "Learned from", int(table.sizes.sum()))

    def predict(self) -> str:
        """Write all rows with a case model's predictions."""
        try:
            model = _model_files().open_model(Path(self._options.model).expanduser())
        except ValueError as error:
            raise InputError(str(error)) from None
        source, progress = self._open([".parquet", ".csv"]), self._progress
        declared = {find_column(source.names, name): kind for name, kind in self._types.items()}
        about = model.description
        columns, ignored = _match(model, source, declared)
        with private_folder(self.output) as folder:
            as_csv = self.output.suffix == ".csv"
            scorer = Scorer(about.mixture, about.target, columns, folder, as_csv)
            with self._workers as client:
                if self._options.scheduler:
                    cluster.check_shared(client, folder)
                scored = scorer.run(source, declared, stage(progress, 0, 0.8))
            with whole_file(self.output) as file:
                scorer.join(scored, source, file, stage(progress, 0.8, 1))
        warning = _mismatch_text(model, list(columns), ignored, scored)
        return self._summary([*source.notes.values(), warning], "Predicted", scored.n_rows)

    def _open(self, endings: Any, target: str | None = None) -> Source:
        options, block_size = self._options, self._options.block_size or _BLOCK_BYTES
        source = open_files(options.input, options.encoding, block_size)
        check_output(self.output, endings, source.files)
        # A misspelt name should not have to wait for the workers to start.
        for name in filter(None, [target, *self._types]):
            find_column(source.names, name)
        self._progress(0)
        return source

    def _summary(self, lines: list[str], done: str, n_rows: int) -> str:
        last = f"{done} {counted(n_rows, 'row')} in {time.perf_counter() - self._started:.1f} s."
        return "\n".join([*filter(None, lines), last])


def _model_files() -> Any:
    """Load Orange, which only this process may do, and only for a model file."""
    return import_module("orangecontrib.cliff.model_files")


def _match(
    model: Any, source: Source, declared: dict[int, str]
) -> tuple[dict[int, Field], list[str]]:
    """Return the column of each feature in use, and the names of those that are declared text."""
    about = model.description
    places = _model_files().places_of(model, source.names)
    used = about.mixture.used.tolist()
    if absent := [about.fields[at].name for at in used if places[at] < 0]:
        spare = [name for place, name in enumerate(source.names) if place not in places]
        raise InputError(
            f"The input lacks {listed(absent, candidates=spare)}, which the model uses.",
            "Add or rename it. To predict without it, add it with empty cells.",
        )
    read = [at for at in used if declared.get(places[at]) != TEXT]
    ignored = [about.fields[at].name for at in used if at not in read]
    return {at: field_for(about.fields[at], places[at], source) for at in read}, ignored


def _mismatch_text(model: Any, read: list[int], ignored: list[str], scored: Scored) -> str:
    """Say which values of the features in use counted as missing."""
    unknown = []
    blank = []
    for at, unread, n_known in zip(read, scored.unread, scored.n_known, strict=True):
        var = model.description.fields[at]
        if unread.count:
            unknown.append((var, unread.texts))
        elif not n_known and scored.n_rows > 1:
            blank.append(var.name)
    return Mismatches(absent=ignored, unknown=unknown, blank=blank).warning()
