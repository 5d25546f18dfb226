"""Ordinary least squares with its exact intervals: a reference method for studies of coverage."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from statsmodels.regression.linear_model import OLS


class LeastSquares(RegressorMixin, BaseEstimator):
    """Least squares with an intercept, by statsmodels. Its t intervals are exact under normal noise."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the rows `X` (n_rows, n_features), which must outnumber the coefficients, to `y` (n_rows,)."""
        features, response = validate_data(self, X, y, y_numeric=True)
        row_count, feature_count = features.shape
        if row_count <= feature_count + 1:
            raise ValueError(f"Least squares needs over {feature_count + 1} rows; got n_samples={row_count}.")
        self.results_ = OLS(response, _add_intercept(features)).fit()
        self.intercept_ = self.results_.params[0]
        self.coef_ = self.results_.params[1:]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the fitted means (n_rows,)."""
        return self._make_design(X) @ self.results_.params

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """Return the intervals (n_rows, 2) of new responses."""
        design = self._make_design(X)
        return self.results_.get_prediction(design).conf_int(obs=True, alpha=1 - level)

    def coef_interval(self, level: float = 0.95) -> np.ndarray:
        """Return the confidence intervals (n_features, 2) of the slopes."""
        check_is_fitted(self)
        return self.results_.conf_int(1 - level)[1:]

    def _make_design(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return _add_intercept(validate_data(self, X, reset=False))


def _add_intercept(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])
