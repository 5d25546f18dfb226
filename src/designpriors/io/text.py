"""Read the cells of a CSV or TSV file.

Python's csv module in strict mode defines the result. Arrow's faster parser reads the files on which the two agree.
"""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from designpriors.io.arrow_csv import ParsedBody, parse_body_with_arrow
from designpriors.io.cells import FileCells, ReadOptions, Row, is_blank
from designpriors.io.decoding import read_as_utf8
from designpriors.io.header import collect_named_columns, transpose_rows
from designpriors.io.layout import Layout, infer_layout, iterate_rows
from designpriors.io.stray_quotes import reject_merged_rows


def read_text(path: Path, options: ReadOptions) -> FileCells:
    """Read a delimited text file, which may be compressed with gzip."""
    content, encoding_notes = read_as_utf8(path, options.encoding, options.default_encoding)
    with _allow_long_cells(len(content)):
        layout = infer_layout(content, options)
        if b'\\"' in content:
            # R's write.table escapes a quotation mark with a backslash, which other writers treat as literal.
            r_content = content.replace(b'\\"', b'""')
            r_layout = infer_layout(r_content, options)
            if r_layout.has_row_names or r_layout.separator == " ":
                content = r_content
                layout = r_layout
        cells = _parse_cells(content, layout, options.is_new_data)
    cells.notes += encoding_notes
    # Semicolons indicate a locale in which 1.234 may mean 1234.
    cells.default_decimal = None if layout.separator == ";" else "."
    return cells


@contextmanager
def _allow_long_cells(max_length: int) -> Iterator[None]:
    """Raise the csv module's process-wide limit on a cell's length for the duration of the block."""
    previous_limit = csv.field_size_limit(max(max_length, csv.field_size_limit()))
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _parse_cells(content: bytes, layout: Layout, is_new_data: bool) -> FileCells:
    """Parse the header and the rows below it."""
    separator = layout.separator
    # A title may hold any quotation marks, but from the header on they must be paired.
    header_number, names = next(iterate_rows(content, separator, layout.header_row, strict=True))
    reject_merged_rows((header_number, names), separator)
    if layout.has_row_names:
        names = ("", *names)
    header = (header_number, names)
    # Blank lines at the end are not rows, except in a file of one column, where each is an empty cell.
    if is_new_data and len(names) > 1 and content.endswith((b"\n\n", b" \n")):
        content = content.rstrip(b"\n ") + b"\n"

    body = parse_body_with_arrow(content, separator, header, keep_blank=is_new_data)
    if body is None:
        body = _parse_body_with_csv_module(content, layout, header, keep_blank=is_new_data)
    cells = collect_named_columns(
        header, dict(enumerate(body.columns, 1)), body.row_numbers, has_title=layout.has_title, is_new_data=is_new_data
    )
    cells.separator = separator if len(names) > 1 else None
    return cells


def _parse_body_with_csv_module(content: bytes, layout: Layout, header: Row, *, keep_blank: bool) -> ParsedBody:
    """Parse the rows below the header. Raise InputError for a malformed row."""
    _, names = header
    width = len(names)
    rows = iterate_rows(content, layout.separator, layout.header_row, strict=True, keep_blank=keep_blank)
    blank_cells = ("",) * width
    body = [(row_number, blank_cells if is_blank(cells) else cells) for row_number, cells in islice(rows, 1, None)]
    for row_number, cells in body:
        unpadded_cells = cells[:width] if is_blank(cells[width:]) else cells
        reject_merged_rows((row_number, unpadded_cells), layout.separator)
    return ParsedBody(transpose_rows(header, body), np.array([row_number for row_number, _ in body]))
