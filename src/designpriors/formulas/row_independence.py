"""Test that an expression's value in a row does not depend on the other rows or on their order.

Arbitrary Python cannot be analysed for this, so the test is empirical. It evaluates the expression on the rows in
reverse order, which detects a lag or a cumulative sum, and on single rows, which detects a rank or a cap.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from designpriors.formulas.columns import unwrap_values

_EVENLY_SPACED_ROW_COUNT = 5
# A matrix product can round differently for one row than for many.
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-13


def convert_to_array(result: Any) -> np.ndarray:
    """Convert an expression's result to an array. A dict of columns, as a spline gives, becomes (n_rows, n_columns)."""
    result = unwrap_values(result)
    if isinstance(result, dict) and all(np.ndim(column) == 1 for column in result.values()):
        return np.array(list(result.values())).T
    return pd.Series(result).to_numpy() if isinstance(result, list) else np.asarray(result)


def is_row_independent(
    evaluate_rows: Callable[[np.ndarray], Any], expected: np.ndarray, input_columns: Iterable[pd.Series]
) -> bool:
    """Return whether an expression gives the same values on subsets of the rows as on all rows.

    Parameters
    ----------
    evaluate_rows : callable
        Evaluates the expression on the rows with the given indices.
    expected : ndarray of shape (n_rows, ...)
        Its values on all rows.
    input_columns : iterable of Series of shape (n_rows,)
        The columns that it reads.
    """
    reversed_rows = np.arange(len(expected))[::-1]
    single_rows = [np.array([row]) for row in _choose_single_rows(expected, input_columns)]
    for rows in [reversed_rows, *single_rows]:
        try:
            actual = convert_to_array(evaluate_rows(rows))
        except Exception:  # The expression needs several rows, as a difference does.
            return False
        if not _are_equal(actual, expected[rows]):
            return False
    return True


def _choose_single_rows(result: np.ndarray, input_columns: Iterable[pd.Series]) -> set[int]:
    """Return evenly spaced row indices, and those at which the result or an input is extreme, where a cap applies."""
    row_count = len(result)
    rows = set(np.linspace(0, row_count - 1, _EVENLY_SPACED_ROW_COUNT).astype(int))
    first_result_column = result.reshape(row_count, -1)[:, 0]
    for values in [first_result_column, *(column.to_numpy() for column in input_columns)]:
        sort_keys = values if values.dtype.kind in "biuf" else pd.Series(map(str, values)).factorize()[0]
        rows |= {sort_keys.argmin(), sort_keys.argmax()}
    return rows


def _are_equal(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Compare arrays of any dtype. Floats may differ by rounding, and missing values are equal."""
    if actual.shape != expected.shape:
        return False
    if actual.dtype.kind == expected.dtype.kind == "f":
        return np.allclose(actual, expected, rtol=_RELATIVE_TOLERANCE, atol=_ABSOLUTE_TOLERANCE, equal_nan=True)
    return pd.Series(actual.ravel(), dtype=object).equals(pd.Series(expected.ravel(), dtype=object))
