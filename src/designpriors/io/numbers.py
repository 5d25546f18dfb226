"""Decide whether a text column holds numbers and under which decimal marks, and parse them.

Arrow's cast to float reads most columns in one pass. A column that it rejects is trimmed, its missing values are
masked, and the cast is tried again. Only then are the cells matched with a pattern that allows thousands separators.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from designpriors._utils.levels import parse_exact_number
from designpriors.formulas.columns import MAX_EXACT_INTEGER
from designpriors.io.arrow_strings import concatenate_bytes, get_offsets, mask_cells, mask_words, trim_whitespace

NAN_WORDS = ["na", "n/a", "nan", "null", "#n/a", "<na>"]
"""These mean missing among numbers. In a text column each could be a level, as NA is for North America."""

# The number of leading cells that are tested before a whole column is.
_PROBE_LENGTH = 100
# Up to this length, probing a column or dictionary-encoding it costs more than it saves.
_MAX_SHORT_COLUMN_LENGTH = 2000
# The length of a thousands separator with its digits, as in ",000".
_THOUSANDS_GROUP_LENGTH = 4

_GROUPING_CHARACTERS_BY_MARK = {".": ", '’\u00a0\u202f", ",": ". '’\u00a0\u202f"}
# All the words that a cast accepts, so that the pattern and the cast agree under both marks.
_NON_FINITE_PATTERN = "(?i:inf|infinity|nan)"
# A number whose value depends on the decimal mark.
_AMBIGUOUS_NUMBER_PATTERN = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}([eE][-+]?\d+)?$"
_SWAP_MARKS_TABLE = bytes.maketrans(b".,", b",.")
_FLOAT_CAST_OPTIONS = pc.CastOptions(pa.float64())

type NumberArray = np.ndarray | pd.arrays.IntegerArray


def _build_number_pattern(mark: str) -> str:
    """Return the regular expression of a number with the decimal `mark` and optional thousands separators."""
    integer_part = rf"(\d+|[1-9]\d{{0,2}}([{_GROUPING_CHARACTERS_BY_MARK[mark]}]\d{{3}})+)"
    mantissa = rf"({integer_part}([{mark}]\d*)?|[{mark}]\d+)"
    return rf"^[-+−]?({mantissa}([eE][-+]?\d+)?|{_NON_FINITE_PATTERN})$"


_NUMBER_PATTERN_BY_MARK = {mark: _build_number_pattern(mark) for mark in ".,"}


class TextColumn:
    """A column of strings, and the decimal marks under which all of them are numbers.

    A long column with many repeats is dictionary-encoded. Its arrays then have one *entry* per distinct string, and
    otherwise one per row. `expand_to_rows` maps entries to rows.

    Parameters
    ----------
    text : pyarrow.Array of shape (n_rows,)
        The cells.
    is_stored_number : pyarrow.Array of shape (n_rows,), or None
        The mask of the cells that the file stores as numbers, if its format has typed cells.
    missing_spellings : pyarrow.Array
        The strings that mean missing, including the empty string.

    Attributes
    ----------
    text : pyarrow.Array of shape (n_entries,)
        The trimmed cells, with nulls for `missing_spellings`.
    number_text : pyarrow.Array of shape (n_entries,)
        `text`, with nulls for `NAN_WORDS` too.
    localized_text : pyarrow.Array of shape (n_entries,)
        `number_text`, with nulls for stored numbers too. The decimal mark applies only to the remaining cells.
    decimal_marks : list of str
        The marks under which every cell is a number: both for cells such as 1 or 1,234, and none for a text column.
    """

    def __init__(self, text: pa.Array, is_stored_number: pa.Array | None, missing_spellings: pa.Array) -> None:
        self._entry_indices: np.ndarray | None = None
        if is_stored_number is None and _has_many_repeats(text):
            encoded = text.dictionary_encode(null_encoding="encode")
            text = encoded.dictionary
            self._entry_indices = encoded.indices.to_numpy()
        if len(text) > _MAX_SHORT_COLUMN_LENGTH:
            # Empty cells would make the first cast fail.
            text = mask_cells(text, pa.array(np.diff(get_offsets(text)) == 0))
        self.text = text
        self.number_text = text
        self.localized_text = text

        has_missing_markers = len(missing_spellings) > 1
        self._floats_by_mark = {} if is_stored_number is not None or has_missing_markers else _cast_by_mark(text)
        # A cast also accepts "nan", which has to be masked as one of `NAN_WORDS`.
        is_fully_parsed = any(
            np.count_nonzero(np.isnan(floats)) == text.null_count for floats in self._floats_by_mark.values()
        )
        if not is_fully_parsed:
            self.text = mask_words(trim_whitespace(text), missing_spellings)
            self.number_text = mask_words(self.text, pa.array(NAN_WORDS), ignore_case=True)
            self.localized_text = self.number_text
            if is_stored_number is not None:
                self.localized_text = mask_cells(self.number_text, is_stored_number)
            self._floats_by_mark = _cast_by_mark(self.localized_text)
        self.decimal_marks = self._infer_decimal_marks()

    @property
    def proven_decimal_mark(self) -> str | None:
        """The decimal mark, if the cells are numbers under exactly one."""
        return self.decimal_marks[0] if len(self.decimal_marks) == 1 else None

    def expand_to_rows(self, values: Any) -> Any:
        """Map a NumPy, pandas or Arrow array of shape (n_entries,) to one of shape (n_rows,)."""
        return values if self._entry_indices is None else values.take(self._entry_indices)

    def count_rows_per_entry(self) -> np.ndarray:
        """Return the number of rows that each entry represents, of shape (n_entries,)."""
        return np.ones(len(self.text), int) if self._entry_indices is None else np.bincount(self._entry_indices)

    def get_row_spellings(self) -> pa.Array:
        """Return each row's number as the file spells it, in a string array or a dictionary array of strings."""
        if self._entry_indices is None:
            return self.number_text
        return pa.DictionaryArray.from_arrays(self._entry_indices, self.number_text, safe=False)

    def find_first_row(self, entry_mask: pa.Array) -> tuple[int, str]:
        """Return the index and the text of the first row whose entry is true in `entry_mask`."""
        row_index = pc.index(self.expand_to_rows(entry_mask), True).as_py()
        return row_index, self.expand_to_rows(self.text)[row_index].as_py()

    def find_entries_containing(self, characters: str) -> pa.Array | None:
        """Return the mask of the `localized_text` entries with one of the ASCII `characters`, or None if none has."""
        data = concatenate_bytes(self.localized_text)
        if not any(byte in data for byte in characters.encode()):
            return None
        mask = pc.match_substring_regex(self.localized_text, f"[{characters}]")
        return mask if mask.true_count else None

    def find_ambiguous_entries(self) -> pa.Array:
        """Return the mask of the entries such as 1.234, whose value depends on the decimal mark."""
        return pc.match_substring_regex(self.localized_text, _AMBIGUOUS_NUMBER_PATTERN).fill_null(False)

    def parse_numbers(self, mark: str) -> NumberArray:
        """Return the values (n_entries,) under `mark`, which is one of `decimal_marks`, as integers if all are."""
        floats = self._floats_by_mark.get(mark)
        has_stored_numbers = self.localized_text is not self.number_text
        if floats is None or has_stored_numbers:
            floats = self._normalize_notation(mark).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return convert_integral_floats(floats, lambda: self._normalize_notation(mark))

    def _infer_decimal_marks(self) -> list[str]:
        """Return the marks under which every cell of `localized_text` is a number."""
        cells = self.localized_text
        for mark in self._floats_by_mark:
            if _is_proven_decimal_mark(cells, mark):
                return [mark]
        if "." in self._floats_by_mark and b"." not in concatenate_bytes(cells):
            # The cells have neither mark, so their values are the same under both.
            self._floats_by_mark[","] = self._floats_by_mark["."]
        return [mark for mark in ".," if mark in self._floats_by_mark or _are_all_numbers(cells, mark)]

    def _normalize_notation(self, mark: str) -> pa.Array:
        """Return the entries in Python's notation: with a decimal point, an ASCII minus and no thousands separator."""
        text = pc.replace_substring_regex(self.localized_text, f"[{_GROUPING_CHARACTERS_BY_MARK[mark]}]", "")
        text = pc.replace_substring(text, mark, ".")
        text = pc.replace_substring(text, "−", "-")
        return pc.coalesce(text, self.number_text)


def parse_number(text: str, mark: str) -> Decimal | None:
    """Return the finite number that one cell spells under the decimal `mark`, or None if it spells none."""
    if not re.match(_NUMBER_PATTERN_BY_MARK[mark], text, re.ASCII):
        return None
    ungrouped = re.sub(f"[{_GROUPING_CHARACTERS_BY_MARK[mark]}]", "", text)
    return parse_exact_number(ungrouped.replace(mark, ".").replace("−", "-"))


def convert_integral_floats(floats: np.ndarray, get_text: Callable[[], pa.Array] | None = None) -> NumberArray:
    """Return `floats` as integers if all are integral or NaN, so that as levels they read 1 and not 1.0.

    Integers too long for a float are parsed exactly from the result of `get_text`. Without it, they remain floats.
    """
    if 0 < float(floats[0]) % 1 < 1:  # The first value usually decides.
        return floats
    is_missing = np.isnan(floats)
    if is_missing.all() or not (is_missing | (floats == np.round(floats))).all():
        return floats
    if np.nanmax(np.abs(floats)) < MAX_EXACT_INTEGER:
        integers = np.where(is_missing, 0, floats).astype(np.int64)
    elif get_text is None:
        return floats
    else:
        try:
            integers = np.array(get_text().fill_null("0").cast(pa.int64()))
        except pa.ArrowInvalid:
            return floats
    return pd.arrays.IntegerArray(integers, is_missing) if is_missing.any() else integers


def _has_many_repeats(column: pa.Array) -> bool:
    """Return whether the column is long, and fewer than half of its first cells are distinct."""
    if len(column) <= _MAX_SHORT_COLUMN_LENGTH:
        return False
    return pc.count_distinct(column[:_MAX_SHORT_COLUMN_LENGTH]).as_py() < _MAX_SHORT_COLUMN_LENGTH / 2


def _are_all_numbers(column: pa.Array, mark: str) -> bool:
    """Return whether every non-null cell is a number under the decimal `mark`."""
    pattern = _NUMBER_PATTERN_BY_MARK[mark]
    return not any(pc.match_substring_regex(cells, pattern).false_count for cells in (column[:_PROBE_LENGTH], column))


def _is_proven_decimal_mark(column: pa.Array, mark: str) -> bool:
    """Return whether `mark` cannot be a thousands separator in some cell, such as 0.25. The first often decides."""
    first_cell = column[0].as_py() or ""
    if mark in first_cell and len(first_cell) - first_cell.index(mark) != _THOUSANDS_GROUP_LENGTH:
        return True
    for cells in (column[:_PROBE_LENGTH], column):
        if mark.encode() in concatenate_bytes(cells):
            mark_indices = pc.find_substring(cells, mark).to_numpy(zero_copy_only=False)
            suffix_lengths = np.diff(get_offsets(cells)) - mark_indices
            if ((mark_indices >= 0) & (suffix_lengths != _THOUSANDS_GROUP_LENGTH)).any():
                return True
    return False


def _cast_by_mark(column: pa.Array) -> dict[str, np.ndarray]:
    """Return the first decimal mark under which a cast reads the column, with the values. Empty if there is none."""
    for mark in ".,":
        if (floats := _cast_to_floats(column, mark)) is not None:
            return {mark: floats}
    return {}


def _cast_to_floats(column: pa.Array, mark: str) -> np.ndarray | None:
    """Return the values under the decimal `mark`, with NaN for nulls, or None if the cast rejects a cell."""
    # A failing cast is slow, and does not stop at the first invalid cell.
    if len(column) > _MAX_SHORT_COLUMN_LENGTH and _cast_to_floats(column[:_PROBE_LENGTH], mark) is None:
        return None
    if mark == ",":
        validity, offsets, data = column.buffers()
        swapped_data = pa.py_buffer(data[: int(get_offsets(column)[-1])].to_pybytes().translate(_SWAP_MARKS_TABLE))
        buffers = [validity, offsets, swapped_data]
        column = pa.Array.from_buffers(pa.string(), len(column), buffers, offset=column.offset)
    try:
        return pc.call_function("cast", [column], _FLOAT_CAST_OPTIONS).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
