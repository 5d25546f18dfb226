"""The constant data of the compiled moves, and the state of one chain.

The *normal coefficients* are those of all variance components, in this order: the dense part along the principal axes
and the other *low-rank* components, then the *diagonal* component, and then any *uncollapsed* grouping columns.
"""

from typing import NamedTuple

import numpy as np

from designpriors.copula.sampler.state import ChainState, FactorWorkspace, HamiltonianWorkspace, SamplerModel, Workspace

# Indices into `StructuredState.tuning`, after those of `ChainState.hmc_tuning`.
DAMPING = 2


class RowAxes(NamedTuple):
    """Axes in the space of the rows that are orthonormal under the rows' precisions. `compression` computes them.

    If the diagonal component is a grouping column, its axes come first, and each row has one entry among them.
    """

    precisions: np.ndarray
    """The weight of each row in the normal likelihood, or in the normal approximation of another: (n_rows,)."""
    sparse_axis_count: int
    sparse_indices: np.ndarray
    """The axis of each row's entry, of shape (n_rows,), or empty if there are no such axes."""
    sparse_values: np.ndarray
    dense: np.ndarray
    """The other axes, of shape (n_rows, n_dense_axes) in float32."""


class StructuredModel(NamedTuple):
    """The features in compressed coordinates, and the hyperpriors. No move changes them."""

    linear_prior: SamplerModel
    """The prior of the dense part and of b."""
    hyperpriors: np.ndarray
    """Of shape (n_hyperparameters, 5)."""
    variance_directions: np.ndarray
    """The directions of `update_variances`, of shape (n_moves, n_hyperparameters)."""
    rescaling_directions: np.ndarray
    """The directions of `rescale_terms`, likewise."""
    row_axes: RowAxes
    sparse_features: np.ndarray
    """The coordinates of Z and then of the additive basis, of shape (n_sparse, n_coordinates) in float32."""
    low_rank_features: np.ndarray
    """The coordinates of the low-rank components' features, of shape (n_coordinates, n_low_rank)."""
    trailing_gram: np.ndarray
    """Their Gram matrix over the coordinates that the diagonal component does not have."""
    leading_norms: np.ndarray
    """The diagonal component's features are these multiples of the first axes. Of shape (n_diagonal,)."""
    variance_indices: np.ndarray
    """The hyperparameter that scales each low-rank or diagonal coefficient. Unpenalised: LOG_NOISE_VARIANCE."""
    squared_norms: np.ndarray
    """Of the features of those coefficients."""


class SparseBlock(NamedTuple):
    """One vector of spike-and-slab coefficients, b or c. Its arrays are views of those of the model and the state."""

    prior: SamplerModel
    features: np.ndarray
    """Its rows of `StructuredModel.sparse_features`."""
    whitened_features: np.ndarray
    state: ChainState
    workspace: Workspace
    factor_workspace: FactorWorkspace
    hamiltonian_workspace: HamiltonianWorkspace


class StructuredState(NamedTuple):
    """The position of one chain and its tuning. Moves update the arrays in place."""

    hyperparameters: np.ndarray
    """In the order of the module `hyperparameters`."""
    sparse_coefficients: np.ndarray
    """b and then c."""
    normal_coefficients: np.ndarray
    whitened_features: np.ndarray
    """The sparse features, whitened for the current variances."""
    variance_step_sizes: np.ndarray
    rescaling_step_sizes: np.ndarray
    tuning: np.ndarray
    """Indexed by HMC_STEP_SIZE, HMC_CURVATURE and DAMPING."""


type SparseBlocks = tuple[SparseBlock, SparseBlock]
