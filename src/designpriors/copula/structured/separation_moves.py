"""Moves on the exact likelihood, for classes that are nearly separable, where auxiliary gradient steps are short."""

from math import exp, inf
from typing import Any

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_internal
from designpriors.copula.sampler.array_operations import compute_sparse_signal, copy_values, scale_values
from designpriors.copula.sampler.hamiltonian import (
    LEAPFROG_STEPS,
    accept_trajectory,
    advance_nonzeros,
    advance_normal_coordinate,
    collect_nonzeros,
    compute_kinetic_energy,
    draw_momentum,
    draw_step_size,
    make_leapfrog_pass,
    store_nonzeros,
)
from designpriors.copula.sampler.hyperparameters import LOG_NOISE_VARIANCE
from designpriors.copula.sampler.metropolis import accept_and_adapt, compute_log_prior_ratio
from designpriors.copula.sampler.sparse_prior import compute_sparse_prior
from designpriors.copula.sampler.state import HMC_CURVATURE
from designpriors.copula.structured.covariance import compute_prior_variances
from designpriors.copula.structured.gaussian_moves import (
    compute_block_scaling,
    compute_component_coordinates,
    propose_hyperparameters,
)
from designpriors.copula.structured.linear_algebra import add_transposed_product
from designpriors.copula.structured.row_likelihood import Evaluation, evaluate_likelihood
from designpriors.copula.structured.state import SparseBlocks, StructuredModel, StructuredState


@jit_internal
def run_structured_hmc_step(
    model: StructuredModel,
    state: StructuredState,
    blocks: SparseBlocks,
    terms: Any,
    offset: np.ndarray,
    current: Evaluation,
    rng: Generator,
    adaptation_rate: float,
) -> Evaluation:
    """Move the collapsed components and the non-zero sparse coefficients together, as `sampler.hamiltonian` does."""
    variances = compute_prior_variances(model, state.hyperparameters)[0]
    position = state.normal_coefficients[: len(variances)].copy()
    momentum = np.empty(len(variances))
    step_size = draw_step_size(state.tuning, rng)
    log_ratio = draw_momentum(rng, momentum)
    nonzero_counts = np.empty(len(blocks), np.intp)
    for index, block in enumerate(blocks):
        workspace = block.hamiltonian_workspace
        compute_sparse_signal(block.features, block.state.coefficients, workspace.sparse_signal)
        nonzero_counts[index] = collect_nonzeros(block.prior, block.state, workspace)
        log_ratio += draw_momentum(rng, workspace.nonzero_momentum[: nonzero_counts[index]])

    point = current
    for step in range(LEAPFROG_STEPS + 1):
        if step > 0:
            coordinates = compute_component_coordinates(model, position)
            for block in blocks:
                for k in range(len(coordinates)):
                    coordinates[k] += block.hamiltonian_workspace.sparse_signal[k]
            point = evaluate_likelihood(terms, model.row_axes, offset, coordinates)
        leapfrog = make_leapfrog_pass(step_size, step, LEAPFROG_STEPS)
        log_density = point.log_likelihood
        derivatives = _differentiate_components(model, point.gradient)
        for k in range(len(position)):
            log_density += advance_normal_coordinate(
                leapfrog, position, momentum, k, derivatives[k], variances[k], model.squared_norms[k]
            )
        for index, block in enumerate(blocks):
            log_density += advance_nonzeros(
                leapfrog,
                block.prior,
                block.features,
                compute_sparse_prior(block.prior, block.state.hyperparameters),
                block.state,
                block.hamiltonian_workspace,
                nonzero_counts[index],
                point.gradient,
                state.tuning[HMC_CURVATURE],
            )
        if step == 0:
            log_ratio -= log_density

    log_ratio += log_density - compute_kinetic_energy(momentum)
    for index, block in enumerate(blocks):
        log_ratio -= compute_kinetic_energy(block.hamiltonian_workspace.nonzero_momentum[: nonzero_counts[index]])
    if not accept_trajectory(rng, log_ratio, state.tuning, adaptation_rate):
        return current
    copy_values(position, state.normal_coefficients)
    for index, block in enumerate(blocks):
        store_nonzeros(block.state, block.hamiltonian_workspace, nonzero_counts[index])
    return point


@jit_internal
def _differentiate_components(model: StructuredModel, gradient: np.ndarray) -> np.ndarray:
    """Convert a `gradient` in the coordinates to one in the low-rank and diagonal coefficients."""
    derivatives = np.zeros(len(model.variance_indices))
    add_transposed_product(model.low_rank_features, gradient, 1.0, derivatives)
    low_rank_count = model.low_rank_features.shape[1]
    for i in range(len(model.leading_norms)):
        derivatives[low_rank_count + i] = model.leading_norms[i] * gradient[i]
    return derivatives


@jit_internal
def rescale_terms(
    model: StructuredModel,
    state: StructuredState,
    blocks: SparseBlocks,
    terms: Any,
    offset: np.ndarray,
    evaluation: Evaluation,
    rng: Generator,
    adaptation_rate: float,
) -> Evaluation:
    """Make Metropolis moves that scale terms of η together with their prior SDs, and return the new `evaluation`.

    A direction's entry for LOG_NOISE_VARIANCE scales the unpenalised terms instead, and σ² does not change.
    """
    current = state.hyperparameters
    unpenalized_variances = model.linear_prior.unpenalized_variances
    for move, direction in enumerate(model.rescaling_directions):
        step = state.rescaling_step_sizes[move] * rng.standard_normal()
        proposed = propose_hyperparameters(current, direction, step)
        proposed[LOG_NOISE_VARIANCE] = current[LOG_NOISE_VARIANCE]
        log_ratio = compute_log_prior_ratio(model.hyperpriors, proposed, current)
        coefficients = state.normal_coefficients.copy()
        scaling = exp(step / 2.0)
        for k, variance_index in enumerate(model.variance_indices):
            if direction[variance_index] != 0.0:
                if variance_index == LOG_NOISE_VARIANCE:
                    # This prior variance is fixed, so the Jacobian and the prior density do not cancel.
                    log_ratio += (step - coefficients[k] ** 2 * (scaling**2 - 1.0) / unpenalized_variances[k]) / 2.0
                coefficients[k] *= scaling
        proposed_evaluation = evaluation
        if log_ratio > -inf:
            coordinates = compute_component_coordinates(model, coefficients)
            for index, block in enumerate(blocks):
                block_scaling = compute_block_scaling(index, proposed, current)
                add_transposed_product(block.features, block.state.coefficients, block_scaling, coordinates)
            proposed_evaluation = evaluate_likelihood(terms, model.row_axes, offset, coordinates)
        log_ratio += proposed_evaluation.log_likelihood - evaluation.log_likelihood
        if accept_and_adapt(rng, log_ratio, state.rescaling_step_sizes, move, adaptation_rate):
            for index, block in enumerate(blocks):
                scale_values(block.state.coefficients, compute_block_scaling(index, proposed, current))
            copy_values(coefficients, state.normal_coefficients)
            copy_values(proposed, current)
            evaluation = proposed_evaluation
    return evaluation
