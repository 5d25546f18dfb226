"""A Hamiltonian Monte Carlo (HMC) move for a binary response, with the latent response integrated out.

Where most rows are far from the decision boundary, the latent response constrains the coefficients far more tightly
than the classes do, so Gibbs updates given it mix slowly. This move changes the dense signal and the non-zero sparse
coefficients together. Its mass matrix is diagonal: the prior precision plus a typical curvature of the log likelihood.
Momenta are standardised, and each coordinate's step is divided by the square root of its mass. The structured sampler
builds its own move from the same parts.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_inline, jit_no_refcount
from designpriors.copula.sampler.array_operations import copy_values
from designpriors.copula.sampler.logistic_likelihood import (
    compute_log_probability,
    convert_signal_to_rows,
    project_rows_on_axes,
)
from designpriors.copula.sampler.sparse_prior import SparsePrior, compute_score, compute_sparse_prior
from designpriors.copula.sampler.state import (
    HMC_CURVATURE,
    HMC_STEP_SIZE,
    ChainState,
    HamiltonianWorkspace,
    SamplerModel,
)

_TARGET_ACCEPTANCE_RATE = 0.7
_MAX_STEP_SIZE = 1.5
LEAPFROG_STEPS = 5
# From this many axes on, further leapfrog steps cost more than they improve mixing.
_MANY_AXES = 120
_LEAPFROG_STEPS_WITH_MANY_AXES = 2
# Correlated coefficients move the fit in the same direction, so each gets more mass than an axis does.
_COEFFICIENT_MASS_FACTOR = 3.0


@jit_inline
def _compute_log_likelihood(
    model: SamplerModel, signal: np.ndarray, row_values: np.ndarray, gradient: np.ndarray
) -> tuple[float, float]:
    """Return the log likelihood at `signal` (n_axes,) and its curvature along a typical axis, and write `gradient`."""
    convert_signal_to_rows(model, signal, row_values)
    log_likelihood = 0.0
    curvature = 0.0
    for i in range(len(row_values)):
        value, first_derivative, second_derivative = compute_log_probability(model.class_signs[i] * row_values[i])
        log_likelihood += value
        curvature -= second_derivative
        row_values[i] = model.class_signs[i] * first_derivative
    project_rows_on_axes(model, row_values, sqrt(model.total_weight), gradient)
    return log_likelihood, max(curvature, 0.0)


class LeapfrogPass(NamedTuple):
    """One pass evaluates the gradient, updates the momenta and then the positions."""

    step_size: float
    momentum_weight: float
    """½ in the first and the last pass, and otherwise 1."""
    position_weight: float
    """0 in the last pass, and otherwise 1."""


@jit_inline
def make_leapfrog_pass(step_size: float, step: int, step_count: int) -> LeapfrogPass:
    """Return pass number `step` of the `step_count` + 1 that make a trajectory."""
    return LeapfrogPass(step_size, 0.5 if step in (0, step_count) else 1.0, 1.0 if step < step_count else 0.0)


@jit_no_refcount
def run_hmc_step(
    model: SamplerModel,
    state: ChainState,
    workspace: HamiltonianWorkspace,
    dense_signal: np.ndarray,
    dense_variances: np.ndarray,
    rng: Generator,
    adaptation_rate: float,
) -> None:
    """Update `dense_signal` (n_axes,), whose prior variances are `dense_variances`, and the non-zeros of b."""
    prior = compute_sparse_prior(model, state.hyperparameters)
    tuning = state.hmc_tuning
    position = workspace.dense_signal
    momentum = workspace.dense_momentum
    total_signal = workspace.total_signal
    gradient = workspace.gradient

    step_size = draw_step_size(tuning, rng)
    typical_curvature = tuning[HMC_CURVATURE]
    copy_values(dense_signal, position)
    copy_values(state.sparse_signal, workspace.sparse_signal)
    nonzero_count = collect_nonzeros(model, state, workspace)
    nonzero_momentum = workspace.nonzero_momentum[:nonzero_count]
    initial_energy = draw_momentum(rng, momentum) + draw_momentum(rng, nonzero_momentum)

    step_count = LEAPFROG_STEPS if len(dense_signal) < _MANY_AXES else _LEAPFROG_STEPS_WITH_MANY_AXES
    for step in range(step_count + 1):
        leapfrog = make_leapfrog_pass(step_size, step, step_count)
        for k in range(len(total_signal)):
            total_signal[k] = position[k] + workspace.sparse_signal[k]
        log_density, curvature = _compute_log_likelihood(model, total_signal, workspace.row_values, gradient)
        for k in range(len(total_signal)):
            log_density += advance_normal_coordinate(
                leapfrog, position, momentum, k, gradient[k], dense_variances[k], typical_curvature
            )
        log_density += advance_nonzeros(
            leapfrog, model, model.loadings, prior, state, workspace, nonzero_count, gradient, typical_curvature
        )
        if step == 0:
            initial_energy -= log_density
            tuning[HMC_CURVATURE] += adaptation_rate / 3.0 * (curvature - typical_curvature)

    kinetic_energy = compute_kinetic_energy(momentum) + compute_kinetic_energy(nonzero_momentum)
    if accept_trajectory(rng, initial_energy + log_density - kinetic_energy, tuning, adaptation_rate):
        copy_values(position, dense_signal)
        copy_values(workspace.sparse_signal, state.sparse_signal)
        store_nonzeros(state, workspace, nonzero_count)


@jit_inline
def draw_step_size(tuning: np.ndarray, rng: Generator) -> float:
    """Return the step size of one trajectory. Its jitter prevents periodic trajectories."""
    return tuning[HMC_STEP_SIZE] * (0.5 + rng.random())


@jit_no_refcount
def accept_trajectory(rng: Generator, log_ratio: float, tuning: np.ndarray, adaptation_rate: float) -> bool:
    """Accept with probability exp(log_ratio), and adapt the step size towards the target acceptance rate."""
    is_accepted = log_ratio > -rng.standard_exponential()
    growth = 1.0 + adaptation_rate * (is_accepted - _TARGET_ACCEPTANCE_RATE)
    tuning[HMC_STEP_SIZE] = min(tuning[HMC_STEP_SIZE] * growth, _MAX_STEP_SIZE)
    return is_accepted


@jit_inline
def advance_normal_coordinate(
    leapfrog: LeapfrogPass,
    position: np.ndarray,
    momentum: np.ndarray,
    k: int,
    derivative: float,
    variance: float,
    curvature: float,
) -> float:
    """Advance coordinate k, whose prior is N(0, `variance`), and return its log prior density before the pass.

    `derivative` is that of the log likelihood, and `curvature` a typical value of minus its second derivative.
    """
    precision = 1.0 / (variance + 1e-300)
    step = leapfrog.step_size / sqrt(precision + curvature)
    log_prior = -position[k] * (position[k] * precision) / 2.0
    momentum[k] += leapfrog.momentum_weight * step * (derivative - position[k] * precision)
    position[k] += leapfrog.position_weight * step * momentum[k]
    return log_prior


@jit_no_refcount
def collect_nonzeros(model: SamplerModel, state: ChainState, workspace: HamiltonianWorkspace) -> int:
    """Copy the non-zeros of b to the workspace, and return their number. Under Laplace marginals b does not move."""
    count = 0
    if not model.has_laplace_marginals:
        for j in range(len(state.coefficients)):
            if state.coefficients[j] != 0.0:
                workspace.nonzero_indices[count] = j
                workspace.nonzero_values[count] = state.coefficients[j]
                count += 1
    return count


@jit_inline
def store_nonzeros(state: ChainState, workspace: HamiltonianWorkspace, count: int) -> None:
    """Invert `collect_nonzeros`."""
    for i in range(count):
        state.coefficients[workspace.nonzero_indices[i]] = workspace.nonzero_values[i]


@jit_no_refcount
def advance_nonzeros(
    leapfrog: LeapfrogPass,
    model: SamplerModel,
    design: np.ndarray,
    prior: SparsePrior,
    state: ChainState,
    workspace: HamiltonianWorkspace,
    count: int,
    gradient: np.ndarray,
    curvature: float,
) -> float:
    """Advance the workspace's non-zeros and their signal designᵀb, and return their log prior density before the pass.

    `gradient` is that of the log likelihood in the signal, and `curvature` typical along a standardised feature.
    A coefficient reflects at zero, so its sign and the set of non-zeros do not change.
    """
    values = workspace.nonzero_values
    momentum = workspace.nonzero_momentum
    signal = workspace.sparse_signal
    prior_sd = prior.scale * prior.noise_sd
    step = leapfrog.step_size / sqrt(1.0 / (prior_sd * prior_sd) + _COEFFICIENT_MASS_FACTOR * curvature)
    log_prior = 0.0
    for i in range(count):
        j = workspace.nonzero_indices[i]
        score = compute_score(model, prior, values[i])[0]
        noise = (score - prior.common_weight * state.common_scores[j]) / prior.noise_sd
        derivative = -noise / prior_sd
        for k in range(len(signal)):
            derivative += design[j, k] * gradient[k]
        log_prior -= noise * noise / 2.0
        momentum[i] += leapfrog.momentum_weight * step * derivative
        value = values[i] + leapfrog.position_weight * step * momentum[i]
        if value * state.coefficients[j] < 0.0:
            value = -value
            momentum[i] = -momentum[i]
        change = value - values[i]
        values[i] = value
        for k in range(len(signal)):
            signal[k] += change * design[j, k]
    return log_prior


@jit_no_refcount
def draw_momentum(rng: Generator, out: np.ndarray) -> float:
    """Fill `out` with standard normal draws, and return their kinetic energy."""
    for k in range(len(out)):
        out[k] = rng.standard_normal()
    return compute_kinetic_energy(out)


@jit_inline
def compute_kinetic_energy(momentum: np.ndarray) -> float:
    """Return ‖momentum‖²/2."""
    sum_of_squares = 0.0
    for k in range(len(momentum)):
        sum_of_squares += momentum[k] * momentum[k]
    return sum_of_squares / 2.0
