"""The coarse search: a first, approximate pass of cross-validation that decides where the grid of rates ends.

The best rate can lie many orders of magnitude below the rate at which the fit is empty, and the lowest rates are
expensive to solve. So the grid's lower end is chosen from the held-out error, in these steps:

1. Trace the top of a pilot path on all rows (see `rate_grid`). It gives the grid's upper end, and the rate and the
   coefficients from which the folds start. The highest rates cost the most, because dense fits there are far from
   convex, and they seldom predict well. So the folds start at the anchor rate or, under squared loss, at the lowest
   rate at which the pilot path still clearly underfits.
2. Halve the rate repeatedly. At each rate, solve every fold to a loose tolerance from its previous solution, and
   record the held-out and training errors.
3. Stop once the held-out error has stopped falling. `_find_min_rate` has the rule. This gives the grid's lower end.
4. If the errors are to be interpolated (see `refinement`), also score the rates that step 1 skipped.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from designpriors._utils.parallel import ParallelMap
from designpriors.copula.fitting.held_out import Fold, HeldOutLosses, compute_fold_scores
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.fitting.rate_grid import (
    MAX_RATE_HALVINGS,
    MIN_RATE_RATIO,
    NEGLIGIBLE_FRACTION,
    PilotPath,
    RateRange,
    compute_anchor_rate,
    find_rate_range,
    solve_approximately,
    trace_pilot_path,
)
from designpriors.copula.shapes import PriorShape
from designpriors.copula.solver.path_solver import PathLimits

# The stopping criteria of a fold's solve. `Solver` defines both.
_TOLERANCE = 0.1
_MIN_RELATIVE_GAIN = 0.3
_MIN_PRIOR_GRADIENT_FRACTION = 0.02
# A training MSE of this many times σ², which is ridge regression's leave-one-out MSE, is far from the best fit.
_UNDERFIT_ERROR_RATIO = 1.5
# The held-out error has stopped falling after this many halvings without a gain.
_MAX_HALVINGS_WITHOUT_GAIN = 3
# The held-out rows count as separated once their loss is below this fraction of its value at the first rate.
_SEPARATED_LOSS_FRACTION = 0.02
# An error is clearly above the lowest if it exceeds it by this factor, and also by this many standard errors.
_CLEARLY_WORSE_RATIO = 1.1
_CLEARLY_WORSE_STANDARD_ERRORS = 1.5
# The stopping rule is checked after each batch of rates, which has about this many coefficients per fold in all.
_BATCH_COEFFICIENT_COUNT = 400
_MAX_BATCH_SIZE = 16

type _Start = np.ndarray | float | None
"""A fold's initial standardised coefficients. None selects those of the fit on all rows."""


class CoarseSearchResult(NamedTuple):
    """The approximate fits of the coarse search, and the ends of the grid that they imply.

    Attributes
    ----------
    rates : ndarray of shape (n_rates,)
        The descending rates. Each is half the previous one, except that the first step can be longer.
    scores : ndarray of shape (n_folds, n_rates)
        The held-out errors.
    coefficients : list of ndarray of shape (n_rates, n_coefficients)
        Each fold's standardised coefficients.
    rate_range : RateRange
        The ends of the grid.
    """

    rates: np.ndarray
    scores: np.ndarray
    coefficients: list[np.ndarray]
    rate_range: RateRange


class _FoldPaths(NamedTuple):
    """The approximate fits of all folds at a batch of rates.

    Attributes
    ----------
    coefficients : list of ndarray of shape (n_rates, n_coefficients)
        Each fold's standardised coefficients.
    scores : ndarray of shape (n_folds, n_rates)
        The held-out errors.
    training_errors : ndarray of shape (n_rates,)
        The mean over the folds, in the units of `scores`. It is NaN where rounding error ended some fold's path.
    """

    coefficients: list[np.ndarray]
    scores: np.ndarray
    training_errors: np.ndarray


@dataclass(frozen=True)
class _FoldPathSolver:
    """Solves all folds approximately at the same rates.

    Attributes
    ----------
    folds : list of Fold
        The folds.
    shape : PriorShape
        The copula and marginal.
    parallel_map : callable
        Maps a function over the folds.
    parent_coefficients : ndarray of shape (n_coefficients,)
        The standardised coefficients of the fit on all rows, at the search's first rate.
    """

    folds: list[Fold]
    shape: PriorShape
    parallel_map: ParallelMap
    parent_coefficients: np.ndarray

    def solve(self, rates: np.ndarray, starts: Sequence[_Start]) -> _FoldPaths:
        """Solve each fold from its entry of `starts`, along ascending or descending `rates`."""
        results = self.parallel_map(lambda fold, start: self._solve_fold(fold, rates, start), self.folds, starts)
        coefficients, held_out_losses, training_errors = zip(*results, strict=True)
        return _FoldPaths(
            coefficients=list(coefficients),
            scores=compute_fold_scores(self.folds, held_out_losses),
            training_errors=np.mean(training_errors, axis=0),
        )

    def _solve_fold(self, fold: Fold, rates: np.ndarray, start: _Start) -> tuple[np.ndarray, HeldOutLosses, np.ndarray]:
        """Return the fold's coefficients (n_rates, n_coefficients), held-out losses and training errors (n_rates,)."""
        problem = fold.get_problem()
        coefficients = np.zeros((len(rates), len(problem.penalty_factors)))
        training_losses = np.full(len(rates), problem.loss.value_at_zero)
        if problem.penalty_factors.any():
            if start is None:
                start = problem.convert_from_problem(fold.parent, self.parent_coefficients)
            # As the rate rises, a dense local minimum persists where the empty fit is better. A sweep back finds that.
            is_ascending = bool(rates[-1] > rates[0])
            solutions = solve_approximately(
                problem,
                problem.make_penalty(self.shape),
                rates,
                PathLimits(should_sweep_backward=is_ascending),
                start,
                tol=_TOLERANCE * estimate_prior_gradient_fraction(self.shape),
                min_relative_gain=_MIN_RELATIVE_GAIN,
            )
            solved_count = len(solutions.losses)
            coefficients[:solved_count] = solutions.coefs
            training_losses[:solved_count] = solutions.losses
            training_losses[solved_count:] = np.nan
        error_per_loss = problem.inputs.likelihood.score_scale * problem.dispersion / problem.rows.total_weight
        return coefficients, fold.compute_losses(problem, coefficients), training_losses * error_per_loss


def estimate_prior_gradient_fraction(shape: PriorShape) -> float:
    """Return the typical gradient of the penalty, as a fraction of the rate. A loose tolerance must still resolve it.

    It is often small if the marginal has no ℓ₁ term.
    """
    return max(shape.l1_ratio, _MIN_PRIOR_GRADIENT_FRACTION)


def run_coarse_search(
    problem: Problem, folds: list[Fold], shape: PriorShape, parallel_map: ParallelMap, for_interpolation: bool
) -> CoarseSearchResult | None:
    """Find the range of rates that is worth cross-validating, by the steps in the module's docstring.

    Parameters
    ----------
    problem : Problem
        The problem of all rows.
    folds : list of Fold
        Its folds.
    shape : PriorShape
        The copula and marginal.
    parallel_map : callable
        Maps a function over the folds.
    for_interpolation : bool
        Whether the scores will be interpolated, and so must span the whole range. If False, only the result's
        `rate_range` is meant for use.

    Returns
    -------
    CoarseSearchResult or None
        None if the fit does not depend on the rate.
    """
    penalty = problem.make_penalty(shape)
    anchor_rate = compute_anchor_rate(problem, penalty)
    # Only an estimated σ² shows what underfits. Otherwise every loss is below the threshold.
    has_estimated_noise = problem.noise_variance is not None and problem.inputs.noise_variance is None
    underfit_loss = inf
    if for_interpolation and has_estimated_noise:
        underfit_loss = _UNDERFIT_ERROR_RATIO * problem.rows.total_weight / 2
    # The pilot path ends at its first loss below the threshold, but at least two halvings below the anchor.
    pilot_path = trace_pilot_path(problem, penalty, PathLimits(underfit_loss, max_final_rate=anchor_rate / 4))
    if pilot_path is None:
        return None

    start_index = _find_start_index(pilot_path, anchor_rate, underfit_loss)
    fold_solver = _FoldPathSolver(folds, shape, parallel_map, pilot_path.solutions.coefs[start_index])
    result = _search_lower_rates(
        problem,
        fold_solver,
        start_rate=pilot_path.rates[start_index],
        max_rate=pilot_path.empty_fit_rate,
        for_interpolation=for_interpolation,
    )
    if for_interpolation and len(result.rates) > 0:
        return _add_higher_rates(result, fold_solver)
    return result


def _find_start_index(pilot_path: PilotPath, anchor_rate: float, underfit_loss: float) -> int:
    """Return the index of the pilot path's rate from which the folds start.

    That is the anchor, unless the loss crosses `underfit_loss` after at least one halving of it. Then it is the last
    rate before the crossing.
    """
    losses = pilot_path.solutions.losses
    is_candidate = pilot_path.rates >= anchor_rate
    if losses[-1] < underfit_loss:
        is_candidate |= (losses >= underfit_loss) & (pilot_path.rates <= anchor_rate / 2)
    return int(np.flatnonzero(is_candidate)[-1])


def _search_lower_rates(
    problem: Problem, fold_solver: _FoldPathSolver, *, start_rate: float, max_rate: float, for_interpolation: bool
) -> CoarseSearchResult:
    """Halve `start_rate` until `_find_min_rate` ends the search (steps 2 and 3). `max_rate` is the grid's upper end."""

    @cache
    def find_path_end() -> float:
        return find_rate_range(problem, problem.make_penalty(fold_solver.shape)).min_rate

    rates = start_rate / 2.0 ** np.arange(MAX_RATE_HALVINGS)
    fold_count = len(fold_solver.folds)
    starts: Sequence[_Start] = [None] * fold_count
    scores = np.empty((fold_count, 0))
    training_errors = np.empty(0)
    coefficients_by_batch = []
    min_rate = None
    while min_rate is None and len(training_errors) < len(rates):
        solved_count = len(training_errors)
        batch_size = _choose_batch_size(len(problem.penalty_factors), scores.mean(axis=0))
        batch = fold_solver.solve(rates[solved_count : solved_count + batch_size], starts)
        starts = [coefficients[-1] for coefficients in batch.coefficients]
        scores = np.hstack([scores, batch.scores])
        training_errors = np.append(training_errors, batch.training_errors)
        coefficients_by_batch.append(batch.coefficients)
        min_rate = _find_min_rate(
            rates,
            scores.mean(axis=0),
            training_errors,
            is_separable=problem.inputs.likelihood.allows_separation,
            for_interpolation=for_interpolation,
            find_path_end=find_path_end,
        )
    if min_rate is None:
        min_rate = float(rates[-1])

    is_invalid = np.isnan(training_errors)
    valid_count = int(is_invalid.argmax()) if is_invalid.any() else len(is_invalid)
    return CoarseSearchResult(
        rates=rates[:valid_count],
        scores=scores[:, :valid_count],
        coefficients=[np.concatenate(parts)[:valid_count] for parts in zip(*coefficients_by_batch, strict=True)],
        rate_range=RateRange(max_rate, min(min_rate, max_rate / MIN_RATE_RATIO)),
    )


def _choose_batch_size(coefficient_count: int, held_out_errors: np.ndarray) -> int:
    """Return how many rates to solve before the stopping rule is next checked, given the mean errors so far."""
    solved_count = len(held_out_errors)
    # For a small problem, solving too many rates costs less than stopping to check the rule.
    batch_size = min(max(_BATCH_COEFFICIENT_COUNT // coefficient_count, 1), _MAX_BATCH_SIZE)
    # The rule needs this many rates before it can detect a lack of gain.
    batch_size = max(batch_size, _MAX_HALVINGS_WITHOUT_GAIN + 1 - solved_count)
    if solved_count == 0:
        return batch_size
    halvings_without_gain = solved_count - 1 - int(held_out_errors.argmin())
    if 0 < halvings_without_gain < _MAX_HALVINGS_WITHOUT_GAIN:
        # The error has started to rise and the next rates cost the most, so solve no more than the rule needs.
        return min(batch_size, _MAX_HALVINGS_WITHOUT_GAIN - halvings_without_gain)
    return batch_size


def _find_min_rate(
    rates: np.ndarray,
    held_out_errors: np.ndarray,
    training_errors: np.ndarray,
    *,
    is_separable: bool,
    for_interpolation: bool,
    find_path_end: Callable[[], float],
) -> float | None:
    """Apply the search's stopping rule. The search stops at the first rate at which one of these holds.

    - Rounding error dominates in some fold.
    - Even the held-out rows are separated. Their loss would fall indefinitely as the coefficients grow.
    - The held-out error has stopped falling, and the folds overfit: the training error is under half of it.
    - Both errors have stopped falling. They can fall again after a plateau, so the grid then covers the whole path.

    Parameters
    ----------
    rates : ndarray of shape (n_rates,)
        The descending rates, of which the first n_solved have been solved.
    held_out_errors, training_errors : ndarray of shape (n_solved,)
        The means over the folds.
    is_separable : bool
        Whether the loss approaches 0 only as the coefficients grow without bound.
    for_interpolation : bool
        Whether the search must continue to the end of the grid that it chooses.
    find_path_end : callable
        Returns the lowest rate of a path that is not cross-validated. That costs a pilot path.

    Returns
    -------
    float or None
        The grid's lower end, or None if the search must continue.
    """
    window = _MAX_HALVINGS_WITHOUT_GAIN
    for k in range(1, len(held_out_errors)):
        if np.isnan(training_errors[k]):
            return float(rates[k - 1])
        if (
            is_separable
            and held_out_errors[k] < _SEPARATED_LOSS_FRACTION * held_out_errors[0]
            and training_errors[k] < NEGLIGIBLE_FRACTION**2 * training_errors[0]
        ):
            return float(rates[k])
        if k < window:
            continue
        lowest_error = held_out_errors[: k + 1].min()
        lowest_error_before_window = held_out_errors[: k + 1 - window].min()
        has_held_out_plateau = lowest_error >= (1 - NEGLIGIBLE_FRACTION) * lowest_error_before_window
        if not has_held_out_plateau:
            continue
        if training_errors[k] < lowest_error / 2:
            return float(rates[k])
        has_training_plateau = training_errors[k] >= (1 - NEGLIGIBLE_FRACTION) * training_errors[k - 2]
        if has_training_plateau and (not for_interpolation or rates[k] <= find_path_end()):
            return min(find_path_end(), float(rates[k + 1 - window]))
    return None


def _add_higher_rates(result: CoarseSearchResult, fold_solver: _FoldPathSolver) -> CoarseSearchResult:
    """Extend the result up to the grid's upper end (step 4).

    If the error at the search's first rate is clearly above the lowest, the best rate is not higher, and only the upper
    end is added. Otherwise the rate is doubled until it reaches that end.
    """
    max_rate = result.rate_range.max_rate
    doubling_count = round(np.log2(max_rate / result.rates[0]))
    if doubling_count <= 0:
        return result
    if _is_first_error_clearly_worse(result.scores):
        ascending_rates = np.array([max_rate])
        paths = fold_solver.solve(ascending_rates, [0.0] * len(result.coefficients))
    else:
        ascending_rates = result.rates[0] * 2.0 ** np.arange(1, doubling_count + 1)
        paths = fold_solver.solve(ascending_rates, [coefficients[0] for coefficients in result.coefficients])
    return CoarseSearchResult(
        rates=np.append(ascending_rates[::-1], result.rates),
        scores=np.hstack([paths.scores[:, ::-1], result.scores]),
        coefficients=[
            np.concatenate([added[::-1], existing])
            for added, existing in zip(paths.coefficients, result.coefficients, strict=True)
        ],
        rate_range=result.rate_range,
    )


def _is_first_error_clearly_worse(scores: np.ndarray) -> bool:
    """Return whether the first rate's mean of `scores` (n_folds, n_rates) is clearly above the lowest mean."""
    means = scores.mean(axis=0)
    best_scores = scores[:, means.argmin()]
    margin = _CLEARLY_WORSE_STANDARD_ERRORS * best_scores.std() / np.sqrt(len(best_scores))
    return bool(means[0] > max(_CLEARLY_WORSE_RATIO * means.min(), means.min() + margin))
