"""Estimator classes, settings and data that the tests of the copula estimators share."""

import numpy as np
import pytest

from designpriors import (
    CopulaClassifier,
    CopulaClassifierCV,
    CopulaCoxRegressor,
    CopulaCoxRegressorCV,
    CopulaPoissonRegressor,
    CopulaPoissonRegressorCV,
)

FAIL_ON_NUMERICAL_WARNINGS = pytest.mark.filterwarnings(
    "error::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning"
)

# The families for which `outcome_data` makes a response.
OUTCOME_FAMILIES = ["poisson", "multinomial", "cox"]
FIXED_RATE_CLASSES = {"poisson": CopulaPoissonRegressor, "multinomial": CopulaClassifier, "cox": CopulaCoxRegressor}
CV_CLASSES = {"poisson": CopulaPoissonRegressorCV, "multinomial": CopulaClassifierCV, "cox": CopulaCoxRegressorCV}

PRIOR_SETTINGS = [{}, {"copula": "t"}, {"copula": "independent"}, {"copula": "independent", "marginal": "normal"}]


def compute_mse(model, X, y):
    return np.mean((model.predict(X) - y) ** 2)


def make_spectra(row_count, column_count, seed):
    """Return nearly collinear X and a response. Each row is a sum of overlapping peaks, rounded to five decimals."""
    rng = np.random.default_rng(seed)
    peaks = 1 / np.cosh((np.linspace(0, 1, column_count) - np.linspace(0, 1, 20)[:, None]) / 0.09)
    heights = rng.normal(size=(row_count, 20))
    return (heights @ peaks).round(5), heights[:, 6:9].sum(axis=1) + 0.1 * rng.normal(size=row_count)
