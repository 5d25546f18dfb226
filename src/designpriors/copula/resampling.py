"""The paper's method for large data: fit many small resamples, and take the median of their slopes."""

from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import clone, is_regressor
from sklearn.utils import check_random_state, get_tags

from designpriors._utils.folds import Folds, expand_group_folds
from designpriors._utils.validation import check_array, check_count
from designpriors.copula.fitting.folds import resolve_folds
from designpriors.copula.fitting.regression import LinearRegressor
from designpriors.errors import InputError


class MedianOfResamples(LinearRegressor):
    """The median of each of a linear regressor's slopes over resamples, with the intercept refitted on all rows.

    Each resample draws rows with replacement, and keeps them in the order of X. If `estimator` has a `cv` setting,
    that splits the resample's distinct rows, so all copies of a row are in one fold. For a series in time order, a
    number of folds therefore gives blocks of time.

    Parameters
    ----------
    estimator : scikit-learn regressor
        A linear regressor under the identity link, which sets `coef_`. It is cloned for each resample.
    n_resamples : int, default=200
        The number of resamples.
    size : int, default=1500
        The number of rows in each resample.
    n_jobs : int, optional
        The number of threads among which the resamples are divided.
    random_state : int or RandomState, optional
        The seed of the resamples.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The median slopes.
    intercept_ : float
        The mean residual of all rows, or 0 if `estimator` fits no intercept.
    coefs_ : ndarray of shape (n_resamples, n_features)
        The slopes of each resample.
    converged_ : bool
        Whether every fit converged. `fit` sets it, and `combine` does not.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X = np.arange(100.0)[:, None]
    >>> MedianOfResamples(LinearRegression(), 5, 20, random_state=0).fit(X, 3 * X[:, 0]).coef_.round(6)
    array([3.])
    """

    family_names = ("gaussian",)

    def __init__(
        self,
        estimator: Any,
        n_resamples: int = 200,
        size: int = 1500,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_resamples = n_resamples
        self.size = size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit every resample, and combine the fits.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        groups : array-like of shape (n_rows,), optional
            Labels for the estimator's splitter.

        Returns
        -------
        self
            The fitted estimator.
        """
        features, response = self._validate_training_data(X, y)
        seed = self._resolve_seed()
        fits = Parallel(self.n_jobs, prefer="threads")(
            delayed(self._fit_validated_resample)(features, response, groups, seed, index)
            for index in range(check_count("n_resamples", self.n_resamples))
        )
        self.converged_ = all(getattr(fit, "converged_", True) for fit in fits)
        return self.combine(X, y, [fit.coef_ for fit in fits])

    def fit_resample(self, X: ArrayLike, y: ArrayLike, index: int, groups: ArrayLike | None = None) -> Any:
        """Fit one resample, for instance in a separate job.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features of all rows.
        y : array-like of shape (n_rows,)
            The response of all rows.
        index : int
            The index of the resample. With an integer `random_state`, nothing else determines its rows.
        groups : array-like of shape (n_rows,), optional
            Labels for the estimator's splitter.

        Returns
        -------
        scikit-learn regressor
            A fitted clone of `estimator`.
        """
        features, response = self._validate_training_data(X, y)
        return self._fit_validated_resample(features, response, groups, self._resolve_seed(), index)

    def combine(self, X: ArrayLike, y: ArrayLike, coefs: ArrayLike) -> Self:
        """Complete the fit from the slopes of resamples that were fitted separately.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features of all rows.
        y : array-like of shape (n_rows,)
            The response of all rows.
        coefs : array-like of shape (n_resamples, n_features)
            The `coef_` of each result of `fit_resample`.

        Returns
        -------
        self
            The fitted estimator.
        """
        features, response = self._validate_training_data(X, y)
        self.coefs_ = check_array("coefs", coefs, 2)
        slopes = np.median(self.coefs_, axis=0)
        has_intercept = getattr(self.estimator, "fit_intercept", True)
        intercept = float(np.mean(response - features @ slopes)) if has_intercept else 0.0
        self._set_coefficients(slopes, intercept)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:  # type: ignore[override]
        """Predict the mean response.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_rows,)
            X·coef_ + intercept_.
        """
        return super().predict(X)

    def score(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Compute R².

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.

        Returns
        -------
        float
            The score, which is at most 1.
        """
        return self._score_predictions(y, self.predict(X), sample_weight)

    def _validate_training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Also check that `estimator` is a regressor that accepts any number, and convert y to floats."""
        if not is_regressor(self.estimator) or get_tags(self.estimator).target_tags.positive_only:
            raise InputError(f"estimator must be a linear regressor; got {type(self.estimator).__name__}.")
        X, y = super()._validate_training_data(X, y)
        return X, check_array("y", y, 1)

    def _resolve_seed(self) -> int:
        """Return an integer `random_state` unchanged, and otherwise draw a seed from it."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _fit_validated_resample(
        self, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None, seed: int, index: int
    ) -> Any:
        """Draw the resample that `seed` and `index` identify, and return a clone of `estimator` fitted to it."""
        rng = np.random.default_rng([seed, index])
        rows = np.sort(rng.integers(len(y), size=check_count("size", self.size, 2)))
        estimator = clone(self.estimator)
        if hasattr(estimator, "cv"):
            estimator.set_params(cv=self._make_resample_folds(estimator.cv, X, y, groups, rows))
        fitted_estimator = estimator.fit(X[rows], y[rows])
        if not hasattr(fitted_estimator, "coef_"):
            raise InputError(f"estimator must be linear, but {type(estimator).__name__} has no coef_.")
        return estimator

    def _make_resample_folds(
        self, cv: Any, X: np.ndarray, y: np.ndarray, groups: ArrayLike | None, rows: np.ndarray
    ) -> Folds:
        """Apply `cv` to the distinct `rows`, and return folds of indices into `rows` that keep duplicates together."""
        if not (cv is None or np.isscalar(cv) or hasattr(cv, "split")):
            raise InputError("estimator.cv must be a number or a splitter. A fixed list of splits cannot be resampled.")
        distinct_rows, distinct_indices = np.unique(rows, return_inverse=True)
        distinct_groups = None if groups is None else np.asarray(groups)[distinct_rows]
        folds = resolve_folds(cv, X[distinct_rows], y[distinct_rows], distinct_groups, self.get_family())
        return expand_group_folds(folds, distinct_indices)
