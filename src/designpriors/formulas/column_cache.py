"""The columns that a formula reads, normalised on first use, with their missing values stored as masks."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from designpriors.formulas.columns import convert_to_finite_floats, normalize_column, select_columns

# Up to this many columns, extracting each from the table is faster than extracting all as one block.
_MAX_SEPARATELY_EXTRACTED_COLUMNS = 12
# The dtypes that can hold a missing value, for the kinds of NumPy dtype that cannot.
_NULLABLE_DTYPE_BY_KIND = {"b": "boolean", "i": float}


class CompleteRows(NamedTuple):
    """The rows on which an expression can be computed.

    Attributes
    ----------
    selector : ndarray of shape (n_rows,) or slice
        Selects those rows from an array of all rows.
    columns : mapping of str to Series
        The expression's inputs on those rows.
    """

    selector: np.ndarray | slice
    columns: Mapping[str, pd.Series]


class ColumnCache(dict[str, pd.Series]):
    """Maps the name of a column to its normalised non-missing values. Each entry is computed on first access.

    Attributes
    ----------
    names : list of str
        The columns in use.
    row_labels : Index of shape (n_rows,)
        The table's index.
    numeric_arrays : dict of str to ndarray of shape (n_rows,)
        The columns with a numeric NumPy dtype, as floats with NaN for missing values. Creating a Series costs more
        than copying its values, so a wide table is encoded from these.
    missing_masks : dict of str to ndarray of shape (n_rows,)
        True where a value is missing. A column without missing values has no entry.
    """

    def __init__(self, table: pd.DataFrame, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))
        self.row_labels = table.index
        self._table = table if table.columns.is_unique else select_columns(table, self.names)
        self.numeric_arrays = _extract_numeric_arrays(self._table, self.names)
        self.missing_masks: dict[str, np.ndarray] = {}
        for name in self.names:
            if name in self.numeric_arrays:
                is_missing = np.isnan(self.numeric_arrays[name])
            else:
                is_missing = pd.isna(self._table[name].array)
            if np.count_nonzero(is_missing):
                self.missing_masks[name] = is_missing

    def __missing__(self, name: str) -> pd.Series:
        column = self._table[name]
        if name in self.missing_masks:
            column = column[~self.missing_masks[name]]
        self[name] = normalize_column(column)
        return self[name]

    @property
    def row_count(self) -> int:
        """The number of rows, including those with missing values."""
        return len(self.row_labels)

    def read_offset(self, name: str | None) -> np.ndarray:
        """Return a copy of the offset column `name` as finite floats (n_rows,), or zeros if `name` is None."""
        if name is None:
            return np.zeros(self.row_count)
        return convert_to_finite_floats(self[name], "The offset").copy()

    def select_complete_inputs(self, names: list[str], nullable_names: Collection[str] = ()) -> CompleteRows:
        """Select the rows that have a value for each of `names`. Only those in `nullable_names` may be missing."""
        masks = [
            self.missing_masks[name] for name in names if name in self.missing_masks and name not in nullable_names
        ]
        if not masks and not nullable_names:
            return CompleteRows(selector=slice(None), columns=self)
        is_complete = ~np.any(masks, axis=0) if masks else np.ones(self.row_count, bool)
        columns = {name: self._select_rows(name, is_complete, is_nullable=name in nullable_names) for name in names}
        return CompleteRows(selector=is_complete, columns=columns)

    def _select_rows(self, name: str, is_selected: np.ndarray, *, is_nullable: bool) -> pd.Series:
        """Return a column on a mask of rows. A nullable one has the same dtype whether or not a value is missing."""
        column = self[name]
        has_value = ~self.missing_masks[name] if name in self.missing_masks else np.ones(self.row_count, bool)
        if not is_nullable:
            return column[is_selected[has_value]]
        if not isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(_NULLABLE_DTYPE_BY_KIND.get(column.dtype.kind, column.dtype))
        elif not column.dtype.ordered:
            column = column.astype(object)  # fillna() may add a level.
        # Row labels can repeat, so the missing values are inserted by position.
        by_position = column.set_axis(np.flatnonzero(has_value))
        return by_position.reindex(np.flatnonzero(is_selected)).set_axis(self.row_labels[is_selected])


def _extract_numeric_arrays(table: pd.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
    """Return those of the named columns that have a numeric NumPy dtype, as float arrays of shape (n_rows,)."""
    if len(names) <= _MAX_SEPARATELY_EXTRACTED_COLUMNS:
        columns = {name: table[name] for name in names}
        return {
            name: np.asarray(column.values, float)
            for name, column in columns.items()
            if _is_numpy_numeric(column.dtype)
        }
    requested_names = set(names)
    index_by_name = {
        name: index
        for index, (name, dtype) in enumerate(zip(table.columns.tolist(), table.dtypes.tolist(), strict=True))
        if name in requested_names and _is_numpy_numeric(dtype)
    }
    block = table.take(list(index_by_name.values()), axis=1).to_numpy(float)
    return dict(zip(index_by_name, block.T, strict=True))


def _is_numpy_numeric(dtype: Any) -> bool:
    """Return whether `dtype` is one of NumPy's integer or float dtypes."""
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"
