"""Simulated data for the benchmarks of Jeffreys's prior."""

import numpy as np
import pandas as pd
from scipy import special


def simulate_logistic_data(
    rng: np.random.Generator, row_count: int, feature_count: int, correlation: float, active_count: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate equicorrelated normal features, and binary outcomes whose log odds have SD 1 and intercept −½.

    Parameters
    ----------
    rng : Generator
        The source of the random draws.
    row_count, feature_count : int
        The shape of X.
    correlation : float
        The correlation of every pair of features.
    active_count : int, optional
        The number of leading features that have a non-zero coefficient. By default all do.

    Returns
    -------
    X : ndarray of shape (row_count, feature_count)
    y : ndarray of shape (row_count,)
    """
    if active_count is None:
        active_count = feature_count
    X = np.sqrt(1 - correlation) * rng.normal(size=(row_count, feature_count))
    X += np.sqrt(correlation) * rng.normal(size=(row_count, 1))
    signal = X[:, :active_count] @ rng.normal(size=active_count)
    probabilities = special.expit(signal / signal.std() - 0.5)
    return X, (rng.random(row_count) < probabilities).astype(int)


def add_intercept(X: np.ndarray) -> np.ndarray:
    """Return X with a leading column of ones."""
    return np.column_stack([np.ones(len(X)), X])


def make_table(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """Return a table with the columns x0, x1, … and y."""
    return pd.DataFrame(X).add_prefix("x").assign(y=y)
