import numpy as np
import pytest
from scipy import stats
from support.jeffreys_oracle import make_reference_design
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, assert_estimate_matches

from designpriors.families.links import LINKS
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.sampling import importance
from designpriors.jeffreys.sampling.adaptation import AdaptedProposal
from designpriors.jeffreys.sampling.proposal import StudentProposal
from designpriors.jeffreys.weighted import WeightedDraws
from designpriors.studies.jeffreys.quadrature import integrate_density

pytestmark = WARNINGS_AS_ERRORS


@pytest.mark.parametrize("link", LINKS)
def test_summaries_match_a_skewed_beta_posterior(link):
    """With only an intercept and no success in n trials, F(β) has the posterior Beta(½, n + ½)."""
    quantiles = LINKS[link].quantile(stats.beta.ppf((np.arange(200_000) + 0.5) / 200_000, 0.5, 8.5))
    hpd_start = np.argmin(quantiles[190_000:] - quantiles[:10_000])
    expected_sd = quantiles.std()

    posterior = Analysis(build_binomial_model(np.ones((8, 1)), np.zeros(8), link=link)).posterior

    draws = posterior.draws
    assert posterior.converged
    np.testing.assert_allclose([draws.mean[0], draws.sd[0]], [quantiles.mean(), expected_sd], atol=0.02 * expected_sd)
    np.testing.assert_allclose(
        draws.compute_hpd_intervals(0.95)[0], quantiles[[hpd_start, hpd_start + 190_000]], atol=0.1 * expected_sd
    )


@pytest.mark.slow
def test_independent_runs_agree_on_a_separated_posterior():
    """The ridges dominate the mean, so runs that missed different ridges would disagree."""
    X = np.column_stack([np.ones(30), np.random.default_rng(1).normal(size=(30, 3))])
    model = build_binomial_model(X, X[:, 1] > 0)
    first = Analysis(model, seed=0).posterior
    second = Analysis(model, seed=1).posterior
    assert first.converged
    assert second.converged
    assert_estimate_matches(first.log_constant - second.log_constant, 0)
    assert (np.abs(first.draws.mean - second.draws.mean) < 0.02 * first.draws.sd).all()


def test_mean_norm_under_complete_separation_matches_quadrature():
    X, y, *_ = make_reference_design("separated")
    quadrature = integrate_density(X, successes=y, step=0.1)
    draws = Analysis(build_binomial_model(X, y)).posterior.draws
    mean_norm = draws.weights @ np.linalg.norm(draws.values, axis=1)
    assert mean_norm == pytest.approx(quadrature.mass_fractions @ quadrature.radii, rel=0.02)


@pytest.mark.parametrize("shape", [-0.3, 0.4, 0.9])
def test_pareto_k_recovers_the_shape_of_the_weights_tail(shape):
    weights = stats.genpareto.rvs(shape, size=200_000, random_state=0)
    assert WeightedDraws(np.zeros((len(weights), 1)), np.log(weights)).pareto_k == pytest.approx(shape, abs=0.12)


def test_budget_for_a_low_accuracy_constant_is_capped_by_the_cost_of_chains(monkeypatch):
    X, y, _, _, expected = make_reference_design("continuous")
    budgets = []

    def make_off_center_proposal(target, rng, target_se, max_draws):
        budgets.append(max_draws)
        proposal = StudentProposal(target.mode + 12 * target.root[0], target.root, df=30.0)
        return AdaptedProposal(proposal, efficiency=0.5)

    monkeypatch.setattr(importance, "adapt_proposal", make_off_center_proposal)
    estimate = Analysis(build_binomial_model(X, y), target_se=0.2).log_posterior_constant
    assert estimate.converged
    assert abs(estimate.value - expected) < 4 * estimate.se
    assert budgets[0] < 2**15
