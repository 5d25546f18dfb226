"""A family's log likelihood ℓ on the training rows, and its normal approximation."""

from typing import Any, NamedTuple

import numpy as np

from designpriors._utils.jit import jit_kernel, register_namedtuple_method
from designpriors.copula.structured.linear_algebra import expand_to_rows, project_on_axes
from designpriors.copula.structured.state import RowAxes
lazy from designpriors.likelihoods.base import Likelihood, NullFit

register_namedtuple_method("differentiate")

# A row that is far from the boundary has almost no curvature, but a proposal can move it to where it has more.
_MIN_RELATIVE_CURVATURE = 0.1


class NormalApproximation(NamedTuple):
    """ℓ is near −Σ precision·(η − working_response)²/2. Both arrays have the shape (n_rows,)."""

    precisions: np.ndarray
    working_response: np.ndarray


class Evaluation(NamedTuple):
    """ℓ at the `coordinates` x of the linear predictor, and its gradient in x."""

    coordinates: np.ndarray
    log_likelihood: float
    gradient: np.ndarray


class RowLikelihood:
    """ℓ of the encoded response `y` (n_rows,) with row `weights`, as a function of η (n_rows,).

    Attributes
    ----------
    terms : LossTerms
        −ℓ, for compiled code.
    """

    def __init__(self, likelihood: Likelihood, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> None:
        self._likelihood = likelihood
        self._y = y
        self._weights = weights
        self.terms = likelihood.make_terms(y, weights, null_fit)

    def compute_row_log_likelihoods(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's weighted log likelihood, and its derivative."""
        losses = self._likelihood.compute_row_losses(eta[None, None], self._y)[0] / self._likelihood.score_scale
        return -self._weights * losses, _differentiate(self.terms, eta)[1]

    def approximate(self, linear_predictors: list[np.ndarray]) -> NormalApproximation:
        """Match the mean gradient and the mean curvature over some values of η."""
        gradient, curvature = np.mean([_differentiate(self.terms, eta)[1:] for eta in linear_predictors], axis=0)
        floor = _MIN_RELATIVE_CURVATURE * self._weights * curvature.sum() / self._weights.sum()
        precisions = np.maximum(curvature, floor)
        return NormalApproximation(precisions, np.mean(linear_predictors, axis=0) + gradient / precisions)


@jit_kernel
def _differentiate(terms: Any, eta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Return ℓ, its gradient in η, and the diagonal of minus its Hessian."""
    gradient = eta.copy()
    curvature = np.empty(len(eta))
    loss = terms.differentiate(gradient, curvature)
    for i in range(len(gradient)):
        gradient[i] = -gradient[i]
    return -loss, gradient, curvature


@jit_kernel
def evaluate_likelihood(terms: Any, axes: RowAxes, offset: np.ndarray, coordinates: np.ndarray) -> Evaluation:
    """Evaluate ℓ at the sum of `offset` (n_rows,) and the vector that has the given `coordinates`."""
    eta = expand_to_rows(axes, coordinates)
    for i in range(len(eta)):
        eta[i] += offset[i]
    log_likelihood, gradient, _ = _differentiate(terms, eta)
    return Evaluation(coordinates, log_likelihood, project_on_axes(axes, gradient))
