"""Solve at a sequence of rates, with warm starts.

The objective is not convex, so its local minima form several branches along the path, and the branch that a solve
reaches depends on its initial value. The *forward* sweep goes through the rates in order, normally from the largest.
The *backward* sweep returns from the last solution, and replaces a solution wherever it reaches a lower objective.
Each solve starts from an extrapolation of up to three preceding solutions on the same branch.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_inline, jit_kernel_no_refcount
from designpriors.copula.shapes import INDEPENDENT
from designpriors.copula.solver.newton import MAX_TOLERANCE_MULTIPLE, Workspace, allocate_workspace, minimize_objective
from designpriors.copula.solver.objective import Loss, Penalty

# The increments of the rate's index.
_FORWARD = 1
_BACKWARD = -1
# The backward sweep must lower the objective by more than rounding can.
_MIN_RELATIVE_IMPROVEMENT = 1e-11
# An extrapolation over more than this multiple of the previous change in the rate can leave the branch.
_MAX_EXTRAPOLATION_RATIO = 1.3


class PathSolutions(NamedTuple):
    """The solution at each rate, on the standardised scale.

    Attributes
    ----------
    coefs : ndarray of shape (n_rates, n_coefs)
        The coefficients.
    losses, objectives : ndarray of shape (n_rates,)
        The loss, and the loss plus the penalty.
    violations : ndarray of shape (n_rates,)
        The largest KKT violation.
    iterations : ndarray of shape (n_rates,)
        The number of iterations, summed over both sweeps.
    """

    coefs: np.ndarray
    losses: np.ndarray
    objectives: np.ndarray
    violations: np.ndarray
    iterations: np.ndarray


class PathLimits(NamedTuple):
    """Criteria for stopping early. By default, both sweeps cover all rates and every solve meets its tolerance.

    The forward sweep ends at the first solution that meets all of the first three criteria, or the fourth.
    """

    loss_threshold: float = -inf
    """The loss is below this."""
    max_scaled_coef: float = inf
    """Every u = rate·factor·|ω| is below this."""
    max_final_rate: float = inf
    """The rate is at most this."""
    min_rate_per_l1_norm: float = 0.0
    """The rate is below this multiple of Σ|ω|, so that rounding error dominates the gradient."""
    should_sweep_backward: bool = True
    """Whether to run the backward sweep."""
    min_relative_gain: float = 0.0
    """The relative gain in the objective below which a solve stops. See `newton.minimize_objective`."""


def allocate_solutions(rate_count: int, coef_count: int) -> PathSolutions:
    """Return solutions with zero coefficients, and with infinite losses, objectives and violations."""
    losses, objectives, violations = np.full((3, rate_count), inf)
    return PathSolutions(
        coefs=np.zeros((rate_count, coef_count)),
        losses=losses,
        objectives=objectives,
        violations=violations,
        iterations=np.zeros(rate_count, int),
    )


def solve_path(
    loss: Loss,
    penalty: Penalty,
    rates: np.ndarray,
    tolerances: np.ndarray,
    max_iter: int,
    limits: PathLimits = PathLimits(),  # noqa: B008 - it is immutable
    start: np.ndarray | float = 0.0,
) -> PathSolutions:
    """Minimise the objective at each rate by projected Newton steps.

    Parameters
    ----------
    loss, penalty
        The objective.
    rates : ndarray of shape (n_rates,)
        Descending, or ascending to follow the branch of `start` to larger rates.
    tolerances : ndarray of shape (n_rates,)
        The largest KKT violation at convergence.
    max_iter : int
        The maximum number of Newton steps in each solve.
    limits : PathLimits, optional
        The criteria for stopping early.
    start : ndarray of shape (n_coefs,) or float, default 0
        The initial coefficients at the first rate.

    Returns
    -------
    PathSolutions
        The solutions up to the rate at which the forward sweep ended.
    """
    solutions = allocate_solutions(len(rates), len(penalty.factors))
    workspace = allocate_workspace(loss, penalty)
    workspace.point.coef[:] = start
    is_reversible = np.zeros(len(rates), bool)
    solved_count = _sweep_rates(loss, penalty, workspace, rates, tolerances, max_iter, limits, solutions, is_reversible)
    return PathSolutions(*(values[:solved_count] for values in solutions))


@jit_kernel_no_refcount
def _sweep_rates(
    loss: Loss,
    penalty: Penalty,
    workspace: Workspace,
    rates: np.ndarray,
    tolerances: np.ndarray,
    max_iter: int,
    limits: PathLimits,
    solutions: PathSolutions,
    is_reversible: np.ndarray,
) -> int:
    """Run both sweeps, fill `solutions`, and return the number of rates solved.

    `is_reversible` (n_rates,) is a buffer. Entry k records that the forward step to rate k showed no sign of
    non-convexity, so that the backward step from k would only reproduce solution k − 1. One loop serves both sweeps,
    so that the Newton solver is compiled once.
    """
    coef = workspace.point.coef
    k = 0
    increment = _FORWARD
    solved_count = len(rates)
    branch_length = 0  # The number of immediately preceding solutions that lie on one smooth branch.
    while k >= 0:
        is_forward = increment == _FORWARD
        if not is_forward and is_reversible[k + 1]:
            k -= 1
            branch_length = 1
            continue

        _extrapolate_coefficients(solutions.coefs, rates, k, increment, branch_length, coef)
        result = minimize_objective(
            loss, penalty, rates[k], workspace, tolerances[k], max_iter, limits.min_relative_gain
        )
        solutions.iterations[k] += result.iteration_count

        margin = _MIN_RELATIVE_IMPROVEMENT * (loss.value_at_zero + abs(result.objective))
        has_lower_objective = result.objective < solutions.objectives[k] - margin
        is_first_to_converge = result.violation <= MAX_TOLERANCE_MULTIPLE * tolerances[k] < solutions.violations[k]
        if is_forward or has_lower_objective or is_first_to_converge:
            for j in range(len(coef)):
                solutions.coefs[k, j] = coef[j]
            solutions.losses[k] = result.loss_value
            solutions.objectives[k] = result.objective
            solutions.violations[k] = result.violation
            is_reversible[k] = (
                is_forward
                and not result.is_nonconvex
                and not (k > 0 and _has_active_set_grown(solutions.coefs[k - 1], coef))
            )
            branch_length = 1 if result.is_nonconvex else branch_length + 1
        else:
            branch_length = 1

        if is_forward and (
            k + 1 == len(rates) or _is_limit_reached(limits, penalty, rates[k], coef, result.loss_value)
        ):
            solved_count = k + 1
            if (
                penalty.copula == INDEPENDENT or not limits.should_sweep_backward
            ):  # A convex objective has no other branch.
                break
            increment = _BACKWARD
            branch_length = 1
        k += increment
    return solved_count


@jit_inline
def _is_limit_reached(limits: PathLimits, penalty: Penalty, rate: float, coef: np.ndarray, loss_value: float) -> bool:
    """Return whether the forward sweep ends at the solution `coef` (n_coefs,)."""
    l1_norm = 0.0
    max_weighted_coef = 0.0
    for j in range(len(coef)):
        l1_norm += abs(coef[j])
        max_weighted_coef = max(max_weighted_coef, penalty.factors[j] * abs(coef[j]))
    if (
        loss_value < limits.loss_threshold
        and rate * max_weighted_coef < limits.max_scaled_coef
        and rate <= limits.max_final_rate
    ):
        return True
    return rate < limits.min_rate_per_l1_norm * l1_norm


@jit_inline
def _has_active_set_grown(previous_coef: np.ndarray, coef: np.ndarray) -> bool:
    """Return whether the number of non-zeros grew by more than half.

    Newton steps can jump to such a branch without meeting negative curvature.
    """
    previous_count = 0
    count = 0
    for j in range(len(coef)):
        if previous_coef[j] != 0.0:
            previous_count += 1
        if coef[j] != 0.0:
            count += 1
    return 2 * count > 3 * previous_count


@jit_inline
def _extrapolate_coefficients(
    coefs: np.ndarray, rates: np.ndarray, k: int, increment: int, branch_length: int, out: np.ndarray
) -> None:
    """Set `out` (n_coefs,) to the polynomial in the rate through up to three preceding solutions, at rate k.

    The polynomial is in Newton's divided-difference form. A coefficient that would change sign is set to zero. `out`
    is unchanged if `branch_length`, the number of usable solutions, is 0.
    """
    if branch_length == 0:
        return
    k1 = k - increment
    k2 = k - increment * min(branch_length, 2)
    k3 = k - increment * min(branch_length, 3)
    linear_weight = (rates[k] - rates[k1]) / (rates[k1] - rates[k2]) if branch_length > 1 else 0.0
    spacing_ratio = 0.0
    quadratic_weight = 0.0
    if branch_length > 2:
        spacing_ratio = (rates[k1] - rates[k2]) / (rates[k2] - rates[k3])
        quadratic_weight = linear_weight * (rates[k] - rates[k2]) / (rates[k1] - rates[k3])
    if linear_weight > _MAX_EXTRAPOLATION_RATIO:
        linear_weight = 0.0
        quadratic_weight = 0.0
    for j in range(len(out)):
        latest = coefs[k1, j]
        difference = coefs[k1, j] - coefs[k2, j]
        prediction = latest + linear_weight * difference
        if latest * coefs[k3, j] > 0.0:  # A coefficient's path is smooth only while it keeps its sign.
            prediction += quadratic_weight * (difference - spacing_ratio * (coefs[k2, j] - coefs[k3, j]))
        out[j] = prediction if prediction * latest > 0.0 else 0.0
