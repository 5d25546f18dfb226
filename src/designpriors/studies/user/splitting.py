"""Divide a study's rows into training and test rows: at random, by whole groups, by time, or by a split column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from designpriors._utils.levels import normalize_level
from designpriors.errors import InputError
from designpriors.formulas.columns import describe_cell, normalize_column
from designpriors.studies.comparison.dataset import TEST, TRAIN, make_repeated_splits, shuffle_group_labels
from designpriors.studies.user.settings import StudySettings

_TEST_BLOCK_COUNT = 10
_BLOCKS_PER_FOLD = 4
# These keep a row that is exactly on a boundary from falling below it by rounding error.
_TEST_BOUNDARY_TOLERANCE = 1e-12
_BLOCK_BOUNDARY_TOLERANCE = 1e-9

_ROLES_BY_WORD = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST, "validation": TEST, "holdout": TEST}
_INVALID_ROLE = -1


@dataclass(frozen=True, kw_only=True)
class Splits:
    """A study's train/test splits, and the structure of its rows that tuning and standard errors must respect."""

    roles: np.ndarray
    """TRAIN or TEST, of shape (n_splits, n_rows)."""
    groups: np.ndarray | None
    """Labels (n_rows,) of the rows that must be in the same tuning fold."""
    units: np.ndarray | None
    """If there is only one split, labels (n_rows,) of the sets of test rows that are treated as independent."""
    description: str
    """The report's sentences on how the rows were split."""


def make_splits(table: pd.DataFrame, strata: np.ndarray, study: StudySettings, seed: int) -> Splits:
    """Split the rows of `table` as the study's `split`, `time` and `group` settings specify.

    Random splits of single rows are stratified by `strata`, of shape (n_rows,).
    """
    if "group" in study and "time" in study:
        raise InputError("A study takes `group` or `time`, not both. To hold out other rows, mark them for `split`.")
    given_roles = _parse_split_column(table[study["split"]]) if "split" in study else None
    if "time" in study:
        return _make_time_split(table[study["time"]], given_roles, study)

    groups = None
    group_note = ""
    if "group" in study:
        group_indices, _ = pd.factorize(table[study["group"]])
        groups = shuffle_group_labels(group_indices, seed)
        group_note = f" Rows with the same {study['group']!r} stay together."
    units = np.arange(len(table)) if groups is None else groups

    if given_roles is not None:
        if groups is not None:
            _check_groups_are_whole(table[study["group"]], groups, given_roles, study)
        description = _describe_split_column(study) + group_note
        return Splits(roles=given_roles[None], groups=groups, units=units, description=description)

    roles = make_repeated_splits(strata, groups, study["splits"], study["test_share"], seed)
    unit_name = "rows" if groups is None else "groups"
    unit_count = int(units.max()) + 1
    test_unit_count = len(np.unique(units[roles[0] == TEST]))
    description = f"Each of {len(roles)} random splits holds out {test_unit_count} of the {unit_count} {unit_name}."
    return Splits(roles=roles, groups=groups, units=None, description=description + group_note)


def _describe_split_column(study: StudySettings) -> str:
    return f"The column {study['split']!r} gives the one split."


def _parse_split_column(column: pd.Series) -> np.ndarray:
    """Return the role (n_rows,) that the split column gives each row."""
    roles_by_value: dict[Any, int] = dict(_ROLES_BY_WORD)
    # Booleans are ambiguous unless the column's name, such as "is_test", says which role true stands for.
    column_name = str(column.name).casefold()
    roles_in_name = {role for word, role in _ROLES_BY_WORD.items() if word in column_name}
    if roles_in_name == {TRAIN}:
        roles_by_value |= {1.0: TRAIN, 0.0: TEST}
    elif roles_in_name == {TEST}:
        roles_by_value |= {1.0: TEST, 0.0: TRAIN}

    roles = np.array([roles_by_value.get(normalize_level(value), _INVALID_ROLE) for value in column], dtype=np.int8)
    invalid_rows = np.flatnonzero(roles == _INVALID_ROLE)
    if invalid_rows.size:
        raise InputError(
            f"In the split column {column.name!r}, {describe_cell(column, int(invalid_rows[0]))}. Write train or test, "
            "or use true and false in a column called train or test."
        )
    if len(set(roles)) < 2:
        raise InputError(f"The split column {column.name!r} must mark some complete rows as train and some as test.")
    return roles


def _check_groups_are_whole(
    group_column: pd.Series, groups: np.ndarray, roles: np.ndarray, study: StudySettings
) -> None:
    """Raise InputError if a group has both training rows and test rows."""
    is_in_training_group = np.isin(groups, groups[roles == TRAIN])
    conflicting_rows = np.flatnonzero(is_in_training_group & (roles == TEST))
    if conflicting_rows.size:
        raise InputError(
            f"The split column {study['split']!r} divides a group: test "
            f"{describe_cell(group_column, conflicting_rows[0])} for {study['group']!r}, and so has a training row. "
            "Mark all rows of a group as train, or all as test."
        )


def _make_time_split(column: pd.Series, given_roles: np.ndarray | None, study: StudySettings) -> Splits:
    """Hold out the latest rows, unless `given_roles` defines the split. Folds and test units are blocks of time."""
    times = _parse_times(column)
    if given_roles is None:
        is_test = _compute_earlier_fractions(times) >= 1 - study["test_share"] - _TEST_BOUNDARY_TOLERANCE
        roles = np.where(is_test, TEST, TRAIN).astype(np.int8)
        description = (
            f"The methods train on the earlier rows by {column.name!r} and are tested on the last {is_test.sum()}."
        )
    else:
        is_test = given_roles == TEST
        roles = given_roles
        description = _describe_split_column(study)
    units = np.zeros(len(times), dtype=int)
    units[is_test] = _assign_time_blocks(times[is_test], _TEST_BLOCK_COUNT)
    return Splits(
        roles=roles[None],
        groups=_assign_time_blocks(times, _BLOCKS_PER_FOLD * study["folds"]),
        units=units,
        description=f"{description} Folds hold whole blocks of time.",
    )


def _parse_times(column: pd.Series) -> np.ndarray:
    """Convert a column of numbers or of ISO 8601 dates to numbers in the same order."""
    if pd.api.types.is_any_real_numeric_dtype(column):
        return normalize_column(column).to_numpy()
    timestamps = pd.to_datetime(column.astype(str), format="ISO8601", utc=True, errors="coerce")
    invalid_rows = np.flatnonzero(timestamps.isna())
    if invalid_rows.size:
        raise InputError(
            f"In the time column {column.name!r}, {describe_cell(column, invalid_rows[0])}. Write times as numbers or "
            "in ISO 8601 format, such as 2024-01-31 or 2024-01-31 17:30. In other formats, day and month are ambiguous."
        )
    return timestamps.astype("int64").to_numpy()


def _compute_earlier_fractions(times: np.ndarray) -> np.ndarray:
    """Return for each row the fraction of the rows that have a strictly earlier time."""
    return np.searchsorted(np.sort(times), times) / max(len(times), 1)


def _assign_time_blocks(times: np.ndarray, block_count: int) -> np.ndarray:
    """Number consecutive intervals of time that have about equal row counts. Equal times are in the same block."""
    return (block_count * _compute_earlier_fractions(times) + _BLOCK_BOUNDARY_TOLERANCE).astype(int)
