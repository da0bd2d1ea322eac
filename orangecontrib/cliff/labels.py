"""Find the rows of a table whose labels are probably wrong."""

from functools import cached_property

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table

from orangecontrib.cliff.core.arrays import Floats, Ints, dense
from orangecontrib.cliff.core.explaining.label_issues import LabelIssues, find_label_issues
from orangecontrib.cliff.core.work import Progress, silent
from orangecontrib.cliff.explanation import Explanation
from orangecontrib.cliff.orange.inputs import notices_of, training_of
from orangecontrib.cliff.orange.outputs import with_metas

# In noisy data, some class has this share and this many rows that look like another class, and
# yet are no suspects.
_NOISY_SHARE, _NOISY_ROWS = 0.2, 10


class LabelCheck:
    """What `check_labels` found.

    Attributes
    ----------
    data : Table
        The rows that were checked.
    scores : ndarray of shape (rows,)
        How doubtful each label is, from 0 to 1. A row that took no part has 0.
    indices : ndarray
        The positions of the suspects in `data`, the most doubtful first.
    suggested : ndarray
        The likeliest class of each suspect.
    judged : ndarray
        The positions of the rows that took part: those with a known class and some weight.
    explanation : Explanation
        Why each judged row seems to be of its class. Its prototypes are the other judged rows.
    """

    def __init__(self, data: Table, judged: Ints, issues: LabelIssues) -> None:
        self.data, self.judged = data, judged
        self.scores: Floats = np.zeros(len(data))
        self.scores[judged] = issues.scores
        self.indices: Ints = judged[issues.suspects]
        self.suggested: Ints = issues.why.predictions[issues.suspects]
        rows = data if len(judged) == len(data) else data[judged]
        self.explanation = Explanation(rows, rows, issues.why)

    def __repr__(self) -> str:
        return f"<LabelCheck: {len(self.indices)} suspects among {len(self.data)} rows>"

    @property
    def suspect_shares(self) -> Floats:
        """The share of each class's judged rows that are suspects. An empty class has 0."""
        return np.asarray(self._counts(self.indices) / np.maximum(self._counts(self.judged), 1))

    @property
    def is_noisy(self) -> bool:
        """Whether the data looks noisy by nature, so that unlikely labels are mostly bad luck."""
        unlucky = self._counts(np.setdiff1d(np.flatnonzero(self.scores > 0.5), self.indices))
        is_mixed = unlucky >= np.maximum(_NOISY_SHARE * self._counts(self.judged), _NOISY_ROWS)
        return bool(is_mixed.any() and unlucky.sum() > len(self.indices))

    def _counts(self, rows: Ints) -> Ints:
        y = dense(self.data.Y).ravel()[rows].astype(np.intp)
        return np.bincount(y, minlength=len(self.data.domain.class_var.values))

    @cached_property
    def annotated(self) -> Table:
        """All rows, with the metas `doubt`, `suspect` and `suggested`."""
        suggested = np.full(len(self.data), np.nan)
        suggested[self.indices] = self.suggested
        columns = {
            ContinuousVariable("doubt", 3): self.scores,
            DiscreteVariable("suspect", ("No", "Yes")): ~np.isnan(suggested),
            DiscreteVariable("suggested", self.data.domain.class_var.values): suggested,
        }
        return with_metas(self.data, columns)

    @cached_property
    def suspects(self) -> Table:
        """The suspects, the most doubtful first, with the metas of `annotated`."""
        return self.annotated[self.indices]

    @cached_property
    def clean(self) -> Table:
        """All other rows, as they came."""
        return self.data[np.delete(np.arange(len(self.data)), self.indices)]


def check_labels(data: Table, progress_callback: Progress | None = None) -> LabelCheck:
    """Score how doubtful each row's label is, and decide which rows are suspects.

    Each row is judged by the other rows, and is a suspect if a wrong label is clearly likelier
    than bad luck. Where the classes overlap heavily, few rows or none are, but the doubts still
    rank them.

    Parameters
    ----------
    data : Table
        Data with a categorical target.
    progress_callback : callable, optional
        Takes the share done. An exception from it cancels the call.

    Returns
    -------
    LabelCheck

    Examples
    --------
    >>> iris = Table("iris").copy()
    >>> with iris.unlocked():
    ...     iris.Y[7] = 2
    >>> found = check_labels(iris)
    >>> print(found.indices[0], found.suggested[0])
    7 0
    """
    features, labels, rows, _ = training_of(data)
    notices_of(data).warn()
    return LabelCheck(data, rows, find_label_issues(features, labels, progress_callback or silent))
