"""CLIFF Cases: a few real rows, each with the traits that matter for it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from Orange.data import Domain, Table
from Orange.preprocess import Preprocess

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Floats
from orangecontrib.cliff.core.cases.describing import fit_cases
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.explaining.cards import Card
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.model import PrototypeLearner, PrototypeModel
from orangecontrib.cliff.orange.exporting import export_model
from orangecontrib.cliff.orange.inputs import field_of, target_problem, training_of


class CaseModel(PrototypeModel):
    """Predicts a mixture of a few cases' outcomes. Pickled, it holds no other training rows.

    Printing it gives the cards, as does showing it in a notebook.

    Attributes
    ----------
    cases : Table
        The cases, which are training rows with their ids. The largest comes first.
    cards : list of Card
        Each case's traits and figures.
    row_numbers : list of int
        Each case's row in the training data, counted from 1.
    outcomes : ndarray of shape (cases, classes) or (cases,)
        Each case's class probabilities, or its target value.
    biases : ndarray of shape (cases,)
        What each case scores before its costs are taken off.
    """

    _fitted: CaseMixture

    def __init__(
        self, cases: Table, mixture: CaseMixture, cards: list[Card], row_numbers: Sequence[int]
    ) -> None:
        super().__init__(cases, mixture)
        self.cards, self.row_numbers = cards, [int(number) for number in row_numbers]
        self.outcomes, self.biases = mixture.outcomes, mixture.biases

    def __repr__(self) -> str:
        return f"<CaseModel: {self.description.summary[:-1]}>"

    def __str__(self) -> str:
        return self.description.as_text(self.case_names)

    def _repr_html_(self) -> str:
        return self.description.as_html(self.case_names)

    @property
    def cases(self) -> Table:
        """The cases."""
        return self.prototypes

    @property
    def description(self) -> Description:
        """The model with the names of its columns."""
        fields = [field_of(var) for var in self.domain.attributes]
        return Description(self._fitted, self.cards, fields, field_of(self.domain.class_var))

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
        """Tell how much it matters that each value differs from each case's.

        Parameters
        ----------
        data : Table
            Some rows.

        Returns
        -------
        ndarray of shape (rows, cases, features)
            The features are those of `cases`. A cost is never negative, is 0 at the case's own
            value, and never falls as a number moves away from it.
        """
        return self._fitted.costs(self._features(data))

    def memberships(self, data: Table) -> Floats:
        """Tell how much each row belongs to each case. The prediction is this times `outcomes`.

        Parameters
        ----------
        data : Table
            Some rows.

        Returns
        -------
        ndarray of shape (rows, cases)
            For a complete row, the softmax of the `biases` less the summed `costs`.
        """
        return self._fitted.memberships(self._features(data))

    def export(self, path: str | Path, table: str = "data", rows: Table | None = None) -> None:
        """Write the model as a file that predicts without Orange or Python.

        The file shows the cases' values of the features in use, but not which rows they are.

        Parameters
        ----------
        path : str or Path
            Its ending chooses the format: ".sql" for a query, ".xlsx" for a workbook, or ".html"
            for a web page. The file is written whole or not at all.
        table : str
            The table that the query reads.
        rows : Table, optional
            Rows to put on the workbook's sheet "Score", with all their columns.

        Raises
        ------
        ValueError
            If a feature in use was computed, as by Normalize, or the format cannot hold the model.
        """
        export_model(self, self._marginals, path, table, rows)


class CaseLearner(PrototypeLearner):
    """Find a few real rows that predict classes or a number, and what matters for each.

    It takes categories, dates, missing values, row weights and sparse data as they are.

    Parameters
    ----------
    count : int or "auto"
        The most cases to keep, which is at least the number of classes. "auto" finds the number.
    preprocessors : Preprocess or sequence of Preprocess, optional
        Applied to the training data first.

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
    ) -> None:
        super().__init__(arguments.steps(preprocessors))
        self.count = arguments.whole_or_auto("count", count)
        self.name = "CLIFF Cases"

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> CaseModel:
        """Fit a model. See `PrototypeLearner`."""
        model: CaseModel = super().__call__(data, progress_callback)
        numbers, ids = np.array(model.row_numbers), model.cases.ids
        # A preprocessor that drops rows changes their numbers, but not their ids.
        is_moved = not np.array_equal(data.ids.take(numbers - 1, mode="clip"), ids)
        if is_moved and np.isin(ids, data.ids).all():
            model.row_numbers = [int((data.ids == each).argmax()) + 1 for each in ids]
        return model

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
        times = [at for at, var in enumerate(data.domain.attributes) if var.is_time]
        kept, mixture, cards = fit_cases(features, target, self.count, times, progress)
        return CaseModel(data[rows[kept]], mixture, cards, (rows[kept] + 1).tolist())
