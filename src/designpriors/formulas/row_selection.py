"""Select the rows of a table that a fit uses. This precedes all learning, so dropped rows affect no level or knot."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from designpriors.errors import InputError
from designpriors.formulas.column_cache import ColumnCache
from designpriors.formulas.parsing import ParsedFormula, find_non_nullable_columns, find_used_columns


@dataclass(frozen=True, eq=False, kw_only=True)
class RowSelection:
    """The training rows within a table.

    Attributes
    ----------
    table : DataFrame
        All rows.
    indices : ndarray of shape (n_selected_rows,)
        The positions of the selected rows in `table`.
    cache : ColumnCache
        The columns in use, on the selected rows.
    imputable_columns : set of str
        The predictors' inputs in which a missing value must be imputed. It may be empty if no value is missing.
    imputable_row_count : int
        The number of dropped rows that imputation would have kept.
    """

    table: pd.DataFrame
    indices: np.ndarray
    cache: ColumnCache
    imputable_columns: set[str]
    imputable_row_count: int

    @property
    def dropped_row_count(self) -> int:
        """The number of rows of the table that are not selected."""
        return len(self.table) - len(self.indices)

    @property
    def needs_imputation(self) -> bool:
        """Whether a selected row has a missing value that must be imputed."""
        return not self.imputable_columns.isdisjoint(self.cache.missing_masks)

    def select_rows(self, is_selected: np.ndarray) -> Self:
        """Narrow the selection by a mask of shape (n_selected_rows,)."""
        if is_selected.all():
            return self
        indices = self.indices[is_selected]
        return replace(self, indices=indices, cache=ColumnCache(self.table.iloc[indices], self.cache.names))

    def check_imputable(self) -> None:
        """Raise InputError if a column that must be imputed has no value in any selected row."""
        for name, is_missing in self.cache.missing_masks.items():
            if name in self.imputable_columns and is_missing.all():
                raise InputError(f"The column {name!r} has no value to impute from. Remove it from the formula.")


def select_complete_rows(
    table: pd.DataFrame,
    formula: ParsedFormula,
    column_names: Collection[str],
    *,
    setting_columns: list[str],
    impute: bool,
) -> RowSelection:
    """Select the rows that have every value that a fit needs.

    Parameters
    ----------
    table : DataFrame
        All rows.
    formula : ParsedFormula
        The response and the terms. Its grouping columns are never imputed.
    column_names : collection of str
        The names of all columns of the table.
    setting_columns : list of str
        The columns of trials and offsets, which are never imputed.
    impute : bool
        Whether to keep the rows in which only predictors are missing.

    Returns
    -------
    RowSelection
        At least one row.
    """
    used_columns = find_used_columns([formula.response, *formula.factors], column_names)
    unimputed_columns = [*setting_columns, *formula.grouping_columns]
    cache = ColumnCache(table, [*used_columns, *unimputed_columns])
    if not cache.row_count:
        raise InputError("The data has no rows.")
    all_rows = RowSelection(
        table=table, indices=np.arange(len(table)), cache=cache, imputable_columns=set(), imputable_row_count=0
    )
    if not cache.missing_masks:
        return all_rows

    required_columns = find_non_nullable_columns([formula.response], column_names).union(unimputed_columns)
    imputable_columns = find_non_nullable_columns(formula.factors, column_names)
    is_complete = _mark_complete_rows(cache, required_columns if impute else required_columns | imputable_columns)
    is_complete_if_imputed = _mark_complete_rows(cache, required_columns)
    return replace(
        all_rows.select_rows(is_complete),
        imputable_columns=imputable_columns,
        imputable_row_count=int(np.count_nonzero(is_complete_if_imputed & ~is_complete)),
    )


def _mark_complete_rows(cache: ColumnCache, names: set[str]) -> np.ndarray:
    """Return the mask (n_rows,) of the rows that have a value in all named columns. Raise InputError if none has."""
    masks = {name: mask for name, mask in cache.missing_masks.items() if name in names}
    if not masks:
        return np.ones(cache.row_count, bool)
    is_complete = ~np.any(list(masks.values()), axis=0)
    if not is_complete.any():
        sparsest_name = max(masks, key=lambda name: masks[name].sum())
        missing_count = masks[sparsest_name].sum()
        remedy = (
            "supply its values" if missing_count == cache.row_count else "set `impute` to impute missing predictors"
        )
        raise InputError(
            f"No row has every value that the formula needs. The column {sparsest_name!r} is missing in "
            f"{missing_count} of {cache.row_count} rows. Remove it from the formula, or {remedy}."
        )
    return is_complete
