"""log L + ½ log|J| and its derivatives at many points at once, for searches that iterate together.

The gradient is that of `expansion`. The precision is minus the Hessian with the leverages hᵢ treated as constants,

    Σ bᵢ bᵢᵀ (−ℓᵢ″ − ½ hᵢ uᵢ″).

It is positive definite, it is exact in a saturated model, and it costs O(n d²) where the Hessian costs O(n d³).
"""

from typing import NamedTuple

import numpy as np

from designpriors.families.links import Tails
from designpriors.jeffreys.optimization.basis import make_slices
from designpriors.jeffreys.optimization.density import MAX_LINK_CELLS, compute_half_log_determinants
from designpriors.jeffreys.optimization.model import BinomialModel
from designpriors.jeffreys.optimization.packed_matrices import (
    count_occurrences,
    count_pairs,
    get_pair_indices,
    get_unpacking_indices,
    pack_outer_products,
)

_MAX_ARRAY_CELLS = 2**21
_MAX_STORED_PRODUCT_CELLS = 2**18
_MIN_CELLS_PER_POINT = 2048
_MIN_BLOCK_ROWS = 256
_MAX_CONDITION_NUMBER = 1e13
# Added to the diagonal of a precision, relative to its largest entry. It keeps the matrix invertible, and is far too
# small to slow a search.
_RELATIVE_JITTER = 1e-13
_MIN_MATRIX_SCALE = 1e-200


class BatchExpansion(NamedTuple):
    """The objective and its derivatives at a batch of points.

    Attributes
    ----------
    values : ndarray of shape (n_points,)
        The objective, or −∞ where J is singular.
    gradients : ndarray of shape (n_points, d)
        The gradients.
    precisions : ndarray of shape (n_points, d, d)
        The positive definite approximations to minus the Hessian.
    """

    values: np.ndarray
    gradients: np.ndarray
    precisions: np.ndarray

    def select(self, mask: np.ndarray) -> BatchExpansion:
        """Return the expansions at the points where `mask` (n_points,) is true."""
        return BatchExpansion(self.values[mask], self.gradients[mask], self.precisions[mask])


class _RowBlock(NamedTuple):
    """Some consecutive rows of the model, with the link evaluated on them. Arrays are (n_points, n_block_rows)."""

    rows: slice
    model: BinomialModel
    eta: np.ndarray
    tails: Tails
    weights: np.ndarray


class BatchObjective:
    """The objective of `model`, for evaluation at batches of points."""

    def __init__(self, model: BinomialModel) -> None:
        self.model = model
        self._half_occurrences = count_occurrences(model.coefficient_count) / 2
        self._stored_products: np.ndarray | None = None
        if count_pairs(model.coefficient_count) * model.row_count <= _MAX_STORED_PRODUCT_CELLS:
            self._stored_products = self._get_outer_products(slice(None))

    def make_batches(self, point_count: int) -> list[slice]:
        """Split `point_count` points into batches for which `expand` needs bounded memory."""
        cells_per_point = max(self.model.row_count, self.model.coefficient_count**2, _MIN_CELLS_PER_POINT)
        return make_slices(point_count, max(_MAX_ARRAY_CELLS // cells_per_point, 1))

    def expand(self, points: np.ndarray) -> BatchExpansion:
        """Evaluate the objective, its gradient and its precision at `points` (n_points, d).

        The first pass over the rows accumulates log L and J. The second needs J⁻¹, for the leverages.
        """
        values = np.zeros(len(points))
        packed_information = np.zeros((len(points), count_pairs(self.model.coefficient_count)))
        blocks = []
        for rows in make_slices(self.model.row_count, max(MAX_LINK_CELLS // len(points), _MIN_BLOCK_ROWS)):
            block = self._evaluate_link(points, rows)
            values += block.model.compute_log_likelihood(block.tails)
            packed_information += block.weights @ self._get_outer_products(rows).T
            blocks.append(block)

        values, packed_inverses = self._add_penalty_and_invert(values, packed_information)
        gradients, precisions = self._compute_derivatives(blocks, packed_inverses)
        return BatchExpansion(values, gradients, precisions)

    def _evaluate_link(self, points: np.ndarray, rows: slice) -> _RowBlock:
        """Evaluate the linear predictors, tails and weights of `rows` at each point."""
        covers_all_rows = rows.start == 0 and rows.stop >= self.model.row_count
        model = self.model if covers_all_rows else self.model.select_rows(rows)
        eta = points @ model.basis + model.offset
        tails = model.link.tails(eta)
        return _RowBlock(rows=rows, model=model, eta=eta, tails=tails, weights=model.trials * tails.weight)

    def _add_penalty_and_invert(
        self, log_likelihoods: np.ndarray, packed_information: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the objective (n_points,) and the packed J⁻¹ (n_points, n_pairs): −∞ and 0 where J is singular."""
        information = packed_information[:, get_unpacking_indices(self.model.coefficient_count)]
        values = log_likelihoods + compute_half_log_determinants(information)
        is_regular = np.isfinite(values)
        if not is_regular.all():
            information[~is_regular] = np.eye(self.model.coefficient_count)
        row_indices, column_indices = get_pair_indices(self.model.coefficient_count)
        packed_inverses = np.linalg.inv(information)[:, row_indices, column_indices]

        # Where J is singular to working precision its determinant is rounding error, which forms a spurious plateau.
        information_scales = np.abs(packed_information).max(axis=1) + _MIN_MATRIX_SCALE
        is_regular &= np.abs(packed_inverses).max(axis=1) < _MAX_CONDITION_NUMBER / information_scales
        if not is_regular.all():
            values[~is_regular] = -np.inf
            packed_inverses[~is_regular] = 0.0
        return values, packed_inverses

    def _compute_derivatives(
        self, blocks: list[_RowBlock], packed_inverses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradients (n_points, d) and the precisions (n_points, d, d). This overwrites `packed_inverses`."""
        # After this scaling, the product with a row's packed bᵢ bᵢᵀ is ½ bᵢᵀ J⁻¹ bᵢ.
        packed_inverses *= self._half_occurrences
        gradients = np.zeros((len(packed_inverses), self.model.coefficient_count))
        packed_precisions = np.zeros(packed_inverses.shape)
        for rows, model, eta, tails, weights in blocks:
            outer_products = self._get_outer_products(rows)
            half_leverages = (packed_inverses @ outer_products) * weights
            row_scores = model.compute_row_scores(tails) + half_leverages * model.link.compute_log_weight_slope(
                eta, tails
            )
            gradients += row_scores @ model.basis.T
            likelihood_curvatures, log_weight_curvatures = model.compute_row_curvatures(eta, tails)
            packed_precisions -= (likelihood_curvatures + half_leverages * log_weight_curvatures) @ outer_products.T

        unpacking_indices = get_unpacking_indices(self.model.coefficient_count)
        jitter = _RELATIVE_JITTER * np.abs(packed_precisions).max(axis=1, keepdims=True) + _MIN_MATRIX_SCALE
        packed_precisions[:, unpacking_indices.diagonal()] += jitter
        return gradients, packed_precisions[:, unpacking_indices]

    def _get_outer_products(self, rows: slice) -> np.ndarray:
        """Return the packed bᵢ bᵢᵀ of `rows`, of shape (n_pairs, n_block_rows). A large model recomputes them."""
        if self._stored_products is not None:
            return self._stored_products[:, rows]
        return pack_outer_products(np.ascontiguousarray(self.model.basis[:, rows]))
