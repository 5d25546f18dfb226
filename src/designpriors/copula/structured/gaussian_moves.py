"""The moves under a normal likelihood for the coordinates. All but `draw_components` integrate the components out."""

from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_inline, jit_internal, jit_kernel
from designpriors.copula.sampler.array_operations import compute_sparse_signal, copy_values, scale_values
from designpriors.copula.sampler.copula_factors import update_factors, update_noncentered
from designpriors.copula.sampler.hyperparameters import HYPERPARAMETER_COUNT, LOG_NOISE_VARIANCE, LOG_SPARSE_VARIANCE
from designpriors.copula.sampler.metropolis import accept_and_adapt, compute_log_prior_ratio
from designpriors.copula.sampler.sparse import update_coefficients, update_sparse_prior
from designpriors.copula.structured.covariance import (
    MarginalCovariance,
    Whitening,
    compute_quadratic_form,
    draw_collapsed_coefficients,
    factorize_covariance,
    make_empty_covariance,
    make_whitening,
    whiten_features,
    whiten_vector,
)
from designpriors.copula.structured.linear_algebra import add_product, add_transposed_product
from designpriors.copula.structured.state import SparseBlocks, StructuredModel, StructuredState

LEARNED_NOISE = 0.0
"""The `NormalData.noise_variance` that stands for the hyperparameter σ²."""


class NormalData(NamedTuple):
    """Coordinates with independent normal noise: the response, or pseudo-data that stand for another likelihood."""

    coordinates: np.ndarray
    """Of shape (n_coordinates,)."""
    noise_variance: float
    extra_degrees_of_freedom: float
    """The number of further N(0, σ²) values, such as the response's part that is orthogonal to the features."""
    extra_sum_of_squares: float
    """Their sum of squares."""


@jit_kernel
def run_normal_sweep(
    model: StructuredModel,
    state: StructuredState,
    blocks: SparseBlocks,
    data: NormalData,
    repetition_count: int,
    rng: Generator,
    adaptation_rate: float,
) -> None:
    """Update the variances, then the sparse parts `repetition_count` times, and then draw the components."""
    covariance = update_variances(model, state, blocks, data, make_empty_covariance(), rng, adaptation_rate)
    whitening = whiten_sparse_features(model, state, covariance)
    response = prepare_sparse_moves(
        blocks, whitening, data.coordinates, get_noise_variance(data, state.hyperparameters)
    )
    sparse_adaptation_rate = adaptation_rate / sqrt(repetition_count)
    for _ in range(repetition_count):
        for index in range(len(blocks)):
            block = blocks[index]
            update_block_coefficients(blocks, index, response, rng, False)
            update_block_prior(blocks, index, rng, sparse_adaptation_rate)
            update_noncentered(
                block.prior,
                block.whitened_features,
                block.state,
                block.workspace,
                block.factor_workspace,
                rng,
                sparse_adaptation_rate,
            )
    draw_components(model, state, data, covariance, rng)


@jit_inline
def get_noise_variance(data: NormalData, hyperparameters: np.ndarray) -> float:
    """Return the variance of each of the data's coordinates."""
    return exp(hyperparameters[LOG_NOISE_VARIANCE]) if data.noise_variance == LEARNED_NOISE else data.noise_variance


@jit_inline
def compute_block_scaling(index: int, proposed: np.ndarray, current: np.ndarray) -> float:
    """Return the factor by which block `index` changes with its variance v, if its scores are held constant."""
    variance_index = index * HYPERPARAMETER_COUNT + LOG_SPARSE_VARIANCE
    return exp((proposed[variance_index] - current[variance_index]) / 2.0)


@jit_internal
def propose_hyperparameters(current: np.ndarray, direction: np.ndarray, step: float) -> np.ndarray:
    """Return current + step·direction."""
    proposed = np.empty(len(current))
    for i in range(len(current)):
        proposed[i] = current[i] + step * direction[i]
    return proposed


@jit_internal
def update_variances(
    model: StructuredModel,
    state: StructuredState,
    blocks: SparseBlocks,
    data: NormalData,
    covariance: MarginalCovariance,
    rng: Generator,
    adaptation_rate: float,
) -> MarginalCovariance:
    """Make a random-walk Metropolis move along each direction, and return the covariance at the result.

    The order of the directions is reversed at random, which makes the whole update reversible. `covariance` is any
    earlier factorisation, which may be reused.
    """
    current = state.hyperparameters
    log_likelihood, covariance = _evaluate_variances(model, blocks, data, current, current, covariance)
    move_count = len(model.variance_directions)
    reverse = rng.random() < 0.5
    for count in range(move_count):
        move = move_count - 1 - count if reverse else count
        step = state.variance_step_sizes[move] * rng.standard_normal()
        proposed = propose_hyperparameters(current, model.variance_directions[move], step)
        log_ratio = compute_log_prior_ratio(model.hyperpriors, proposed, current)
        proposed_log_likelihood = -inf
        proposed_covariance = covariance
        if log_ratio > -inf:
            proposed_log_likelihood, proposed_covariance = _evaluate_variances(
                model, blocks, data, proposed, current, covariance
            )
        log_ratio += proposed_log_likelihood - log_likelihood
        if accept_and_adapt(rng, log_ratio, state.variance_step_sizes, move, adaptation_rate):
            for index in range(len(blocks)):
                scale_values(blocks[index].state.coefficients, compute_block_scaling(index, proposed, current))
            copy_values(proposed, current)
            log_likelihood = proposed_log_likelihood
            covariance = proposed_covariance
    return covariance


@jit_internal
def _evaluate_variances(
    model: StructuredModel,
    blocks: SparseBlocks,
    data: NormalData,
    proposed: np.ndarray,
    current: np.ndarray,
    covariance: MarginalCovariance,
) -> tuple[float, MarginalCovariance]:
    """Return the marginal log likelihood, up to a constant, and the covariance at the `proposed` hyperparameters."""
    noise_variance = get_noise_variance(data, proposed)
    covariance = factorize_covariance(model, proposed, noise_variance, covariance)
    if covariance.log_determinant == inf:
        return -inf, covariance
    residuals = data.coordinates.copy()
    for index in range(len(blocks)):
        scaling = compute_block_scaling(index, proposed, current)
        add_transposed_product(blocks[index].features, blocks[index].state.coefficients, -scaling, residuals)
    sum_of_squares = compute_quadratic_form(model, covariance, residuals) + data.extra_sum_of_squares
    degrees_of_freedom = len(residuals) + data.extra_degrees_of_freedom
    deviance = covariance.log_determinant + degrees_of_freedom * log(noise_variance) + sum_of_squares / noise_variance
    return -deviance / 2.0, covariance


@jit_internal
def whiten_sparse_features(model: StructuredModel, state: StructuredState, covariance: MarginalCovariance) -> Whitening:
    """Set `state.whitened_features`, and return the whitening that the response needs too."""
    whitening = make_whitening(model, covariance)
    whiten_features(whitening, model.sparse_features, state.whitened_features)
    return whitening


@jit_internal
def prepare_sparse_moves(
    blocks: SparseBlocks, whitening: Whitening, coordinates: np.ndarray, noise_variance: float
) -> np.ndarray:
    """Set each block's whitened signal and precisions, and return the whitened `coordinates`."""
    for block in blocks:
        compute_sparse_signal(block.whitened_features, block.state.coefficients, block.state.sparse_signal)
        for k in range(len(coordinates)):
            block.workspace.precisions[k] = 1.0 / noise_variance
    return whiten_vector(whitening, coordinates)


@jit_internal
def update_block_coefficients(
    blocks: SparseBlocks, index: int, response: np.ndarray, rng: Generator, reverse: bool
) -> None:
    """Sweep one block's coefficients, given the other block and the whitened `response`."""
    block = blocks[index]
    other_signal = blocks[1 - index].state.sparse_signal
    for k in range(len(response)):
        block.state.response[k] = response[k] - other_signal[k]
    update_coefficients(block.prior, block.whitened_features, block.state, block.workspace, rng, reverse)


@jit_internal
def update_block_prior(blocks: SparseBlocks, index: int, rng: Generator, adaptation_rate: float) -> None:
    """Update one block's hyperparameters and factors given its coefficients, after `update_block_coefficients`."""
    block = blocks[index]
    update_sparse_prior(block.prior, block.state, block.workspace, rng, adaptation_rate)
    update_factors(block.prior, block.state, block.factor_workspace, rng)


@jit_internal
def draw_components(
    model: StructuredModel, state: StructuredState, data: NormalData, covariance: MarginalCovariance, rng: Generator
) -> None:
    """Draw the low-rank and the diagonal components jointly, given everything else."""
    residuals = data.coordinates.copy()
    add_transposed_product(model.sparse_features, state.sparse_coefficients, -1.0, residuals)
    noise_sd = sqrt(get_noise_variance(data, state.hyperparameters))
    draw_collapsed_coefficients(model, covariance, residuals, noise_sd, rng, state.normal_coefficients)


@jit_internal
def compute_component_coordinates(model: StructuredModel, normal_coefficients: np.ndarray) -> np.ndarray:
    """Return the coordinates of the sum of the low-rank and the diagonal components."""
    coordinate_count, low_rank_count = model.low_rank_features.shape
    coordinates = np.zeros(coordinate_count)
    add_product(model.low_rank_features, normal_coefficients, 1.0, coordinates)
    for i in range(len(model.leading_norms)):
        coordinates[i] += model.leading_norms[i] * normal_coefficients[low_rank_count + i]
    return coordinates


@jit_kernel
def compute_fitted_coordinates(model: StructuredModel, state: StructuredState) -> np.ndarray:
    """Return the coordinates of the linear predictor, without any uncollapsed component."""
    coordinates = compute_component_coordinates(model, state.normal_coefficients)
    add_transposed_product(model.sparse_features, state.sparse_coefficients, 1.0, coordinates)
    return coordinates
