"""Data augmentation for a binary response, which lets the moves for a numeric response apply.

A row's class is the sign of η + e₁ + e₂, where e₁ + e₂ is a normal mixture that approximates the logistic distribution.
e₁ has the mixture's smallest variance in every row, and e₂ has the remainder of the row's component. The *latent
response* η + e₁ is then a linear model with constant noise variance.
"""

from math import exp, sqrt

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_inline, jit_no_refcount
from designpriors.copula.sampler.array_operations import copy_values, scale_values
from designpriors.copula.sampler.dense import compute_dense_variances
from designpriors.copula.sampler.hamiltonian import run_hmc_step
from designpriors.copula.sampler.hyperparameters import LATENT_NOISE_VARIANCE, LOG_DENSE_SNR, LOG_SPARSE_VARIANCE
from designpriors.copula.sampler.logistic_likelihood import (
    compute_log_probability,
    convert_signal_to_rows,
    project_rows_on_axes,
)
from designpriors.copula.sampler.metropolis import FIRST_RESCALING_MOVE, accept_and_adapt, compute_log_prior_ratio
from designpriors.copula.sampler.normal_tails import compute_upper_tail, draw_truncated_excess
from designpriors.copula.sampler.state import (
    ChainState,
    HamiltonianWorkspace,
    LogisticWorkspace,
    SamplerModel,
    Workspace,
)
from designpriors.prediction.normal_mixture import LOGISTIC_MIXTURE_VARIANCES, LOGISTIC_MIXTURE_WEIGHTS

_COMPONENT_SDS = tuple(sqrt(variance) for variance in LOGISTIC_MIXTURE_VARIANCES)
_EXTRA_NOISE_SDS = tuple(sqrt(variance - LATENT_NOISE_VARIANCE) for variance in LOGISTIC_MIXTURE_VARIANCES)  # Of e₂.
# The direction of each rescaling move, in the log variances of the (dense, sparse, unpenalised) terms of η.
RESCALING_DIRECTIONS = np.array([[1, 1, 1], [1, 0, 0], [0, 1, 0], [1, -1, 0]], dtype=float)


@jit_no_refcount
def _draw_latent_margin(rng: Generator, margin: float) -> float:
    """Draw margin + e₁, given that margin + e₁ + e₂ > 0."""
    weights = LOGISTIC_MIXTURE_WEIGHTS
    # Most margins are positive, so one round of rejection sampling usually succeeds, and it is far cheaper.
    uniform = rng.random()
    proposal = margin + _COMPONENT_SDS[0] * rng.standard_normal()
    # A sum and not a branch, which the CPU would mispredict.
    extra_sd = (uniform > weights[0]) * _EXTRA_NOISE_SDS[1] + (uniform > 1.0 - weights[2]) * (
        _EXTRA_NOISE_SDS[2] - _EXTRA_NOISE_SDS[1]
    )
    if proposal + extra_sd * rng.standard_normal() > 0.0:
        return proposal

    # Draw the component, then the truncated total, and then e₁ given the total.
    first_mass = weights[0] * compute_upper_tail(-margin / _COMPONENT_SDS[0])
    first_two_masses = first_mass + weights[1] * compute_upper_tail(-margin / _COMPONENT_SDS[1])
    selector = rng.random() * (first_two_masses + weights[2] * compute_upper_tail(-margin / _COMPONENT_SDS[2]))
    if selector < first_mass:
        sd = _COMPONENT_SDS[0]
    elif selector < first_two_masses:
        sd = _COMPONENT_SDS[1]
    else:
        sd = _COMPONENT_SDS[2]
    total = sd * draw_truncated_excess(rng, -margin / sd)
    if selector < first_mass:  # e₂ is zero in the first component.
        return total
    variance_fraction = LATENT_NOISE_VARIANCE / (sd * sd)
    conditional_sd = sqrt(LATENT_NOISE_VARIANCE * (1.0 - variance_fraction))
    return margin + variance_fraction * (total - margin) + conditional_sd * rng.standard_normal()


@jit_inline
def _compute_margin(workspace: LogisticWorkspace, scalings: tuple[float, float, float], row: int) -> float:
    """Return a row's margin with its (dense, sparse, unpenalised) terms multiplied by `scalings`."""
    return (
        scalings[0] * workspace.dense_margins[row]
        + scalings[1] * workspace.sparse_margins[row]
        + scalings[2] * workspace.unpenalized_margins[row]
    )


@jit_inline
def _compute_log_likelihood(workspace: LogisticWorkspace, scalings: tuple[float, float, float]) -> float:
    log_likelihood = 0.0
    for row in range(len(workspace.dense_margins)):
        log_likelihood += compute_log_probability(_compute_margin(workspace, scalings, row))[0]
    return log_likelihood


@jit_no_refcount
def _draw_dense_signal(
    model: SamplerModel, state: ChainState, variances: np.ndarray, rng: Generator, out: np.ndarray
) -> None:
    """Draw the dense signal given the latent response into `out` (n_axes,), and write its prior `variances`."""
    noise_variance = LATENT_NOISE_VARIANCE / model.total_weight
    compute_dense_variances(model, state.hyperparameters, variances)
    for k in range(len(out)):
        signal_fraction = variances[k] / (variances[k] + noise_variance)
        residual = state.response[k] - state.sparse_signal[k]
        out[k] = signal_fraction * residual + sqrt(signal_fraction * noise_variance) * rng.standard_normal()


@jit_no_refcount
def _split_margins(model: SamplerModel, state: ChainState, workspace: LogisticWorkspace) -> tuple[int, float]:
    """Write the three terms of the margins to the workspace.

    Return the number of unpenalised axes, and the sum over them of the squared signal over its prior variance.
    """
    signal = workspace.dense_signal
    unpenalized_count = 0
    sum_of_squares = 0.0
    for k in range(len(signal)):
        if model.unpenalized_variances[k] > 0.0:
            unpenalized_count += 1
            sum_of_squares += signal[k] ** 2 / model.unpenalized_variances[k]
    convert_signal_to_rows(model, signal, workspace.dense_margins)
    convert_signal_to_rows(model, state.sparse_signal, workspace.sparse_margins)
    convert_signal_to_rows(model, signal[:unpenalized_count], workspace.unpenalized_margins)
    for row in range(len(model.class_signs)):
        sign = model.class_signs[row]
        workspace.dense_margins[row] = sign * (workspace.dense_margins[row] - workspace.unpenalized_margins[row])
        workspace.sparse_margins[row] *= sign
        workspace.unpenalized_margins[row] *= sign
    return unpenalized_count, sum_of_squares


@jit_no_refcount
def _rescale_margins(
    model: SamplerModel,
    state: ChainState,
    workspace: LogisticWorkspace,
    proposed_hyperparameters: np.ndarray,
    rng: Generator,
    adaptation_rate: float,
) -> tuple[float, float, float]:
    """Make Metropolis moves that scale the terms of η together with their prior SDs. Return the accepted scalings.

    Given the latent response, the scale of a nearly separable fit mixes slowly, and so does each term's fraction of it.
    """
    hyperparameters = state.hyperparameters
    unpenalized_count, unpenalized_sum_of_squares = _split_margins(model, state, workspace)
    scalings = (1.0, 1.0, 1.0)
    log_likelihood = _compute_log_likelihood(workspace, scalings)
    for index in range(len(RESCALING_DIRECTIONS)):
        move = FIRST_RESCALING_MOVE + index
        step = state.step_sizes[move] * rng.standard_normal()
        direction = RESCALING_DIRECTIONS[index]
        copy_values(hyperparameters, proposed_hyperparameters)
        proposed_hyperparameters[LOG_DENSE_SNR] += 0.0 if model.has_laplace_marginals else step * direction[0]
        proposed_hyperparameters[LOG_SPARSE_VARIANCE] += step * direction[1]
        proposed_scalings = (
            scalings[0] * exp(step * direction[0] / 2),
            scalings[1] * exp(step * direction[1] / 2),
            scalings[2] * exp(step * direction[2] / 2),
        )
        log_ratio = compute_log_prior_ratio(model.hyperpriors, proposed_hyperparameters, hyperparameters)
        # The unpenalised term's prior variance is fixed, so its Jacobian and its prior density do not cancel.
        squared_scaling_change = proposed_scalings[2] ** 2 - scalings[2] ** 2
        log_ratio += (unpenalized_count * step * direction[2] - unpenalized_sum_of_squares * squared_scaling_change) / 2
        proposed_log_likelihood = _compute_log_likelihood(workspace, proposed_scalings)
        log_ratio = log_ratio + proposed_log_likelihood - log_likelihood
        if accept_and_adapt(rng, log_ratio, state.step_sizes, move, adaptation_rate):
            copy_values(proposed_hyperparameters, hyperparameters)
            scalings = proposed_scalings
            log_likelihood = proposed_log_likelihood
    scale_values(state.coefficients, scalings[1])
    scale_values(state.sparse_signal, scalings[1])
    return scalings


@jit_no_refcount
def update_latent_response(
    model: SamplerModel,
    state: ChainState,
    workspace: Workspace,
    logistic_workspace: LogisticWorkspace,
    hamiltonian_workspace: HamiltonianWorkspace,
    rng: Generator,
    adaptation_rate: float,
) -> None:
    """Draw the dense signal, make the moves that integrate the latent response out, and then draw that response."""
    dense_signal = logistic_workspace.dense_signal
    _draw_dense_signal(model, state, workspace.dense_variances, rng, dense_signal)
    run_hmc_step(model, state, hamiltonian_workspace, dense_signal, workspace.dense_variances, rng, adaptation_rate)
    scalings = _rescale_margins(
        model, state, logistic_workspace, workspace.proposed_hyperparameters, rng, adaptation_rate
    )
    latent_response = logistic_workspace.latent_response
    for row in range(len(model.class_signs)):
        margin = _compute_margin(logistic_workspace, scalings, row)
        latent_response[row] = model.class_signs[row] * _draw_latent_margin(rng, margin)
    project_rows_on_axes(model, latent_response, 1.0 / sqrt(model.total_weight), state.response)
