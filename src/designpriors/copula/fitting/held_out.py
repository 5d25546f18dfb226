"""The held-out loss of each fold along a path, computed so that one outlier cannot decide the rate.

A held-out row's *overshoot* is its largest distance from the training rows' range in any column, in units of that
range. A row with a large overshoot is an *outlier*.

An isolated outlier is probably a mistyped cell, and says nothing about new rows, so its loss is capped. Several extreme
ones indicate *heavy tails*: new rows will be outliers too, and on wide data a fit can then extrapolate from any of its
many small coefficients. The folds must expose that risk. Each then standardises by its own rows, as the final fit does,
and only one row's loss is capped.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from designpriors._utils.folds import Folds
from designpriors._utils.parallel import ParallelMap
from designpriors.copula.fitting.problem import Problem

# The total size of the folds' problems that stay in memory. The others are rebuilt for every solve.
_MAX_CACHED_BYTES = 500e6
_MIN_OUTLIER_OVERSHOOT = 0.5
# Wide data has heavy tails if at least this many distinct rows exceed this overshoot.
_MIN_HEAVY_TAIL_ROWS = 3
_MIN_HEAVY_TAIL_OVERSHOOT = 1.0


class HeldOutLosses(NamedTuple):
    """The losses of a fold's held-out rows at each rate.

    Attributes
    ----------
    inlier_sum : ndarray of shape (n_rates,)
        The sum over the rows that are not outliers, weighted by `Fold.weight_fractions`.
    inlier_max : ndarray of shape (n_rates,)
        The largest loss among those rows.
    outlier_losses : ndarray of shape (n_rates, n_outliers)
        The loss of each outlier, before any cap.
    """

    inlier_sum: np.ndarray
    inlier_max: np.ndarray
    outlier_losses: np.ndarray


class Fold:
    """A cross-validation fold, for a likelihood in which each row has a separate loss.

    Parameters
    ----------
    parent : Problem
        The problem of all rows.
    training_rows, held_out_rows : ndarray of int
        The indices of the rows. Those of weight zero are dropped.
    caches_problem : bool
        Whether the problem of the training rows stays in memory between solves.

    Attributes
    ----------
    weight_fractions : ndarray of shape (n_held_out,)
        The held-out rows' weights, divided by their sum.
    is_outlier : ndarray of shape (n_held_out,)
        The mask of the outliers. `prepare_folds` sets it.
    has_heavy_tails : bool
        Whether the data has heavy tails. It is the same for all folds.
    """

    def __init__(
        self, parent: Problem, training_rows: np.ndarray, held_out_rows: np.ndarray, caches_problem: bool
    ) -> None:
        weights = parent.inputs.weights
        self.parent = parent
        self.inputs = parent.inputs
        self.training_rows = training_rows[weights[training_rows] > 0]
        self.held_out_rows = held_out_rows[weights[held_out_rows] > 0]
        self.weight_fractions = weights[self.held_out_rows] / weights[self.held_out_rows].sum()
        self.is_outlier = np.zeros(len(self.held_out_rows), bool)
        self.has_heavy_tails = False
        self._caches_problem = caches_problem
        self._cached_problem: Problem | None = None

    def mark_heavy_tails(self) -> None:
        """Penalise the coefficients per SD of the fold's training rows from now on."""
        self.has_heavy_tails = True
        self._cached_problem = None

    def get_problem(self) -> Problem:
        """Return the problem of the training rows, building it unless it is cached."""
        if self._cached_problem is not None:
            return self._cached_problem
        problem = Problem(
            self.inputs, self.training_rows, parent=self.parent, use_parent_scales=not self.has_heavy_tails
        )
        problem.rows.release_matrices()
        if self._caches_problem:
            self._cached_problem = problem
        return problem

    def compute_overshoots(self) -> np.ndarray:
        """Return the overshoot of each held-out row (n_held_out,). Columns that are constant in training give 0."""
        rows = self.get_problem().rows
        minima = rows.feature_minima
        maxima = rows.feature_maxima
        ranges = np.where(maxima > minima, maxima - minima, np.inf)
        X = self.inputs.X[self.held_out_rows]
        is_out_of_range = ((minima > X) | (maxima < X)).any(axis=1)
        X = X[is_out_of_range]
        overshoots = np.zeros(len(self.held_out_rows))
        overshoots[is_out_of_range] = (np.maximum(X - maxima, minima - X) / ranges).max(axis=1)
        return overshoots

    def compute_losses(self, problem: Problem, coefficients: np.ndarray) -> HeldOutLosses:
        """Score the standardised `coefficients` (n_rates, n_coefficients) of `problem`, from `get_problem`."""
        inputs = self.inputs
        rows = self.held_out_rows
        eta = _compute_linear_predictors(problem, coefficients, inputs.X[rows]) + inputs.offset[:, rows]
        losses = inputs.likelihood.compute_row_losses(eta, inputs.y[rows])
        outlier_losses = losses[:, self.is_outlier]
        losses[:, self.is_outlier] = 0
        return HeldOutLosses(
            inlier_sum=losses @ self.weight_fractions, inlier_max=losses.max(axis=1), outlier_losses=outlier_losses
        )


class JointLossFold(Fold):
    """A fold for a likelihood that couples the rows, such as Cox's.

    The held-out loss is the increase in the training rows' loss when the held-out rows join them, per unit of held-out
    weight. It needs no pairs within the fold, so the fold can be of any size. An outlier would distort the other rows'
    contributions too, so its cells are clipped to the training rows' range instead of its loss being capped.
    """

    @cached_property
    def _training_loss(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._make_joint_loss(self.training_rows)

    @cached_property
    def _combined_loss(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._make_joint_loss(np.concatenate([self.training_rows, self.held_out_rows]))

    def _make_joint_loss(self, rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        return self.inputs.likelihood.make_joint_loss(self.inputs.y[rows], self.inputs.weights[rows])

    def compute_losses(self, problem: Problem, coefficients: np.ndarray) -> HeldOutLosses:
        inputs = self.inputs
        training_eta = (
            _compute_linear_predictors(problem, coefficients, inputs.X)[:, :, self.training_rows]
            + inputs.offset[:, self.training_rows]
        )
        X = inputs.X[self.held_out_rows]
        X[self.is_outlier] = X[self.is_outlier].clip(problem.rows.feature_minima, problem.rows.feature_maxima)
        held_out_eta = _compute_linear_predictors(problem, coefficients, X) + inputs.offset[:, self.held_out_rows]
        combined_eta = np.concatenate([training_eta, held_out_eta], axis=2)
        loss_increases = self._combined_loss(combined_eta) - self._training_loss(training_eta)
        rate_count = len(coefficients)
        return HeldOutLosses(
            inlier_sum=loss_increases / inputs.weights[self.held_out_rows].sum(),
            inlier_max=np.zeros(rate_count),
            outlier_losses=np.zeros((rate_count, np.count_nonzero(self.is_outlier))),
        )


def prepare_folds(problem: Problem, splits: Folds, parallel_map: ParallelMap) -> list[Fold]:
    """Make a fold of `problem` for each split, mark the outliers, and detect heavy tails."""
    inputs = problem.inputs
    fold_class = Fold if inputs.likelihood.has_row_losses else JointLossFold
    folds = [
        fold_class(problem, training_rows, held_out_rows, fold_number * problem.nbytes < _MAX_CACHED_BYTES)
        for fold_number, (training_rows, held_out_rows) in enumerate(splits, 1)
    ]
    overshoots_by_fold = list(parallel_map(Fold.compute_overshoots, folds))
    overshoots = np.concatenate(overshoots_by_fold)
    held_out_rows = np.concatenate([fold.held_out_rows for fold in folds])

    # If most rows overshoot then new rows will too, and a fit must be judged on such rows.
    median_overshoot = np.quantile(overshoots, 0.5, weights=inputs.weights[held_out_rows], method="inverted_cdf")
    for fold, fold_overshoots in zip(folds, overshoots_by_fold, strict=True):
        fold.is_outlier = fold_overshoots > max(_MIN_OUTLIER_OVERSHOOT, median_overshoot)

    extreme_rows = held_out_rows[overshoots > max(_MIN_HEAVY_TAIL_OVERSHOOT, median_overshoot)]
    row_count, column_count = problem.rows.shape
    if column_count > row_count and len(np.unique(inputs.first_duplicates[extreme_rows])) >= _MIN_HEAVY_TAIL_ROWS:
        for fold in folds:
            fold.mark_heavy_tails()
    return folds


def compute_fold_scores(folds: Sequence[Fold], losses_by_fold: Sequence[HeldOutLosses]) -> np.ndarray:
    """Return each fold's weighted mean loss at each rate, with shape (n_folds, n_rates).

    An outlier's loss is capped at the largest loss of any fold's inliers. With heavy tails, only the worst outlier at
    each rate is capped, at the loss of the next worst distinct row.
    """
    caps = np.max([losses.inlier_max for losses in losses_by_fold], axis=0)
    if folds[0].has_heavy_tails:
        outlier_rows = np.concatenate([fold.held_out_rows[fold.is_outlier] for fold in folds])
        row_codes = folds[0].inputs.first_duplicates[outlier_rows]
        outlier_losses = np.hstack([losses.outlier_losses for losses in losses_by_fold])
        is_other_row = row_codes != row_codes[outlier_losses.argmax(axis=1), None]
        caps = np.fmax(caps, outlier_losses.max(axis=1, where=is_other_row, initial=0))
    scores = [
        losses.inlier_sum + np.fmin(losses.outlier_losses, caps[:, None]) @ fold.weight_fractions[fold.is_outlier]
        for fold, losses in zip(folds, losses_by_fold, strict=True)
    ]
    return np.array(scores)


def _compute_linear_predictors(problem: Problem, coefficients: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return η without the offset, with shape (n_rates, n_blocks, len(X)), from standardised `coefficients`."""
    slopes, intercepts = problem.convert_to_original_units(coefficients)
    products = slopes.reshape(-1, X.shape[1]) @ X.T
    return products.reshape(*intercepts.shape, len(X)) + intercepts[:, :, None]
