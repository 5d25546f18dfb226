"""An orthonormal basis of the columns of a design.

Jeffreys's prior is invariant under a linear change of basis, so all computations use the best-conditioned one.
Throughout, `columns` is the transposed design, of shape (d, n).
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from designpriors.errors import InputError

# Both pivots are relative to the column's norm. The Cholesky factorisation squares the condition number, so a design
# with a smaller pivot is factorised by QR.
_MIN_CHOLESKY_PIVOT = 1e-3
_MIN_INDEPENDENT_PIVOT = 1e-11
# An error message names the columns that contribute more than this fraction of the largest term of a dependency.
_MIN_REPORTED_CONTRIBUTION = 1e-6
_MAX_BLOCK_CELLS = 2**15
_MIN_BLOCK_ROWS = 256


def orthonormalize(columns: np.ndarray, names: Sequence[str], overwrite: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormalise a design through the triangular factor R of its QR decomposition.

    Parameters
    ----------
    columns : ndarray of shape (d, n)
        The transposed design.
    names : sequence of str
        The names of the columns, for error messages.
    overwrite : bool, default=False
        Whether to write the basis into `columns`.

    Returns
    -------
    basis : ndarray of shape (d, n)
        Orthonormal rows with the same span as those of `columns`.
    transform : ndarray of shape (d, d)
        Maps coefficients on the basis to coefficients of the design.

    Raises
    ------
    InputError
        If a column is not finite, or the columns are linearly dependent.
    """
    origin, shift_transform = _choose_origin(columns)
    blocks = make_row_blocks(columns)
    gram = np.zeros((len(columns), len(columns)))
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in blocks:
            shifted = columns[:, rows] - origin
            gram += shifted @ shifted.T
    norms = np.sqrt(gram.diagonal())
    if not np.isfinite(norms).all():
        name = names[int(np.argmin(np.isfinite(norms)))]
        raise InputError(
            f"Column {name!r} has NaN or infinite values, or values whose squares overflow. Correct or drop those rows."
        )

    upper, error_code = lapack.dpotrf(gram)
    if error_code or (upper.diagonal() < _MIN_CHOLESKY_PIVOT * norms).any():
        upper = np.zeros(gram.shape)
        upper[: min(columns.shape)] = np.linalg.qr((columns - origin).T, mode="r")
        _check_independence(upper, shift_transform, columns, names)
        upper *= np.sign(upper.diagonal())[:, None]

    upper_inverse = lapack.dtrtri(upper)[0]
    basis = columns if overwrite else np.empty(columns.shape)
    for rows in blocks:
        np.matmul(upper_inverse.T, columns[:, rows] - origin, out=basis[:, rows])
    return basis, shift_transform @ upper_inverse


def make_row_blocks(columns: np.ndarray) -> list[slice]:
    """Split the design's rows into blocks that stay in the CPU cache between two operations."""
    block_size = max(_MAX_BLOCK_CELLS // len(columns), _MIN_BLOCK_ROWS)
    return make_slices(columns.shape[1], block_size)


def make_slices(length: int, slice_length: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most `slice_length` items."""
    return [slice(start, start + slice_length) for start in range(0, length, slice_length)]


def bound_rounding_errors(columns: np.ndarray) -> np.ndarray:
    """Return a bound on the absolute rounding error of each column's values, of shape (d,).

    A column is taken to have been stored as float32 if that type holds its values exactly and some are not integers.
    """
    with np.errstate(over="ignore"):
        fits_float32 = (columns == columns.astype(np.float32)).all(axis=1)
    has_fractions = (columns != np.rint(columns)).any(axis=1)
    unit_roundoffs = np.where(fits_float32 & has_fractions, 2.0**-24, 2.0**-53)
    return np.abs(columns).max(axis=1) * unit_roundoffs


def _choose_origin(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an origin (d, 1) to subtract from the columns, and the matrix (d, d) that undoes that in the coefficients.

    If a constant column can absorb the shift, the origin is the first row: unlike the mean, it cancels a large common
    value exactly. Otherwise the origin is zero.
    """
    first_row = columns[:, 0]
    shift_transform = np.eye(len(columns))
    may_be_constant = (first_row == columns[:, -1]) & (first_row != 0) & np.isfinite(first_row)
    for index in np.flatnonzero(may_be_constant):
        if (columns[index] == first_row[index]).all():
            origin = first_row.copy()
            origin[index] = 0.0
            shift_transform[index] -= origin / first_row[index]
            return origin[:, None], shift_transform
    return np.zeros((len(columns), 1)), shift_transform


def _check_independence(
    upper: np.ndarray, shift_transform: np.ndarray, columns: np.ndarray, names: Sequence[str]
) -> None:
    """Raise InputError at the first column that is a combination of earlier ones, to within their rounding errors.

    `upper` (d, d) is the R factor of the shifted design, and `shift_transform` comes from `_choose_origin`.
    """
    norms = np.linalg.norm(upper, axis=0)
    error_norms = bound_rounding_errors(columns) * np.sqrt(columns.shape[1])
    for index in range(len(columns)):
        # This combination of the columns is minus the residual of column `index` on the earlier ones.
        combination = np.zeros(len(columns))
        combination[:index] = np.linalg.solve(upper[:index, :index], upper[:index, index])
        combination[index] = -1.0
        residual_norm = abs(upper[index, index])
        if residual_norm > max(_MIN_INDEPENDENT_PIVOT * norms[index], 4 * np.abs(combination) @ error_norms):
            continue
        contributions = np.abs(shift_transform @ combination) * np.linalg.norm(columns, axis=1)
        is_involved = contributions > _MIN_REPORTED_CONTRIBUTION * contributions.max()
        involved_names = [repr(names[other]) for other in np.flatnonzero(is_involved).tolist() if other != index]
        cause = f"is a linear combination of {', '.join(involved_names)}" if involved_names else "is zero in every row"
        raise InputError(
            f"Column {names[index]!r} {cause}. Jeffreys's prior needs independent columns, so drop one of these."
        )
