"""CLIFF Cases: a model of a few printed traits."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from Orange.data import Domain, Table
from Orange.preprocess import Preprocess

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats, Ints
from orangecontrib.cliff.core.cases.comparables import find_comparables, own_places
from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.figures import Card, Figures
from orangecontrib.cliff.core.cases.fitting import fit_cases
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.cases.options import CaseOptions, directions_of
from orangecontrib.cliff.core.cases.printing import as_html, as_text
from orangecontrib.cliff.core.cases.ranges import LEVEL, interval
from orangecontrib.cliff.core.cases.validation import cross_validate
from orangecontrib.cliff.core.work import Progress, silent, stage
from orangecontrib.cliff.model import PrototypeLearner, PrototypeModel
from orangecontrib.cliff.orange.exporting import export_model
from orangecontrib.cliff.orange.inputs import check_table, field_of, target_problem, training_of
from orangecontrib.cliff.orange.lineage import ancestry
from orangecontrib.cliff.orange.matching import classes_like
from orangecontrib.cliff.orange.outputs import in_domain
from orangecontrib.cliff.schema.wording import quietly


class CaseModel(PrototypeModel):
    """A few printed traits that give a prediction, with real rows as worked examples.

    Printing it gives the whole model, as does showing it in a notebook. Pickled, it holds no
    training rows but its cases.

    Attributes
    ----------
    row_numbers : list of int
        Each case's row in the training data, counted from 1.
    """

    _fitted: CaseMixture

    def __init__(
        self, cases: Table, mixture: CaseMixture, figures: Figures, row_numbers: Sequence[int]
    ) -> None:
        super().__init__(cases, mixture)
        self._figures = figures
        self.row_numbers = [int(number) for number in row_numbers]

    def __repr__(self) -> str:
        return f"<CaseModel: {self.description.summary[:-1]}>"

    def __str__(self) -> str:
        return as_text(self.description.printout(self.case_names))

    def _repr_html_(self) -> str:
        return as_html(self.description.printout(self.case_names))

    @property
    def cases(self) -> Table:
        """The cases, which are training rows with their ids. The largest comes first."""
        return self.prototypes

    @property
    def cards(self) -> list[Card]:
        """Each case's figures."""
        return self._figures.cards

    @property
    def outcomes(self) -> Floats:
        """Each case's class probabilities, or its number before any adjustment."""
        return self._fitted.outcomes

    @property
    def biases(self) -> Floats:
        """What each case scores before its costs are taken off."""
        return self._fitted.biases

    @property
    def link(self) -> str:
        """For a number: "identity", or "log" if outcomes and adjustments are logarithms."""
        return self._fitted.link

    @property
    def quality(self) -> dict[str, Any] | None:
        """The scores on rows that the fit never saw; None unless the learner validated.

        Classes have "AUC", "accuracy" and "Brier", and a number has "R2" and "MAE". Keys such as
        "baseline accuracy" give the score of always guessing the same. There are also "beats
        guessing", "rows" and "folds", and with a cut-off, "flagged", "recall" and "precision".
        """
        return self._figures.quality

    @property
    def description(self) -> Description:
        """The model with the names of its columns."""
        fields = [field_of(var) for var in self.domain.attributes]
        return Description(self._fitted, self._figures, fields, field_of(self.domain.class_var))

    @property
    def case_names(self) -> list[str]:
        """Each case's row number, after its first text meta if it has one."""
        texts = [var for var in self.domain.metas if var.is_string]
        names = self.cases.get_column(texts[0]) if texts else [""] * len(self.cases)
        return [
            f"{name[:60]}, row {number}" if isinstance(name, str) and name else f"row {number}"
            for name, number in zip(names, self.row_numbers, strict=True)
        ]

    def costs(self, data: Table) -> Floats:
        """Tell what each value lacks of the most points that its trait gives.

        Parameters
        ----------
        data : Table
            Some rows.

        Returns
        -------
        ndarray of shape (rows, cases, features)
            The features are those of `cases`. Each point that is lacking costs ln 2 / 10.
        """
        return self._fitted.costs(self._features(data))

    def memberships(self, data: Table) -> Floats:
        """Tell how much each row belongs to each case. The probabilities are this times `outcomes`.

        Parameters
        ----------
        data : Table
            Some rows.

        Returns
        -------
        ndarray of shape (rows, cases)
            The softmax of the `biases` less the summed `costs`.
        """
        return self._fitted.memberships(self._features(data))

    def adjustments(self, data: Table) -> Floats:
        """Tell what each value adds to a predicted number.

        Parameters
        ----------
        data : Table
            Some rows.

        Returns
        -------
        ndarray of shape (rows, features)
            The prediction is their sum plus `memberships` times `outcomes`, or the exponential of
            that if the `link` is "log". It is at least 0 if no training target was negative.
        """
        return self._fitted.adjustments(self._features(data))

    def interval(self, data: Table, level: float = LEVEL) -> Floats:
        """Give each predicted number a range, which is wider if values that matter are blank.

        Parameters
        ----------
        data : Table
            Some rows.
        level : float
            The share of new rows whose target should lie in their range.

        Returns
        -------
        ndarray of shape (rows, 2)
            The lower and the upper ends.
        """
        return interval(self._fitted, self._figures.ranges, self._features(data), level)

    def comparables(self, data: Table, reference: Table, count: int = 5) -> Ints:
        """Find the reference rows that differ least from each row in what matters to the model.

        Parameters
        ----------
        data : Table
            Some rows. None is its own comparable.
        reference : Table
            The rows to choose from. If some have a target, those without one are passed over.
        count : int
            How many to find for each row.

        Returns
        -------
        ndarray of shape (rows, count)
            Indices into `reference`, the closest first.
        """
        target = self.domain.class_var
        known = classes_like(reference, target)
        places = np.flatnonzero(np.isfinite(known) | np.isnan(known).all())
        rows = self._features(data)
        others = self._features(reference).rows(places)
        own = own_places(rows, data.ids, others, reference.ids[places])
        # A file that is opened twice gives its rows other ids, but the same values and targets.
        targets = classes_like(data, target)
        same = own_places(rows, targets.view(np.int64), others, known[places].view(np.int64))
        own = np.where((own < 0) & np.isfinite(targets), same, own)
        return places[find_comparables(self._fitted, rows, others, count, own)]

    def export(
        self,
        path: str | Path,
        table: str = "data",
        rows: Table | None = None,
        *,
        dialect: str = "standard",
    ) -> None:
        """Write the model as a file that predicts without Orange or Python.

        The file holds the cards, but not the cases or any other training row.

        Parameters
        ----------
        path : str or Path
            Its ending chooses the format: ".sql" for a query, ".xlsx" for a workbook, or ".html"
            for a web page. The file is written whole or not at all.
        table : str
            The table that the query reads.
        rows : Table, optional
            Rows to put on the workbook's sheet "Score", with all their columns.
        dialect : {"standard", "mysql", "spark"}
            The query's dialect. The first runs in SQLite, DuckDB and PostgreSQL.

        Raises
        ------
        ValueError
            If a feature in use was computed, as by Normalize, or the format cannot hold the model.
        """
        export_model(self, path, table, rows, dialect)


class CaseLearner(PrototypeLearner):
    """Learn a scorecard, a few cards or a price list that anyone can work by hand.

    It takes categories, dates, missing values, row weights and sparse data as they are.

    Parameters
    ----------
    count : int or "auto"
        The most cases to keep, which is at least the number of classes. "auto" finds the number.
    preprocessors : Preprocess or sequence of Preprocess, optional
        Applied to the training data first.
    traits : int or "auto"
        The most traits in all. "auto" keeps the model short unless that clearly costs accuracy.
    monotonic_cst : dict, optional
        Directions by feature name. With 1, more of the feature always favours the second of two
        classes, or raises the number. -1 does the opposite.
    cutoff : dict, optional
        One of two classes, and the probability from which it is predicted, as in {"bad": 0.17}.
    validate : bool
        Whether to score the model on rows that it has not seen, for `CaseModel.quality`.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = CaseLearner()(iris)
    >>> len(model.cases)
    3
    >>> model(iris[::50])
    array([0., 1., 2.])
    """

    __returns__ = CaseModel

    def __init__(
        self,
        count: int | str = "auto",
        preprocessors: Preprocess | Iterable[Preprocess] | None = None,
        *,
        traits: int | str = "auto",
        monotonic_cst: Mapping[str, int] | None = None,
        cutoff: Mapping[str, float] | None = None,
        validate: bool = False,
    ) -> None:
        super().__init__(arguments.steps(preprocessors))
        self.count = count
        self.traits = traits
        self.monotonic_cst = monotonic_cst
        self.cutoff = cutoff
        self.validate = validate
        # A bad option is refused here, and not at the first fit.
        CaseOptions.of(self)
        self.name = "CLIFF Cases"

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({**vars(CaseOptions()), **state})

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> CaseModel:
        """Fit a model. See `PrototypeLearner`."""
        check_table(data)
        progress = progress_callback or silent
        learner = copy(self)
        learner.validate = False
        if self.monotonic_cst is not None:
            fields = list(map(field_of, data.domain.attributes))
            ways = zip(fields, directions_of(self.monotonic_cst, fields), strict=True)
            learner.monotonic_cst = {field.name: int(way) for field, way in ways if way}
        report = stage(progress, 0, 0.2 if self.validate else 1)
        model: CaseModel = PrototypeLearner.__call__(learner, data, report)
        numbers, ids = np.array(model.row_numbers), model.cases.ids
        # A preprocessor that drops rows changes their numbers, but not their ids.
        is_moved = not np.array_equal(data.ids.take(numbers - 1, mode="clip"), ids)
        if is_moved and np.isin(ids, data.ids).all():
            model.row_numbers = [int((data.ids == each).argmax()) + 1 for each in ids]
        return learner._validated(model, data, stage(progress, 0.2, 1)) if self.validate else model

    def incompatibility_reason(self, domain: Domain) -> str | None:
        """Say why a domain's target is unsuitable; None if it is fine."""
        if not domain.class_vars:
            return "The data has no target. Choose one with Select Columns."
        return None if domain.has_continuous_class else target_problem(domain)

    def _fit(self, data: Table, progress: Progress) -> CaseModel:
        features, target, rows, _ = training_of(data, self.incompatibility_reason)
        if (np.diff(data.ids[rows]) < 0).any():
            # Which of several identical rows becomes a case must not depend on their order.
            order = np.argsort(data.ids[rows], kind="stable")
            features, target, rows = features.rows(order), target.rows(order), rows[order]
        options = CaseOptions.of(self)
        if isinstance(options.monotonic_cst, Mapping):
            # A feature that a preprocessor has dropped obeys any direction.
            names = {var.name for var in ancestry(data.domain.attributes)}
            ways = {name: way for name, way in options.monotonic_cst.items() if name in names}
            options = replace(options, monotonic_cst=ways)
        fields = list(map(field_of, data.domain.variables))
        kept, mixture, figures = fit_cases(features, target, fields, options, progress)
        return CaseModel(data[rows[kept]], mixture, figures, (rows[kept] + 1).tolist())

    def _validated(self, model: CaseModel, data: Table, progress: Progress) -> CaseModel:
        """Return the model with its `quality`. Preprocessors are fitted anew in each fold."""
        labelled = in_domain(data, Domain(data.domain.attributes, model.domain.class_vars), data.X)
        features, target, rows, _ = training_of(labelled, self.incompatibility_reason)

        def predict(seen: Ints, held: Ints, progress: Progress) -> Floats:
            with quietly():
                fold = self(data[rows[seen]], progress)
                return fold._fitted.predict(fold._features(data[rows[held]])).outputs

        quality = cross_validate(predict, features, target, model._fitted.cutoff, progress)
        # `copy` would go through pickling, and lose the training rows.
        scored = object.__new__(CaseModel)
        scored.__dict__ = {**vars(model), "_figures": replace(model._figures, quality=quality)}
        return scored
