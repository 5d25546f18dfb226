"""A multi-start search for the highest local maximum of log L + ½ log|J|, with or without fixed coefficients.

By the Cauchy–Binet formula, |J| is a sum over the subsets of d rows, and any one term alone would make the objective
concave. Near separation different terms dominate in different regions, so there are several local maxima and Newton's
method may miss the highest.

The search tries to improve on several *incumbents* together. Each is a local maximum under its own constraints.

1. A pilot round draws a few random starts for each incumbent. Each start follows damped Newton steps until it reaches a
   maximum or returns to its incumbent. If none reaches another maximum of comparable value, the search ends.
2. A full round does the same with many starts for each incumbent.
3. The best end point for each incumbent is refined by `find_maximum`, and is returned if it is higher.

The search is a heuristic: it does not prove that a maximum is global.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from designpriors.families.links import Link
from designpriors.jeffreys.optimization.batch_objective import BatchExpansion, BatchObjective
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.mode import Maximum, find_maximum

# The numbers of starts for each incumbent. The cost of a round is n d² times its total number of starts.
_MIN_PILOT_STARTS = 2
_MAX_PILOT_STARTS = 32
_MAX_TOTAL_PILOT_STARTS = 128
_MAX_PILOT_COST = 1e7
_MAX_FULL_ROUND_STARTS = 256
_MAX_FULL_ROUND_COST = 6e7

# A start is the mode times a log-uniform factor from 0.1 to 4, plus noise.
_MIN_START_SCALE = 0.1
_START_SCALE_RATIO = 40

# The ascent from a start.
_MAX_ASCENT_STEPS = 40
_BACKTRACKING_DIVISOR = 3
_SQUARED_STEP_TOLERANCE = 1e-4
_MAX_START_DEFICIT = 1e6  # From further below the incumbent's value, Newton's method would take too long.
_RETURN_SQUARED_DISTANCE = 0.02  # In squared standard errors.

# Differences from the incumbent's value.
_MAX_COMPARABLE_DEFICIT = 4.0  # Another maximum this close indicates that there may be higher ones.
_MAX_REFINED_DEFICIT = 0.01  # An ascent stops slightly below its maximum, which may therefore still be higher.
_MIN_IMPROVEMENT = 1e-5


class Incumbents(NamedTuple):
    """The highest local maxima known for several constrained problems.

    Attributes
    ----------
    points : ndarray of shape (n_incumbents, d)
        The maxima.
    values : ndarray of shape (n_incumbents,)
        The objective at each.
    constraints : ndarray of shape (n_incumbents, n_constraints, d)
        Problem k keeps `constraints[k] @ point` at the value that it has at `points[k]`.
    """

    points: np.ndarray
    values: np.ndarray
    constraints: np.ndarray

    def select(self, indices: np.ndarray) -> Incumbents:
        """Return the incumbents at `indices`, which may repeat."""
        return Incumbents(self.points[indices], self.values[indices], self.constraints[indices])


def may_be_multimodal(expansion: Expansion) -> bool:
    """Return whether some linear predictor has a larger variance than one trial at probability ½ would give it.

    The subsets that contain such a row can come to dominate |J|.
    """
    return bool(expansion.predictor_variances.max() * _compute_median_weight(expansion.model.link) > 1)


def find_highest_mode(mode: Maximum) -> Maximum:
    """Return the unconstrained local maximum `mode`, or a higher one if the search finds one."""
    if not may_be_multimodal(mode.expansion):
        return mode
    return improve_maximum(mode, mode, constraints=np.empty((0, len(mode.point))))


def improve_maximum(mode: Maximum, incumbent: Maximum, constraints: np.ndarray) -> Maximum:
    """Return `incumbent`, or a higher maximum under its `constraints` (n_constraints, d). Starts surround `mode`."""
    incumbents = Incumbents(incumbent.point[None], np.array([incumbent.value]), constraints[None])
    return find_higher_maxima(mode, incumbents).get(0, incumbent)


def find_higher_maxima(mode: Maximum, incumbents: Incumbents, is_multimodal: bool = False) -> dict[int, Maximum]:
    """Search for a higher maximum than each incumbent, under that incumbent's constraints.

    Parameters
    ----------
    mode : Maximum
        The unconstrained mode, which sets the location and the scale of the starts.
    incumbents : Incumbents
        The maxima to improve on.
    is_multimodal : bool, default=False
        Whether several maxima are known to exist, so that the full round runs whatever the pilot round finds.

    Returns
    -------
    dict of int to Maximum
        The higher maxima, by the index of their incumbent.
    """
    model = mode.expansion.model
    objective = BatchObjective(model)
    rng = np.random.default_rng(0)  # The starts are a fixed pattern, so that no result depends on the user's seed.
    incumbent_count = len(incumbents.points)
    cost_per_start = incumbent_count * model.row_count * model.coefficient_count**2

    affordable_count = int(_MAX_PILOT_COST / cost_per_start)
    start_count = min(_MAX_TOTAL_PILOT_STARTS // incumbent_count, affordable_count, _MAX_PILOT_STARTS)
    pilot_points, pilot_values = _run_round(objective, mode, incumbents, max(start_count, _MIN_PILOT_STARTS), rng)
    if not (is_multimodal or (pilot_values > incumbents.values - _MAX_COMPARABLE_DEFICIT).any()):
        return {}

    start_count = min(int(_MAX_FULL_ROUND_COST / cost_per_start) + 1, _MAX_FULL_ROUND_STARTS)
    points, values = _run_round(objective, mode, incumbents, start_count, rng)
    best_points = np.where((values > pilot_values)[:, None], points, pilot_points)
    best_values = np.maximum(values, pilot_values)

    higher_maxima = {}
    for index in np.flatnonzero(best_values > incumbents.values - _MAX_REFINED_DEFICIT):
        maximum = find_maximum(model, start=best_points[index], constraints=incumbents.constraints[index])
        if maximum.value > incumbents.values[index] + _MIN_IMPROVEMENT:
            higher_maxima[int(index)] = maximum
    return higher_maxima


def project_onto_constraints(
    points: np.ndarray, constraints: np.ndarray, fixed_values: np.ndarray, expansion: Expansion
) -> np.ndarray:
    """Move points the shortest distance, in the metric of the information J, that satisfies linear constraints.

    Parameters
    ----------
    points : ndarray of shape (..., n_points, d)
        The points to move.
    constraints : ndarray of shape (..., n_constraints, d)
        The left-hand sides.
    fixed_values : ndarray broadcastable to shape (..., n_points, n_constraints)
        The values that `constraints @ point` must take.
    expansion : Expansion
        The expansion whose J is the metric.

    Returns
    -------
    ndarray of shape (..., n_points, d)
        The projected points.
    """
    residuals = fixed_values - points @ constraints.mT
    return points + residuals @ np.linalg.pinv(expansion.whitener @ constraints.mT) @ expansion.whitener


@cache
def _compute_median_weight(link: Link) -> float:
    """Return the information in one trial whose probability of success is ½."""
    return float(link.tails(link.quantile(np.array([0.5]))).weight[0])


def _run_round(
    objective: BatchObjective, mode: Maximum, incumbents: Incumbents, start_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Ascend from `start_count` random starts for each incumbent.

    Return the best end point for each (n_incumbents, d) and its value (n_incumbents,), which is −∞ if every start
    returned to the incumbent.
    """
    incumbent_count = len(incumbents.points)
    points = _sample_starts(mode, incumbents, start_count, rng).reshape(-1, len(mode.point))
    incumbent_indices = np.repeat(np.arange(incumbent_count), start_count)
    values = np.empty(len(points))
    for batch in objective.make_batches(len(points)):
        points[batch], values[batch] = _run_ascents(
            objective, points[batch], incumbents.select(incumbent_indices[batch])
        )
    first_indices = start_count * np.arange(incumbent_count)
    best_indices = first_indices + values.reshape(incumbent_count, start_count).argmax(axis=1)
    return points[best_indices], values[best_indices]


def _sample_starts(mode: Maximum, incumbents: Incumbents, start_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return random points (n_incumbents, start_count, d) that satisfy each incumbent's constraints.

    The ridges of the objective point away from the origin, so the starts are multiples of the mode, with noise.
    """
    incumbent_count, coefficient_count = incumbents.points.shape
    scales = _MIN_START_SCALE * _START_SCALE_RATIO ** rng.random((incumbent_count, start_count, 1))
    noise = rng.standard_normal((incumbent_count, start_count, coefficient_count))
    starts = scales * mode.point + 2 * np.sqrt(scales) * noise @ mode.expansion.whitener
    fixed_values = incumbents.points[:, None] @ incumbents.constraints.mT
    return project_onto_constraints(starts, incumbents.constraints, fixed_values, mode.expansion)


def _run_ascents(
    objective: BatchObjective, starts: np.ndarray, incumbents: Incumbents
) -> tuple[np.ndarray, np.ndarray]:
    """Take damped Newton steps from `starts` (n_starts, d), each of which has its own entry in `incumbents`.

    A step that does not increase the objective is shortened and tried again. Full steps overshoot to where J is
    singular, especially in the thin tails of the probit and cloglog links. The first step leads from the incumbent to
    the start, so the same backtracking moves a start with a very low value towards its incumbent.

    Return the end points (n_starts, d) and their values (n_starts,), which are −∞ after a return to the incumbent.
    """
    points = incumbents.points.copy()
    steps = starts - incumbents.points
    values = incumbents.values - _MAX_START_DEFICIT
    active = np.arange(len(starts))
    for _ in range(_MAX_ASCENT_STEPS):
        candidates = objective.expand(points[active] + steps[active])
        is_accepted = candidates.values > values[active]
        steps[active[~is_accepted]] /= _BACKTRACKING_DIVISOR

        moved = active[is_accepted]
        expansions = candidates.select(is_accepted)
        points[moved] += steps[moved]
        values[moved] = expansions.values
        steps[moved] = _compute_constrained_steps(expansions, incumbents.constraints[moved])
        squared_lengths = np.vecdot(steps[moved], expansions.gradients)

        # An ascent has returned if it is below its incumbent and its next step, of under 1 SE, ends next to it.
        displacements = points[moved] + steps[moved] - incumbents.points[moved]
        squared_distances = np.vecdot(displacements, (expansions.precisions @ displacements[:, :, None])[:, :, 0])
        has_returned = (squared_distances < _RETURN_SQUARED_DISTANCE) & (squared_lengths < 1)
        has_returned &= values[moved] < incumbents.values[moved]
        values[moved[has_returned]] = -np.inf

        is_unfinished = ~is_accepted
        is_unfinished[is_accepted] = ~has_returned & (squared_lengths > _SQUARED_STEP_TOLERANCE)
        active = active[is_unfinished]
        if not len(active):
            break
    return points, values


def _compute_constrained_steps(expansions: BatchExpansion, constraints: np.ndarray) -> np.ndarray:
    """Return the Newton steps (n_points, d) that are orthogonal to `constraints` (n_points, n_constraints, d).

    For gradient g, precision P and constraints A, the step is P⁻¹g − P⁻¹Aᵀλ with the multipliers λ = (AP⁻¹Aᵀ)⁻¹AP⁻¹g.
    """
    right_hand_sides = np.concatenate([expansions.gradients[:, :, None], constraints.mT], axis=2)
    solutions = np.linalg.solve(expansions.precisions, right_hand_sides)
    newton_steps = solutions[:, :, :1]
    constraint_directions = solutions[:, :, 1:]
    multipliers = _solve_semidefinite_systems(constraints @ constraint_directions, constraints @ newton_steps)
    return (newton_steps - constraint_directions @ multipliers)[:, :, 0]


def _solve_semidefinite_systems(matrices: np.ndarray, right_hand_sides: np.ndarray) -> np.ndarray:
    """Solve a stack of small positive definite systems, which rounding may have made singular."""
    if matrices.shape[1] == 1:
        return right_hand_sides / matrices
    return np.linalg.pinv(matrices, hermitian=True) @ right_hand_sides
