"""Convert a table's columns to a few dtypes, and reject columns that a model would misinterpret.

A *normalised* column has no missing values. Its dtype is float64, int64, bool, categorical, or object for text and for
integers that float64 cannot represent exactly.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
lazy import pyarrow as pa

from designpriors._utils.floats import convert_to_float64
from designpriors.errors import InputError
from designpriors.formulas.names import quote_column_name

MAX_EXACT_INTEGER = 2**53
"""float64 represents every integer up to this exactly."""

_NORMALIZED_NUMERIC_DTYPES = (np.dtype(float), np.dtype(np.int64), np.dtype(bool))
_DIGIT = re.compile(r"\d")
_NUMBER = r"[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?"
_FORMATTED_NUMBER = re.compile(rf"[-<>=≤≥~(\s]*[$€£¥]?\s*{_NUMBER}[-%$€£¥)*\s]*")  # Such as "<0.5", "$3" or "7%".
_NUMBER_WITH_UNIT = re.compile(rf"{_NUMBER}\s*(?P<unit>[^\d\s]{{1,8}})")
_DATE_OR_TIME = re.compile(r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}:\d\d)([T\s:].*)?")


class DatesError(InputError):
    """A column holds dates or times, which must be converted to numbers before a model can use them."""


class RowsError(InputError):
    """Some rows cannot be encoded, although the others can.

    Attributes
    ----------
    reasons : Series of str
        A short reason for each such row, indexed by the row's label.
    """

    def __init__(self, message: str, reasons: pd.Series | None = None) -> None:
        super().__init__(message)
        self.reasons = reasons


def make_evaluation_error(term: str, reason: object) -> InputError:
    """Return the error for a term whose computation failed with `reason`."""
    return InputError(f"The term {term!r} cannot be computed on this data. {reason}")


def convert_to_frame(data: Any) -> pd.DataFrame:
    """Convert a pandas, Polars or Arrow table, a dict of columns or a record array to a DataFrame with str names."""
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas") and hasattr(data, "columns"):
        data = _convert_arrow_table(data)
    if not isinstance(data, pd.DataFrame | dict | np.recarray):
        raise InputError(
            f"The data must be a pandas or Polars DataFrame or a dict of columns, not {type(data).__name__}."
        )
    try:
        table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"The data is not a table: {error}.") from None
    if all(type(name) is str for name in table.columns.tolist()):
        return table
    return table.rename(columns=str)


def _convert_arrow_table(data: Any) -> pd.DataFrame:
    """Convert a Polars or Arrow table. Arrow has no 128-bit integers, so those columns become Python objects."""
    schema = getattr(data, "schema", None)
    int128_names = []
    if isinstance(schema, Mapping):
        int128_names = [name for name, dtype in schema.items() if "Int128" in str(dtype)]
    if int128_names:
        table = data.drop(int128_names).to_pandas(types_mapper=get_nullable_dtype)
        int128_columns = {name: pd.Series(data[name].to_list(), dtype=object) for name in int128_names}
        table = table.assign(**int128_columns)[data.columns]
    else:
        table = data.to_pandas(types_mapper=get_nullable_dtype)
    return sort_unordered_categories(table)


def get_nullable_dtype(arrow_type: Any) -> Any:
    """Map Arrow's 64-bit integers to pandas's nullable dtypes, since floats would merge distinct large integers."""
    return {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get(arrow_type)


def sort_unordered_categories(table: pd.DataFrame) -> pd.DataFrame:
    """Sort the categories of unordered columns in place. Polars and Arrow list them in order of appearance."""
    for index, dtype in enumerate(table.dtypes):
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
            table.isetitem(index, table.iloc[:, index].cat.reorder_categories(dtype.categories.sort_values()))
    return table


def select_columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return the named columns. Raise InputError if the table has one of the names more than once."""
    selected = table[list(dict.fromkeys(names))]
    if selected.columns.has_duplicates:
        duplicate_name = selected.columns[selected.columns.duplicated()][0]
        raise InputError(f"More than one column is called {duplicate_name!r}. Rename or remove all but one.")
    return selected


def normalize_column(column: pd.Series) -> pd.Series:
    """Convert a column without missing values to a normalised dtype. Raise DatesError for dates or times."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _normalize_categories(column)
    if dtype in _NORMALIZED_NUMERIC_DTYPES:
        return column
    if is_narrow_float(dtype):
        values = convert_to_float64(column.to_numpy(f"f{dtype.itemsize}"))
        return pd.Series(values, index=column.index, name=column.name)
    if isinstance(dtype, pd.StringDtype):
        values = np.asarray(column.values, object)
        return pd.Series(values, index=column.index, dtype=object, name=column.name, copy=False)
    inferred_type = types.infer_dtype(column)
    if inferred_type == "boolean":
        return column.astype(bool)
    if inferred_type in ("integer", "floating", "mixed-integer-float", "decimal"):
        return _normalize_numbers(column, inferred_type)
    if inferred_type.startswith(("date", "time", "period")):
        raise _make_dates_error(column)
    return column.astype(str).astype(object)


def _normalize_categories(column: pd.Series) -> pd.Series:
    """Return a categorical column whose categories are numbers, booleans or text."""
    categories = column.dtype.categories
    if is_narrow_float(categories.dtype):
        return column.cat.rename_categories(normalize_column(categories.to_series()).to_numpy())
    if categories.dtype.kind in "biuf" or categories.inferred_type == "string":
        return column
    return column.cat.rename_categories(str)  # Such as the intervals of pandas.cut.


def _normalize_numbers(column: pd.Series, inferred_type: str) -> pd.Series:
    """Convert numbers to int64 or float64, or to Python integers if some are too large to be exact as floats."""
    floats = column.astype(float)
    if inferred_type != "floating" and MAX_EXACT_INTEGER <= floats.abs().max() < np.inf and (floats % 1 == 0).all():
        return pd.Series([int(value) for value in column], index=column.index, dtype=object, name=column.name)
    return column.astype(np.int64) if inferred_type == "integer" else floats


def is_narrow_float(dtype: Any) -> bool:
    """Return whether `dtype` holds floats of fewer than 64 bits."""
    return dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8


def is_text(column: pd.Series) -> bool:
    """Return whether a normalised column holds text or categories, and not numbers or booleans."""
    dtype = column.dtype
    return not (dtype.kind in "biuf" or types.is_numeric_dtype(dtype) or types.infer_dtype(column) == "integer")


def convert_integers_to_float(column: pd.Series) -> pd.Series:
    """Convert an integer column to floats, so that its powers and products cannot overflow. Others are unchanged."""
    return column.astype(float) if types.infer_dtype(column) == "integer" else column


def unwrap_values(values: Any) -> Any:
    """Remove the proxy in which formulaic wraps the result of a transform, if `values` has one."""
    return getattr(values, "__wrapped__", values)


def convert_to_finite_floats(column: pd.Series, subject: str) -> np.ndarray:
    """Return a normalised column as finite floats of shape (n_rows,).

    Text raises InputError, and a non-finite value raises RowsError. `subject` starts the message, as in "The offset".
    """
    if is_text(column):
        reject_mostly_numeric_text(column, may_be_factor=False)
        raise InputError(f"{subject} {column.name!r} must hold numbers, but {describe_cell(column, 0)}.")
    values = np.asarray(column.values, dtype=float)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        first_cell = describe_cell(column, int(is_finite.argmin()))
        raise RowsError(
            f"{subject} {column.name!r} must be finite, but {first_cell}. Correct or remove that row.",
            reasons=pd.Series(f"{column.name} is not a finite number", index=column.index[~is_finite]),
        )
    return values


def describe_cell(column: pd.Series, index: int) -> str:
    """Describe the value at the position `index` for a message. The row is named by its label: a file's line number."""
    value = column.iloc[index]
    return f"row {column.index[index]} has {repr(value) if isinstance(value, str) else value}"


def describe_unseen_level(name: object, level: object) -> str:
    """Return the entry of `RowsError.reasons` for a level that the factor `name` did not have in the training rows."""
    return f"{name} has the unseen level {level}"


def reject_mostly_numeric_text(column: pd.Series, *, may_be_factor: bool = True) -> None:
    """Raise InputError for text that is mostly numbers or dates, which would become a factor with a level for each.

    With `may_be_factor`, the message says how to declare that the column is a factor.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return
    level_indices, levels = pd.factorize(column.values)
    labels = [str(level).strip() for level in levels.tolist()]
    if not any(map(_DIGIT.search, labels)):
        return
    level_counts = np.bincount(level_indices[level_indices >= 0])

    def matches_majority(pattern: re.Pattern[str]) -> bool:
        """Return whether the pattern matches over half of the levels, or over half of the rows."""
        is_match = [pattern.fullmatch(label) is not None for label in labels]
        return 2 * sum(is_match) > len(labels) or 2 * int(level_counts[is_match].sum()) > len(column)

    if matches_majority(_DATE_OR_TIME):
        raise _make_dates_error(column)
    if _has_common_unit(labels) or matches_majority(_FORMATTED_NUMBER):
        raise _make_numeric_text_error(column, may_be_factor)


def _has_common_unit(labels: list[str]) -> bool:
    """Return whether there are over two labels, and all are numbers with the same unit, such as "5 mg"."""
    units = {match["unit"] if match else None for match in map(_NUMBER_WITH_UNIT.fullmatch, labels)}
    return len(labels) > 2 and len(units) == 1 and None not in units


def _make_numeric_text_error(column: pd.Series, may_be_factor: bool) -> InputError:
    """Return the error for a text column of numbers. It names the first value that cannot be parsed, if any."""
    unparsed_rows = np.flatnonzero(pd.to_numeric(column, errors="coerce").isna())
    message = f"The column {column.name!r} holds numbers, but "
    if unparsed_rows.size:
        message += f"{describe_cell(column, unparsed_rows[0])}. "
        message += "Make it a plain number or a missing value (a file's `missing`)."
    else:
        message += "they are stored as text. Convert them with pandas.to_numeric."
    if may_be_factor:
        message += f" If the column is a factor, write C({quote_column_name(str(column.name))})."
    return InputError(message)


def _make_dates_error(column: pd.Series) -> DatesError:
    """Return the error for a column of dates or times."""
    return DatesError(
        f"The column {column.name!r} holds dates or times ({describe_cell(column, 0)}). Convert them to numbers, or "
        f"exclude the column, as in 'y ~ . - {quote_column_name(str(column.name))}'."
    )
