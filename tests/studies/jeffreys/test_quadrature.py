import numpy as np
import pytest
from support.jeffreys_oracle import compute_log_posterior, integrate_constants_on_grid

from designpriors.families.links import get_link
from designpriors.studies.jeffreys.quadrature import compute_log_prior, integrate_density

X = np.array([[1.0, -1], [1, 0], [1, 2]])


def test_polar_quadrature_matches_grid_quadrature():
    successes = np.array([1.0, 2, 2])
    trials = np.array([4.0, 3, 2])
    log_binomial_coefficients = np.log(4 * 3)
    expected_prior, expected_posterior = integrate_constants_on_grid(X, successes, trials)
    assert integrate_density(X, "logit", trials).log_value == pytest.approx(expected_prior, abs=1e-4)
    log_posterior_constant = integrate_density(X, "logit", trials, successes).log_value + log_binomial_coefficients
    assert log_posterior_constant == pytest.approx(expected_posterior, abs=1e-4)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_log_prior_matches_direct_formula(link):
    beta = np.array([[0.3, -0.8], [-1.0, 0.5]])
    successes = np.zeros(3)
    log_likelihood = get_link(link).tails(beta @ X.T).log_sf.sum(axis=1)
    expected = compute_log_posterior(beta, X, successes, np.ones(3), link=link) - log_likelihood
    np.testing.assert_allclose(compute_log_prior(X, link, beta), expected)
