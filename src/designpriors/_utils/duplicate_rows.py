"""Find duplicate rows, which the fits pool into one row with their total weight."""

import numpy as np


def find_first_duplicates(X: np.ndarray, extra_column: np.ndarray) -> np.ndarray:
    """Return, for each row, the index of the first row that equals it in X and in `extra_column` (n_rows,)."""
    if any(len(np.unique(column)) == len(X) for column in (extra_column, *X.T[:2])):
        return np.arange(len(X))
    rows = np.empty((len(X), X.shape[1] + 1))
    rows[:, 0] = extra_column
    rows[:, 1:] = X
    rows += 0.0  # −0 becomes 0, so that equal numbers have equal bytes.
    row_bytes = rows.view(f"V{rows.strides[0]}").ravel()
    _, first_indices, inverse = np.unique(row_bytes, return_index=True, return_inverse=True)
    return first_indices[inverse]
