"""Update a factor when a few coefficients are pinned or freed, in O(order²) each instead of O(order³) in total.

The notation is that of `factorization`.

- In the Woodbury form a member with row u contributes u·uᵀ to the capacitance matrix M. Adding or removing the member
  is a rank-one update or downdate of M's factor.
- In the dense form a member is removed by replacing its row and column of H with those of the identity, which is a
  rank-one update of the trailing part of L. Members are never added: `solve_with_factor` approximates missing ones.
"""

from math import sqrt

import numpy as np

from designpriors._utils.jit import jit_inline, jit_no_refcount
from designpriors.copula.solver.factorization import NOT_A_MEMBER, Factor, fill_member_row
from designpriors.copula.solver.objective import Loss, Point
from designpriors.copula.solver.operators import SymmetricOperator

MUST_REFACTORIZE = -1

# A downdate that leaves a smaller fraction of a squared pivot has lost too many digits to cancellation.
_MIN_PIVOT_RATIO = 1e-6
# The time per operation of an update, relative to that of a factorisation.
_DENSE_UPDATE_COST = 6
_WOODBURY_UPDATE_COST = 8
# A Woodbury factor is still a useful preconditioner if the free coefficients outnumber the changes by this ratio.
_MIN_FREE_PER_IGNORED_CHANGE = 4


@jit_inline
def update_factorization(
    loss: Loss, precision: SymmetricOperator, point: Point, free: np.ndarray, factor: Factor
) -> int:
    """Make the members of `factor` agree with the indices `free`, as far as that costs less than a new factor.

    Returns
    -------
    int
        The number of free coefficients that are still not members. It is MUST_REFACTORIZE if there is no factor, if
        an update failed, or if a new factor is cheaper.
    """
    status = factor.status[0]
    if status.order == 0:
        return MUST_REFACTORIZE
    missing_count, removal_count = _mark_retained_members(factor, free)
    width = factor.member_rows.shape[1]

    if not status.is_woodbury:
        refactorization_cost = status.order + 3 * width / len(factor.block_ranges)
        if _DENSE_UPDATE_COST * removal_count > refactorization_cost or 2 * len(free) < status.order:
            return MUST_REFACTORIZE
        for a in range(status.order):
            if not factor.is_retained[a]:
                factor.positions[factor.members[a]] = NOT_A_MEMBER
                _remove_dense_member(factor, a)
        return missing_count

    # The Woodbury form has more damping than the dense one, so it is kept only while the members outnumber its order.
    if len(free) <= status.order:
        return MUST_REFACTORIZE
    change_count = removal_count + missing_count
    refactorization_cost = len(free) * (width / status.order) ** 2 + status.order / 3.0
    if _WOODBURY_UPDATE_COST * change_count > refactorization_cost:
        return missing_count if _MIN_FREE_PER_IGNORED_CHANGE * change_count < len(free) else MUST_REFACTORIZE
    # Add before removing, because it is a removal that can lose digits.
    if _add_woodbury_members(loss, precision, point, free, factor) and _remove_woodbury_members(factor):
        return 0
    return MUST_REFACTORIZE


@jit_inline
def _mark_retained_members(factor: Factor, free: np.ndarray) -> tuple[int, int]:
    """Clear `factor.is_retained` for the members that are not `free`, and set it at all other positions in use.

    Returns
    -------
    missing_count : int
        The number of free coefficients that are not members.
    removal_count : int
        The number of members that are not free.
    """
    member_count = 0
    for block in range(len(factor.block_ranges)):
        for a in range(factor.block_ranges[block].start, factor.block_ranges[block].end):
            # The dense form keeps the position of a removed member, which must not be removed twice.
            is_removed = factor.positions[factor.members[a]] < 0
            factor.is_retained[a] = is_removed
            if not is_removed:
                member_count += 1
    missing_count = 0
    for j in free:
        if factor.positions[j] < 0:
            missing_count += 1
        else:
            factor.is_retained[factor.positions[j]] = True
    return missing_count, member_count - (len(free) - missing_count)


@jit_inline
def _remove_dense_member(factor: Factor, position: int) -> None:
    """Update L so that the factorised matrix has the identity's row and column at `position`."""
    order = factor.status[0].order
    triangle = factor.triangle
    for k in range(position):
        triangle[k * order + position] = 0.0
    # The trailing submatrix of L·Lᵀ must keep this column's outer product, so add it to the later columns.
    column = triangle[position * order : (position + 1) * order]
    _add_rank_one(factor, column, position + 1, 1.0)
    column[position] = 1.0
    for i in range(position + 1, order):
        column[i] = 0.0


@jit_inline
def _add_woodbury_members(
    loss: Loss, precision: SymmetricOperator, point: Point, free: np.ndarray, factor: Factor
) -> bool:
    """Append each of `free` that is not a member to its block, and return whether all updates succeeded."""
    for j in free:
        if factor.positions[j] < 0:
            block = int(np.intp(j)) // len(precision.matrix)
            a = factor.block_ranges[block].end
            factor.block_ranges[block].end = a + 1
            factor.positions[j] = a
            factor.members[a] = j
            factor.is_retained[a] = True
            fill_member_row(loss, precision, point, factor, block, a, factor.status[0].applied_damping)
            if not _add_member_product(factor, block, a, 1.0):
                return False
    return True


@jit_inline
def _remove_woodbury_members(factor: Factor) -> bool:
    """Remove the members that are not retained, and return whether all downdates succeeded."""
    members = factor.members
    for block in range(len(factor.block_ranges)):
        block_range = factor.block_ranges[block]
        for a in range(block_range.end - 1, block_range.start - 1, -1):
            if factor.is_retained[a]:
                continue
            if not _add_member_product(factor, block, a, -1.0):
                return False
            # Move the block's last member into the vacated position.
            last = block_range.end - 1
            block_range.end = last
            factor.positions[members[last]] = a
            factor.positions[members[a]] = NOT_A_MEMBER
            members[a] = members[last]
            factor.diagonal[a] = factor.diagonal[last]
            for i in range(factor.member_rows.shape[1]):
                factor.member_rows[a, i] = factor.member_rows[last, i]
    return True


@jit_no_refcount
def _add_member_product(factor: Factor, block: int, position: int, weight: float) -> bool:
    """Add weight·u·uᵀ to M, where u is the row of U at `position`. Return whether the update succeeded."""
    for i in range(len(factor.column_vector)):
        factor.column_vector[i] = 0.0
    for i in range(len(factor.block_vector)):
        factor.column_vector[factor.block_columns[block, i]] = factor.member_rows[position, i]
    return _add_rank_one(factor, factor.column_vector, int(np.intp(factor.block_columns[block, 0])), weight)


@jit_no_refcount
def _add_rank_one(factor: Factor, vector: np.ndarray, start: int, weight: float) -> bool:
    """Update L so that L·J·Lᵀ increases by weight·v·vᵀ, where v is `vector` (order,) with zeros before `start`.

    This is method C1 of Gill, Golub, Murray and Saunders (1974), with signed pivots. It overwrites `vector`.

    Returns
    -------
    bool
        False if a pivot would change sign or lose too many digits. The factor is then invalid.
    """
    order = factor.status[0].order
    positive_count = factor.status[0].positive_count
    for k in range(start, order):
        subdiagonal = factor.triangle[k * (order + 1) + 1 :]
        remainder = vector[k + 1 : order]
        multiplier = vector[k] / factor.triangle[k * (order + 1)]
        signed_weight = weight if k < positive_count else -weight
        pivot_ratio = 1.0 + signed_weight * multiplier * multiplier
        if not pivot_ratio > _MIN_PIVOT_RATIO:
            return False
        column_scale = sqrt(pivot_ratio)
        remainder_weight = signed_weight * multiplier / pivot_ratio
        factor.triangle[k * (order + 1)] *= column_scale
        weight /= pivot_ratio
        for i in range(len(remainder)):
            remainder[i] -= multiplier * subdiagonal[i]
            subdiagonal[i] = column_scale * (subdiagonal[i] + remainder_weight * remainder[i])
    return True
