"""Find the header among the rows of a text file or a sheet, and convert the rows below it to named columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from designpriors.errors import InputError
from designpriors.io.arrow_strings import find_nonblank_cells
from designpriors.io.cells import FileCells, Row, clean_name, format_count, is_blank

MAX_SAMPLE_ROWS = 200
"""The number of leading rows from which the layout is inferred."""

_MAX_TITLE_CELLS = 3
_SUMMARY_LABEL = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)


def find_header(rows: list[Row], header_row: int | None) -> int:
    """Return the index in `rows` of the row numbered `header_row`, or else of the first row as full as the data.

    Titles and notes above the header fill fewer cells.
    """
    if header_row is not None:
        row_numbers = [row_number for row_number, _ in rows]
        if header_row not in row_numbers:
            raise InputError(f"`header_row` is {header_row}, but that row is blank or past the end of the file.")
        return row_numbers.index(header_row)
    if not rows:
        raise InputError("The file is empty.")
    filled_by_row = [{i for i, cell in enumerate(cells) if cell.strip()} for _, cells in rows[:MAX_SAMPLE_ROWS]]
    widths = sorted(map(len, filled_by_row))
    data_width = widths[len(widths) * 3 // 4]  # The upper quartile.
    for index, filled_columns in enumerate(filled_by_row):
        width = len(filled_columns)
        # R and pandas leave the column of row names unnamed.
        lacks_only_first_name = width > 1 and filled_columns == set(range(1, data_width))
        if width >= data_width or lacks_only_first_name or width > _MAX_TITLE_CELLS:
            return index
    return 0


def find_named_header(rows: list[Row], names: Sequence[str]) -> int | None:
    """Return the index of the first of the fullest rows that contain all of `names`, or None if no row does."""
    expected = set(map(normalize_column_name, names))
    widths = {
        index: sum(1 for cell in cells if cell.strip())
        for index, (_, cells) in enumerate(rows[:MAX_SAMPLE_ROWS])
        if len(cells) >= len(expected)
        and _can_contain_name(cells, names[0])
        and expected <= set(map(normalize_column_name, cells))
    }
    return max(widths, key=widths.__getitem__, default=None)


def _can_contain_name(cells: Sequence[str], name: str) -> bool:
    """Test a cheap necessary condition for `name` to be among `cells`, to avoid normalising thousands of numbers."""
    letters = re.search(r"[a-z]+", normalize_column_name(name))
    return letters is None or letters[0] in "".join(cells).casefold()


def normalize_column_name(name: str) -> str:
    """Remove what another program may have changed: letter case, and the choice among space, dot and underscore."""
    return re.sub(r"[ ._]+", " ", clean_name(name).casefold())


def transpose_rows(header: Row, body: list[Row]) -> list[pa.Array]:
    """Return the columns of `body` up to the header's last name. Raise InputError for a row of another length."""
    header_number, names = header
    if not body:
        raise InputError(f"There are no rows of data below the header in row {header_number}.")
    width = max(column_number for column_number, name in enumerate(names, 1) if name.strip())
    # Blank cells past the header are padding only if the rows agree on them. In one row they mean a shifted value.
    modal_length = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    padded_lengths = (max(modal_length, width), len(names))
    for row_number, cells in body:
        if len(cells) != width and (len(cells) not in padded_lengths or not is_blank(cells[width:])):
            raise InputError(
                f"Row {row_number} has {format_count(len(cells), 'cell')}, starting with {cells[0][:40]!r}, but the "
                f"header in row {header_number} names {width} columns. Correct or remove the row, or set "
                "`header_row` or `separator`."
            )
    columns = zip(*(cells[:width] for _, cells in body), strict=True)
    return [pa.array(column, pa.string()) for column in columns]


def collect_named_columns(
    header: Row, columns: dict[int, pa.Array], row_numbers: np.ndarray, *, has_title: bool, is_new_data: bool
) -> FileCells:
    """Pair the columns with the header's names, and drop unnamed columns that are blank or hold row names.

    Parameters
    ----------
    header : Row
        The header.
    columns : dict of int to pyarrow.Array
        The columns by their numbers in the file, counted from 1, in the order of the header's cells.
    row_numbers : ndarray of shape (n_rows,)
        The number of each row in the file.
    has_title : bool
        Whether rows above the header were skipped.
    is_new_data : bool
        Whether the file holds rows to predict.

    Returns
    -------
    FileCells
        The named columns.
    """
    header_number, header_cells = header
    cells = FileCells(row_numbers=row_numbers)
    if has_title:
        cells.notes.append(f"The header is in row {header_number}, and the rows above it were skipped.")
    for header_cell, (column_number, column) in zip(header_cells, columns.items(), strict=False):
        if name := clean_name(header_cell):
            cells.names.append(name)
            cells.columns.append(column)
        elif column_number == 1 and _contains_row_names(column, allow_blanks=is_new_data):
            cells.notes.append("The first column has no name. It was taken for row names and left out.")
        elif find_nonblank_cells(column).any():
            raise InputError(f"Column {column_number} has values but no name. Name it, or set `header_row`.")
    # In new data, every row gets a prediction, and a level may be called Average.
    if not is_new_data:
        _reject_summary_row(columns.values(), row_numbers[-1])
    return cells


def _contains_row_names(column: pa.Array, *, allow_blanks: bool) -> bool:
    """Return whether the cells are distinct."""
    names = column.filter(find_nonblank_cells(column)) if allow_blanks else column
    return len(names) > 0 and len(names.unique()) == len(names)


def _reject_summary_row(columns: Iterable[pa.Array], last_row_number: int) -> None:
    """Raise InputError if the last row starts with a label such as "Total" that no other row of its column has."""
    column = next(column for column in columns if column[-1].as_py().strip())
    label = column[-1].as_py().strip()
    if _SUMMARY_LABEL.fullmatch(label) and pc.equal(pc.utf8_trim_whitespace(column), label).true_count == 1:
        raise InputError(
            f"The last row, {last_row_number}, is labelled {label!r}, so it is not an observation. Remove it."
        )
