"""The dense part, and Metropolis moves of the variances.

The dense part's covariance has the principal axes as eigenvectors. With it integrated out, the residuals
response − Lᵀb are independent normal variables, with variance σ²/n plus that of the dense signal along each axis.
"""

from math import exp, inf, log

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_no_refcount
from designpriors.copula.sampler.array_operations import copy_values, expit, scale_values
from designpriors.copula.sampler.hyperparameters import (
    LOG_DENSE_SNR,
    LOG_NOISE_VARIANCE,
    LOG_SPARSE_VARIANCE,
    LOGIT_DENSE_SHRINKAGE,
)
from designpriors.copula.sampler.metropolis import FIRST_VARIANCE_MOVE, accept_and_adapt, compute_log_prior_ratio
from designpriors.copula.sampler.state import ChainState, SamplerModel, Workspace

# The direction of each move, in (log σ², log h, logit δ₁, log v).
VARIANCE_MOVE_DIRECTIONS = np.array(
    [
        [1, 0, 0, 0],
        [1, -1, 0, 0],  # Holds the dense part's variance σ²h constant.
        [0, 1, 0, 0],
        [0, 0, 1, 0],
        [0, 0, 0, 1],
        [0, -1, 0, 0.2],  # Exchanges variance between the dense part and the sparse part.
    ],
    dtype=float,
)


@jit_no_refcount
def compute_dense_variances(model: SamplerModel, hyperparameters: np.ndarray, out: np.ndarray) -> float:
    """Write the prior variance of the dense signal along each axis to `out` (n_axes,).

    Along an axis of eigenvalue e it is proportional to e·(δ₁ + (1 − δ₁)·e), and these sum to σ²h. Return the prior
    variance of the dense coefficients in a direction orthogonal to the axes.
    """
    shrinkage = expit(hyperparameters[LOGIT_DENSE_SHRINKAGE])
    correlation_weight = expit(-hyperparameters[LOGIT_DENSE_SHRINKAGE])
    eigenvalues = model.eigenvalues
    total = 1e-12
    for k in range(len(eigenvalues)):
        out[k] = eigenvalues[k] * (shrinkage + correlation_weight * eigenvalues[k])
        total += out[k]
    scale = exp(hyperparameters[LOG_NOISE_VARIANCE] + hyperparameters[LOG_DENSE_SNR]) / total
    for k in range(len(eigenvalues)):
        out[k] = scale * out[k] + model.unpenalized_variances[k]
    return scale * shrinkage


@jit_no_refcount
def compute_residual_precisions(model: SamplerModel, hyperparameters: np.ndarray, out: np.ndarray) -> None:
    """Write the precision of the residual along each axis to `out` (n_axes,)."""
    compute_dense_variances(model, hyperparameters, out)
    noise_variance = exp(hyperparameters[LOG_NOISE_VARIANCE]) / model.total_weight
    for k in range(len(out)):
        out[k] = 1.0 / (out[k] + noise_variance)


@jit_no_refcount
def _compute_log_likelihood(
    model: SamplerModel, state: ChainState, hyperparameters: np.ndarray, sparse_scaling: float, precisions: np.ndarray
) -> float:
    """Return the marginal log likelihood, up to a constant, with b multiplied by `sparse_scaling`.

    `precisions` (n_axes,) is overwritten.
    """
    compute_residual_precisions(model, hyperparameters, precisions)
    log_noise_variance = hyperparameters[LOG_NOISE_VARIANCE]
    deviance = model.off_axis_degrees_of_freedom * log_noise_variance + model.off_axis_sum_of_squares * exp(
        -log_noise_variance
    )
    for k in range(len(precisions)):
        deviance += (state.response[k] - sparse_scaling * state.sparse_signal[k]) ** 2 * precisions[k]
    # Accumulate the determinant as a product, and take a logarithm only before it would overflow or underflow.
    product = 1.0
    for k in range(len(precisions)):
        product *= precisions[k]
        if not 1e-200 < product < 1e200:
            deviance -= log(product)
            product = 1.0
    return (log(product) - deviance) / 2.0


@jit_no_refcount
def update_variances(
    model: SamplerModel, state: ChainState, workspace: Workspace, rng: Generator, adaptation_rate: float
) -> None:
    """Make a random-walk Metropolis move along each of VARIANCE_MOVE_DIRECTIONS.

    The scores q are held constant, so b is proportional to √v.
    """
    current = state.hyperparameters
    proposed = workspace.proposed_hyperparameters
    initial_log_variance = current[LOG_SPARSE_VARIANCE]
    log_likelihood = _compute_log_likelihood(model, state, current, 1.0, workspace.precisions)
    for index in range(len(VARIANCE_MOVE_DIRECTIONS)):
        move = FIRST_VARIANCE_MOVE + index
        copy_values(current, proposed)
        step = state.step_sizes[move] * rng.standard_normal()
        for i in range(VARIANCE_MOVE_DIRECTIONS.shape[1]):
            proposed[i] += step * VARIANCE_MOVE_DIRECTIONS[index, i]
        log_prior_ratio = compute_log_prior_ratio(model.hyperpriors, proposed, current)
        proposed_log_likelihood = 0.0
        if log_prior_ratio > -inf:
            sparse_scaling = exp((proposed[LOG_SPARSE_VARIANCE] - initial_log_variance) / 2.0)
            proposed_log_likelihood = _compute_log_likelihood(
                model, state, proposed, sparse_scaling, workspace.precisions
            )
        log_ratio = log_prior_ratio + proposed_log_likelihood - log_likelihood
        if accept_and_adapt(rng, log_ratio, state.step_sizes, move, adaptation_rate):
            copy_values(proposed, current)
            log_likelihood = proposed_log_likelihood
    sparse_scaling = exp((current[LOG_SPARSE_VARIANCE] - initial_log_variance) / 2.0)
    scale_values(state.coefficients, sparse_scaling)
    scale_values(state.sparse_signal, sparse_scaling)
