"""The Newton direction, subject to the constraint that no coefficient with an ℓ₁ term changes sign.

Within one orthant the ℓ₁ term is linear, so the direction d should minimise the quadratic model gᵀd + ½·dᵀHd while
ω + d stays in the orthant. An active-set method approximates that minimum. Each round

1. solves the Newton equations for the free coefficients, with d_j = −ω_j for the pinned ones;
2. pins free coefficients that would cross zero, and stops if there are none to pin.

There are three rules for step 2.

Block pivoting
    Pin every coefficient that crosses zero. This needs few rounds, but the result may not be a descent direction.
Single pivoting
    Move from the previous feasible direction towards the new solution, and pin the first coefficient to reach zero.
    If H is positive definite, the model decreases in every round.
Pinning only zeros
    Pin only those that are zero already, and let the line search stop the others at zero. This replaces single
    pivoting if H is indefinite, or if too many coefficients cross.

Step 1 is solved directly with a fresh dense factor, and otherwise by conjugate gradients, which an earlier factor
preconditions. The Hessian is factorised again once the extra iterations have cost more than a factorisation.
"""

from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_always_inline, jit_inline, jit_no_refcount
from designpriors.copula.solver.factor_update import MUST_REFACTORIZE, update_factorization
from designpriors.copula.solver.factorization import (
    Factor,
    estimate_factorization_cost,
    factorize_hessian,
    solve_with_factor,
)
from designpriors.copula.solver.objective import Loss, Point, multiply_loss_hessian
from designpriors.copula.solver.operators import SymmetricOperator, count_blocks, find_block_slice, multiply_operator

# Costs are in conjugate-gradient iterations. A factor that costs less than this is recomputed at each Newton step.
_MAX_CHEAP_FACTORIZATION_COST = 1.3
# A free coefficient that the factor lacks costs about one iteration, but only if the features are collinear.
_COST_PER_MISSING_MEMBER = 1.3
_MAX_MISSING_COST_PER_INFLATION = 2.0
# Conjugate gradients run for at most this many iterations plus twice the cost of a factorisation.
_BASE_ITERATION_LIMIT = 12
_MIN_RELATIVE_CURVATURE = 1e-12

_BASE_ROUND_LIMIT = 20
# With more sign changes than this, pinning one per round would make no useful progress.
_MAX_SINGLE_PIVOT_CROSSINGS = 5 * _BASE_ROUND_LIMIT
_CROSSING_TIE_TOLERANCE = 1e-12

# The outcomes of conjugate gradients.
_CONVERGED = 0
_NEGATIVE_CURVATURE = 1
_ITERATION_LIMIT = 2


class Step(NamedTuple):
    """A Newton direction, and the buffers that computing and following it need. All have shape (n_coefs,).

    Attributes
    ----------
    direction : ndarray
        The direction d. It must be zero between steps.
    negative_gradient : ndarray
        −g: minus the gradient of the objective within the orthant, including the ℓ₁ term.
    orthant : ndarray
        The sign that each coefficient must keep, or 0 if it has no ℓ₁ term.
    feasible_direction : ndarray
        The latest direction that stays within the orthant, under single pivoting.
    residual : ndarray
        −g − H·d.
    preconditioned_residual : ndarray
        The result of `solve_with_factor` for `residual`.
    conjugate_direction : ndarray
        The search direction of conjugate gradients. It is zero between uses.
    hessian_product : ndarray
        The result of `multiply_hessian`.
    scaled_operand, precision_product : ndarray
        K·v and Σ⁻¹·K·v in `multiply_hessian`. The first is zero between uses.
    pinned_change : ndarray
        The change in d that pinning causes. It is zero between uses.
    initial_coef : ndarray
        The coefficients at the start of the line search.
    """

    direction: np.ndarray
    negative_gradient: np.ndarray
    orthant: np.ndarray
    feasible_direction: np.ndarray
    residual: np.ndarray
    preconditioned_residual: np.ndarray
    conjugate_direction: np.ndarray
    hessian_product: np.ndarray
    scaled_operand: np.ndarray
    precision_product: np.ndarray
    pinned_change: np.ndarray
    initial_coef: np.ndarray


def allocate_step(coef_count: int) -> Step:
    """Return a step whose arrays are zero."""
    return Step(*np.zeros((len(Step._fields), coef_count)))


@jit_always_inline
def find_direction(
    loss: Loss,
    precision: SymmetricOperator,
    point: Point,
    factor: Factor,
    step: Step,
    working_set: np.ndarray,
    candidates: np.ndarray,
    residual_tolerance: float,
    use_block_pivoting: bool,
    is_nearly_converged: bool,
    newton_iteration: int,
) -> bool:
    """Compute `step.direction` at `candidates`.

    Parameters
    ----------
    loss, precision, point
        The Hessian H, at an evaluated point.
    factor : Factor
        The factor of earlier steps, which is updated or replaced.
    step : Step
        Holds `negative_gradient` and `orthant` at `candidates`.
    working_set : ndarray of int
        The indices at which `point` has derivatives.
    candidates : ndarray of int
        The coefficients that may move. They are reordered so that the free ones, still ascending, precede the pinned.
    residual_tolerance : float
        Conjugate gradients stop when no entry of the residual exceeds this.
    use_block_pivoting : bool
        Whether to pin all coefficients that cross zero in each round.
    is_nearly_converged : bool
        Whether this is probably the last step, for which the previous step's factor is accurate enough.
    newton_iteration : int
        The number of earlier steps at this rate.

    Returns
    -------
    bool
        Whether H was detected to be indefinite.
    """
    direction = step.direction
    status = factor.status[0]
    for j in candidates:
        direction[j] = 0.0
        step.feasible_direction[j] = 0.0
        step.residual[j] = step.negative_gradient[j]
    # Dozens of tiny coefficients can exhaust the rounds of every step, so the limit grows if convergence is slow.
    round_limit = max(_BASE_ROUND_LIMIT, newton_iteration**2 // _BASE_ROUND_LIMIT)
    round_count = 0
    free_count = len(candidates)
    solved_count = len(candidates)  # The number of free coefficients in the latest solve.
    is_indefinite = False
    is_factor_fresh = False
    is_direct_solve = False
    has_many_crossings = False

    while free_count > 0:
        free = candidates[:free_count]

        # Update the factor, or replace it.
        factorization_cost = estimate_factorization_cost(loss, precision, factor, free_count)
        is_cheap = factorization_cost < _MAX_CHEAP_FACTORIZATION_COST
        should_refactorize = status.excess_iterations > factorization_cost or (
            is_cheap and not is_factor_fresh and not is_nearly_converged
        )
        if not should_refactorize:
            missing_count = update_factorization(loss, precision, point, free, factor)
            missing_cost = min(
                _COST_PER_MISSING_MEMBER * missing_count, _MAX_MISSING_COST_PER_INFLATION * status.variance_inflation
            )
            should_refactorize = (
                missing_count == MUST_REFACTORIZE or status.excess_iterations + missing_cost > factorization_cost
            )
        if should_refactorize:
            is_indefinite |= factorize_hessian(loss, precision, point, free, factor)
            is_factor_fresh = True

        # Solve the Newton equations for the free coefficients.
        if free_count < solved_count:
            # The previous solution is a good initial value, unless it was computed with different damping.
            should_restart = is_direct_solve or is_indefinite or should_refactorize
            _apply_pins(loss, precision, point, step, working_set, candidates, free_count, solved_count, should_restart)
        solved_count = free_count
        is_direct_solve = (is_factor_fresh or is_cheap) and not status.is_woodbury
        if is_direct_solve:
            solve_with_factor(factor, point, free, step.residual, step.preconditioned_residual)
            for j in free:
                direction[j] += step.preconditioned_residual[j]
        else:
            max_iter = 2 * int(factorization_cost) + _BASE_ITERATION_LIMIT
            outcome = _run_conjugate_gradients(loss, precision, point, factor, step, free, residual_tolerance, max_iter)
            is_indefinite |= outcome == _NEGATIVE_CURVATURE
            if outcome == _ITERATION_LIMIT and not should_refactorize:
                continue  # The excess iterations trigger a factorisation.

        # Pin coefficients that cross zero.
        if round_count == 0 and not use_block_pivoting:
            has_many_crossings = _count_crossings(point.coef, step, free) > _MAX_SINGLE_PIVOT_CROSSINGS
        use_single_pivoting = not (use_block_pivoting or is_indefinite or has_many_crossings)
        free_count = _pin_crossings(point.coef, step, free, use_single_pivoting, use_block_pivoting)
        round_count += 1
        if free_count == solved_count:
            break
        if use_single_pivoting and round_count > round_limit:
            for j in candidates[:free_count]:
                direction[j] = step.feasible_direction[j]
            break

    for j in candidates[free_count:]:
        direction[j] = -point.coef[j]
    return is_indefinite


@jit_inline
def _apply_pins(
    loss: Loss,
    precision: SymmetricOperator,
    point: Point,
    step: Step,
    working_set: np.ndarray,
    candidates: np.ndarray,
    free_count: int,
    solved_count: int,
    should_restart: bool,
) -> None:
    """Set d_j = −ω_j for the newly pinned `candidates[free_count:solved_count]`, and update the residual.

    If `should_restart`, the direction of the free coefficients is also reset to zero. In both cases only pinned
    coefficients enter the Hessian product, which makes it cheap.
    """
    direction = step.direction
    change = step.pinned_change
    if should_restart:
        for j in candidates[free_count:]:
            change[j] = -point.coef[j]
            direction[j] = -point.coef[j]
        for j in candidates[:free_count]:
            direction[j] = 0.0
            step.residual[j] = step.negative_gradient[j]
    else:
        for j in candidates[free_count:solved_count]:
            change[j] = -point.coef[j] - direction[j]
            direction[j] = -point.coef[j]
    multiply_hessian(loss, precision, point, step, working_set, change)
    for j in candidates:
        step.residual[j] -= step.hessian_product[j]
        change[j] = 0.0


@jit_inline
def _count_crossings(coef: np.ndarray, step: Step, free: np.ndarray) -> int:
    """Count the non-zero coefficients among `free` whose sign a full step would change."""
    count = 0
    for j in free:
        if step.orthant[j] * (coef[j] + step.direction[j]) < 0.0 and coef[j] != 0.0:
            count += 1
    return count


@jit_inline
def _find_first_crossing(coef: np.ndarray, step: Step, free: np.ndarray) -> float:
    """Return the largest fraction of the segment from `feasible_direction` to `direction` that stays in the orthant."""
    feasible = step.feasible_direction
    fraction = 1.0
    for j in free:
        if step.orthant[j] * (coef[j] + step.direction[j]) < 0.0:
            fraction = min(fraction, (coef[j] + feasible[j]) / (feasible[j] - step.direction[j]))
    return fraction


@jit_inline
def _pin_crossings(
    coef: np.ndarray, step: Step, free: np.ndarray, use_single_pivoting: bool, use_block_pivoting: bool
) -> int:
    """Move the coefficients to pin to the end of `free`, advance the feasible direction, and count the others.

    If neither kind of pivoting is selected, only coefficients that are already zero are pinned.
    """
    fraction = _find_first_crossing(coef, step, free) if use_single_pivoting else 1.0
    direction = step.direction
    feasible = step.feasible_direction
    free_count = 0
    for k in range(len(free)):
        j = free[k]
        should_pin = step.orthant[j] * (coef[j] + direction[j]) < 0.0
        if should_pin and use_single_pivoting:
            crossing_fraction = (coef[j] + feasible[j]) / (feasible[j] - direction[j])
            should_pin = crossing_fraction <= fraction + _CROSSING_TIE_TOLERANCE * abs(fraction)
        elif should_pin:
            should_pin = use_block_pivoting or coef[j] == 0.0
        if not should_pin:
            feasible[j] += fraction * (direction[j] - feasible[j])
            free[k] = free[free_count]
            free[free_count] = j
            free_count += 1
    return free_count


@jit_inline
def _run_conjugate_gradients(
    loss: Loss,
    precision: SymmetricOperator,
    point: Point,
    factor: Factor,
    step: Step,
    free: np.ndarray,
    residual_tolerance: float,
    max_iter: int,
) -> int:
    """Improve `step.direction` and `step.residual` at `free` by preconditioned conjugate gradients.

    Along a direction of negative curvature, one last step is taken with the curvature's absolute value.

    Returns
    -------
    int
        _CONVERGED if no residual exceeds `residual_tolerance`, _NEGATIVE_CURVATURE, or _ITERATION_LIMIT.
    """
    residual = step.residual
    conjugate_direction = step.conjugate_direction
    product = step.hessian_product
    previous_squared_norm = 1.0
    outcome = _ITERATION_LIMIT
    for iteration in range(max_iter):
        solve_with_factor(factor, point, free, residual, step.preconditioned_residual)
        squared_norm = 0.0
        for j in free:
            squared_norm += residual[j] * step.preconditioned_residual[j]
        if not squared_norm > 0.0:
            outcome = _CONVERGED
            break
        for j in free:
            conjugate_direction[j] = (
                step.preconditioned_residual[j] + squared_norm / previous_squared_norm * conjugate_direction[j]
            )
        previous_squared_norm = squared_norm

        multiply_hessian(loss, precision, point, step, free, conjugate_direction)
        curvature = 0.0
        for j in free:
            # Without the damping, rounding could make a singular Hessian appear indefinite.
            product[j] += factor.status[0].min_damping * conjugate_direction[j]
            curvature += conjugate_direction[j] * product[j]
        step_length = squared_norm / max(abs(curvature), _MIN_RELATIVE_CURVATURE * squared_norm)
        max_residual = 0.0
        for j in free:
            step.direction[j] += step_length * conjugate_direction[j]
            residual[j] -= step_length * product[j]
            max_residual = max(max_residual, abs(residual[j]))

        if iteration > 0:
            factor.status[0].excess_iterations += 1.0
        if max_residual <= residual_tolerance or curvature <= 0.0:
            outcome = _CONVERGED if curvature > 0.0 else _NEGATIVE_CURVATURE
            break
    for j in free:
        conjugate_direction[j] = 0.0
    return outcome


@jit_no_refcount
def multiply_hessian(
    loss: Loss, precision: SymmetricOperator, point: Point, step: Step, indices: np.ndarray, vector: np.ndarray
) -> None:
    """Set `step.hessian_product` to H·vector at `indices`, for a `vector` (n_coefs,) that is zero elsewhere."""
    feature_count = len(precision.matrix)
    for j in indices:
        step.scaled_operand[j] = point.score_slope[j] * vector[j]
    multiply_loss_hessian(loss, indices, vector, step.hessian_product)
    for block in range(count_blocks(precision, vector)):
        block_indices = indices[find_block_slice(indices, block, feature_count)]
        rank_one_projection = 0.0
        for j in block_indices:
            rank_one_projection += point.rank_one[j] * vector[j]
        multiply_operator(precision, block, block_indices, step.scaled_operand, block_indices, step.precision_product)
        for j in block_indices:
            prior_product = point.score_slope[j] * step.precision_product[j] + point.diagonal[j] * vector[j]
            step.hessian_product[j] += prior_product - point.rank_one[j] * rank_one_projection
            step.scaled_operand[j] = 0.0
