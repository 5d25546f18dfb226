"""Elementary operations for compiled code that must not allocate."""

from math import exp

import numpy as np

from designpriors._utils.jit import jit_inline


@jit_inline
def expit(x: float) -> float:
    """Return 1/(1 + exp(−x))."""
    return 1.0 / (1.0 + exp(-x))


@jit_inline
def copy_values(source: np.ndarray, target: np.ndarray) -> None:
    """Copy the vector `source` to the start of `target`."""
    for i in range(len(source)):
        target[i] = source[i]


@jit_inline
def scale_values(values: np.ndarray, factor: float) -> None:
    """Multiply the vector `values` by `factor` in place."""
    for i in range(len(values)):
        values[i] *= factor


@jit_inline
def compute_sparse_signal(loadings: np.ndarray, coefficients: np.ndarray, out: np.ndarray) -> None:
    """Write Lᵀb to `out` (n_axes,), skipping the zeros of `coefficients` (p,)."""
    for k in range(len(out)):
        out[k] = 0.0
    for j in range(len(coefficients)):
        coefficient = coefficients[j]
        if coefficient != 0.0:
            for k in range(len(out)):
                out[k] += coefficient * loadings[j, k]
