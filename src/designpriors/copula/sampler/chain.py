"""One Markov chain: its initial state, the moves of a sweep, and the draws that it records."""

from math import exp

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_kernel
from designpriors.copula.sampler.array_operations import compute_sparse_signal
from designpriors.copula.sampler.copula_factors import update_factors, update_noncentered
from designpriors.copula.sampler.dense import compute_dense_variances, compute_residual_precisions, update_variances
from designpriors.copula.sampler.draws import Draws
from designpriors.copula.sampler.hyperparameters import HYPERPARAMETER_COUNT, LOG_NOISE_VARIANCE
from designpriors.copula.sampler.logistic_augmentation import update_latent_response
from designpriors.copula.sampler.metropolis import MOVE_COUNT
from designpriors.copula.sampler.sparse import update_coefficients, update_sparse_prior
from designpriors.copula.sampler.state import (
    Chain,
    ChainState,
    FactorWorkspace,
    HamiltonianWorkspace,
    LogisticWorkspace,
    SamplerModel,
    Workspace,
)

_INITIAL_STEP_SIZE = 0.5
_INITIAL_HMC_STEP_SIZE = 0.3


def allocate_draws(
    model: SamplerModel, draw_count: int, hyperparameter_count: int = HYPERPARAMETER_COUNT, term_count: int = 0
) -> Draws:
    """Return uninitialised storage for `draw_count` draws, each with `term_count` coefficients of further terms."""
    feature_count, axis_count = model.loadings.shape
    # Single precision is far finer than the Monte Carlo error, and halves the largest arrays of a fit.
    return Draws(
        sparse_coefficients=np.empty((draw_count, feature_count), np.float32),
        signal_mean=np.empty((draw_count, axis_count), np.float32),
        signal_variance=np.empty((draw_count, axis_count), np.float32),
        off_axis_variance=np.empty(draw_count),
        hyperparameters=np.empty((draw_count, hyperparameter_count)),
        term_coefficients=np.empty((draw_count, term_count), np.float32),
    )


def initialize_chain(model: SamplerModel, response: np.ndarray, hyperparameters: np.ndarray, rng: Generator) -> Chain:
    """Return a chain at b = 0 and the given `hyperparameters` (6,), with f drawn from its prior."""
    feature_count, factor_count = model.loadings.shape
    axis_count = len(response)
    row_count = len(model.class_signs)
    factors = rng.normal(size=(factor_count,))
    state = ChainState(
        hyperparameters=hyperparameters.copy(),
        coefficients=np.zeros(feature_count),
        factors=factors,
        common_scores=model.loadings @ factors,
        response=response.copy(),
        sparse_signal=np.zeros(axis_count),
        step_sizes=np.full(MOVE_COUNT, _INITIAL_STEP_SIZE),
        hmc_tuning=np.array([_INITIAL_HMC_STEP_SIZE, model.total_weight / 10]),
    )
    workspace = Workspace(
        proposed_hyperparameters=hyperparameters.copy(),
        dense_variances=np.zeros(axis_count),
        precisions=np.zeros(axis_count),
        weighted_residuals=np.zeros(axis_count),
        zero_probabilities=np.zeros(feature_count),
    )
    factor_workspace = FactorWorkspace(
        scores=np.zeros(feature_count),
        projected_scores=np.zeros(factor_count),
        factor_change=np.zeros(factor_count),
        common_score_change=np.zeros(feature_count),
        proposed_coefficients=np.zeros(feature_count),
        proposed_signal=np.zeros(axis_count),
        float32_input=np.zeros(max(feature_count, factor_count), np.float32),
        float32_output=np.zeros(max(feature_count, factor_count), np.float32),
    )
    logistic_workspace = LogisticWorkspace(
        dense_signal=np.zeros(axis_count),
        dense_margins=np.zeros(row_count),
        sparse_margins=np.zeros(row_count),
        unpenalized_margins=np.zeros(row_count),
        latent_response=np.zeros(row_count),
    )
    hamiltonian_workspace = HamiltonianWorkspace(
        dense_signal=np.zeros(axis_count),
        dense_momentum=np.zeros(axis_count),
        sparse_signal=np.zeros(axis_count),
        total_signal=np.zeros(axis_count),
        gradient=np.zeros(axis_count),
        row_values=np.zeros(row_count),
        nonzero_indices=np.zeros(feature_count, np.intp),
        nonzero_values=np.zeros(feature_count),
        nonzero_momentum=np.zeros(feature_count),
    )
    return Chain(state, workspace, factor_workspace, logistic_workspace, hamiltonian_workspace)


@jit_kernel
def advance_chain(
    model: SamplerModel,
    chain: Chain,
    rng: Generator,
    sweeps_per_draw: int,
    adaptation_rate: float,
    draws: Draws,
    draw_indices: np.ndarray,
) -> None:
    """Run the chain, and record its state at each of `draw_indices` in `draws`.

    Step sizes adapt while `adaptation_rate` is positive. The posterior is the stationary distribution only if it is 0.
    """
    state, workspace, factor_workspace, logistic_workspace, hamiltonian_workspace = chain
    for draw in draw_indices:
        for _ in range(sweeps_per_draw):
            if len(model.class_signs):
                update_latent_response(
                    model, state, workspace, logistic_workspace, hamiltonian_workspace, rng, adaptation_rate
                )
            compute_residual_precisions(model, state.hyperparameters, workspace.precisions)
            update_coefficients(model, model.loadings, state, workspace, rng, False)
            update_variances(model, state, workspace, rng, adaptation_rate)
            update_sparse_prior(model, state, workspace, rng, adaptation_rate)
            update_factors(model, state, factor_workspace, rng)
            compute_residual_precisions(model, state.hyperparameters, workspace.precisions)
            update_noncentered(model, model.loadings, state, workspace, factor_workspace, rng, adaptation_rate)
        # The moves update this signal incrementally, so recompute it before rounding errors accumulate.
        compute_sparse_signal(model.loadings, state.coefficients, state.sparse_signal)

        # Record the normal conditional distribution of the dense signal, instead of a draw from it.
        variances = workspace.dense_variances
        noise_variance = exp(state.hyperparameters[LOG_NOISE_VARIANCE]) / model.total_weight
        draws.off_axis_variance[draw] = compute_dense_variances(model, state.hyperparameters, variances)
        for k in range(len(variances)):
            signal_fraction = variances[k] / (variances[k] + noise_variance)
            draws.signal_mean[draw, k] = signal_fraction * (state.response[k] - state.sparse_signal[k])
            draws.signal_variance[draw, k] = signal_fraction * noise_variance
        for j in range(len(state.coefficients)):
            draws.sparse_coefficients[draw, j] = state.coefficients[j]
        for i in range(len(state.hyperparameters)):
            draws.hyperparameters[draw, i] = state.hyperparameters[i]
