"""Projected Newton iterations from a warm start to a local minimum at one rate.

Each iteration

1. measures the KKT violations on the working set. If they are within the tolerance it measures those of all
   coefficients, and either stops or chooses a new working set;
2. chooses the candidates to move: the non-zero coefficients, and the zeros with the largest violations. Each gets the
   sign that it must keep, and within that orthant the objective is smooth;
3. computes the Newton direction within the orthant (`direction`);
4. moves along that direction, and stops coefficients at zero (`line_search`).

A zero's *threshold* is the slope of its ℓ₁ term, rate·α·factor. It is optimal while |gradient| is at most that.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_always_inline, jit_inline
from designpriors.copula.solver.direction import Step, allocate_step, find_direction
from designpriors.copula.solver.factorization import Factor, allocate_factor
from designpriors.copula.solver.line_search import search_line
from designpriors.copula.solver.objective import (
    Loss,
    Penalty,
    Point,
    allocate_point,
    choose_sign,
    compute_max_violation,
    compute_violation,
    evaluate_objective,
)

MAX_TOLERANCE_MULTIPLE = 9.0
"""The multiple of the tolerance that is accepted if rounding prevents further progress."""

# The number of iterations without progress that are tried before that multiple is accepted.
_MAX_STALL_COUNT = 3
# A zero stays in the working set if its gradient is at least this fraction of its threshold.
_WORKING_SET_THRESHOLD_FRACTION = 0.8
# If the non-zeros' violations exceed this multiple of the rate, the gradient does not indicate which zeros to free.
_MAX_RELIABLE_VIOLATION_RATIO = 4.0
# The number of zeros that may enter in one step is this plus half the number of non-zeros.
_BASE_ENTRY_LIMIT = 8
# A step is probably the last if the violation that quadratic convergence predicts is this fraction of the tolerance.
_NEARLY_CONVERGED_FRACTION = 0.1
# Block pivoting is used while full steps succeed, up to this iteration. Otherwise it alternates with single pivoting.
_MAX_BLOCK_PIVOTING_ITERATIONS = 8
_OBJECTIVE_RELATIVE_ERROR = 1e-9
# Evaluating all coefficients gives the working set's violations again, with other rounding. Without this margin the
# last bit would decide whether the iterations stop.
_REEVALUATION_MARGIN = 1.001


class Workspace(NamedTuple):
    """The mutable state of the solver, which persists from one rate to the next.

    Attributes
    ----------
    point : Point
        The current coefficients and their derivatives.
    step : Step
        The current direction.
    factor : Factor
        The latest factorisation of the Hessian.
    all_indices : ndarray of shape (n_coefs,)
        0, 1, …, n_coefs − 1.
    working_set_buffer, candidate_buffer : ndarray of shape (n_coefs,)
        Their leading entries are the indices of the working set, and of the coefficients that the step may move.
    """

    point: Point
    step: Step
    factor: Factor
    all_indices: np.ndarray
    working_set_buffer: np.ndarray
    candidate_buffer: np.ndarray


class NewtonResult(NamedTuple):
    """The outcome of `minimize_objective`. The coefficients are in the workspace.

    Attributes
    ----------
    loss_value, objective : float
        The loss, and the loss plus the penalty.
    violation : float
        The largest KKT violation. It is capped at the tolerance if a negligible gain ended the iterations.
    iteration_count : int
        The number of Newton steps.
    is_nonconvex : bool
        Whether any step met negative curvature or had to be shortened.
    """

    loss_value: float
    objective: float
    violation: float
    iteration_count: int
    is_nonconvex: bool


def allocate_workspace(loss: Loss, penalty: Penalty) -> Workspace:
    """Return a workspace at ω = 0."""
    coef_count = len(penalty.factors)
    # Unsigned, so that numba omits the check for a negative index from every look-up.
    all_indices = np.arange(coef_count, dtype=np.uintp)
    return Workspace(
        point=allocate_point(coef_count),
        step=allocate_step(coef_count),
        factor=allocate_factor(loss, penalty.precision, coef_count),
        all_indices=all_indices,
        working_set_buffer=all_indices.copy(),
        candidate_buffer=all_indices.copy(),
    )


@jit_always_inline
def minimize_objective(
    loss: Loss,
    penalty: Penalty,
    rate: float,
    workspace: Workspace,
    tolerance: float,
    max_iter: int,
    min_relative_gain: float,
) -> NewtonResult:
    """Move `workspace.point` to a local minimum.

    Parameters
    ----------
    loss, penalty, rate
        The objective.
    workspace : Workspace
        Holds the initial coefficients. The gradient of the previous solve selects the first working set.
    tolerance : float
        The largest KKT violation at convergence.
    max_iter : int
        The maximum number of Newton steps.
    min_relative_gain : float
        A full step without negative curvature that decreases the objective by less than this fraction also counts as
        convergence. Newton's method converges quadratically, so the remaining gain is much smaller still.

    Returns
    -------
    NewtonResult
    """
    point = workspace.point
    step = workspace.step
    all_indices = workspace.all_indices
    working_set_buffer = workspace.working_set_buffer
    l1_rate = rate * penalty.l1_ratio
    working_set = working_set_buffer[: _choose_working_set(loss, penalty, l1_rate, point, working_set_buffer)]
    loss_value, penalty_value = evaluate_objective(loss, penalty, rate, point, working_set, working_set)
    objective = inf
    violation = inf
    stall_count = 0
    is_nonconvex = False
    is_gain_negligible = False
    use_block_pivoting = True

    for iteration in range(max_iter + 1):
        # Test for convergence.
        objective = loss_value + penalty_value
        previous_violation = violation
        violation, nonzero_violation, nonzero_count = _measure_violations(penalty, l1_rate, point, working_set)
        # If u is in the millions, rounding can keep the violation just above the tolerance.
        if previous_violation <= violation <= MAX_TOLERANCE_MULTIPLE * tolerance:
            stall_count += 1
        accepted_violation = MAX_TOLERANCE_MULTIPLE * tolerance if stall_count > _MAX_STALL_COUNT else tolerance
        if is_gain_negligible:
            accepted_violation = max(accepted_violation, _REEVALUATION_MARGIN * violation)
        if len(working_set) < len(all_indices) and (violation <= accepted_violation or iteration == max_iter):
            evaluate_objective(loss, penalty, rate, point, working_set, all_indices)
            violation = max(violation, compute_max_violation(penalty, l1_rate, point, all_indices))
            working_set = working_set_buffer[: _choose_working_set(loss, penalty, l1_rate, point, working_set_buffer)]
        if violation <= accepted_violation or iteration == max_iter:
            break

        # Compute the direction.
        min_entry_violation = max(tolerance, nonzero_violation - _MAX_RELIABLE_VIOLATION_RATIO * rate)
        candidate_count, entry_violation = _choose_candidates(
            penalty, l1_rate, point, step, working_set, workspace.candidate_buffer, nonzero_count, min_entry_violation
        )
        candidates = workspace.candidate_buffer[:candidate_count]
        is_nearly_converged = (
            iteration > 0 and violation * violation < _NEARLY_CONVERGED_FRACTION * previous_violation * tolerance
        )
        is_indefinite = find_direction(
            loss,
            penalty.precision,
            point,
            workspace.factor,
            step,
            working_set,
            candidates,
            _choose_residual_tolerance(rate, tolerance, violation),
            use_block_pivoting,
            is_nearly_converged,
            iteration,
        )

        # Take the step.
        rounding_error = _OBJECTIVE_RELATIVE_ERROR * (loss.value_at_zero + abs(penalty_value))
        step_length, loss_value, penalty_value = search_line(
            loss, penalty, rate, point, step, candidates, working_set, objective, rounding_error
        )
        for j in candidates:
            step.direction[j] = 0.0
        is_pure_newton_step = step_length == 1.0 and not is_indefinite
        is_nonconvex |= not is_pure_newton_step
        # A small gain indicates convergence only if every violating zero was allowed to enter.
        is_gain_negligible = (
            is_pure_newton_step
            and entry_violation == tolerance
            and abs(objective - loss_value - penalty_value) < min_relative_gain * (loss_value + abs(penalty_value))
        )
        if step_length == 1.0 and iteration < _MAX_BLOCK_PIVOTING_ITERATIONS:
            use_block_pivoting = True
        else:
            use_block_pivoting = not use_block_pivoting

    if is_gain_negligible and violation <= accepted_violation:
        violation = min(violation, tolerance)
    return NewtonResult(
        loss_value=loss_value,
        objective=objective,
        violation=violation,
        iteration_count=iteration,
        is_nonconvex=is_nonconvex,
    )


@jit_inline
def _measure_violations(
    penalty: Penalty, l1_rate: float, point: Point, indices: np.ndarray
) -> tuple[float, float, int]:
    """Return the largest violation at `indices`, the largest among the non-zeros, and the number of non-zeros."""
    max_violation = 0.0
    max_nonzero_violation = 0.0
    nonzero_count = 0
    for j in indices:
        coef = point.coef[j]
        violation = compute_violation(coef, point.gradient[j], l1_rate * penalty.factors[j])
        max_violation = max(max_violation, violation)
        if coef != 0.0:
            max_nonzero_violation = max(max_nonzero_violation, violation)
            nonzero_count += 1
    return max_violation, max_nonzero_violation, nonzero_count


@jit_inline
def _choose_residual_tolerance(rate: float, tolerance: float, violation: float) -> float:
    """Return the accuracy to which the Newton equations are solved, given the current largest `violation`."""
    # The relative accuracy is proportional to the violation near the minimum, which preserves quadratic convergence.
    forcing_term = min(0.05, violation / (violation + rate))
    # An error as large as the rate would pin the wrong coefficients.
    max_error = 0.3 * rate + 1e-4 * violation
    return max(tolerance / 4.0, min(violation * forcing_term, max_error))


@jit_inline
def _choose_working_set(loss: Loss, penalty: Penalty, l1_rate: float, point: Point, buffer: np.ndarray) -> int:
    """Write the working set into `buffer` (n_coefs,), based on the latest gradient, and return its size.

    It consists of the non-zeros and of the zeros near their thresholds. A dense loss computes its entire gradient at
    no extra cost, so its working set is all coefficients.
    """
    if loss.hessian.is_low_rank:
        size = 0
        for j in range(len(buffer)):
            is_nonzero = point.coef[j] != 0.0
            is_near_threshold = abs(point.gradient[j]) >= _WORKING_SET_THRESHOLD_FRACTION * l1_rate * penalty.factors[j]
            if not is_nonzero:
                point.score[j] = 0.0  # Products with Σ⁻¹ can read scores outside the working set.
            buffer[size] = j
            if is_nonzero or is_near_threshold:
                size += 1
        # Excluding only a few coefficients saves nothing, and a wrong exclusion would cost a second solve.
        if 2 * size <= len(buffer):
            return size
    for j in range(len(buffer)):
        buffer[j] = j
    return len(buffer)


@jit_inline
def _choose_candidates(
    penalty: Penalty,
    l1_rate: float,
    point: Point,
    step: Step,
    working_set: np.ndarray,
    buffer: np.ndarray,
    nonzero_count: int,
    min_entry_violation: float,
) -> tuple[int, float]:
    """Write the coefficients that may move into `buffer`, and set their orthant and negative gradient in `step`.

    They are the non-zeros, those without an ℓ₁ term, and the zeros whose violation reaches a cutoff. Correlated
    features violate the KKT conditions together although few of them will stay non-zero. So while too many zeros would
    enter, the cutoff is raised from `min_entry_violation` to their mean violation.

    Returns
    -------
    candidate_count : int
        The number of indices in `buffer`.
    entry_violation : float
        The final cutoff.
    """
    coef = point.coef
    gradient = point.gradient
    entry_violation = min_entry_violation
    entry_limit = _BASE_ENTRY_LIMIT + nonzero_count // 2
    while True:
        candidate_count = 0
        entry_count = 0
        violation_sum = 0.0
        max_violation = 0.0
        for j in working_set:
            threshold = l1_rate * penalty.factors[j]
            violation = abs(gradient[j]) - threshold
            if coef[j] != 0.0 or threshold == 0.0 or violation >= entry_violation:
                step.orthant[j] = choose_sign(coef[j], gradient[j]) if threshold > 0.0 else 0.0
                step.negative_gradient[j] = -gradient[j] - step.orthant[j] * threshold
                buffer[candidate_count] = j
                candidate_count += 1
                if coef[j] == 0.0 and threshold > 0.0:
                    entry_count += 1
                    violation_sum += violation
                    max_violation = max(max_violation, violation)
        # The second condition stops the loop if the remaining violations are tied.
        if entry_count <= entry_limit or violation_sum / entry_count >= max_violation - min_entry_violation:
            return candidate_count, entry_violation
        entry_violation = violation_sum / entry_count
