"""The paper's equations as printed, implemented independently of the library, and numerical checks of them.

The notation is the paper's. `omega` (..., n_features) holds coefficients ω, `sigma` (n_features, n_features) is the
copula's correlation matrix Σ, `rate` is the rate λ of the Laplace marginals, and `q` holds the coefficients' scores.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special

from designpriors.copula.prior import CopulaPrior
from designpriors.studies.records import write_records

T_COPULA_DF = 10
"""The paper's degrees of freedom ν."""

_CHECK_CORRELATION = 0.5
_QUADRATURE_NODE_COUNT = 120
# At λ = 1, a marginal has the mass exp(-30) beyond this limit.
_QUADRATURE_LIMIT = 30
_FINITE_DIFFERENCE_STEP = 1e-6


def compute_laplace_scores(omega: np.ndarray, rate: float, df: float | None = None) -> np.ndarray:
    """Return q, the quantiles at the Laplace cdf of `omega`: of the normal if `df` is None, and otherwise of the t."""
    tail_probability = np.exp(-rate * np.abs(omega)) / 2
    lower_quantile = special.ndtri(tail_probability) if df is None else special.stdtrit(df, tail_probability)
    return -np.sign(omega) * lower_quantile


def compute_lgc_log_density(omega: np.ndarray, sigma: np.ndarray, rate: float) -> np.ndarray:
    """Evaluate equation (9): −½ log|Σ| − ½ qᵀ(Σ⁻¹ − I)q plus the log densities of the marginals."""
    q = compute_laplace_scores(omega, rate)
    excess_precision = np.linalg.inv(sigma) - np.eye(len(sigma))
    log_copula = -np.linalg.slogdet(sigma).logabsdet / 2 - np.sum(q @ excess_precision * q, axis=-1) / 2
    return log_copula + _compute_laplace_log_density(omega, rate)


def compute_ltc_log_density(omega: np.ndarray, sigma: np.ndarray, rate: float, *, as_printed: bool) -> np.ndarray:
    """Evaluate equations (12) and (13). Unless `as_printed`, correct the sign of the first term of (13)."""
    df = T_COPULA_DF
    dimension = len(sigma)
    q = compute_laplace_scores(omega, rate, df)
    first_term = dimension * (special.gammaln((df + 1) / 2) - special.gammaln(df / 2))
    if not as_printed:
        first_term = -first_term
    log_determinant = np.linalg.slogdet(sigma).logabsdet
    joint_constant = special.gammaln((df + dimension) / 2) - special.gammaln(df / 2) - log_determinant / 2
    quadratic_form = np.sum(q @ np.linalg.inv(sigma) * q, axis=-1)
    joint_term = joint_constant - (df + dimension) / 2 * np.log1p(quadratic_form / df)
    marginal_term = (df + 1) / 2 * np.log1p(q**2 / df).sum(axis=-1)
    return first_term + joint_term + marginal_term + _compute_laplace_log_density(omega, rate)


def check_formulas(*, records: Path) -> None:
    """Check the equations in two dimensions at λ = 1, and write the measurements to `records` as one row."""
    sigma = _make_correlation_matrix(_CHECK_CORRELATION)
    lgc_log_density = partial(compute_lgc_log_density, sigma=sigma, rate=1.0)
    ltc_log_density = partial(compute_ltc_log_density, sigma=sigma, rate=1.0)
    printed_gradient_error, corrected_gradient_error = _compute_gradient_errors(sigma)
    origin = np.zeros(2)
    uncorrelated_ltc = CopulaPrior(np.eye(2), 1.0, "t", T_COPULA_DF)
    penalty_decreases = [
        _compute_max_penalty_decrease(copula, correlation)
        for copula in ("gauss", "t")
        for correlation in (0, 0.5, 0.95)
    ]
    measurements = {
        "lgc_mass": _integrate_over_plane(lgc_log_density),
        "ltc_mass": _integrate_over_plane(partial(ltc_log_density, as_printed=True)),
        "ltc_mass_corrected": _integrate_over_plane(partial(ltc_log_density, as_printed=False)),
        "gradient_error": printed_gradient_error,
        "gradient_error_corrected": corrected_gradient_error,
        "t_log_copula": float(uncorrelated_ltc.logpdf(origin) - _compute_laplace_log_density(origin, 1.0)),
        "penalty_falls": max(penalty_decreases),
    }
    write_records(records, [measurements])


def _make_correlation_matrix(correlation: float) -> np.ndarray:
    return np.array([[1.0, correlation], [correlation, 1.0]])


def _compute_laplace_log_density(omega: np.ndarray, rate: float) -> np.ndarray:
    """Return the joint log density of independent Laplace coefficients, summed over the last axis."""
    return np.sum(np.log(rate / 2) - rate * np.abs(omega), axis=-1)


def _integrate_over_plane(log_density: Callable[[np.ndarray], np.ndarray]) -> float:
    """Integrate a bivariate density by a Gauss–Legendre rule in each quadrant, since it has kinks on the axes."""
    nodes, node_weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODE_COUNT)
    half_width = _QUADRATURE_LIMIT / 2
    positive_coordinates = half_width * (nodes + 1)
    coordinates = np.concatenate([-positive_coordinates, positive_coordinates])
    weights = np.tile(half_width * node_weights, 2)
    grid = np.stack(np.meshgrid(coordinates, coordinates), axis=-1)
    return float(weights @ np.exp(log_density(grid)) @ weights)


def _compute_gradient_errors(sigma: np.ndarray) -> tuple[float, float]:
    """Return the maximum errors of the printed and the corrected gradient of the LGC penalty, by central differences.

    With K = diag(dq/dω), the paper gives the copula term's gradient as (Σ⁻¹ − I)Kq. The chain rule gives K(Σ⁻¹ − I)q.
    Both coefficients are positive and λ = 1, so the marginals add 1 to each component.
    """
    omega = np.array([0.3, 2.0])
    shifts = _FINITE_DIFFERENCE_STEP * np.eye(2)
    backward_log_densities = compute_lgc_log_density(omega - shifts, sigma, 1.0)
    forward_log_densities = compute_lgc_log_density(omega + shifts, sigma, 1.0)
    numerical_gradient = (backward_log_densities - forward_log_densities) / (2 * _FINITE_DIFFERENCE_STEP)

    q = compute_laplace_scores(omega, 1.0)
    excess_precision = np.linalg.inv(sigma) - np.eye(2)
    K = np.diag(np.exp(q**2 / 2 - omega) * np.sqrt(np.pi / 2))
    printed_gradient = excess_precision @ K @ q + 1
    corrected_gradient = K @ excess_precision @ q + 1
    printed_error = float(np.abs(printed_gradient - numerical_gradient).max())
    corrected_error = float(np.abs(corrected_gradient - numerical_gradient).max())
    return printed_error, corrected_error


def _compute_max_penalty_decrease(copula: str, correlation: float) -> float:
    """Return the largest decrease in the penalty of equation (14) as λ increases, over all directions of ω.

    The penalty depends only on λω, so it is evaluated at λ = 1 along rays from the origin.
    """
    angles = np.linspace(0, np.pi, 181)
    rates = np.geomspace(0.01, 100, 200)
    points = rates[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    penalties = -CopulaPrior(_make_correlation_matrix(correlation), 1.0, copula, T_COPULA_DF).logpdf(points)
    return float((np.maximum.accumulate(penalties) - penalties).max())
