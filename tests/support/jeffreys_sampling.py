"""Data and assertions shared by the tests of the Jeffreys samplers and of the model search."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model

WARNINGS_AS_ERRORS = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def assert_estimate_matches(estimate, expected):
    """Assert that a `LogConstantEstimate` converged, and is within four standard errors of `expected`."""
    assert estimate.converged
    assert abs(estimate.value - expected) < 4 * estimate.se + 1e-4


def estimate_prior_constant(X, **settings):
    """Estimate log C₀ of the design `X` with one trial per row. It does not depend on the response."""
    return Analysis(build_binomial_model(X, np.full(len(X), 0.5)), **settings).log_prior_constant


def make_two_group_data():
    """Return the design, the successes and the trials of a saturated model with one binary covariate."""
    return np.array([[1.0, 0], [1, 1]]), np.array([19.0, 52]), np.array([32.0, 68])


def convert_design_to_frame(X, y):
    """Return a frame with the columns x0, x1, … and y, omitting the intercept column of `X`."""
    return pd.DataFrame(X[:, 1:]).add_prefix("x").assign(y=y)


def make_selection_frame(row_count, term_count):
    """Return independent normal predictors x0, x1, …, and a binary y that depends on the first two."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(row_count, term_count))).add_prefix("x")
    return frame.assign(y=frame["x0"] + 0.7 * frame["x1"] + rng.logistic(size=row_count) > 0)


def make_mixed_frame():
    """Return 80 rows of a continuous x, a binary b, a factor g, and a binary y that depends on x and b."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=80), "b": rng.integers(0, 2, 80), "g": rng.choice(list("abc"), 80)})
    return frame.assign(y=(rng.random(80) < special.expit(0.6 * frame["x"] + frame["b"] - 0.5)).astype(int))
