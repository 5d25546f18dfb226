"""The step length along a Newton direction, with the coefficients projected onto their orthant.

The full step is accepted if it decreases the objective. Otherwise the search brackets the minimum along the line and
narrows the bracket. Backtracking to any decrease would not suffice: the t copula has narrow valleys, and the next
Newton step detects their curvature only from a point near the minimum.
"""

import numpy as np

from designpriors._utils.jit import jit_inline
from designpriors.copula.solver.direction import Step
from designpriors.copula.solver.objective import Loss, Penalty, Point, evaluate_objective

_MAX_TRIALS = 40
# Up to this trial, a shortened step must also satisfy the strong Wolfe curvature condition with this slope ratio.
_MAX_STRICT_TRIALS = 8
_MAX_SLOPE_RATIO = 0.5
# The position of the next trial, as a fraction of the bracket.
_MIN_BRACKET_FRACTION = 1e-3
_MAX_BRACKET_FRACTION = 0.999
_FALLBACK_BRACKET_FRACTION = 0.25


@jit_inline
def search_line(
    loss: Loss,
    penalty: Penalty,
    rate: float,
    point: Point,
    step: Step,
    candidates: np.ndarray,
    working_set: np.ndarray,
    initial_objective: float,
    rounding_error: float,
) -> tuple[float, float, float]:
    """Move `point` along `step.direction`, and leave it evaluated on `working_set`.

    Parameters
    ----------
    loss, penalty, rate
        The objective.
    point : Point
        The initial point, which is overwritten.
    step : Step
        The direction, the gradient and the orthant.
    candidates : ndarray of int
        The coefficients that may move, in any order.
    working_set : ndarray of int
        The indices outside which the coefficients are zero.
    initial_objective : float
        The objective at the initial point.
    rounding_error : float
        The size below which a difference of two objective values is unreliable.

    Returns
    -------
    step_length : float
        From 0, if no trial decreased the objective, to 1.
    loss_value, penalty_value : float
        The two parts of the objective at the new point.
    """
    coef = point.coef
    direction = step.direction
    initial_coef = step.initial_coef
    initial_slope = 0.0
    for j in candidates:
        initial_coef[j] = coef[j]
        initial_slope -= step.negative_gradient[j] * direction[j]

    # Each end of the bracket has a step length, the change in the objective, and the directional derivative.
    lower_length = 0.0
    lower_change = 0.0
    lower_slope = initial_slope
    upper_length = 1.0
    upper_change = 0.0
    upper_slope = 0.0
    if initial_slope < 0.0:
        step_length = 1.0
        trial = 0
    else:  # This is not a descent direction, so only evaluate the initial point again.
        step_length = 0.0
        trial = _MAX_TRIALS

    while True:
        for j in candidates:
            unprojected = initial_coef[j] + step_length * direction[j]
            coef[j] = 0.0 if step.orthant[j] * unprojected < 0.0 else unprojected
        loss_value, penalty_value = evaluate_objective(loss, penalty, rate, point, working_set, working_set)
        change = loss_value + penalty_value - initial_objective
        slope = 0.0
        trapezoid_change = 0.0
        for j in candidates:
            gradient = point.gradient[j] + step.orthant[j] * rate * penalty.l1_ratio * penalty.factors[j]
            projection_derivative = coef[j] != 0.0  # A coefficient that has stopped at zero adds no slope.
            slope += gradient * direction[j] * projection_derivative
            trapezoid_change += (gradient - step.negative_gradient[j]) * (coef[j] - initial_coef[j]) / 2.0
        # Near the minimum, rounding hides the change in the objective, but integrating the gradient still gives it.
        if abs(change) < rounding_error and abs(trapezoid_change) < rounding_error:
            change = trapezoid_change

        has_decreased = change < lower_change
        is_accurate = trial == 0 or trial > _MAX_STRICT_TRIALS or abs(slope) < -_MAX_SLOPE_RATIO * initial_slope
        if trial == _MAX_TRIALS or (has_decreased and is_accurate):
            return step_length, loss_value, penalty_value

        if has_decreased and slope < 0.0:
            lower_length = step_length
            lower_change = change
            lower_slope = slope
        else:
            upper_length = step_length
            upper_change = change
            upper_slope = slope
        # Try the intersection of the tangents at the two ends, which is exact for a V-shaped valley.
        secant_slope = (upper_change - lower_change) / (upper_length - lower_length)
        fraction = (upper_slope - secant_slope) / (upper_slope - lower_slope)
        if 0.0 < fraction < 1.0:
            fraction = min(max(fraction, _MIN_BRACKET_FRACTION), _MAX_BRACKET_FRACTION)
        else:
            fraction = _FALLBACK_BRACKET_FRACTION
        trial += 1
        step_length = lower_length if trial == _MAX_TRIALS else lower_length + fraction * (upper_length - lower_length)
