"""Read a numeric column of a new file, under a decimal mark that the file's other rows cannot silently change."""

import pandas as pd
import pyarrow.compute as pc

from designpriors._utils.levels import parse_exact_number
from designpriors.errors import InputError
from designpriors.formulas import columns
from designpriors.formulas.file_schema import ColumnSchema
from designpriors.io.cells import FileCells, ValueLabels
from designpriors.io.data_file import DataFile
from designpriors.io.missing import MissingValueMarkers


def read_numbers(
    file: DataFile,
    heading: str,
    schema: ColumnSchema,
    *,
    training_separator: str | None,
    decimal: str | None,
    markers: MissingValueMarkers,
) -> pd.Series:
    """Read a column that was numeric in the fit.

    Parameters
    ----------
    file : DataFile
        The new file.
    heading : str
        The column's name in `file`.
    schema : ColumnSchema
        The column's notation and codes in the training file.
    training_separator : str or None
        The field separator of the training file, if it had one.
    decimal : str or None
        The user's setting for the new file.
    markers : MissingValueMarkers
        The values that mean missing.

    Returns
    -------
    Series of shape (n_rows,)
        The numbers. Codes that the training file declared missing are masked.

    Raises
    ------
    InputError
        If a cell is not a number, or if its value is ambiguous.
    """
    values = file.table[heading]
    stored = file.cells.stored_codes.get(heading)
    column = file.text_columns.get(heading)
    if heading in file.cells.labeled_columns and stored is not None:
        if not schema.uses_codes:
            _check_numeric_labels(heading, stored.labels)
        are_numbers = all(parse_exact_number(code) is not None for code in stored.codes.dropna().unique())
        values = pd.to_numeric(stored.codes) if are_numbers else stored.codes
    elif column is not None and column.decimal_marks:
        mark = _choose_decimal_mark(file, heading, schema, training_separator, decimal)
        numbers = column.expand_to_rows(column.parse_numbers(mark))
        values = markers.mask_column(pd.Series(numbers, values.index, name=heading))
    if values.dtype.kind not in "biuf" and values.notna().any():
        # Raises InputError with the first cell that is not a number.
        columns.convert_to_finite_floats(columns.normalize_column(values.dropna().rename(heading)), "The column")
    for low, high in schema.missing_ranges:
        if values.dtype.kind in "iuf" and not isinstance(low, str):
            values = values.mask(values.between(low, high).fillna(False))
    return values


def _check_numeric_labels(heading: str, labels: ValueLabels) -> None:
    """Raise InputError if all labels are numbers and one differs from its code, as in 1 = "10": either may be meant."""
    number_by_code = {code: parse_exact_number(label) for code, label in labels.items()}
    if None in number_by_code.values():
        return
    for code, number in number_by_code.items():
        if number != parse_exact_number(code):
            raise InputError(
                f"The model takes {heading!r} as numbers, but the file labels its code {code} as {labels[code]!r}. "
                "Store the values themselves or, if the codes are meant, list the column under `codes`."
            )


def _choose_decimal_mark(
    file: DataFile, heading: str, schema: ColumnSchema, training_separator: str | None, decimal: str | None
) -> str:
    """Return the decimal mark of a text column. The parameters are those of `read_numbers`.

    The choice matters only for a cell such as 1.234, which is a number under both marks. Such a cell is read by the
    mark that is expected before any row is seen, and InputError is raised if other rows contradict that mark. Only if
    no mark is expected do the file's other numbers decide.
    """
    column = file.text_columns[heading]
    is_ambiguous = column.find_ambiguous_entries()
    if not is_ambiguous.true_count:
        return column.decimal_marks[0]
    ambiguous_entries = column.localized_text.filter(is_ambiguous)
    ambiguous_marks = {mark for mark in ".," if pc.match_substring(ambiguous_entries, mark).true_count}
    expected_mark = decimal or _infer_expected_mark(file.cells, ambiguous_marks, schema, training_separator)
    observed_mark = column.proven_decimal_mark or file.decimal
    marks = {mark for mark in (expected_mark, observed_mark) if mark is not None}
    if len(marks) == 1:
        return marks.pop()

    if marks:
        cause = f"the decimal mark {expected_mark!r} was expected, but other cells use {observed_mark!r}"
    else:
        cause = "the file does not show which character is its decimal mark"
    row_index, cell = column.find_first_row(is_ambiguous)
    raise InputError(
        f"In the column {heading!r}, row {file.cells.row_numbers[row_index]} has {cell!r}, and {cause}. "
        "Set `decimal` to the file's mark, '.' or ','."
    )


def _infer_expected_mark(
    cells: FileCells, ambiguous_marks: set[str], schema: ColumnSchema, training_separator: str | None
) -> str | None:
    """Return the decimal mark that follows from the training file and the new file's separator, or None if none does.

    `ambiguous_marks` are those of "." and "," that occur in the ambiguous cells.
    """
    separator = cells.separator
    is_same_dialect = separator in (None, training_separator) or (training_separator is None and separator != ",")
    were_marks_in_training = ambiguous_marks == {schema.decimal} or schema.has_grouping
    if is_same_dialect and schema.decimal is not None and were_marks_in_training:
        return schema.decimal
    may_group_with_points = schema.decimal == "," and (
        schema.has_grouping or (is_same_dialect and separator is not None)
    )
    return cells.default_decimal if ambiguous_marks == {"."} and not may_group_with_points else None
