"""log C from Markov chains, by bridge sampling (Meng and Wong, 1996).

Bridge sampling estimates the ratio of the normalising constants of two densities from draws of both. Here the first is
the posterior, and the second is a mixture of t distributions, whose constant is 1.

With many coefficients the two hardly overlap. Intermediate densities q_k = L |J|^(α_k/2) are then inserted, with
1 = α_0 < α_1 < …, in which the ridges have less and less mass. Each has a set of chains, and the mixture is fitted to
the last. One bridge connects each density to the next, and log C is the sum of their log ratios:

    q_0 (the posterior) → q_1 → … → q_K → the mixture.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from designpriors.jeffreys.estimates import LogConstantEstimate
from designpriors.jeffreys.optimization.density import compute_log_density_parts
from designpriors.jeffreys.optimization.mode import Maximum
from designpriors.jeffreys.sampling.chains import PivotChains
from designpriors.jeffreys.sampling.proposal import MixtureProposal, StudentProposal, refit_mixture
from designpriors.jeffreys.sampling.target import (
    REPLICATE_COUNT,
    AccuracyTarget,
    compute_replicate_se,
    compute_sweep_budget,
)
from designpriors.jeffreys.weighted import WeightedDraws

# Below this overlap with the mixture, another intermediate density saves more sweeps than it costs.
_MIN_OVERLAP = 0.08
_OVERLAP_SWEEPS = 16
_MAX_DENSITY_COUNT = 12
# The increment of α is set so that the log ratio of consecutive densities has this standard deviation.
_LOG_RATIO_SD = 2
_MAX_LOG_RATIO = 1e4

# A draw from the mixture costs about a fifteenth of a sweep.
_MIXTURE_DRAWS_PER_SWEEP = 3
_MAX_SWEEPS_PER_BATCH = 1024

# The bins of draws, by decreasing density, to which the mixture's components are first fitted. A t can match the core
# of the density but not its ridges, so the core has the smallest bins.
_BIN_EDGE_FRACTIONS = np.array([0, 0.03, 0.1, 0.25, 0.5, 0.8])
_MIN_BIN_DRAWS_PER_COEFFICIENT = 10
_COMPONENT_DF = 10.0
_COMPONENT_SCALE_FACTOR = 0.9
_EM_ITERATIONS = 3
_TRUNCATED_WEIGHT_FRACTION = 0.05


class _BridgeEstimate(NamedTuple):
    """The solution of one bridge."""

    log_ratio: float
    """log(Z₁ / Z₂), for the normalising constants Z₁ and Z₂ of the two densities."""
    replicate_errors: np.ndarray
    """Shape (REPLICATE_COUNT,): to first order, the error of `log_ratio` is the mean of these independent terms."""
    overlap: float
    """The probability of assigning a draw from the first density to the second. It is 0 for disjoint densities."""


@dataclass
class _Bridge:
    """Values of log(q₁ / q₂) at draws from q₁ and at draws from q₂, in batches of shape (REPLICATE_COUNT, n_draws)."""

    first_log_ratios: list[np.ndarray] = field(default_factory=list)
    second_log_ratios: list[np.ndarray] = field(default_factory=list)

    def solve(self) -> _BridgeEstimate:
        """Solve the equation of the optimal bridge for r = Z₁ / Z₂.

        With n₁ and n₂ draws, a point is from q₂ with probability p = n₂ r q₂ / (n₁ q₁ + n₂ r q₂). The equation sets the
        sum of p over the draws from q₁ equal to the sum of 1 − p over the draws from q₂.
        """
        first = np.hstack(self.first_log_ratios).clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)
        second = np.hstack(self.second_log_ratios).clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO)
        size_ratio = second.size / first.size

        def compute_sides(log_ratio: float) -> tuple[np.ndarray, np.ndarray]:
            """Return both sides of the equation for each replicate, divided by its number of draws from q₁."""
            threshold = log_ratio + math.log(size_ratio)
            first_side = special.expit(threshold - first).mean(axis=1)
            second_side = size_ratio * special.expit(second - threshold).mean(axis=1)
            return first_side, second_side

        def compute_residual(log_ratio: float) -> float:
            first_side, second_side = compute_sides(log_ratio)
            return (first_side - second_side).sum()

        log_ratio = optimize.brentq(compute_residual, -2 * _MAX_LOG_RATIO, 2 * _MAX_LOG_RATIO, xtol=1e-6)
        first_side, second_side = compute_sides(log_ratio)
        overlap = float(first_side.mean())
        return _BridgeEstimate(
            log_ratio=log_ratio, replicate_errors=(second_side - first_side) / max(overlap, 1e-300), overlap=overlap
        )


def estimate_constant_by_bridge_sampling(
    mode: Maximum, rng: np.random.Generator, accuracy: AccuracyTarget
) -> LogConstantEstimate:
    """Estimate log C, extending the chains until its standard error is at most `accuracy.constant_se`.

    Each sweep of each chain counts as one draw in the result.
    """
    model = mode.expansion.model
    # All counts of sweeps are per chain.
    sweep_budget = compute_sweep_budget(model.basis.shape, accuracy.max_draws) // REPLICATE_COUNT
    pilot_sweeps = min(math.ceil(0.1 / accuracy.constant_se**2), 16 * model.coefficient_count, sweep_budget // 16)
    pilot_sweeps = max(pilot_sweeps, 2 * model.coefficient_count)
    samplers, mixture = _build_density_sequence(mode, pilot_sweeps, rng)

    bridges = [_Bridge() for _ in samplers]
    max_sweeps = sweep_budget // len(samplers)
    sweep_count = 0
    new_sweeps = pilot_sweeps
    while True:
        _extend_bridges(bridges, samplers, mixture, new_sweeps, rng)
        sweep_count += new_sweeps
        estimates = [bridge.solve() for bridge in bridges]
        # Adjacent bridges use the same chains, so their errors are summed within each replicate.
        se = float(compute_replicate_se(np.sum([estimate.replicate_errors for estimate in estimates], axis=0)))
        required_sweeps = sweep_count * (se / accuracy.constant_se) ** 2
        converged = required_sweeps <= sweep_count
        # Stop early if an eighth of the budget shows that even twice the budget would not meet the target.
        is_unattainable = 8 * sweep_count >= max_sweeps and required_sweeps > 2 * max_sweeps
        if converged or is_unattainable or sweep_count >= max_sweeps:
            log_constant = sum(estimate.log_ratio for estimate in estimates)
            draw_count = sweep_count * REPLICATE_COUNT * len(samplers)
            return LogConstantEstimate(value=log_constant, se=se, draws=draw_count, converged=converged)
        # Aim 5% above the requirement, and lengthen the chains by between an eighth and all of their length.
        missing_sweeps = max(1.05 * required_sweeps - sweep_count, sweep_count / 8)
        new_sweeps = math.ceil(min(missing_sweeps, sweep_count, max_sweeps - sweep_count))


def _build_density_sequence(
    mode: Maximum, pilot_sweeps: int, rng: np.random.Generator
) -> tuple[list[PivotChains], MixtureProposal]:
    """Increase α until a mixture overlaps the density. Return the chains of q_0, …, q_K, and that mixture."""
    model = mode.expansion.model
    samplers = [PivotChains(mode, rng)]
    while True:
        chains = samplers[-1]
        points = chains.sample(pilot_sweeps).reshape(-1, model.coefficient_count)
        log_likelihoods, log_priors = compute_log_density_parts(model, points)
        mixture = _initialize_mixture(points, log_likelihoods + chains.exponent * log_priors)
        mixture = _refine_mixture(mixture, chains, 2 * len(points), rng)

        pilot_bridge = _Bridge()
        _extend_bridges([pilot_bridge], [chains], mixture, _OVERLAP_SWEEPS, rng)
        if pilot_bridge.solve().overlap > _MIN_OVERLAP or len(samplers) == _MAX_DENSITY_COUNT:
            return samplers, mixture
        increment = _LOG_RATIO_SD / log_priors[np.isfinite(log_priors)].std()
        samplers.append(PivotChains(mode, rng, chains.exponent + increment))


def _extend_bridges(
    bridges: list[_Bridge],
    samplers: list[PivotChains],
    mixture: MixtureProposal,
    sweep_count: int,
    rng: np.random.Generator,
) -> None:
    """Advance every chain by `sweep_count` sweeps, draw from the mixture, and append the log ratios to `bridges`.

    `bridges[k]` connects `samplers[k]` to `samplers[k + 1]`, and the last bridge ends at `mixture`.
    """
    model = samplers[0].model
    for start in range(0, sweep_count, _MAX_SWEEPS_PER_BATCH):
        batch_size = min(_MAX_SWEEPS_PER_BATCH, sweep_count - start)
        for index, chains in enumerate(samplers):
            points = chains.sample(batch_size).reshape(-1, model.coefficient_count)
            log_likelihoods, log_priors = compute_log_density_parts(model, points)
            # L cancels in the ratio of two intermediate densities.
            if index > 0:
                log_ratios = (samplers[index - 1].exponent - chains.exponent) * log_priors
                bridges[index - 1].second_log_ratios.append(log_ratios.reshape(REPLICATE_COUNT, -1))
            if chains is samplers[-1]:
                log_ratios = log_likelihoods + chains.exponent * log_priors - mixture.compute_log_density(points)
            else:
                log_ratios = (chains.exponent - samplers[index + 1].exponent) * log_priors
            bridges[index].first_log_ratios.append(log_ratios.reshape(REPLICATE_COUNT, -1))

        draw_count = _MIXTURE_DRAWS_PER_SWEEP * REPLICATE_COUNT * batch_size
        _, log_ratios = _sample_mixture(mixture, samplers[-1], draw_count, rng)
        # The draws are sorted by component, so shuffle them before dividing them among the replicates.
        bridges[-1].second_log_ratios.append(rng.permutation(log_ratios).reshape(REPLICATE_COUNT, -1))


def _sample_mixture(
    mixture: MixtureProposal, chains: PivotChains, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return points (count, d) from `mixture`, and their log importance weights for the density of `chains`."""
    points, mixture_log_densities = mixture.sample(count, rng)
    log_likelihoods, log_priors = compute_log_density_parts(chains.model, points)
    return points, log_likelihoods + chains.exponent * log_priors - mixture_log_densities


def _initialize_mixture(points: np.ndarray, log_densities: np.ndarray) -> MixtureProposal:
    """Bin the draws `points` (n_points, d) by their density, and fit an equally weighted t to each bin."""
    point_count, dimension = points.shape
    points = points[np.argsort(-log_densities)]
    bin_edges = (_BIN_EDGE_FRACTIONS * point_count).astype(int)
    bin_stops = bin_edges[bin_edges >= _MIN_BIN_DRAWS_PER_COEFFICIENT * dimension]
    components = []
    for start, stop in pairwise([0, *bin_stops]):
        center = points[start:stop].mean(axis=0)
        covariance_root = np.linalg.qr(points[start:stop] - center).R / math.sqrt(stop - start)
        components.append(StudentProposal(center, _COMPONENT_SCALE_FACTOR * covariance_root, _COMPONENT_DF))
    return MixtureProposal(components, np.full(len(components), 1 / len(components)))


def _refine_mixture(
    mixture: MixtureProposal, chains: PivotChains, draw_count: int, rng: np.random.Generator
) -> MixtureProposal:
    """Take EM steps on weighted draws from the mixture itself, which are cheaper than draws from the chains.

    The largest weights are truncated, so that the mixture fits the region that it can cover.
    """
    for _ in range(_EM_ITERATIONS):
        points, log_weights = _sample_mixture(mixture, chains, draw_count, rng)
        log_weights = np.maximum(log_weights, -_MAX_LOG_RATIO)
        log_weights = np.minimum(log_weights, np.quantile(log_weights, 1 - _TRUNCATED_WEIGHT_FRACTION))
        draws = WeightedDraws(points, log_weights)
        mixture = refit_mixture(mixture.components, draws, mixture.compute_responsibilities(points))
    return mixture
