"""A cross-validation curve that is solved near its minimum, and elsewhere interpolated from the coarse search.

Choosing a rate needs accurate held-out errors only near the lowest one. `CurveRefiner` therefore repeats these steps:

1. Interpolate each fold's error at every rate of the grid, through the coarse search's errors and those solved so far.
2. Find the rate with the lowest mean error. Stop if it and its two neighbours have been solved.
3. Otherwise solve the folds at the rates near it, starting from the coarse search's solutions.

Interpolation is in x = −log₂(rate), which rises by 1 each time that the rate is halved.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import pchip_interpolate

from designpriors._utils.parallel import ParallelMap
from designpriors.copula.fitting.held_out import Fold, HeldOutLosses, compute_fold_scores
from designpriors.copula.fitting.rate_search import CoarseSearchResult
from designpriors.copula.path import Solver
from designpriors.copula.shapes import PriorShape

# Every rate whose x is within this distance of the minimum's is solved.
_SOLVED_RADIUS = 0.55
# A coarse score is no knot within this distance of a solved rate, because it would put a step in the curve.
_MIN_KNOT_DISTANCE = 0.25
# Consecutive coarse rates are 1 apart in x. A first step longer than this means that the search skipped some.
_MAX_REGULAR_STEP = 1.5
# Rates of the grid can coincide with coarse rates, so comparisons between them allow for rounding.
_ROUNDING_TOLERANCE = 1e-9


class CurveRefiner:
    """Computes the folds' held-out errors on a grid of rates, by the steps in the module's docstring.

    Parameters
    ----------
    coarse_result : CoarseSearchResult
        A search that was run for interpolation, and has at least two rates.
    folds : list of Fold
        The folds.
    shape : PriorShape
        The copula and marginal.
    solver : Solver
        The solver of the folds.
    rates : ndarray of shape (n_rates,)
        The descending grid.
    training_losses : ndarray of shape (n_rates,)
        The losses of the path on all rows.
    parallel_map : callable
        Maps a function over the folds.
    """

    def __init__(
        self,
        coarse_result: CoarseSearchResult,
        *,
        folds: list[Fold],
        shape: PriorShape,
        solver: Solver,
        rates: np.ndarray,
        training_losses: np.ndarray,
        parallel_map: ParallelMap,
    ) -> None:
        self._coarse_result = coarse_result
        self._folds = folds
        self._shape = shape
        self._solver = solver
        self._rates = rates
        self._parallel_map = parallel_map
        self._grid_x = -np.log2(rates)
        self._coarse_x = -np.log2(coarse_result.rates)
        self._is_skipped, self._skipped_scores = self._estimate_skipped_scores(training_losses)
        self._scores = np.empty((len(folds), len(rates)))
        self._converged = np.empty((len(folds), len(rates)), bool)
        self._is_solved = np.zeros(len(rates), bool)

    def refine(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the held-out errors (n_folds, n_rates), and whether each solve converged (n_folds, n_solved)."""
        grid_x = self._grid_x
        # Rates outside the coarse search's range cannot be interpolated.
        is_required = (grid_x < self._coarse_x[0] - _ROUNDING_TOLERANCE) | (
            grid_x > self._coarse_x[-1] + _ROUNDING_TOLERANCE
        )
        while True:
            for run in _find_runs(is_required & ~self._is_solved):
                self._solve_run(run)
            if not self._is_solved.all():
                self._interpolate_unsolved_scores()
            means = self._scores.mean(axis=0)
            best_index = int((means <= means.min() * (1 + _ROUNDING_TOLERANCE)).argmax())
            is_adjacent = np.abs(np.arange(len(grid_x)) - best_index) <= 1
            if self._is_solved[is_adjacent].all():
                return self._scores, self._converged[:, self._is_solved]
            is_required = is_adjacent | (np.abs(grid_x - grid_x[best_index]) <= _SOLVED_RADIUS)

    def _estimate_skipped_scores(self, training_losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mask (n_rates,) of the rates that the coarse search skipped, and scores (n_folds, n_rates).

        Between the first two coarse rates, the held-out error is taken to be linear in the training loss. It then has
        the same discontinuities. The scores are meaningful only under the mask.
        """
        first_x, second_x = self._coarse_x[:2]
        is_between = (self._grid_x > first_x + _ROUNDING_TOLERANCE) & (self._grid_x < second_x - _ROUNDING_TOLERANCE)
        is_skipped = is_between & (second_x - first_x > _MAX_REGULAR_STEP)
        ascending_end_losses = np.interp([second_x, first_x], self._grid_x, training_losses)
        first_score_weights = np.interp(training_losses, ascending_end_losses, [0, 1])
        return is_skipped, self._coarse_result.scores[:, :2] @ [first_score_weights, 1 - first_score_weights]

    def _solve_run(self, run: slice) -> None:
        """Solve every fold at consecutive rates of the grid, and store the results."""
        rates = self._rates[run]
        higher_rate_count = np.count_nonzero(self._coarse_x <= self._grid_x[run.start] + _ROUNDING_TOLERANCE)

        def solve_fold(fold: Fold, coarse_coefficients: np.ndarray) -> tuple[HeldOutLosses, np.ndarray]:
            problem = fold.get_problem()
            start = coarse_coefficients[higher_rate_count - 1] if higher_rate_count else 0.0
            solutions, converged = self._solver.solve(problem, problem.make_penalty(self._shape), rates, start)
            return fold.compute_losses(problem, solutions.coefs), converged

        results = self._parallel_map(solve_fold, self._folds, self._coarse_result.coefficients)
        losses, converged = zip(*results, strict=True)
        self._scores[:, run] = compute_fold_scores(self._folds, losses)
        self._converged[:, run] = converged
        self._is_solved[run] = True

    def _interpolate_unsolved_scores(self) -> None:
        """Fill in the scores at the unsolved rates, with a monotone cubic through the solved and the coarse scores."""
        is_solved = self._is_solved
        solved_x = self._grid_x[is_solved]
        distances_to_solved = np.abs(self._coarse_x[:, None] - solved_x).min(axis=1, initial=np.inf)
        is_knot = distances_to_solved > _MIN_KNOT_DISTANCE + _ROUNDING_TOLERANCE
        # An unsolved end of the grid needs the outermost coarse score, or else it would be extrapolated.
        for end in (0, -1):
            if not is_solved[end] and distances_to_solved[end] > _ROUNDING_TOLERANCE:
                is_knot[end] = True
        knot_x = np.append(self._coarse_x[is_knot], solved_x)
        knot_scores = np.hstack([self._coarse_result.scores[:, is_knot], self._scores[:, is_solved]])
        order = knot_x.argsort()
        cubic_scores = pchip_interpolate(knot_x[order], knot_scores[:, order], self._grid_x, axis=1)
        self._scores[:, ~is_solved] = np.where(self._is_skipped, self._skipped_scores, cubic_scores)[:, ~is_solved]


def _find_runs(mask: np.ndarray) -> Sequence[slice]:
    """Return a slice for each maximal run of True in the one-dimensional `mask`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]
