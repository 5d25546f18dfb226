"""Cox's partial likelihood and its derivatives, each in one or two linear passes over nested risk sets.

A row's *risk* is weight·exp(η). Each distinct event time of a stratum has a risk set, which consists of the *events* at
that time and the *survivors*: the rows with a later time, or censored at that time. The sets are ordered from a
stratum's latest time to its earliest, so each set is the previous set plus some new rows.

Let R be a set's total risk, and let S and E = 1 − S be the fractions of R that its survivors and its events have. In
Efron's step l (see `efron`), which has mass m_l, the events keep a fraction f_l of their risk. With q_l = S + f_l·E,

    the set's loss = Σ_l m_l·log(R·q_l) − Σ_events weight·η − its lower bound.

Let s and e be the vectors of the rows' fractions of R, restricted to the survivors and to the events. Then

    gradient = h_S·s + h_E·e − the events' weights,       with (h_S, h_E) = Σ_l m_l·(1, f_l)/q_l,
    Hessian = diag(h_S·s + h_E·e) − [s e]·M·[s e]ᵀ,       with M = Σ_l m_l·(1, f_l)ᵀ(1, f_l)/q_l².

With the Cholesky factorisation M = L·Lᵀ, the columns of [s e]·L are the set's couplings in the sense of `LossTerms`. A
set with a single step has f = 1, and so only one coupling.

The vectors s and e are never formed. Each row stores its fraction of the first set that contains it, and each set
stores the fraction that the previous set has in it. Sums over all sets are then recurrences. Since only fractions and
log R are stored, no range of η can overflow.
"""

from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_inline, jit_kernel
from designpriors.likelihoods.censoring import EVENT, STRATUM, sort_by_risk_set
from designpriors.likelihoods.efron import compute_efron_steps

# The columns of an array that has a pair of values for each set.
SURVIVORS = 0
EVENTS = 1
MAX_COUPLINGS_PER_SET = 2

_BOUNDS_DTYPE = np.dtype([("start", np.intp), ("event_start", np.intp), ("end", np.intp)], align=True)
_CHOLESKY_DTYPE = np.dtype([("l11", np.float64), ("l21", np.float64), ("l22", np.float64)], align=True)


class RiskSets(NamedTuple):
    """The `LossTerms` of the partial likelihood. The attributes from `row_fractions` on refer to the latest η.

    The index of a set is written g, and a position in `row_order` is written a.

    Attributes
    ----------
    row_order : ndarray of shape (n_rows,)
        The result of `sort_by_risk_set`.
    weights : ndarray of shape (n_rows,)
        The weights of the rows, by position.
    bounds : record array of shape (n_sets,)
        The positions of each set's new rows: censored rows from `start` to `event_start`, then events up to `end`.
    starts_stratum : ndarray of shape (n_sets,)
        Whether the set is the first of its stratum, so that it does not contain the previous set.
    step_starts : ndarray of shape (n_sets + 1,)
        Set g has the Efron steps from `step_starts[g]` to `step_starts[g + 1]`.
    step_fractions, step_masses : ndarray of shape (n_steps,)
        f and m.
    min_losses : ndarray of shape (n_sets,)
        The lower bound of each set's loss, which is approached as its events get equal η and all of the risk.
    row_fractions : ndarray of shape (n_rows,)
        By position, each row's fraction of the risk of the first set that contains it.
    previous_fractions : ndarray of shape (n_sets,)
        The previous set's fraction of each set's risk.
    log_risks : ndarray of shape (n_sets,)
        log R.
    hazards : ndarray of shape (n_sets, 2)
        h_S and h_E. The increment of the cumulative baseline hazard is h_S/R.
    cholesky_factors : record array of shape (n_sets,)
        The entries `l11`, `l21` and `l22` of L.
    projections : ndarray of shape (n_sets, 2)
        A buffer for the products of a vector with each set's two couplings.
    """

    row_order: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray
    starts_stratum: np.ndarray
    step_starts: np.ndarray
    step_fractions: np.ndarray
    step_masses: np.ndarray
    min_losses: np.ndarray
    row_fractions: np.ndarray
    previous_fractions: np.ndarray
    log_risks: np.ndarray
    hazards: np.ndarray
    cholesky_factors: np.ndarray
    projections: np.ndarray

    def differentiate(self, eta: np.ndarray, curvature: np.ndarray) -> float:
        """Return the loss, overwrite `eta` with the gradient, and set `curvature` to Σ_sets h_S·s + h_E·e."""
        loss = _evaluate_risk_sets(self, eta)
        for i in range(len(eta)):
            curvature[i] = 0.0
        _distribute_to_rows(self, self.hazards, 1.0, curvature)
        for i in range(len(eta)):
            eta[i] = curvature[i]
        for g in range(len(self.bounds)):
            for a in range(self.bounds[g].event_start, self.bounds[g].end):
                eta[self.row_order[a]] -= self.weights[a]
        return loss

    def multiply_hessian(self, vector: np.ndarray, curvature: np.ndarray) -> None:
        """Overwrite `vector` with diag(curvature)·vector − Σ_sets [s e]·L·Lᵀ·[s e]ᵀ·vector."""
        projections = self.projections
        _project_onto_couplings(self, vector)
        for g in range(len(projections)):
            cholesky = self.cholesky_factors[g]
            first = projections[g, 0]
            second = projections[g, 1]
            survivor_coefficient = cholesky.l11 * first
            event_coefficient = cholesky.l21 * first + cholesky.l22 * second
            projections[g, SURVIVORS] = survivor_coefficient
            projections[g, EVENTS] = event_coefficient
        for i in range(len(vector)):
            vector[i] *= curvature[i]
        _distribute_to_rows(self, projections, -1.0, vector)

    def compute_couplings(self, feature: tuple[np.ndarray, np.ndarray], out: np.ndarray) -> None:
        """Write the products of a feature's column with the one or two couplings of each set into `out`."""
        column, _ = feature
        _project_onto_couplings(self, column)
        index = 0
        for g in range(len(self.projections)):
            for k in range(min(self.step_starts[g + 1] - self.step_starts[g], MAX_COUPLINGS_PER_SET)):
                out[index] = self.projections[g, k]
                index += 1


def make_risk_sets(y: np.ndarray, weights: np.ndarray) -> RiskSets:
    """Build the risk sets of an encoded response `y` (n_rows, 3) with positive `weights` (n_rows,)."""
    row_order = sort_by_risk_set(y)
    sorted_y = y[row_order]
    sorted_weights = weights[row_order]

    # Group the rows with identical responses. Each group of events ends a risk set.
    differs_from_previous = (sorted_y[1:] != sorted_y[:-1]).any(axis=1)
    group_edges = np.flatnonzero(np.concatenate([[True], differs_from_previous, [True]]))
    group_starts = group_edges[:-1]
    is_event_group = sorted_y[group_starts, EVENT] == 1
    event_weights = np.add.reduceat(sorted_weights, group_starts)[is_event_group]
    set_count = len(event_weights)

    bounds = np.empty(set_count, _BOUNDS_DTYPE)
    bounds["event_start"] = group_starts[is_event_group]
    bounds["end"] = group_edges[1:][is_event_group]
    strata = sorted_y[bounds["event_start"], STRATUM]
    starts_stratum = np.diff(strata, prepend=-1) != 0
    stratum_starts = np.searchsorted(sorted_y[:, STRATUM], strata)
    bounds["start"] = np.where(starts_stratum, stratum_starts, np.roll(bounds["end"], 1))

    steps = compute_efron_steps(event_weights)
    return RiskSets(
        row_order=row_order.astype(np.uintp),
        weights=sorted_weights,
        bounds=bounds,
        starts_stratum=starts_stratum,
        step_starts=np.searchsorted(steps.time_indices, np.arange(set_count + 1)),
        step_fractions=steps.remaining_weights / event_weights[steps.time_indices],
        step_masses=steps.masses,
        min_losses=np.bincount(steps.time_indices, steps.masses * np.log(steps.remaining_weights), set_count),
        row_fractions=np.zeros(len(y)),
        previous_fractions=np.zeros(set_count),
        log_risks=np.zeros(set_count),
        hazards=np.zeros((set_count, 2)),
        cholesky_factors=np.zeros(set_count, _CHOLESKY_DTYPE),
        projections=np.zeros((set_count, 2)),
    )


@jit_kernel
def compute_partial_losses(sets: RiskSets, etas: np.ndarray) -> np.ndarray:
    """Return the loss (n_fits,) at each row of `etas` (n_fits, n_rows), and overwrite that row with the gradient.

    Afterwards, `sets` holds the state of the last fit.
    """
    losses = np.empty(len(etas))
    curvature = np.empty(etas.shape[1])
    for k in range(len(etas)):
        losses[k] = _differentiate(sets, etas[k], curvature)
    return losses


# The method itself is callable from compiled code only after the solver has registered it.
_differentiate = jit_inline(RiskSets.differentiate)


@jit_inline
def _evaluate_risk_sets(sets: RiskSets, eta: np.ndarray) -> float:
    """Return the loss at `eta` (n_rows,), and store the fractions, log risks, hazards and Cholesky factors."""
    row_order = sets.row_order
    weights = sets.weights
    row_fractions = sets.row_fractions
    loss = 0.0
    log_risk = -inf
    for g in range(len(sets.bounds)):
        start = sets.bounds[g].start
        event_start = sets.bounds[g].event_start
        end = sets.bounds[g].end

        # As in log-sum-exp, the risks of this set are computed relative to exp(shift).
        previous_log_risk = -inf if sets.starts_stratum[g] else log_risk
        shift = previous_log_risk
        for a in range(start, end):
            shift = max(shift, eta[row_order[a]])
        previous_risk = 1.0 if previous_log_risk == shift else exp(previous_log_risk - shift)
        survivor_risk = previous_risk
        event_risk = 0.0
        event_weight = 0.0
        event_eta_sum = 0.0
        for a in range(start, end):
            shifted_eta = eta[row_order[a]] - shift
            row_fractions[a] = weights[a] * exp(shifted_eta)
            if a < event_start:
                survivor_risk += row_fractions[a]
            else:
                event_risk += row_fractions[a]
                event_weight += weights[a]
                event_eta_sum += weights[a] * shifted_eta

        risk = survivor_risk + event_risk
        for a in range(start, end):
            row_fractions[a] /= risk
        shifted_log_risk = log(risk)
        log_risk = shift + shifted_log_risk
        sets.log_risks[g] = log_risk
        sets.previous_fractions[g] = previous_risk / risk
        loss += (
            event_weight * shifted_log_risk
            - event_eta_sum
            + _sum_efron_steps(sets, g, survivor_risk / risk, event_risk / risk)
            - sets.min_losses[g]
        )
    return loss


@jit_inline
def _sum_efron_steps(sets: RiskSets, g: int, survivor_fraction: float, event_fraction: float) -> float:
    """Store the hazards and the Cholesky factor of set g, and return Σ m_l·log(q_l), the correction for ties."""
    correction = 0.0
    survivor_hazard = 0.0
    event_hazard = 0.0
    m11 = 0.0
    m21 = 0.0
    m22 = 0.0
    for step in range(sets.step_starts[g], sets.step_starts[g + 1]):
        fraction = sets.step_fractions[step]
        mass = sets.step_masses[step]
        inverse_q = 1.0
        if fraction < 1.0:
            inverse_q = 1.0 / (survivor_fraction + fraction * event_fraction)
            correction -= mass * log(inverse_q)
        hazard = mass * inverse_q
        survivor_hazard += hazard
        event_hazard += hazard * fraction
        curvature = hazard * inverse_q
        m11 += curvature
        m21 += curvature * fraction
        m22 += curvature * fraction * fraction
    sets.hazards[g, SURVIVORS] = survivor_hazard
    sets.hazards[g, EVENTS] = event_hazard

    cholesky = sets.cholesky_factors[g]
    l11 = sqrt(m11)
    cholesky.l11 = l11
    cholesky.l21 = m21 / l11
    has_ties = sets.step_starts[g + 1] - sets.step_starts[g] > 1
    cholesky.l22 = sqrt(max(m22 - m21 * m21 / m11, 0.0)) if has_ties else 0.0
    return correction


@jit_inline
def _project_onto_couplings(sets: RiskSets, vector: np.ndarray) -> None:
    """Set each row of `sets.projections` to Lᵀ·[s e]ᵀ·vector, for a `vector` of shape (n_rows,)."""
    row_order = sets.row_order
    row_fractions = sets.row_fractions
    previous_mean = 0.0  # The risk-weighted mean of the vector over the previous set.
    for g in range(len(sets.bounds)):
        bounds = sets.bounds[g]
        survivor_sum = sets.previous_fractions[g] * previous_mean
        event_sum = 0.0
        for a in range(bounds.start, bounds.event_start):
            survivor_sum += row_fractions[a] * vector[row_order[a]]
        for a in range(bounds.event_start, bounds.end):
            event_sum += row_fractions[a] * vector[row_order[a]]
        previous_mean = survivor_sum + event_sum
        cholesky = sets.cholesky_factors[g]
        first = cholesky.l11 * survivor_sum + cholesky.l21 * event_sum
        second = cholesky.l22 * event_sum
        sets.projections[g, 0] = first
        sets.projections[g, 1] = second


@jit_inline
def _distribute_to_rows(sets: RiskSets, coefficients: np.ndarray, sign: float, out: np.ndarray) -> None:
    """Add sign·Σ_g [s e]·coefficients[g] to `out` (n_rows,), for `coefficients` of shape (n_sets, 2)."""
    row_order = sets.row_order
    row_fractions = sets.row_fractions
    # The total from the sets of earlier times, in all of which every row of the current set is a survivor.
    inherited_total = 0.0
    for g in range(len(sets.bounds) - 1, -1, -1):
        bounds = sets.bounds[g]
        survivor_total = inherited_total + sign * coefficients[g, SURVIVORS]
        event_total = inherited_total + sign * coefficients[g, EVENTS]
        for a in range(bounds.start, bounds.event_start):
            out[row_order[a]] += row_fractions[a] * survivor_total
        for a in range(bounds.event_start, bounds.end):
            out[row_order[a]] += row_fractions[a] * event_total
        inherited_total = sets.previous_fractions[g] * survivor_total
