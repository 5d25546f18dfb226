"""Mean imputation of a design matrix, under which a missing value contributes the average effect."""

import numpy as np


def compute_column_means(X: np.ndarray) -> np.ndarray:
    """Return the mean of each column's observed values, of shape (n_columns,). It is 0 if there are none."""
    is_observed = ~np.isnan(X)
    # Summed about one observed value, so that a constant column stays exactly constant.
    origin = np.nan_to_num(X[is_observed.argmax(axis=0), np.arange(X.shape[1])])
    return origin + np.where(is_observed, X - origin, 0).sum(axis=0) / np.maximum(is_observed.sum(axis=0), 1)


def fill_missing_values(X: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return a copy of X with each NaN replaced by its column's entry in `means`."""
    return np.where(np.isnan(X), means, X)
