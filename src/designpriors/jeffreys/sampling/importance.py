"""The posterior and its normalising constant C, by adaptive importance sampling.

1. `adaptation` fits a proposal q to pilot samples.
2. Each of `REPLICATE_COUNT` randomised Sobol sequences is mapped to antithetic pairs of points from q.
3. A point has weight w = L |J|^½ / q. The mean weight estimates C, and the self-normalised weights give posterior
   summaries. Standard errors come from the variance between the replicates.
4. The sample size doubles, which preserves the balance of a Sobol sequence, until the accuracy target is met.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from designpriors.jeffreys.estimates import DEFAULT_MAX_DRAWS, estimate_log_mean
from designpriors.jeffreys.sampling.adaptation import LOW_ACCURACY_SE, adapt_proposal
from designpriors.jeffreys.sampling.proposal import Proposal, StudentProposal
from designpriors.jeffreys.sampling.sobol import ShiftedSobol
from designpriors.jeffreys.sampling.target import REPLICATE_COUNT, AccuracyTarget, PosteriorSample, TargetDensity
from designpriors.jeffreys.weighted import WeightedDraws

# With more coefficients the default number of draws would take too much memory, so it is reduced in proportion.
_MAX_DIMENSION_AT_FULL_BUDGET = 16
# More draws do not compensate for ridges that the proposal misses.
_MAX_UNRELIABLE_DRAWS = 2**12
_MIN_INITIAL_DRAWS = 512
_MIN_LOW_ACCURACY_DRAWS = 64
_MAX_INITIAL_DRAWS = 2**15
_RECENTERING_SE_RATIO = 1.4
# Sampling stops early if it has used 1/16 of the budget, and the target would take 16 times the budget.
_EARLY_STOPPING_FACTOR = 16
_MAX_PARETO_K = 0.7


def sample_by_importance(target: TargetDensity, rng: np.random.Generator, accuracy: AccuracyTarget) -> PosteriorSample:
    """Adapt a proposal to `target`, then double the sample until `accuracy` is met or its budget is exhausted."""
    target_se = min(accuracy.constant_se, accuracy.mean_se)
    memory_limit = max(accuracy.max_draws, DEFAULT_MAX_DRAWS) * _MAX_DIMENSION_AT_FULL_BUDGET // target.dimension
    max_draws = min(accuracy.max_draws, memory_limit)
    proposal, efficiency, is_reliable = adapt_proposal(target, rng, target_se, max_draws)
    if not is_reliable:
        max_draws = min(max_draws, _MAX_UNRELIABLE_DRAWS)

    pair_count = _choose_initial_pair_count(efficiency, target_se, accuracy.effective_draws, max_draws)
    samples = _iterate_doubling_samples(target, proposal, pair_count, rng)
    initial_sample = next(samples)
    posterior = _summarize_sample(target, initial_sample, accuracy)
    needs_larger_sample = posterior.se_ratio > _RECENTERING_SE_RATIO and 4 * len(initial_sample.values) <= max_draws
    if needs_larger_sample and isinstance(proposal, StudentProposal):
        # The initial sample is more useful as a pilot that centres the proposal on the posterior mean.
        samples = _iterate_doubling_samples(target, replace(proposal, center=initial_sample.mean), pair_count, rng)
    while _should_double_sample(posterior, max_draws):
        posterior = _summarize_sample(target, next(samples), accuracy)

    if is_reliable:
        return posterior
    log_constant = replace(posterior.log_constant, converged=False)
    return replace(posterior, converged=False, is_reliable=False, log_constant=log_constant)


def _choose_initial_pair_count(efficiency: float, target_se: float, min_effective_draws: float, max_draws: int) -> int:
    """Return the number of antithetic pairs per replicate in the first sample. It is a power of 2."""
    min_draws = _MIN_LOW_ACCURACY_DRAWS if target_se >= LOW_ACCURACY_SE else _MIN_INITIAL_DRAWS
    # The more variable the weights are, the more draws a reliable estimate of their variance takes.
    required_draws = min(max(min_draws / efficiency**2, min_effective_draws / efficiency), _MAX_INITIAL_DRAWS)
    draw_count = 2 * REPLICATE_COUNT
    while draw_count < required_draws and 2 * draw_count <= max_draws:
        draw_count *= 2
    return draw_count // (2 * REPLICATE_COUNT)


def _should_double_sample(posterior: PosteriorSample, max_draws: int) -> bool:
    """Return False if the target is met, the budget is exhausted, or the rest of the budget is far too small."""
    draw_count = len(posterior.draws.values)
    if posterior.converged or 2 * draw_count > max_draws:
        return False
    required_draws = draw_count * posterior.se_ratio**2
    is_unattainable = (
        _EARLY_STOPPING_FACTOR * draw_count >= max_draws and required_draws > _EARLY_STOPPING_FACTOR * max_draws
    )
    return not is_unattainable


def _iterate_doubling_samples(
    target: TargetDensity, proposal: Proposal, pair_count: int, rng: np.random.Generator
) -> Iterator[WeightedDraws]:
    """Yield nested weighted samples of points, with `pair_count`, 2 · `pair_count`, … pairs per replicate."""
    sobol = ShiftedSobol(target.dimension + 1, REPLICATE_COUNT, rng)
    points = np.empty((0, target.dimension))
    log_weights = np.empty(0)
    start = 0
    stop = pair_count
    while True:
        new_points, proposal_log_densities = proposal.make_antithetic_pairs(sobol.generate_points(start, stop))
        points = np.vstack([points, new_points])
        log_weights = np.append(log_weights, target.log_density(new_points) - proposal_log_densities)
        yield WeightedDraws(points, log_weights)
        start = stop
        stop *= 2


def _summarize_sample(target: TargetDensity, sample: WeightedDraws, accuracy: AccuracyTarget) -> PosteriorSample:
    """Transform the points to the design's coefficients, estimate log C, and compare the errors with `accuracy`."""
    draws = WeightedDraws(sample.values @ target.transform.T, sample.log_weights)
    # The axes are the pair (p), the replicate (r), the member of the pair (m) and the coefficient (k).
    weights = draws.weights.reshape(-1, REPLICATE_COUNT, 2)
    deviations = (draws.values - draws.mean).reshape(*weights.shape, -1)
    # By the delta method each error is a sum of independent terms, one per replicate.
    constant_se = float(REPLICATE_COUNT**0.5 * weights.sum(axis=(0, 2)).std(ddof=1))
    mean_se = REPLICATE_COUNT**0.5 * np.einsum("prm,prmk->rk", weights, deviations).std(axis=0, ddof=1)

    # A heavy tail of the weights is harmless if even the largest weight is below the target.
    trusted = bool(draws.weights.max() <= accuracy.constant_se or draws.pareto_k <= _MAX_PARETO_K)
    log_constant = replace(
        estimate_log_mean(draws.log_weights),
        se=constant_se,
        converged=bool(trusted and constant_se <= accuracy.constant_se),
    )
    relative_mean_se = np.max(mean_se / np.maximum(draws.sd, 1e-300))
    se_ratio = float(max(constant_se / accuracy.constant_se, relative_mean_se / accuracy.mean_se))
    return PosteriorSample(
        sampler="importance",
        draws=draws,
        effective_draws=draws.effective_draws,
        mean_se=mean_se,
        converged=bool(trusted and se_ratio <= 1 and draws.effective_draws >= accuracy.effective_draws),
        se_ratio=se_ratio,
        log_constant=log_constant,
        is_reliable=trusted,
    )
