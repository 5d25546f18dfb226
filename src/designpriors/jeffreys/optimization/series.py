"""A polynomial approximation to the log posterior of a large sample, whose cost does not grow with the rows.

Let δ be the displacement of a point from the mode, and tᵢ = bᵢᵀδ that of row i's linear predictor. If the posterior SD
of tᵢ is small, the row's log likelihood is close to a quartic in tᵢ, and its weight to a quadratic:

    ℓᵢ ≈ cᵢ₀ + cᵢ₁ tᵢ + cᵢ₂ tᵢ² + cᵢ₃ tᵢ³ + cᵢ₄ tᵢ⁴,        wᵢ ≈ eᵢ₀ + eᵢ₁ tᵢ + eᵢ₂ tᵢ².

Summed over these *expanded* rows, log L and J = Σ wᵢ bᵢ bᵢᵀ are polynomials in δ, whose coefficients are computed once.
The other rows, such as those of a rare level, are evaluated exactly.

Both polynomials are stored as matrices that act on the *monomials* m(δ) = (1, δ, δδᵀ), with δδᵀ packed. J is linear in
m(δ). So are the terms of log L up to degree 1, and its remaining terms are bilinear in m(δ) and δδᵀ, since they equal
Σ (cᵢ₂ + cᵢ₃ tᵢ + cᵢ₄ tᵢ²) tᵢ².
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import hermite_e, polynomial
from scipy import special

from designpriors.jeffreys.optimization.basis import make_slices
from designpriors.jeffreys.optimization.density import (
    compute_half_log_determinants,
    compute_likelihood_and_information,
    compute_log_density,
)
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.model import BinomialModel
from designpriors.jeffreys.optimization.packed_matrices import (
    count_occurrences,
    count_pairs,
    get_unpacking_indices,
    pack_outer_products,
)

_MIN_EXPANDED_ROWS = 1500
# A row is expanded if the SD of its linear predictor is below a threshold. These are tried in order.
_PREDICTOR_SD_THRESHOLDS = (0.5, 0.25, 0.12)
_VALIDATION_POINT_COUNT = 96
_NODE_COUNT = 5
_MIN_NODE_SCALE = 0.01
_TRUNCATED_PROBABILITY = 1e-9
_MAX_ARRAY_CELLS = 2**18
_MIN_BLOCK_ROWS = 512
_MIN_BATCH_POINTS = 64


def choose_log_density(
    expansion: Expansion, tolerance: float, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the series if it is worthwhile and accurate, and otherwise the exact log density.

    Parameters
    ----------
    expansion : Expansion
        The expansion at the mode.
    tolerance : float
        The largest SD of the series's error over the posterior's normal approximation. Such an error changes no
        posterior mean by more than `tolerance` posterior SDs.
    rng : Generator
        Draws the points at which the error is measured.

    Returns
    -------
    callable
        Maps points of shape (n_points, d) to log L + ½ log|J|, of shape (n_points,).
    """
    model = expansion.model
    exact_density = partial(compute_log_density, model)
    predictor_sds = np.sqrt(expansion.predictor_variances)
    min_expanded_rows = max(_MIN_EXPANDED_ROWS, 2 * model.coefficient_count**2, model.row_count / 2)
    row_masks = [predictor_sds < threshold for threshold in _PREDICTOR_SD_THRESHOLDS]
    row_masks = [is_expanded for is_expanded in row_masks if is_expanded.sum() >= min_expanded_rows]
    if not row_masks:
        return exact_density

    points = (
        expansion.point + rng.standard_normal((_VALIDATION_POINT_COUNT, model.coefficient_count)) @ expansion.whitener
    )
    exact_values = exact_density(points)
    is_finite = np.isfinite(exact_values)
    for is_expanded in row_masks:
        series = SeriesDensity(expansion, is_expanded)
        with np.errstate(invalid="ignore"):
            if np.std(series(points[is_finite]) - exact_values[is_finite]) < tolerance:
                return series
    return exact_density


class SeriesDensity:
    """log L + ½ log|J|, with some rows replaced by polynomials about the mode.

    Parameters
    ----------
    expansion : Expansion
        The expansion at the mode.
    is_expanded : ndarray of shape (n,)
        The mask of the rows to replace.

    Attributes
    ----------
    center : ndarray of shape (d,)
        The point about which the rows are expanded.
    exact_rows : BinomialModel
        The rows that are not expanded.
    """

    def __init__(self, expansion: Expansion, is_expanded: np.ndarray) -> None:
        expanded_rows = expansion.model.select_rows(is_expanded)
        self.center = expansion.point
        self.exact_rows = expansion.model.select_rows(~is_expanded)
        predictor_sds = np.sqrt(expansion.predictor_variances[is_expanded])
        quartics, quadratics = _fit_row_polynomials(expanded_rows, expansion.eta[is_expanded], predictor_sds)

        basis = expanded_rows.basis
        self._affine_terms = np.concatenate([[quartics[0].sum()], basis @ quartics[1]])
        self._higher_terms, self._information_terms = _sum_weighted_outer_products(basis, [quartics[2:], quadratics])
        self._pair_occurrences = count_occurrences(len(basis))
        self._max_squared_distance = special.chdtri(len(basis), _TRUNCATED_PROBABILITY)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return the log density (n_points,) at `points` (n_points, d). It is −∞ far from the mode."""
        batch_size = max(_MAX_ARRAY_CELLS // len(self._pair_occurrences), _MIN_BATCH_POINTS)
        return np.concatenate([self._evaluate_batch(points[batch]) for batch in make_slices(len(points), batch_size)])

    def _evaluate_batch(self, points: np.ndarray) -> np.ndarray:
        """Add the polynomials to the exact rows' log L and J, and return the log density (n_points,)."""
        affine_count = len(self._affine_terms)
        monomials = _compute_monomials((points - self.center).T).T
        # Scale this view in place, so that its product with a packed matrix M is the quadratic form δᵀMδ.
        outer_products = monomials[:, affine_count:]
        outer_products *= self._pair_occurrences

        values, packed_information = compute_likelihood_and_information(self.exact_rows, points)
        affine_part = monomials[:, :affine_count] @ self._affine_terms
        higher_part = np.einsum("ij,ij->i", monomials @ self._higher_terms, outer_products)
        values += affine_part + higher_part
        packed_information += monomials @ self._information_terms
        values += compute_half_log_determinants(packed_information[:, get_unpacking_indices(points.shape[1])])

        # A polynomial may increase again far from the mode, where the posterior has no mass. So truncate the density
        # by Mahalanobis distance, under the expanded rows' information at the mode.
        squared_distances = outer_products @ self._information_terms[0]
        return np.where(squared_distances < self._max_squared_distance, values, -np.inf)


def _fit_row_polynomials(
    model: BinomialModel, eta: np.ndarray, predictor_sds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a quartic to each row's log likelihood, and a quadratic to its weight.

    The fits are by weighted least squares at Gauss–Hermite nodes. Unlike Taylor polynomials, they are therefore the
    best over the whole posterior and not only at its mode.

    Parameters
    ----------
    model : BinomialModel
        The rows to expand.
    eta, predictor_sds : ndarray of shape (n_expanded,)
        The linear predictors at the mode, and their posterior SDs.

    Returns
    -------
    quartics : ndarray of shape (5, n_expanded)
        The coefficients c, in increasing degree.
    quadratics : ndarray of shape (3, n_expanded)
        The coefficients e, in increasing degree.
    """
    nodes, node_weights = hermite_e.hermegauss(_NODE_COUNT)
    scales = np.maximum(predictor_sds, _MIN_NODE_SCALE)
    tails = model.link.tails(eta + np.outer(nodes, scales))
    scale_powers = scales ** np.arange(5)[:, None]

    def fit_polynomials(node_values: np.ndarray, degree: int) -> np.ndarray:
        projection = polynomial.polyfit(nodes, np.eye(_NODE_COUNT), degree, w=node_weights**0.5)
        return projection @ node_values / scale_powers[: degree + 1]

    quartics = fit_polynomials(model.successes * tails.log_cdf + model.failures * tails.log_sf, degree=4)
    quadratics = fit_polynomials(model.trials * tails.weight, degree=2)
    return quartics, quadratics


def _sum_weighted_outer_products(basis: np.ndarray, quadratic_sets: list[np.ndarray]) -> np.ndarray:
    """Express Σ qᵢ(tᵢ) bᵢ bᵢᵀ as a linear function of the monomials, for each set of quadratics qᵢ.

    Parameters
    ----------
    basis : ndarray of shape (d, n_expanded)
        The vectors bᵢ.
    quadratic_sets : list of ndarray of shape (3, n_expanded)
        The coefficients of each row's quadratic, in increasing degree.

    Returns
    -------
    ndarray of shape (n_sets, 1 + d + n_pairs, n_pairs)
        For each set, the matrix that maps m(δ), with the off-diagonal entries of δδᵀ doubled, to the packed sum.
    """
    coefficient_count, row_count = basis.shape
    pair_count = count_pairs(coefficient_count)
    monomial_degrees = np.repeat([0, 1, 2], [1, coefficient_count, pair_count])
    totals = np.zeros((len(quadratic_sets), len(monomial_degrees), pair_count))
    for rows in make_slices(row_count, max(_MAX_ARRAY_CELLS // pair_count, _MIN_BLOCK_ROWS)):
        monomials = _compute_monomials(basis[:, rows])
        outer_products = monomials[-pair_count:]
        for total, quadratics in zip(totals, quadratic_sets, strict=True):
            total += (monomials * quadratics[:, rows][monomial_degrees]) @ outer_products.T
    return totals


def _compute_monomials(vectors: np.ndarray) -> np.ndarray:
    """Return m(v) for each column v of `vectors` (d, n_vectors), with shape (1 + d + n_pairs, n_vectors)."""
    return np.vstack([np.ones(vectors.shape[1]), vectors, pack_outer_products(vectors)])
