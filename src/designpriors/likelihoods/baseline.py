"""Survival curves under proportional hazards: S(t | η) = exp(−H₀(t)·exp(η)), for a cumulative baseline hazard H₀.

Saved models predict with this module, so it must not import numba.
"""

import warnings
from typing import NamedTuple

import numpy as np

from designpriors.likelihoods.censoring import TIE_TOLERANCE

# Prevents overflow in exp. The survival probability is 0 long before this.
_MAX_LOG_CUMULATIVE_HAZARD = 700


class Baseline(NamedTuple):
    """The cumulative baseline hazard of one stratum, as a right-continuous step function.

    Attributes
    ----------
    times : ndarray of shape (n_event_times,)
        The distinct event times, in ascending order.
    log_cumulative_hazards : ndarray of shape (n_event_times,)
        log H₀ at each event time: the log cumulative hazard of a row with η = 0.
    last_time : float, default inf
        The longest follow-up time, whether it ended in an event or was censored.
    """

    times: np.ndarray
    log_cumulative_hazards: np.ndarray
    last_time: float = np.inf

    def predict_survival(self, eta: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Return P(T > t) for each of `eta` (n_rows,) and `times` (n_times,), of shape (n_rows, n_times).

        It is NaN after `last_time`.
        """
        event_time_counts = np.searchsorted(self.times, times * (1 + TIE_TOLERANCE), side="right")
        log_hazards = np.append(-np.inf, self.log_cumulative_hazards)[event_time_counts]
        log_hazards[self._is_after_follow_up(times)] = np.nan
        return np.exp(-np.exp(np.minimum(log_hazards + eta[:, None], _MAX_LOG_CUMULATIVE_HAZARD)))

    def predict_median_times(self, eta: np.ndarray) -> np.ndarray:
        """Return the first time (n_rows,) at which survival is at most ½, or NaN if no event time reaches that."""
        return np.append(self.times, np.nan)[np.searchsorted(self.log_cumulative_hazards, np.log(np.log(2)) - eta)]

    def describe_missing_times(self, times: np.ndarray) -> str | None:
        """Return the reason why `predict_survival` is NaN at some of `times`, or None if it is never NaN."""
        late_times = times[self._is_after_follow_up(times)]
        if len(late_times) == 0:
            return None
        subject = f"{late_times.min():g}"
        if len(late_times) > 1:
            subject += " and later"
        return f"survival at {subject} is unknown, since the last follow-up time is {self.last_time:g}"

    def warn_after_follow_up(self, times: np.ndarray, stacklevel: int) -> None:
        """Warn if any of `times` is after `last_time`. `stacklevel` is relative to the caller."""
        reason = self.describe_missing_times(times)
        if reason is not None:
            warnings.warn(f"Some predictions are NaN: {reason}.", stacklevel=stacklevel + 1)

    def _is_after_follow_up(self, times: np.ndarray) -> np.ndarray:
        return times > self.last_time * (1 + TIE_TOLERANCE)
