"""Infer the separator and the header row of a text file from a sample of its first rows.

The sample is parsed once with each candidate separator. The first of these rules that applies decides:

1. In new data, the header is the row that contains the model's column names.
2. A file in the format of R's `write.table` has a header with one cell fewer than every other row.
3. Otherwise, the separator is the one that gives the most rows of equal length, and `find_header` picks the header.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from designpriors.errors import InputError
from designpriors.io.cells import ReadOptions, Row, is_blank
from designpriors.io.header import MAX_SAMPLE_ROWS, find_header, find_named_header
from designpriors.io.stray_quotes import find_numeric_cells

SEPARATORS = "\t;|,"
"""In order of precedence: where two fit equally well, the comma is a decimal mark or part of a name."""

_MIN_SAMPLE_ROWS = 10
_MAX_SAMPLE_CHARACTERS = 500_000

type _Samples = dict[str, list[Row]]
"""The first rows of the file, as each candidate separator splits them."""


class Layout(NamedTuple):
    """How a text file is divided into a header and cells."""

    separator: str
    header_row: int
    """The header's line number, counted from 1."""
    has_title: bool = False
    """Whether rows above the header were skipped."""
    has_row_names: bool = False
    """Whether each row has one more cell than the header, as in the output of R's `write.table`."""


def infer_layout(content: bytes, options: ReadOptions) -> Layout:
    """Return the layout of the UTF-8 `content`, subject to the `separator` and `header_row` of `options`."""
    given_separator = "\t" if options.separator == "tab" else options.separator
    samples = {
        separator: _read_sample(content, separator, options.header_row or 1)
        for separator in given_separator or f"{SEPARATORS} "
    }
    row_name_layouts = {
        separator: Layout(separator, header_row=rows[0][0], has_row_names=True)
        for separator, rows in samples.items()
        if _has_row_names(content, separator, rows) and (separator != " " or _is_space_separated(content, rows))
    }
    # Spaces also occur within cells, so they remain a candidate only if all rows have the same length.
    if not given_separator and " " not in row_name_layouts:
        rows = samples[" "]
        if not (_is_space_separated(content, rows) and _count_cells(rows[0]) == _count_cells(rows[1])):
            del samples[" "]

    if options.required_columns and not options.header_row:
        # The names decide, so that a row is read in the same way whatever the other rows hold.
        layout = _find_layout_by_names(samples, row_name_layouts, options.required_columns)
        if layout is not None:
            return layout
    if row_name_layouts:
        return max(row_name_layouts.values(), key=lambda layout: _count_cells(samples[layout.separator][0]))
    separator = max(samples, key=lambda candidate: _measure_regularity(samples[candidate]))
    header_index = find_header(samples[separator], options.header_row)
    header_row, _ = samples[separator][header_index]
    return Layout(separator, header_row, has_title=header_index > 0)


def iterate_rows(
    content: bytes, separator: str, first_line: int, *, strict: bool, keep_blank: bool = False
) -> Iterator[Row]:
    """Parse rows with Python's csv module.

    Parameters
    ----------
    content : bytes
        The UTF-8 text of the whole file.
    separator : str
        The field separator.
    first_line : int
        The number of the line at which to start, counted from 1.
    strict : bool
        Whether a misplaced quotation mark raises InputError.
    keep_blank : bool, default False
        Whether to yield blank rows.

    Yields
    ------
    Row
        The number of the row's first line, and its cells.
    """
    lines = map(bytes.decode, islice(io.BytesIO(content), first_line - 1, None))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    row_number = first_line
    try:
        for cells in reader:
            if keep_blank or not is_blank(cells):
                yield row_number, tuple(cells)
            row_number = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Row {row_number} opens a quotation mark that does not close at the end of a cell ({error}). Close or "
            'remove it. Within a quoted cell, write a quotation mark twice, as in "5"" nail".'
        ) from None


def _read_sample(content: bytes, separator: str, first_line: int) -> list[Row]:
    """Return enough rows to infer the layout. Syntax errors are reported later, once the layout is known."""
    rows = []
    character_count = 0
    with suppress(InputError):
        for row_number, cells in islice(iterate_rows(content, separator, first_line, strict=False), MAX_SAMPLE_ROWS):
            rows.append((row_number, cells))
            character_count += sum(map(len, cells))
            if character_count > _MAX_SAMPLE_CHARACTERS and len(rows) >= _MIN_SAMPLE_ROWS:
                break
    return rows


def _find_layout_by_names(
    samples: _Samples, row_name_layouts: dict[str, Layout], names: Sequence[str]
) -> Layout | None:
    """Return the layout with the widest header that contains all of `names`, or None if no header does."""
    header_indices = {separator: find_named_header(rows, names) for separator, rows in samples.items()}
    headers = {separator: samples[separator][index] for separator, index in header_indices.items() if index is not None}
    if not headers:
        return None
    best_separator = max(headers, key=lambda separator: _count_cells(headers[separator]))
    header_row, header_cells = headers[best_separator]
    for separator, layout in row_name_layouts.items():
        if header_indices[separator] == 0 and _count_cells(headers[separator]) == len(header_cells):
            return layout
    return Layout(best_separator, header_row, has_title=header_indices[best_separator] != 0)


def _measure_regularity(rows: list[Row]) -> float:
    """Return the largest fraction of the rows that have the same number of cells, for numbers above 1."""
    row_counts_by_length = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(row_counts_by_length.values(), default=0) / max(len(rows), 1)


def _is_space_separated(content: bytes, rows: list[Row]) -> bool:
    """Return whether spaces split all rows equally, and the first has no other separator outside quotation marks."""
    if len(rows) < 2:
        return False
    header, *body = rows
    unquoted_header = re.sub(r'"[^"]*"', "", _get_first_line(content, header))
    lengths = set(map(_count_cells, body))
    if set(unquoted_header) & set(SEPARATORS) or len(lengths) > 1:
        return False
    length = lengths.pop()
    return length > 1 and length - _count_cells(header) in (0, 1)


def _has_row_names(content: bytes, separator: str, rows: list[Row]) -> bool:
    """Return whether the first row is a header that lacks a name only for a first column of distinct labels."""
    if len(rows) < 2:
        return False
    header, *body = (cells for _, cells in rows)
    if {len(cells) for cells in body} != {len(header) + 1} or not all(map(str.strip, header)):
        return False
    # Without quotes, an extra cell is more likely to come from a decimal comma or from a space within a value.
    is_quoted = _get_first_line(content, rows[1]).startswith('"')
    if not is_quoted and (separator == "," or (separator == " " and len(header) == 1)):
        return False
    # If the first row were a title, the second would be a header, which has no number.
    if not find_numeric_cells(body[0]):
        return False
    has_distinct_labels = len({cells[0] for cells in body}) == len(body)
    has_trailing_separators = not any(cells[-1].strip() for cells in body)
    return has_distinct_labels and not has_trailing_separators


def _count_cells(row: Row) -> int:
    _, cells = row
    return len(cells)


def _get_first_line(content: bytes, row: Row) -> str:
    """Return the unparsed line on which `row` starts."""
    row_number, _ = row
    return next(islice(io.BytesIO(content), row_number - 1, None)).decode()
