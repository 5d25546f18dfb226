"""Cox's proportional hazards model for right-censored times, with strata and Efron's rule for ties.

`y` is the encoded response of `censoring`, of shape (n_rows, 3). The computations are in `risk_sets`.
"""

from collections.abc import Callable

import numpy as np

from designpriors.likelihoods.base import Likelihood, NullFit
from designpriors.likelihoods.baseline import Baseline
from designpriors.likelihoods.censoring import EVENT, STRATUM, TIME
from designpriors.likelihoods.risk_sets import (
    MAX_COUPLINGS_PER_SET,
    SURVIVORS,
    RiskSets,
    compute_partial_losses,
    make_risk_sets,
)


class CoxLikelihood(Likelihood):
    """The partial likelihood. It does not depend on an intercept, and is not a sum over independent rows."""

    has_row_losses = False

    def fit_null(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, intercept: bool) -> NullFit:
        """Evaluate the loss at η = offset."""
        gradient = offset.copy()
        loss = float(compute_partial_losses(make_risk_sets(y, weights), gradient)[0])
        event_weight = float(weights @ y[:, EVENT])
        return NullFit(
            intercepts=np.zeros(1),
            residuals=-gradient,
            loss=max(loss, 0.0),
            curvature=event_weight,
            magnitude=event_weight,
        )

    def make_terms(self, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> RiskSets:
        return make_risk_sets(y, weights)

    def count_couplings(self, terms: RiskSets) -> int:
        return int(np.minimum(np.diff(terms.step_starts), MAX_COUPLINGS_PER_SET).sum())

    def make_joint_loss(self, y: np.ndarray, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        sets = make_risk_sets(y, weights)
        return lambda eta: compute_partial_losses(sets, eta[:, 0].copy())


def compute_event_losses(y: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """Return each row's term (n_rows,) of minus the unweighted log partial likelihood at `eta` (n_rows,).

    The term of a censored row is 0. Tied events take Efron's steps in the order of their rows: counting from 0, the
    k-th of d has log(total risk − (k/d)·risk of the tied events) − η. The lower bound is not subtracted.
    """
    losses = np.zeros(len(y))
    if not y[:, EVENT].any():
        return losses
    sets = make_risk_sets(y, np.ones(len(y)))
    compute_partial_losses(sets, np.array(eta, dtype=float, ndmin=2))

    # These arrays have one entry per event.
    positions = np.flatnonzero(y[sets.row_order, EVENT])
    rows = sets.row_order[positions]
    set_indices = np.searchsorted(sets.bounds["event_start"], positions, side="right") - 1
    bounds = sets.bounds[set_indices]
    removed_fractions = (positions - bounds["event_start"]) / (bounds["end"] - bounds["event_start"])
    event_fractions = np.bincount(set_indices, sets.row_fractions[positions])[set_indices]
    losses[rows] = sets.log_risks[set_indices] + np.log1p(-removed_fractions * event_fractions) - eta[rows]
    return losses


def estimate_baselines(y: np.ndarray, weights: np.ndarray, eta: np.ndarray) -> list[Baseline]:
    """Compute Breslow's estimate of the cumulative baseline hazard, with Efron's steps at tied times.

    Parameters
    ----------
    y : ndarray of shape (n_rows, 3)
        The encoded response.
    weights : ndarray of shape (n_rows,)
        The weights. Rows with weight 0 are ignored.
    eta : ndarray of shape (n_rows,)
        The fitted linear predictors, including offsets.

    Returns
    -------
    list of Baseline
        One for each stratum, in the order of their indices.
    """
    is_included = weights > 0
    included_y = y[is_included]
    sets = make_risk_sets(included_y, weights[is_included])
    compute_partial_losses(sets, eta[None, is_included].copy())

    # Reverse the sets, so that the times ascend within each stratum.
    set_responses = included_y[sets.row_order[sets.bounds["event_start"][::-1]]]
    log_increments = (np.log(sets.hazards[:, SURVIVORS]) - sets.log_risks)[::-1]
    last_times = np.zeros(int(y[:, STRATUM].max()) + 1)
    np.maximum.at(last_times, included_y[:, STRATUM].astype(int), included_y[:, TIME])

    baselines = []
    for stratum, last_time in enumerate(last_times):
        is_in_stratum = set_responses[:, STRATUM] == stratum
        log_cumulative_hazards = np.logaddexp.accumulate(log_increments[is_in_stratum])
        baselines.append(Baseline(set_responses[is_in_stratum, TIME], log_cumulative_hazards, float(last_time)))
    return baselines
