"""Build a formula's design from a `DataFile`, with the checks and notes that depend on how the file spells values."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from designpriors.errors import InputError
from designpriors.families import ResponseType, get_family
from designpriors.formulas.columns import select_columns
from designpriors.formulas.design import Design, build_design
from designpriors.formulas.names import quote_column_name, require_column
from designpriors.formulas.parsing import (
    ParsedFormula,
    find_python_expressions,
    find_used_columns,
    is_bare_name,
    parse_formula,
)
from designpriors.io.data_file import DataFile

_SPLIT_SETTINGS = ("split", "group", "time")
_COLUMN_SETTINGS = ("trials", "offset", *_SPLIT_SETTINGS)
_MAX_LISTED_COLUMNS = 10


class FileDesign(NamedTuple):
    """The result of `build_file_design`."""

    design: Design
    table: pd.DataFrame
    """The columns that the formula or a setting names, on the design's rows."""
    notes: list[str]
    """Sentences for the user on how those columns were read."""


def build_file_design(
    file: DataFile,
    settings: Mapping[str, Any],
    exchangeable: bool = False,
    *,
    groups: Sequence[str] = (),
    allow_groups: bool = False,
) -> FileDesign:
    """Validate the columns that a study uses, and build its design.

    Parameters
    ----------
    file : DataFile
        The training data.
    settings : mapping
        Holds `formula`, and optionally `family`, `trials`, `offset`, `success`, `impute` and `codes`. The optional
        `split`, `group` and `time` name the columns by which rows are split. A row without a value in one of those is
        dropped, and a `.` in the formula excludes them.
    exchangeable : bool, default False
        Whether each level of a factor gets a column, instead of contrasts.
    groups : sequence of str, default ()
        Columns that each get a group term, in addition to the formula's group terms.
    allow_groups : bool, default False
        Whether the caller fits group effects. If not, a group term raises InputError.

    Returns
    -------
    FileDesign
        The design, the columns in use and the notes.
    """
    names = file.table.columns.unique()
    column_by_setting = {
        key: require_column(settings[key], names, f"`{key}`") for key in _COLUMN_SETTINGS if key in settings
    }
    for name in settings.get("codes", ()):
        require_column(name, names, "`codes`")
    split_columns = [column_by_setting[key] for key in _SPLIT_SETTINGS if key in column_by_setting]
    formula = parse_formula(settings["formula"], names, column_by_setting.values(), groups)
    used_table = _select_used_columns(file, formula, column_by_setting, split_columns)

    is_missing = used_table.isna()
    has_split_values = ~is_missing[split_columns].any(axis=1)
    if not has_split_values.any():
        raise InputError(f"No row has a value for {' and '.join(map(repr, split_columns))}.")
    family = settings.get("family", "auto")
    success = settings.get("success")
    is_categorical_response = success is not None or (
        family != "auto" and get_family(family).response_type is ResponseType.MULTICLASS
    )
    table = _restore_level_spellings(file, formula, is_categorical_response)
    design = build_design(
        settings["formula"],
        table[has_split_values],
        exclude=split_columns,
        exchangeable=exchangeable,
        trials=settings.get("trials"),
        offset=settings.get("offset"),
        success=success,
        family=family,
        impute=settings.get("impute", False),
        groups=groups,
        allow_groups=allow_groups,
    )
    _reject_failure_counts(design)
    notes = file.collect_notes(used_table.columns) + _describe_missing_counts(is_missing.sum())
    notes += _describe_variant_group_labels(file, formula)
    return FileDesign(design, used_table[has_split_values].iloc[design.row_indices], notes)


def _select_used_columns(
    file: DataFile, formula: ParsedFormula, column_by_setting: dict[str, str], split_columns: list[str]
) -> pd.DataFrame:
    """Return the columns that the formula or a setting names. Raise InputError if one would be misread."""
    names = file.table.columns.unique()
    factors = [formula.response, *formula.factors]
    formula_columns = find_used_columns(factors, names)
    if file.cells.labeled_columns:
        for factor, expression in find_python_expressions(factors, names).items():
            for name in expression.inputs:
                if name in file.cells.labeled_columns:
                    _reject_numeric_use_of_labels(factor.expr, name)
    used_columns = [*formula_columns, *formula.grouping_columns, *column_by_setting.values()]
    table = select_columns(file.table, used_columns).copy(deep=False)

    # C(name) accepts any text. Text that only splits or groups rows is not a predictor, so it may look like numbers.
    label_columns = {*split_columns, *formula.grouping_columns} - set(formula_columns)
    exempt_columns = set(formula.find_declared_factors(names).values()) | label_columns
    file.check_columns([name for name in table if name not in exempt_columns])
    file.check_columns(
        [column_by_setting[key] for key in ("group", "time") if key in column_by_setting], spelling_only=True
    )
    if "group" in column_by_setting:
        group_column = column_by_setting["group"]
        table[group_column] = file.read_as_labels(group_column)
    return table


def _reject_numeric_use_of_labels(expression: str, name: str) -> None:
    """Raise InputError if `expression` treats the value-labelled column `name` as numbers.

    `status == 1`, for example, would be false in every row.
    """
    column = rf"(?<![\w.])`?{re.escape(name)}`?"
    comparison_with_number = rf"{column}\s*([=!]=|\.isin\(\W)\s*-?\d|\d\s*[=!]=\s*{column}(?!\w)"
    # The expression has a string literal, or the column is the argument of C() or the event of Surv().
    use_as_levels = rf"['\"]|\bC\(\s*{column}\s*[,)]|^Surv\(.*,\s*{column}\s*\)$"
    if re.search(comparison_with_number, expression) or not re.search(use_as_levels, expression):
        raise InputError(
            f"The column {name!r} is read by its labels, but {expression} treats it as numbers. Compare it with a "
            "label in quotation marks, or list it under `codes`."
        )


def _restore_level_spellings(file: DataFile, formula: ParsedFormula, is_categorical_response: bool) -> pd.DataFrame:
    """Return the file's table, with the file's spelling in the numeric columns that the formula uses as labels."""
    table = file.table.copy(deep=False)
    declared_factors = formula.find_declared_factors(table.columns)
    other_factors = set(formula.factors) - set(declared_factors)
    operand_columns = find_used_columns([formula.response, *other_factors], table.columns)
    for name in dict.fromkeys([*declared_factors.values(), *formula.grouping_columns]):
        labels = file.read_as_labels(name)
        if name not in operand_columns:
            table[name] = labels
        elif labels.nunique() > table[name].nunique():
            role = "levels of C()" if name in declared_factors.values() else "labels of groups"
            raise InputError(
                f"The column {name!r} spells one number in two ways, as in 1.1 and 1.10, so it cannot give both the "
                f"{role} and numbers. Use one spelling, or use the column in only one of these roles."
            )
    if is_bare_name(formula.response):
        name = formula.response.expr
        # Two spellings of a single number can only be two classes.
        if is_categorical_response or (table[name].nunique() == 1 and file.read_as_labels(name).nunique() == 2):
            table[name] = file.read_as_labels(name)
    return table


def _reject_failure_counts(design: Design) -> None:
    """Raise InputError if a predictor equals trials minus successes.

    A table of counts often has successes, failures and their sum, and a `.` in the formula then includes the failures.
    """
    if design.trials.max() <= 1:
        return
    failure_counts = design.trials - design.y
    for name, column in zip(design.names, design.X.T, strict=True):
        if np.ptp(column) > 0 and np.array_equal(column, failure_counts):
            raise InputError(
                f"The column {name!r} counts the failures, so it determines the response. "
                f"Exclude it, as in '{quote_column_name(design.response)} ~ . - {quote_column_name(name)}'."
            )


def _describe_variant_group_labels(file: DataFile, formula: ParsedFormula) -> list[str]:
    """Return a note for each grouping column with two labels that may be spellings of one, such as Leeds and leeds.

    This is not an error, because identifiers can be case-sensitive.
    """
    return [
        f"The grouping column {name!r} has both {spellings[0]!r} and {spellings[1]!r}, which count as two groups."
        for name in formula.grouping_columns
        if (spellings := file.find_variant_spellings(name)) is not None
    ]


def _describe_missing_counts(missing_counts: pd.Series) -> list[str]:
    """Return a note that lists the columns with the most missing values, or no note if every count is 0."""
    positive_counts = missing_counts[missing_counts > 0].sort_values(ascending=False, kind="stable")
    if positive_counts.empty:
        return []
    listing = ", ".join(f"{name} ({count})" for name, count in positive_counts.head(_MAX_LISTED_COLUMNS).items())
    if len(positive_counts) > _MAX_LISTED_COLUMNS:
        listing += " and others"
    return [f"Missing values: {listing}."]
