"""Compiled loops that draw subsets of rows for `prior_constant`, and compute the probability of each draw.

A subset of d rows is a *prefix* of d − 1 rows followed by a *last row*. The design has n rows.
"""

import numpy as np

from designpriors._utils.jit import jit_inline, jit_kernel

# A residual leverage below this fraction of the initial one is rounding error.
_LEVERAGE_TOLERANCE = 1e-12


@jit_kernel
def sample_rows_by_volume(volume_basis: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Draw sets of `rank` rows, each with probability equal to its squared determinant in `volume_basis`.

    This is a projection determinantal point process. Each row is drawn in proportion to its squared distance from the
    span of the rows before it.

    Parameters
    ----------
    volume_basis : ndarray of shape (rank, n)
        Orthonormal vectors. Column i represents row i of the design.
    uniforms : ndarray of shape (n_draws, rank)
        Independent uniforms on [0, 1).

    Returns
    -------
    int64 ndarray of shape (n_draws, rank)
        The indices of the rows.
    """
    rank, row_count = volume_basis.shape
    sampled_rows = np.empty(uniforms.shape, np.int64)
    leverages = np.zeros(row_count)
    residual_leverages = np.empty(row_count)
    projections = np.empty(row_count)
    vectors = np.empty((rank, rank))
    for axis in range(rank):
        for row in range(row_count):
            leverages[row] += volume_basis[axis, row] ** 2
    for draw in range(len(uniforms)):
        for row in range(row_count):
            residual_leverages[row] = leverages[row]
        for step in range(rank):
            # The residual leverages sum to the number of dimensions that are not yet spanned.
            sampled_row = invert_cumulative_sum(residual_leverages, uniforms[draw, step] * (rank - step))
            sampled_rows[draw, step] = sampled_row
            for axis in range(rank):
                vectors[step, axis] = volume_basis[axis, sampled_row]
            _orthonormalize_vector(vectors, step)
            projections[:] = 0.0
            for axis in range(rank):
                factor = vectors[step, axis]
                for row in range(row_count):
                    projections[row] += factor * volume_basis[axis, row]
            for row in range(row_count):
                residual = residual_leverages[row] - projections[row] ** 2
                residual_leverages[row] = residual if residual > _LEVERAGE_TOLERANCE * leverages[row] else 0.0
    return sampled_rows


@jit_kernel
def compute_prefix_normals(basis: np.ndarray, prefixes: np.ndarray, tie_tolerance: float) -> np.ndarray:
    """Return the unit normal to the span of each prefix, of shape (n_draws, d), or zeros if its rows are dependent.

    `basis` (d, n) is the transposed design, and `prefixes` (n_draws, d − 1) holds row indices.
    """
    dimension = len(basis)
    normals = np.zeros((len(prefixes), dimension))
    vectors = np.empty((dimension, dimension))
    for draw in range(len(prefixes)):
        rank = 0
        while rank < dimension - 1:
            for axis in range(dimension):
                vectors[rank, axis] = basis[axis, prefixes[draw, rank]]
            if not _orthonormalize_vector(vectors, rank) > tie_tolerance:
                break
            rank += 1
        if rank < dimension - 1:
            continue

        # Complete the orthonormal basis from the coordinate axis that is farthest from the span.
        farthest_axis = 0
        min_squared_projection = 2.0
        for axis in range(dimension):
            squared_projection = 0.0
            for step in range(rank):
                squared_projection += vectors[step, axis] ** 2
            if squared_projection < min_squared_projection:
                farthest_axis = axis
                min_squared_projection = squared_projection
            vectors[rank, axis] = 0.0
        vectors[rank, farthest_axis] = 1.0
        _orthonormalize_vector(vectors, rank)
        for axis in range(dimension):
            normals[draw, axis] = vectors[rank, axis]
    return normals


@jit_kernel
def sample_last_rows(
    distances: np.ndarray, row_probabilities: np.ndarray, tie_tolerance: float, tail_weight: float, uniforms: np.ndarray
) -> np.ndarray:
    """Draw the last row of each subset, with the masses of `_fill_last_row_masses`.

    Parameters
    ----------
    distances : ndarray of shape (n_draws, n)
        The signed distance of every row from the span of each prefix.
    row_probabilities, tie_tolerance, tail_weight
        See `_fill_last_row_masses`.
    uniforms : ndarray of shape (n_draws,)
        Independent uniforms on [0, 1).

    Returns
    -------
    int64 ndarray of shape (n_draws,)
        The indices of the rows.
    """
    last_rows = np.empty(len(distances), np.int64)
    masses = np.empty(len(row_probabilities))
    for draw in range(len(distances)):
        total_mass = _fill_last_row_masses(distances[draw], row_probabilities, tie_tolerance, tail_weight, masses)
        last_rows[draw] = invert_cumulative_sum(masses, uniforms[draw] * total_mass)
    return last_rows


@jit_kernel
def compute_last_row_probabilities(
    distances: np.ndarray,
    row_probabilities: np.ndarray,
    tie_tolerances: np.ndarray,
    tail_weight: float,
    last_rows: np.ndarray,
) -> np.ndarray:
    """Return the probability that `sample_last_rows` draws each of `last_rows`, of shape (n_draws,).

    Each `distances[i]` may have any unit, provided that `tie_tolerances[i]` has the same.
    """
    probabilities = np.empty(len(distances))
    masses = np.empty(len(row_probabilities))
    for draw in range(len(distances)):
        total_mass = _fill_last_row_masses(
            distances[draw], row_probabilities, tie_tolerances[draw], tail_weight, masses
        )
        probabilities[draw] = masses[last_rows[draw]] / total_mass
    return probabilities


@jit_inline
def _fill_last_row_masses(
    distances: np.ndarray, row_probabilities: np.ndarray, tie_tolerance: float, tail_weight: float, masses: np.ndarray
) -> float:
    """Fill `masses` with each row's unnormalised probability of completing a prefix, and return their sum.

    Nearly singular subsets dominate C₀, so rows near the span of the prefix are favoured. With the proximity
    c = s / (|distance| + s), a row's mass is its probability times c (c + `tail_weight`). That decays as 1/distance²,
    and as 1/distance once c is below `tail_weight`. The scale s is about the distance of the nearest few rows.

    Parameters
    ----------
    distances : ndarray of shape (n,)
        The signed distance of each row from the span.
    row_probabilities : ndarray of shape (n,)
        The probabilities of the rows before their distances are taken into account.
    tie_tolerance : float
        A row within this distance is in the span, and has mass zero.
    tail_weight : float
        The coefficient of the 1/distance term.
    masses : ndarray of shape (n,)
        The output.
    """
    total_distance = 0.0
    untied_count = 0.0
    for row in range(len(distances)):
        total_distance += abs(distances[row])
        untied_count += 1.0 if abs(distances[row]) > tie_tolerance else 0.0
    scale = 4 * total_distance / untied_count**2
    total_mass = 0.0
    for row in range(len(distances)):
        proximity = scale / (abs(distances[row]) + scale)
        factor = proximity * (proximity + tail_weight)
        masses[row] = row_probabilities[row] * factor if abs(distances[row]) > tie_tolerance else 0.0
        total_mass += masses[row]
    return total_mass


@jit_inline
def invert_cumulative_sum(masses: np.ndarray, threshold: float) -> int:
    """Return the first index at which the cumulative sum of `masses` exceeds `threshold`.

    If rounding leaves the total below `threshold`, return the last index of positive mass.
    """
    selected_index = 0
    for index in range(len(masses)):
        if masses[index] > 0.0:
            selected_index = index
            threshold -= masses[index]
            if threshold < 0.0:
                break
    return selected_index


@jit_inline
def _orthonormalize_vector(vectors: np.ndarray, index: int) -> float:
    """Orthonormalise `vectors[index]` against the orthonormal `vectors[:index]`. Return its distance to their span."""
    dimension = vectors.shape[1]
    for _ in range(2):  # One pass of Gram–Schmidt loses orthogonality when the distance is small.
        for previous in range(index):
            projection = 0.0
            for axis in range(dimension):
                projection += vectors[previous, axis] * vectors[index, axis]
            for axis in range(dimension):
                vectors[index, axis] -= projection * vectors[previous, axis]
    squared_norm = 0.0
    for axis in range(dimension):
        squared_norm += vectors[index, axis] ** 2
    norm = np.sqrt(squared_norm)
    for axis in range(dimension):
        vectors[index, axis] /= norm
    return norm
