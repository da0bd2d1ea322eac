"""SBBR feature selection as a scikit-learn selector."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.arrays import Bools, Ints
from orangecontrib.cliff.core.ranking import best_features, rank_ranges
from orangecontrib.cliff.estimators.base import Estimator, threads
from orangecontrib.cliff.estimators.frames import as_table, holds_only_numbers
from orangecontrib.cliff.estimators.targets import as_repeats, classified


class SBBRSelector(SelectorMixin, Estimator):
    """Keep the features with the highest SBBR scores, in their original order.

    Parameters
    ----------
    k : int or "auto"
        How many features to keep; all of them, if there are fewer. "auto" keeps the fewest
        that hold nearly all the gain.
    bins : int
        The most bins that a numeric feature is cut into, from 2 to 100.
    scoring : {"gain", "max"}
        "max" is the published score, a feature's highest rank. "gain" sums its ranks and
        subtracts what chance would give. Orange's classes call this `score`, a name that
        scikit-learn reserves for a method.
    n_jobs : int, optional
        The most threads to use.

    Attributes
    ----------
    scores_ : ndarray of shape (features,)
        Each feature's score.
    selected_ : ndarray
        The positions of the kept features, the best first.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> SBBRSelector(k=2).fit(X, y).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    """

    def __init__(
        self,
        k: int | str = "auto",
        *,
        bins: int = 10,
        scoring: str = "gain",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.bins = bins
        self.scoring = scoring
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SBBRSelector:
        """Score the features.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The training rows.
        y : array-like
            Their classes. Rows of unknown class take no part.
        sample_weight : array-like, optional
            Their weights. Small whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        options = arguments.checked(k=self.k, bins=self.bins, scoring=self.scoring)
        k, bins, scoring = options.values()
        table = as_table(X)
        data = as_repeats(classified(self._start_fit(table), y, sample_weight, "SBBRSelector"))
        with threads(self.n_jobs):
            ranking = rank_ranges(data.features, data.target, bins)
        self.scores_ = ranking.scores(scoring)
        self.selected_ = best_features(ranking, scoring, k)
        self._keeps_frames = not holds_only_numbers(table)
        self._finish_fit(data)
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept columns, with their values as they are.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Any rows.

        Returns
        -------
        array, sparse matrix or DataFrame
            If the training DataFrame had columns other than plain numbers, DataFrames stay
            DataFrames, since an array would lose their types. Otherwise `set_output` decides.
        """
        table, kept = as_table(X), self.get_support(indices=True)
        places, found = self._reader.locate(table, "SBBRSelector")
        places = places[kept]
        if (places < 0).all():
            raise ValueError(found.refusal())
        self._warn_of(found)
        if not isinstance(table, pd.DataFrame):
            return table[:, places]
        frame = table.set_axis(range(table.shape[1]), axis=1).reindex(columns=places)
        has_own_names = self._reader.names is None and (places >= 0).all()
        names = pd.Index(self._reader.labels)[kept]
        frame.columns = table.columns[places] if has_own_names else names
        chosen = getattr(self, "_sklearn_output_config", {})
        output = chosen.get("transform", get_config()["transform_output"])
        return frame if self._keeps_frames or output != "default" else frame.to_numpy()

    def _used(self) -> Ints:
        return np.asarray(self.selected_)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)
