"""Fit the basis functions of the nonlinear terms to the training rows."""

from dataclasses import replace
from math import sqrt

import numpy as np
from scipy import special

from designpriors.prediction.smooth_basis import (
    AdditiveBasis,
    KernelBasis,
    NormalScores,
    SmoothBasis,
    compute_matern_kernel,
    compute_squared_distances,
    evaluate_additive_functions,
)
lazy from designpriors.copula.fitting.training import TrainingRows

_KNOT_COUNT_RANGE = (7, 33)
_SMOOTH_ORDER_COUNT = 3  # The prior SD of higher orders is inversely proportional to their frequency.
_MAX_ORDER_COUNT = 12
_MAX_SCORE_CORRELATION = 0.98
_MAX_ADDITIVE_FUNCTIONS = 1500  # So the widest data get fewer orders, or none: each function slows every sweep.
MAX_INDUCING_POINTS = 512
_MIN_FUNCTIONS = 128  # Of each basis, however many rows there are.
_NEIGHBOR_COUNT = 3
_MAX_NEIGHBOR_CANDIDATES = 8192
_KERNEL_RANK_TOLERANCE = 1e-8  # As a fraction of the largest eigenvalue.
_CHUNK_ROWS = 1024


def fit_smooth_basis(
    X: np.ndarray,
    rows: TrainingRows,
    relevances: np.ndarray,
    precisions: np.ndarray,
    max_function_count: int,
    rng: np.random.Generator,
) -> tuple[SmoothBasis, np.ndarray, np.ndarray]:
    """Fit both bases, and evaluate them on the training rows.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        The distinct rows.
    rows : TrainingRows
        Their weights, and the columns that vary.
    relevances : ndarray of shape (n_features,)
        As in `fit_kernel_basis`.
    precisions : ndarray of shape (n_rows,)
        The weights under which the kernel features are to be orthogonal.
    max_function_count : int
        The number of functions that memory allows, which the two bases divide equally.
    rng : Generator
        Selects the inducing points.

    Returns
    -------
    basis : SmoothBasis
        The bases.
    additive_features, kernel_features : ndarray of shape (n_rows, n_functions)
        Their values.
    """
    function_count = max(max_function_count // 2, _MIN_FUNCTIONS)
    normal_scores = fit_normal_scores(X, rows.weights, rows.columns)
    U = normal_scores.transform(X)
    additive = fit_additive_basis(normal_scores, X, U, rows.weights, min(function_count, _MAX_ADDITIVE_FUNCTIONS))
    kernel = fit_kernel_basis(U, rows.weights, relevances[rows.columns], min(function_count, MAX_INDUCING_POINTS), rng)
    kernel, kernel_features = _orthogonalize_kernel_basis(kernel, U, rows.weights, precisions)
    return SmoothBasis(normal_scores, additive, kernel), additive.transform(U), kernel_features


def fit_normal_scores(X: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> NormalScores:
    """Tabulate Φ⁻¹((rank − ½)/n) at quantiles of the `columns` of X. Tied values have their mean rank."""
    total_weight = weights.sum()
    # With few rows, more knots would add the ranks' noise to the scores.
    knot_count = int(np.clip(sqrt(total_weight) / 2, *_KNOT_COUNT_RANGE)) | 1
    # The knots are evenly spaced in the score, so the tails have as many as the centre.
    extreme_score = special.ndtri(1 - min(0.5 / total_weight, 0.25))
    knot_ranks = total_weight * special.ndtr(np.linspace(-extreme_score, extreme_score, knot_count))
    knots = np.empty((len(columns), knot_count))
    mean_ranks = np.empty_like(knots)
    for index, column in enumerate(columns):
        values, value_indices = np.unique(X[:, column], return_inverse=True)
        value_weights = np.bincount(value_indices, weights)
        cumulative_weights = value_weights.cumsum()
        selected = np.searchsorted(cumulative_weights[:-1], knot_ranks)
        selected[0] = 0
        selected[-1] = len(values) - 1
        knots[index] = values[selected]
        mean_ranks[index] = cumulative_weights[selected] - value_weights[selected] / 2
    return NormalScores(columns, knots, special.ndtri(mean_ranks / total_weight))


def fit_additive_basis(
    normal_scores: NormalScores, X: np.ndarray, U: np.ndarray, weights: np.ndarray, max_function_count: int
) -> AdditiveBasis:
    """Give each score standardised functions, of more orders if there are more rows. A two-valued one needs none."""
    knot_counts = 1 + np.count_nonzero(np.diff(normal_scores.knots), axis=1)
    max_order_count = int(np.clip(sqrt(weights.sum()) / 6, _SMOOTH_ORDER_COUNT, _MAX_ORDER_COUNT))
    order_counts = np.where(knot_counts > 2, knot_counts - 1, 0)
    while np.minimum(order_counts, max_order_count).sum() > max_function_count:
        max_order_count -= 1
    score_indices, orders = np.nonzero(np.arange(max_order_count) < order_counts[:, None])
    values = evaluate_additive_functions(U, score_indices, orders)
    fractions = weights / weights.sum()
    means = fractions @ values
    values -= means
    sds = np.sqrt(np.einsum("i,ij,ij->j", fractions, values, values))
    # As for the linear terms, a function that is extreme in a few rows must not be free to fit their noise.
    scales = np.maximum(sds, np.abs(values).max(axis=0) / 3)
    scales *= np.maximum((orders + 1) / _SMOOTH_ORDER_COUNT, 1)
    # The score of a nearly normal feature would only be a noisy copy of its linear term.
    is_redundant = _correlate_columns(X[:, normal_scores.columns], U, fractions) > _MAX_SCORE_CORRELATION
    is_kept = (sds > 1e-6) & ~((orders == 0) & is_redundant[score_indices])
    return AdditiveBasis(score_indices[is_kept], orders[is_kept], means[is_kept], scales[is_kept])


def _correlate_columns(left: np.ndarray, right: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Return the correlation of each column of `left` with that of `right`, for row weights that sum to 1."""
    left = left - fractions @ left
    right = right - fractions @ right
    norms = np.sqrt(fractions @ left**2) * np.sqrt(fractions @ right**2)
    return fractions @ (left * right) / np.where(norms > 0, norms, np.inf)


def fit_kernel_basis(
    U: np.ndarray, weights: np.ndarray, relevances: np.ndarray, point_count: int, rng: np.random.Generator
) -> KernelBasis:
    """Choose the length scales and the inducing points.

    Parameters
    ----------
    U : ndarray of shape (n_rows, n_scores)
        The normal scores of the distinct rows.
    weights : ndarray of shape (n_rows,)
        The number of times that each row counts.
    relevances : ndarray of shape (n_scores,)
        Proportional to the inverse square of each score's length scale. The root mean squared distance between two
        rows is one length scale.
    point_count : int
        The largest number of inducing points.
    rng : Generator
        Selects the rows near which they lie.

    Returns
    -------
    KernelBasis
        The basis, whose features are not yet orthogonal over the rows.
    """
    fractions = weights / weights.sum()
    score_variances = fractions @ (U - fractions @ U) ** 2
    inverse_length_scales = np.sqrt(relevances / (2 * relevances @ score_variances))
    points = choose_inducing_points(U * inverse_length_scales, point_count, rng)
    eigenvalues, eigenvectors = np.linalg.eigh(compute_matern_kernel(compute_squared_distances(points, points)))
    is_positive = eigenvalues > _KERNEL_RANK_TOLERANCE * eigenvalues[-1]
    projection = eigenvectors[:, is_positive] / np.sqrt(eigenvalues[is_positive])
    return KernelBasis(inverse_length_scales, points, projection, training_residual_variance=0.0)


def choose_inducing_points(rows: np.ndarray, point_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to `point_count` averages of neighbouring `rows`. A saved model holds them, so none may be a row."""
    candidates = np.unique(rows[rng.permutation(len(rows))[:_MAX_NEIGHBOR_CANDIDATES]], axis=0)
    landmarks = candidates[rng.permutation(len(candidates))[:point_count]]
    neighbor_count = min(_NEIGHBOR_COUNT, len(candidates))
    neighbors = np.argsort(compute_squared_distances(landmarks, candidates), axis=1)[:, :neighbor_count]
    neighbors = np.unique(np.sort(neighbors, axis=1), axis=0)
    return candidates[neighbors].mean(axis=1)


def _orthogonalize_kernel_basis(
    basis: KernelBasis, U: np.ndarray, weights: np.ndarray, precisions: np.ndarray
) -> tuple[KernelBasis, np.ndarray]:
    """Rotate the features until they are orthogonal under the rows' `precisions`, which does not change their prior.

    Return the basis, and its features for the training scores U, of shape (n_rows, n_functions).
    """
    features = np.vstack([basis.transform(U[start : start + _CHUNK_ROWS]) for start in range(0, len(U), _CHUNK_ROWS)])
    weighted_features = features * np.sqrt(precisions)[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(weighted_features.T @ weighted_features)
    del weighted_features
    rotation = eigenvectors[:, eigenvalues > _KERNEL_RANK_TOLERANCE * eigenvalues[-1]]
    features = features @ rotation
    residual_variance = float(np.average(basis.compute_residual_variances(features), weights=weights))
    return replace(
        basis, projection=basis.projection @ rotation, training_residual_variance=residual_variance
    ), features
