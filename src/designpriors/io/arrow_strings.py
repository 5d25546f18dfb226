"""Operations on Arrow string arrays. Most read the buffers with NumPy, which is much faster than a pass over cells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def get_offsets(column: pa.Array) -> np.ndarray:
    """Return the start of each cell in the data buffer, and the end of the last cell, of shape (n_cells + 1,)."""
    byte_offset = column.offset * np.dtype(np.int32).itemsize
    return np.frombuffer(column.buffers()[1], np.int32, count=len(column) + 1, offset=byte_offset)


def concatenate_bytes(column: pa.Array) -> bytes:
    """Return the UTF-8 bytes of all cells, which may include those of null cells."""
    start, end = get_offsets(column)[[0, -1]].tolist()
    return column.buffers()[2][start:end].to_pybytes()


def mask_cells(column: pa.Array, mask: pa.Array) -> pa.Array:
    """Return `column` with nulls where `mask` is true, without copying its text. If none is, return `column` itself."""
    if not mask.true_count:
        return column
    is_valid = pc.and_not(column.is_valid(), mask).to_numpy(zero_copy_only=False)
    buffers = [np.packbits(is_valid, bitorder="little"), get_offsets(column), column.buffers()[2]]
    return pa.Array.from_buffers(pa.string(), len(column), [*map(pa.py_buffer, buffers)])


def find_nonblank_cells(column: pa.Array) -> np.ndarray:
    """Return the mask (n_cells,) of the cells that contain more than whitespace."""
    return pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() > 0


def trim_whitespace(column: pa.Array) -> pa.Array:
    """Strip each cell, unless a scan of the bytes shows that the column has no whitespace."""
    # As signed bytes, ASCII whitespace is at most 32 and every non-ASCII byte is negative.
    min_byte = np.frombuffer(concatenate_bytes(column), np.int8).min(initial=127)
    return column if min_byte > ord(" ") else pc.utf8_trim_whitespace(column)


def mask_words(column: pa.Array, words: pa.Array, *, ignore_case: bool = False) -> pa.Array:
    """Return `column` with nulls in the cells that equal one of `words`, which are lower case if `ignore_case` is set.

    Only the cells that are empty or end in the last byte of a word are looked up, since most columns have few.
    """
    offsets = get_offsets(column)
    data = np.frombuffer(column.buffers()[2], np.uint8)
    is_final_byte = np.zeros(256, bool)
    for word in filter(None, words.to_pylist()):
        is_final_byte[[word.encode()[-1], word.upper().encode()[-1]]] = True
    mask = offsets[1:] == offsets[:-1]
    if is_final_byte.any() and data.size:
        mask |= is_final_byte.take(data.take(offsets[1:] - 1))
    candidate_indices = np.flatnonzero(mask)
    if not candidate_indices.size:
        return column
    candidates = column.take(candidate_indices)
    if ignore_case:
        candidates = pc.ascii_lower(candidates)
    mask[candidate_indices] = pc.is_in(candidates, words).to_numpy(zero_copy_only=False)
    return mask_cells(column, pa.array(mask))
