"""Cross-validation of a path, with no more work in the folds than the choice of a rate needs.

The path on all rows is always solved at every rate, to the user's tolerance. The work in the folds depends on the case.

- The user's own rates are all solved, to the user's tolerance.
- A small problem is solved at every rate of the default grid, to a looser tolerance. The grid is that of a plain path
  if that one is short, and otherwise the coarse search of `rate_search` chooses its ends.
- Any other problem takes its grid from the coarse search. It is solved only near the lowest error (see `refinement`).

The augmented Lagrangian solver takes no initial value, so it solves every rate, to the user's tolerance.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.parallel import ParallelMap
from designpriors.copula.fitting.held_out import Fold, HeldOutLosses, compute_fold_scores
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.fitting.rate_grid import RateRange, compute_anchor_rate, find_rate_range, make_geometric_grid
from designpriors.copula.fitting.rate_search import estimate_prior_gradient_fraction, run_coarse_search
from designpriors.copula.fitting.refinement import CurveRefiner
from designpriors.copula.path import CopulaPath, Solver, TracedPath, trace_path
from designpriors.copula.shapes import PriorShape

# On the default grid, the folds' tolerance is this multiple of the final fit's, up to a limit.
_FOLD_TOLERANCE_MULTIPLIER = 1e4
_MAX_FOLD_TOLERANCE = 1e-3
_FOLD_MIN_RELATIVE_GAIN = 0.02
# A coarse search would remove little from a path that reaches the unpenalised fit within this many halvings.
_MAX_SHORT_PATH_HALVINGS = 20
# With fewer entries in the loss's matrix, solving every rate costs less than choosing some.
_MIN_INTERPOLATED_PROBLEM_SIZE = 1000
# With heavy tails, the grid of a lasso or an elastic net ends where it fits the training rows as closely as the lasso
# does this many halvings below its largest rate, unless the held-out loss falls by this fraction beyond there. The
# held-out rows hold too few extreme values to show the risk that comes with a smaller gain.
_HEAVY_TAIL_HALVINGS = 6
_MIN_DECISIVE_GAIN = 1 / 3


class ValidationCurve(NamedTuple):
    """A path on all rows, and its cross-validated errors.

    Attributes
    ----------
    path : CopulaPath
        The fits on all rows.
    training_losses : ndarray of shape (n_rates,)
        Their losses.
    scores : ndarray of shape (n_folds, n_rates)
        The held-out errors.
    converged : ndarray of shape (n_folds, n_solved_rates)
        Whether each of the folds' solves converged.
    """

    path: CopulaPath
    training_losses: np.ndarray
    scores: np.ndarray
    converged: np.ndarray


@dataclass(frozen=True, kw_only=True)
class CrossValidator:
    """Cross-validates the paths of one problem, under one or more priors.

    Attributes
    ----------
    problem : Problem
        The problem of all rows.
    folds : list of Fold
        Its folds.
    solver : Solver
        The solver of the path on all rows.
    rate_count : int
        The size of the default grid.
    parallel_map : callable
        Maps a function over the folds.
    """

    problem: Problem
    folds: list[Fold]
    solver: Solver
    rate_count: int
    parallel_map: ParallelMap

    def choose_shape(self, shapes: list[PriorShape], rates: ArrayLike | None) -> tuple[int, list[ValidationCurve]]:
        """Return the index of the best of `shapes`, and the curve of each at `rates` or on its default grid."""
        curves = [self.compute_curve(shape, rates) for shape in shapes]
        lowest_errors = [curve.scores.mean(axis=0).min() for curve in curves]
        best_index = int(np.argmin(lowest_errors))
        # Only sparse priors have a conservative end. A dense prior's best rate can lie anywhere.
        is_sparse = all(shape.copula == "independent" and shape.l1_ratio > 0 for shape in shapes)
        if rates is not None or not (is_sparse and self.folds[0].has_heavy_tails):
            return best_index, curves

        end_loss = _compute_conservative_loss(self.problem)
        end_rates = [_find_rate_at_loss(curve, end_loss) for curve in curves]
        conservative_errors = [
            curve.scores.mean(axis=0)[curve.path.rates >= end_rate].min(initial=np.inf)
            for curve, end_rate in zip(curves, end_rates, strict=True)
        ]
        index = int(np.argmin(conservative_errors))
        conservative_error = conservative_errors[index]
        has_small_gain = (1 - _MIN_DECISIVE_GAIN) * conservative_error < lowest_errors[best_index] < conservative_error
        if not has_small_gain:
            return best_index, curves
        grid = curves[index].path.rates
        if grid[-1] < end_rates[index]:
            shorter_grid = make_geometric_grid(grid[0], end_rates[index], self.rate_count)
            curves[index] = self.compute_curve(shapes[index], shorter_grid)
        return index, curves

    def compute_curve(self, shape: PriorShape, rates: ArrayLike | None) -> ValidationCurve:
        """Trace the path on all rows at `rates`, or on the default grid if that is None, and score it in the folds."""
        if rates is not None:
            return self._solve_every_rate(shape, self.solver, self._trace_path(shape, rates=rates))

        problem_size = self.problem.block_count * self.problem.loss.hessian.matrix.size
        can_interpolate = self.solver.is_newton and problem_size >= _MIN_INTERPOLATED_PROBLEM_SIZE
        fold_solver = _loosen_solver(self.solver, shape)
        short_range = None if can_interpolate else _find_short_rate_range(self.problem, shape)
        if short_range is not None:
            return self._solve_every_rate(shape, fold_solver, self._trace_path(shape, rate_range=short_range))

        coarse_result = run_coarse_search(self.problem, self.folds, shape, self.parallel_map, can_interpolate)
        if coarse_result is None:
            return self._solve_every_rate(shape, self.solver, self._trace_path(shape))
        traced_path = self._trace_path(shape, rate_range=coarse_result.rate_range)
        if not can_interpolate or len(coarse_result.rates) < 2:
            return self._solve_every_rate(shape, fold_solver, traced_path)

        refiner = CurveRefiner(
            coarse_result,
            folds=self.folds,
            shape=shape,
            solver=fold_solver,
            rates=traced_path.path.rates,
            training_losses=traced_path.training_losses,
            parallel_map=self.parallel_map,
        )
        scores, converged = refiner.refine()
        return ValidationCurve(traced_path.path, traced_path.training_losses, scores=scores, converged=converged)

    def _trace_path(
        self, shape: PriorShape, *, rates: ArrayLike | None = None, rate_range: RateRange | None = None
    ) -> TracedPath:
        return trace_path(self.problem, shape, self.solver, rates, self.rate_count, rate_range)

    def _solve_every_rate(self, shape: PriorShape, solver: Solver, traced_path: TracedPath) -> ValidationCurve:
        """Solve each fold along the same rates as the path on all rows, and score it at the rates that it reports."""
        indices = traced_path.reported_indices

        def solve_fold(fold: Fold) -> tuple[HeldOutLosses, np.ndarray]:
            problem = fold.get_problem()
            solutions, converged = solver.solve(problem, problem.make_penalty(shape), traced_path.solved_rates)
            return fold.compute_losses(problem, solutions.coefs[indices]), converged[indices]

        losses, converged = zip(*self.parallel_map(solve_fold, self.folds), strict=True)
        return ValidationCurve(
            traced_path.path,
            traced_path.training_losses,
            scores=compute_fold_scores(self.folds, losses),
            converged=np.array(converged),
        )


def _loosen_solver(solver: Solver, shape: PriorShape) -> Solver:
    """Return the solver of the folds on a default grid, given that of the final fit."""
    if not solver.is_newton:
        return solver
    tol = min(_FOLD_TOLERANCE_MULTIPLIER * solver.tol, _MAX_FOLD_TOLERANCE) * estimate_prior_gradient_fraction(shape)
    return replace(solver, tol=max(solver.tol, tol), min_relative_gain=_FOLD_MIN_RELATIVE_GAIN)


def _find_short_rate_range(problem: Problem, shape: PriorShape) -> RateRange | None:
    """Return the ends of a plain path if it soon reaches the unpenalised fit, and otherwise None."""
    if problem.can_saturate:
        return None
    rate_range = find_rate_range(problem, problem.make_penalty(shape))
    is_short = rate_range.max_rate / rate_range.min_rate <= 2**_MAX_SHORT_PATH_HALVINGS
    return rate_range if is_short else None


def _compute_conservative_loss(problem: Problem) -> float:
    """Return the lasso's training loss at _HEAVY_TAIL_HALVINGS below its largest rate."""
    penalty = problem.make_penalty(PriorShape("independent", 1.0))
    rates = compute_anchor_rate(problem, penalty) / 2.0 ** np.arange(_HEAVY_TAIL_HALVINGS + 1)
    solutions, _ = Solver().solve(problem, penalty, rates)
    return float(solutions.losses[-1])


def _find_rate_at_loss(curve: ValidationCurve, training_loss: float) -> float:
    """Return the rate at which a convex path has this training loss, or the nearest end of its grid."""
    return float(np.interp(training_loss, curve.training_losses[::-1], curve.path.rates[::-1]))
