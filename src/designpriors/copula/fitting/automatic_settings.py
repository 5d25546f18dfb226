"""The estimates behind `noise_variance="auto"` (σ²) and `shrinkage="auto"` (δ)."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from designpriors.copula.fitting.training import TrainingRows

_MIN_SHRINKAGE = 1e-3
# Per unit of weight. For wide data they are also multiplied by n_columns / n_rows.
_RIDGE_PENALTIES = np.logspace(-7, 4, 23)
# The lower bound of σ² as a fraction of the variance of y. It keeps a noise-free fit finite.
_MIN_NOISE_FRACTION = 1e-8
_CHUNK_ROWS = 1024
# With at least this many rows, in all and per column, leaving rows out would change σ² by 10% at most.
_MIN_LEAST_SQUARES_ROWS = 2000
_MIN_LEAST_SQUARES_ROWS_PER_COLUMN = 10


def estimate_noise_variance(rows: TrainingRows) -> float:
    """Return σ²: the lowest leave-one-out MSE of ridge regression or, with many rows, the residual variance."""
    row_count, column_count = rows.shape
    y_variance = float(rows.weights @ rows.y_centered**2) / rows.total_weight
    if y_variance == 0:
        return 1.0
    if row_count < 2 or column_count == 0:
        return y_variance
    if row_count >= max(_MIN_LEAST_SQUARES_ROWS, _MIN_LEAST_SQUARES_ROWS_PER_COLUMN * column_count):
        noise_variance = _compute_residual_variance(rows, y_variance)
    else:
        noise_variance = _minimize_leave_one_out_error(rows)
    return max(noise_variance, _MIN_NOISE_FRACTION * y_variance)


def _compute_residual_variance(rows: TrainingRows, y_variance: float) -> float:
    """Return the residual variance of least squares, from the Gram matrix and so without a pass over the rows.

    The smallest ridge penalty is added, so that the columns may be linearly dependent.
    """
    row_count, column_count = rows.shape
    ridge_penalty = _RIDGE_PENALTIES[0] * rows.total_weight
    cross_products = rows.null_scores[0]
    cholesky_factor = cho_factor(rows.gram + ridge_penalty * np.eye(column_count), check_finite=False)
    slopes = cho_solve(cholesky_factor, cross_products, check_finite=False)
    explained_variance = slopes @ (cross_products + ridge_penalty * slopes) / rows.total_weight
    return float(y_variance - explained_variance) * row_count / (row_count - column_count - rows.intercept_count)


def _minimize_leave_one_out_error(rows: TrainingRows) -> float:
    """Return the lowest leave-one-out MSE over a grid of ridge penalties. A row is left out with all of its weight.

    The MSE is Σᵢ wᵢ (rᵢ / (1 − hᵢ))² / Σᵢ wᵢ, for weights w, residuals r and leverages h. On the principal components
    every ridge fit is diagonal, so one eigendecomposition gives r and h for all penalties.
    """
    row_count, column_count = rows.shape
    weights = rows.weights
    y = rows.y_centered
    is_wide = column_count > row_count
    eigenvalues, eigenvectors = np.linalg.eigh(rows.row_gram if is_wide else rows.gram)
    eigenvalues = np.maximum(eigenvalues, 0)[:, None]
    # `inverse_eigenvalues` and `coefficients` have shape (n_components, n_penalties).
    inverse_eigenvalues = 1 / (eigenvalues + _RIDGE_PENALTIES * rows.total_weight * max(1, column_count / row_count))
    if is_wide:
        components = eigenvectors * np.sqrt(eigenvalues.T / weights[:, None])
        cross_products = (weights * y) @ components
    else:
        cross_products = rows.null_scores[0] @ eigenvectors
    coefficients = cross_products[:, None] * inverse_eigenvalues

    squared_errors = np.zeros(len(_RIDGE_PENALTIES))
    intercept_leverage = rows.intercept_count / rows.total_weight
    for start in range(0, row_count, _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        chunk_components = components[chunk] if is_wide else rows.Z[chunk] @ eigenvectors
        residuals = coefficients.T @ chunk_components.T
        residuals -= y[chunk]
        # These become (1 − hᵢ) / wᵢ. The operations are in place to avoid temporary arrays.
        divisors = inverse_eigenvalues.T @ np.square(chunk_components, out=chunk_components).T
        np.subtract(1 / weights[chunk] - intercept_leverage, divisors, out=divisors)
        residuals /= divisors
        squared_errors += np.square(residuals, out=residuals) @ (1 / weights[chunk])
    return float(np.nanmin(squared_errors)) / rows.total_weight


def estimate_shrinkage(gram: np.ndarray, column_count: int, total_weight: float, fourth_moment: float) -> float:
    """Estimate Ledoit and Wolf's δ, the weight of the identity in Σ = (1 − δ)R + δI.

    It is the sampling variance of the correlation matrix R, summed over its entries, divided by ‖R − I‖².

    Parameters
    ----------
    gram : ndarray of shape (n_columns, n_columns) or (n_rows, n_rows)
        The weighted Gram matrix of the standardised columns, or that of the rows. Their norms are equal.
    column_count : int
        The number of columns.
    total_weight : float
        The sum of the rows' weights.
    fourth_moment : float
        The result of `compute_fourth_moment` for those columns.

    Returns
    -------
    float
        δ, from 0.001 to 1.
    """
    squared_norm = np.vdot(gram, gram) / total_weight**2
    off_diagonal_squared_norm = squared_norm - column_count
    sampling_variance = (fourth_moment / total_weight - squared_norm) / total_weight
    if column_count < 2 or sampling_variance >= off_diagonal_squared_norm:
        return 1.0
    return max(float(sampling_variance / off_diagonal_squared_norm), _MIN_SHRINKAGE)
