"""Validate settings and arrays. A check raises InputError that names the parameter, or returns the converted value."""

from math import inf, prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
lazy from sklearn.utils import assert_all_finite, column_or_1d
lazy from sklearn.utils.multiclass import check_classification_targets

from designpriors.errors import InputError

MAX_DENSE_CELLS = 250_000_000  # 2 GB of float64, of which a fit makes a few copies.


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    """Check that the parameter `name` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_number(name: str, value: object, low: float, high: float = inf, *, above: bool = False) -> float:
    """Return `value` as a finite float from `low` (excluded if `above`) to `high`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else float("nan")
    if not (low <= number <= high and number < inf) or (above and number == low):
        lower_bound = f"above {low:g}" if above else f"of at least {low:g}"
        bounds = f"from {low:g} to {high:g}" if high < inf else lower_bound
        raise InputError(f"{name} must be a number {bounds}; got {value!r}.")
    return number


def check_level(level: object) -> float:
    """Return the probability `level` of an interval, which must lie strictly between 0 and 1."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"An interval's level must lie between 0 and 1, such as 0.95; got {level!r}.")
    return float(level)


def check_count(name: str, value: object, low: int = 1) -> int:
    """Return `value` as an integer of at least `low`."""
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < low:
        raise InputError(f"{name} must be a whole number of at least {low}; got {value!r}.")
    return int(value)


def check_array(name: str, values: Any, dimensions: int, columns: Any = None) -> np.ndarray:
    """Return finite, C-ordered float64 values, without a copy where they are already so.

    Errors name a column by its entry in `columns`, or by its label in a DataFrame.
    """
    check_numeric_columns(name, values)
    columns = getattr(values, "columns", columns)
    if issparse(values):
        check_sparse_size(name, values)
        values = values.toarray()
    try:
        array = np.asarray(values).astype(np.float64, order="C", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers, with none missing ({error}).") from None
    if array.ndim != dimensions or array.size == 0:
        raise InputError(f"{name} must be a non-empty {dimensions}-dimensional array; got shape {array.shape}.")
    # One product detects NaN, infinity and values whose squares overflow.
    if not np.isfinite(np.vdot(array, array)):
        index = np.unravel_index(np.abs(array).argmax(), array.shape)
        location = f"row {index[0]} (counting from 0)"
        if dimensions == 2:
            location += f", column {index[1]}" if columns is None else f", column {columns[index[1]]!r}"
        if np.isfinite(array[index]):
            raise InputError(f"{name} holds {array[index]:g} at {location}, too large to square. Rescale it.")
        raise InputError(f"{name} holds NaN or infinity at {location}. Drop or impute such values.")
    return array


def get_column_names(table: Any) -> tuple[str, ...] | None:
    """Return the names of a frame's columns. As in scikit-learn, labels that are not all text count as positions."""
    names = tuple(getattr(table, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def check_sparse_size(name: str, values: Any) -> None:
    """Check that `values`, if it is a sparse matrix, is small enough to be made dense."""
    if issparse(values) and (cell_count := prod(map(int, values.shape))) > MAX_DENSE_CELLS:
        raise InputError(
            f"{name} is a sparse matrix of {cell_count:,} cells. The fits work on dense arrays, so the limit is "
            f"{MAX_DENSE_CELLS:,} cells (2 GB). Select fewer rows or columns."
        )


def check_numeric_columns(name: str, table: Any) -> None:
    """Check that each column of `table`, if it is a pandas or Polars frame, converts to float."""
    if not hasattr(table, "columns") or not hasattr(table, "dtypes"):
        return
    for index, dtype in enumerate(table.dtypes):
        # pandas's types have a kind, and Polars's a method.
        if not (dtype.kind in "biuf" if hasattr(dtype, "kind") else dtype.is_numeric()):
            try:
                column = table.iloc[:, index] if hasattr(table, "iloc") else table[:, index].to_numpy()
                column.astype(float)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"Column {table.columns[index]!r} of {name} does not hold numbers ({error}). "
                    "Encode a factor as indicator columns, for instance with pandas.get_dummies."
                ) from None


def check_weights(name: str, values: ArrayLike | None, length: int, unit: str) -> np.ndarray:
    """Return one non-negative number for each row or feature (`unit`); ones by default."""
    if values is None:
        return np.ones(length)
    weights = check_array(name, np.full(length, values) if np.isscalar(values) else values, 1)
    if len(weights) != length:
        raise InputError(f"{name} has {len(weights)} values, but there are {length} {unit}.")
    if weights.min() < 0:
        raise InputError(f"{name} must not be negative; got {weights.min():g} at position {weights.argmin()}.")
    return weights


def check_sample_weight(values: ArrayLike | None, row_count: int) -> np.ndarray:
    """Return frequency weights (row_count,). If the positive ones average less than 1, they are scaled to average 1."""
    weights = check_weights("sample_weight", values, row_count, "rows")
    if not weights.any():
        raise InputError("sample_weight must not be zero in every row.")
    if weights.sum() >= np.count_nonzero(weights):
        return weights
    weights = weights / weights.max()  # so that equal weights become exactly 1
    return weights * (np.count_nonzero(weights) / weights.sum())


def check_offset(values: ArrayLike | None, row_count: int, predictor_count: int = 1) -> np.ndarray:
    """Return offsets of shape (predictor_count, row_count), from a value per row or a column per linear predictor."""
    if values is None:
        return np.zeros((predictor_count, row_count))
    shape = np.shape(values)
    if shape != (row_count, predictor_count) and (predictor_count > 1 or shape != (row_count,)):
        expected = f"one value for each of the {row_count} rows"
        if predictor_count > 1:
            expected += f" and each of the {predictor_count} classes"
        raise InputError(f"offset must have {expected}; got shape {shape}.")
    return np.ascontiguousarray(check_array("offset", values, len(shape)).reshape(row_count, predictor_count).T)


def encode_classes(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted labels, of which there must be at least two, and each row's index among them."""
    # On a small array of whole numbers, scikit-learn's checks would cost as much as a fit.
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biu"):
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, class_indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"A classifier needs at least two classes, and y has only one class: {classes}.")
    return classes, class_indices


def encode_two_classes(y: ArrayLike, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the two sorted labels, and 1.0 for each row with the second. Both must have some weight."""
    classes, class_indices = encode_classes(y)
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported, and y has {len(classes)} classes: {classes[:10]}.")
    events = class_indices.astype(float)
    if weights is not None and np.ptp(events[weights > 0]) == 0:
        raise InputError("The rows with positive weight hold only one class; a classifier needs two.")
    return classes, events


def check_correlation(values: ArrayLike, size: int | None = None) -> np.ndarray:
    """Return an exactly symmetric matrix of shape (size, size) with a unit diagonal, from one that nearly is."""
    matrix = check_array("correlation", values, 2)
    size = size or len(matrix)
    if matrix.shape != (size, size):
        raise InputError(f"correlation must be {size} × {size}, a row and a column per feature; got {matrix.shape}.")
    if not (np.allclose(matrix, matrix.T, rtol=0, atol=1e-6) and np.allclose(matrix.diagonal(), 1, rtol=0, atol=1e-6)):
        raise InputError("correlation must be symmetric with ones on its diagonal. Scale a covariance matrix first.")
    return (matrix + matrix.T) / 2


def get_central_levels(level: float) -> tuple[float, float]:
    """Check `level`, and return the probabilities below the two limits of a central interval."""
    level = check_level(level)
    return (1 - level) / 2, (1 + level) / 2
