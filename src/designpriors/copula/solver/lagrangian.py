"""The paper's solver: an augmented Lagrangian method on the positive and negative parts of the coefficients.

Write ω = ω⁺ − ω⁻ with ω⁺, ω⁻ ≥ 0. Then |ω| = ω⁺ + ω⁻ is smooth, subject to the complementarity constraint
c = ω⁺ᵀω⁻ = 0. Each round minimises

    objective + multiplier·c + constraint_weight·c²/2

with SciPy's L-BFGS-B and an analytic gradient, and then updates the multiplier and the weight. The objective is the
compiled one of the Newton solver. The rates are solved in order, with warm starts.
"""

from math import sqrt

import numpy as np
from scipy.optimize import Bounds, minimize

from designpriors._utils.jit import jit_kernel
from designpriors.copula.solver.objective import (
    Loss,
    Penalty,
    Point,
    allocate_point,
    compute_max_violation,
    evaluate_objective,
)
from designpriors.copula.solver.path_solver import PathSolutions, allocate_solutions

# L-BFGS-B compares values of the objective, so rounding stops it near the square root of the machine precision.
MIN_LAGRANGIAN_TOLERANCE = 1e-3
_MAX_ROUNDS = 12
_COMPLEMENTARITY_TOLERANCE = 1e-12
_CONSTRAINT_WEIGHT_GROWTH = 10


def solve_augmented_lagrangian(
    loss: Loss, penalty: Penalty, rates: np.ndarray, tolerances: np.ndarray, curvature: float
) -> PathSolutions:
    """Minimise the objective at each rate by the paper's method.

    Parameters
    ----------
    loss, penalty
        The objective.
    rates : ndarray of shape (n_rates,)
        The rates, in descending order.
    tolerances : ndarray of shape (n_rates,)
        The largest entry of the projected gradient at convergence.
    curvature : float
        The loss's curvature along one feature. The variables are ω·√curvature, so that the steps do not depend on the
        units of y.

    Returns
    -------
    PathSolutions
        The solutions at all rates.
    """
    coef_count = len(penalty.factors)
    coef_scale = 1 / sqrt(curvature)
    solutions = allocate_solutions(len(rates), coef_count)
    point = allocate_point(coef_count)
    all_indices = np.arange(coef_count)
    bounds = Bounds(np.zeros(2 * coef_count), np.inf)

    def evaluate_lagrangian(
        parts: np.ndarray, rate: float, multiplier: float, constraint_weight: float
    ) -> tuple[float, np.ndarray]:
        """Return the augmented Lagrangian and its gradient at `parts`, which concatenates the scaled ω⁺ and ω⁻."""
        positive_part = parts[:coef_count]
        negative_part = parts[coef_count:]
        np.multiply(positive_part - negative_part, coef_scale, out=point.coef)
        _, value, _ = evaluate_point(loss, penalty, rate, point, all_indices)
        thresholds = rate * penalty.l1_ratio * coef_scale * penalty.factors
        gradient = coef_scale * point.gradient
        constraint = positive_part @ negative_part
        # The ℓ₁ term in `value` is that of |ω⁺ − ω⁻|, which is less than ω⁺ + ω⁻ by 2·min(ω⁺, ω⁻).
        l1_correction = 2 * thresholds @ np.minimum(positive_part, negative_part)
        value += l1_correction + constraint * (multiplier + constraint_weight * constraint / 2)
        constraint_slope = multiplier + constraint_weight * constraint
        positive_gradient = thresholds + gradient + constraint_slope * negative_part
        negative_gradient = thresholds - gradient + constraint_slope * positive_part
        return value, np.concatenate([positive_gradient, negative_gradient])

    parts = np.zeros(2 * coef_count)
    for k, rate in enumerate(rates):
        multiplier = 0.0
        constraint_weight = 1.0
        for _ in range(_MAX_ROUNDS):
            result = minimize(
                evaluate_lagrangian,
                parts,
                args=(rate, multiplier, constraint_weight),
                method="L-BFGS-B",
                jac=True,
                bounds=bounds,
                options={"gtol": tolerances[k] * coef_scale, "ftol": 0.0},
            )
            parts = result.x
            solutions.iterations[k] += result.nit
            constraint = parts[:coef_count] @ parts[coef_count:]
            if constraint <= _COMPLEMENTARITY_TOLERANCE:
                break
            multiplier += constraint_weight * constraint
            constraint_weight *= _CONSTRAINT_WEIGHT_GROWTH

        point.coef[:] = (parts[:coef_count] - parts[coef_count:]) * coef_scale
        loss_value, objective, violation = evaluate_point(loss, penalty, rate, point, all_indices)
        solutions.coefs[k] = point.coef
        solutions.losses[k] = loss_value
        solutions.objectives[k] = objective
        solutions.violations[k] = violation
    return solutions


@jit_kernel
def evaluate_point(
    loss: Loss, penalty: Penalty, rate: float, point: Point, all_indices: np.ndarray
) -> tuple[float, float, float]:
    """Store all derivatives in `point`, and return the loss, the objective and the largest KKT violation.

    Unlike `evaluate_objective`, this can be called from Python. `all_indices` is 0, 1, …, n_coefs − 1.
    """
    loss_value, penalty_value = evaluate_objective(loss, penalty, rate, point, all_indices, all_indices)
    violation = compute_max_violation(penalty, rate * penalty.l1_ratio, point, all_indices)
    return loss_value, loss_value + penalty_value, violation
