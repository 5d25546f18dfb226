"""The conditions that a design must meet before a copula prior can be fitted to it and tuned."""

from collections.abc import Iterator

import numpy as np

from designpriors._utils.validation import MAX_DENSE_CELLS
from designpriors.families import get_family
from designpriors.formulas.design import Design

# No exposure is e⁵⁰ times another, so offsets with a wider range are not logarithms.
_MAX_LOG_OFFSET_RANGE = 50


def get_validation_error(
    design: Design, max_cells: int = MAX_DENSE_CELLS, *, expands_trials: bool = True
) -> str | None:
    """Check that a copula prior can be fitted to a design.

    Parameters
    ----------
    design : Design
        The training data.
    max_cells : int, default MAX_DENSE_CELLS
        The limit on the number of observations times the number of columns.
    expands_trials : bool, default True
        Whether each trial will be an observation. If not, a row gives at most two weighted observations.

    Returns
    -------
    str or None
        The error message, or None if the design is valid.
    """
    if not design.terms:
        return "The formula has no predictor to put a prior on."
    if get_family(design.family).has_log_offset and np.ptp(design.offset) > _MAX_LOG_OFFSET_RANGE:
        return f"The offsets span {np.ptp(design.offset):,.0f}, but they are logarithms. Give the log of the exposure."
    observations_per_row = design.trials if expands_trials else design.trials.clip(max=2)
    cell_count = observations_per_row.sum() * design.X.shape[1]
    if cell_count > max_cells:
        unit = "trials" if design.is_binary and expands_trials else "rows"
        return f"The design has {cell_count:,.0f} cells ({unit} × columns), and the limit is {max_cells:,}."
    return None


def iterate_row_categories(design: Design) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each category of rows of which cross-validation needs at least one row per fold.

    A category is a qualifier of the word "rows" for messages, and a mask of shape (n_rows,). The classes of a
    multiclass response come in order of increasing frequency.
    """
    if design.is_binary:
        yield " with the event", design.y > 0
        yield " without the event", design.y < design.trials
    elif design.classes is not None:
        for class_index in np.bincount(design.y.astype(int)).argsort(kind="stable"):
            yield f" of the class {design.classes[class_index]!r}", design.y == class_index
    elif design.event is not None:
        yield " with the event", design.event
    else:
        yield get_family(design.family).find_informative_rows(design.y)
