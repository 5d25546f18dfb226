"""The squared loss Σ weight·(η − y)²/2, for a numeric response."""

from typing import NamedTuple

import numpy as np

from designpriors.likelihoods.base import Likelihood, NullFit, add_diagonal_hessian


@add_diagonal_hessian
class GaussianTerms(NamedTuple):
    """The `LossTerms` of the squared loss. Both arrays have shape (n_rows,)."""

    y: np.ndarray
    weights: np.ndarray

    def differentiate(self, eta: np.ndarray, curvature: np.ndarray) -> float:
        """Return the loss, and write the gradient w·(η − y) and the curvature w."""
        total = 0.0
        for i in range(len(eta)):
            residual = eta[i] - self.y[i]
            weight = self.weights[i]
            total += weight * residual * residual / 2.0
            eta[i] = weight * residual
            curvature[i] = weight
        return total


class GaussianLikelihood(Likelihood):
    """The normal likelihood with unit variance. The held-out score is the squared error.

    The caller accounts for another variance by dividing the weights by it.
    """

    is_quadratic = True
    allows_separation = False
    score_scale = 2.0

    def fit_null(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, intercept: bool) -> NullFit:
        """Fit the weighted mean. `offset` is ignored, because the caller has already subtracted it from `y`."""
        mean = compute_weighted_mean(y, weights) if intercept else 0.0
        centered_y = y - mean
        return NullFit(
            intercepts=np.array([mean]),
            residuals=(weights * centered_y)[None],
            loss=float(weights @ centered_y**2) / 2,
            curvature=float(weights.sum()),
        )

    def make_terms(self, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> GaussianTerms:
        return GaussianTerms(y, weights)

    def compute_row_losses(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (eta[:, 0] - y) ** 2


def compute_weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted mean of `values` (n,). It sums differences from the first, so it is exact for a constant."""
    return float(values[0] + weights @ (values - values[0]) / weights.sum())
