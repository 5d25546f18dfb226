"""Lookup tables through which compiled code evaluates any binomial link F.

The tables hold cubic Hermite interpolants of log F, log(1 − F) and the weight w = f² / (F (1 − F)), on a uniform grid
of the linear predictor η. Their error is below 3·10⁻⁸, relative to values that exceed 1 in magnitude.

`_utils.function_table` does not fit this use. Its quintics are more accurate, but they cover u ≥ 0 on a geometric grid.

- The chains integrate √w over the cells, invert that integral, and bisect over the cells. All three convert between a
  cell's index and η by one multiplication, which takes a uniform grid.
- η is signed and the links are not all symmetric, so each function would take two tables, and each row a branch on the
  sign and a polynomial of higher degree, in the innermost loops.
- Beyond the grid the log tails continue linearly. That keeps log L finite and concave at any η, also for the
  complementary log-log link, whose log(1 − F) = −exp(η) the wide cells of a geometric grid interpolate poorly.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from designpriors._utils.jit import jit_inline
from designpriors.families.links import Link

MAX_ETA = 48
"""The grid covers |η| ≤ MAX_ETA. Beyond it a row's weight is zero, and its log likelihood is linear."""
CELLS_PER_UNIT = 32

# Indices of the tabulated functions. The first two also index the successes and the failures in an array of counts.
LOG_CDF = 0
LOG_SF = 1
WEIGHT = 2


class LinkTables(NamedTuple):
    """The tables of one link."""

    cubics: np.ndarray
    """Shape (n_cells, 3, 4): for each cell and function, the coefficients of 1, t, t², t³, with t in [0, 1]."""
    arc_lengths: np.ndarray
    """Shape (n_cells + 1,): ∫ √w dη up to each cell edge, which is the arc length in the Fisher metric.

    It is proportional to the distribution function of Jeffreys's prior for a single row's η.
    """


@cache
def tabulate_link(link: Link) -> LinkTables:
    """Return the tables of `link`."""
    edges = np.linspace(-MAX_ETA, MAX_ETA, 2 * MAX_ETA * CELLS_PER_UNIT + 1)
    tails = link.tails(edges)
    values = np.column_stack([tails.log_cdf, tails.log_sf, tails.weight])
    slopes = np.column_stack(
        [tails.cdf_hazard, -tails.sf_hazard, tails.weight * link.compute_log_weight_slope(edges, tails)]
    )
    increments = np.diff(values, axis=0)
    left_slopes = slopes[:-1] / CELLS_PER_UNIT
    right_slopes = slopes[1:] / CELLS_PER_UNIT
    quadratic_terms = 3 * increments - 2 * left_slopes - right_slopes
    cubic_terms = left_slopes + right_slopes - 2 * increments
    cubics = np.stack([values[:-1], left_slopes, quadratic_terms, cubic_terms], axis=2)

    midpoints = edges[1:] - 0.5 / CELLS_PER_UNIT
    # The added constant makes the integral strictly increasing, so that it can be inverted.
    root_weights = np.sqrt(link.tails(midpoints).weight) + 1e-11
    return LinkTables(cubics=cubics, arc_lengths=np.append(0.0, np.cumsum(root_weights)) / CELLS_PER_UNIT)


@jit_inline
def find_cell(eta: float) -> tuple[int, float]:
    """Return the index of the cell nearest to `eta`, and the position t in [0, 1) within that cell."""
    position = min(max(eta + MAX_ETA, 0.0) * CELLS_PER_UNIT, 2 * MAX_ETA * CELLS_PER_UNIT - 1e-9)
    return int(position), position - int(position)


@jit_inline
def evaluate_log_tail(eta: float, tail: int, cubics: np.ndarray) -> tuple[float, float, float]:
    """Return log F (`tail` is `LOG_CDF`) or log(1 − F) (`LOG_SF`), and its first and second derivatives."""
    cell, t = find_cell(eta)
    c1 = cubics[cell, tail, 1]
    c2 = cubics[cell, tail, 2]
    c3 = cubics[cell, tail, 3]
    slope = CELLS_PER_UNIT * (c1 + t * (2 * c2 + 3 * t * c3))
    distance_beyond_grid = eta - min(max(eta, -MAX_ETA), MAX_ETA)
    value = cubics[cell, tail, 0] + t * (c1 + t * (c2 + t * c3)) + slope * distance_beyond_grid
    return min(value, 0.0), slope, min(CELLS_PER_UNIT**2 * (2 * c2 + 6 * t * c3), 0.0)


@jit_inline
def evaluate_weight(eta: float, cubics: np.ndarray) -> float:
    """Return the information in one trial, w(η), for |η| < `MAX_ETA`."""
    cell, t = find_cell(eta)
    cubic = cubics[cell, WEIGHT]
    return max(cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3])), 0.0)


@jit_inline
def evaluate_arc_length(eta: float, arc_lengths: np.ndarray) -> float:
    """Return ∫ √w up to `eta`, by linear interpolation."""
    cell, t = find_cell(eta)
    return arc_lengths[cell] + t * (arc_lengths[cell + 1] - arc_lengths[cell])


@jit_inline
def invert_arc_length(arc_length: float, arc_lengths: np.ndarray) -> float:
    """Return the η at which `evaluate_arc_length` equals `arc_length`, by bisection."""
    low = 0
    high = len(arc_lengths) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if arc_lengths[middle] <= arc_length:
            low = middle
        else:
            high = middle
    position = low + (arc_length - arc_lengths[low]) / (arc_lengths[high] - arc_lengths[low])
    return position / CELLS_PER_UNIT - MAX_ETA


@jit_inline
def bound_log_tail(level: float, tail: int, cubics: np.ndarray) -> float:
    """Return an η beyond which the log tail is below `level`: a lower bound for log F, an upper one for log(1 − F).

    The bound is within about ¼ of the crossing. It is infinite if the grid has no crossing.
    """
    if tail == LOG_CDF:
        cell_above = len(cubics) - 1
        cell_below = 0
    else:
        cell_above = 0
        cell_below = len(cubics) - 1
    if cubics[cell_below, tail, 0] >= level:
        return -np.inf if tail == LOG_CDF else np.inf
    while abs(cell_above - cell_below) > CELLS_PER_UNIT // 4:
        middle = (cell_above + cell_below) // 2
        if cubics[middle, tail, 0] >= level:
            cell_above = middle
        else:
            cell_below = middle
    return cell_below / CELLS_PER_UNIT - MAX_ETA
