import numpy as np
import pytest
from scipy import special
from support.jeffreys_data import make_quasi_separated_frame, make_two_arm_frame

from designpriors import jeffreys_glm

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(scope="module")
def fits_with_limit_at_zero():
    """Return fits with 24 seeds. An offset proportional to x shifts its slope, so that the lower HPD limit is zero."""
    data = make_quasi_separated_frame()
    pilot_fits = [jeffreys_glm("y ~ x", data, trials="n", seed=seed) for seed in range(8)]
    lower_limit = np.mean([fit.summary().loc["x", "hpd_low"] for fit in pilot_fits])
    shifted = data.assign(o=lower_limit * data["x"])
    return [jeffreys_glm("y ~ x", shifted, trials="n", offset="o", seed=seed) for seed in range(10, 34)]


def test_summary_matches_moments_of_beta_posteriors():
    summary = jeffreys_glm("y ~ arm", make_two_arm_frame(successes=[3, 9]), trials="n").summary()
    assert list(summary) == ["mode", "mean", "sd", "hpd_low", "hpd_high", "ml", "ml_se", "ml_p", "median", "p_positive"]
    assert summary.loc["Intercept", "mean"] == pytest.approx(special.digamma(3.5) - special.digamma(7.5), abs=0.01)
    expected_sd = special.polygamma(1, [3.5, 7.5, 9.5, 3.5]).sum() ** 0.5
    assert summary.loc["arm[T.b]", "sd"] == pytest.approx(expected_sd, rel=0.01)


def test_odds_ratios_match_quantiles_of_beta_posteriors():
    fit = jeffreys_glm("y ~ arm", make_two_arm_frame(successes=[3, 7]), trials="n")
    logits = special.logit(np.random.default_rng(0).beta([3.5, 7.5], [7.5, 5.5], (10**6, 2)))
    slopes = logits[:, 1] - logits[:, 0]
    row = fit.odds_ratios(0.9, "posterior").loc["arm[T.b]"]
    expected_quantiles = np.quantile(slopes, [0.5, 0.05, 0.95])
    np.testing.assert_allclose(np.log(row[["odds_ratio", "low", "high"]]), expected_quantiles, atol=0.03)
    assert row["p"] == pytest.approx(2 * np.mean(slopes < 0), abs=0.01)
    summary = fit.summary().loc["arm[T.b]"]
    assert summary["median"] == pytest.approx(np.median(slopes), abs=0.01)
    assert summary["p_positive"] == pytest.approx(np.mean(slopes > 0), abs=0.01)


@pytest.mark.slow
def test_limit_at_zero_is_borderline_for_every_seed(fits_with_limit_at_zero):
    assert {np.sign(fit.summary().loc["x", "hpd_low"]) for fit in fits_with_limit_at_zero} == {-1, 1}
    assert {fit.verdicts().loc["x", "verdict"] for fit in fits_with_limit_at_zero} == {"borderline"}


def test_monte_carlo_errors_match_variation_between_seeds(fits_with_limit_at_zero):
    columns = ["hpd_low", "hpd_high", "median", "sd"]
    summaries = np.array([fit.summary()[columns] for fit in fits_with_limit_at_zero])
    errors = np.array([fit.monte_carlo_errors()[columns] for fit in fits_with_limit_at_zero])
    ratios = errors.mean(axis=0) / summaries.std(axis=0, ddof=1)
    assert ((ratios > 0.6) & (ratios < 2)).all()
