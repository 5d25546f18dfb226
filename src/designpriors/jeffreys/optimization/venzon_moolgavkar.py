"""Venzon and Moolgavkar's Newton iteration for profile limits, for a batch of problems that iterate together.

The *drop* at a point is the objective at the mode minus the objective there. Each problem concerns one coefficient aᵀθ,
and maximises the objective over the other directions. It asks either for the value of the coefficient at which the drop
equals a target, on one side of the mode, or for the drop at which the coefficient is zero.

At a solution the gradient is a multiple of a. So on the quadratic model with gradient g and precision P, the step is

    s = P⁻¹(g + λa),    which changes the drop by (λ² aᵀP⁻¹a − gᵀP⁻¹g) / 2.

For a limit, the multiplier λ makes the new drop equal the target, and its sign selects the side. For the drop at zero,
λ makes aᵀ(θ + s) = 0. There is no line search: a problem whose steps grow is abandoned, for `profile` to solve.
"""

from typing import NamedTuple

import numpy as np

from designpriors.jeffreys.optimization.batch_objective import BatchObjective
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.mode import Maximum

LOWER_LIMIT = -1
UPPER_LIMIT = 1
DROP_AT_ZERO = 0

_MAX_ITERATIONS = 40
# A result's error is of the order of the square of the next step. So a step is final if it is this fraction of the
# previous one, clipped to the two tolerances, which are in standard errors.
_FINAL_CONTRACTION = 0.1
_MIN_STEP_TOLERANCE = 2e-5
_MAX_STEP_TOLERANCE = 3e-3
_DROP_TOLERANCE = 1e-9
_MAX_STEP_GROWTH = 4
# The skewness correction is applied only if it is below this fraction of the distance from the mode.
_MAX_RELATIVE_CORRECTION = 0.3


class ProfileProblems(NamedTuple):
    """A batch of problems on the profiles of single coefficients.

    Attributes
    ----------
    constraints : ndarray of shape (n_problems, d)
        The vector a of each problem's coefficient aᵀθ.
    sides : ndarray of shape (n_problems,)
        `LOWER_LIMIT`, `UPPER_LIMIT` or `DROP_AT_ZERO`. For a limit, that is the sign of its distance from the mode.
    target_drop : float
        The drop that defines the limits.
    """

    constraints: np.ndarray
    sides: np.ndarray
    target_drop: float

    @property
    def is_limit(self) -> np.ndarray:
        """The mask (n_problems,) of the problems that ask for a limit."""
        return self.sides != DROP_AT_ZERO

    def select(self, indices: slice | np.ndarray) -> ProfileProblems:
        """Return the problems at `indices`."""
        return ProfileProblems(self.constraints[indices], self.sides[indices], self.target_drop)


class ProfileSolutions(NamedTuple):
    """The solutions of a batch of problems.

    Attributes
    ----------
    points : ndarray of shape (n_problems, d)
        The constrained maxima.
    drops : ndarray of shape (n_problems,)
        The drop at each point, or NaN if the problem is unsolved.
    iteration_count : int
        The number of iterations that the slowest problem took.
    """

    points: np.ndarray
    drops: np.ndarray
    iteration_count: int


class _QuadraticModels(NamedTuple):
    """The quadratic model of each problem. `drops` has shape (n_problems,), and the other fields (n_problems, d)."""

    points: np.ndarray
    drops: np.ndarray
    gradients: np.ndarray
    newton_steps: np.ndarray
    """P⁻¹g."""
    constraint_directions: np.ndarray
    """P⁻¹a."""


def solve_profile_problems(mode: Maximum, problems: ProfileProblems) -> ProfileSolutions:
    """Solve `problems` on the profiles through `mode`, in as few batches as memory allows."""
    objective = BatchObjective(mode.expansion.model)
    points = np.empty(problems.constraints.shape)
    drops = np.empty(len(points))
    max_iteration_count = 0
    for batch in objective.make_batches(len(points)):
        points[batch], drops[batch], iteration_count = _solve_batch(objective, mode, problems.select(batch))
        max_iteration_count = max(max_iteration_count, iteration_count)
    return ProfileSolutions(points, drops, max_iteration_count)


def _solve_batch(objective: BatchObjective, mode: Maximum, problems: ProfileProblems) -> ProfileSolutions:
    """Iterate until every problem has converged, has diverged or has reached a point where J is singular."""
    points, previous_lengths = _compute_initial_points(mode, problems)
    drops = np.full(len(points), np.nan)
    active = np.arange(len(points))
    iteration_count = 0
    while len(active) and iteration_count < _MAX_ITERATIONS:
        iteration_count += 1
        expansions = objective.expand(points[active])
        is_regular = np.isfinite(expansions.values)
        if not is_regular.all():
            active = active[is_regular]
            previous_lengths = previous_lengths[is_regular]
            expansions = expansions.select(is_regular)
        active_problems = problems.select(active)

        right_hand_sides = np.array([expansions.gradients, active_problems.constraints]).transpose(1, 2, 0)
        solutions = np.linalg.solve(expansions.precisions, right_hand_sides)
        models = _QuadraticModels(
            points=points[active],
            drops=mode.value - expansions.values,
            gradients=expansions.gradients,
            newton_steps=solutions[:, :, 0],
            constraint_directions=solutions[:, :, 1],
        )
        steps, lengths, predicted_drops = _compute_steps(active_problems, models)
        points[active] = models.points + steps

        tolerances = np.clip(_FINAL_CONTRACTION * previous_lengths, _MIN_STEP_TOLERANCE, _MAX_STEP_TOLERANCE)
        is_feasible = (predicted_drops < problems.target_drop + _DROP_TOLERANCE) | ~active_problems.is_limit
        has_converged = (lengths < tolerances) & is_feasible
        drops[active[has_converged]] = predicted_drops[has_converged]

        is_unfinished = ~has_converged & (lengths < _MAX_STEP_GROWTH * previous_lengths + 1)
        active = active[is_unfinished]
        previous_lengths = lengths[is_unfinished]
    return ProfileSolutions(points, np.maximum(drops, 0.0), iteration_count)


def _compute_steps(problems: ProfileProblems, models: _QuadraticModels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Solve each problem on its quadratic model, by the formula in the module's docstring.

    Returns
    -------
    steps : ndarray of shape (n_problems, d)
        The steps s.
    lengths : ndarray of shape (n_problems,)
        √(sᵀPs), their lengths in standard errors.
    predicted_drops : ndarray of shape (n_problems,)
        The drops after the steps. That of a limit exceeds the target if no point of the model attains the target.
    """
    constraints = problems.constraints
    variances = np.vecdot(models.constraint_directions, constraints)
    squared_decrements = np.vecdot(models.newton_steps, models.gradients)
    discriminants = np.maximum(2 * (problems.target_drop - models.drops) + squared_decrements, 0.0)
    limit_multipliers = problems.sides * np.sqrt(discriminants / np.abs(variances))
    zero_multipliers = -np.vecdot(models.points + models.newton_steps, constraints) / variances
    multipliers = np.where(problems.is_limit, limit_multipliers, zero_multipliers)

    steps = models.newton_steps + multipliers[:, None] * models.constraint_directions
    lengths = np.sqrt(np.abs(np.vecdot(steps, models.gradients + multipliers[:, None] * constraints)))
    predicted_drops = models.drops + (multipliers**2 * variances - squared_decrements) / 2
    return steps, lengths, predicted_drops


def _compute_initial_points(mode: Maximum, problems: ProfileProblems) -> tuple[np.ndarray, np.ndarray]:
    """Return the Wald solutions corrected for skewness (n_problems, d), and the length of the last step to each.

    The Wald solutions are those of the quadratic model at the mode, with precision J. The correction is one step on a
    cubic model, which needs no new evaluation of the link and saves one iteration.
    """
    expansion = mode.expansion
    basis = expansion.model.basis
    constraints = problems.constraints
    covariance = expansion.whitener.T @ expansion.whitener
    constraint_directions = constraints @ covariance
    standard_errors = np.sqrt(np.vecdot(constraint_directions, constraints))
    limit_z_scores = problems.sides * (2 * problems.target_drop) ** 0.5
    z_scores = np.where(problems.is_limit, limit_z_scores, -(constraints @ mode.point) / standard_errors)
    multipliers = (z_scores / standard_errors)[:, None]
    wald_steps = constraint_directions * multipliers
    wald_points = mode.point + wald_steps

    # The cubic term Σ ℓᵢ‴ δηᵢ³ / 6 has the gradient Σ bᵢ ℓᵢ‴ δηᵢ² / 2.
    squared_eta_changes = wald_steps @ basis
    squared_eta_changes *= squared_eta_changes
    cubic_gradients = squared_eta_changes @ (basis * (_compute_expected_third_derivatives(expansion) / 2)).T
    gradients = cubic_gradients - constraints * multipliers
    models = _QuadraticModels(
        points=wald_points,
        drops=z_scores**2 / 2 - np.vecdot(cubic_gradients, wald_steps) / 3,
        gradients=gradients,
        newton_steps=gradients @ covariance,
        constraint_directions=constraint_directions,
    )
    corrections, correction_lengths, _ = _compute_steps(problems, models)

    wald_lengths = np.abs(z_scores)
    is_corrected = correction_lengths < _MAX_RELATIVE_CORRECTION * wald_lengths
    points = np.where(is_corrected[:, None], wald_points + corrections, wald_points)
    return points, np.where(is_corrected, correction_lengths, wald_lengths)


def _compute_expected_third_derivatives(expansion: Expansion) -> np.ndarray:
    """Return the third derivative ℓᵢ‴ of each row's log likelihood, averaged over its outcomes, of shape (n,)."""
    link = expansion.model.link
    log_density_slopes = link.slope(expansion.eta, expansion.tails)
    log_weight_slopes = link.compute_log_weight_slope(expansion.eta, expansion.tails)
    return expansion.weights * (log_density_slopes - 2 * log_weight_slopes)
