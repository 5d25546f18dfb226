"""The baseline: the elastic net as R's cv.glmnet fits and tunes it (Friedman, Hastie and Tibshirani 2010).

The copula estimators also give an elastic net, but their ridge term grows as the rate squared and their paths continue
while the held-out error falls. A baseline must be the method in common use, whatever those estimators do.
scikit-learn has no coordinate descent for a binary response, and stops by another rule for a numeric one.
"""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.model_selection import check_cv

from designpriors._utils.jit import jit_internal, jit_kernel

_RATE_COUNT = 100
# The largest decrease of the objective from updating one coefficient, as a fraction of the null deviance.
_TOLERANCE = 1e-7
_MAX_PASSES = 100_000
_MIN_HELD_OUT_PROBABILITY = 1e-5


class _ElasticNetCV(BaseEstimator):
    """The elastic net, with its rate and its L1 fraction chosen by cross-validation.

    Parameters
    ----------
    mixings : tuple of float
        The L1 fractions to try, which glmnet calls alpha.
    cv : int, splitter or list of splits
        The folds.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes, in the units of X.
    intercept_ : float
        The intercept.
    mixing_, rate_ : float
        The chosen L1 fraction and penalty.
    converged_ : bool
        Whether every path converged.
    """

    def __init__(self, mixings: tuple[float, ...] = (1, 0.5, 0.1, 0.01), cv: Any = 10) -> None:
        self.mixings = mixings
        self.cv = cv

    def _tune_and_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        is_binary = is_classifier(self)
        folds = list(check_cv(self.cv, y, classifier=is_binary).split(X, y))
        full_problem = _StandardizedProblem(X, y, is_binary)
        fold_problems = [_StandardizedProblem(X[train], y[train], is_binary) for train, _ in folds]
        best_error = np.inf
        self.converged_ = True
        for mixing in self.mixings:
            rates = full_problem.make_rate_grid(mixing)
            coefs, intercepts, converged = full_problem.fit_path(rates, mixing)
            self.converged_ &= converged
            errors = np.zeros(len(coefs))
            for problem, (_, held_out) in zip(fold_problems, folds, strict=True):
                fold_coefs, fold_intercepts, converged = problem.fit_path(rates[: len(coefs)], mixing)
                eta = X[held_out] @ fold_coefs.T + fold_intercepts
                losses = _compute_losses(eta, y[held_out, None], is_binary).sum(axis=0)
                # A fold whose path ended early keeps its last loss.
                errors += np.pad(losses, (0, len(coefs) - len(losses)), "edge")
                self.converged_ &= converged
            if errors.min() < best_error:
                best_error = errors.min()
                self.coef_ = coefs[errors.argmin()]
                self.intercept_ = intercepts[errors.argmin()]
                self.mixing_ = mixing
                self.rate_ = rates[errors.argmin()]


class NetRegressor(RegressorMixin, _ElasticNetCV):
    """The baseline for a numeric response."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Tune and fit on X (n_rows, n_features) and y (n_rows,)."""
        self._tune_and_fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the means, of shape (n_rows,)."""
        return X @ self.coef_ + self.intercept_


class NetClassifier(ClassifierMixin, _ElasticNetCV):
    """The baseline for two classes."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Tune and fit on X (n_rows, n_features) and the labels y (n_rows,)."""
        self.classes_ = np.unique(y)
        self._tune_and_fit(X, (y == self.classes_[1]).astype(float))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the probabilities of `classes_`, of shape (n_rows, 2)."""
        return expit(np.outer(X @ self.coef_ + self.intercept_, [-1, 1]))


def _compute_losses(eta: np.ndarray, y: np.ndarray, is_binary: bool) -> np.ndarray:
    """Return cv.glmnet's held-out losses for `eta` (n_rows, n_rates). It clips more than `Family` does."""
    if not is_binary:
        return (y - eta) ** 2
    return -np.log(np.clip(expit(eta * (2 * y - 1)), _MIN_HELD_OUT_PROBABILITY, 1 - _MIN_HELD_OUT_PROBABILITY))


class _StandardizedProblem:
    """Training rows with standardised features, and a standardised response unless it is binary."""

    def __init__(self, X: np.ndarray, y: np.ndarray, is_binary: bool) -> None:
        self.is_binary = is_binary
        self.means = X.mean(axis=0)
        self.scales = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        self.columns = np.ascontiguousarray(((X - self.means) / self.scales).T)
        self.y_mean = 0.0 if is_binary else float(y.mean())
        self.y_scale = 1.0 if is_binary else float(y.std()) or 1.0
        self.y = (y - self.y_mean) / self.y_scale

    def make_rate_grid(self, mixing: float) -> np.ndarray:
        """Return rates from the smallest that gives an empty model, down by 10² on wide data and otherwise by 10⁴."""
        feature_count, row_count = self.columns.shape
        max_rate = self.y_scale * np.abs(self.columns @ self.y).max() / row_count / max(mixing, 1e-3)
        return max_rate * np.geomspace(1, 1e-2 if row_count < feature_count else 1e-4, _RATE_COUNT)

    def fit_path(self, rates: np.ndarray, mixing: float) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return the results of `_solve_path` in the units of X and y."""
        intercept = float(logit(self.y.mean())) if self.is_binary else 0.0
        coefs, intercepts, converged = _solve_path(
            self.columns, self.y, self.is_binary, intercept, rates / self.y_scale, float(mixing)
        )
        coefs = coefs * self.y_scale / self.scales
        return coefs, self.y_mean + self.y_scale * intercepts - coefs @ self.means, converged


@jit_kernel
def _solve_path(
    columns: np.ndarray, y: np.ndarray, is_binary: bool, intercept: float, rates: np.ndarray, mixing: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Fit each of the descending `rates` by coordinate descent, within IRLS for a binary response.

    `columns` has the shape (n_features, n_rows). Return the slopes (n_fitted, n_features), the intercepts (n_fitted,)
    and whether the passes converged. As in glmnet, the path ends early once the deviance stops falling.
    """
    feature_count, row_count = columns.shape
    coefs = np.zeros((len(rates), feature_count))
    intercepts = np.zeros(len(rates))
    coef = np.zeros(feature_count)
    weights = np.empty(row_count)
    residuals = np.empty(row_count)
    curvatures = np.ones(feature_count)
    null_deviance = _linearize(columns, y, is_binary, coef, intercept, weights, residuals)
    previous_deviance = null_deviance
    gradients = np.abs(columns @ residuals)
    is_candidate = np.zeros(feature_count, np.bool_)
    pass_count = 0
    for rate_index, rate in enumerate(rates):
        l1 = mixing * rate
        l2 = (1 - mixing) * rate
        # The strong rule predicts the active features. The KKT conditions check that prediction below.
        is_candidate |= gradients > mixing * (2 * rate - rates[max(rate_index - 1, 0)])
        while pass_count < _MAX_PASSES:
            candidate_indices = np.flatnonzero(is_candidate)
            previous_coef = coef.copy()
            if is_binary:
                for j in candidate_indices:
                    curvatures[j] = _compute_weighted_sum_of_squares(columns[j], weights)
            # Alternate between one pass over all candidates and passes to convergence over the non-zeros.
            active_indices = candidate_indices
            while pass_count < _MAX_PASSES:
                pass_count += 1
                max_decrease = _run_coordinate_pass(
                    columns, active_indices, coef, curvatures, weights, residuals, l1, l2
                )
                if is_binary:
                    shift = residuals.sum() / weights.sum()
                    intercept += shift
                    residuals -= shift * weights
                if max_decrease <= _TOLERANCE * null_deviance and len(active_indices) == len(candidate_indices):
                    break
                if max_decrease <= _TOLERANCE * null_deviance:
                    active_indices = candidate_indices
                elif len(active_indices) == len(candidate_indices):
                    active_indices = np.flatnonzero(coef)
            deviance = _linearize(columns, y, is_binary, coef, intercept, weights, residuals)
            if is_binary and (curvatures * (coef - previous_coef) ** 2).max() > _TOLERANCE * null_deviance:
                continue
            gradients = np.abs(columns @ residuals)
            violates_kkt = (gradients > l1) & ~is_candidate
            if not violates_kkt.any():
                break
            is_candidate |= violates_kkt
        coefs[rate_index] = coef
        intercepts[rate_index] = intercept
        has_stalled = previous_deviance - deviance < 1e-5 * (null_deviance if is_binary else null_deviance - deviance)
        if pass_count >= _MAX_PASSES or (rate_index >= 4 and (has_stalled or deviance < 1e-3 * null_deviance)):
            break
        previous_deviance = deviance
    return coefs[: rate_index + 1], intercepts[: rate_index + 1], pass_count < _MAX_PASSES


@jit_internal
def _linearize(
    columns: np.ndarray,
    y: np.ndarray,
    is_binary: bool,
    coef: np.ndarray,
    intercept: float,
    weights: np.ndarray,
    residuals: np.ndarray,
) -> float:
    """Write the weights and weighted residuals of the quadratic approximation, and return the mean deviance."""
    eta = coef @ columns
    deviance = 0.0
    for i in range(len(y)):
        fitted = eta[i] + intercept
        if is_binary:
            fitted = min(max(1 / (1 + np.exp(-fitted)), 1e-9), 1 - 1e-9)
            deviance += -2 * np.log(fitted if y[i] else 1 - fitted)
        else:
            deviance += (y[i] - fitted) ** 2
        weights[i] = (fitted * (1 - fitted) if is_binary else 1.0) / len(y)
        residuals[i] = (y[i] - fitted) / len(y)
    return deviance / len(y)


@jit_internal
def _compute_weighted_sum_of_squares(column: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(column)):
        total += weights[i] * column[i] ** 2
    return total


@jit_internal
def _run_coordinate_pass(
    columns: np.ndarray,
    active_indices: np.ndarray,
    coef: np.ndarray,
    curvatures: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    l1: float,
    l2: float,
) -> float:
    """Update each coefficient once, and return the largest change, squared and times its curvature."""
    max_decrease = 0.0
    for j in active_indices:
        column = columns[j]
        partial_correlation = curvatures[j] * coef[j]
        for i in range(len(column)):
            partial_correlation += column[i] * residuals[i]
        change = np.sign(partial_correlation) * max(abs(partial_correlation) - l1, 0.0) / (curvatures[j] + l2) - coef[j]
        if change:
            coef[j] += change
            max_decrease = max(max_decrease, curvatures[j] * change**2)
            for i in range(len(column)):
                residuals[i] -= change * weights[i] * column[i]
    return max_decrease
