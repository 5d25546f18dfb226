"""Gibbs updates of the sparse part's coefficients, and Metropolis moves of their prior with the coefficients held.

As a function of one coefficient b, the log likelihood is `linear_term`·b − `curvature`·b²/2.
"""

from math import exp, inf, log, pi, sqrt

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_no_refcount
from designpriors.copula.sampler.array_operations import copy_values
from designpriors.copula.sampler.hyperparameters import LOG_SPARSE_VARIANCE, LOGIT_SPARSE_SHRINKAGE
from designpriors.copula.sampler.metropolis import FIRST_SPARSE_PRIOR_MOVE, accept_and_adapt, compute_log_prior_ratio
from designpriors.copula.sampler.normal_tails import LOG_SQRT_TWO_PI, compute_log_mills_ratio, draw_truncated_excess
from designpriors.copula.sampler.sparse_prior import (
    SparsePrior,
    compute_score,
    compute_sparse_prior,
    compute_zero_probability,
)
from designpriors.copula.sampler.state import ChainState, SamplerModel, Workspace

_INVERSE_SQRT_TWO_PI = 1 / sqrt(2 * pi)
_MAX_SLICE_WIDTHS = 40
_MAX_SLICE_SHRINKAGES = 200


@jit_no_refcount
def update_coefficients(
    model: SamplerModel, design: np.ndarray, state: ChainState, workspace: Workspace, rng: Generator, reverse: bool
) -> None:
    """Draw each b_j in turn from its distribution given the other coefficients, the factors and the hyperparameters.

    The residuals `state.response` − designᵀb must be independent, with the precisions `workspace.precisions`. `design`
    has a row per coefficient. With `reverse`, the last coefficient is drawn first.
    """
    prior = compute_sparse_prior(model, state.hyperparameters)
    coefficients = state.coefficients
    sparse_signal = state.sparse_signal
    precisions = workspace.precisions
    weighted_residuals = workspace.weighted_residuals
    for k in range(len(precisions)):
        weighted_residuals[k] = precisions[k] * (state.response[k] - sparse_signal[k])
    for step in range(len(coefficients)):
        j = len(coefficients) - 1 - step if reverse else step
        linear_term = 0.0
        curvature = 0.0
        for k in range(len(precisions)):
            linear_term += design[j, k] * weighted_residuals[k]
            curvature += design[j, k] * (design[j, k] * precisions[k])
        linear_term += curvature * coefficients[j]
        common_score = state.common_scores[j]
        if model.has_laplace_marginals:
            draw = _slice_sample_laplace(model, prior, common_score, linear_term, curvature, coefficients[j], rng)
        else:
            zero_probability = compute_zero_probability(prior, common_score)
            workspace.zero_probabilities[j] = zero_probability
            uniform = rng.random()
            # The likelihood's maximum bounds the posterior odds of b_j ≠ 0. That bound decides most draws.
            max_likelihood_ratio = exp(linear_term * linear_term / (2.0 * curvature))
            if uniform * zero_probability > (1.0 - zero_probability) * max_likelihood_ratio:
                draw = 0.0
            else:
                draw = _draw_spike_and_slab(prior, common_score, linear_term, curvature, zero_probability, uniform, rng)
        if draw != coefficients[j]:
            change = draw - coefficients[j]
            coefficients[j] = draw
            for k in range(len(precisions)):
                sparse_signal[k] += change * design[j, k]
                weighted_residuals[k] -= change * design[j, k] * precisions[k]


@jit_no_refcount
def _draw_spike_and_slab(
    prior: SparsePrior,
    common_score: float,
    linear_term: float,
    curvature: float,
    zero_probability: float,
    uniform: float,
    rng: Generator,
) -> float:
    """Draw b_j exactly. It is a positive truncated normal, a negative one or zero, and `uniform` selects which."""
    prior_sd = prior.scale * prior.noise_sd
    score_mean = prior.common_weight * common_score
    sd_ratio = 1.0 / sqrt(1.0 + curvature * prior_sd * prior_sd)  # The conditional SD over the prior SD.
    # The truncation point b = 0 of each branch, in SDs from its mean: under the prior, and then given the data.
    positive_prior_bound = (prior.threshold - score_mean) / prior.noise_sd
    negative_prior_bound = (prior.threshold + score_mean) / prior.noise_sd
    positive_bound = (positive_prior_bound - linear_term * prior_sd) * sd_ratio
    negative_bound = (negative_prior_bound + linear_term * prior_sd) * sd_ratio
    # The three masses omit the common factor sd_ratio·exp(log_scale)/√(2π).
    log_positive_mass = compute_log_mills_ratio(positive_bound) - positive_prior_bound * positive_prior_bound / 2.0
    log_negative_mass = compute_log_mills_ratio(negative_bound) - negative_prior_bound * negative_prior_bound / 2.0
    log_scale = max(log_positive_mass, log_negative_mass)
    positive_mass = exp(log_positive_mass - log_scale)
    negative_mass = exp(log_negative_mass - log_scale)
    zero_mass = zero_probability / sd_ratio * exp(min(LOG_SQRT_TWO_PI - log_scale, 600.0))
    selector = uniform * (positive_mass + negative_mass + zero_mass)
    if selector < positive_mass:
        return prior_sd * sd_ratio * draw_truncated_excess(rng, positive_bound)
    if selector < positive_mass + negative_mass:
        return -prior_sd * sd_ratio * draw_truncated_excess(rng, negative_bound)
    return 0.0


@jit_no_refcount
def _slice_sample_laplace(
    model: SamplerModel,
    prior: SparsePrior,
    common_score: float,
    linear_term: float,
    curvature: float,
    coefficient: float,
    rng: Generator,
) -> float:
    """Update b_j from the value `coefficient` by Neal's (2003) slice sampler, with stepping out and shrinkage."""

    def compute_log_density(b: float) -> float:
        score, jacobian = compute_score(model, prior, b)
        noise = (score - prior.common_weight * common_score) / prior.noise_sd
        return b * (linear_term - curvature * b / 2.0) + log(jacobian) - noise**2 / 2

    slice_level = compute_log_density(coefficient) - rng.standard_exponential()
    width = 4.0 / sqrt(curvature + 1.0 / (prior.scale * prior.noise_sd) ** 2)
    left = coefficient - width * rng.random()
    right = left + width
    max_left_steps = int(_MAX_SLICE_WIDTHS * rng.random())
    for _ in range(max_left_steps):
        if compute_log_density(left) <= slice_level:
            break
        left -= width
    for _ in range(_MAX_SLICE_WIDTHS - 1 - max_left_steps):
        if compute_log_density(right) <= slice_level:
            break
        right += width
    for _ in range(_MAX_SLICE_SHRINKAGES):
        candidate = left + (right - left) * rng.random()
        if compute_log_density(candidate) > slice_level:
            return candidate
        if candidate < coefficient:
            left = candidate
        else:
            right = candidate
    return coefficient


@jit_no_refcount
def _compute_log_prior(
    model: SamplerModel,
    state: ChainState,
    hyperparameters: np.ndarray,
    zero_probabilities: np.ndarray,
    include_zeros: bool,
    use_cached: bool,
) -> float:
    """Return log p(b | f, hyperparameters), with the scores of the zeros integrated out.

    Without `include_zeros`, their terms are omitted. With `use_cached`, they are read from `zero_probabilities` (p,),
    which must have been computed under the same π and δ₂.
    """
    prior = compute_sparse_prior(model, hyperparameters)
    coefficients = state.coefficients
    common_scores = state.common_scores
    inverse_sd = 1.0 / prior.noise_sd
    log_density = 0.0
    product = 1.0  # Of the factors whose logarithm has not been added yet.
    for j in range(len(coefficients)):
        if coefficients[j] != 0.0 or model.has_laplace_marginals:
            score, jacobian = compute_score(model, prior, coefficients[j])
            log_density -= ((score - prior.common_weight * common_scores[j]) * inverse_sd) ** 2 / 2.0
            product *= jacobian * inverse_sd * _INVERSE_SQRT_TWO_PI
        elif include_zeros:
            product *= zero_probabilities[j] if use_cached else compute_zero_probability(prior, common_scores[j])
        if not 1e-150 < product < 1e150:
            log_density += log(product)
            product = 1.0
    return log_density + log(product)


@jit_no_refcount
def update_sparse_prior(
    model: SamplerModel, state: ChainState, workspace: Workspace, rng: Generator, adaptation_rate: float
) -> None:
    """Make a Metropolis move of each of v, π and δ₂, with b held constant so that the likelihood does not change.

    π, δ₂ and f must be as they were in `update_coefficients`.
    """
    current = state.hyperparameters
    proposed = workspace.proposed_hyperparameters
    zero_probabilities = workspace.zero_probabilities
    for index in range(LOG_SPARSE_VARIANCE, LOGIT_SPARSE_SHRINKAGE + 1):
        move = FIRST_SPARSE_PRIOR_MOVE + index - LOG_SPARSE_VARIANCE
        include_zeros = index != LOG_SPARSE_VARIANCE  # P(b_j = 0) does not depend on v.
        if index != LOGIT_SPARSE_SHRINKAGE:  # The move of δ₂ reuses the density that the move of π leaves.
            log_density = _compute_log_prior(model, state, current, zero_probabilities, include_zeros, use_cached=True)
        copy_values(current, proposed)
        proposed[index] += state.step_sizes[move] * rng.standard_normal()
        log_prior_ratio = compute_log_prior_ratio(model.hyperpriors, proposed, current)
        proposed_log_density = -inf
        if log_prior_ratio > -inf:
            proposed_log_density = _compute_log_prior(
                model, state, proposed, zero_probabilities, include_zeros, use_cached=False
            )
        log_ratio = log_prior_ratio + proposed_log_density - log_density
        if accept_and_adapt(rng, log_ratio, state.step_sizes, move, adaptation_rate):
            copy_values(proposed, current)
            log_density = proposed_log_density
