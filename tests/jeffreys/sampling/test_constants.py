"""Properties that the estimates of both normalising constants, log C₀ and log C, must have."""

import numpy as np
import pytest
from scipy import stats
from support.jeffreys_oracle import integrate_constants_on_grid, make_reference_design, measure_calibration
from support.jeffreys_sampling import assert_estimate_matches, make_two_group_data

from designpriors.families.links import LINKS
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.estimates import estimate_log_mean
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.paper import PaperAnalysis
from designpriors.jeffreys.sampling.prior_constant import SubsetSampler
from designpriors.studies.jeffreys.quadrature import integrate_density


def make_saturated_analysis(link):
    X, y, trials = make_two_group_data()
    return Analysis(build_binomial_model(X, y, trials, np.array([0.3, -1.0]), link))


@pytest.mark.parametrize("link", LINKS)
def test_saturated_evidence_is_a_product_of_beta_binomials(link):
    _, y, trials = make_two_group_data()
    analysis = make_saturated_analysis(link)
    assert analysis.log_prior_constant.value == pytest.approx(np.log(np.pi**2 * np.sqrt(32 * 68)), abs=1e-8)
    assert analysis.log_evidence.value == pytest.approx(stats.betabinom.logpmf(y, trials, 0.5, 0.5).sum(), abs=1e-8)
    assert analysis.log_evidence.se == 0


@pytest.mark.parametrize("link", LINKS)
def test_samplers_match_the_closed_forms_of_a_saturated_model(link):
    analysis = make_saturated_analysis(link)
    # There is only one subset, so every weight equals the constant.
    log_weights = SubsetSampler(analysis.model, np.random.default_rng(0)).sample_log_weights(4000)
    assert_estimate_matches(estimate_log_mean(log_weights, 4000), analysis.log_prior_constant.value)
    assert_estimate_matches(analysis.posterior.log_constant, analysis.log_posterior_constant.value)


def test_paper_sampler_matches_the_closed_forms_of_a_saturated_model():
    model = build_binomial_model(*make_two_group_data())
    paper = PaperAnalysis(model)
    exact = Analysis(model)
    assert_estimate_matches(paper.log_prior_constant, exact.log_prior_constant.value)
    assert_estimate_matches(paper.log_posterior_constant, exact.log_posterior_constant.value)


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("design_type", ["continuous", "ties", "grouped", "no intercept"])
def test_constants_match_quadrature(link, design_type):
    rng = np.random.default_rng(2)
    first_column = rng.normal(size=20) if design_type == "no intercept" else np.ones(20)
    X = np.column_stack([first_column, rng.normal(size=20)])
    if design_type == "ties":
        X = (2 * X).round() / 2
    trials = rng.integers(1, 9, 20) if design_type == "grouped" else np.ones(20, dtype=int)
    y = rng.binomial(trials, 0.4)

    analysis = Analysis(build_binomial_model(X, y, trials, link=link))

    assert_estimate_matches(analysis.log_prior_constant, integrate_density(X, link, trials, node_count=10).log_value)
    expected_posterior = integrate_density(X, link, trials, y, step=0.1).log_value + analysis.model.log_binomial
    assert_estimate_matches(analysis.log_posterior_constant, expected_posterior)
    assert analysis.log_evidence.se <= 0.01


@pytest.mark.parametrize("coefficient_count", [1, 2])
def test_constants_with_offsets_match_quadrature(coefficient_count):
    X = np.array([[1.0, 0], [1, 0], [1, 1], [1, 1], [1, 2]])
    y = np.array([1.0, 3, 2, 0, 4])
    trials = np.array([3.0, 4, 2, 3, 6])
    offset = np.array([0, 3, -1, -1, 0.5])
    if coefficient_count == 1:
        # The grid needs two coefficients. A second one with a separate row multiplies each constant by a known factor.
        padded_constants = integrate_constants_on_grid(
            np.vstack([X * [1, 0], [0, 1]]), np.append(y, 0), np.append(trials, 1), np.append(offset, 0)
        )
        expected_prior, expected_posterior = np.subtract(padded_constants, np.log([np.pi, np.pi / 2]))
    else:
        expected_prior, expected_posterior = integrate_constants_on_grid(X, y, trials, offset)

    analysis = Analysis(build_binomial_model(X[:, :coefficient_count], y, trials, offset))

    assert_estimate_matches(analysis.log_prior_constant, expected_prior)
    assert_estimate_matches(analysis.log_posterior_constant, expected_posterior)
    assert_estimate_matches(PaperAnalysis(analysis.model).log_prior_constant, expected_prior)


@pytest.mark.slow
@pytest.mark.parametrize("design_type", ["continuous", "discrete", "separated"])
def test_standard_errors_are_calibrated(design_type):
    X, y, trials, *expected_constants = make_reference_design(design_type)
    analyses = [Analysis(build_binomial_model(X, y, trials), seed, target_se=0.03) for seed in range(40)]
    for name, expected in zip(("log_prior_constant", "log_posterior_constant"), expected_constants, strict=True):
        coverage, se_to_sd_ratio = measure_calibration([getattr(analysis, name) for analysis in analyses], expected)
        assert coverage >= 0.85, name
        assert 0.7 < se_to_sd_ratio < 1.4, name


def test_constants_are_invariant_to_recoding_and_ungrouping():
    rng = np.random.default_rng(3)
    X = np.column_stack([np.ones(30), rng.normal(size=30), rng.integers(0, 3, 30)])
    trials = rng.integers(1, 4, 30)
    y = rng.binomial(trials, 0.5)
    original = Analysis(build_binomial_model(X, y, trials))

    recoded = Analysis(build_binomial_model(X @ rng.normal(size=(3, 3)), y, trials), seed=1)
    assert_estimate_matches(recoded.log_prior_constant - original.log_prior_constant, 0)
    assert_estimate_matches(recoded.log_posterior_constant - original.log_posterior_constant, 0)

    binary_y = np.concatenate([np.arange(count) < successes for successes, count in zip(y, trials, strict=True)])
    row_order = rng.permutation(len(binary_y))
    ungrouped = Analysis(build_binomial_model(np.repeat(X, trials, axis=0)[row_order], binary_y[row_order]))
    assert ungrouped.log_prior_constant == original.log_prior_constant
    assert ungrouped.log_posterior_constant.value == pytest.approx(
        original.log_posterior_constant.value - original.model.log_binomial
    )
