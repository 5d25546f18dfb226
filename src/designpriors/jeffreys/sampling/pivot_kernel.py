"""The compiled transition kernel of a Markov chain that moves along the ridges of a Jeffreys posterior.

The target is L |J|^(α/2), which is the posterior for α = 1. By the Cauchy–Binet formula |J| = Σ a_I² over the subsets
I of d rows, where a_I = |det X_I| Π √w_i and w_i is the weight of row i. So the target is the marginal of the density

    π(β, I) ∝ L a_I² |J|^(α/2 − 1).

A *move* removes one row from I. The other d − 1 rows define a line through β on which their linear predictors are
constant. Under separation these lines are the ridges, so one move can cross a ridge of any length. Let v_i be the
change in row i's predictor per unit step along the line. The move has two Gibbs steps.

1. Update β on the line, with the removed row summed out. The density there is L · Σ w_i v_i² · |J|^(α/2 − 1). A slice
   variable accounts for the log-concave factor L, and a Metropolis–Hastings test for the rest. The proposal is a
   mixture of the rows' single-row Jeffreys priors, restricted to the slice.
2. Complete I with row i, with probability proportional to w_i v_i², as in a pivot of the simplex method.

A *sweep* makes one move for each of the d positions in I.

The *tableau*, of shape (d, n + d), holds the n rows of the design followed by the d unit vectors, as columns, in the
coordinates in which the rows of I are the identity. In them J is well conditioned however large β is. `tableau[k]` is
the *direction* of the move at position k: the n values v_i, followed by the change in β per unit step.
"""

from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_inline, jit_kernel
from designpriors.jeffreys.sampling.link_tables import (
    LOG_CDF,
    LOG_SF,
    MAX_ETA,
    LinkTables,
    bound_log_tail,
    evaluate_arc_length,
    evaluate_log_tail,
    evaluate_weight,
    find_cell,
    invert_arc_length,
)
from designpriors.jeffreys.sampling.subset_kernels import invert_cumulative_sum

_MAX_SLICE_PROPOSALS = 100
# Rows of smaller weight are left out of J.
_MIN_ROW_WEIGHT = 1e-30


class ChainTarget(NamedTuple):
    """The density L |J|^(α/2), as C-ordered arrays."""

    basis: np.ndarray
    """The transposed design in the orthonormal basis, of shape (d, n)."""
    counts: np.ndarray
    """The successes and the failures, of shape (2, n)."""
    trials: np.ndarray
    offset: np.ndarray
    tables: LinkTables
    tie_tolerance: float
    """The distance within which a row is treated as lying in the span of other rows."""
    exponent: float
    """α."""


class _Workspace(NamedTuple):
    """The arrays that a sweep updates in place. Those without a stated shape have shape (n,)."""

    tableau: np.ndarray
    """Shape (d, n + d)."""
    eta: np.ndarray
    """The linear predictors at the current point."""
    weights: np.ndarray
    """The diagonal of W at the current point."""
    proposed_eta: np.ndarray
    proposed_weights: np.ndarray
    row_masses: np.ndarray
    """Unnormalised probabilities from which a row is drawn."""
    weighted_rows: np.ndarray
    """Shape (d, n): the tableau's columns of non-negligible weight, times √w."""
    cholesky: np.ndarray
    """Shape (d, d): the lower Cholesky factor of J."""


@jit_kernel
def run_chain(
    target: ChainTarget,
    point: np.ndarray,
    subset: np.ndarray,
    thinning: int,
    draws: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Advance one chain by `thinning * n_draws` sweeps.

    Parameters
    ----------
    target : ChainTarget
        The stationary density of `point`.
    point : ndarray of shape (d,)
        β in the orthonormal basis. It is updated in place.
    subset : int64 ndarray of shape (d,)
        The indices of the rows in I, which are linearly independent. It is updated in place.
    thinning : int
        The number of sweeps per stored draw.
    draws : ndarray of shape (n_draws, d)
        The output.
    rng : Generator
        The source of randomness.
    """
    dimension, row_count = target.basis.shape
    workspace = _Workspace(
        tableau=np.empty((dimension, row_count + dimension)),
        eta=np.empty(row_count),
        weights=np.empty(row_count),
        proposed_eta=np.empty(row_count),
        proposed_weights=np.empty(row_count),
        row_masses=np.empty(row_count),
        weighted_rows=np.empty((dimension, row_count)),
        cholesky=np.empty((dimension, dimension)),
    )
    for sweep in range(thinning * len(draws)):
        _run_sweep(target, workspace, point, subset, rng)
        for axis in range(dimension):
            draws[sweep // thinning, axis] = point[axis]


@jit_inline
def _run_sweep(
    target: ChainTarget, workspace: _Workspace, point: np.ndarray, subset: np.ndarray, rng: np.random.Generator
) -> None:
    """Make one move for each position in `subset`."""
    tableau = workspace.tableau
    eta = workspace.eta
    # Recomputing everything from (β, I) keeps rounding errors from accumulating.
    _initialize_tableau(target.basis, target.offset, point, subset, tableau, eta)
    log_likelihood, _ = _compute_log_likelihood(eta, eta, target.counts, target.tables.cubics)  # No slope is needed.
    half_log_determinant = _compute_half_log_determinant(target, workspace, eta, workspace.weights)
    for position in range(len(subset)):
        direction = tableau[position]
        _zero_tied_rows(direction, len(eta), target.tie_tolerance)
        log_likelihood, half_log_determinant = _update_point(
            target, workspace, point, direction, log_likelihood, half_log_determinant, rng
        )
        for row in range(len(eta)):
            workspace.row_masses[row] = workspace.weights[row] * direction[row] ** 2
        entering_row = _sample_index(workspace.row_masses, rng.random())
        if workspace.row_masses[entering_row] > 0:
            subset[position] = entering_row
            half_log_determinant -= np.log(abs(direction[entering_row]))  # The Jacobian of the new coordinates.
            _pivot_tableau(tableau, position, entering_row)


@jit_inline
def _update_point(
    target: ChainTarget,
    workspace: _Workspace,
    point: np.ndarray,
    direction: np.ndarray,
    log_likelihood: float,
    half_log_determinant: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Make step 1 of a move. Given log L and ½ log|J| at the current point, return both at the next point."""
    eta = workspace.eta
    proposed_eta = workspace.proposed_eta
    row_count = len(eta)
    slice_level = log_likelihood + np.log(1 - rng.random())
    low, high = _bracket_slice(eta, direction, target.counts, target.tables.cubics, slice_level)
    for _ in range(_MAX_SLICE_PROPOSALS):
        step = _propose_step(target, workspace, direction, low, high, rng)
        for row in range(row_count):
            proposed_eta[row] = eta[row] + step * direction[row]
        proposed_log_likelihood, slope = _compute_log_likelihood(
            proposed_eta, direction, target.counts, target.tables.cubics
        )
        if proposed_log_likelihood >= slice_level:
            proposed_half_log_determinant = _compute_half_log_determinant(
                target, workspace, proposed_eta, workspace.proposed_weights
            )
            if not _accept_step(target, workspace, direction, half_log_determinant, proposed_half_log_determinant, rng):
                break
            for row in range(row_count):
                eta[row] = proposed_eta[row]
                workspace.weights[row] = workspace.proposed_weights[row]
            for axis in range(len(point)):
                point[axis] += step * direction[row_count + axis]
            return proposed_log_likelihood, proposed_half_log_determinant

        # Shrink the bracket. log L is concave, so wherever its tangent is below the level is outside the slice.
        bound = step + (slice_level - proposed_log_likelihood) / slope
        if not 0 < bound / step < 1:
            bound = step
        if step > 0:
            high = bound
        else:
            low = bound
    return log_likelihood, half_log_determinant


@jit_inline
def _bracket_slice(
    eta: np.ndarray, direction: np.ndarray, counts: np.ndarray, cubics: np.ndarray, slice_level: float
) -> tuple[float, float]:
    """Return the interval of steps outside which a single row takes log L below `slice_level`.

    It contains the slice, and under separation it is nearly equal to the slice.
    """
    min_eta_of_success = bound_log_tail(slice_level, LOG_CDF, cubics)
    max_eta_of_failure = bound_log_tail(slice_level, LOG_SF, cubics)
    low = -np.inf
    high = np.inf
    for row in range(len(eta)):
        if direction[row] != 0:
            min_eta = min_eta_of_success if counts[LOG_CDF, row] >= 1 else -np.inf
            step_to_min = (min_eta - eta[row]) / direction[row]
            max_eta = max_eta_of_failure if counts[LOG_SF, row] >= 1 else np.inf
            step_to_max = (max_eta - eta[row]) / direction[row]
            low = max(low, min(step_to_min, step_to_max))
            high = min(high, max(step_to_min, step_to_max))
    return low, high


@jit_inline
def _propose_step(
    target: ChainTarget, workspace: _Workspace, direction: np.ndarray, low: float, high: float, rng: np.random.Generator
) -> float:
    """Draw a step in [`low`, `high`] with density proportional to Σ |v_i| √w_i, the sum of the single-row priors."""
    row_uniform = rng.random()
    step_uniform = rng.random()
    eta = workspace.eta
    masses = workspace.row_masses
    arc_lengths = target.tables.arc_lengths
    for row in range(len(eta)):
        masses[row] = 0.0
        if direction[row] != 0:
            high_arc = evaluate_arc_length(eta[row] + high * direction[row], arc_lengths)
            low_arc = evaluate_arc_length(eta[row] + low * direction[row], arc_lengths)
            masses[row] = np.sqrt(target.trials[row]) * abs(high_arc - low_arc)
    row = _sample_index(masses, row_uniform)
    high_arc = evaluate_arc_length(eta[row] + high * direction[row], arc_lengths)
    low_arc = evaluate_arc_length(eta[row] + low * direction[row], arc_lengths)
    proposed_eta = invert_arc_length(step_uniform * high_arc + (1 - step_uniform) * low_arc, arc_lengths)
    return (proposed_eta - eta[row]) / direction[row] if masses[row] > 0 else 0.0


@jit_inline
def _accept_step(
    target: ChainTarget,
    workspace: _Workspace,
    direction: np.ndarray,
    half_log_determinant: float,
    proposed_half_log_determinant: float,
    rng: np.random.Generator,
) -> bool:
    """Make the Metropolis–Hastings test of a proposal inside the slice. A singular J is rejected."""
    if not proposed_half_log_determinant > -np.inf:
        return False
    determinant_factor = np.exp((2 - target.exponent) * (proposed_half_log_determinant - half_log_determinant))
    current_ratio = _compute_importance_ratio(target, workspace.eta, workspace.weights, direction)
    proposed_ratio = _compute_importance_ratio(target, workspace.proposed_eta, workspace.proposed_weights, direction)
    return rng.random() * (current_ratio * determinant_factor) < proposed_ratio


@jit_inline
def _compute_importance_ratio(
    target: ChainTarget, eta: np.ndarray, weights: np.ndarray, direction: np.ndarray
) -> float:
    """Return Σ w_i v_i² divided by the unnormalised density of `_propose_step`, at the predictors `eta`."""
    arc_lengths = target.tables.arc_lengths
    information = 0.0
    proposal_density = 1e-300
    for row in range(len(eta)):
        if abs(eta[row]) < MAX_ETA:
            cell, _ = find_cell(eta[row])
            information += weights[row] * direction[row] ** 2
            cell_length = arc_lengths[cell + 1] - arc_lengths[cell]
            proposal_density += np.sqrt(target.trials[row]) * abs(direction[row]) * cell_length
    return information / proposal_density


@jit_inline
def _compute_log_likelihood(
    eta: np.ndarray, direction: np.ndarray, counts: np.ndarray, cubics: np.ndarray
) -> tuple[float, float]:
    """Return log L at the predictors `eta`, and its derivative along `direction`."""
    total = 0.0
    total_slope = 0.0
    for row in range(len(eta)):
        for tail in (LOG_CDF, LOG_SF):
            if counts[tail, row] > 0:
                value, slope, _ = evaluate_log_tail(eta[row], tail, cubics)
                total += counts[tail, row] * value
                total_slope += counts[tail, row] * slope * direction[row]
    return total, total_slope


@jit_inline
def _compute_half_log_determinant(
    target: ChainTarget, workspace: _Workspace, eta: np.ndarray, weights: np.ndarray
) -> float:
    """Fill `weights` from `eta`, and return ½ log|J| in the tableau's coordinates, or −∞ if J is singular."""
    tableau = workspace.tableau
    weighted_rows = workspace.weighted_rows
    cholesky = workspace.cholesky
    dimension = len(tableau)
    active_count = 0
    for row in range(len(eta)):
        weights[row] = 0.0
        if abs(eta[row]) < MAX_ETA:
            weights[row] = target.trials[row] * evaluate_weight(eta[row], target.tables.cubics)
        if weights[row] > _MIN_ROW_WEIGHT:
            root_weight = np.sqrt(weights[row])
            for axis in range(dimension):
                weighted_rows[axis, active_count] = root_weight * tableau[axis, row]
            active_count += 1

    # Form each entry of J when the Cholesky factorisation reaches it.
    total = 0.0
    for i in range(dimension):
        for j in range(i + 1):
            entry = 0.0
            for row in range(active_count):
                entry += weighted_rows[i, row] * weighted_rows[j, row]
            for k in range(j):
                entry -= cholesky[i, k] * cholesky[j, k]
            if j == i and not entry > 0:
                return -np.inf
            cholesky[i, j] = np.sqrt(entry) if j == i else entry / cholesky[j, j]
        total += np.log(cholesky[i, i])
    return total


@jit_inline
def _initialize_tableau(
    basis: np.ndarray, offset: np.ndarray, point: np.ndarray, subset: np.ndarray, tableau: np.ndarray, eta: np.ndarray
) -> None:
    """Fill `eta` from `point`, and `tableau` from `subset` by Gauss–Jordan elimination with partial pivoting."""
    dimension, row_count = basis.shape
    for row in range(row_count):
        eta[row] = offset[row]
    for axis in range(dimension):
        for row in range(row_count):
            tableau[axis, row] = basis[axis, row]
            eta[row] += point[axis] * basis[axis, row]
        for other_axis in range(dimension):
            tableau[axis, row_count + other_axis] = 1.0 if other_axis == axis else 0.0
    for position in range(dimension):
        pivot_axis = position
        for axis in range(position, dimension):
            if abs(tableau[axis, subset[position]]) > abs(tableau[pivot_axis, subset[position]]):
                pivot_axis = axis
        for j in range(row_count + dimension):
            tableau[position, j], tableau[pivot_axis, j] = tableau[pivot_axis, j], tableau[position, j]
        _pivot_tableau(tableau, position, subset[position])


@jit_inline
def _pivot_tableau(tableau: np.ndarray, position: int, entering_row: int) -> None:
    """Apply the row operations that make `tableau[:, entering_row]` the unit vector with a 1 at `position`."""
    direction = tableau[position]
    scale = 1 / direction[entering_row]
    for j in range(len(direction)):
        direction[j] *= scale
    for axis in range(len(tableau)):
        if axis != position:
            other_direction = tableau[axis]
            factor = other_direction[entering_row]
            for j in range(len(direction)):
                other_direction[j] -= factor * direction[j]
            other_direction[entering_row] = 0.0


@jit_inline
def _zero_tied_rows(direction: np.ndarray, row_count: int, tie_tolerance: float) -> None:
    """Set v_i to zero for each row within `tie_tolerance` of the span of the d − 1 fixed rows.

    A distance that is only rounding error would create a spurious ridge, with as much mass as a true one.
    """
    squared_norm = 0.0
    for j in range(row_count, len(direction)):
        squared_norm += direction[j] ** 2
    threshold = tie_tolerance * np.sqrt(squared_norm)
    for row in range(row_count):
        direction[row] = direction[row] if abs(direction[row]) > threshold else 0.0


@jit_inline
def _sample_index(masses: np.ndarray, uniform: float) -> int:
    """Map `uniform` in [0, 1) to an index, with probability proportional to `masses`."""
    total = 0.0
    for mass in masses:
        total += mass
    return invert_cumulative_sum(masses, uniform * total)
