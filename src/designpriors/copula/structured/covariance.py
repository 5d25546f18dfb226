"""The covariance of the coordinates, with the low-rank and the diagonal components integrated out.

In units of the noise variance it is C = D + F·Λ·Fᵀ. D is diagonal: 1 plus the variance of the diagonal component. F
holds the features of the low-rank components, and Λ their prior variances. With F̂ = D^(−½)·F·Λ^½, every operation needs
only the Cholesky factor L of I + F̂ᵀF̂, whose order is the number of those features.
"""

from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_internal, jit_kernel
from designpriors.copula.sampler.array_operations import copy_values
from designpriors.copula.sampler.dense import compute_dense_variances
from designpriors.copula.sampler.hyperparameters import LOG_NOISE_VARIANCE
from designpriors.copula.solver.blas import (
    LOWER,
    NO_TRANSPOSE,
    NON_UNIT_DIAGONAL,
    TRANSPOSE,
    dpotrf,
    dsyrk,
    dtrsm,
    dtrsv,
)
from designpriors.copula.structured.linear_algebra import add_product, add_transposed_product, compute_dot_product
from designpriors.copula.structured.state import StructuredModel

_LEFT = ord("L")  # BLAS's argument SIDE.


class DiagonalPart(NamedTuple):
    """What depends only on D, and costs the most to compute. Triangular matrices are in BLAS's column-major order."""

    variance: float
    """The prior variance of the diagonal component's coefficients, over the noise variance."""
    inverse_sds: np.ndarray
    """The diagonal of D^(−½), of shape (n_coordinates,)."""
    log_determinant: float
    gram: np.ndarray
    """The lower triangle of FᵀD⁻¹F."""


class MarginalCovariance(NamedTuple):
    """C, in factored form."""

    diagonal: DiagonalPart
    prior_sds: np.ndarray
    """The diagonal of Λ^½, of shape (n_low_rank,)."""
    cholesky: np.ndarray
    log_determinant: float
    """log |C|. It is infinite if C is numerically singular, so that a Metropolis move rejects it."""


class Whitening(NamedTuple):
    """W = D^(−½)·(I − left·rightᵀ), with left = F̂·L⁻ᵀ and right = F̂·(L + I)⁻ᵀ, gives WWᵀ = C⁻¹ (Andrews 1968)."""

    inverse_sds: np.ndarray
    left: np.ndarray
    right: np.ndarray


@jit_kernel
def compute_prior_variances(model: StructuredModel, hyperparameters: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the prior variance of each low-rank and diagonal coefficient, and the dense part's off the axes."""
    variances = np.empty(len(model.variance_indices))
    off_axis_variance = compute_dense_variances(model.linear_prior, hyperparameters, variances)
    index = -1
    variance = 0.0
    for k in range(len(model.linear_prior.eigenvalues), len(variances)):
        if model.variance_indices[k] != index:
            index = model.variance_indices[k]
            variance = exp(hyperparameters[LOG_NOISE_VARIANCE] + hyperparameters[index])
        variances[k] = variance
    return variances, off_axis_variance


@jit_internal
def make_empty_covariance() -> MarginalCovariance:
    """Return a value from which `factorize_covariance` reuses nothing."""
    diagonal = DiagonalPart(-1.0, np.empty(0), 0.0, np.empty((0, 0)))
    return MarginalCovariance(diagonal, diagonal.inverse_sds, diagonal.gram, 0.0)


@jit_internal
def factorize_covariance(
    model: StructuredModel, hyperparameters: np.ndarray, noise_variance: float, previous: MarginalCovariance
) -> MarginalCovariance:
    """Factorise C, and reuse whatever part of the `previous` result is unchanged."""
    order = model.low_rank_features.shape[1]
    variances = compute_prior_variances(model, hyperparameters)[0]
    diagonal = previous.diagonal
    diagonal_variance = variances[-1] / noise_variance
    is_unchanged = _is_close(diagonal_variance, diagonal.variance)
    if not is_unchanged:
        diagonal = _compute_diagonal_part(model, diagonal_variance)
    prior_sds = np.empty(order)
    for k in range(order):
        prior_sds[k] = sqrt(variances[k] / noise_variance)
        is_unchanged = is_unchanged and _is_close(prior_sds[k], previous.prior_sds[k])
    if is_unchanged:
        return previous

    cholesky = np.empty((order, order))
    for i in range(order):
        for j in range(order):
            cholesky[i, j] = prior_sds[i] * diagonal.gram[i, j] * prior_sds[j]
        cholesky[i, i] += 1.0
    failure = np.zeros(1, np.int32)
    dpotrf(LOWER, order, cholesky, max(order, 1), failure)
    log_determinant = diagonal.log_determinant
    for i in range(order):
        log_determinant += 2.0 * log(cholesky[i, i])
    return MarginalCovariance(diagonal, prior_sds, cholesky, inf if failure[0] else log_determinant)


@jit_internal
def _is_close(left: float, right: float) -> bool:
    return abs(left - right) <= 1e-14 * left


@jit_internal
def _compute_diagonal_part(model: StructuredModel, variance: float) -> DiagonalPart:
    coordinate_count, order = model.low_rank_features.shape
    leading_count = len(model.leading_norms)
    inverse_sds = np.ones(coordinate_count)
    scaled_features = np.empty((leading_count, order))
    log_determinant = 0.0
    for i in range(leading_count):
        inverse_sds[i] = 1.0 / sqrt(1.0 + variance * model.leading_norms[i] ** 2)
        log_determinant -= 2.0 * log(inverse_sds[i])
        for k in range(order):
            scaled_features[i, k] = inverse_sds[i] * model.low_rank_features[i, k]
    gram = model.trailing_gram.copy()
    dsyrk(LOWER, NO_TRANSPOSE, order, leading_count, 1.0, scaled_features, max(order, 1), 1.0, gram, max(order, 1))
    return DiagonalPart(variance, inverse_sds, log_determinant, gram)


@jit_internal
def _regress(
    model: StructuredModel, covariance: MarginalCovariance, residuals: np.ndarray, perturbation: np.ndarray
) -> np.ndarray:
    """Return the low-rank coefficients over their prior SDs, and subtract their fit from `residuals` in place.

    They are the conditional means plus L⁻ᵀ·`perturbation`.
    """
    inverse_sds = covariance.diagonal.inverse_sds
    prior_sds = covariance.prior_sds
    order = len(prior_sds)
    weighted_residuals = np.empty(len(residuals))
    for i in range(len(residuals)):
        weighted_residuals[i] = residuals[i] * inverse_sds[i] ** 2
    standardized = np.zeros(order)
    add_transposed_product(model.low_rank_features, weighted_residuals, 1.0, standardized)
    for k in range(order):
        standardized[k] *= prior_sds[k]
    dtrsv(LOWER, NO_TRANSPOSE, NON_UNIT_DIAGONAL, order, covariance.cholesky, max(order, 1), standardized, 1)
    for k in range(len(perturbation)):
        standardized[k] += perturbation[k]
    dtrsv(LOWER, TRANSPOSE, NON_UNIT_DIAGONAL, order, covariance.cholesky, max(order, 1), standardized, 1)
    coefficients = np.empty(order)
    for k in range(order):
        coefficients[k] = prior_sds[k] * standardized[k]
    add_product(model.low_rank_features, coefficients, -1.0, residuals)
    return standardized


@jit_internal
def compute_quadratic_form(model: StructuredModel, covariance: MarginalCovariance, residuals: np.ndarray) -> float:
    """Return rᵀC⁻¹r as a sum of squares, in which nothing cancels. The `residuals` r are overwritten."""
    standardized = _regress(model, covariance, residuals, residuals[:0])
    total = compute_dot_product(standardized, standardized)
    for i in range(len(residuals)):
        total += (residuals[i] * covariance.diagonal.inverse_sds[i]) ** 2
    return total


@jit_internal
def draw_collapsed_coefficients(
    model: StructuredModel,
    covariance: MarginalCovariance,
    residuals: np.ndarray,
    noise_sd: float,
    rng: Generator,
    out: np.ndarray,
) -> None:
    """Draw the low-rank and then the diagonal coefficients into `out`, given `residuals`, which are overwritten."""
    order = len(covariance.prior_sds)
    perturbation = np.empty(order)
    for k in range(order):
        perturbation[k] = noise_sd * rng.standard_normal()
    standardized = _regress(model, covariance, residuals, perturbation)
    for k in range(order):
        out[k] = covariance.prior_sds[k] * standardized[k]
    variance, inverse_sds, _, _ = covariance.diagonal
    for i in range(len(model.leading_norms)):
        mean = variance * model.leading_norms[i] * inverse_sds[i] ** 2 * residuals[i]
        out[order + i] = mean + noise_sd * sqrt(variance) * inverse_sds[i] * rng.standard_normal()


@jit_internal
def make_whitening(model: StructuredModel, covariance: MarginalCovariance) -> Whitening:
    """Compute the factors of W."""
    coordinate_count, order = model.low_rank_features.shape
    stride = max(order, 1)
    inverse_sds = covariance.diagonal.inverse_sds
    left = np.empty((coordinate_count, order))
    for i in range(coordinate_count):
        for k in range(order):
            left[i, k] = inverse_sds[i] * model.low_rank_features[i, k] * covariance.prior_sds[k]
    right = left.copy()
    factor = covariance.cholesky.copy()
    dtrsm(_LEFT, LOWER, NO_TRANSPOSE, NON_UNIT_DIAGONAL, order, coordinate_count, 1.0, factor, stride, left, stride)
    for k in range(order):
        factor[k, k] += 1.0
    dtrsm(_LEFT, LOWER, NO_TRANSPOSE, NON_UNIT_DIAGONAL, order, coordinate_count, 1.0, factor, stride, right, stride)
    return Whitening(inverse_sds, left, right)


@jit_internal
def whiten_vector(whitening: Whitening, vector: np.ndarray) -> np.ndarray:
    """Return Wᵀ·vector."""
    result = np.empty(len(vector))
    for i in range(len(vector)):
        result[i] = whitening.inverse_sds[i] * vector[i]
    projection = np.zeros(whitening.left.shape[1])
    add_transposed_product(whitening.left, result, 1.0, projection)
    add_product(whitening.right, projection, -1.0, result)
    return result


@jit_internal
def whiten_features(whitening: Whitening, features: np.ndarray, out: np.ndarray) -> None:
    """Write features·W to `out`, both float32 of shape (n_features, n_coordinates), by the cheaper association."""
    coordinate_count, order = whitening.left.shape
    inverse_sds = whitening.inverse_sds
    left = np.empty((coordinate_count, order), np.float32)
    right = np.empty((coordinate_count, order), np.float32)
    for i in range(coordinate_count):
        copy_values(whitening.right[i], right[i])
        for k in range(order):
            left[i, k] = -inverse_sds[i] * whitening.left[i, k]
    if coordinate_count * (order + len(features)) < 2 * order * len(features):
        matrix = np.dot(left, right.T)
        for i in range(coordinate_count):
            matrix[i, i] += inverse_sds[i]
        np.dot(features, matrix, out)
    else:
        np.dot(np.dot(features, left), right.T, out)
        for j in range(len(features)):
            for i in range(coordinate_count):
                out[j, i] += inverse_sds[i] * features[j, i]
