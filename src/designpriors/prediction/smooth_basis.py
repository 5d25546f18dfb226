"""The basis functions of the nonlinear terms, which are all functions of the features' normal scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np
from scipy import special


@dataclass(frozen=True)
class NormalScores:
    """The map u = Φ⁻¹(F(x)) of each feature, for its training distribution F. It is constant beyond the training range.

    Attributes
    ----------
    columns : ndarray of shape (n_scores,)
        The indices of the features in X.
    knots, scores : ndarray of shape (n_scores, n_knots)
        Quantiles of each feature, and the scores between which the map interpolates.
    """

    columns: np.ndarray
    knots: np.ndarray
    scores: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return the scores U, of shape (n_rows, n_scores)."""
        U = np.empty((len(X), len(self.columns)))
        for index, column in enumerate(self.columns):
            U[:, index] = np.interp(X[:, column], self.knots[index], self.scores[index])
        return U

    def select_columns(self, columns: np.ndarray) -> tuple[np.ndarray, NormalScores]:
        """Return the indices of the scores that `columns` have, and their map for an array of only those columns."""
        _, positions, indices = np.intersect1d(columns, self.columns, assume_unique=True, return_indices=True)
        return indices, NormalScores(positions, self.knots[indices], self.scores[indices])


@dataclass(frozen=True)
class AdditiveBasis:
    """Functions of one score each. All arrays have the shape (n_functions,).

    Attributes
    ----------
    score_indices : ndarray
        The column of U that each function reads.
    orders : ndarray
        Which function it is; see `evaluate_additive_functions`.
    means, scales : ndarray
        Subtracted from the function, and its divisor.
    """

    score_indices: np.ndarray
    orders: np.ndarray
    means: np.ndarray
    scales: np.ndarray

    def transform(self, U: np.ndarray) -> np.ndarray:
        """Return the standardised functions of the scores, of shape (n_rows, n_functions)."""
        return (evaluate_additive_functions(U, self.score_indices, self.orders) - self.means) / self.scales

    def select_scores(self, score_indices: np.ndarray) -> tuple[np.ndarray, AdditiveBasis]:
        """Return the indices of the functions of the ascending `score_indices`, and their basis on those scores."""
        indices = np.flatnonzero(np.isin(self.score_indices, score_indices))
        positions = np.searchsorted(score_indices, self.score_indices[indices])
        return indices, AdditiveBasis(positions, self.orders[indices], self.means[indices], self.scales[indices])


@dataclass(frozen=True)
class KernelBasis:
    """Nyström features φ of a Gaussian process with a Matérn 3/2 kernel k, so that φ(u)ᵀφ(v) approximates k(u, v).

    Attributes
    ----------
    inverse_length_scales : ndarray of shape (n_scores,)
        The multiplier of each score.
    inducing_points : ndarray of shape (n_points, n_scores)
        Points among the multiplied scores. Each is an average of several training rows.
    projection : ndarray of shape (n_points, n_functions)
        Maps a row's kernel values at those points to φ.
    training_residual_variance : float
        The mean of 1 − ‖φ‖² over the training rows. The fitted noise includes that part of the process.
    """

    inverse_length_scales: np.ndarray
    inducing_points: np.ndarray
    projection: np.ndarray
    training_residual_variance: float

    def transform(self, U: np.ndarray) -> np.ndarray:
        """Return φ, of shape (n_rows, n_functions)."""
        squared_distances = compute_squared_distances(U * self.inverse_length_scales, self.inducing_points)
        return compute_matern_kernel(squared_distances) @ self.projection

    def compute_residual_variances(self, features: np.ndarray) -> np.ndarray:
        """Return the fraction (n_rows,) of the process's variance that neither `features` nor the noise represents."""
        return np.maximum(1 - np.einsum("ij,ij->i", features, features) - self.training_residual_variance, 0)


@dataclass(frozen=True)
class SmoothBasis:
    """The normal scores, and the two bases on them."""

    normal_scores: NormalScores
    additive: AdditiveBasis
    kernel: KernelBasis

    def transform(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the additive features and the kernel features of the rows of X."""
        U = self.normal_scores.transform(X)
        return self.additive.transform(U), self.kernel.transform(U)

    def to_record(self) -> dict[str, dict[str, Any]]:
        """Return the arrays under the keys of the saved-model format."""
        return {name: dict(vars(part)) for name, part in vars(self).items()}

    @classmethod
    def from_record(cls, record: Mapping[str, Mapping[str, Any]]) -> Self:
        """Invert `to_record`."""
        return cls(
            NormalScores(**record["normal_scores"]),
            AdditiveBasis(**record["additive"]),
            KernelBasis(**record["kernel"]),
        )


def evaluate_additive_functions(U: np.ndarray, score_indices: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """Return the functions (n_rows, n_functions) of the columns `score_indices` of U.

    The orders 0, 1 and 2 are u, cos(1.1u) and sin(1.6u), which resemble a line, a parabola and a cubic but are bounded.
    A higher order k is cos((k + 1)·π·Φ(u)), whose k + 1 half-waves each hold the same number of training rows.
    """
    values = np.empty((len(U), len(orders)))
    quantile_levels = special.ndtr(U) if orders.max(initial=0) > 2 else U
    for order in np.unique(orders):
        functions = np.flatnonzero(orders == order)
        columns = score_indices[functions]
        match order:
            case 0:
                values[:, functions] = U[:, columns]
            case 1:
                values[:, functions] = np.cos(1.1 * U[:, columns])
            case 2:
                values[:, functions] = np.sin(1.6 * U[:, columns])
            case _:
                values[:, functions] = np.cos((order + 1) * np.pi * quantile_levels[:, columns])
    return values


def compute_squared_distances(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distances, of shape (n_rows, n_points)."""
    squared_distances = rows @ (-2 * points.T)
    squared_distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    squared_distances += np.einsum("ij,ij->i", points, points)
    return np.maximum(squared_distances, 0, out=squared_distances)


def compute_matern_kernel(squared_distances: np.ndarray) -> np.ndarray:
    """Return the Matérn 3/2 kernel (1 + √3·d)·exp(−√3·d), elementwise."""
    scaled_distances = np.sqrt(np.maximum(squared_distances, 0)) * sqrt(3)
    return (1 + scaled_distances) * np.exp(-scaled_distances)
