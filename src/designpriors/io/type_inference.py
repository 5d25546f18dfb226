"""Convert each text column of a file to numbers, a yes/no factor or text levels."""

import unicodedata
from collections import Counter
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from designpriors._utils.levels import BOOLEAN_WORDS
from designpriors.formulas.names import format_value_list
from designpriors.io.arrow_strings import mask_cells
from designpriors.io.cells import FileCells, format_count
from designpriors.io.data_file import DataFile
from designpriors.io.missing import MissingValueMarkers
from designpriors.io.numbers import NAN_WORDS, NumberArray, TextColumn


def infer_column_types(cells: FileCells, markers: MissingValueMarkers, decimal: str | None) -> DataFile:
    """Convert each column, and mask the values that match `markers`.

    `decimal` is the user's setting, and applies only to numbers that are stored as text. A column that proves its
    decimal mark is read by that mark. The others follow `decimal`, or else the mark on which the proving columns agree.
    """
    missing_spellings = pa.array(markers.spellings)
    text_columns = {
        index: TextColumn(column, cells.stored_number_masks.get(index), missing_spellings)
        for index, column in enumerate(cells.columns)
        if isinstance(column, pa.Array)
    }
    proven_marks = {column.proven_decimal_mark for column in text_columns.values()} - {None}
    if not decimal:
        decimal = proven_marks.pop() if len(proven_marks) == 1 else None
    file = DataFile(
        cells=cells,
        decimal=decimal,
        text_columns={cells.names[index]: column for index, column in text_columns.items()},
    )

    # The keys are indices, since names may repeat.
    converted = {}
    for index, name in enumerate(cells.names):
        text_column = text_columns.get(index)
        if text_column is None:
            converted[index] = markers.mask_column(pd.Series(cells.columns[index], cells.row_numbers))
        elif text_column.decimal_marks:
            converted[index] = _convert_to_numbers(file, name, text_column, markers)
        else:
            converted[index] = _convert_to_levels(file, name, text_column, markers)
    file.table = pd.DataFrame(converted, cells.row_numbers).set_axis(cells.names, axis=1)
    return file


def _convert_to_numbers(file: DataFile, name: str, column: TextColumn, markers: MissingValueMarkers) -> NumberArray:
    """Return the column's values (n_rows,), and record its spellings, notes and any ambiguity in `file`."""
    if file.decimal is None and column.decimal_marks != ["."]:
        _record_ambiguous_mark(file, name, column)
    if column.number_text.null_count > column.text.null_count:
        is_nan_word = pc.and_(column.number_text.is_null(), column.text.is_valid())
        words = format_value_list(pc.unique(column.text.filter(is_nan_word)).to_pylist())
        row_count = format_count(column.expand_to_rows(is_nan_word).true_count, "row")
        file.cells.add_column_note(name, f"Among the numbers of {name!r}, {words} counts as missing ({row_count}).")
    file.number_spellings[name] = column.get_row_spellings()
    numbers = column.parse_numbers(column.proven_decimal_mark or file.decimal or ".")
    if markers.has_numbers:
        numbers = markers.mask_column(pd.Series(numbers)).values
    return column.expand_to_rows(numbers)


def _record_ambiguous_mark(file: DataFile, name: str, column: TextColumn) -> None:
    """Record an error if the column has a mark that neither a setting nor the file's other columns explain.

    A comma may then group thousands or separate a list. A point is ambiguous only if it is not the format's default.
    """
    ambiguous_marks = "," if file.cells.default_decimal == "." else ".,"
    is_ambiguous = column.find_entries_containing(ambiguous_marks)
    if is_ambiguous is not None:
        row_index, cell = column.find_first_row(is_ambiguous)
        file.ambiguity_errors[name] = (
            f"In the column {name!r}, row {file.cells.row_numbers[row_index]} has {cell!r}, and the file does not show "
            "which character is its decimal mark. Set `decimal` to '.' or ','."
        )


def _convert_to_levels(file: DataFile, name: str, column: TextColumn, markers: MissingValueMarkers) -> Any:
    """Return a pandas array (n_rows,) of the column's levels, and record its entries and notes in `file`."""
    entries = _compose_accents(column.text)
    if markers.finite_numbers:
        entries = mask_cells(entries, pa.array(markers.find_numeric_markers(entries)))
    lowercase_entries = pc.ascii_lower(entries)

    is_boolean_word = pc.is_in(lowercase_entries, pa.array(list(BOOLEAN_WORDS)))
    if is_boolean_word.false_count == entries.null_count:
        spelling_counts = _count_rows_by_level(column, entries, is_boolean_word)
        return column.expand_to_rows(_build_boolean_factor(lowercase_entries, spelling_counts))

    is_nan_word = pc.is_in(lowercase_entries, pa.array(NAN_WORDS))
    if is_nan_word.true_count:
        word_counts = _count_rows_by_level(column, entries, is_nan_word)
        row_count = format_count(word_counts.total(), "row")
        file.cells.add_column_note(
            name,
            f"In the text column {name!r}, {format_value_list(word_counts)} counts as a level ({row_count}). "
            "If it means that the value is missing, list it under `missing`.",
        )
    file.text_levels[name] = entries
    return column.expand_to_rows(entries.to_pandas().values)


def _compose_accents(entries: pa.Array) -> pa.Array:
    """Return the strings in Unicode form NFC, since an accented letter has two encodings that look the same."""
    is_non_ascii = pc.invert(pc.string_is_ascii(entries)).fill_null(False)
    if not is_non_ascii.true_count:
        return entries
    composed = [unicodedata.normalize("NFC", entry) for entry in entries.filter(is_non_ascii).to_pylist()]
    return pc.replace_with_mask(entries, is_non_ascii, pa.array(composed, pa.string()))


def _count_rows_by_level(column: TextColumn, entries: pa.Array, mask: pa.Array) -> Counter[str]:
    """Return the number of the column's rows that have each of the `entries` that `mask` selects."""
    row_counts = column.count_rows_per_entry()[mask.to_numpy(zero_copy_only=False)]
    counts = Counter[str]()
    for level, row_count in zip(entries.filter(mask).to_pylist(), row_counts.tolist(), strict=True):
        counts[level] += row_count
    return counts


def _build_boolean_factor(lowercase_entries: pa.Array, spelling_counts: Counter[str]) -> pd.Categorical:
    """Give true and false their most frequent spellings. False is the reference level, however the two sort."""
    spelling_by_value: dict[float, str] = {}
    for spelling, _ in spelling_counts.most_common():
        spelling_by_value.setdefault(BOOLEAN_WORDS[spelling.lower()], spelling)
    levels = [word and spelling_by_value[BOOLEAN_WORDS[word]] for word in lowercase_entries.to_pylist()]
    return pd.Categorical(levels, categories=[spelling_by_value[value] for value in sorted(spelling_by_value)])
