"""Profile limits and likelihood-ratio tests from the penalised likelihood (Heinze and Schemper, 2002).

The profile of a coefficient is the maximum of log L + ½ log|J| with that coefficient fixed. J remains the information
about all d coefficients. The *drop* is the objective at the mode minus the profile, so twice the drop is the
likelihood-ratio statistic. Each coefficient poses three problems: the two values at which the drop equals a target,
which are its confidence limits, and the drop at zero, which tests it. They are solved in three stages.

1. All problems iterate together by Venzon and Moolgavkar's method, which usually solves them in a few steps.
2. A problem that did not converge is solved by constrained Newton iterations with a line search. For a limit, they
   trace the profile outwards from the mode.
3. If the objective may be multimodal, a multi-start search checks each solution. Where it finds a higher maximum at a
   limit, the interval is too narrow, and the profile is traced further from that maximum.
"""

from collections.abc import Sequence

import numpy as np

from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.mode import Maximum, find_maximum
from designpriors.jeffreys.optimization.multistart import (
    Incumbents,
    find_higher_maxima,
    improve_maximum,
    may_be_multimodal,
    project_onto_constraints,
)
from designpriors.jeffreys.optimization.venzon_moolgavkar import (
    DROP_AT_ZERO,
    LOWER_LIMIT,
    UPPER_LIMIT,
    ProfileProblems,
    solve_profile_problems,
)

_MAX_UNIMODAL_ITERATIONS = 12  # Slower convergence of the first stage is a sign of several local maxima.
_MAX_MULTISTART_ROUNDS = 8

_MAX_TRACING_STEPS = 200
_TRACING_VALUE_TOLERANCE = 1e-7
_MAX_STEP_GROWTH = 1.5
_MIN_BACKTRACKING_FRACTION = 0.1

# Beyond this drop, J may be singular to working precision, which stops Newton's method short of the maximum. The
# p-value is tiny in any case, so the unconverged result is accepted.
_MIN_UNCONVERGED_DROP = 12.0
# Of two maxima whose values differ by less than this, the one that converged is preferred.
_TIE_TOLERANCE = 1e-6


def compute_profile_limits(mode: Maximum, target_drop: float) -> np.ndarray:
    """Compute each coefficient's profile limits and its drop at zero.

    Parameters
    ----------
    mode : Maximum
        The posterior mode.
    target_drop : float
        The drop at the limits: half the χ² quantile, with one degree of freedom, at the confidence level.

    Returns
    -------
    ndarray of shape (d, 3)
        The lower limit, the upper limit and the drop at zero. An entry is NaN if its search failed.
    """
    model = mode.expansion.model
    problems = ProfileProblems(
        constraints=model.transform.repeat(3, axis=0),
        sides=np.array([LOWER_LIMIT, UPPER_LIMIT, DROP_AT_ZERO] * model.coefficient_count),
        target_drop=target_drop,
    )
    points, drops, iteration_count = solve_profile_problems(mode, problems)

    unsolved = np.flatnonzero(np.isnan(drops))
    for index in unsolved:
        constraints = problems.constraints[[index]]
        if problems.is_limit[index]:
            maximum = _trace_to_limit(mode, constraints, problems.sides[index], mode.value - target_drop)
        else:
            maximum = _maximize_at_zero(mode, constraints)
        points[index], drops[index] = _get_point_and_drop(mode, maximum)

    if len(unsolved) or iteration_count > _MAX_UNIMODAL_ITERATIONS or may_be_multimodal(mode.expansion):
        _move_to_higher_maxima(mode, problems, points, drops)
    return np.where(problems.is_limit, np.vecdot(points, problems.constraints), drops).reshape(-1, 3)


def compute_drop_at_zero(mode: Maximum, indices: Sequence[int]) -> float:
    """Return the drop when the coefficients at `indices` are all fixed at zero, or NaN if the search fails."""
    constraints = mode.expansion.model.transform[list(indices)]
    maximum = _maximize_at_zero(mode, constraints)
    has_free_coefficients = len(indices) < len(maximum.point)
    if maximum.expansion.is_regular and has_free_coefficients:
        maximum = improve_maximum(mode, maximum, constraints)
    _, drop = _get_point_and_drop(mode, maximum)
    return drop


def _get_point_and_drop(mode: Maximum, maximum: Maximum | None) -> tuple[np.ndarray, float]:
    """Return the point (d,) of a constrained `maximum` and its drop. Both are NaN if its search failed."""
    if maximum is not None:
        drop = max(mode.value - maximum.value, 0.0)
        if maximum.converged or _MIN_UNCONVERGED_DROP < drop < np.inf:
            return maximum.point, drop
    return np.full_like(mode.point, np.nan), np.nan


def _move_to_higher_maxima(mode: Maximum, problems: ProfileProblems, points: np.ndarray, drops: np.ndarray) -> None:
    """Update `points` (n_problems, d) and `drops` (n_problems,) in place wherever a higher maximum exists.

    A limit that has moved outwards is checked again, since yet another maximum may be higher at its new value.
    """
    if len(mode.point) == 1:
        return  # Fixing the only coefficient leaves nothing to maximise over.
    target_value = mode.value - problems.target_drop
    unchecked = np.flatnonzero(~np.isnan(drops))
    for round_index in range(_MAX_MULTISTART_ROUNDS):
        if not len(unchecked):
            return
        incumbents = Incumbents(
            points=points[unchecked],
            values=mode.value - drops[unchecked],
            constraints=problems.constraints[unchecked, None],
        )
        higher_maxima = find_higher_maxima(mode, incumbents, is_multimodal=round_index > 0)
        improved = unchecked[list(higher_maxima)]
        for index, higher_maximum in zip(improved, higher_maxima.values(), strict=True):
            maximum: Maximum | None = higher_maximum
            if problems.is_limit[index]:
                constraints = problems.constraints[[index]]
                maximum = _trace_to_limit(higher_maximum, constraints, problems.sides[index], target_value)
            points[index], drops[index] = _get_point_and_drop(mode, maximum)
        unchecked = improved[problems.is_limit[improved] & ~np.isnan(drops[improved])]


def _maximize_at_zero(mode: Maximum, constraints: np.ndarray) -> Maximum:
    """Maximise subject to `constraints @ point` = 0, from two starts, and return the better result."""
    from_mode = _maximize_at_values(mode.expansion, constraints, np.zeros(len(constraints)))
    # Far from the mode its information is a poor metric, so the second start is the origin, where η is the offset.
    from_origin = find_maximum(mode.expansion.model, start=np.zeros_like(mode.point), constraints=constraints)
    return max(from_mode, from_origin, key=_rank_maximum)


def _rank_maximum(maximum: Maximum) -> float:
    """Return a sort key: the value of `maximum`, with ties broken in favour of convergence."""
    return maximum.value + _TIE_TOLERANCE if maximum.converged else maximum.value


def _maximize_at_values(nearby: Expansion, constraints: np.ndarray, fixed_values: np.ndarray) -> Maximum:
    """Maximise subject to `constraints @ point` = `fixed_values`, from the projection of the point of `nearby`."""
    start = project_onto_constraints(nearby.point[None], constraints, fixed_values, nearby)[0]
    return find_maximum(nearby.model, start=start, constraints=constraints)


def _trace_to_limit(start: Maximum, constraints: np.ndarray, side: int, target_value: float) -> Maximum | None:
    """Follow one coefficient's profile outwards by continuation, until the objective falls to a target.

    Every constrained maximisation starts from the last point inside the interval, so that the search stays on one
    branch of local maxima.

    Parameters
    ----------
    start : Maximum
        A point of the profile whose value exceeds `target_value`.
    constraints : ndarray of shape (1, d)
        The coefficient is `constraints @ point`.
    side : {-1, 1}
        The direction in which the coefficient moves.
    target_value : float
        The objective at the limit.

    Returns
    -------
    Maximum or None
        The constrained maximum at the limit, or None if it was not reached.
    """
    interior = start
    standard_error = float(np.linalg.norm(start.expansion.whitener @ constraints[0]))
    step = side * standard_error / 2
    for _ in range(_MAX_TRACING_STEPS):
        candidate = _maximize_at_values(interior.expansion, constraints, constraints @ interior.point + step)
        if not candidate.converged:
            step /= 2
        elif abs(candidate.value - target_value) < _TRACING_VALUE_TOLERANCE:
            return candidate
        elif candidate.value < target_value:
            # The step passed the limit, so shorten it by linear interpolation.
            fraction = (interior.value - target_value) / (interior.value - candidate.value)
            step *= max(fraction, _MIN_BACKTRACKING_FRACTION)
        else:
            # The profile's slope is the Lagrange multiplier. If it descends outwards, take a Newton step to the target.
            slope = np.linalg.lstsq(constraints.T, candidate.expansion.compute_gradient())[0][0]
            newton_step = (target_value - candidate.value) / slope if slope * side < 0 else np.inf
            step = side * min(abs(newton_step), _MAX_STEP_GROWTH * abs(step))
            interior = candidate
    return None
