"""Symmetric d × d matrices stored as their lower triangles, which have n_pairs = d (d + 1) / 2 entries.

The Fisher information Σ wᵢ bᵢ bᵢᵀ is linear in the weights. Once each row's bᵢ bᵢᵀ is packed, the information matrices
of a whole batch of points are therefore one matrix product.
"""

from functools import cache

import numpy as np


def count_pairs(size: int) -> int:
    """Return the number of entries in the lower triangle of a matrix with `size` rows."""
    return size * (size + 1) // 2


@cache
def get_pair_indices(size: int) -> tuple[np.ndarray, ...]:
    """Return the row indices and the column indices of the packed entries, each of shape (n_pairs,)."""
    return np.nonzero(np.tri(size))


@cache
def get_unpacking_indices(size: int) -> np.ndarray:
    """Return the indices (size, size) with which `packed[..., indices]` is the full symmetric matrix."""
    row_indices, column_indices = get_pair_indices(size)
    indices = np.empty((size, size), dtype=int)
    indices[row_indices, column_indices] = np.arange(len(row_indices))
    indices[column_indices, row_indices] = np.arange(len(row_indices))
    return indices


def count_occurrences(size: int) -> np.ndarray:
    """Return how often each packed entry occurs in the full matrix: 1.0 on the diagonal and 2.0 elsewhere."""
    row_indices, column_indices = get_pair_indices(size)
    return np.where(row_indices == column_indices, 1.0, 2.0)


def pack_outer_products(vectors: np.ndarray) -> np.ndarray:
    """Return the packed v vᵀ for each column v of `vectors` (d, n_vectors), with shape (n_pairs, n_vectors)."""
    row_indices, column_indices = get_pair_indices(len(vectors))
    products = vectors[row_indices]
    products *= vectors[column_indices]
    return products
