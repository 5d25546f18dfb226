"""Encode a column with two levels as 0 and 1.

Each level has a *label*, which is its text, and a *key*, which `normalize_level` gives. Levels with the same key are
one class, so "Yes" and " yes" are equal. The keys of yes and no, or of true and false, are 1.0 and 0.0.
"""

import numpy as np
import pandas as pd

from designpriors._utils.levels import BOOLEAN_WORDS, normalize_level, parse_exact_number
from designpriors.errors import InputError
from designpriors.formulas.columns import convert_to_finite_floats, is_text
from designpriors.formulas.names import format_value_list

type _LevelKey = float | str

_BOOLEAN_KEYS = {0.0, 1.0}


def format_level(level: object) -> str:
    """Return the label of a response's level. The float 1.0 has the label "1"."""
    return f"{level:.15g}" if isinstance(level, float) else str(level).strip()


def encode_binary_column(column: pd.Series, success: object) -> tuple[np.ndarray, str]:
    """Encode the level `success` as 1, and the other level as 0.

    Parameters
    ----------
    column : Series of shape (n_rows,)
        A normalised column with at most two classes.
    success : object
        The level that counts as the event. It may be None if the levels are 0 and 1, no and yes, or false and true.

    Returns
    -------
    y : ndarray of shape (n_rows,)
        1.0 for the event, and otherwise 0.0.
    success_label : str
        The label of the event.
    """
    if not is_text(column):
        convert_to_finite_floats(column, "The response")  # Raises for a non-finite value.
    level_indices, levels = pd.factorize(column)
    labels = [format_level(level) for level in levels]
    keys: list[_LevelKey] = [normalize_level(level) for level in levels]
    # If the only two labels differ just in spelling, as A and a do, they are the two classes.
    if len(set(labels)) == 2 and len(set(keys)) == 1 and labels[0].casefold() not in BOOLEAN_WORDS:
        keys = list(labels)
    _check_class_count(column, labels, class_count=len(set(keys)))

    success_key = _find_success_key(column, success, labels, keys)
    if success_key in keys:
        success_label = labels[keys.index(success_key)]
    elif labels[0].isdigit():  # No row has the event.
        success_label = f"{success_key:g}"
    else:
        success_label = f"other than {labels[0]}"
    is_success = np.array([key == success_key for key in keys], dtype=float)
    return is_success[level_indices], success_label


def _check_class_count(column: pd.Series, labels: list[str], *, class_count: int) -> None:
    """Raise InputError if a binary response has more than two classes."""
    if class_count <= 2:
        return
    if is_text(column):
        remedy = "Merge them, or mark one as missing."
    else:
        remedy = "If they count successes, name the `trials` column."
    raise InputError(
        f"The response {column.name!r} has {class_count} classes ({format_value_list(labels)}), but a binary one has "
        f"two. {remedy}"
    )


def _find_success_key(column: pd.Series, success: object, labels: list[str], keys: list[_LevelKey]) -> _LevelKey:
    """Return the key of the event. Only a boolean response may have an event that no row has."""
    is_boolean = set(keys) <= _BOOLEAN_KEYS
    if success is None:
        if is_boolean:
            return 1.0
        raise InputError(
            f"The response {column.name!r} has the levels {format_value_list(sorted(labels))}. "
            f"Say which counts as the event with `success`, such as success={max(labels)!r}."
        )
    success_key = _match_level(success, labels, keys)
    if success_key in keys or (is_boolean and success_key in _BOOLEAN_KEYS):
        return success_key
    raise InputError(
        f"`success` is {success!r}, but the response {column.name!r} has only {format_value_list(labels)}."
    )


def _match_level(level: object, labels: list[str], keys: list[_LevelKey]) -> _LevelKey:
    """Return the key for `level`: by its label, by its numeric value (1 matches "01"), or else by normalising it."""
    if format_level(level) in labels:
        return keys[labels.index(format_level(level))]
    number = parse_exact_number(level)
    matching_keys = [key for label, key in zip(labels, keys, strict=True) if parse_exact_number(label) == number]
    if number is not None and len(matching_keys) == 1:
        return matching_keys[0]
    return normalize_level(level)
