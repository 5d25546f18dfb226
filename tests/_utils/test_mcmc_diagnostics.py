import numpy as np
import pytest
from scipy.signal import lfilter

from designpriors._utils.mcmc_diagnostics import compute_bulk_ess, compute_r_hat, estimate_variance_of_mean

# The chains' autocorrelation, length and separation, and what ArviZ 0.23.4's rhat and ess give for them.
ARVIZ_RESULTS = [
    (0, 500, 0, 1.002050, 2062.7),
    (0.9, 1000, 0, 1.013420, 223.01),
    (0.9, 601, 1, 1.086554, 53.922),
    (-0.5, 400, 0, 1.005169, 5126.6),
    (0.99, 800, 0, 1.138689, 24.988),
]


def test_diagnostics_agree_with_arviz():
    rng = np.random.default_rng(0)
    for correlation, length, separation, expected_r_hat, expected_ess in ARVIZ_RESULTS:
        chains = (
            lfilter([1], [1, -correlation], rng.standard_t(3, size=(4, length))) + separation * np.arange(4)[:, None]
        )
        assert compute_r_hat(chains[None]) == pytest.approx(expected_r_hat, abs=1e-6)
        assert compute_bulk_ess(chains[None]) == pytest.approx(expected_ess, rel=0.002)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_diagnostics_match_closed_forms_for_autoregression(correlation):
    draws = np.random.default_rng(0).normal(size=(20, 4, 3000))
    for t in range(1, 3000):
        draws[..., t] = correlation * draws[..., t - 1] + np.sqrt(1 - correlation**2) * draws[..., t]
    expected_ess = 12_000 * (1 - correlation) / (1 + correlation)
    assert compute_bulk_ess(np.exp(3 * draws)).mean() == pytest.approx(expected_ess, rel=0.06)
    assert estimate_variance_of_mean(draws).mean() == pytest.approx(1 / expected_ess, rel=0.08)

    first_chain_indicator = np.eye(4, 1)
    assert compute_r_hat(draws).max() < 1.02
    assert compute_r_hat(draws + first_chain_indicator).min() > 1.05
    assert compute_r_hat(draws * (1 + 2 * first_chain_indicator)).min() > 1.05
