"""The constant data of the compiled moves, the state of one chain, and the moves' preallocated arrays.

Shapes use p for the number of penalised features, and n_axes for the unpenalised and principal axes together.
"""

from typing import NamedTuple

import numpy as np

# Indices into `ChainState.hmc_tuning`.
HMC_STEP_SIZE = 0
HMC_CURVATURE = 1  # A running mean of the log likelihood's curvature along a typical axis. It sets the mass matrix.


class SamplerModel(NamedTuple):
    """The data and the prior, which all chains share and no move changes."""

    loadings: np.ndarray
    """L, of shape (p, n_axes) in float32, with ZᵀZ/n = LLᵀ. The eigenvalues ascend along the axes."""
    leading_loadings: np.ndarray
    """The last columns of L as contiguous rows, in descending order of eigenvalue."""
    eigenvalues: np.ndarray
    """Of shape (n_axes,). Zero on the unpenalised axes."""
    unpenalized_variances: np.ndarray
    """The prior variance along each unpenalised axis, and zero along the others. Of shape (n_axes,)."""
    total_weight: float
    """n, the sum of the rows' weights."""
    hyperpriors: np.ndarray
    """The result of `build_hyperpriors`."""
    has_laplace_marginals: bool
    """Whether b has Laplace marginals, and not spike-and-slab ones."""
    laplace_score_table: np.ndarray
    """The normal score of a standard Laplace variable, as a function table."""
    row_axes: np.ndarray = np.empty((0, 0))
    """For a binary response, the orthonormal axes, of shape (n_axes, n_rows)."""
    class_signs: np.ndarray = np.empty(0)
    """For a binary response, ±1 by class, of shape (n_rows,). Empty for a numeric response."""
    off_axis_sum_of_squares: float = 0.0
    """For a numeric response, its sum of squares orthogonal to the axes."""
    off_axis_degrees_of_freedom: float = 0.0
    """The degrees of freedom of that sum."""


class ChainState(NamedTuple):
    """The position of one chain and its tuning. Moves update the arrays in place."""

    hyperparameters: np.ndarray
    """Of shape (6,)."""
    coefficients: np.ndarray
    """The sparse part b, of shape (p,)."""
    factors: np.ndarray
    """The copula's common factors f, of shape (n_axes,)."""
    common_scores: np.ndarray
    """Lf, of shape (p,)."""
    response: np.ndarray
    """The signal of the response, which is latent if the observed one is binary. Of shape (n_axes,)."""
    sparse_signal: np.ndarray
    """Lᵀb, of shape (n_axes,)."""
    step_sizes: np.ndarray
    """One for each Metropolis move. The module `metropolis` has the indices."""
    hmc_tuning: np.ndarray
    """Indexed by HMC_STEP_SIZE and HMC_CURVATURE."""


class FactorWorkspace(NamedTuple):
    """The arrays of the moves in `copula_factors`."""

    scores: np.ndarray
    """q, of shape (p,). `update_factors` writes it, and `update_noncentered` reads it."""
    projected_scores: np.ndarray
    """Lᵀq, of shape (n_axes,)."""
    factor_change: np.ndarray
    """A proposed change of f, of shape (n_axes,)."""
    common_score_change: np.ndarray
    """The resulting change of Lf, of shape (p,)."""
    proposed_coefficients: np.ndarray
    """The resulting b, of shape (p,)."""
    proposed_signal: np.ndarray
    """The resulting Lᵀb, of shape (n_axes,)."""
    float32_input: np.ndarray
    """The operand of a product with L, of length max(p, n_axes)."""
    float32_output: np.ndarray
    """The result of that product, of the same length."""


class HamiltonianWorkspace(NamedTuple):
    """The trajectory of `run_hmc_step`."""

    dense_signal: np.ndarray
    """Of shape (n_axes,), as are the next four."""
    dense_momentum: np.ndarray
    sparse_signal: np.ndarray
    total_signal: np.ndarray
    gradient: np.ndarray
    """Of the log likelihood, with respect to the total signal."""
    row_values: np.ndarray
    """Of shape (n_rows,): first the log odds, and then the log likelihood's derivatives in them."""
    nonzero_indices: np.ndarray
    """Of shape (p,), as are the next two. Only as many entries as b has non-zeros are in use."""
    nonzero_values: np.ndarray
    nonzero_momentum: np.ndarray


class LogisticWorkspace(NamedTuple):
    """The arrays of `update_latent_response`. A *margin* is a row's log odds of its observed class."""

    dense_signal: np.ndarray
    """A draw of the signal that the other moves integrate out, unpenalised axes included. Of shape (n_axes,)."""
    dense_margins: np.ndarray
    """The dense part's term of the margins, of shape (n_rows,)."""
    sparse_margins: np.ndarray
    """The sparse part's term."""
    unpenalized_margins: np.ndarray
    """The term of the intercept and of the unpenalised features."""
    latent_response: np.ndarray
    """Of shape (n_rows,)."""


class Workspace(NamedTuple):
    """The arrays that several moves use as temporaries."""

    proposed_hyperparameters: np.ndarray
    """Of shape (6,)."""
    dense_variances: np.ndarray
    """The prior variance of the dense signal along each axis, of shape (n_axes,)."""
    precisions: np.ndarray
    """The precision of the residual along each axis, of shape (n_axes,)."""
    weighted_residuals: np.ndarray
    """The residuals times `precisions`, of shape (n_axes,)."""
    zero_probabilities: np.ndarray
    """P(b_j = 0 | f), of shape (p,). `update_coefficients` writes it, and `update_sparse_prior` reads it."""


class Chain(NamedTuple):
    """All the mutable arrays of one chain. Each move takes only the parts that it uses, which keeps calls cheap."""

    state: ChainState
    workspace: Workspace
    factor_workspace: FactorWorkspace
    logistic_workspace: LogisticWorkspace
    hamiltonian_workspace: HamiltonianWorkspace
