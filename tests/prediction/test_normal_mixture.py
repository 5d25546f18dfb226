import numpy as np
import pytest
from scipy import special

from designpriors.prediction.normal_mixture import compute_logistic_normal_mean, compute_mixture_quantile


def test_normal_mixture_approximates_the_logistic_cdf():
    x = np.linspace(-30, 30, 2001)
    assert np.abs(compute_logistic_normal_mean(x, 0.0) - special.expit(x)).max() < 1e-4


@pytest.mark.parametrize("level", [0.001, 0.05, 0.5, 0.975])
def test_mixture_quantile_inverts_the_cdf(level):
    rng = np.random.default_rng(0)
    means = rng.standard_t(2, (40, 300))
    variances = np.exp(rng.normal(0, 3, (40, 300)))
    quantiles = compute_mixture_quantile(means, variances, level)
    cdf = special.ndtr((quantiles[:, None] - means) / np.sqrt(variances)).mean(axis=1)
    assert cdf == pytest.approx(level, abs=1e-6)
