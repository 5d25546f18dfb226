"""Half the Poisson deviance under the log link, for counts or other non-negative values.

With the mean μ = exp(η), a row's loss is μ − y − y·log(μ/y).
"""

from math import exp, expm1, log
from typing import NamedTuple

import numpy as np

from designpriors.errors import InputError
from designpriors.likelihoods.base import Likelihood, NullFit, add_diagonal_hessian

# Limits a held-out η and the range of the offsets, so that scores and their squares stay finite.
_MAX_LOG_MEAN = 300.0
# If |log(μ/y)| is below this, computing μ − y by subtraction would lose the digits of a large count.
_MAX_LOG_RATIO_FOR_EXPM1 = 0.01


@add_diagonal_hessian
class PoissonTerms(NamedTuple):
    """The `LossTerms` of half the deviance.

    Above a row's `max_eta`, which no solution reaches, the loss continues as its second-order Taylor polynomial. The
    line search could not recover from a trial point at which the exponential is extremely large.

    Attributes
    ----------
    y, weights : ndarray of shape (n_rows,)
        The response and the weights.
    log_y : ndarray of shape (n_rows,)
        log y where y is positive, and otherwise 0.
    max_eta : ndarray of shape (n_rows,)
        The η above which the loss is quadratic.
    """

    y: np.ndarray
    weights: np.ndarray
    log_y: np.ndarray
    max_eta: np.ndarray

    def differentiate(self, eta: np.ndarray, curvature: np.ndarray) -> float:
        """Return the loss, and write the gradient w·(μ − y) and the curvature w·μ."""
        total = 0.0
        for i in range(len(eta)):
            count = self.y[i]
            weight = self.weights[i]
            clipped_eta = min(eta[i], self.max_eta[i])
            log_ratio = clipped_eta - self.log_y[i]
            overshoot = eta[i] - clipped_eta
            if count > 0.0 and abs(log_ratio) < _MAX_LOG_RATIO_FOR_EXPM1:
                residual = count * expm1(log_ratio)
                mean = count + residual
            else:
                mean = exp(clipped_eta)
                residual = mean - count
            total += weight * (residual - count * log_ratio + overshoot * (residual + mean * overshoot / 2.0))
            eta[i] = weight * (residual + mean * overshoot)
            curvature[i] = weight * mean
        return total


class PoissonLikelihood(Likelihood):
    """The Poisson likelihood. The held-out score is the deviance."""

    allows_separation = False
    score_scale = 2.0

    def fit_null(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, intercept: bool) -> NullFit:
        """Match the total count, or raise InputError if the offsets are too large to be logarithms."""
        offset_range = np.ptp(offset) if intercept else np.abs(offset).max()
        if offset_range > _MAX_LOG_MEAN:
            raise InputError(
                f"offset spans {offset_range:g} on the log scale, and the limit is {_MAX_LOG_MEAN:g}. "
                "Pass log(exposure), not the exposure."
            )
        total_count = float(weights @ y)
        log_rate = 0.0
        if intercept:
            max_offset = offset.max()
            log_rate = log(total_count / (weights @ np.exp(offset[0] - max_offset))) - max_offset
        eta = offset + log_rate
        return NullFit(
            intercepts=np.array([log_rate]),
            residuals=weights * (y - np.exp(eta)),
            loss=float(self.compute_row_losses(eta[None], y)[0] @ weights) / 2,
            curvature=total_count,
            magnitude=total_count,
        )

    def make_terms(self, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> PoissonTerms:
        # At this η, the loss of one row alone exceeds that of the null fit.
        max_eta = np.log(8 * (weights @ y + null_fit.loss) / weights)
        return PoissonTerms(y, weights, log_y=_compute_log_counts(y), max_eta=max_eta)

    def compute_row_losses(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        log_ratios = np.minimum(eta[:, 0], _MAX_LOG_MEAN) - _compute_log_counts(y)
        return 2 * np.where(y > 0, y * (np.expm1(log_ratios) - log_ratios), np.exp(log_ratios))


def _compute_log_counts(y: np.ndarray) -> np.ndarray:
    """Return log y where y is positive, and otherwise 0."""
    return np.log(np.where(y > 0, y, 1))
