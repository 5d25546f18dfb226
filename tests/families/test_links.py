import numpy as np
import pytest
from support.jeffreys_oracle import LINK_DISTRIBUTIONS

from designpriors.families.links import LINKS


@pytest.mark.parametrize("name", LINKS)
def test_tails_match_scipy(name):
    link = LINKS[name]
    distribution = LINK_DISTRIBUTIONS[name]
    eta = np.linspace(-30, 5, 71)
    tails = link.tails(eta)
    np.testing.assert_allclose(link.cdf(eta), distribution.cdf(eta), rtol=1e-11)
    np.testing.assert_allclose(tails.log_cdf, distribution.logcdf(eta), rtol=1e-11, atol=1e-15)
    np.testing.assert_allclose(tails.log_sf, distribution.logsf(eta), rtol=1e-11, atol=1e-15)
    expected_log_weights = 2 * distribution.logpdf(eta) - distribution.logcdf(eta) - distribution.logsf(eta)
    np.testing.assert_allclose(np.log(tails.weight), expected_log_weights, rtol=1e-10)


@pytest.mark.parametrize("name", LINKS)
def test_quantiles_match_scipy(name):
    probabilities = np.array([1e-12, 0.2, 0.999])
    np.testing.assert_allclose(LINKS[name].quantile(probabilities), LINK_DISTRIBUTIONS[name].ppf(probabilities))


@pytest.mark.parametrize("name", LINKS)
def test_extreme_tails_are_finite_and_strictly_decreasing(name):
    eta = np.geomspace(10, 1e12, 50)
    left_tails = LINKS[name].tails(-eta)
    right_tails = LINKS[name].tails(eta)
    assert np.isfinite([left_tails, right_tails]).all()
    assert (np.diff(left_tails.log_cdf) < 0).all()
    assert (np.diff(right_tails.log_sf) < 0).all()
