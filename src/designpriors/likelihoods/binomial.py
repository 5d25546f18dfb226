"""The log loss under the logit link, for a response of 0 and 1.

With the margin m = (2y − 1)·η, a row's loss is log(1 + exp(−m)) = log(1 + exp(−|m|)) + max(−m, 0). The second form
cannot overflow, and the compiled loss reads its first term from a table.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from designpriors._utils.function_table import evaluate_table, tabulate_function
from designpriors.likelihoods.base import Likelihood, NullFit, add_diagonal_hessian
from designpriors.likelihoods.multinomial import MultinomialLikelihood

# The tabulated term has underflowed to 0 by this margin.
_MAX_TABULATED_MARGIN = 1000.0


@add_diagonal_hessian
class BinomialTerms(NamedTuple):
    """The `LossTerms` of the log loss.

    Attributes
    ----------
    y, weights : ndarray of shape (n_rows,)
        The response and the weights.
    loss_table : ndarray
        log(1 + exp(−u)), from `tabulate_function`.
    """

    y: np.ndarray
    weights: np.ndarray
    loss_table: np.ndarray

    def differentiate(self, eta: np.ndarray, curvature: np.ndarray) -> float:
        """Return the loss, and write the gradient w·(p − y) and the curvature w·p·(1 − p), where p = expit(η)."""
        total = 0.0
        for i in range(len(eta)):
            sign = 2.0 * self.y[i] - 1.0
            weight = self.weights[i]
            margin = sign * eta[i]
            value, slope, second_derivative = evaluate_table(self.loss_table, min(_MAX_TABULATED_MARGIN, abs(margin)))
            total += weight * (value + max(-margin, 0.0))
            eta[i] = weight * sign * (slope if margin > 0.0 else -1.0 - slope)
            curvature[i] = weight * abs(second_derivative)
        return total


class BinomialLikelihood(Likelihood):
    """The Bernoulli likelihood. The held-out score is the log loss."""

    def fit_null(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, intercept: bool) -> NullFit:
        """Fit the equivalent multinomial model with two classes, and keep the residuals of class 1."""
        indicators = np.column_stack([1 - y, y])
        class_offsets = np.vstack([np.zeros_like(offset), offset])
        multinomial_fit = MultinomialLikelihood().fit_null(indicators, weights, class_offsets, intercept)
        # The log loss has a bounded slope, so it is safe to start from log odds whose mean is 0.
        intercepts = -(offset @ weights) / weights.sum() if intercept else np.zeros(1)
        return multinomial_fit._replace(intercepts=intercepts, residuals=multinomial_fit.residuals[1:])

    def make_terms(self, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> BinomialTerms:
        return BinomialTerms(y, weights, _get_loss_table())

    def compute_row_losses(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return _compute_margin_loss(np.abs(eta[:, 0])) + np.maximum((1 - 2 * y) * eta[:, 0], 0)


def _compute_margin_loss(margin: np.ndarray) -> np.ndarray:
    """Return log(1 + exp(−margin)), for non-negative margins."""
    return np.log1p(np.exp(-margin))


@cache
def _get_loss_table() -> np.ndarray:
    return tabulate_function(_compute_margin_loss)
