"""The sweep for any likelihood ℓ, by the auxiliary gradient sampler of Titsias and Papaspiliopoulos (2018).

The rows' precisions approximate the curvature of ℓ, so its Hessian in the coordinates x is near −I. For a *damping*
κ > 0, a step draws pseudo-data z ~ N(x + ∇ℓ/(1 + κ), κ/(1 + κ)²), applies any reversible move for normal data z of
variance 1/(1 + κ), and accepts the result by the Metropolis–Hastings rule. That is exact for every κ. A larger κ gives
shorter steps, which a likelihood needs if it is far from normal. The sweep then adds the moves of `separation_moves`.
"""

from math import exp, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_internal, jit_kernel
from designpriors.copula.sampler.array_operations import copy_values
from designpriors.copula.structured.covariance import MarginalCovariance, factorize_covariance, make_empty_covariance
from designpriors.copula.structured.gaussian_moves import (
    NormalData,
    compute_fitted_coordinates,
    draw_components,
    prepare_sparse_moves,
    update_block_coefficients,
    update_block_prior,
    update_variances,
    whiten_sparse_features,
)
from designpriors.copula.structured.row_likelihood import Evaluation, evaluate_likelihood
from designpriors.copula.structured.separation_moves import rescale_terms, run_structured_hmc_step
from designpriors.copula.structured.state import DAMPING, SparseBlocks, StructuredModel, StructuredState

_TARGET_ACCEPTANCE_RATE = 0.5
_MIN_DAMPING = 0.01
_SPARSE_SWEEP_COUNT = 6  # They are divided among the steps of one sweep.
# Below this κ the moves of `separation_moves` cost more than they improve mixing. It is for a sweep of one step, which
# very many rows get, and falls with the number of steps.
_MIN_SEPARATION_DAMPING = 4.0


class _Step(NamedTuple):
    """The pseudo-data of one step, and a copy of the state to which the chain returns if the step is rejected."""

    data: NormalData
    hyperparameters: np.ndarray
    sparse_coefficients: np.ndarray
    normal_coefficients: np.ndarray


@jit_kernel
def run_gradient_sweep(
    model: StructuredModel,
    state: StructuredState,
    blocks: SparseBlocks,
    terms: Any,
    offset: np.ndarray,
    current: Evaluation,
    step_count: int,
    is_greedy: bool,
    rng: Generator,
    adaptation_rate: float,
) -> Evaluation:
    """Make one step for the variances, and `step_count` for the sparse parts.

    `terms` is the family's `LossTerms`, and `offset` (n_rows,) the part of η that these moves hold constant.
    `current` is the evaluation of the state before the sweep, and the result is that of the state after it.
    With `is_greedy`, any step that increases ℓ is accepted too, which is valid only before the warm-up.
    """
    step = _start_step(state, current, rng)
    covariance = update_variances(model, state, blocks, step.data, make_empty_covariance(), rng, adaptation_rate)
    current, accepted_count = _finish_step(model, state, terms, offset, step, covariance, current, is_greedy, rng)

    noise_variance = step.data.noise_variance
    covariance = factorize_covariance(model, state.hyperparameters, noise_variance, covariance)
    whitening = whiten_sparse_features(model, state, covariance)
    inner_adaptation_rate = adaptation_rate / sqrt(step_count)
    sweeps_per_step = _SPARSE_SWEEP_COUNT // step_count
    for _ in range(step_count):
        step = _start_step(state, current, rng)
        response = prepare_sparse_moves(blocks, whitening, step.data.coordinates, noise_variance)
        for _ in range(sweeps_per_step):
            reverse = rng.random() < 0.5  # A sweep in a random one of the two orders is reversible.
            for count in range(len(blocks)):
                update_block_coefficients(blocks, 1 - count if reverse else count, response, rng, reverse)
        current, outcome = _finish_step(model, state, terms, offset, step, covariance, current, is_greedy, rng)
        accepted_count += outcome
        for index in range(len(blocks)):
            update_block_prior(blocks, index, rng, inner_adaptation_rate)
    if step_count * state.tuning[DAMPING] > _MIN_SEPARATION_DAMPING:
        for _ in range(step_count):
            current = run_structured_hmc_step(model, state, blocks, terms, offset, current, rng, inner_adaptation_rate)
            current = rescale_terms(model, state, blocks, terms, offset, current, rng, inner_adaptation_rate)

    growth = exp(2.0 * adaptation_rate * (_TARGET_ACCEPTANCE_RATE - accepted_count / (1.0 + step_count)))
    state.tuning[DAMPING] = max(state.tuning[DAMPING] * growth, _MIN_DAMPING)
    return current


@jit_internal
def _start_step(state: StructuredState, current: Evaluation, rng: Generator) -> _Step:
    damping = state.tuning[DAMPING]
    pseudo_data = np.empty(len(current.coordinates))
    for k in range(len(pseudo_data)):
        noise = sqrt(damping) * rng.standard_normal()
        pseudo_data[k] = current.coordinates[k] + (current.gradient[k] + noise) / (1.0 + damping)
    return _Step(
        NormalData(pseudo_data, 1.0 / (1.0 + damping), 0.0, 0.0),
        state.hyperparameters.copy(),
        state.sparse_coefficients.copy(),
        state.normal_coefficients.copy(),
    )


@jit_internal
def _finish_step(
    model: StructuredModel,
    state: StructuredState,
    terms: Any,
    offset: np.ndarray,
    step: _Step,
    covariance: MarginalCovariance,
    current: Evaluation,
    is_greedy: bool,
    rng: Generator,
) -> tuple[Evaluation, int]:
    """Draw the components, and accept or undo the step. Return the evaluation of the result, and 1 if it is new."""
    draw_components(model, state, step.data, covariance, rng)
    proposed = evaluate_likelihood(terms, model.row_axes, offset, compute_fitted_coordinates(model, state))
    damping = state.tuning[DAMPING]
    log_ratio = _compute_log_weight(step.data, damping, proposed) - _compute_log_weight(step.data, damping, current)
    if log_ratio > -rng.standard_exponential() or (is_greedy and proposed.log_likelihood > current.log_likelihood):
        return proposed, 1
    copy_values(step.hyperparameters, state.hyperparameters)
    copy_values(step.sparse_coefficients, state.sparse_coefficients)
    copy_values(step.normal_coefficients, state.normal_coefficients)
    return current, 0


@jit_internal
def _compute_log_weight(data: NormalData, damping: float, point: Evaluation) -> float:
    """Return log[exp(ℓ)·p(z | x)] minus the log of the normal likelihood that the reversible move assumes."""
    log_weight = point.log_likelihood
    for k in range(len(point.coordinates)):
        residual = data.coordinates[k] - point.coordinates[k]
        implied_noise = (1.0 + damping) * residual - point.gradient[k]
        log_weight += ((1.0 + damping) * residual**2 - implied_noise**2 / damping) / 2.0
    return log_weight
