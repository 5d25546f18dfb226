"""Replace the weighted rows by their coordinates on orthonormal axes that span all the features.

The *leading* axes are the columns of one variance component, which must be orthogonal, so that its covariance is
diagonal. The *trailing* axes span what remains of the other features. Under a normal likelihood the coordinates are
sufficient, so the cost of a move does not grow with the number of rows.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from designpriors.copula.structured.state import RowAxes

_RANK_TOLERANCE = 1e-10  # As a fraction of the total weight, which is the squared norm of a standardised feature.
_CHUNK_ROWS = 4096


class CompressedRows(NamedTuple):
    """The result of `compress_rows`."""

    axes: RowAxes
    leading_norms: np.ndarray
    """The weighted norms of the diagonal component's columns, of shape (n_leading,)."""
    coordinates: np.ndarray
    """Of the other features, of shape (n_coordinates, n_features)."""


def compress_rows(precisions: np.ndarray, diagonal_features: Any, features: np.ndarray) -> CompressedRows:
    """Compute the axes, and the coordinates of the features on them.

    Parameters
    ----------
    precisions : ndarray of shape (n_rows,)
        The positive weight of each row in the normal likelihood.
    diagonal_features : ndarray or csr_array of shape (n_rows, n_leading)
        Columns that are orthogonal under `precisions`. A sparse array must have one entry in each row. A dense one is
        overwritten, to save memory.
    features : ndarray of shape (n_rows, n_features)
        All other columns, each with a mean square of at most about 1. It is overwritten too.

    Returns
    -------
    CompressedRows
        The axes and the coordinates.
    """
    root_precisions = np.sqrt(precisions)
    leading, leading_norms = _normalize_columns(diagonal_features, root_precisions)
    features *= root_precisions[:, None]
    leading_coordinates = leading.T @ features
    for chunk in _split_rows(len(features)):
        features[chunk] -= leading[chunk] @ leading_coordinates
    trailing, trailing_coordinates = _orthonormalize(features, _RANK_TOLERANCE * precisions.sum())

    if sparse.issparse(leading):
        dense = trailing.astype(np.float32, order="C")
        axes = RowAxes(
            precisions, len(leading_norms), leading.indices.astype(np.intp), leading.data / root_precisions, dense
        )
    else:
        dense = np.ascontiguousarray(np.concatenate([leading, trailing], axis=1, dtype=np.float32))
        axes = RowAxes(precisions, 0, np.empty(0, np.intp), np.empty(0), dense)
    dense /= root_precisions[:, None]
    return CompressedRows(axes, leading_norms, np.vstack([leading_coordinates, trailing_coordinates]))


def _orthonormalize(features: np.ndarray, min_eigenvalue: float) -> tuple[np.ndarray, np.ndarray]:
    """Return an orthonormal basis of the columns of `features`, which it may overwrite, and their coordinates."""
    row_count, feature_count = features.shape
    is_wide = feature_count > row_count
    eigenvalues, eigenvectors = np.linalg.eigh(features @ features.T if is_wide else features.T @ features)
    is_positive = eigenvalues > min_eigenvalue
    eigenvectors = eigenvectors[:, is_positive]
    if is_wide:
        return eigenvectors, eigenvectors.T @ features
    singular_values = np.sqrt(eigenvalues[is_positive])
    basis = features[:, : len(singular_values)]
    for chunk in _split_rows(row_count):
        basis[chunk] = features[chunk] @ (eigenvectors / singular_values)
    return basis, (eigenvectors * singular_values).T


def _normalize_columns(columns: Any, root_precisions: np.ndarray) -> tuple[Any, np.ndarray]:
    """Return the weighted `columns` with unit norms, and the norms that they had."""
    if sparse.issparse(columns):
        weighted = sparse.diags_array(root_precisions) @ columns
        norms = np.sqrt(weighted.power(2).sum(axis=0))
        return sparse.csr_array(weighted @ sparse.diags_array(1 / norms)), norms
    columns *= root_precisions[:, None]
    norms = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    columns /= norms
    return columns, norms


def _split_rows(row_count: int) -> list[slice]:
    return [slice(start, start + _CHUNK_ROWS) for start in range(0, row_count, _CHUNK_ROWS)]
