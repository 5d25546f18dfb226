"""Settings that the tests of the copula solver and of the likelihoods share."""

import pytest

PAPER_SETTINGS = {"shrinkage": 0.001, "noise_variance": 0.5}
L1_RATIO_BY_MARGINAL = {"laplace": 1.0, "elastic_net": 0.5, "normal": 0.0}
OUTCOME_FAMILIES = ["poisson", "multinomial", "cox"]

# For tests that call other libraries, whose own warnings are irrelevant.
FAIL_ON_NUMERICAL_WARNINGS = pytest.mark.filterwarnings(
    "error::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning"
)
