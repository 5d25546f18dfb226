"""Match the cells of a new file to a model's levels. Each cell is matched independently of the other rows.

A cell is interpreted by the first of these that applies:

1. Its value label in the new file.
2. A missing-value marker, or a code that the training file declared missing.
3. Its value label in the training file.
4. The level with the same spelling, or else the only level with the same normalised value, as in 2.0 for 2.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from designpriors._utils.levels import BOOLEAN_WORDS, normalize_level, parse_exact_number
from designpriors.formulas import columns
from designpriors.formulas.encoder import InputColumn
from designpriors.formulas.file_schema import ColumnSchema
from designpriors.io.cells import ValueLabels
from designpriors.io.data_file import DataFile, normalize_label
from designpriors.io.missing import MissingValueMarkers
from designpriors.io.numbers import NAN_WORDS, parse_number
from designpriors.io.value_labels import format_code, qualify_label

# Below this, `format_code` gives every digit of an integral float.
_MAX_FORMATTED_CODE = 1e15
# A larger number stays a float, since a cell such as 1e999999 would make a huge integer.
_MAX_INTEGER_LEVEL = 1e30


class LevelMatch(NamedTuple):
    """The interpretation of one cell."""

    value: Any
    """The model's level, or the cell's value if it is unseen, or None if it is missing."""
    is_unseen: bool = False
    is_other_type: bool = False
    """Whether an unseen value is a number among text levels, or text among numeric levels."""


_MISSING = LevelMatch(None)


def match_levels(
    file: DataFile,
    heading: str,
    column: InputColumn,
    schema: ColumnSchema,
    *,
    markers: MissingValueMarkers,
    decimal: str | None,
) -> pd.DataFrame:
    """Match each cell of a column to a training level.

    Parameters
    ----------
    file : DataFile
        The new file.
    heading : str
        The column's name in `file`.
    column : InputColumn
        The column's type and levels in the training data.
    schema : ColumnSchema
        The column's notation and codes in the training file.
    markers : MissingValueMarkers
        The values that mean missing.
    decimal : str or None
        The user's setting for the new file.

    Returns
    -------
    DataFrame of shape (n_rows, 3)
        The fields of each row's `LevelMatch`, with the dtype object.
    """
    stored = file.cells.stored_codes.get(heading)
    matcher = _LevelMatcher(
        column,
        schema,
        markers=markers,
        decimal=decimal or schema.decimal,
        file_labels={} if stored is None or schema.uses_codes else stored.labels,
    )
    cells = read_text_cells(file, heading) if stored is None else stored.codes
    indices, distinct_cells = pd.factorize(cells)
    values = pd.Series(distinct_cells)
    if columns.is_narrow_float(values.dtype) and not column.widens_float32:
        values = columns.normalize_column(values)
    matches = list(map(matcher.match_cell, distinct_cells.tolist(), values.tolist(), strict=True))
    matches.append(_MISSING)  # A missing cell has the index -1.
    return pd.DataFrame(matches, dtype=object).take(indices).set_axis(cells.index)


def read_text_cells(file: DataFile, heading: str) -> pd.Series:
    """Return a text column's trimmed cells as written, with None for missing ones. Other columns are unchanged."""
    column = file.text_columns.get(heading)
    if column is None:
        return file.table[heading]
    entries = np.array([text and unicodedata.normalize("NFC", text) for text in column.text.to_pylist()], object)
    return pd.Series(column.expand_to_rows(entries), index=file.table.index, dtype=object)


class _LevelMatcher:
    """Matches single cells to the levels of one column. `file_labels` are the value labels of the new file."""

    def __init__(
        self,
        column: InputColumn,
        schema: ColumnSchema,
        *,
        markers: MissingValueMarkers,
        decimal: str | None,
        file_labels: ValueLabels,
    ) -> None:
        levels = column.labels or []
        self._markers = markers
        self._decimal = decimal
        self._file_labels = file_labels
        self._is_case_sensitive = column.is_declared_factor
        self._has_binary_levels = all(normalize_level(level) in (0, 1) for level in levels)
        self._has_only_numbers = all(parse_exact_number(level) is not None for level in levels)
        self._has_any_number = any(parse_exact_number(level) is not None for level in levels)
        self._has_only_numbers_or_booleans = self._has_only_numbers or all(isinstance(level, bool) for level in levels)

        self._level_by_spelling = {str(level): level for level in levels}
        keys = list(map(self._compute_key, levels))
        key_counts = Counter(keys)
        self._level_by_key = {key: level for key, level in zip(keys, levels, strict=True) if key_counts[key] == 1}

        self._level_by_training_code = {_normalize_code(code): level for code, level in schema.value_labels}
        self._training_missing_ranges = schema.missing_ranges
        # A file that labels some code differently has another code book, so the training file's does not apply.
        if not all(self._is_consistent_with_training(code, label) for code, label in file_labels.items()):
            self._level_by_training_code = {}
            self._training_missing_ranges = ()

    def match_cell(self, stored_value: Any, value: Any) -> LevelMatch:
        """Interpret one cell. `stored_value` is the key of any value label, and `value` is the same as a plain type."""
        is_integral_float = isinstance(value, float) and value.is_integer() and abs(value) < _MAX_FORMATTED_CODE
        text = format_code(value) if is_integral_float else str(value)
        if (label_match := self._match_file_label(stored_value, text)) is not None:
            return label_match

        numbers = _parse_possible_numbers(text, self._decimal if isinstance(value, str) else ".")
        code = numbers[0] if numbers else text
        if self._markers.is_missing(text) or self._markers.is_missing(code):
            return _MISSING
        # Where a level is spelt like a code, a cell is the level, unless its file has value labels and so holds codes.
        if text not in self._level_by_spelling or self._file_labels:
            if self._is_declared_missing(code):
                return _MISSING
            if code in self._level_by_training_code:
                text = self._level_by_training_code[code]
                numbers = []
                if self._markers.is_missing(text):
                    return _MISSING
        level = self._find_level(text, numbers)
        return self._classify_unmatched_cell(text, numbers) if level is None else LevelMatch(level)

    def _match_file_label(self, stored_value: Any, code_text: str) -> LevelMatch | None:
        """Match a cell by its label in the new file. Return None if it has no label, or if its code should decide."""
        label = self._file_labels.get(stored_value)
        if label is None:
            return None
        for spelling in (qualify_label(stored_value, label), label):
            if (level := self._find_level(spelling)) is not None:
                return LevelMatch(level)
        # A label that is not a level is unseen, unless the levels are the codes themselves.
        are_levels_codes = not self._level_by_training_code and (
            code_text in self._level_by_spelling or self._has_only_numbers_or_booleans
        )
        return None if are_levels_codes else LevelMatch(label, is_unseen=True)

    def _find_level(self, text: str, numbers: Sequence[Decimal] = ()) -> Any:
        """Return the level spelt as `text`, or else the only one with its key or one of its `numbers`, or else None."""
        if text in self._level_by_spelling:
            return self._level_by_spelling[text]
        keys = [*numbers, self._compute_key(text)]
        return next((self._level_by_key[key] for key in keys if key in self._level_by_key), None)

    def _classify_unmatched_cell(self, text: str, numbers: list[Decimal]) -> LevelMatch:
        """Interpret a cell that matches no level as missing or unseen. `numbers` are its possible numeric values."""
        if text.lower() in NAN_WORDS and self._has_only_numbers_or_booleans:
            return _MISSING
        if numbers and self._has_only_numbers:
            # The unseen value gets the type of the levels.
            if isinstance(next(iter(self._level_by_spelling.values())), str):
                return LevelMatch(text, is_unseen=True)
            number = numbers[0]
            is_integer = abs(number) < _MAX_INTEGER_LEVEL and number == number.to_integral_value()
            return LevelMatch(int(number) if is_integer else float(number), is_unseen=True)
        is_other_type = self._has_only_numbers_or_booleans or (bool(numbers) and not self._has_any_number)
        return LevelMatch(text, is_unseen=True, is_other_type=is_other_type)

    def _compute_key(self, level: Any) -> Decimal | str:
        """Return the normalised value that equivalent spellings of a level have in common."""
        text = str(level)
        if self._has_binary_levels and text.casefold() in BOOLEAN_WORDS:
            return Decimal(BOOLEAN_WORDS[text.casefold()])
        if (number := parse_exact_number(level)) is not None:
            return number
        return text if self._is_case_sensitive else normalize_label(text)

    def _is_consistent_with_training(self, code: Any, label: str) -> bool:
        """Return whether the training file gave `code` an equivalent label, or none."""
        level = self._level_by_training_code.get(_normalize_code(code))
        if level is None:
            return True
        return normalize_label(level) in (normalize_label(label), normalize_label(qualify_label(code, label)))

    def _is_declared_missing(self, code: Decimal | str) -> bool:
        """Return whether `code` is in one of the training file's ranges of missing codes."""
        for low, high in self._training_missing_ranges:
            if _normalize_code(low) == code:
                return True
            if isinstance(code, Decimal) and not isinstance(low, str) and low <= float(code) <= high:
                return True
        return False


def _parse_possible_numbers(text: str, decimal: str | None) -> list[Decimal]:
    """Return the numbers that `text` may spell. One such as 1,000 has two values, unless `decimal` selects one."""
    number_by_mark = {mark: number for mark in ".," if (number := parse_number(text, mark)) is not None}
    return [number_by_mark[decimal]] if decimal in number_by_mark else list(number_by_mark.values())


def _normalize_code(code: Any) -> Any:
    """Return a numeric code as a Decimal, so that 1, 1.0 and "1" are equal. Return any other code unchanged."""
    number = parse_exact_number(code)
    return code if number is None else number
