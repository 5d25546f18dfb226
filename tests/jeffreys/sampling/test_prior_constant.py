import numpy as np
import pytest
from support.jeffreys_oracle import integrate_factor_prior_constant, make_factor_design
from support.jeffreys_sampling import assert_estimate_matches, estimate_prior_constant

from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.paper import PaperAnalysis
from designpriors.jeffreys.sampling.prior_constant import compute_tie_tolerance


def test_prior_constant_with_rare_levels_matches_quadrature_under_any_coding():
    levels, x, X = make_factor_design([2, 2, 2, 2, 2, 3, 3, 4, 5, 6, 8, 10])
    expected = integrate_factor_prior_constant(levels, x)
    recoded_X = X @ np.random.default_rng(0).normal(size=(13, 13))
    assert_estimate_matches(estimate_prior_constant(X, target_se=0.02), expected)
    assert_estimate_matches(estimate_prior_constant(recoded_X, target_se=0.04), expected)


@pytest.mark.parametrize(
    "add_rounding_error",
    [lambda X: X.astype(np.float32), lambda X: X + np.array([0, 1e9, 0])],
    ids=["single precision", "large shift"],
)
def test_rounding_error_preserves_ties(add_rounding_error):
    X = np.column_stack([np.ones(200), np.random.default_rng(4).integers(0, 6, (200, 2)) * 0.7 + 1.1])
    rounded = estimate_prior_constant(add_rounding_error(X), target_se=0.02)
    assert_estimate_matches(rounded - estimate_prior_constant(X, seed=1, target_se=0.02), 0)


def test_tie_tolerance_is_below_the_spacing_of_many_continuous_rows():
    X = np.column_stack([np.ones(50_000), np.random.default_rng(5).normal(size=50_000)])
    model = build_binomial_model(X, np.zeros(50_000))
    spacings = np.diff(np.sort(model.basis[1]))
    assert np.mean(spacings < compute_tie_tolerance(model)) < 1e-3


def test_paper_sampler_underestimates_the_prior_constant_of_a_continuous_design():
    X = np.column_stack([np.ones(200), np.random.default_rng(6).normal(size=(200, 3))])
    model = build_binomial_model(X, np.zeros(200))
    paper_estimates = [PaperAnalysis(model, seed).log_prior_constant.value for seed in range(5)]
    assert np.median(paper_estimates) < estimate_prior_constant(X, target_se=0.05).value - 1
