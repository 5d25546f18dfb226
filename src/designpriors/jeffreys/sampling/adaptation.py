"""Adaptation of the importance sampler's proposal to pilot samples.

Three proposals are tried in order of cost, and the first adequate one is used.

1. A t at the mode with the scale of the Laplace approximation. This suffices for regular data.
2. A t with the posterior's mean and covariance, estimated iteratively. This handles a skewed posterior.
3. A mixture of t distributions, fitted by EM. Under separation the posterior is a cone with ridges along its edges,
   and the mixture gains a component for each ridge that a pilot sample finds.

The *efficiency* of a proposal is the effective sample size divided by the number of draws. Pilot samples are used only
to choose the proposal, so the final estimate of C is unbiased.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from designpriors._utils.weighted_statistics import compute_weighted_quantiles
from designpriors.jeffreys.sampling.proposal import MixtureProposal, Proposal, StudentProposal, refit_mixture
from designpriors.jeffreys.sampling.target import TargetDensity
from designpriors.jeffreys.weighted import WeightedDraws

LOW_ACCURACY_SE = 0.1
"""A target standard error of at least this value gets smaller pilot samples, and never a mixture."""

# Stage 1. A light-tailed sample cannot reveal the mass that it misses, so pilots have heavy tails.
_MAX_PILOT_DF = 10.0
_MIN_LAPLACE_EFFICIENCY_WITHOUT_RIDGES = 0.75

# Stage 2.
_MOMENT_PILOT_DF = 6.0
_CANDIDATE_DFS = (4.0, 6.0, 10.0, 16.0, 30.0, 60.0)
_MIN_IMPROVEMENT_FACTOR = 1.2
_MIN_PILOT_EFFICIENCY = 0.1
# Sampling error in the fitted covariance alone multiplies the efficiency by about this factor per coefficient.
_EFFICIENCY_PER_COEFFICIENT = 0.9
# From this target upwards, a mixture's pilot samples would cost more than Markov chains.
_NO_MIXTURE_SE = 0.03
# At such a target, the mass that a t of this efficiency misses is below the standard error.
_MIN_RELIABLE_EFFICIENCY = 0.25

# Stage 3.
_COMPONENT_DF = 4.0
_INITIAL_PARTITION_QUANTILES = np.array([0.05, 0.2, 0.45, 0.7, 0.88, 0.97])
_MIXTURE_PILOT_FACTOR = 8
_MIN_MIXTURE_PILOT_EFFICIENCY = 0.05
_MAX_EM_ITERATIONS = 32
_MAX_INEFFICIENT_EM_ITERATIONS = 12
# A mixture has converged when this many consecutive pilot samples have no normalised weight above the limit.
_REQUIRED_STABLE_PILOTS = 4
_MAX_STABLE_WEIGHT = 0.003
_MAX_NEW_COMPONENTS = 6
_NEW_COMPONENT_WEIGHT = 0.01
_OUTLIER_WEIGHT_RATIO = 10

_TEMPERING_EXPONENT = 0.8
_MAX_TEMPERING_STEPS = 30


class _PilotSettings(NamedTuple):
    """The effort spent on stages 1 and 2."""

    laplace_draws: int
    min_laplace_efficiency: float
    """Stage 1 accepts a proposal above this efficiency, whether or not there are ridges."""
    draws_per_coefficient: int
    min_moment_draws: int
    max_moment_iterations: int
    sufficient_efficiency: float
    """Stage 2 stops iterating when a pilot sample exceeds this efficiency."""


_DEFAULT_SETTINGS = _PilotSettings(
    laplace_draws=256,
    min_laplace_efficiency=0.9,
    draws_per_coefficient=64,
    min_moment_draws=1024,
    max_moment_iterations=12,
    sufficient_efficiency=math.inf,
)
_LOW_ACCURACY_SETTINGS = _PilotSettings(
    laplace_draws=64,
    min_laplace_efficiency=0.5,
    draws_per_coefficient=32,
    min_moment_draws=256,
    max_moment_iterations=3,
    sufficient_efficiency=0.25,
)


class AdaptedProposal(NamedTuple):
    """A proposal and its diagnostics from the pilot samples."""

    proposal: Proposal
    efficiency: float
    is_reliable: bool = True
    """False if the proposal may miss ridges."""


def adapt_proposal(
    target: TargetDensity, rng: np.random.Generator, target_se: float, max_draws: int
) -> AdaptedProposal:
    """Return the cheapest proposal that is adequate for `target_se`. `max_draws` limits a mixture's pilot samples."""
    is_low_accuracy = target_se >= LOW_ACCURACY_SE
    settings = _LOW_ACCURACY_SETTINGS if is_low_accuracy else _DEFAULT_SETTINGS

    # Stage 1: the Laplace approximation.
    laplace = StudentProposal(center=target.mode, root=target.root, df=target.df)
    pilot_proposal = replace(laplace, df=min(target.df, _MAX_PILOT_DF))
    pilot = _sample_pilot(target, pilot_proposal, settings.laplace_draws, rng)
    efficiency = _estimate_efficiency(laplace, pilot, pilot_proposal)
    if efficiency > settings.min_laplace_efficiency:
        return AdaptedProposal(laplace, efficiency)
    if efficiency > _MIN_LAPLACE_EFFICIENCY_WITHOUT_RIDGES and not target.has_ridges():
        return AdaptedProposal(laplace, efficiency)

    # Stage 2: moment matching.
    pilot, pilot_proposal = _iterate_moment_matching(target, pilot_proposal, settings, rng)
    proposal, efficiency = _select_df(pilot, pilot_proposal, max_df=max(target.df, _MAX_PILOT_DF))
    if is_low_accuracy or (efficiency > _EFFICIENCY_PER_COEFFICIENT**target.dimension and not target.has_ridges()):
        return AdaptedProposal(proposal, efficiency)
    if target_se >= _NO_MIXTURE_SE:
        return AdaptedProposal(proposal, efficiency, is_reliable=efficiency > _MIN_RELIABLE_EFFICIENCY)

    # Stage 3: a mixture.
    pilot_size = _MIXTURE_PILOT_FACTOR * len(pilot.values)
    mixture = _initialize_mixture(target, _match_moments(pilot, pilot_proposal, _COMPONENT_DF), pilot_size, rng)
    return _adapt_mixture(target, mixture, pilot_size, max_draws, rng)


def _sample_pilot(target: TargetDensity, proposal: Proposal, count: int, rng: np.random.Generator) -> WeightedDraws:
    """Return `count` independent points from `proposal` with their importance weights."""
    points, proposal_log_densities = proposal.sample(count, rng)
    return WeightedDraws(points, target.log_density(points) - proposal_log_densities)


def _estimate_efficiency(candidate: StudentProposal, pilot: WeightedDraws, pilot_proposal: StudentProposal) -> float:
    """Estimate the efficiency of `candidate` from a `pilot` that was drawn from `pilot_proposal`.

    For target p and candidate q, the efficiency is (∫ p)² / (∫ p²/q · ∫ q). Estimating ∫ q from the same sample,
    although it is known to be 1, makes the estimate exactly 1 when q is proportional to p.
    """
    log_ratios = candidate.compute_log_density(pilot.values) - pilot_proposal.compute_log_density(pilot.values)
    log_target_integral = np.logaddexp.reduce(pilot.log_weights)
    log_square_integral = np.logaddexp.reduce(2 * pilot.log_weights - log_ratios)
    log_candidate_integral = np.logaddexp.reduce(log_ratios)
    return math.exp(max(2 * log_target_integral - log_square_integral - log_candidate_integral, -30.0))


def _temper_weights(draws: WeightedDraws, min_efficiency: float) -> WeightedDraws:
    """Raise the weights to a power below 1 until they reach `min_efficiency`.

    A proposal fitted to tempered weights moves only part of the way to the target, and does not collapse to a point.
    """
    for _ in range(_MAX_TEMPERING_STEPS):
        if draws.effective_draws >= min_efficiency * len(draws.values):
            break
        draws = WeightedDraws(draws.values, _TEMPERING_EXPONENT * draws.log_weights)
    return draws


def _match_moments(pilot: WeightedDraws, pilot_proposal: StudentProposal, df: float) -> StudentProposal:
    """Return a t with the mean of the tempered `pilot`, and with slightly more than its covariance."""
    draws = _temper_weights(pilot, _MIN_PILOT_EFFICIENCY)
    # A covariance has d²/2 parameters, so with many coefficients it is shrunk towards the pilot proposal's scale.
    shrinkage = 1 / (1 + 2 * draws.effective_draws / pilot_proposal.dimension**2)
    # A factor of 1 − 2/ν would match the covariance exactly.
    return replace(pilot_proposal, df=df).refit(
        draws.values, draws.weights, covariance_factor=1 - 1.5 / df, shrinkage=shrinkage
    )


def _iterate_moment_matching(
    target: TargetDensity, proposal: StudentProposal, settings: _PilotSettings, rng: np.random.Generator
) -> tuple[WeightedDraws, StudentProposal]:
    """Alternate sampling and moment matching until the effective sample size stops growing.

    Return the last pilot sample and the proposal from which it was drawn.
    """
    pilot_size = max(settings.draws_per_coefficient * target.dimension, settings.min_moment_draws)
    pilot = _sample_pilot(target, proposal, pilot_size, rng)
    best_effective_draws = 0.0
    for _ in range(settings.max_moment_iterations - 1):
        effective_draws = pilot.effective_draws
        is_usable = effective_draws >= _MIN_PILOT_EFFICIENCY * pilot_size
        has_stalled = effective_draws < _MIN_IMPROVEMENT_FACTOR * best_effective_draws
        if (is_usable and has_stalled) or effective_draws > settings.sufficient_efficiency * pilot_size:
            break
        best_effective_draws = max(best_effective_draws, effective_draws)
        proposal = _match_moments(pilot, proposal, _MOMENT_PILOT_DF)
        pilot = _sample_pilot(target, proposal, pilot_size, rng)
    return pilot, proposal


def _select_df(pilot: WeightedDraws, pilot_proposal: StudentProposal, max_df: float) -> tuple[StudentProposal, float]:
    """Return the most efficient moment-matched t with at most `max_df` degrees of freedom, and its efficiency."""
    candidates = [_match_moments(pilot, pilot_proposal, df) for df in _CANDIDATE_DFS if df <= max_df]
    efficiencies = [_estimate_efficiency(candidate, pilot, pilot_proposal) for candidate in candidates]
    # The candidates are fitted and evaluated on one sample, so cap the estimate at twice the observed efficiency.
    efficiency = min(max(efficiencies), 2 * pilot.effective_draws / len(pilot.values))
    return candidates[np.argmax(efficiencies)], efficiency


def _initialize_mixture(
    target: TargetDensity, proposal: StudentProposal, pilot_size: int, rng: np.random.Generator
) -> MixtureProposal:
    """Partition a pilot sample along the direction from the mode to the mean, and fit a component to each bin."""
    pilot = _temper_weights(_sample_pilot(target, proposal, pilot_size, rng), _MIN_MIXTURE_PILOT_EFFICIENCY)
    projections = -proposal.standardize(pilot.values) @ proposal.standardize(target.mode)
    bin_edges = compute_weighted_quantiles(projections, pilot.weights, _INITIAL_PARTITION_QUANTILES)
    bin_count = len(bin_edges) + 1
    responsibilities = np.searchsorted(bin_edges, projections) == np.arange(bin_count)[:, None]
    return refit_mixture([proposal] * bin_count, pilot, responsibilities)


def _adapt_mixture(
    target: TargetDensity, mixture: MixtureProposal, pilot_size: int, max_draws: int, rng: np.random.Generator
) -> AdaptedProposal:
    """Alternate new pilot samples with EM steps, adding components at outliers, until the weights are stable."""
    stable_count = 0
    efficiencies = []
    iteration_count = min(max(max_draws // pilot_size, _REQUIRED_STABLE_PILOTS), _MAX_EM_ITERATIONS)
    for _ in range(iteration_count):
        pilot = _sample_pilot(target, mixture, pilot_size, rng)
        efficiencies.append(pilot.effective_draws / pilot_size)
        # A draw on a ridge that the mixture misses has a weight far above the mean.
        stable_count = stable_count + 1 if pilot.weights.max() < _MAX_STABLE_WEIGHT else 0
        if stable_count == _REQUIRED_STABLE_PILOTS:
            break
        if len(efficiencies) >= _MAX_INEFFICIENT_EM_ITERATIONS and max(efficiencies) < _MIN_PILOT_EFFICIENCY:
            break
        new_components = _make_ridge_components(target, pilot)
        # Responsibilities do not depend on the sum of the weights, so it need not be 1.
        extended = MixtureProposal(
            components=mixture.components + new_components,
            weights=np.append(mixture.weights, np.full(len(new_components), _NEW_COMPONENT_WEIGHT)),
        )
        pilot = _temper_weights(pilot, _MIN_MIXTURE_PILOT_EFFICIENCY)
        mixture = refit_mixture(extended.components, pilot, extended.compute_responsibilities(pilot.values))
    return AdaptedProposal(mixture, efficiencies[-1], is_reliable=stable_count == _REQUIRED_STABLE_PILOTS)


def _make_ridge_components(target: TargetDensity, pilot: WeightedDraws) -> list[StudentProposal]:
    """Return a component at each draw of outlying weight. Such a draw is on a ridge, whose shape is that of J⁻¹."""
    heaviest = np.argsort(-pilot.weights)[:_MAX_NEW_COMPONENTS]
    outliers = heaviest[pilot.weights[heaviest] > _OUTLIER_WEIGHT_RATIO / len(pilot.weights)]
    components = []
    for point in pilot.values[outliers]:
        root = target.compute_local_root(point)
        if root is None:
            continue
        # J⁻¹ is huge where the information vanishes, so each scale is capped by the distance from the origin.
        _, scales, axes = np.linalg.svd(root)
        scales = np.minimum(0.6 * scales, 0.5 * np.linalg.norm(point))
        components.append(StudentProposal(center=point, root=(axes.T * scales) @ axes, df=_COMPONENT_DF))
    return components
