"""Find the levels of a factor, and match the values of other rows to them."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from designpriors.formulas.columns import RowsError, describe_cell, describe_unseen_level
from designpriors.formulas.names import format_value_list


def find_levels(column: pd.Series) -> list[Any]:
    """Return the distinct values of a column: in the order of its categories if it has any, and otherwise sorted."""
    values = column.values
    if isinstance(values, pd.Categorical):
        return values.categories[np.unique(values.codes)].tolist()
    levels = pd.unique(values).tolist()
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=str)


def find_level_indices(
    values: Any, levels: list[Any], *, factor_name: str, row_labels: pd.Index, unseen_index: int | None = None
) -> np.ndarray:
    """Look up each value among the levels of a factor.

    Parameters
    ----------
    values : array-like of shape (n_rows,)
        The factor's value in each row.
    levels : list
        The known levels.
    factor_name : str
        The factor's name, for error messages.
    row_labels : Index of shape (n_rows,)
        The labels of the rows, for error messages.
    unseen_index : int, optional
        The index for a value that is not in `levels`. By default such a value raises RowsError.

    Returns
    -------
    ndarray of shape (n_rows,)
        The index of each value in `levels`.
    """
    values = values.values if isinstance(values, pd.Series) else pd.Series(values).values
    codes, distinct_values = pd.factorize(values, use_na_sentinel=False)
    index_by_level = {level: index for index, level in enumerate(levels) if level == level}  # NaN is not a level.
    indices = [index_by_level.get(value, unseen_index) for value in distinct_values.tolist()]
    if None in indices:
        reject_unseen_levels(pd.Series(values, index=row_labels, name=factor_name), list(index_by_level))
    return np.array(indices)[codes]


def reject_unseen_levels(column: pd.Series, levels: Collection[object]) -> None:
    """Raise RowsError for the rows whose value is not in `levels`."""
    unseen_rows = np.flatnonzero(~column.astype(object).isin(list(levels)))
    if unseen_rows.size:
        raise RowsError(
            f"The factor {column.name!r} has a level that the fit has not seen: "
            f"{describe_cell(column, unseen_rows[0])}. The known levels are {format_value_list(levels)}.",
            reasons=column.iloc[unseen_rows]
            .astype(object)
            .map(lambda level: describe_unseen_level(column.name, level)),
        )
