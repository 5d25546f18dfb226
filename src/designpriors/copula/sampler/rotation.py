"""Compute the principal axes of the training rows, and the response's coordinates along them."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from designpriors.prediction.principal_axes import PrincipalAxes
lazy from designpriors.copula.fitting.training import TrainingRows

# A few extreme rows determine a slope poorly. With its SD as the unit, a column that is nearly constant elsewhere
# could fit their noise, and would give extreme predictions for the next such row.
_MAX_SCALED_VALUE = 3.0
_RANK_TOLERANCE = 1e-10  # As a fraction of the largest eigenvalue.

Basis = PrincipalAxes  # Pickles of release 0.1.0 name the class by this path.


class RotatedData(NamedTuple):
    """The training data in the coordinates of the sampler."""

    axes: PrincipalAxes
    response: np.ndarray
    """The centred response's coordinates over √n, of shape (n_axes,)."""
    row_axes: np.ndarray | None
    """The orthonormal axes, of shape (n_distinct_rows, n_axes). Each row is scaled by the root of its weight."""


def rotate_to_principal_axes(
    rows: TrainingRows, is_penalized: np.ndarray, *, return_row_axes: bool, bound_values: bool
) -> RotatedData:
    """Residualise the penalised features on the unpenalised ones, scale them, and decompose the result.

    Parameters
    ----------
    rows : TrainingRows
        The standardised training rows.
    is_penalized : ndarray of shape (n_features,)
        Whether each column of X is under the prior.
    return_row_axes : bool
        Whether to compute the axes as vectors over the rows.
    bound_values : bool
        Whether to scale a column down until none of its values exceeds _MAX_SCALED_VALUE.

    Returns
    -------
    RotatedData
        The axes and the response along them.
    """
    root_weights = np.sqrt(rows.weights / rows.total_weight)[:, None]
    is_penalized_column = is_penalized[rows.columns]

    intercept_column = np.full_like(root_weights, rows.is_centered)
    unpenalized = np.hstack([intercept_column, rows.Z[:, ~is_penalized_column]]) * root_weights
    eigenvalues, eigenvectors = _decompose_gram_matrix(unpenalized.T @ unpenalized)
    unpenalized_transform = eigenvectors / np.sqrt(eigenvalues)
    unpenalized_axes = unpenalized @ unpenalized_transform
    unpenalized_transform[1:] /= rows.scales[~is_penalized_column, None]

    Z = rows.Z[:, is_penalized_column] * root_weights
    projections = unpenalized_axes.T @ Z
    Z -= unpenalized_axes @ projections
    residual_scales = np.sqrt(np.einsum("ij,ij->j", Z, Z))
    is_identified = residual_scales > sqrt(_RANK_TOLERANCE)
    if bound_values:
        residual_scales = np.maximum(residual_scales, (np.abs(Z) / root_weights).max(axis=0) / _MAX_SCALED_VALUE)
    Z = (Z if is_identified.all() else Z[:, is_identified]) / residual_scales[is_identified]

    y = rows.y_centered * root_weights[:, 0]
    if Z.shape[1] > len(Z):
        eigenvalues, principal_axes = _decompose_gram_matrix(Z @ Z.T)
        loadings = Z.T @ principal_axes
        response = y @ principal_axes
    else:
        eigenvalues, eigenvectors = _decompose_gram_matrix(Z.T @ Z)
        loadings = eigenvectors * np.sqrt(eigenvalues)
        response = (y @ Z) @ eigenvectors / np.sqrt(eigenvalues)
        principal_axes = Z @ (loadings / eigenvalues) if return_row_axes else np.empty((len(Z), 0))

    means = np.zeros(len(is_penalized))
    means[rows.columns] = rows.means
    column_sds = rows.scales[is_penalized_column][is_identified]
    unpenalized_axis_count = unpenalized_axes.shape[1]
    axes = PrincipalAxes(
        feature_count=len(is_penalized),
        penalized_columns=rows.columns[is_penalized_column][is_identified],
        unpenalized_columns=rows.columns[~is_penalized_column],
        means=means,
        unpenalized_transform=unpenalized_transform,
        unpenalized_projections=projections[:, is_identified] * column_sds,
        scales=residual_scales[is_identified] * column_sds,
        loadings=np.ascontiguousarray(np.pad(loadings, ((0, 0), (unpenalized_axis_count, 0)))),
        eigenvalues=np.pad(eigenvalues, (unpenalized_axis_count, 0)),
    )
    row_axes = np.hstack([unpenalized_axes, principal_axes]) if return_row_axes else None
    return RotatedData(axes, np.append(y @ unpenalized_axes, response), row_axes)


def _decompose_gram_matrix(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numerically positive eigenvalues in ascending order, and their eigenvectors as columns."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_positive = eigenvalues > _RANK_TOLERANCE * eigenvalues.max(initial=0)
    return eigenvalues[is_positive], eigenvectors[:, is_positive]
