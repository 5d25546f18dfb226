"""The density and the sampler of CopulaPrior."""

import numpy as np
import pytest
from scipy import stats

from designpriors import CopulaPrior, InputError

CORRELATION = [[1, 0.6], [0.6, 1]]


def make_quadrature_rule(limit):
    """Return composite Gauss–Legendre nodes and weights on [−limit, limit].

    The pieces have a boundary at the kink, and are narrow enough for the t copula's ridges along the diagonals.
    """
    edges = np.linspace(-limit, limit, 121)
    nodes, weights = np.polynomial.legendre.leggauss(5)
    half_widths = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half_widths * (nodes + 1)).ravel(), (half_widths * weights).ravel()


@pytest.mark.slow
@pytest.mark.parametrize("marginal", ["laplace", "normal", "elastic_net"])
@pytest.mark.parametrize(("copula", "df"), [("independent", 10), ("gauss", 10), ("t", 10), ("t", 1)])
def test_density_is_normalized_and_matches_sample_moments(copula, df, marginal):
    prior = CopulaPrior(CORRELATION, 2.0, copula, df, marginal)
    nodes, weights = make_quadrature_rule(9 if marginal == "laplace" else 3.5)
    grid = np.stack(np.meshgrid(nodes, nodes), axis=-1)
    masses = np.exp(prior.logpdf(grid)) * np.outer(weights, weights)
    assert masses.sum() == pytest.approx(1, abs=1e-5)

    draws = prior.sample(40_000, seed=1)
    for statistic in (lambda w: w.prod(axis=-1), lambda w: np.abs(w).max(axis=-1), lambda w: np.abs(w).min(axis=-1)):
        values = statistic(draws)
        assert values.mean() == pytest.approx((masses * statistic(grid)).sum(), abs=4 * stats.sem(values))


@pytest.mark.parametrize("df", [0.5, 3, 10, 1000])
def test_t_density_matches_transformed_scipy_multivariate_t(df):
    correlation = 0.4 + 0.6 * np.eye(4)
    points = np.random.default_rng(0).normal(size=(50, 4))
    marginal = stats.laplace(scale=1 / 1.5)
    quantiles = stats.t.ppf(marginal.cdf(points), df)
    log_joint = stats.multivariate_t(shape=correlation, df=df).logpdf(quantiles)
    expected = log_joint + (marginal.logpdf(points) - stats.t.logpdf(quantiles, df)).sum(axis=1)
    assert CopulaPrior(correlation, 1.5, "t", df).logpdf(points) == pytest.approx(expected, abs=1e-7)


def test_gauss_copula_with_normal_marginals_is_multivariate_normal_in_far_tails():
    points = np.array([[0, 0], [0.3, -1], [500, 400]])
    expected = stats.multivariate_normal(cov=np.array(CORRELATION) / 4).logpdf(points)
    assert CopulaPrior(CORRELATION, 2, marginal="normal").logpdf(points) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("copula", "expected_slope"), [("gauss", 2 / 1.6), ("t", 1)])
def test_asymptotic_penalty_slope_along_diagonal_is_below_lasso_slope(copula, expected_slope):
    prior = CopulaPrior(CORRELATION, 1, copula)
    assert prior.logpdf([1e6, 1e6]) - prior.logpdf([1e6 + 1, 1e6 + 1]) == pytest.approx(expected_slope, rel=1e-4)


def test_seed_determines_sample():
    prior = CopulaPrior(CORRELATION, 1, "t")
    assert np.array_equal(prior.sample(5, 3), prior.sample(5, 3))
    assert not np.array_equal(prior.sample(5, 3), prior.sample(5, 4))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"correlation": [[1, 1], [1, 1]]}, "positive definite"),
        ({"correlation": [[2, 0], [0, 2]]}, "ones on its diagonal"),
        ({"rate": 0}, "rate"),
        ({"copula": "clayton"}, "copula must be one of"),
        ({"copula": "t", "df": -1}, "df"),
    ],
)
def test_constructor_raises_on_invalid_settings(settings, message):
    with pytest.raises(InputError, match=message):
        CopulaPrior(**{"correlation": CORRELATION, "rate": 1} | settings)
