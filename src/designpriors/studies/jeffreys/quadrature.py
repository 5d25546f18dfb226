"""Jeffreys's prior for two coefficients, by direct formulas and quadrature that are independent of the samplers.

The prior is |J|^½, where J = XᵀWX is the Fisher information of the design `X` (n_rows, 2). W is diagonal, and holds
each row's number of trials times its weight f² / (F (1 − F)). F is the inverse link and f is its derivative.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from designpriors.families.links import Link, get_link

_MIN_LOG_RADIUS = -9
# At the largest radius, a row's linear predictor changes by about this much across the narrowest sector.
_MAX_LINEAR_PREDICTOR = 300
# Ridges whose angles agree to this many decimals are merged.
_RIDGE_ANGLE_DECIMALS = 13
_MIN_DIVISOR = 1e-300


@dataclass(frozen=True)
class Integral:
    """An integral over the plane, and its distribution over the radius ‖β‖."""

    log_value: float
    radii: np.ndarray
    """The radii of the quadrature, of shape (n_radii,)."""
    mass_fractions: np.ndarray
    """The fraction of the integral at each radius, of shape (n_radii,)."""


def compute_log_weight(link: Link, eta: np.ndarray) -> np.ndarray:
    """Return log(f² / (F (1 − F))) at the linear predictors `eta`, even where the weight itself underflows."""
    tails = link.tails(eta)
    # f equals either hazard times its tail probability. The larger hazard cannot underflow.
    log_tail = np.where(tails.cdf_hazard > tails.sf_hazard, tails.log_cdf, tails.log_sf)
    log_density = np.log(np.maximum(tails.cdf_hazard, tails.sf_hazard)) + log_tail
    return 2 * log_density - tails.log_cdf - tails.log_sf


def compute_log_prior(X: np.ndarray, link: str, beta: np.ndarray) -> np.ndarray:
    """Return ½ log|J| at `beta` (..., 2), with one trial per row.

    The Cauchy–Binet formula makes |J| a sum of positive terms over the pairs of rows (i, j), so the result stays
    accurate far into the tails.
    """
    i, j = np.triu_indices(len(X), 1)
    log_minors = np.log(np.abs(X[i, 0] * X[j, 1] - X[i, 1] * X[j, 0]))
    log_weights = compute_log_weight(get_link(link), beta @ X.T)
    return 0.5 * special.logsumexp(2 * log_minors + log_weights[..., i] + log_weights[..., j], axis=-1)


def integrate_density(
    X: np.ndarray,
    link: str = "logit",
    trials: np.ndarray | float = 1.0,
    successes: np.ndarray | None = None,
    node_count: int = 16,
    step: float = 0.2,
) -> Integral:
    """Compute ∫ |J|^½ dβ, or ∫ L |J|^½ dβ if `successes` is given, in polar coordinates.

    The integrand has a ridge along each line where a row's linear predictor is zero. The ridges therefore divide the
    plane into sectors, each with a Gauss–Legendre rule in the angle. The radii are equally spaced on the log scale.

    Parameters
    ----------
    X : ndarray of shape (n_rows, 2)
        The design.
    link : str, default "logit"
        The name of the link function.
    trials : ndarray of shape (n_rows,) or float, default 1.0
        The number of trials in each row.
    successes : ndarray of shape (n_rows,), optional
        The number of successes in each row. The likelihood L omits the binomial coefficients.
    node_count : int, default 16
        The number of angles per sector.
    step : float, default 0.2
        The spacing of the log radii.

    Returns
    -------
    Integral
        The log of the integral, and its distribution over the radius.
    """
    sector_edges = _find_sector_edges(X)
    angles, angle_weights = _make_angular_rule(sector_edges, node_count)
    max_radius = _MAX_LINEAR_PREDICTOR / np.diff(sector_edges).min() / np.linalg.norm(X, axis=1).min()
    radii = np.exp(np.arange(_MIN_LOG_RADIUS, np.log(max_radius), step))
    masses = np.zeros(len(radii))
    for angle, angle_weight in zip(angles, angle_weights, strict=True):
        eta = np.outer(radii, X @ [np.cos(angle), np.sin(angle)])
        tails = get_link(link).tails(eta)
        integrand = _compute_root_determinants(X, tails.weight * trials)
        if successes is not None:
            integrand *= np.exp(tails.log_cdf @ successes + tails.log_sf @ (trials - successes))
        # The area element is r² d(log r) dθ.
        masses += angle_weight * step * radii**2 * integrand
    return Integral(log_value=float(np.log(masses.sum())), radii=radii, mass_fractions=masses / masses.sum())


def _find_sector_edges(X: np.ndarray) -> np.ndarray:
    """Return the increasing angles of the ridges over one full turn. The last equals the first plus 2π."""
    ridge_angles = (np.arctan2(X[:, 1], X[:, 0]) + np.pi / 2) % np.pi
    ridge_angles = np.unique(np.round(ridge_angles, _RIDGE_ANGLE_DECIMALS))
    return np.concatenate([ridge_angles, ridge_angles + np.pi, ridge_angles[:1] + 2 * np.pi])


def _make_angular_rule(sector_edges: np.ndarray, node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the angles and the weights of the quadrature, each of shape (n_sectors * node_count,)."""
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    # This change of variable maps the nodes to (0, 1), and concentrates them near the ridges.
    unit_nodes = (1 + np.sin(np.pi / 2 * nodes)) / 2
    unit_weights = weights * np.pi / 4 * np.cos(np.pi / 2 * nodes)
    sector_widths = np.diff(sector_edges)
    angles = sector_edges[:-1, None] + np.outer(sector_widths, unit_nodes)
    return angles.ravel(), np.outer(sector_widths, unit_weights).ravel()


def _compute_root_determinants(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return |XᵀWX|^½ for each row of `weights` (n_points, n_rows).

    The determinant is the first column's weighted sum of squares times that of the second column's residuals on it.
    """
    first_sums_of_squares = weights @ X[:, 0] ** 2
    slopes = weights @ (X[:, 0] * X[:, 1]) / np.maximum(first_sums_of_squares, _MIN_DIVISOR)
    residuals = X[:, 1] - np.outer(slopes, X[:, 0])
    return np.sqrt(first_sums_of_squares * np.sum(weights * residuals**2, axis=1))
