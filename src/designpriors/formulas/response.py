"""The left side of a formula: evaluate it, choose its `Family`, and encode it for that family's `ResponseType`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self, assert_never

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor

from designpriors._utils.levels import normalize_level, parse_exact_number
from designpriors._utils.validation import check_choice
from designpriors.errors import InputError
from designpriors.families import Family, ResponseType, get_default_family, get_family, get_family_names
from designpriors.formulas.binary_response import encode_binary_column, format_level
from designpriors.formulas.column_cache import ColumnCache
from designpriors.formulas.columns import (
    convert_to_finite_floats,
    describe_cell,
    is_text,
    normalize_column,
    unwrap_values,
)
from designpriors.formulas.expression_syntax import Surv
from designpriors.formulas.expressions import Expression, is_categorical_result
from designpriors.formulas.names import format_value_list
from designpriors.formulas.parsing import is_bare_name

type ResponseValues = pd.Series | Surv
"""A normalised column, or a `Surv` of two."""

# A count that was computed as a fraction times a total can have a rounding error.
_COUNT_TOLERANCE = 1e-8
_RESPONSE_TYPES_BY_SETTING = {
    "trials": (ResponseType.BINARY,),
    "offset": (ResponseType.NUMERIC, ResponseType.BINARY, ResponseType.SURVIVAL),
    "success": (ResponseType.BINARY, ResponseType.SURVIVAL),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class EncodedResponse:
    """A validated response.

    Attributes
    ----------
    family : Family
        The family for which it is encoded.
    y : ndarray of shape (n_rows,)
        Floats: the numbers, the numbers of successes, the indices in `classes`, or the survival times.
    trials : ndarray of shape (n_rows,) or None
        The number of trials in each row, if a column gives them.
    success : str or None
        The label of the event, for a response of two levels or for survival times.
    classes : list of str or None
        The labels of a multiclass response.
    event : ndarray of shape (n_rows,) or None
        For survival times, True where the event was observed and False where the time is censored.
    """

    family: Family
    y: np.ndarray
    trials: np.ndarray | None = None
    success: str | None = None
    classes: list[str] | None = None
    event: np.ndarray | None = None

    def select_rows(self, is_selected: np.ndarray) -> Self:
        """Return the response on a mask (n_rows,) of its rows."""
        return replace(
            self,
            y=self.y[is_selected],
            trials=None if self.trials is None else self.trials[is_selected],
            event=None if self.event is None else self.event[is_selected],
        )


def encode_response(
    factor: Factor,
    cache: ColumnCache,
    column_names: Collection[str],
    *,
    family_name: str,
    trials: str | None,
    offset: str | None,
    success: object,
) -> EncodedResponse:
    """Evaluate, validate and encode the left side of a formula.

    Parameters
    ----------
    factor : Factor
        The left side.
    cache : ColumnCache
        The training rows, in which the response and `trials` have no missing values.
    column_names : collection of str
        The names of all columns of the table.
    family_name : str
        The name of a registered family, or "auto" to infer one.
    trials, offset : str or None
        The names of those columns. The offset is only checked to suit the family.
    success : object
        The level that counts as the event, or None.

    Returns
    -------
    EncodedResponse
        One value for each row of `cache`, including any rows with zero trials.
    """
    values = _evaluate_response(factor, cache, column_names)
    check_choice("family", family_name, ("auto", *get_family_names()))
    if family_name == "auto":
        has_binary_setting = trials is not None or success is not None
        family = get_default_family(_infer_response_type(values, has_binary_setting=has_binary_setting))
    else:
        family = get_family(family_name)
    _check_survival_syntax(family, values)
    for setting, value in {"trials": trials, "offset": offset, "success": success}.items():
        if value is not None and family.response_type not in _RESPONSE_TYPES_BY_SETTING[setting]:
            raise InputError(f"A {family.name} response takes no `{setting}`.")

    match family.response_type:
        case ResponseType.NUMERIC:
            return _encode_numbers(family, values)
        case ResponseType.BINARY:
            if trials is None:
                y, success_label = encode_binary_column(values, success)
                return EncodedResponse(family=family, y=y, success=success_label)
            if success is not None:
                raise InputError(
                    "With `trials` the response counts the successes, so it has no level for `success` to name."
                )
            return _encode_success_counts(family, values, cache[trials])
        case ResponseType.MULTICLASS:
            return _encode_classes(family, values)
        case ResponseType.SURVIVAL:
            return _encode_survival_times(family, values, success)
        case _:
            assert_never(family.response_type)


def _evaluate_response(factor: Factor, cache: ColumnCache, column_names: Collection[str]) -> ResponseValues:
    """Return the values of the left side on the rows of `cache`."""
    if is_bare_name(factor):
        return cache[factor.expr]
    # A response is never computed for new rows. So it is not fitted, and may depend on other rows, as a rank does.
    expression = Expression(factor.expr, column_names)
    inputs = cache.select_complete_inputs(expression.inputs, expression.nullable_inputs).columns
    expression.bind(inputs)
    result = expression(inputs)

    if isinstance(result, Surv):

        def convert_to_column(values: object) -> pd.Series:
            column = pd.Series(values, index=range(cache.row_count))
            return normalize_column(column.set_axis(cache.row_labels).rename(column.name or factor.expr))

        return Surv(time=convert_to_column(result.time), event=convert_to_column(result.event))

    values = np.asarray(unwrap_values(result))
    if values.shape != (cache.row_count,) or is_categorical_result(result):
        raise InputError(f"The response {factor.expr!r} must be one column of numbers or of booleans.")
    return pd.Series(values.astype(int if values.dtype == bool else float), index=cache.row_labels, name=factor.expr)


def _infer_response_type(values: ResponseValues, *, has_binary_setting: bool) -> ResponseType:
    """Infer only what the values determine. Integers may be counts or class codes, but they are treated as numeric."""
    if isinstance(values, Surv):
        return ResponseType.SURVIVAL
    if has_binary_setting:
        return ResponseType.BINARY
    if not is_text(values):
        is_binary = np.isin(convert_to_finite_floats(values, "The response"), (0, 1)).all() or values.nunique() == 2
        return ResponseType.BINARY if is_binary else ResponseType.NUMERIC
    levels = values.unique()
    if len(set(map(normalize_level, levels))) <= 2:
        return ResponseType.BINARY
    # Over two numeric labels suggest numbers with invalid entries, which the numeric encoding reports as such.
    numeric_level_count = sum(parse_exact_number(level) is not None for level in levels)
    return ResponseType.NUMERIC if numeric_level_count > 2 else ResponseType.MULTICLASS


def _check_survival_syntax(family: Family, values: ResponseValues) -> None:
    """Raise InputError unless the response is a `Surv` exactly if the family is for survival times."""
    if isinstance(values, Surv) and not family.is_survival:
        survival_name = get_default_family(ResponseType.SURVIVAL).name
        raise InputError(
            f"Surv(time, event) is a response for the {survival_name} family, and this fit is {family.name}."
        )
    if family.is_survival and not isinstance(values, Surv):
        raise InputError(
            f"The {family.name} family needs times and events. Write the formula as 'Surv(time, event) ~ .'."
        )


def _encode_numbers(family: Family, column: pd.Series) -> EncodedResponse:
    """Encode finite numbers that are in the family's support, and on which its likelihood has a maximum."""
    y = convert_to_finite_floats(column, "The response")
    family.check_support(y, lambda row: f"in {column.name!r} {describe_cell(column, row)}")
    degenerate_content = family.describe_degenerate_response(y)
    if degenerate_content is not None:
        raise InputError(f"The response {column.name!r} holds {degenerate_content}, so there is nothing to fit.")
    return EncodedResponse(family=family, y=y)


def _encode_success_counts(family: Family, success_column: pd.Series, trials_column: pd.Series) -> EncodedResponse:
    """Encode numbers of successes out of numbers of trials."""
    trials = _convert_to_counts(trials_column, "The trials column")
    successes = _convert_to_counts(
        success_column, "With `trials`, the response", hint=" Give the number of successes, not their fraction."
    )
    invalid_rows = np.flatnonzero(successes > trials)
    if invalid_rows.size:
        row = invalid_rows[0]
        raise InputError(
            f"Row {trials_column.index[row]} has {successes[row]:.0f} successes in {success_column.name!r} but only "
            f"{trials[row]:.0f} trials in {trials_column.name!r}. `trials` must count successes and failures together."
        )
    if not trials.any():
        raise InputError(f"The trials column {trials_column.name!r} is 0 in every row, so there is nothing to fit.")
    return EncodedResponse(family=family, y=successes, trials=trials)


def _convert_to_counts(column: pd.Series, subject: str, hint: str = "") -> np.ndarray:
    """Return non-negative integers as floats (n_rows,). `subject` starts the error message, and `hint` ends it."""
    values = convert_to_finite_floats(column, subject)
    counts = np.round(values)
    invalid_rows = np.flatnonzero((counts < 0) | (np.abs(values - counts) > _COUNT_TOLERANCE))
    if invalid_rows.size:
        raise InputError(
            f"{subject} {column.name!r} must hold non-negative integers, but "
            f"{describe_cell(column, invalid_rows[0])}.{hint}"
        )
    return counts


def _encode_classes(family: Family, column: pd.Series) -> EncodedResponse:
    """Encode each row's index among the sorted classes. Levels with one label, such as "a" and "a ", are merged."""
    level_indices, levels = pd.factorize(column, sort=True)
    class_by_level, classes = pd.factorize(np.array([format_level(level) for level in levels], dtype=object))
    if len(classes) < 3:
        raise InputError(
            f"The response {column.name!r} has only {format_value_list(classes)}, and a {family.name} one has three "
            "classes or more."
        )
    return EncodedResponse(family=family, y=class_by_level[level_indices].astype(float), classes=list(classes))


def _encode_survival_times(family: Family, values: Surv, success: object) -> EncodedResponse:
    """Encode positive times, of which at least one ends in the event."""
    times = convert_to_finite_floats(values.time, "The time")
    invalid_rows = np.flatnonzero(times <= 0)
    if invalid_rows.size:
        raise InputError(
            f"In Surv(time, event), the time {values.time.name!r} must be positive, but "
            f"{describe_cell(values.time, invalid_rows[0])}."
        )
    levels = values.event.unique()
    if len(set(map(normalize_level, levels))) > 2:
        raise InputError(
            f"In Surv(time, event), the event {values.event.name!r} has several values "
            f"({format_value_list(map(format_level, levels))}). Say which is the event, as in Surv(time, status == 2). "
            "The others then count as censored."
        )
    event, success_label = encode_binary_column(values.event, success)
    if not event.any():
        raise InputError(f"There are no events in {values.event.name!r}: every time is censored.")
    return EncodedResponse(family=family, y=times, event=event > 0, success=success_label)
