"""Validate and encode right-censored times.

The observed response is a structured array of (event, time), as in scikit-survival. The encoded response is an array of
floats of shape (n_rows, 3), with the columns TIME, EVENT and STRATUM.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from designpriors._utils.floats import convert_to_float64
from designpriors._utils.validation import check_array
from designpriors.errors import InputError

TIME = 0
EVENT = 1
STRATUM = 2

TIE_TOLERANCE = float(np.sqrt(np.finfo(float).eps))


def make_survival_array(event: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Return a structured array (n_rows,) with the fields `event` and `time`, in which near ties are merged."""
    y = np.empty(len(time), [("event", bool), ("time", float)])
    y["event"] = event
    y["time"] = merge_near_ties(time)
    return y


def merge_near_ties(times: np.ndarray) -> np.ndarray:
    """Replace times that differ by rounding error, such as 0.3 and 40.5 - 40.2, with the lowest among them.

    As in `aeqSurv` of R's survival package, neighbouring times are tied if they differ by at most TIE_TOLERANCE of the
    mean distinct time. R also ties times by their absolute difference, which would depend on their unit.
    """
    distinct_times, distinct_indices = np.unique(times, return_inverse=True)
    if len(distinct_times) < 2:
        return times
    starts_group = np.diff(distinct_times, prepend=-np.inf) > TIE_TOLERANCE * np.abs(distinct_times).mean()
    group_indices = starts_group.cumsum() - 1
    return distinct_times[starts_group][group_indices][distinct_indices]


def check_times(times: ArrayLike, name: str = "times") -> np.ndarray:
    """Return one or more times as finite float64 values (n_times,). Error messages call the parameter `name`."""
    values = np.atleast_1d(times)
    if values.dtype.kind == "f" and values.ndim == 1:
        values = convert_to_float64(values)
    return check_array(name, values, 1)


def encode_survival_response(y: Any) -> np.ndarray:
    """Validate and encode a survival response.

    Parameters
    ----------
    y : structured array of shape (n_rows,) or array-like of shape (n_rows, 2)
        The event indicators and the times, in either order. The indicator is the field or column in which more values
        are 0 or 1, and the first in a tie.

    Returns
    -------
    ndarray of shape (n_rows, 3)
        The encoded response, with near ties merged and every row in stratum 0.

    Raises
    ------
    InputError
        If `y` has another shape, an indicator is neither 0 nor 1, or a time is not positive and finite.
    """
    events, times = (check_times(column, "y") for column in _split_response_columns(y))
    if np.isin(times, (0, 1)).mean() > np.isin(events, (0, 1)).mean():
        events, times = times, events
    invalid_rows = np.flatnonzero((events != 0) & (events != 1))
    if invalid_rows.size:
        row = invalid_rows[0]
        raise InputError(
            f"The event indicator must be true or 1 for an event, and false or 0 for a censored time, but y holds "
            f"{events[row]:g} at row {row} (counting from 0). Convert a status code with a comparison, such as "
            "status == 2."
        )
    invalid_rows = np.flatnonzero(times <= 0)
    if invalid_rows.size:
        row = invalid_rows[0]
        raise InputError(f"Times must be positive, but y holds {times[row]:g} at row {row} (counting from 0).")
    return np.column_stack([merge_near_ties(times), events, np.zeros(len(times))])


def _split_response_columns(y: Any) -> list[np.ndarray]:
    """Return the two fields or columns of `y`, or raise InputError."""
    if getattr(getattr(y, "dtype", None), "names", None):
        columns = [y[name] for name in y.dtype.names]
    else:
        table = np.asarray(y)
        columns = list(table.T) if table.ndim == 2 else []
    if len(columns) != 2:
        raise InputError(
            "y must hold (event, time) for each row, as two fields of a structured array or as two columns, such as "
            "numpy.rec.fromarrays([event, time])."
        )
    return columns


def encode_strata(strata: ArrayLike, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct labels (n_strata,), and the index of each row's label among them (row_count,)."""
    if np.shape(strata) != (row_count,):
        raise InputError(f"strata must have one label for each of the {row_count} rows; got shape {np.shape(strata)}.")
    label_indices, labels = pd.factorize(pd.Series(strata), sort=True)
    if label_indices.min() < 0:
        raise InputError(f"strata has no label at row {label_indices.argmin()} (counting from 0).")
    return np.asarray(labels), label_indices


def sort_by_risk_set(y: np.ndarray) -> np.ndarray:
    """Return the indices (n_rows,) that sort an encoded response by stratum, then descending time, then event.

    The rows that are at risk at an event time are then a prefix of their stratum, which ends with that time's events.
    """
    return np.lexsort((y[:, EVENT], -y[:, TIME], y[:, STRATUM]))
