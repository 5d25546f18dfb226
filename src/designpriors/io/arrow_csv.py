"""The fast path for text files: Arrow's CSV parser, on the files that it reads as Python's strict csv reader does."""

import codecs
import io
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from designpriors.io.arrow_strings import concatenate_bytes, find_nonblank_cells, get_offsets
from designpriors.io.cells import Row
from designpriors.io.layout import SEPARATORS
from designpriors.io.stray_quotes import reject_merged_rows

_MIN_BLOCK_BYTES = 2**20
_BLOCK_BYTES_PER_COLUMN = 1500


class ParsedBody(NamedTuple):
    """The rows below a text file's header."""

    columns: list[pa.Array]
    """One array of strings per column."""
    row_numbers: np.ndarray
    """The number of each row's first line, of shape (n_rows,)."""


def parse_body_with_arrow(content: bytes, separator: str, header: Row, *, keep_blank: bool) -> ParsedBody | None:
    """Parse the rows of the UTF-8 `content` below `header`, and drop the blank ones unless `keep_blank` is set.

    Return None if the file needs the csv module: for example, if a row has another length than the header, a cell is
    only partly quoted, or no row remains.
    """
    header_number, names = header
    if separator not in SEPARATORS or any("\n" in name for name in names):
        return None
    body_start = sum(map(len, islice(io.BytesIO(content), header_number)))
    # Arrow would drop a byte-order mark at the start of the body, and would accept a stray quotation mark.
    if content.startswith(codecs.BOM_UTF8, body_start):
        return None
    body = pa.py_buffer(content)[body_start:]
    has_quotes = content.find(b'"', body_start) >= 0
    if has_quotes and not _has_valid_quoting(body, separator):
        return None

    column_keys = list(map(str, range(len(names))))
    block_size = max(_MIN_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(names))
    try:
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=column_keys, block_size=block_size, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(column_keys, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    row_numbers = np.arange(len(table)) + header_number + 1
    if has_quotes:
        row_numbers = _adjust_for_multiline_cells(columns, row_numbers, separator)
    if keep_blank and len(row_numbers):
        return ParsedBody(columns, row_numbers)
    return _drop_blank_rows(columns, row_numbers)


def _has_valid_quoting(body: pa.Buffer, separator: str) -> bool:
    """Return whether every cell that starts with a quotation mark is quoted as a whole, with inner marks doubled."""
    quoted_cell = '"([^"]|"")*"'
    unquoted_cell = f' *([^ "\n{separator}][^\n{separator}]*)?'
    cell = f"({quoted_cell}|{unquoted_cell})"
    # View the body as an array of one string, so that Arrow's regex engine can scan it without a copy.
    offsets = pa.py_buffer(np.array([0, body.size], np.int32))
    body_array = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, body])
    return pc.match_substring_regex(body_array, f"^(?:{cell}[\n{separator}])*{cell}$").true_count > 0


def _adjust_for_multiline_cells(columns: list[pa.Array], row_numbers: np.ndarray, separator: str) -> np.ndarray:
    """Return `row_numbers` shifted by the line breaks in earlier rows. Raise InputError if a cell has merged rows."""
    line_break_counts = np.zeros(len(row_numbers), int)
    candidate_rows = set()
    # Merged rows contain the separator, unless the file has one column.
    required_substring = separator if len(columns) > 1 else ""
    for column in columns:
        data = concatenate_bytes(column)
        if b"\n" in data:
            offsets = get_offsets(column)
            line_break_offsets = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + offsets[0]
            row_indices = np.searchsorted(offsets, line_break_offsets, "right") - 1
            np.add.at(line_break_counts, row_indices, 1)
            is_candidate = pc.match_substring(column.take(row_indices), required_substring)
            candidate_rows.update(row_indices[is_candidate.to_numpy(zero_copy_only=False)].tolist())
    row_numbers = row_numbers + np.cumsum(line_break_counts) - line_break_counts
    if candidate_rows:
        candidate_indices = sorted(candidate_rows)
        candidate_cells = zip(*(column.take(candidate_indices).to_pylist() for column in columns), strict=True)
        for row in zip(row_numbers[candidate_indices].tolist(), candidate_cells, strict=True):
            reject_merged_rows(row, separator)
    return row_numbers


def _drop_blank_rows(columns: list[pa.Array], row_numbers: np.ndarray) -> ParsedBody | None:
    """Return the rows that have a non-blank cell, or None if there are none."""
    blank_indices = np.flatnonzero(~find_nonblank_cells(columns[0]))
    for column in columns[1:]:
        if not blank_indices.size:
            break
        blank_indices = blank_indices[~find_nonblank_cells(column.take(blank_indices))]
    kept_count = len(row_numbers) - blank_indices.size
    if not kept_count:
        return None
    if not blank_indices.size:
        return ParsedBody(columns, row_numbers)
    # Blank rows are usually at the end, where a slice removes them without a copy.
    if blank_indices[0] == kept_count:
        return ParsedBody([column[:kept_count] for column in columns], row_numbers[:kept_count])
    kept_indices = np.delete(np.arange(len(row_numbers)), blank_indices)
    return ParsedBody([column.take(kept_indices) for column in columns], row_numbers[kept_indices])
