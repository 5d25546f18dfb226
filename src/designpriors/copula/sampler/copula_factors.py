"""Moves of the copula's common factors f: a Gibbs update given the scores, and non-centred Metropolis moves."""

from math import copysign, inf, log, sqrt

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_no_refcount
from designpriors.copula.sampler.array_operations import compute_sparse_signal, copy_values
from designpriors.copula.sampler.hyperparameters import LOGIT_INCLUSION
from designpriors.copula.sampler.metropolis import (
    FIRST_NONCENTERED_MOVE,
    LEADING_FACTOR_COUNT,
    accept_and_adapt,
    compute_log_prior_ratio,
)
from designpriors.copula.sampler.normal_tails import compute_log_upper_tail, draw_truncated_excess
from designpriors.copula.sampler.sparse_prior import compute_score, compute_sparse_prior
from designpriors.copula.sampler.state import ChainState, FactorWorkspace, SamplerModel, Workspace
from designpriors.copula.solver.blas import NO_TRANSPOSE, TRANSPOSE, sgemv

# Adler's overrelaxation. The squares of the two constants sum to 1, which leaves the conditional invariant.
_OVERRELAXATION = 0.8
_OVERRELAXATION_NOISE = 0.6


@jit_no_refcount
def _multiply_by_loadings(
    loadings: np.ndarray, workspace: FactorWorkspace, operation: int, vector: np.ndarray, out: np.ndarray
) -> None:
    """Write L·vector to `out` if `operation` is TRANSPOSE, and Lᵀ·vector if it is NO_TRANSPOSE, in float32.

    BLAS is column-major, so it sees the C-ordered `loadings` as Lᵀ.
    """
    feature_count, axis_count = loadings.shape
    source = workspace.float32_input
    target = workspace.float32_output
    copy_values(vector, source)
    for i in range(len(out)):
        target[i] = 0.0
    sgemv(operation, axis_count, feature_count, 1.0, loadings, max(axis_count, 1), source, 1, 1.0, target, 1)
    copy_values(target[: len(out)], out)


@jit_no_refcount
def update_factors(model: SamplerModel, state: ChainState, workspace: FactorWorkspace, rng: Generator) -> None:
    """Draw the scores of the zero coefficients, and then f given all the scores, which stay in `workspace.scores`."""
    prior = compute_sparse_prior(model, state.hyperparameters)
    _, threshold, common_weight, noise_sd = prior
    coefficients = state.coefficients
    scores = workspace.scores
    for j in range(len(coefficients)):
        if coefficients[j] != 0.0 or model.has_laplace_marginals:
            scores[j] = compute_score(model, prior, coefficients[j])[0]
        else:
            # The score is normal, truncated to ±threshold. Draw its distance from the end that is nearer to its mean.
            distance = inf
            while distance > 2.0 * threshold:
                bound = (abs(common_weight * state.common_scores[j]) - threshold) / noise_sd
                distance = noise_sd * draw_truncated_excess(rng, bound)
            scores[j] = threshold - distance if state.common_scores[j] > 0.0 else distance - threshold

    # LᵀL is diagonal, so the factors are independent given the scores.
    projected_scores = workspace.projected_scores
    _multiply_by_loadings(model.loadings, workspace, NO_TRANSPOSE, scores, projected_scores)
    for k in range(len(projected_scores)):
        variance = 1.0 / (1.0 + model.eigenvalues[k] * (common_weight / noise_sd) ** 2)
        mean = variance * common_weight / noise_sd**2 * projected_scores[k]
        # With many scores this conditional is narrow, so f mixes slowly. Overrelaxation about doubles its rate.
        state.factors[k] = (
            mean
            - _OVERRELAXATION * (state.factors[k] - mean)
            + _OVERRELAXATION_NOISE * sqrt(variance) * rng.standard_normal()
        )
    _multiply_by_loadings(model.loadings, workspace, TRANSPOSE, state.factors, state.common_scores)


@jit_no_refcount
def _propose_noncentered(
    model: SamplerModel,
    state: ChainState,
    workspace: FactorWorkspace,
    proposed_hyperparameters: np.ndarray,
    index: int,
    rng: Generator,
) -> float:
    """Write the proposal of move `index` to the workspace, and return the log ratio of the hyperpriors.

    Move 0 changes π or, under Laplace marginals, all of f. Move i > 0 changes the factor of the ith largest eigenvalue.
    """
    step_size = state.step_sizes[FIRST_NONCENTERED_MOVE + index]
    factor_change = workspace.factor_change
    common_score_change = workspace.common_score_change
    axis_count = len(factor_change)
    moves_all_factors = index == 0 and model.has_laplace_marginals
    copy_values(state.hyperparameters, proposed_hyperparameters)
    for k in range(axis_count):
        factor_change[k] = 0.0
        if k == axis_count - index or moves_all_factors:
            # The preconditioned Crank–Nicolson proposal is reversible under f's prior, which therefore cancels.
            proposal = (state.factors[k] + step_size * rng.standard_normal()) / sqrt(1.0 + step_size * step_size)
            factor_change[k] = proposal - state.factors[k]
    if moves_all_factors:
        _multiply_by_loadings(model.loadings, workspace, TRANSPOSE, factor_change, common_score_change)
        return 0.0
    for j in range(len(common_score_change)):
        common_score_change[j] = (
            model.leading_loadings[index - 1, j] * factor_change[axis_count - index] if index else 0.0
        )
    if index == 0:
        proposed_hyperparameters[LOGIT_INCLUSION] += step_size * rng.standard_normal()
    return compute_log_prior_ratio(model.hyperpriors, proposed_hyperparameters, state.hyperparameters)


@jit_no_refcount
def update_noncentered(
    model: SamplerModel,
    design: np.ndarray,
    state: ChainState,
    workspace: Workspace,
    factor_workspace: FactorWorkspace,
    rng: Generator,
    adaptation_rate: float,
) -> None:
    """Move π and the leading factors with each ε_j held constant, so that all the coefficients change with them.

    Given b they are nearly fixed if there are thousands of scores, or if δ₂ is small. Call `update_factors` first.
    The likelihood is given as in `update_coefficients`.
    """
    coefficients = state.coefficients
    response = state.response
    precisions = workspace.precisions
    proposed_hyperparameters = workspace.proposed_hyperparameters
    scores = factor_workspace.scores
    factor_change = factor_workspace.factor_change
    common_score_change = factor_workspace.common_score_change
    proposed = factor_workspace.proposed_coefficients
    proposed_signal = factor_workspace.proposed_signal
    for index in range(1 + min(LEADING_FACTOR_COUNT, len(factor_change))):
        log_ratio = _propose_noncentered(model, state, factor_workspace, proposed_hyperparameters, index, rng)
        hyperparameters = proposed_hyperparameters if log_ratio > -inf else state.hyperparameters
        scale, threshold, common_weight, _ = compute_sparse_prior(model, hyperparameters)
        for j in range(len(coefficients)):
            score = scores[j] + common_weight * common_score_change[j]
            thresholded = copysign(scale * max(abs(score) - threshold, 0.0), score)
            proposed[j] = score if model.has_laplace_marginals else thresholded
        if model.has_laplace_marginals:  # A separate loop, so that the one above is vectorised.
            for j in range(len(coefficients)):
                proposed[j] = copysign(scale * (log(2.0) + compute_log_upper_tail(abs(proposed[j]))), proposed[j])
        compute_sparse_signal(design, proposed, proposed_signal)
        for k in range(len(proposed_signal)):
            residual = response[k] - state.sparse_signal[k]
            proposed_residual = response[k] - proposed_signal[k]
            log_ratio += precisions[k] * (residual**2 - proposed_residual**2) / 2.0
        if accept_and_adapt(rng, log_ratio, state.step_sizes, FIRST_NONCENTERED_MOVE + index, adaptation_rate):
            for j in range(len(coefficients)):
                coefficients[j] = proposed[j]
                scores[j] += common_weight * common_score_change[j]
                state.common_scores[j] += common_score_change[j]
            for k in range(len(factor_change)):
                state.factors[k] += factor_change[k]
            copy_values(proposed_signal, state.sparse_signal)
            copy_values(proposed_hyperparameters, state.hyperparameters)
