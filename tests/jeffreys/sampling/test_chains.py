import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support.jeffreys_oracle import LINK_DISTRIBUTIONS, make_separated_design, sample_by_subsets
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, convert_design_to_frame

from designpriors import AccuracyWarning, JeffreysClassifier, jeffreys_glm, jeffreys_select
from designpriors.families.links import LINKS
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.sampling.chains import sample_by_chains
from designpriors.jeffreys.sampling.target import AccuracyTarget

pytestmark = WARNINGS_AS_ERRORS


def sample_chain_draws(model):
    return sample_by_chains(Analysis(model).mode, np.random.default_rng(0), AccuracyTarget(mean_se=0.005)).draws


@pytest.fixture(scope="module")
def separated_frame():
    return convert_design_to_frame(*make_separated_design(30, 8))


@pytest.fixture(scope="module")
def separated_fit(separated_frame):
    return jeffreys_glm("y ~ .", separated_frame, target_se=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
def test_separated_posterior_and_constant_match_independent_subset_sampling(link):
    X, y = make_separated_design(13, 6)
    expected_constant, expected_draws = sample_by_subsets(X, y, link, 400_000)

    fit = jeffreys_glm("y ~ .", convert_design_to_frame(X, y), link, target_se=0.02)

    assert fit.diagnostics["converged"]
    assert fit.diagnostics["sampler"] == "chains"
    draws = fit.analysis.posterior.draws
    levels = [0.25, 0.5, 0.9]
    for level, quantiles in zip(levels, expected_draws.compute_quantiles(levels).T, strict=True):
        np.testing.assert_allclose(draws.weights @ (draws.values < quantiles), level, atol=0.04)
    difference = fit.log_posterior_constant - expected_constant
    assert difference.converged
    assert abs(difference.value) < 4 * difference.se < 0.15


@pytest.mark.parametrize("link", LINKS)
def test_chains_match_the_beta_posteriors_of_a_saturated_model(link):
    X = np.array([[1.0, 0, 0], [1, 1, 0], [1, 1, 1]])
    offset = np.array([0.5, -1.0, 0.0])
    y = np.array([0.0, 2.5, 700_000])
    trials = np.array([4.0, 3.0, 1_000_000])
    eta = sample_chain_draws(build_binomial_model(X, y, trials, offset, link)).values @ X.T + offset
    uniforms = stats.beta.cdf(LINK_DISTRIBUTIONS[link].cdf(eta), y + 0.5, trials - y + 0.5)
    assert max(stats.kstest(column, "uniform").statistic for column in uniforms.T) < 0.025


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_tied_rows_create_no_spurious_ridges(dtype):
    """On a grid many subsets of rows are singular, although rounding makes their determinants non-zero."""
    covariates = 0.1 + 0.7 * np.random.default_rng(0).integers(0, 3, (40, 3))
    X = np.column_stack([np.ones(40), covariates.astype(dtype)])
    model = build_binomial_model(X, X[:, 1] > 0.5)
    reference = Analysis(model).posterior
    assert reference.sampler == "importance"

    draws = sample_chain_draws(model)

    assert np.abs(draws.values).max() < 1e3
    upper_quartiles = reference.draws.compute_quantiles([0.75])[:, 0]
    np.testing.assert_allclose(draws.weights @ (draws.values < upper_quartiles), 0.75, atol=0.03)


@pytest.mark.slow
def test_chains_are_the_fallback_when_importance_sampling_does_not_converge():
    """A duplicated row with the opposite outcome prevents complete separation, but hardly shortens the ridges."""
    X, y = make_separated_design(30, 8)
    frame = convert_design_to_frame(np.vstack([X, X[0]]), np.append(y, 1 - y[0]))
    fit = jeffreys_glm("y ~ .", frame, target_se=0.1, max_draws=2**17)
    assert fit.diagnostics["converged"]
    assert fit.diagnostics["sampler"] == "chains"
    assert fit.log_posterior_constant.converged


@pytest.mark.slow
def test_classifier_matches_the_formula_fit_under_separation(separated_frame, separated_fit):
    new_X = np.random.default_rng(1).normal(size=(20, 7))
    expected = separated_fit.predict(pd.DataFrame(new_X).add_prefix("x"))
    classifier = JeffreysClassifier().fit(separated_frame.drop(columns="y").to_numpy(), separated_frame["y"].to_numpy())
    assert classifier.converged_
    np.testing.assert_allclose(classifier.predict_proba(new_X)[:, 1], expected, atol=0.035)


def test_selection_matches_the_bayes_factor_under_separation(separated_frame, separated_fit):
    kept_terms = [f"x{index}" for index in range(6)]
    reduced_fit = jeffreys_glm("y ~ " + " + ".join(kept_terms), separated_frame, target_se=0.05)
    expected = special.expit(separated_fit.log_evidence.value - reduced_fit.log_evidence.value)
    selection = jeffreys_select("y ~ .", separated_frame, keep=kept_terms, target_se=0.03)
    assert selection.converged
    assert selection.inclusion["x6"] == pytest.approx(expected, abs=0.06)


@pytest.mark.slow
def test_long_tailed_posterior_is_summarized_by_its_median(separated_frame):
    fit = jeffreys_glm("y ~ .", separated_frame)
    text = str(fit)
    assert fit.long_tailed
    assert "Median" in text
    assert "Mean" not in text
    assert "long tails" in text
    assert list(fit.verdicts()["verdict"][:5]) == ["below zero", "above zero", "above zero", "above zero", "holds zero"]


def test_raising_max_draws_resolves_the_accuracy_warning():
    frame = convert_design_to_frame(*make_separated_design(20, 7))
    with pytest.warns(AccuracyWarning, match="Raise `max_draws`,"):
        assert not jeffreys_glm("y ~ .", frame, max_draws=2048).diagnostics["converged"]
    assert jeffreys_glm("y ~ .", frame, max_draws=2**17).diagnostics["converged"]
