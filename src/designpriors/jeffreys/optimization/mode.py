"""Newton's method for a local maximum of log L + ½ log|J|, or for the maximum of log L alone.

Each iteration takes the step P⁻¹g, for the gradient g and a precision P, and halves it until the objective increases
enough. The *length* of a step is the Newton decrement √(gᵀP⁻¹g), which measures it in standard errors.

The iteration starts with Fisher scoring, P = J, which costs O(n d²) and converges linearly. It switches for good to the
exact Hessian, which costs O(n d³) and converges quadratically, once scoring contracts slowly, needs a halving or has
used up its iterations.

The penalised objective is not concave, and a nearly saturated design with separation can need two safeguards. If the
steps vanish where the exact Hessian has a direction of positive curvature, the point is a saddle point, so the
iteration moves along that direction and continues. If a run ends unconverged, typically because J is so nearly singular
that rounding error dominates log|J|, it is restarted once from the point whose linear predictors are closest to zero.
Fisher scoring alone cannot detect a saddle point, so a run that converges before the switch can, rarely, end at one.
The maximum is only local: `multistart` searches for higher ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from designpriors.errors import InputError
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.model import BinomialModel

MAX_ITERATIONS = 200

# Convergence. Lengths are in standard errors.
_STEP_TOLERANCE = 1e-7
_PREDICTED_STEP_TOLERANCE = _STEP_TOLERANCE / 100
_MAX_LENGTH_FOR_PREDICTION = 1e-4

# Fisher scoring. A contraction is the ratio of a step's length to the previous step's.
_MAX_SCORING_ITERATIONS = 10
_MAX_SCORING_CONTRACTION = 0.2
_MAX_LENGTH_FOR_CONTRACTION_TEST = 0.1
_MAX_EXTRAPOLATED_CONTRACTION = 0.05
_MAX_EXTRAPOLATED_LENGTH = 0.01

# The line search.
_MAX_HALVINGS = 40
_ARMIJO_FRACTION = 0.1
_RELATIVE_VALUE_TOLERANCE = 1e-13
_LOG_DETERMINANT_TOLERANCE = 1e-6
_MAX_SHORT_STEP_LENGTH = 1e-3

# The initial point.
_GRADIENT_STEP_COUNT = 2
_MIN_ROWS_PER_COEFFICIENT = 20
_MAX_PREDICTOR_CHANGE = 3


@dataclass(frozen=True)
class Maximum:
    """The result of `find_maximum`.

    Attributes
    ----------
    point : ndarray of shape (d,)
        The final iterate, on the model's basis.
    expansion : Expansion
        The expansion at the last point evaluated. After convergence that is one negligible step before `point`.
    iteration_count : int
        The number of Newton iterations, including those before a restart.
    converged : bool
        Whether the stopping rule was met.
    """

    point: np.ndarray
    expansion: Expansion
    iteration_count: int
    converged: bool

    @property
    def value(self) -> float:
        """The objective, which the final step is too short to change."""
        return self.expansion.value

    @property
    def coefficients(self) -> np.ndarray:
        """The coefficients of the design's columns, of shape (d,)."""
        return self.expansion.model.transform @ self.point

    @property
    def covariance_root(self) -> np.ndarray:
        """R of shape (d, d), such that RᵀR is the inverse of the Fisher information about `coefficients`."""
        return self.expansion.whitener @ self.expansion.model.transform.T

    @property
    def standard_errors(self) -> np.ndarray:
        """The Wald standard errors of `coefficients`, of shape (d,)."""
        return np.linalg.norm(self.covariance_root, axis=0)


def find_maximum(
    model: BinomialModel,
    penalized: bool = True,
    start: np.ndarray | None = None,
    constraints: np.ndarray | None = None,
) -> Maximum:
    """Run Newton's method to a local maximum.

    Parameters
    ----------
    model : BinomialModel
        The data.
    penalized : bool, default=True
        Whether to maximise log L + ½ log|J|, which gives the posterior mode. Otherwise log L is maximised.
    start : ndarray of shape (d,), optional
        The initial point. By default it is estimated from the data.
    constraints : ndarray of shape (n_constraints, d), optional
        `constraints @ point` keeps the value that it has at `start`.

    Returns
    -------
    Maximum
        The final iterate, and whether it converged.

    Raises
    ------
    InputError
        If `start` is None and the offset makes J singular at the initial point.
    """
    current = _expand_at_initial_point(model, penalized) if start is None else Expansion(model, start, penalized)
    first_run = _run_newton(current, constraints)
    if first_run.converged or not penalized:
        return first_run  # log L is concave, and under separation it has no maximum for a restart to find.

    restart_point = _compute_restart_point(model, current.point, constraints)
    second_run = _run_newton(Expansion(model, restart_point), constraints)
    is_improvement = second_run.converged and second_run.value >= first_run.value - _LOG_DETERMINANT_TOLERANCE
    if not is_improvement:
        return first_run
    return replace(second_run, iteration_count=first_run.iteration_count + second_run.iteration_count)


def _run_newton(current: Expansion, constraints: np.ndarray | None) -> Maximum:
    """Iterate from `current` until convergence, a failed line search or `MAX_ITERATIONS`."""
    use_exact_hessian = False
    previous_whitened_gradient = np.empty(0)
    previous_length = np.inf
    iteration_count = 0
    while iteration_count < MAX_ITERATIONS and current.is_regular:
        iteration_count += 1
        covariance_root, convex_direction = current.factorize_precision(use_exact_hessian, constraints)
        whitened_gradient = covariance_root @ current.compute_gradient()
        step = whitened_gradient @ covariance_root
        length = float(whitened_gradient @ whitened_gradient) ** 0.5
        if _is_final_step(length, previous_length):
            higher = None if convex_direction is None else _escape_saddle_point(current, convex_direction)
            if higher is None:
                return Maximum(current.point + step, current, iteration_count, converged=True)
            current = higher
            previous_length = np.inf
            continue

        if not use_exact_hessian and _can_extrapolate(length, previous_length):
            # Successive scoring steps shrink by a nearly constant signed ratio, so sum their geometric series.
            step_ratio = float(whitened_gradient @ previous_whitened_gradient) / previous_length**2
            step /= 1 - step_ratio

        accepted, halving_count = _search_line(current, step, length)
        if accepted is not None:
            current = accepted
        elif use_exact_hessian:
            break

        is_slow = _MAX_SCORING_CONTRACTION * previous_length < length < _MAX_LENGTH_FOR_CONTRACTION_TEST
        if is_slow or halving_count > 0 or iteration_count >= _MAX_SCORING_ITERATIONS:
            use_exact_hessian = True
        previous_whitened_gradient = whitened_gradient
        previous_length = length
    return Maximum(current.point, current, iteration_count, converged=False)


def _is_final_step(length: float, previous_length: float) -> bool:
    """Return whether this step is negligible, or its rate of contraction predicts that the next one will be."""
    if length < _STEP_TOLERANCE:
        return True
    can_predict = length < _MAX_LENGTH_FOR_PREDICTION and previous_length < np.inf
    return can_predict and length**2 / previous_length < _PREDICTED_STEP_TOLERANCE


def _can_extrapolate(length: float, previous_length: float) -> bool:
    """Return whether the last two scoring steps are short enough, and shrink fast enough, to be geometric."""
    return length < _MAX_EXTRAPOLATED_CONTRACTION * previous_length < _MAX_EXTRAPOLATED_LENGTH


def _search_line(current: Expansion, step: np.ndarray, length: float) -> tuple[Expansion | None, int]:
    """Halve `step` until it meets Armijo's condition, to within the rounding error of the objective.

    Return the expansion at the accepted point, or None if there is none, and the number of halvings.
    """
    tolerance = _RELATIVE_VALUE_TOLERANCE * abs(current.value)
    if length < _MAX_SHORT_STEP_LENGTH:
        # If J is ill-conditioned, the rounding error of log|J| can exceed the whole increase from a short step.
        tolerance += _LOG_DETERMINANT_TOLERANCE
    for halving_count in range(_MAX_HALVINGS):
        step_fraction = 0.5**halving_count
        candidate = Expansion(current.model, current.point + step_fraction * step, current.penalized)
        if candidate.value >= current.value + _ARMIJO_FRACTION * step_fraction * length**2 - tolerance:
            return candidate, halving_count
    return None, _MAX_HALVINGS


def _escape_saddle_point(saddle: Expansion, direction: np.ndarray) -> Expansion | None:
    """Halve a step along ±`direction` (d,) until the objective increases by more than its rounding error.

    Return the expansion at the higher of the two points, or None if `saddle` is a maximum to working precision.
    """
    min_value = saddle.value + _RELATIVE_VALUE_TOLERANCE * abs(saddle.value) + _LOG_DETERMINANT_TOLERANCE
    for halving_count in range(_MAX_HALVINGS):
        step = 0.5**halving_count * direction
        forward = Expansion(saddle.model, saddle.point + step, saddle.penalized)
        backward = Expansion(saddle.model, saddle.point - step, saddle.penalized)
        candidate = forward if forward.value >= backward.value else backward
        if candidate.value > min_value:
            return candidate
    return None


def _compute_restart_point(model: BinomialModel, start: np.ndarray, constraints: np.ndarray | None) -> np.ndarray:
    """Return the point (d,) that minimises Σ ηᵢ² subject to `constraints @ point` = `constraints @ start`.

    The weights are largest near η = 0, so J is usually well-conditioned there.
    """
    point = -model.basis @ model.offset
    if constraints is None:
        return point
    # The basis is orthonormal, so the Euclidean projection also minimises the change in η.
    return point + np.linalg.pinv(constraints) @ (constraints @ (start - point))


def _expand_at_initial_point(model: BinomialModel, penalized: bool) -> Expansion:
    """Start from the least-squares regression of the rows' smoothed empirical linear predictors on the design."""
    smoothed_proportions = (model.successes + 0.1) / (model.successes + model.failures + 0.2)
    least_squares_point = model.basis @ (model.link.quantile(smoothed_proportions) - model.offset)
    for point in (_refine_by_gradient_ascent(model, least_squares_point), least_squares_point):
        expansion = Expansion(model, point, penalized)
        if expansion.value != -np.inf:
            return expansion
    raise InputError(
        "The offset makes nearly every probability 0 or 1. Check that it is on the scale of the linear predictor."
    )


def _refine_by_gradient_ascent(model: BinomialModel, point: np.ndarray) -> np.ndarray:
    """Improve the initial `point` (d,) by gradient steps, which cost O(n d) where a scoring step costs O(n d²).

    With many rows per coefficient, J is nearly a multiple of the identity in an orthonormal basis. The gradient is then
    close to the Newton direction, and the leverages are nearly proportional to the weights.
    """
    if model.row_count < _MIN_ROWS_PER_COEFFICIENT * model.coefficient_count:
        return point
    eta = point @ model.basis + model.offset
    for _ in range(_GRADIENT_STEP_COUNT):
        tails = model.link.tails(eta)
        weights = model.trials * tails.weight
        leverages = weights * (model.coefficient_count / (weights.sum() + 1e-300))
        row_scores = model.compute_row_scores(tails) + 0.5 * leverages * model.link.compute_log_weight_slope(eta, tails)
        gradient = model.basis @ row_scores
        eta_direction = gradient @ model.basis
        # gᵀg / gᵀJg maximises the quadratic model along the gradient g.
        step_size = float(gradient @ gradient) / float(weights @ eta_direction**2 + 1e-300)
        if not step_size * float(np.abs(eta_direction).max()) < _MAX_PREDICTOR_CHANGE:
            break  # There is no line search, so a long step is unsafe.
        point = point + step_size * gradient
        eta = eta + step_size * eta_direction
    return point
