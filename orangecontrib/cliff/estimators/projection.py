"""FastMap as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.projection import fit_fastmap
from orangecontrib.cliff.estimators.base import Estimator, threads
from orangecontrib.cliff.estimators.frames import as_table


class FastMapTransformer(TransformerMixin, Estimator):
    """Project rows onto lines between distant pairs of rows, the pivots.

    Parameters
    ----------
    n_components : int
        The most components to find; it stops early when no distance is left.
    normalize : bool
        Whether numeric differences are divided by the feature's training range.
    metric : {"euclidean", "manhattan", "cosine"}
        The distance to keep.
    random_state : int, RandomState or None
        Seeds the choice of the row from which each search for pivots starts.
    n_jobs : int, optional
        The most threads to use.

    Attributes
    ----------
    n_components_ : int
        The number of components found.
    pivot_indices_ : ndarray of shape (components, 2)
        The pivots' positions among the training rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> FastMapTransformer().fit_transform(load_iris().data).shape
    (150, 2)
    """

    _needs_y = False

    def __init__(
        self,
        n_components: int = 2,
        *,
        normalize: bool = True,
        metric: str = "euclidean",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> FastMapTransformer:
        """Find the pivots.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        state = self.random_state
        options = arguments.checked(
            n_components=self.n_components,
            normalize=self.normalize,
            metric=self.metric,
            random_state=state.randint(2**31 - 1) if hasattr(state, "randint") else state,
        )
        features = self._start_fit(as_table(X))
        with threads(self.n_jobs):
            self._fitted = fit_fastmap(features, *options.values())
        if not len(self._fitted.pivots):
            raise ValueError(
                f"All rows of X are identical (n_samples={len(features)}), so there is no "
                "distance to keep. Pass more rows, or features that vary."
            )
        self.pivot_indices_ = self._fitted.pivots
        self.n_components_ = len(self.pivot_indices_)
        self._finish_fit(features, plain_distance=True)
        return self

    def transform(self, X: Any) -> Any:
        """Return the coordinates of any rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame
            Any rows.

        Returns
        -------
        ndarray of shape (rows, components)
        """
        features = self._new_features(X)
        with threads(self.n_jobs):
            return self._fitted.coordinates(features)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the components' names, which are FM1, FM2 and so on."""
        check_is_fitted(self)
        if input_features is not None:
            if self._reader.names not in (None, list(input_features)):
                raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
            if len(input_features) != self.n_features_in_:
                raise ValueError("input_features should have length equal to n_features_in_.")
        return np.array([f"FM{place + 1}" for place in range(self.n_components_)], dtype=object)
