"""The measurements of Table 1: how closely each pair of a copula and a marginal matches a known method or formula."""

from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso, Ridge

from designpriors.copula.path import copula_path
from designpriors.copula.prior import CopulaPrior
from designpriors.datasets.features import FeatureBlock
from designpriors.studies.copula.designs import Scenario, draw_sample
from designpriors.studies.copula.formulas import T_COPULA_DF, compute_lgc_log_density, compute_ltc_log_density
from designpriors.studies.records import write_records
from designpriors.studies.seeds import generator

_L1_RATIO = 0.5
_REFERENCE_SOLVER_OPTIONS = {"tol": 1e-14, "max_iter": 1_000_000}
_DENSITY_POINT_COUNT = 1000


class _SpecialCase(TypedDict):
    """One row of Table 1."""

    prior: str
    copula: str
    marginal: str
    quantity: str
    """The quantity that is compared."""
    reference: str
    """The independent implementation that the prior is compared with."""
    difference: float
    """The maximum absolute difference from the reference."""


def compare_special_cases(
    *, records: Path, rows: int, features: int, correlation: float, rates: list[float], seed: int
) -> None:
    """Compare each special case with its reference on one simulated data set.

    Parameters
    ----------
    records : Path
        The output CSV file, with one row per special case.
    rows, features : int
        The dimensions of the data set. The first half of the true coefficients are 1, and the others are 0.
    correlation : float
        The correlation of every pair of features.
    rates : list of float
        The rates λ at which coefficients are compared.
    seed : int
        The config's seed.
    """
    rng = generator(seed, "special cases")
    scenario = Scenario(
        coefficients=[[1, features // 2], [0, features - features // 2]],
        blocks=[FeatureBlock(size=features, shared_variance=correlation, own_variance=1 - correlation)],
        noise_sd=1,
    )
    X, y = draw_sample(scenario, rows, rng)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    cases = [
        *_compare_coefficients(Z, y - y.mean(), sorted(rates, reverse=True)),
        *_compare_log_densities(np.corrcoef(Z.T), rng.laplace(size=(_DENSITY_POINT_COUNT, features))),
    ]
    write_records(records, cases)


def _compare_coefficients(Z: np.ndarray, y: np.ndarray, rates: list[float]) -> list[_SpecialCase]:
    """Compare posterior modes with reference fits, for standardised `Z` (n_rows, n_features) and centred `y`.

    The noise variance is fixed at 1, so that the parameters of each reference depend only on the rate λ.
    """
    row_count, feature_count = Z.shape

    def compute_max_difference(expected: list[np.ndarray], **prior_settings: Any) -> float:
        path = copula_path(Z, y, rates, noise_variance=1.0, **prior_settings)
        return float(np.abs(path.coefs - expected).max())

    lasso_slopes = [Lasso(rate / row_count, **_REFERENCE_SOLVER_OPTIONS).fit(Z, y).coef_ for rate in rates]
    ridge_slopes = [Ridge(rate**2).fit(Z, y).coef_ for rate in rates]
    elastic_net_slopes = [_make_elastic_net(rate, row_count).fit(Z, y).coef_ for rate in rates]

    # The g-prior has the covariance g(ZᵀZ)⁻¹ with g = 1/λ². It factors into a correlation matrix and marginal scales.
    inverse_gram = np.linalg.inv(Z.T @ Z)
    penalty_factors = 1 / np.sqrt(inverse_gram.diagonal())
    g_prior_slopes = [inverse_gram @ Z.T @ y / (1 + rate**2) for rate in rates]
    return [
        _SpecialCase(
            prior="Lasso",
            copula="independent",
            marginal="Laplace",
            quantity="coefficients",
            reference="scikit-learn's Lasso",
            difference=compute_max_difference(lasso_slopes, copula="independent", marginal="laplace"),
        ),
        _SpecialCase(
            prior="Ridge",
            copula="independent",
            marginal="normal",
            quantity="coefficients",
            reference="scikit-learn's Ridge",
            difference=compute_max_difference(ridge_slopes, copula="independent", marginal="normal"),
        ),
        _SpecialCase(
            prior="Elastic net",
            copula="independent",
            marginal="elastic net",
            quantity="coefficients",
            reference="scikit-learn's ElasticNet",
            difference=compute_max_difference(
                elastic_net_slopes, copula="independent", marginal="elastic_net", l1_ratio=_L1_RATIO
            ),
        ),
        _SpecialCase(
            prior="g-prior",
            copula="Gauss",
            marginal="normal",
            quantity="coefficients",
            reference="g/(1 + g) × least squares",
            difference=compute_max_difference(
                g_prior_slopes,
                copula="gauss",
                marginal="normal",
                correlation=inverse_gram * np.outer(penalty_factors, penalty_factors),
                penalty_factor=penalty_factors,
                shrinkage=0.0,
            ),
        ),
        _SpecialCase(
            prior="LGC with Σ = I",
            copula="Gauss",
            marginal="Laplace",
            quantity="coefficients",
            reference="scikit-learn's Lasso",
            difference=compute_max_difference(
                lasso_slopes, copula="gauss", marginal="laplace", correlation=np.eye(feature_count)
            ),
        ),
    ]


def _make_elastic_net(rate: float, row_count: int) -> ElasticNet:
    """Create the reference for the penalty αλ‖ω‖₁ + ½(1 − α)λ²‖ω‖², where α is `_L1_RATIO` and λ is `rate`."""
    total_penalty = _L1_RATIO * rate + (1 - _L1_RATIO) * rate**2
    return ElasticNet(total_penalty / row_count, l1_ratio=_L1_RATIO * rate / total_penalty, **_REFERENCE_SOLVER_OPTIONS)


def _compare_log_densities(sigma: np.ndarray, points: np.ndarray) -> list[_SpecialCase]:
    """Compare the library's log densities with the paper's equations at `points` (n_points, n_features), at λ = 1."""
    lgc_actual = CopulaPrior(sigma, 1.0, "gauss").logpdf(points)
    lgc_expected = compute_lgc_log_density(points, sigma, 1.0)
    ltc_actual = CopulaPrior(sigma, 1.0, "t", T_COPULA_DF).logpdf(points)
    ltc_expected = compute_ltc_log_density(points, sigma, 1.0, as_printed=False)
    return [
        _SpecialCase(
            prior="LGC",
            copula="Gauss",
            marginal="Laplace",
            quantity="log density",
            reference="equation (9)",
            difference=np.abs(lgc_actual - lgc_expected).max(),
        ),
        _SpecialCase(
            prior="LTC",
            copula=f"t (ν = {T_COPULA_DF})",
            marginal="Laplace",
            quantity="log density",
            reference="equation (13), corrected",
            difference=np.abs(ltc_actual - ltc_expected).max(),
        ),
    ]
