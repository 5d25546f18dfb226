"""Detect rows that two stray quotation marks, such as inch or ditto marks, have merged into one cell.

The result is valid CSV, so the parser reports nothing and the rows between the marks would be lost. A multiline cell is
therefore split again as if its quotation marks were literal, and is rejected if its lines resemble rows of the table.
"""

import re
from collections.abc import Sequence

from designpriors.errors import InputError
from designpriors.io.cells import Row

_NUMERIC_CELL = re.compile(r"\s*([-+]?[.,]?\d[-\d.,:/eE]*|NA)\s*")
# Lines of text that are as long as a row are evidence of rows only if their count plus that length reaches this.
_MIN_TEXT_ROWS_PLUS_COLUMNS = 5


def reject_merged_rows(row: Row, separator: str) -> None:
    """Raise InputError if the lines of a multiline cell in `row` resemble rows."""
    row_number, cells = row
    if "\n" not in "".join(cells):
        return
    are_complete_rows = _are_complete_rows(cells, separator)
    for index, cell in enumerate(cells):
        if "\n" in cell and (are_complete_rows or (separator in cell and _contains_rows(cells, index, separator))):
            closing_row_number = row_number + "".join(cells[: index + 1]).count("\n")
            raise InputError(
                f"Row {row_number} opens a quotation mark that closes only in row {closing_row_number}, and the lines "
                "between look like rows. Remove both marks or, if it is one cell, its line breaks."
            )


def find_numeric_cells(cells: Sequence[str]) -> set[int]:
    """Return the indices of the cells that hold a number, a date or NA."""
    return {index for index, cell in enumerate(cells) if _NUMERIC_CELL.fullmatch(cell)}


def _are_complete_rows(cells: Sequence[str], separator: str) -> bool:
    """Return whether, with literal quotation marks, each line would be a row of the table's width.

    The exception is prose, which has a space after every comma and is left to `_contains_rows`.
    """
    multiline_cells = [cell if "\n" in cell else "" for cell in cells]
    lines = [line for line in separator.join(multiline_cells).split("\n") if line.strip(" ") or len(cells) == 1]
    if len(lines) < 2 or any(line.count(separator) != len(cells) - 1 for line in lines):
        return False
    text = "".join(multiline_cells)
    is_prose = separator == "," and 0 < text.count(", ") == text.count(",")
    return not is_prose


def _contains_rows(cells: Sequence[str], index: int, separator: str) -> bool:
    """Return whether the multiline cell `cells[index]` contains rows or parts of rows.

    The lines of an address can have as many commas as a row, but not its numbers in the same columns.
    """
    cells_before = cells[:index]
    cells_after = cells[index + 1 :]
    lines = cells[index].split("\n")
    first_line, *middle_lines, last_line = (line.split(separator) for line in lines)

    # Whatever the lengths of the lines, the cell may start with the end of a row and end with the start of one.
    if len(first_line) > len(cells_after) and len(last_line) > len(cells_before):
        row_start = last_line[: len(cells_before)]
        row_end = first_line[len(first_line) - len(cells_after) :]
        if _are_numeric_columns_equal([*row_start, *row_end], [*cells_before, *cells_after]):
            return True

    # One line may be a whole row. Prose has a space after its commas.
    outer_cells = [*cells_before, "", *cells_after]
    padded_lines = [[""] * len(cells_before) + first_line, *middle_lines, last_line + [""] * len(cells_after)]
    for line, line_cells in zip(lines, padded_lines, strict=True):
        is_row_shaped = len(line_cells) == len(cells) and f"{separator} " not in line
        if is_row_shaped and _are_numeric_columns_equal(line_cells, outer_cells):
            return True

    literal_rows = [[*cells_before, *first_line], *middle_lines, [*last_line, *cells_after]]
    return _are_similar_rows(literal_rows, outer_cells)


def _are_similar_rows(literal_rows: list[list[str]], outer_cells: list[str]) -> bool:
    """Return whether several of `literal_rows`, the rows under literal quotation marks, resemble each other.

    `outer_cells` is the parsed row with its multiline cell blank. In a table without numbers, the only evidence is the
    lengths of the rows.
    """
    width = len(outer_cells)
    numeric_columns = [find_numeric_cells(row) for row in literal_rows if len(row) == width]
    if len(numeric_columns) < 2:
        return False
    first_columns, *other_columns = numeric_columns
    if len(literal_rows[0]) == len(literal_rows[-1]) == width:
        if any(first_columns & columns for columns in other_columns):
            return True
        is_text_table = not first_columns and ("" in literal_rows[0] or not any(other_columns))
    else:
        is_text_table = not any(numeric_columns) and not find_numeric_cells(outer_cells)
    return is_text_table and len(numeric_columns) + width >= _MIN_TEXT_ROWS_PLUS_COLUMNS


def _are_numeric_columns_equal(row: Sequence[str], other_row: Sequence[str]) -> bool:
    """Return whether, among the columns that both rows fill, the same non-empty set is numeric in each."""
    filled_columns = {index for index, pair in enumerate(zip(row, other_row, strict=True)) if all(map(str.strip, pair))}
    numeric_columns = find_numeric_cells(row) & filled_columns
    return bool(numeric_columns) and numeric_columns == find_numeric_cells(other_row) & filled_columns
