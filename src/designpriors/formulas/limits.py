"""Size limits of a formula and of its design matrix. Each is checked before the work that it bounds."""

from collections.abc import Callable, Sized
from functools import wraps
from typing import Any

import numpy as np

from designpriors._utils.validation import MAX_DENSE_CELLS
from designpriors.errors import InputError

MAX_INTERACTION_TERMS = 200_000
MAX_INTERACTION_ORDER = 10
MAX_COLUMNS = 1_000_000
MAX_LEVELS = 1000
MAX_EXPRESSION_DEPTH = 300
MAX_BASIS_COLUMNS = 1000
MAX_BASIS_DEGREE = 100

EXPRESSION_DEPTH_MESSAGE = (
    f"A term nests more operations than the limit of {MAX_EXPRESSION_DEPTH}, where each + of a sum is one level. "
    "Add its values to the data as a column."
)

BASIS_PARAMETERS = {
    "poly": ("degree",),
    "bs": ("df", "knots", "degree"),
    "cr": ("df", "knots"),
    "cs": ("df", "knots"),
    "cc": ("df", "knots"),
}
"""The positional parameters of each polynomial or spline transform, from the second to the last that sets its size."""


def check_level_count(factor_name: str, level_count: int) -> None:
    """Raise InputError if a factor has more than MAX_LEVELS levels."""
    if level_count > MAX_LEVELS:
        raise InputError(
            f"The factor {factor_name!r} has {level_count} levels, and the limit is {MAX_LEVELS}. "
            "Merge levels or remove it from the formula."
        )


def check_column_count(column_count: int) -> None:
    """Raise InputError if a formula expands to more than MAX_COLUMNS columns."""
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"The formula expands to {column_count:,} columns, counting one for each level of a factor, and the limit "
            f"is {MAX_COLUMNS:,}. Remove interactions or merge levels."
        )


def check_cell_count(row_count: int, column_count: int) -> None:
    """Raise InputError if a design matrix with at least `column_count` columns exceeds MAX_DENSE_CELLS."""
    if row_count * column_count > MAX_DENSE_CELLS:
        raise InputError(
            f"The design matrix would have {row_count:,} rows × {column_count:,} or more columns, and the limit is "
            f"{MAX_DENSE_CELLS:,} cells. Remove terms, merge levels or use fewer rows."
        )


def limit_basis_size(name: str, transform: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap formulaic's polynomial or spline transform `name`, so that an oversized basis raises InputError."""

    @wraps(transform)
    def apply_transform(x: Any, *arguments: Any, **keywords: Any) -> Any:
        settings = dict(zip(BASIS_PARAMETERS[name], arguments, strict=False)) | keywords
        knot_lists = [settings.get("knots"), settings.get("_state", {}).get("knots")]
        knot_count = max(len(knots) if isinstance(knots, Sized) else 0 for knots in knot_lists)
        degree = settings.get("degree") or 0
        column_count = max(settings.get("df") or 0, knot_count, degree)
        if degree > MAX_BASIS_DEGREE or column_count > MAX_BASIS_COLUMNS:
            raise InputError(
                f"The limits of {name}() are degree={MAX_BASIS_DEGREE} and {MAX_BASIS_COLUMNS:,} columns or knots; "
                f"got {column_count:,}."
            )
        check_cell_count(np.size(x), column_count)
        return transform(x, *arguments, **keywords)

    return apply_transform
