"""Symmetric matrices over the features, stored densely for tall data and in low-rank form for wide data.

All blocks of coefficients share one matrix. A function that takes a `block` reads and writes only that block of its
vectors of shape (n_coefs,), and ignores indices in other blocks. The products exploit sparse vectors, and call BLAS on
the entire matrix where that is faster.
"""

from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_inline, jit_no_refcount
from designpriors.copula.solver.blas import LOWER, NO_TRANSPOSE, TRANSPOSE, dgemv, dsymv

# From this size a matrix exceeds the CPU cache, so it is faster to read only one triangle of a symmetric one.
_MIN_CELLS_FOR_SYMMETRIC_PRODUCT = 10_000
_MIN_CELLS_FOR_SPARSE_PRODUCT = 4096


class SymmetricOperator(NamedTuple):
    """Either `matrix` itself, or shift·I + matrix·diag(weights)·matrixᵀ.

    Attributes
    ----------
    matrix : ndarray of shape (n_features, n_features) or (n_features, rank)
        In both forms each feature has one row.
    weights : ndarray of shape (rank,)
        Empty in the dense form. The Hessian of a loss has separate weights for each block, so n_blocks·rank in total.
    scratch : ndarray with the shape of `weights`
        Holds matrixᵀ·vector during a product.
    shift : float
        Zero in the dense form.
    is_low_rank : bool
        Whether the second form applies.
    """

    matrix: np.ndarray
    weights: np.ndarray
    scratch: np.ndarray
    shift: float
    is_low_rank: bool


def make_dense_operator(matrix: np.ndarray) -> SymmetricOperator:
    """Wrap a symmetric `matrix` (n_features, n_features)."""
    return SymmetricOperator(
        np.ascontiguousarray(matrix), weights=np.empty(0), scratch=np.empty(0), shift=0.0, is_low_rank=False
    )


def make_low_rank_operator(matrix: np.ndarray, weights: np.ndarray, shift: float = 0.0) -> SymmetricOperator:
    """Represent shift·I + matrix·diag(weights)·matrixᵀ, for a `matrix` of shape (n_features, rank)."""
    return SymmetricOperator(
        np.ascontiguousarray(matrix), weights, scratch=np.empty(len(weights)), shift=float(shift), is_low_rank=True
    )


@jit_inline
def count_blocks(operator: SymmetricOperator, vector: np.ndarray) -> int:
    """Return the number of blocks in `vector` (n_coefs,)."""
    return len(vector) // len(operator.matrix)


@jit_inline
def find_block_slice(indices: np.ndarray, block: int, feature_count: int) -> slice:
    """Return the slice of the ascending coefficient `indices` that belongs to `block`."""
    return slice(_count_below(indices, block * feature_count), _count_below(indices, (block + 1) * feature_count))


@jit_inline
def _count_below(indices: np.ndarray, bound: int) -> int:
    """Count the ascending `indices` that are less than `bound`. With a single block, no bisection is needed."""
    if bound == 0 or len(indices) == 0:
        return 0
    low = 0
    high = len(indices)
    if np.intp(indices[high - 1]) < bound:
        return high
    while low < high:
        middle = (low + high) // 2
        if np.intp(indices[middle]) < bound:
            low = middle + 1
        else:
            high = middle
    return low


@jit_inline
def multiply_operator(
    operator: SymmetricOperator,
    block: int,
    support: np.ndarray,
    vector: np.ndarray,
    indices: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set out = operator·vector in one block.

    Parameters
    ----------
    operator : SymmetricOperator
        The matrix.
    block : int
        The index of the block.
    support : ndarray of int
        The indices outside which `vector` is zero.
    vector : ndarray of shape (n_coefs,)
        The operand.
    indices : ndarray of int
        The entries of `out` to compute. Others in the block may be overwritten.
    out : ndarray of shape (n_coefs,)
        Receives the product.
    """
    scratch = operator.scratch
    feature_count = len(operator.matrix)
    combine_rows(operator, block, support, vector, scratch if operator.is_low_rank else out[block * feature_count :])
    if operator.is_low_rank:
        for i in range(len(scratch)):
            scratch[i] *= operator.weights[i]
        multiply_rows(operator.matrix, block, indices, scratch, out)
        for j in indices[find_block_slice(indices, block, feature_count)]:
            out[j] += operator.shift * vector[j]


@jit_no_refcount
def combine_rows(
    operator: SymmetricOperator, block: int, support: np.ndarray, vector: np.ndarray, out: np.ndarray
) -> None:
    """Set out = matrixᵀ·v, where v is one block of `vector` (n_coefs,), which is zero outside `support`.

    The result fills the first `matrix.shape[1]` entries of `out`.
    """
    matrix = operator.matrix
    height, width = matrix.shape
    start = block * height
    block_support = support[find_block_slice(support, block, height)]
    nonzero_count = 0
    for j in block_support:
        if vector[j] != 0.0:
            nonzero_count += 1
    # BLAS needs only half of a symmetric matrix, so it is faster from half as many non-zeros.
    if _should_use_blas(matrix, nonzero_count if operator.is_low_rank else 2 * nonzero_count):
        if operator.is_low_rank or matrix.size < _MIN_CELLS_FOR_SYMMETRIC_PRODUCT:
            dgemv(NO_TRANSPOSE, width, height, 1.0, matrix, width, vector[start:], 1, 0.0, out, 1)
        else:
            dsymv(LOWER, width, 1.0, matrix, width, vector[start:], 1, 0.0, out, 1)
        return

    for i in range(width):
        out[i] = 0.0
    # Add four rows per pass, because starting a short loop costs more than running it. j0 is the latest index.
    j0 = start
    j1 = start
    j2 = start
    pending_count = 0
    for j in block_support:
        if vector[j] == 0.0:
            continue
        j3 = j2
        j2 = j1
        j1 = j0
        j0 = int(np.intp(j))
        pending_count += 1
        nonzero_count -= 1
        if pending_count == 4 or nonzero_count == 0:
            weight0 = vector[j0]
            weight1 = vector[j1] if pending_count > 1 else 0.0
            weight2 = vector[j2] if pending_count > 2 else 0.0
            weight3 = vector[j3] if pending_count > 3 else 0.0
            row0 = matrix[j0 - start]
            row1 = matrix[j1 - start]
            row2 = matrix[j2 - start]
            row3 = matrix[j3 - start]
            for i in range(width):
                out[i] += weight0 * row0[i] + weight1 * row1[i] + weight2 * row2[i] + weight3 * row3[i]
            pending_count = 0


@jit_no_refcount
def multiply_rows(matrix: np.ndarray, block: int, indices: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set one block of `out` (n_coefs,) to matrix·vector at `indices`. Its other entries may be overwritten."""
    height, width = matrix.shape
    start = block * height
    block_indices = indices[find_block_slice(indices, block, height)]
    if _should_use_blas(matrix, len(block_indices)):
        dgemv(TRANSPOSE, width, height, 1.0, matrix, width, vector, 1, 0.0, out[start:], 1)
        return

    # Four rows per pass, as in `combine_rows`. An incomplete pass repeats the last row.
    last = len(block_indices) - 1
    for k in range(0, len(block_indices), 4):
        j0 = np.intp(block_indices[k])
        j1 = np.intp(block_indices[min(k + 1, last)])
        j2 = np.intp(block_indices[min(k + 2, last)])
        j3 = np.intp(block_indices[min(k + 3, last)])
        row0 = matrix[j0 - start]
        row1 = matrix[j1 - start]
        row2 = matrix[j2 - start]
        row3 = matrix[j3 - start]
        sum0 = 0.0
        sum1 = 0.0
        sum2 = 0.0
        sum3 = 0.0
        for i in range(width):
            sum0 += row0[i] * vector[i]
            sum1 += row1[i] * vector[i]
            sum2 += row2[i] * vector[i]
            sum3 += row3[i] * vector[i]
        out[j0] = sum0
        out[j1] = sum1
        out[j2] = sum2
        out[j3] = sum3


@jit_inline
def _should_use_blas(matrix: np.ndarray, row_count: int) -> bool:
    """Return whether BLAS on all rows is faster than a loop over `row_count`: above two thirds, or if few cells."""
    return matrix.shape[1] > 0 and (matrix.size < _MIN_CELLS_FOR_SPARSE_PRODUCT or 3 * row_count > 2 * len(matrix))
