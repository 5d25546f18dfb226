"""The unnormalised log posterior, log L + ½ log|J|, at many points at once.

Unlike in the optimisers, log L includes the binomial coefficients here. `points` always has shape (n_points, d).
"""

import numpy as np

from designpriors.jeffreys.optimization.basis import make_slices
from designpriors.jeffreys.optimization.model import BinomialModel
from designpriors.jeffreys.optimization.packed_matrices import count_pairs, get_unpacking_indices, pack_outer_products

MAX_LINK_CELLS = 2**13
"""The number of linear predictors to evaluate at a time, so that the link's temporaries stay in the CPU cache."""

_MAX_ARRAY_CELLS = 2**20
_MAX_BLOCK_ROWS = 512
_MIN_BATCH_POINTS = 64


def compute_log_density(model: BinomialModel, points: np.ndarray) -> np.ndarray:
    """Return log L + ½ log|J|, of shape (n_points,). For the prior, pass a model without outcomes."""
    return compute_log_density_parts(model, points).sum(axis=0)


def compute_log_density_parts(model: BinomialModel, points: np.ndarray) -> np.ndarray:
    """Return log L and ½ log|J| as the rows of an array of shape (2, n_points)."""
    batch_size = max(_MAX_ARRAY_CELLS // model.coefficient_count**2, _MIN_BATCH_POINTS)
    parts = np.empty((2, len(points)))
    for batch in make_slices(len(points), batch_size):
        log_likelihoods, packed_information = compute_likelihood_and_information(model, points[batch])
        parts[0, batch] = log_likelihoods
        parts[1, batch] = compute_half_log_determinants(
            packed_information[:, get_unpacking_indices(model.coefficient_count)]
        )
    return parts


def compute_likelihood_and_information(model: BinomialModel, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log L (n_points,) and the packed J (n_points, n_pairs). The model may have no rows."""
    pair_count = count_pairs(model.coefficient_count)
    block_size = min(max(model.row_count, 1), _MAX_BLOCK_ROWS, _MAX_ARRAY_CELLS // pair_count)
    batches = make_slices(len(points), max(MAX_LINK_CELLS // block_size, model.coefficient_count))
    log_likelihoods = np.full(len(points), model.log_binomial)
    packed_information = np.zeros((len(points), pair_count))
    for rows in make_slices(model.row_count, block_size):
        basis = model.basis[:, rows]
        outer_products = np.ascontiguousarray((pack_outer_products(basis) * model.trials[rows]).T)
        for batch in batches:
            tails = model.link.tails(points[batch] @ basis + model.offset[rows])
            log_likelihoods[batch] += model.compute_log_likelihood(tails, rows)
            packed_information[batch] += tails.weight @ outer_products
    return log_likelihoods, packed_information


def compute_half_log_determinants(matrices: np.ndarray) -> np.ndarray:
    """Return ½ log|M| for each M in `matrices` (n_matrices, d, d), and −∞ where M is singular to working precision."""
    with np.errstate(divide="ignore"):
        signs, log_determinants = np.linalg.slogdet(matrices)
    return np.where(signs > 0, 0.5 * log_determinants, -np.inf)
