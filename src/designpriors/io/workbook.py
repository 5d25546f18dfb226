"""Select the sheet of a workbook that holds the table, and convert its values to named columns of text."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from designpriors.errors import InputError
from designpriors.formulas.names import format_value_list
from designpriors.io.cells import FileCells, ReadOptions, Row, clean_name
from designpriors.io.header import collect_named_columns, find_header, find_named_header, transpose_rows
from designpriors.io.limits import check_sheet_size
from designpriors.io.sheets import SheetValues, read_sheets


def read_workbook(path: Path, options: ReadOptions) -> FileCells:
    """Read the sheet that `options` names, or else the only visible sheet that holds a table."""
    sheet_name = None if options.sheet is None else str(options.sheet)
    sheet = _select_table_sheet(read_sheets(path, sheet_name, keep_empty_rows=options.is_new_data))
    if options.is_new_data:
        row_numbers = list(range(min(sheet, default=1), max(sheet, default=0) + 1))
    else:
        row_numbers = [row_number for row_number, values in sheet.items() if values]
    # Column 1 is always included, because only that column can hold row names.
    column_numbers = sorted({1}.union(*sheet.values()))
    check_sheet_size(len(row_numbers), len(column_numbers))
    row_values = [sheet.get(row_number, {}) for row_number in row_numbers]
    rows = [
        (row_number, tuple(str(values.get(column_number, "")) for column_number in column_numbers))
        for row_number, values in zip(row_numbers, row_values, strict=True)
    ]

    header_index = _find_header_index(rows, sheet, options)
    header = rows[header_index]
    body = slice(header_index + 1, None)
    cells = collect_named_columns(
        header,
        dict(zip(column_numbers, transpose_rows(header, rows[body]), strict=False)),
        np.array(row_numbers[body]),
        has_title=header_index > 0 and options.header_row is None,
        is_new_data=options.is_new_data,
    )
    _, names = header
    named_column_numbers = [number for number, name in zip(column_numbers, names, strict=True) if clean_name(name)]
    for index, column_number in enumerate(named_column_numbers):
        # `isinstance` would count booleans as numbers.
        is_number = [type(values.get(column_number)) in (int, float) for values in row_values[body]]
        cells.stored_number_masks[index] = pa.array(is_number)
    return cells


def _select_table_sheet(sheets: dict[str, SheetValues]) -> SheetValues:
    """Return the only sheet that holds a table, or the first sheet if none does. Raise InputError if several do."""
    table_names = [name for name, sheet in sheets.items() if _is_table(sheet)]
    if len(table_names) > 1:
        raise InputError(
            f"The workbook has the sheets {format_value_list(table_names)}. Name the one to read with `sheet`."
        )
    return sheets[table_names[0]] if table_names else next(iter(sheets.values()))


def _is_table(sheet: SheetValues) -> bool:
    """Return whether the values occupy several rows and several columns, unlike a title page or a read-me."""
    filled_rows = [values for values in sheet.values() if values]
    return len(filled_rows) > 1 and len(set().union(*filled_rows)) > 1


def _find_header_index(rows: list[Row], sheet: SheetValues, options: ReadOptions) -> int:
    """Return the index of the header in `rows`, which may include empty rows."""
    if options.required_columns and not options.header_row:
        header_index = find_named_header(rows, options.required_columns)
        if header_index is not None:
            return header_index
    filled_rows = [(row_number, cells) for row_number, cells in rows if sheet.get(row_number)]
    return rows.index(filled_rows[find_header(filled_rows, options.header_row)])
