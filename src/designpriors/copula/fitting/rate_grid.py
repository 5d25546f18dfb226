"""The grid of rates of a path.

The default grid is geometric. It starts at a rate where the fit is *empty*, meaning that every penalised coefficient is
zero, and it ends where a lower rate would hardly change the fit. ω denotes the standardised coefficients.

For the lasso, a formula gives the first rate. Under a copula, that formula only gives the *anchor* rate, above which
the empty fit is a local minimum. The objective is not convex, so a dense fit can still be the better one far above the
anchor. Both ends are therefore read from a *pilot path*, which is solved to a loose tolerance at rates that are mostly
a factor of 2 or 4 apart.
"""

from math import ceil, inf, log2
from typing import NamedTuple

import numpy as np

from designpriors.copula.fitting.problem import Problem
from designpriors.copula.shapes import INDEPENDENT
from designpriors.copula.solver.objective import Penalty
from designpriors.copula.solver.path_solver import PathLimits, PathSolutions, solve_path

DEFAULT_RATE_COUNT = 100
MAX_RATE_HALVINGS = 48
"""How often a search may halve its initial rate."""
MIN_RATE_RATIO = 16
"""The smallest ratio of the two ends of a default grid."""
NEGLIGIBLE_FRACTION = 1e-3
"""A fraction of a loss that is too small to matter."""

_PILOT_TOLERANCE = 0.02
_PILOT_MIN_RELATIVE_GAIN = 0.03
_PILOT_MAX_ITERATIONS = 50
# A pilot path that does not start with an empty fit is repeated from a rate that is doubled this many more times.
_DOUBLINGS_PER_RETRY = 6
_MAX_PILOT_ATTEMPTS = 5
# The rounding error of the loss, relative to the null loss, and of its gradient, relative to curvature · Σ|ω|.
_RELATIVE_ROUNDING_ERROR = 1e-10
# Once every rate·|ω| is below this, a copula prior is as sharply peaked as the lasso's.
_MAX_SETTLED_SCALED_COEFFICIENT = 0.05
# A path has reached the unpenalised fit once the likelihood-ratio χ² against it is about this small.
_NEGLIGIBLE_CHI_SQUARED = 0.01
# A gap between given rates is filled if it exceeds the default grid's ratio by this factor.
_MIN_GAP_FACTOR = 1.5
# An added rate must differ from every given rate by this factor.
_MIN_SEPARATION_FACTOR = 1.01


class RateRange(NamedTuple):
    """The two ends of a grid of rates."""

    max_rate: float
    min_rate: float


class PilotPath(NamedTuple):
    """An approximate path at widely spaced rates.

    Attributes
    ----------
    rates : ndarray of shape (n_rates,)
        The descending rates.
    solutions : PathSolutions
        The solution at each.
    empty_fit_rate : float
        The lowest of the leading rates at which the best solution is empty.
    """

    rates: np.ndarray
    solutions: PathSolutions
    empty_fit_rate: float


def make_geometric_grid(max_rate: float, min_rate: float, rate_count: int) -> np.ndarray:
    """Return `rate_count` descending rates with a constant ratio."""
    return max_rate * (min_rate / max_rate) ** (np.arange(rate_count) / max(rate_count - 1, 1))


def fill_rate_gaps(rates: np.ndarray, max_rate: float, min_rate: float) -> np.ndarray:
    """Merge descending `rates` with those rates of the default grid that lie in their gaps or beyond their ends.

    The solver then approaches each of `rates` in short steps, from above and from below.
    """
    default_rates = make_geometric_grid(max_rate, min_rate, DEFAULT_RATE_COUNT)
    default_ratio = default_rates[0] / default_rates[1]
    gap_edges = np.concatenate([[0], rates[::-1], [inf]])
    gap_indices = np.searchsorted(gap_edges, default_rates)
    lower_edges = gap_edges[gap_indices - 1]
    upper_edges = gap_edges[gap_indices]
    is_added = (
        (upper_edges > _MIN_GAP_FACTOR * default_ratio * lower_edges)
        & (default_rates > _MIN_SEPARATION_FACTOR * lower_edges)
        & (_MIN_SEPARATION_FACTOR * default_rates < upper_edges)
    )
    return np.unique(np.concatenate([rates, default_rates[is_added]]))[::-1].copy()


def find_rate_range(problem: Problem, penalty: Penalty) -> RateRange:
    """Return the ends of the default grid of a path that is not cross-validated."""
    # If there may be no unpenalised fit, the path ends where almost all of the null loss is explained.
    target_loss = NEGLIGIBLE_FRACTION * problem.loss.value_at_zero if problem.can_saturate else -inf
    # Even then a copula keeps changing the coefficients, until its prior is as sharply peaked as the lasso's.
    must_settle = penalty.copula != INDEPENDENT and penalty.l1_ratio > 0 and problem.inputs.likelihood.is_quadratic
    max_scaled_coefficient = _MAX_SETTLED_SCALED_COEFFICIENT if must_settle else inf
    pilot_path = trace_pilot_path(problem, penalty, PathLimits(target_loss, max_scaled_coefficient))
    if pilot_path is None:
        max_rate = compute_anchor_rate(problem, penalty) or 1.0
        return RateRange(max_rate, NEGLIGIBLE_FRACTION * max_rate)
    max_rate = pilot_path.empty_fit_rate
    return RateRange(max_rate, min(_find_min_rate(problem, pilot_path, target_loss), max_rate / MIN_RATE_RATIO))


def compute_anchor_rate(problem: Problem, penalty: Penalty) -> float:
    """Return the rate above which the empty fit is a local minimum, or 0 if the fit does not depend on the rate.

    A marginal without an ℓ₁ term has no such rate, and takes the lasso's.
    """
    if not problem.penalty_factors.any():
        return 0.0
    return problem.lasso_max_rate / (penalty.l1_ratio or 1) or problem.max_null_gradient


def trace_pilot_path(problem: Problem, penalty: Penalty, limits: PathLimits) -> PilotPath | None:
    """Solve approximately, from a rate at which the fit is empty down to where `limits` end the path.

    Return None if the fit does not depend on the rate, or if rounding error dominates even at the first rate.
    """
    anchor_rate = compute_anchor_rate(problem, penalty)
    if anchor_rate == 0:
        return None
    if penalty.copula == INDEPENDENT:
        doubling_count = 0
        halvings = np.arange(2.0, MAX_RATE_HALVINGS + 1, 2)
    else:
        # A copula's penalty can be as low as 1/p of the lasso's, so a dense fit may be best up to p times the anchor.
        doubling_count = penalty.copula_dimension.bit_length() + 1
        # Over a long step, thousands of the coefficients of a wide fit would change sign at once.
        halvings_per_step = 1 if problem.is_low_rank else 2
        # Short steps next to the anchor let the upward sweep follow a dense fit, as that of the final path will.
        halvings = np.append([0.25, 1], np.arange(2, MAX_RATE_HALVINGS + 1, halvings_per_step))

    for _ in range(_MAX_PILOT_ATTEMPTS):
        rates = anchor_rate * 2.0 ** np.append(np.arange(doubling_count, -1, -1), -halvings)
        solutions = solve_approximately(problem, penalty, rates, limits)
        if len(solutions.losses) == 0:
            return None
        empty_count = count_leading_empty_fits(problem, penalty, solutions)
        if empty_count > 0:
            break
        doubling_count += _DOUBLINGS_PER_RETRY
    return PilotPath(rates[: len(solutions.losses)], solutions, empty_fit_rate=float(rates[max(empty_count, 1) - 1]))


def solve_approximately(
    problem: Problem,
    penalty: Penalty,
    rates: np.ndarray,
    limits: PathLimits,
    start: np.ndarray | float = 0.0,
    *,
    tol: float = _PILOT_TOLERANCE,
    min_relative_gain: float = _PILOT_MIN_RELATIVE_GAIN,
) -> PathSolutions:
    """Solve a path to a loose tolerance, and end it before the gradient's rounding error exceeds the rate.

    That error grows with the coefficients, which are very large if columns are almost linearly dependent.

    Parameters
    ----------
    problem : Problem
        The objective.
    penalty : Penalty
        The problem's penalty.
    rates : ndarray of shape (n_rates,)
        The rates, in the order in which they are solved.
    limits : PathLimits
        Further conditions that end the path early.
    start : ndarray of shape (n_coefficients,) or float, default=0.0
        The initial standardised coefficients.
    tol : float
        The KKT violation allowed, as a fraction of the rate or of the anchor rate, whichever is lower.
    min_relative_gain : float
        As in `Solver`.

    Returns
    -------
    PathSolutions
        The solutions at the leading rates, as far as the path went.
    """
    rounding_error_factor = _RELATIVE_ROUNDING_ERROR * problem.null_curvature / problem.median_penalty_factor
    tolerances = problem.compute_tolerances(np.minimum(rates, compute_anchor_rate(problem, penalty)), tol)
    limits = limits._replace(
        min_rate_per_l1_norm=rounding_error_factor, min_relative_gain=min_relative_gain / len(problem.rows.y)
    )
    solutions = solve_path(problem.loss, penalty, rates, tolerances, _PILOT_MAX_ITERATIONS, limits, start)
    last_index = len(solutions.losses) - 1
    if rates[last_index] < rounding_error_factor * np.abs(solutions.coefs[last_index]).sum():
        return PathSolutions(*(values[:last_index] for values in solutions))
    return solutions


def count_leading_empty_fits(problem: Problem, penalty: Penalty, solutions: PathSolutions) -> int:
    """Return the number of solutions before the first one that has a non-zero penalised coefficient.

    Unless the marginal is Laplace, a fit also counts as empty if it can lower the loss only negligibly.
    """
    l1_norms = np.abs(solutions.coefs) @ (problem.penalty_factors > 0)
    negligible_gain = 0 if penalty.l1_ratio == 1 else NEGLIGIBLE_FRACTION * np.ptp(solutions.losses)
    is_nonempty = l1_norms * problem.max_null_gradient > negligible_gain
    return int(is_nonempty.argmax()) if is_nonempty.any() else len(is_nonempty)


def _find_min_rate(problem: Problem, pilot_path: PilotPath, target_loss: float) -> float:
    """Return the rate at which the pilot path's loss falls below `target_loss`, or else stops falling."""
    rates = pilot_path.rates
    losses = pilot_path.solutions.losses
    if len(losses) > 1 and losses[-1] < target_loss:
        if losses[-2] < target_loss:
            return float(rates[-1])
        # Interpolate log(loss) linearly in log(rate) over the last step, which may end at a loss of 0.
        final_loss = max(losses[-1], NEGLIGIBLE_FRACTION * target_loss)
        step_fraction = log2(losses[-2] / target_loss) / log2(losses[-2] / final_loss)
        # Round to a whole number of factors of √2, so that rounding error in the losses cannot move the result.
        root_two_exponent = ceil(round(2 * log2(rates[-2] / rates[-1]), 1) * step_fraction)
        return float(rates[-2] / 2 ** (root_two_exponent / 2))
    # The loss can fall again after a plateau, so compare each loss with the last one, not with the next.
    negligible_gain = (
        _NEGLIGIBLE_CHI_SQUARED * losses[-1] / len(problem.rows.y)
        + _RELATIVE_ROUNDING_ERROR * problem.loss.value_at_zero
    )
    return float(rates[np.argmax(losses <= losses[-1] + negligible_gain)])
