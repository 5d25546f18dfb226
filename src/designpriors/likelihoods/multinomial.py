"""The log loss for several classes, each of which has its own linear predictor.

The encoded response has shape (n_rows, n_classes), and holds class indicators. The class probabilities of a row are
p = softmax(η).
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from designpriors.likelihoods.base import Likelihood, NullFit

_MAX_SCALING_ITERATIONS = 200
_SCALING_TOLERANCE = 1e-10
_MIN_EXPECTED_COUNT = 1e-300


class MultinomialTerms(NamedTuple):
    """The `LossTerms` of the log loss. A row's Hessian is w·(diag(p) − p·pᵀ), so each row has one coupling, √w·p.

    Attributes
    ----------
    class_indices : ndarray of shape (n_rows,)
        The observed class of each row.
    weights, weight_roots : ndarray of shape (n_rows,)
        The weights w, and their square roots.
    probabilities : ndarray of shape (n_classes, n_rows)
        p at the latest η.
    row_means : ndarray of shape (n_rows,)
        A buffer for pᵀv in a Hessian product.
    """

    class_indices: np.ndarray
    weights: np.ndarray
    weight_roots: np.ndarray
    probabilities: np.ndarray
    row_means: np.ndarray

    def differentiate(self, eta: np.ndarray, curvature: np.ndarray) -> float:
        """Return the loss, and write the gradient w·(p − y) and the curvature w·p."""
        probabilities = self.probabilities
        class_count, row_count = probabilities.shape
        total = 0.0
        for i in range(row_count):
            observed_class = self.class_indices[i]
            weight = self.weights[i]

            # Subtract the largest η, so that no exponential overflows and one of them is exactly 1.
            max_class = 0
            for k in range(1, class_count):
                if eta[k * row_count + i] > eta[max_class * row_count + i]:
                    max_class = k
            max_eta = eta[max_class * row_count + i]
            other_sum = 0.0
            for k in range(class_count):
                if k != max_class:
                    probabilities[k, i] = exp(eta[k * row_count + i] - max_eta)
                    other_sum += probabilities[k, i]
            probabilities[max_class, i] = 1.0

            total += weight * (log(1.0 + other_sum) + (max_eta - eta[observed_class * row_count + i]))
            for k in range(class_count):
                probabilities[k, i] /= 1.0 + other_sum
                weighted_probability = weight * probabilities[k, i]
                eta[k * row_count + i] = weighted_probability
                curvature[k * row_count + i] = weighted_probability
            eta[observed_class * row_count + i] -= weight
        return total

    def multiply_hessian(self, vector: np.ndarray, curvature: np.ndarray) -> None:
        """Overwrite each row's entries v of `vector` with w·p·(v − pᵀv)."""
        row_means = self.row_means
        class_count, row_count = self.probabilities.shape
        for i in range(row_count):
            row_means[i] = 0.0
        for k in range(class_count):
            class_vector = vector[k * row_count :]
            class_probabilities = self.probabilities[k]
            for i in range(row_count):
                row_means[i] += class_probabilities[i] * class_vector[i]
        for k in range(class_count):
            class_vector = vector[k * row_count :]
            class_curvature = curvature[k * row_count :]
            for i in range(row_count):
                class_vector[i] = class_curvature[i] * (class_vector[i] - row_means[i])

    def compute_couplings(self, feature: tuple[np.ndarray, np.ndarray], out: np.ndarray) -> None:
        """Set `out` (n_rows,) to √w·p·column, with the class's p recovered from its curvature w·p."""
        column, curvature_roots = feature
        for i in range(len(out)):
            out[i] = curvature_roots[i] ** 2 / self.weight_roots[i] * column[i]


class MultinomialLikelihood(Likelihood):
    """The multinomial likelihood, without a reference class. The held-out score is the log loss."""

    def count_blocks(self, y: np.ndarray) -> int:
        return y.shape[1]

    def fit_null(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, intercept: bool) -> NullFit:
        """Fit the intercepts by iterative scaling. Without offsets, the initial values are exact."""
        class_counts = weights @ y
        total_weight = float(weights.sum())
        if intercept:
            intercepts = np.log(class_counts / total_weight) - offset @ weights / total_weight
        else:
            intercepts = np.zeros(len(class_counts))
        for _ in range(_MAX_SCALING_ITERATIONS):
            log_probabilities = _compute_log_softmax(offset + intercepts[:, None])
            probabilities = np.exp(log_probabilities)
            if not intercept:
                break
            update = np.log(class_counts / np.maximum(probabilities @ weights, _MIN_EXPECTED_COUNT))
            if np.abs(update).max() < _SCALING_TOLERANCE:
                break
            intercepts += update
        return NullFit(
            intercepts=intercepts,
            residuals=weights * (y.T - probabilities),
            loss=-float((log_probabilities * y.T).sum(axis=0) @ weights),
            curvature=total_weight / 4,  # p·(1 − p) is at most ¼.
        )

    def make_terms(self, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> MultinomialTerms:
        row_count, class_count = y.shape
        return MultinomialTerms(
            class_indices=y.argmax(axis=1),
            weights=weights,
            weight_roots=np.sqrt(weights),
            probabilities=np.zeros((class_count, row_count)),
            row_means=np.empty(row_count),
        )

    def count_couplings(self, terms: MultinomialTerms) -> int:
        return len(terms.weights)

    def compute_row_losses(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        return -_compute_log_softmax(eta)[:, y.argmax(axis=1), np.arange(len(y))]


def _compute_log_softmax(eta: np.ndarray) -> np.ndarray:
    """Return log p for `eta` (..., n_classes, n_rows). On small folds, SciPy's checks would dominate the time."""
    shifted_eta = eta - eta.max(axis=-2, keepdims=True)
    return shifted_eta - np.log(np.exp(shifted_eta).sum(axis=-2, keepdims=True))
