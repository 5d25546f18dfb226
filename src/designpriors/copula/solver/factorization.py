"""Factorise the damped Hessian on the free coefficients.

A fresh factor solves the Newton equations. After the point has moved, it preconditions conjugate gradients. The
coefficients that a factor covers are its *members*. On them, the Hessian of `objective` is

    H = D + V·J·Vᵀ + dense terms,    with D diagonal and J = diag(+1, …, +1, −1, …, −1).

V has a row for each member, and these columns:

    source                              columns per block    sign in J
    the loss's curvature, Zᵀ·√weights   n_rows               +
    the low-rank part of K·Σ⁻¹·K        the rank of Σ⁻¹      −
    `Point.rank_one`                    1                    −
    the loss's couplings                shared by all        −

A loss or a precision matrix that is stored densely contributes a dense term instead of columns. There are two forms of
factor.

The dense form
    The Cholesky factor of H, whose order is the number of members.
The Woodbury form
    It applies if there are no dense terms, and the members outnumber the columns of V. With U = D^(−1/2)·V,

        H⁻¹ = D^(−1/2)·(I − U·M⁻¹·Uᵀ)·D^(−1/2),    where M = J + UᵀU.

    The capacitance matrix M is factorised as L·J·Lᵀ, with L lower triangular. That is possible exactly when H is
    positive definite. D is replaced by its absolute value, so this form is used only as a preconditioner.

Damping adds a multiple of the identity to D, and is increased until the factorisation succeeds.
"""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_inline, jit_no_refcount
from designpriors.copula.solver.blas import (
    LOWER,
    NO_TRANSPOSE,
    NON_UNIT_DIAGONAL,
    RIGHT,
    TRANSPOSE,
    dgemv,
    dpotrf,
    dsyrk,
    dtrsm,
    dtrsv,
)
from designpriors.copula.solver.objective import Loss, Point
from designpriors.copula.solver.operators import SymmetricOperator, find_block_slice

NOT_A_MEMBER = -1

# Couplings can cancel all curvature in some direction, which rounding in the Woodbury form would make negative.
_WOODBURY_COUPLING_SCALE = 1.0 - 1e-6
# Both relative values are fractions of the typical curvature.
_MIN_RELATIVE_DAMPING = 1e-12
_INITIAL_RELATIVE_DAMPING = 1e-3
_MIN_DAMPING = 1e-300
_MAX_DAMPING = 1e300
_DAMPING_GROWTH = 4.0
_WOODBURY_DAMPING_MULTIPLIER = 1e4
# The number of trailing members from which the variance inflation is estimated.
_INFLATION_SAMPLE_SIZE = 4
# Converts the ratio of two operation counts to a ratio of times: a factorisation runs faster per operation.
_FACTORIZATION_SPEEDUP = 14.0

_STATUS_DTYPE = np.dtype(
    [
        ("order", np.int64),  # The order of L, or 0 before the first factorisation.
        ("is_woodbury", np.bool_),
        ("positive_count", np.int64),  # The number of leading pivots whose sign is +1: all, in the dense form.
        ("min_damping", np.float64),  # Added to H in conjugate gradients too.
        ("indefinite_damping", np.float64),  # The damping that the latest indefinite Hessian needed, or 0.
        ("applied_damping", np.float64),  # The damping in the current factor.
        ("typical_curvature", np.float64),  # The loss's curvature along one feature.
        ("variance_inflation", np.float64),  # See `_estimate_variance_inflation`. It is 0 in the Woodbury form.
        ("excess_iterations", np.float64),  # The conjugate-gradient iterations that a fresh factor would have saved.
    ],
    align=True,
)
_RANGE_DTYPE = np.dtype([("start", np.intp), ("end", np.intp)], align=True)


class Factor(NamedTuple):
    """A factorisation of the Hessian, and the buffers that computing and using it need.

    A member has a coefficient index, written j, and a position in `members`, written a or b.

    Attributes
    ----------
    triangle : ndarray of shape (max_order²,)
        L in column-major order, so that L[i, k] is `triangle[k * order + i]`.
    member_rows : ndarray of shape (n_coefs, width)
        By position, the entries of V (of U in the Woodbury form) that can be non-zero: the columns of the member's
        block, then the couplings.
    block_gram : ndarray of shape (width²,)
        A buffer for one block's term of UᵀU. Empty if the Woodbury form cannot apply.
    block_columns : ndarray of shape (n_blocks, width)
        The column of V that each entry of a member's row belongs to. It has no columns if the Woodbury form cannot
        apply.
    positions : ndarray of shape (n_coefs,)
        The position of each coefficient, or NOT_A_MEMBER.
    members : ndarray of shape (n_coefs,)
        The coefficient index at each position.
    block_ranges : record array of shape (n_blocks,)
        The `start` and `end` of each block's positions. The Woodbury form reserves n_features positions for each block,
        so that members can be appended.
    curvature_roots : ndarray of shape (n_blocks·n_rows,)
        The square roots of the loss's weights at the time of the factorisation.
    diagonal : ndarray of shape (n_coefs,)
        By position, the damped D in the dense form, and the damped D^(−1/2) in the Woodbury form.
    is_retained : ndarray of shape (n_coefs,)
        By position, a buffer that marks the members which an update keeps.
    member_vector, column_vector, block_vector : ndarray
        Buffers for a vector over the positions, over the columns of V, and over the entries of one member's row.
    lapack_info : ndarray of shape (1,)
        The status code of `dpotrf`.
    status : record array of shape (1,)
        The mutable scalars of `_STATUS_DTYPE`.
    """

    triangle: np.ndarray
    member_rows: np.ndarray
    block_gram: np.ndarray
    block_columns: np.ndarray
    positions: np.ndarray
    members: np.ndarray
    block_ranges: np.ndarray
    curvature_roots: np.ndarray
    diagonal: np.ndarray
    is_retained: np.ndarray
    member_vector: np.ndarray
    column_vector: np.ndarray
    block_vector: np.ndarray
    lapack_info: np.ndarray
    status: np.ndarray


def allocate_factor(loss: Loss, precision: SymmetricOperator, coef_count: int) -> Factor:
    """Return a factor without members that is large enough for any subset of `coef_count` coefficients."""
    block_count = coef_count // len(precision.matrix)
    row_count = len(loss.hessian.weights) // block_count
    prior_rank = len(precision.weights) + 1
    column_count = block_count * (row_count + prior_rank) + loss.coupling_count
    can_use_woodbury = loss.hessian.is_low_rank and precision.is_low_rank and column_count < coef_count
    if can_use_woodbury:
        max_order = column_count
        block_columns = _make_block_columns(block_count, row_count, prior_rank, loss.coupling_count)
    else:
        max_order = coef_count
        block_columns = np.empty((block_count, 0), np.uintp)
    return Factor(
        triangle=np.empty(max_order**2),
        member_rows=np.empty((coef_count, row_count + prior_rank + loss.coupling_count)),
        block_gram=np.empty(block_columns.shape[1] ** 2),
        block_columns=block_columns,
        positions=np.full(coef_count, NOT_A_MEMBER),
        members=np.empty(coef_count, np.intp),
        block_ranges=np.zeros(block_count, _RANGE_DTYPE),
        curvature_roots=np.empty(block_count * row_count),
        diagonal=np.empty(coef_count),
        is_retained=np.empty(coef_count, bool),
        member_vector=np.empty(coef_count),
        column_vector=np.empty(column_count if can_use_woodbury else 0),
        block_vector=np.empty(block_columns.shape[1]),
        lapack_info=np.zeros(1, np.int32),
        status=np.zeros(1, _STATUS_DTYPE),
    )


@lru_cache(maxsize=32)
def _make_block_columns(block_count: int, row_count: int, prior_rank: int, coupling_count: int) -> np.ndarray:
    """Number the columns of V: every block's positive ones, every block's negative ones, and then the couplings."""
    positive_count = block_count * row_count
    unshared_count = block_count * (row_count + prior_rank)
    columns = np.arange(unshared_count + coupling_count, dtype=np.uintp)
    positive_columns, negative_columns, shared_columns = np.split(columns, [positive_count, unshared_count])
    return np.hstack(
        [
            positive_columns.reshape(block_count, row_count),
            negative_columns.reshape(block_count, prior_rank),
            np.tile(shared_columns, (block_count, 1)),
        ]
    )


@jit_inline
def estimate_factorization_cost(loss: Loss, precision: SymmetricOperator, factor: Factor, free_count: int) -> float:
    """Estimate the cost of factorising on `free_count` coefficients, in units of one conjugate-gradient iteration."""
    hessian = loss.hessian
    block_count = len(factor.block_ranges)
    feature_count = len(hessian.matrix)
    width = len(hessian.weights) // block_count + len(precision.weights)
    order = free_count
    if hessian.is_low_rank and precision.is_low_rank:
        order = min(free_count, block_count * width + loss.coupling_count)
    # Both costs are per free coefficient.
    iteration_cost = 2 * width + order
    if not hessian.is_low_rank:
        iteration_cost += feature_count
    if not precision.is_low_rank:
        iteration_cost += feature_count
    return order * (width / block_count + loss.coupling_count + order / 3.0) / (_FACTORIZATION_SPEEDUP * iteration_cost)


@jit_inline
def factorize_hessian(loss: Loss, precision: SymmetricOperator, point: Point, free: np.ndarray, factor: Factor) -> bool:
    """Factorise the Hessian at an evaluated `point` on the indices `free`, with enough damping to succeed.

    Returns
    -------
    bool
        Whether the Hessian is indefinite, so that it needed more than the minimum damping.
    """
    status = factor.status[0]
    is_woodbury = len(free) ** 2 > len(factor.triangle)
    status.is_woodbury = is_woodbury
    _assign_members(factor, free, len(precision.matrix), is_woodbury)
    typical_curvature = _store_curvature(loss.hessian, factor)

    min_damping = typical_curvature * _MIN_RELATIVE_DAMPING + _MIN_DAMPING
    status.min_damping = min_damping
    if is_woodbury:
        # This form divides by D, so it needs more damping. If D is positive, conjugate gradients undo the excess.
        min_damping = _WOODBURY_DAMPING_MULTIPLIER * min_damping
        for j in free:
            if point.diagonal[j] <= 0.0:
                status.min_damping = min_damping
                break

    damping = min_damping
    is_indefinite = False
    while not _try_factorization(loss, precision, point, factor, is_woodbury, damping) and damping < _MAX_DAMPING:
        if is_indefinite:
            damping = _DAMPING_GROWTH * damping
        elif status.indefinite_damping:
            # Start below the previous value, so that the damping can decay from one factorisation to the next.
            damping = max(status.indefinite_damping / _DAMPING_GROWTH, _DAMPING_GROWTH * min_damping)
        else:
            damping = max(_INITIAL_RELATIVE_DAMPING * typical_curvature, _DAMPING_GROWTH * min_damping)
        is_indefinite = True

    status.applied_damping = damping
    status.typical_curvature = typical_curvature
    status.excess_iterations = 0.0
    status.variance_inflation = 0.0 if is_woodbury else _estimate_variance_inflation(factor.triangle, status.order)
    if is_indefinite:
        status.indefinite_damping = damping
    return is_indefinite


@jit_inline
def _assign_members(factor: Factor, free: np.ndarray, feature_count: int, is_woodbury: bool) -> None:
    """Make the coefficients `free` the members of `factor`."""
    for j in range(len(factor.positions)):
        factor.positions[j] = NOT_A_MEMBER
    position = 0
    for block in range(len(factor.block_ranges)):
        if is_woodbury:
            position = block * feature_count
        factor.block_ranges[block].start = position
        for j in free[find_block_slice(free, block, feature_count)]:
            factor.positions[j] = position
            factor.members[position] = j
            position += 1
        factor.block_ranges[block].end = position


@jit_inline
def _store_curvature(hessian: SymmetricOperator, factor: Factor) -> float:
    """Fill `factor.curvature_roots`, and return the loss's typical curvature along a standardised feature."""
    total = 0.0 if hessian.is_low_rank else hessian.matrix[0, 0]
    for i in range(len(hessian.weights)):
        total += hessian.weights[i]
        factor.curvature_roots[i] = sqrt(hessian.weights[i])
    return total / len(factor.block_ranges)


@jit_inline
def _estimate_variance_inflation(triangle: np.ndarray, order: int) -> float:
    """Return ΣH[a, a] / ΣL[a, a]² over the last few members of a dense factor.

    This compares a member's curvature with what remains of it after the earlier members are optimised. It is 1 for
    orthogonal features, and large for collinear ones.
    """
    total_curvature = 0.0
    residual_curvature = 0.0
    for a in range(max(order - _INFLATION_SAMPLE_SIZE, 0), order):
        for k in range(a + 1):
            total_curvature += triangle[k * order + a] ** 2
        residual_curvature += triangle[a * (order + 1)] ** 2
    return total_curvature / residual_curvature if residual_curvature else 0.0


@jit_inline
def _try_factorization(
    loss: Loss, precision: SymmetricOperator, point: Point, factor: Factor, is_woodbury: bool, damping: float
) -> bool:
    """Factorise H + damping·I on the members, and return whether that matrix is positive definite."""
    triangle = factor.triangle
    status = factor.status[0]
    for block in range(len(factor.block_ranges)):
        for a in range(factor.block_ranges[block].start, factor.block_ranges[block].end):
            fill_member_row(loss, precision, point, factor, block, a, damping)
    if is_woodbury:
        order = len(factor.column_vector)
        positive_count = len(loss.hessian.weights)
        _fill_capacitance_matrix(factor, positive_count)
    else:
        order = factor.block_ranges[-1].end
        positive_count = order
        _fill_dense_hessian(loss, precision, point, factor)
    status.order = order
    status.positive_count = positive_count

    dpotrf(LOWER, positive_count, triangle, order, factor.lapack_info)
    if is_woodbury and factor.lapack_info[0] == 0:
        # H is positive definite exactly when the Schur complement of M's leading block is negative definite. So
        # L₂₁ = M₂₁·L₁₁⁻ᵀ, and L₂₂ is the Cholesky factor of L₂₁·L₂₁ᵀ − M₂₂.
        l21 = triangle[positive_count:]
        l22 = triangle[positive_count * (order + 1) :]
        negative_count = order - positive_count
        dtrsm(
            RIGHT, LOWER, TRANSPOSE, NON_UNIT_DIAGONAL, negative_count, positive_count, 1.0, triangle, order, l21, order
        )
        dsyrk(LOWER, NO_TRANSPOSE, negative_count, positive_count, 1.0, l21, order, -1.0, l22, order)
        dpotrf(LOWER, negative_count, l22, order, factor.lapack_info)
    return factor.lapack_info[0] == 0


@jit_no_refcount
def fill_member_row(
    loss: Loss, precision: SymmetricOperator, point: Point, factor: Factor, block: int, position: int, damping: float
) -> None:
    """Write `factor.member_rows` and `factor.diagonal` for the member of `block` at `position`."""
    hessian = loss.hessian
    is_woodbury = factor.status[0].is_woodbury
    row_count = len(hessian.weights) // len(factor.block_ranges)
    precision_rank = len(precision.weights)
    # The weights of a low-rank Σ⁻¹ are all equal and negative.
    precision_root = sqrt(-precision.weights[0]) if precision_rank else 0.0
    curvature_roots = factor.curvature_roots[block * row_count :]
    j = factor.members[position]
    member_row = factor.member_rows[position]
    feature = j - block * len(precision.matrix)
    slope = point.score_slope[j]
    diagonal = point.diagonal[j] + precision.shift * slope * slope
    scale = 1.0 / sqrt(abs(diagonal) + damping) if is_woodbury else 1.0
    factor.diagonal[position] = scale if is_woodbury else diagonal + damping

    design_column = hessian.matrix[feature]
    prior_entries = member_row[row_count:]
    coupling_entries = member_row[row_count + precision_rank + 1 :]
    for i in range(row_count):
        member_row[i] = scale * curvature_roots[i] * design_column[i]
    for i in range(precision_rank):
        prior_entries[i] = scale * precision_root * slope * precision.matrix[feature, i]
    prior_entries[precision_rank] = scale * point.rank_one[j]
    loss.terms.compute_couplings((design_column, curvature_roots), coupling_entries)
    if is_woodbury:
        for i in range(len(coupling_entries)):
            coupling_entries[i] *= scale * _WOODBURY_COUPLING_SCALE


@jit_inline
def _fill_capacitance_matrix(factor: Factor, positive_count: int) -> None:
    """Write the lower triangle of M = J + UᵀU into `factor.triangle`."""
    triangle = factor.triangle
    block_gram = factor.block_gram
    order = len(factor.column_vector)
    width = len(factor.block_vector)
    for i in range(order * order):
        triangle[i] = 0.0
    for block in range(len(factor.block_ranges)):
        start = factor.block_ranges[block].start
        member_count = factor.block_ranges[block].end - start
        if member_count == 0:
            continue
        dsyrk(LOWER, NO_TRANSPOSE, width, member_count, 1.0, factor.member_rows[start], width, 0.0, block_gram, width)
        columns = factor.block_columns[block]
        for i in range(width):
            source = block_gram[i * (width + 1) :]
            destination = triangle[np.intp(columns[i]) * order :]
            destination_rows = columns[i:]
            for k in range(len(destination_rows)):
                destination[destination_rows[k]] += source[k]
    for i in range(order):
        triangle[i * (order + 1)] += 1.0 if i < positive_count else -1.0


@jit_inline
def _fill_dense_hessian(loss: Loss, precision: SymmetricOperator, point: Point, factor: Factor) -> None:
    """Write the lower triangle of the damped H into `factor.triangle`."""
    hessian = loss.hessian
    triangle = factor.triangle
    member_rows = factor.member_rows
    order = factor.block_ranges[-1].end
    row_count = len(hessian.weights) // len(factor.block_ranges)
    precision_rank = len(precision.weights)
    width = member_rows.shape[1]
    for block in range(len(factor.block_ranges)):
        start = factor.block_ranges[block].start
        end = factor.block_ranges[block].end
        block_offset = block * len(precision.matrix)

        # The diagonal, rank-one and dense terms, one column at a time from the diagonal down.
        for a in range(start, end):
            i = factor.members[a]
            slope = point.score_slope[i]
            rank_one = point.rank_one[i]
            column = triangle[a * (order + 1) :]
            later_members = factor.members[a:]
            for b in range(end - a):
                j = np.uintp(later_members[b])
                feature = np.uintp(later_members[b] - block_offset)
                entry = -rank_one * point.rank_one[j]
                if not hessian.is_low_rank:
                    entry += hessian.matrix[i - block_offset, feature]
                if not precision.is_low_rank:
                    entry += slope * precision.matrix[i - block_offset, feature] * point.score_slope[j]
                column[b] = entry
            for b in range(end - a, order - a):
                column[b] = 0.0
            column[0] += factor.diagonal[a]

        # The low-rank terms of the loss and of the prior.
        submatrix = triangle[start * (order + 1) :]
        if row_count and end > start:
            dsyrk(LOWER, TRANSPOSE, end - start, row_count, 1.0, member_rows[start], width, 1.0, submatrix, order)
        if precision_rank and end > start:
            prior_entries = member_rows[start, row_count:]
            dsyrk(LOWER, TRANSPOSE, end - start, precision_rank, -1.0, prior_entries, width, 1.0, submatrix, order)

    # Only the couplings connect different blocks.
    if loss.coupling_count:
        coupling_entries = member_rows[0, row_count + precision_rank + 1 :]
        dsyrk(LOWER, TRANSPOSE, order, loss.coupling_count, -1.0, coupling_entries, width, 1.0, triangle, order)


@jit_no_refcount
def solve_with_factor(factor: Factor, point: Point, free: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to approximately H⁻¹·vector at the indices `free`. Both vectors have shape (n_coefs,).

    A free coefficient that is not a member is divided by an estimate of its diagonal entry of H.
    """
    status = factor.status[0]
    is_woodbury = status.is_woodbury
    member_vector = factor.member_vector
    for a in range(factor.block_ranges[-1].end):
        member_vector[a] = 0.0
    for j in free:
        a = factor.positions[j]
        if a >= 0:
            member_vector[a] = vector[j] * factor.diagonal[a] if is_woodbury else vector[j]

    if is_woodbury:
        _project_onto_columns(factor)
        _solve_triangular_systems(factor, factor.column_vector)
        _subtract_column_combination(factor)
    else:
        _solve_triangular_systems(factor, member_vector)

    for j in free:
        a = factor.positions[j]
        if a >= 0:
            out[j] = member_vector[a] * factor.diagonal[a] if is_woodbury else member_vector[a]
        else:
            out[j] = vector[j] / (
                status.typical_curvature + point.score_slope[j] * point.score_slope[j] + abs(point.diagonal[j])
            )


@jit_inline
def _solve_triangular_systems(factor: Factor, vector: np.ndarray) -> None:
    """Overwrite `vector` (order,) with (L·J·Lᵀ)⁻¹·vector. In the dense form, J is the identity."""
    order = factor.status[0].order
    dtrsv(LOWER, NO_TRANSPOSE, NON_UNIT_DIAGONAL, order, factor.triangle, order, vector, 1)
    for i in range(factor.status[0].positive_count, order):
        vector[i] = -vector[i]
    dtrsv(LOWER, TRANSPOSE, NON_UNIT_DIAGONAL, order, factor.triangle, order, vector, 1)


@jit_inline
def _project_onto_columns(factor: Factor) -> None:
    """Set column_vector = Uᵀ·member_vector."""
    block_vector = factor.block_vector
    width = len(block_vector)
    for i in range(len(factor.column_vector)):
        factor.column_vector[i] = 0.0
    for block in range(len(factor.block_ranges)):
        start = factor.block_ranges[block].start
        member_count = factor.block_ranges[block].end - start
        if member_count:
            rows = factor.member_rows[start]
            member_values = factor.member_vector[start:]
            dgemv(NO_TRANSPOSE, width, member_count, 1.0, rows, width, member_values, 1, 0.0, block_vector, 1)
            for i in range(width):
                factor.column_vector[factor.block_columns[block, i]] += block_vector[i]


@jit_inline
def _subtract_column_combination(factor: Factor) -> None:
    """Subtract U·column_vector from member_vector."""
    block_vector = factor.block_vector
    width = len(block_vector)
    for block in range(len(factor.block_ranges)):
        start = factor.block_ranges[block].start
        member_count = factor.block_ranges[block].end - start
        if member_count:
            for i in range(width):
                block_vector[i] = factor.column_vector[factor.block_columns[block, i]]
            rows = factor.member_rows[start]
            member_values = factor.member_vector[start:]
            dgemv(TRANSPOSE, width, member_count, -1.0, rows, width, block_vector, 1, 1.0, member_values, 1)
