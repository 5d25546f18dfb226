"""Matrix–vector products for the compiled moves. They take float32 or float64 matrices, and sum in float64."""

import numpy as np

from designpriors._utils.jit import jit_inline, jit_kernel, jit_no_refcount
from designpriors.copula.structured.state import RowAxes


@jit_inline
def compute_dot_product(left: np.ndarray, right: np.ndarray) -> float:
    """Return Σ leftₖ·rightₖ over the length of `left`."""
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@jit_no_refcount
def add_product(matrix: np.ndarray, vector: np.ndarray, scale: float, out: np.ndarray) -> None:
    """Add scale·matrix·vector to `out`."""
    for i in range(len(matrix)):
        out[i] += scale * compute_dot_product(matrix[i], vector)


@jit_no_refcount
def add_transposed_product(matrix: np.ndarray, vector: np.ndarray, scale: float, out: np.ndarray) -> None:
    """Add scale·matrixᵀ·vector to `out`, skipping the zeros of `vector`."""
    for i in range(len(matrix)):
        multiplier = scale * vector[i]
        if multiplier != 0.0:
            row = matrix[i]
            for k in range(len(row)):
                out[k] += multiplier * row[k]


@jit_kernel
def expand_to_rows(axes: RowAxes, coordinates: np.ndarray) -> np.ndarray:
    """Return the vector (n_rows,) that has the given `coordinates`."""
    rows = np.zeros(len(axes.precisions))
    add_product(axes.dense, coordinates[axes.sparse_axis_count :], 1.0, rows)
    for i in range(len(axes.sparse_indices)):
        rows[i] += axes.sparse_values[i] * coordinates[axes.sparse_indices[i]]
    return rows


@jit_kernel
def project_on_axes(axes: RowAxes, rows: np.ndarray) -> np.ndarray:
    """Apply the transpose of `expand_to_rows`. The coordinates of a vector v are those of `rows` = precisions·v."""
    coordinates = np.zeros(axes.sparse_axis_count + axes.dense.shape[1])
    add_transposed_product(axes.dense, rows, 1.0, coordinates[axes.sparse_axis_count :])
    for i in range(len(axes.sparse_indices)):
        coordinates[axes.sparse_indices[i]] += axes.sparse_values[i] * rows[i]
    return coordinates
