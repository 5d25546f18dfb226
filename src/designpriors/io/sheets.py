"""Read the values of the sheets of an Excel workbook. A formula gives its cached value, or is blank without one.

calamine reads the values and the merged ranges. In an xlsx file, openpyxl's slower streaming reader covers three gaps:

- calamine allocates the whole rectangle around a sheet's values, which takes gigabytes if one is far from the rest. If
  a sheet declares a size above the limit, openpyxl measures the rectangle first.
- calamine rounds integers above 2**53, and returns a date before 1900 as a time of day. openpyxl rereads a sheet that
  may have either.
- calamine ignores cells of empty text, which pandas writes for missing values. Final rows of those need a prediction
  too, so openpyxl rereads a sheet of new data that may have some.
"""

import datetime
import io
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import openpyxl
lazy from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from designpriors.errors import InputError
from designpriors.formulas.columns import MAX_EXACT_INTEGER
from designpriors.formulas.names import format_value_list
from designpriors.io import limits

type SheetValues = dict[int, dict[int, Any]]
"""The non-blank values by ascending row number and by column number, both counted from 1. A row may have no value."""

type _StreamedSheet = Any
"""A worksheet that openpyxl has opened in read-only mode."""

_ZIP_SIGNATURE = b"PK"


def read_sheets(path: Path, sheet_name: str | None, *, keep_empty_rows: bool) -> dict[str, SheetValues]:
    """Return, by name, the sheet `sheet_name`, or all visible sheets if that is None.

    With `keep_empty_rows`, the result extends to the last row that has a cell of empty text.
    """
    content = path.read_bytes()
    try:
        streamed_workbook = _open_streamed_workbook(content) if content.startswith(_ZIP_SIGNATURE) else None
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {}
        for name in _select_sheet_names(workbook, sheet_name):
            streamed_sheet = None if streamed_workbook is None else streamed_workbook[name]
            sheets[name] = _read_sheet(workbook, name, streamed_sheet, keep_empty_rows)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in zipfile, in the XML parser, in openpyxl or in calamine.
        format_name = path.suffix.lower().removeprefix(".")
        raise InputError(
            f"The file is not a readable {format_name} workbook ({error}). Save it again, or as CSV."
        ) from None
    return sheets


def _open_streamed_workbook(content: bytes) -> openpyxl.Workbook:
    """Check the decompressed size of an xlsx file, and open it without reading its sheets."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_file_size(sum(member.file_size for member in archive.infolist()))
    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)


def _select_sheet_names(workbook: CalamineWorkbook, sheet_name: str | None) -> list[str]:
    """Return `sheet_name`, or the names of the visible worksheets if that is None. Raise InputError if none exists."""
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if sheet_name is None:
        names = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [sheet.name for sheet in worksheets if sheet.name == sheet_name]
    if not names:
        listing = format_value_list(sheet.name for sheet in worksheets)
        raise InputError(f"`sheet` is {sheet_name!r}, but the workbook has only {listing}.")
    return names


def _read_sheet(
    workbook: CalamineWorkbook, name: str, streamed_sheet: _StreamedSheet | None, keep_empty_rows: bool
) -> SheetValues:
    """Read one sheet. `streamed_sheet` is the same sheet in openpyxl, or None in an xls file."""
    declared_row_count = None
    if streamed_sheet is not None:
        declared_row_count = streamed_sheet.max_row
        declared_cell_count = (declared_row_count or 0) * (streamed_sheet.max_column or 0)
        # The declared size includes cells that only have a format, and openpyxl would pad every row to it.
        streamed_sheet.reset_dimensions()
        if declared_cell_count > limits.MAX_SHEET_CELLS:
            _check_value_rectangle(streamed_sheet)

    sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    limits.check_sheet_size(sheet.height, sheet.width)
    values = dict(_iterate_calamine_rows(sheet))
    may_end_with_empty_rows = keep_empty_rows and declared_row_count != max(values, default=0)
    if streamed_sheet is not None and (may_end_with_empty_rows or _has_inexact_values(values)):
        values = dict(_iterate_streamed_rows(streamed_sheet))
    _fill_merged_cells(values, sheet)
    return values


def _check_value_rectangle(streamed_sheet: _StreamedSheet) -> None:
    """Raise InputError at the first row at which the rectangle around the sheet's values exceeds the limit."""
    first_row_index = None
    column_indices: set[int] = set()
    for row_index, row in enumerate(streamed_sheet.iter_rows(values_only=True)):
        if row.count(None) == len(row):
            continue
        if first_row_index is None:
            first_row_index = row_index
        column_indices.update(index for index, value in enumerate(row) if value is not None)
        limits.check_sheet_size(row_index - first_row_index + 1, max(column_indices) - min(column_indices) + 1)


def _iterate_calamine_rows(sheet: CalamineSheet) -> Iterator[tuple[int, dict[int, Any]]]:
    """Yield the number and the values of each row that has a value."""
    if sheet.start is None:
        return
    # calamine yields the empty rows above the first value, but omits the empty columns to its left.
    _, first_column_index = sheet.start
    for row_number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if row.count(None) < len(row):
            cells = enumerate(row, first_column_index + 1)
            values = {number: _convert_calamine_value(value) for number, value in cells if not _is_blank(value)}
            if values:
                yield row_number, values


def _convert_calamine_value(value: Any) -> Any:
    """Return a value in the type that openpyxl gives it, so that its text does not depend on the reader."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < MAX_EXACT_INTEGER else value
    if type(value) is datetime.date:
        return datetime.datetime.combine(value, datetime.time())
    return value.value if isinstance(value, CellError) else value


def _has_inexact_values(values: SheetValues) -> bool:
    """Return whether a value from calamine may be a rounded integer, or a date before 1900 without its day."""
    return any(
        abs(value) >= MAX_EXACT_INTEGER if isinstance(value, float) else isinstance(value, datetime.time)
        for row in values.values()
        for value in row.values()
    )


def _iterate_streamed_rows(streamed_sheet: _StreamedSheet) -> Iterator[tuple[int, dict[int, Any]]]:
    """Yield the number and the values of each row that has a value or a cell of empty text."""
    for row_number, row in enumerate(streamed_sheet.iter_rows(), 1):
        values = {cell.column: cell.value for cell in row if not _is_blank(cell.value)}
        # Empty text has the type "inlineStr", whereas a cell that only has a format has the type "n".
        if values or any(cell.data_type == "inlineStr" for cell in row):
            yield row_number, values


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _fill_merged_cells(values: SheetValues, sheet: CalamineSheet) -> None:
    """Copy each label that is merged down a column to its non-empty rows. The file stores it only in the first."""
    row_numbers = [row_number for row_number, row in values.items() if row]
    for (first_row_index, column_index), (last_row_index, _) in sheet.merged_cell_ranges:
        label = values.get(first_row_index + 1, {}).get(column_index + 1)
        if label is not None:
            start = bisect_left(row_numbers, first_row_index + 1)
            stop = bisect_right(row_numbers, last_row_index + 1)
            for row_number in row_numbers[start:stop]:
                values[row_number][column_index + 1] = label
