"""The Poisson loss, compared with statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import PoissonRegressor
from sklearn.preprocessing import scale
from support.copula_oracle import make_outcome_data
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaPoissonRegressor

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def test_unpenalized_fit_with_weights_and_offset_matches_statsmodels():
    X, y, offset = make_outcome_data("poisson", 80, 4, 0.5, 4)
    weights = np.resize([1, 3, 2], 80)
    reference = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), offset=offset, freq_weights=weights).fit(tol=1e-12)
    fit = CopulaPoissonRegressor(0).fit(X, y, offset, sample_weight=weights)
    assert np.append(fit.intercept_, fit.coef_) == pytest.approx(reference.params, abs=1e-8)
    assert fit.predict(X, offset) == pytest.approx(reference.fittedvalues)


def test_unpenalized_fit_without_intercept_matches_statsmodels():
    X, y, offset = make_outcome_data("poisson", 80, 4, 0.5, 4)
    reference = sm.GLM(y, X, sm.families.Poisson(), offset=offset).fit(tol=1e-12)
    assert CopulaPoissonRegressor(0, fit_intercept=False).fit(X, y, offset).coef_ == pytest.approx(reference.params)


def test_ridge_matches_scikit_learn():
    X, counts, _ = make_outcome_data("multinomial", 30, 50, 0.5, 8)  # The labels 0, 1 and 2 serve as small counts.
    Z = scale(X)
    reference = PoissonRegressor(alpha=4 / 30, tol=1e-10, solver="newton-cholesky").fit(Z, counts)
    fit = CopulaPoissonRegressor(2, copula="independent", marginal="normal").fit(Z, counts)
    assert fit.coef_ == pytest.approx(reference.coef_, abs=1e-6)


@pytest.mark.parametrize("multiplier", [1e-6, 1e9])
def test_scaling_counts_and_rate_changes_only_intercept(multiplier):
    X, y, offset = make_outcome_data("poisson", 50, 6, 0.5, 10)
    X[3, 2] = 40  # A Newton step then overshoots to a very large mean.
    original = CopulaPoissonRegressor(2, copula="independent").fit(X, y, offset)
    scaled = CopulaPoissonRegressor(2 * multiplier, copula="independent").fit(X, y * multiplier, offset)
    assert scaled.coef_ == pytest.approx(original.coef_, abs=1e-6)
    assert scaled.intercept_ == pytest.approx(original.intercept_ + np.log(multiplier), abs=1e-6)
