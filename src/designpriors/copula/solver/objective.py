"""The objective, its gradient and the components of its Hessian, for every loss, copula and marginal.

With u_j = rate·factor_j·|ω_j| and α = `l1_ratio`, the objective is

    loss(ω) + Σ_j [α·u_j + (1 − α)·u_j²/2] + φ(xᵀΣ⁻¹x) − Σ_j ψ(a_j).

The last two terms are minus the log density of the copula. a_j is the score of u_j (see `copula.shapes`), and for a
copula of dimension d:

    copula   x_j                    φ(D)                      ψ(a)
    Gauss    sign(ω_j)·a_j          D/2                       a²/2
    t        sign(ω_j)·sinh(a_j)    (ν + d)/2·log(1 + D)      (ν + 1)·log cosh(a)

Only the ℓ₁ term α·u_j is not differentiable. The Hessian of the other terms always has the form

    loss Hessian + K·Σ⁻¹·K + diag(diagonal) − rank_one·rank_oneᵀ,    with K = diag(score_slope).

The Newton steps depend on the prior only through this form. Each block of coefficients has its own copy of the prior,
and so its own copy of the last three terms.
"""

from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from designpriors._utils.function_table import MAX_ARGUMENT, evaluate_table
from designpriors._utils.jit import jit_inline, jit_no_refcount, register_namedtuple_method
from designpriors.copula.shapes import GAUSS, INDEPENDENT
from designpriors.copula.solver.operators import (
    SymmetricOperator,
    combine_rows,
    count_blocks,
    find_block_slice,
    multiply_operator,
    multiply_rows,
)
from designpriors.likelihoods.base import LossTerms

# The methods of `LossTerms`.
register_namedtuple_method("differentiate")
register_namedtuple_method("multiply_hessian")
register_namedtuple_method("compute_couplings")

# A running product is moved into a sum of logarithms below this value, before it can underflow.
_MIN_RUNNING_PRODUCT = 1e-200


class Loss(NamedTuple):
    """Minus the log likelihood as a function of ω, in the form that `hessian.is_low_rank` selects.

    In the low-rank form the loss is that of `terms` at η = Zω + offset, for the standardised design matrix Z. In the
    dense form it is the quadratic ½·ωᵀGω − bᵀω + constant.
    """

    hessian: SymmetricOperator
    """Either Zᵀ (n_features, n_rows) with the curvature in η at the latest evaluation as its weights, or G."""
    terms: LossTerms
    """The loss as a function of η."""
    linear_term: np.ndarray
    """b, of shape (n_coefs,). Only the dense form reads it."""
    value_at_zero: float
    """The loss at ω = 0."""
    offset: np.ndarray
    """η at ω = 0, of shape (n_blocks·n_rows,)."""
    coupling_count: int
    """The number of values that `terms.compute_couplings` writes."""


class Penalty(NamedTuple):
    """Minus the log prior, without its normalising constant."""

    precision: SymmetricOperator
    """Σ⁻¹ for one block. A feature whose penalty factor is 0 has a zero row."""
    factors: np.ndarray
    """The penalty factors, which multiply the rate, of shape (n_coefs,)."""
    score_table: np.ndarray
    """The score as a function of u, from `shapes.get_score_table`."""
    copula_dimension: int
    """The dimension d of the copula: the number of penalised features in one block."""
    copula: int
    """The index of the copula in `shapes.COPULAS`."""
    df: float
    """The degrees of freedom ν of the t copula."""
    l1_ratio: float
    """The weight α of the ℓ₁ term."""


class Point(NamedTuple):
    """Coefficients, and the derivatives that `evaluate_objective` stores for them. All have shape (n_coefs,).

    Attributes
    ----------
    coef : ndarray
        The standardised coefficients ω.
    gradient : ndarray
        The gradient of the objective without its ℓ₁ term.
    score_slope : ndarray
        The diagonal of K in the Hessian: √(2φ′)·dx/dω.
    diagonal, rank_one : ndarray
        The other components of the Hessian.
    score : ndarray
        The vector x. For the t copula, it and the next two are scaled by exp(−max a).
    score_curvature : ndarray
        The second derivative of |x_j| in |ω_j|.
    precision_product : ndarray
        Σ⁻¹x.
    """

    coef: np.ndarray
    gradient: np.ndarray
    score_slope: np.ndarray
    diagonal: np.ndarray
    rank_one: np.ndarray
    score: np.ndarray
    score_curvature: np.ndarray
    precision_product: np.ndarray


def allocate_point(coef_count: int) -> Point:
    """Return a point at ω = 0 that has not been evaluated."""
    return Point(*np.zeros((len(Point._fields), coef_count)))


@jit_no_refcount
def evaluate_objective(
    loss: Loss, penalty: Penalty, rate: float, point: Point, support: np.ndarray, indices: np.ndarray
) -> tuple[float, float]:
    """Evaluate the objective at `point.coef`, and store its derivatives in `point` and `loss`.

    Parameters
    ----------
    loss, penalty, rate
        The objective.
    point : Point
        The coefficients.
    support : ndarray of int
        The indices outside which `point.coef` is zero.
    indices : ndarray of int
        The coefficients for which to compute derivatives. They must include `support`.

    Returns
    -------
    loss_value, penalty_value : float
        The two parts of the objective. Both are infinite if some u_j is NaN or beyond the score table.
    """
    coef = point.coef
    gradient = point.gradient
    alpha = penalty.l1_ratio
    for j in support:
        if not rate * penalty.factors[j] * abs(coef[j]) < MAX_ARGUMENT:
            return inf, inf
    loss_value = _evaluate_loss(loss, coef, support, indices, gradient)
    penalty_value = 0.0
    for j in indices:
        scale = rate * penalty.factors[j]
        u = scale * abs(coef[j])
        penalty_value += u * (alpha + (1.0 - alpha) * u / 2.0)
        point.diagonal[j] = (1.0 - alpha) * scale * scale
        gradient[j] += point.diagonal[j] * coef[j]
    if penalty.copula != INDEPENDENT:
        for block in range(count_blocks(penalty.precision, coef)):
            penalty_value += _add_copula(penalty, rate, point, block, support, indices)
    return loss_value, penalty_value


@jit_inline
def _evaluate_loss(
    loss: Loss, coef: np.ndarray, support: np.ndarray, indices: np.ndarray, gradient: np.ndarray
) -> float:
    """Return the loss at `coef`, which is zero outside `support`, and write its `gradient` at `indices`."""
    hessian = loss.hessian
    linear_term = loss.linear_term
    _multiply_design(hessian, support, coef, gradient)
    if hessian.is_low_rank:
        eta = hessian.scratch
        offset = loss.offset
        for i in range(len(eta)):
            eta[i] += offset[i]
        value = loss.terms.differentiate(eta, hessian.weights)
        _multiply_design_transpose(hessian, indices, gradient)
        return value
    value = 0.0
    for j in indices:
        value += coef[j] * (gradient[j] / 2.0 - linear_term[j])
        gradient[j] -= linear_term[j]
    return value + loss.value_at_zero


@jit_inline
def multiply_loss_hessian(loss: Loss, indices: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to the loss's Hessian times `vector` at `indices`. `vector` (n_coefs,) is zero elsewhere."""
    hessian = loss.hessian
    _multiply_design(hessian, indices, vector, out)
    if hessian.is_low_rank:
        loss.terms.multiply_hessian(hessian.scratch, hessian.weights)
        _multiply_design_transpose(hessian, indices, out)


@jit_inline
def _multiply_design(hessian: SymmetricOperator, support: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set `hessian.scratch` to Z·vector for each block. In the dense form, set `out` to G·vector instead."""
    destination = hessian.scratch if hessian.is_low_rank else out
    for block in range(count_blocks(hessian, vector)):
        combine_rows(hessian, block, support, vector, destination[block * hessian.matrix.shape[1] :])


@jit_inline
def _multiply_design_transpose(hessian: SymmetricOperator, indices: np.ndarray, out: np.ndarray) -> None:
    """Set `out` (n_coefs,) to Zᵀ·hessian.scratch at `indices`, for each block."""
    for block in range(count_blocks(hessian, out)):
        multiply_rows(hessian.matrix, block, indices, hessian.scratch[block * hessian.matrix.shape[1] :], out)


@jit_inline
def _add_copula(
    penalty: Penalty, rate: float, point: Point, block: int, support: np.ndarray, indices: np.ndarray
) -> float:
    """Return φ(xᵀΣ⁻¹x) − Σψ(a_j) for one block, and add its derivatives at `indices` to `point`."""
    df = penalty.df
    feature_count = len(penalty.precision.matrix)
    block_support = support[find_block_slice(support, block, feature_count)]
    block_indices = indices[find_block_slice(indices, block, feature_count)]
    max_score = _look_up_scores(penalty, rate, point, block_indices)
    score_scale = exp(-max_score)

    if penalty.copula == GAUSS:
        value = _subtract_gauss_margins(point, block_indices)
        cosh_product = 1.0
    else:
        value, cosh_product = _subtract_t_margins(df, point, block_indices, max_score, score_scale)

    multiply_operator(penalty.precision, block, block_support, point.score, block_indices, point.precision_product)
    squared_distance = 0.0
    for j in block_support:
        squared_distance += point.score[j] * point.precision_product[j]

    # joint_weight is 2φ′, and rank_one_scale is √(−φ″)/φ′.
    if penalty.copula == GAUSS:
        value += squared_distance / 2.0
        joint_weight = 1.0
        rank_one_scale = 0.0
    else:
        exponent = df + penalty.copula_dimension
        scaled_base = score_scale * score_scale + squared_distance  # (1 + D)·exp(−2·max_score)
        value += exponent * (max_score + log(scaled_base) / 2.0) - (df + 1.0) * log(cosh_product)
        joint_weight = exponent / scaled_base
        rank_one_scale = sqrt(2.0 / exponent)
    _add_joint_derivatives(point, block_indices, joint_weight, rank_one_scale)
    return value


@jit_inline
def _look_up_scores(penalty: Penalty, rate: float, point: Point, indices: np.ndarray) -> float:
    """Store a_j and its two derivatives in |ω_j| in the three score arrays of `point`, and return the largest a_j."""
    coef = point.coef
    max_score = 0.0
    values_at_zero = evaluate_table(penalty.score_table, 0.0)
    for j in indices:
        scale = rate * penalty.factors[j]
        a, slope, curvature = evaluate_table(penalty.score_table, scale * abs(coef[j])) if coef[j] else values_at_zero
        point.score[j] = a
        point.score_slope[j] = scale * slope
        point.score_curvature[j] = scale * scale * curvature
        max_score = max(max_score, a)
    return max_score


@jit_inline
def _subtract_gauss_margins(point: Point, indices: np.ndarray) -> float:
    """Return −Σψ(a_j) for the Gauss copula, add its derivatives to `point`, and convert the scores from a to x."""
    value = 0.0
    for j in indices:
        a = point.score[j]
        slope = point.score_slope[j]
        curvature = point.score_curvature[j]
        sign = -1.0 if point.coef[j] < 0.0 else 1.0
        value -= a * a / 2.0
        point.gradient[j] -= sign * a * slope
        point.diagonal[j] -= slope * slope + a * curvature
        point.score[j] = sign * a
    return value


@jit_inline
def _subtract_t_margins(
    df: float, point: Point, indices: np.ndarray, max_score: float, score_scale: float
) -> tuple[float, float]:
    """Compute −Σψ(a_j) for the t copula, add its derivatives to `point`, and convert the scores from a to x.

    x and its derivatives are multiplied by `score_scale` = exp(−max_score), so that they cannot overflow.

    Returns
    -------
    value, cosh_product : float
        −Σψ(a_j) equals value − (ν + 1)·log(cosh_product). Since log cosh(a) = a + log((1 + exp(−2a))/2), accumulating
        a product needs only one logarithm for many coefficients.
    """
    value = 0.0
    cosh_product = 1.0
    for j in indices:
        a = point.score[j]
        slope = point.score_slope[j]
        curvature = point.score_curvature[j]
        sign = -1.0 if point.coef[j] < 0.0 else 1.0
        if a > 0.0:
            decay = exp(-2.0 * a)
            scaled_exp = exp(a - max_score)
        else:
            decay = 1.0
            scaled_exp = score_scale
        tanh = (1.0 - decay) / (1.0 + decay)
        scaled_cosh = scaled_exp * (1.0 + decay) / 2.0
        value -= (df + 1.0) * a
        cosh_product *= (1.0 + decay) / 2.0
        if cosh_product < _MIN_RUNNING_PRODUCT:
            value -= (df + 1.0) * log(cosh_product)
            cosh_product = 1.0
        point.gradient[j] -= (df + 1.0) * sign * tanh * slope
        point.diagonal[j] -= (df + 1.0) * ((1.0 - tanh * tanh) * slope * slope + tanh * curvature)
        point.score[j] = sign * tanh * scaled_cosh
        point.score_slope[j] = scaled_cosh * slope
        point.score_curvature[j] = scaled_cosh * (tanh * slope * slope + curvature)
    return value, cosh_product


@jit_inline
def _add_joint_derivatives(point: Point, indices: np.ndarray, joint_weight: float, rank_one_scale: float) -> None:
    """Add the derivatives of φ(xᵀΣ⁻¹x) to `point`, given joint_weight = 2φ′ and rank_one_scale = √(−φ″)/φ′."""
    gradient = point.gradient
    precision_product = point.precision_product
    weight_root = sqrt(joint_weight)
    for j in indices:
        joint_gradient = joint_weight * precision_product[j] * point.score_slope[j]
        gradient[j] += joint_gradient
        # The curvature is discontinuous at zero, so use the side to which the coefficient would move.
        point.diagonal[j] += (
            choose_sign(point.coef[j], gradient[j]) * joint_weight * precision_product[j] * point.score_curvature[j]
        )
        point.rank_one[j] = rank_one_scale * joint_gradient
        point.score_slope[j] *= weight_root


@jit_inline
def choose_sign(coef: float, gradient: float) -> float:
    """Return the sign of `coef`, or for a zero the sign that a descent step would give it."""
    return 1.0 if coef > 0.0 or (coef == 0.0 and gradient < 0.0) else -1.0


@jit_inline
def compute_violation(coef: float, gradient: float, threshold: float) -> float:
    """Return the KKT violation of one coefficient, whose ℓ₁ term is threshold·|coef|."""
    if coef == 0.0:
        return max(abs(gradient) - threshold, 0.0)
    return abs(gradient + (threshold if coef > 0.0 else -threshold))


@jit_inline
def compute_max_violation(penalty: Penalty, l1_rate: float, point: Point, indices: np.ndarray) -> float:
    """Return the largest KKT violation at `indices` of an evaluated point, where l1_rate = rate·α."""
    max_violation = 0.0
    for j in indices:
        violation = compute_violation(point.coef[j], point.gradient[j], l1_rate * penalty.factors[j])
        max_violation = max(max_violation, violation)
    return max_violation
