"""Limits on the size of an input file."""

from designpriors.errors import InputError

MAX_FILE_BYTES = 250_000_000
"""Applies to a file and to its decompressed content."""

MAX_SHEET_CELLS = 50_000_000
"""Applies to the smallest rectangle that contains a sheet's values."""


def check_file_size(byte_count: int) -> None:
    """Raise InputError if `byte_count` exceeds `MAX_FILE_BYTES`."""
    if byte_count > MAX_FILE_BYTES:
        raise InputError(
            f"The file's content is too large: the limit is {MAX_FILE_BYTES / 1e6:g} MB after decompression. "
            "Use a subset of its rows or columns."
        )


def check_sheet_size(row_count: int, column_count: int) -> None:
    """Raise InputError if a rectangle of this shape has more than `MAX_SHEET_CELLS` cells."""
    if row_count * column_count > MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet's values span {row_count:,} rows and {column_count:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Clear any cell far outside the table, or select another `sheet`."
        )


def check_has_rows(row_count: int) -> None:
    """Raise InputError if `row_count` is 0."""
    if not row_count:
        raise InputError("The file has no rows of data.")
