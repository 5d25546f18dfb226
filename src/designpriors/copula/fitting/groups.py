"""Encode the `groups` argument of a Bayesian estimator, in the way that a formula encodes its group terms."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from designpriors.errors import InputError
from designpriors.formulas.columns import convert_to_frame
from designpriors.formulas.groups import GroupEncoder, fit_group_encoder


def encode_training_groups(groups: ArrayLike, weights: np.ndarray) -> tuple[GroupEncoder, np.ndarray]:
    """Learn the groups of the rows of positive weight, and return all rows' codes (n_rows, n_grouping_columns)."""
    table = _convert_to_table(groups, len(weights))
    is_missing = table.isna().to_numpy() & (weights > 0)[:, None]
    if is_missing.any():
        row, column = np.argwhere(is_missing)[0]
        raise InputError(
            f"groups has a missing value in row {row} of {table.columns[column]!r}. Every training row needs a group."
        )
    encoder = fit_group_encoder([(name,) for name in table.columns], table[weights > 0])
    return encoder, encoder.encode_rows(table)


def encode_new_groups(encoder: GroupEncoder | None, groups: ArrayLike, row_count: int) -> np.ndarray:
    """Return the codes of new rows' `groups`. A table's columns are matched by name, and an array's by position."""
    if encoder is None:
        raise InputError("The estimator was fitted without groups, so it has no group effects to predict with.")
    table = _convert_to_table(groups, row_count)
    names = list(encoder.columns)
    if not (hasattr(groups, "columns") and set(table.columns) <= set(names)):
        if table.shape[1] != len(names) or (len(names) > 1 and hasattr(groups, "columns")):
            raise InputError(
                f"groups must have the grouping columns of the fit, {', '.join(names)}; got {', '.join(table.columns)}."
            )
        table = table.set_axis(names, axis=1)
    return encoder.encode_rows(table)


def _convert_to_table(groups: ArrayLike, row_count: int) -> pd.DataFrame:
    """Return a table with a named column for each grouping column."""
    if hasattr(groups, "columns"):
        table = convert_to_frame(groups).rename(columns=str)
    else:
        values = groups if isinstance(groups, np.ndarray) else np.asarray(groups, dtype=object)
        if values.ndim not in (1, 2):
            raise InputError(f"groups must have a label, or a row of labels, for each row; got shape {values.shape}.")
        table = pd.DataFrame(values).add_prefix("group")
        if values.ndim == 1:
            table.columns = [str(getattr(groups, "name", None) or "group")]
    if len(table) != row_count:
        raise InputError(f"X has {row_count} rows, but groups has {len(table)}.")
    if table.shape[1] == 0 or table.columns.has_duplicates:
        raise InputError(f"groups needs one or more columns with distinct names; got {list(table.columns)}.")
    return table
