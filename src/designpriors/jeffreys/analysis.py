"""The results for one binomial model, each computed on first access, and the choice of a sampler for each.

C = ∫ L |J|^½ dβ is the posterior constant, C₀ = ∫ |J|^½ dβ is the prior constant, and C / C₀ is the evidence.

Importance sampling is tried first, for the posterior and for C. Markov chains replace it if it misses its target, or
from the start if complete separation gives the posterior more ridges than a proposal can cover.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from designpriors.jeffreys.estimates import DEFAULT_MAX_DRAWS, DEFAULT_TARGET_SE, LogConstantEstimate, warn_inaccurate
from designpriors.jeffreys.optimization.density import compute_log_density
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.maximum_likelihood import LikelihoodFit, fit_likelihood
from designpriors.jeffreys.optimization.mode import Maximum, find_maximum
from designpriors.jeffreys.optimization.model import BinomialModel
from designpriors.jeffreys.optimization.multistart import find_highest_mode
from designpriors.jeffreys.optimization.series import choose_log_density
from designpriors.jeffreys.sampling.importance import sample_by_importance
from designpriors.jeffreys.sampling.target import AccuracyTarget, PosteriorSample, TargetDensity, compute_sweep_budget
lazy from designpriors.jeffreys.sampling.bridge import estimate_constant_by_bridge_sampling
lazy from designpriors.jeffreys.sampling.chains import sample_by_chains
lazy from designpriors.jeffreys.sampling.prior_constant import estimate_log_prior_constant

MAX_COEFFICIENTS_WITHOUT_CHAINS = 5
"""The largest completely separated model for which importance sampling is tried."""

_WARMUP_SWEEPS_PER_COEFFICIENT = 100
# Chains estimate log C with an SE of 1 at the cost of this many importance draws.
_CHAIN_COST_IN_DRAWS = 200
_MIN_DRAWS_BEFORE_CHAINS = 4096
# The series's error may take this fraction of `mean_se`, up to a cap on `mean_se`.
_SERIES_ERROR_FRACTION = 0.8
_MAX_MEAN_SE_FOR_SERIES = 0.02
_MIN_PROPOSAL_DF = 6.0
_MAX_PROPOSAL_DF = 100.0


class _ErrorFractions(NamedTuple):
    """The SEs of log C and log C₀ as fractions of the log evidence's. Their squares sum to just under 1."""

    posterior: float
    prior: float


# The constant whose draws cost more is allowed the larger error.
_IMPORTANCE_ERROR_FRACTIONS = _ErrorFractions(posterior=0.5, prior=0.86)
_CHAIN_ERROR_FRACTIONS = _ErrorFractions(posterior=0.9, prior=0.43)


@dataclass
class Analysis:
    """The mode, the posterior sample and the normalising constants of one model, computed lazily and cached.

    Parameters
    ----------
    model : BinomialModel
        The data.
    seed : int or Generator, default=0
        With an integer, each result has its own random stream, so the order of access changes none. A generator is
        shared by all results.
    target_se : float, default=0.01
        The target standard error of the log evidence.
    max_draws : int, default=2**21
        The largest number of draws for any one result.
    mean_se : float, default=0.005
        The target standard error of each posterior mean, in posterior SDs. At the default, four of them are 0.02 SD.
    effective_draws : float, default=25000
        The target effective sample size. At the default, three standard errors of a 95% HPD limit are about 0.1 SD.
    quiet : bool, default=False
        Whether to omit the warnings and the multi-start search for the mode. That suits a caller which reports missed
        targets itself, and needs the mode only to initialise a sampler.
    """

    model: BinomialModel
    seed: int | np.random.Generator = 0
    target_se: float = DEFAULT_TARGET_SE
    max_draws: int = DEFAULT_MAX_DRAWS
    mean_se: float = 0.005
    effective_draws: float = 25_000
    quiet: bool = False

    @cached_property
    def mode(self) -> Maximum:
        """The posterior mode."""
        mode = find_maximum(self.model)
        if self.quiet:
            return mode
        mode = find_highest_mode(mode)
        if not mode.converged:
            warn_inaccurate(
                f"The search for the mode stopped after {mode.iteration_count} iterations without converging."
            )
        return mode

    @cached_property
    def likelihood(self) -> LikelihoodFit:
        """The maximum-likelihood fit."""
        return fit_likelihood(self.model, self.mode)

    @cached_property
    def posterior(self) -> PosteriorSample:
        """Weighted draws of the coefficients: by default, enough for means, SDs and HPD limits."""
        sample = self._sample_posterior()
        if not (sample.converged or self.quiet):
            warn_inaccurate(
                f"The posterior missed its accuracy target: {len(sample.draws.values):,} draws have an effective "
                f"sample size of {sample.effective_draws:,.0f}. Raise `max_draws`, or rely on the mode."
            )
        return sample

    @property
    def has_converged(self) -> bool:
        """Whether both the posterior sample and the search for the mode met their targets."""
        return self.posterior.converged and self.mode.converged

    @cached_property
    def log_posterior_constant(self) -> LogConstantEstimate:
        """log C."""
        if self.model.is_saturated:
            return LogConstantEstimate(self.model.compute_saturated_log_constant())
        estimate = self._estimate_log_posterior_constant()
        self._warn_unless_converged(estimate, "log C")
        return estimate

    @cached_property
    def log_prior_constant(self) -> LogConstantEstimate:
        """log C₀."""
        target_se = self._error_fractions.prior * self.target_se
        estimate = estimate_log_prior_constant(self.model, self.make_rng("prior constant"), target_se, self.max_draws)
        self._warn_unless_converged(estimate, "log C₀")
        return estimate

    @property
    def log_evidence(self) -> LogConstantEstimate:
        """log C − log C₀. The targets of the two constants are set so that it meets `target_se`."""
        log_prior_constant = self.log_prior_constant  # This comes first, since it raises if the model is too large.
        return self.log_posterior_constant - log_prior_constant

    def make_rng(self, label: str) -> np.random.Generator:
        """Return the generator of the random stream `label`, or the shared generator if `seed` is one."""
        if isinstance(self.seed, np.random.Generator):
            return self.seed
        return np.random.default_rng([self.seed, *label.encode()])

    def make_target_density(self) -> TargetDensity:
        """Return the exact log posterior, with the information about its shape that an importance sampler needs."""

        def is_separated() -> bool:
            return not self.likelihood.exists

        def compute_local_root(point: np.ndarray) -> np.ndarray | None:
            expansion = Expansion(self.model, point)
            return expansion.whitener if expansion.is_regular else None

        return TargetDensity(
            log_density=partial(compute_log_density, self.model),
            transform=self.model.transform,
            mode=self.mode.point,
            root=self.mode.expansion.compute_covariance_root(),
            df=_choose_proposal_df(self.mode.expansion),
            has_ridges=is_separated,
            compute_local_root=compute_local_root,
        )

    def _sample_posterior(self) -> PosteriorSample:
        """Draw by importance sampling or by chains, and return the more reliable sample if both ran."""
        rng = self.make_rng("posterior")
        accuracy = AccuracyTarget(
            constant_se=self.target_se,
            mean_se=self.mean_se,
            effective_draws=self.effective_draws,
            max_draws=self.max_draws,
        )
        if self._requires_chains:
            return sample_by_chains(self.mode, rng, accuracy)

        series_tolerance = _SERIES_ERROR_FRACTION * min(self.mean_se, _MAX_MEAN_SE_FOR_SERIES)
        log_density = choose_log_density(self.mode.expansion, series_tolerance, rng)
        target = replace(self.make_target_density(), log_density=log_density)
        importance_sample = sample_by_importance(target, rng, accuracy)
        if importance_sample.converged or not self._can_afford_chains:
            return importance_sample

        chain_sample = sample_by_chains(self.mode, rng, accuracy)
        if chain_sample.converged or not importance_sample.is_reliable:
            return chain_sample
        return importance_sample

    def _estimate_log_posterior_constant(self) -> LogConstantEstimate:
        """Estimate log C by importance sampling if that succeeds, and otherwise by bridge sampling from chains."""
        rng = self.make_rng("posterior constant")
        target_se = self._error_fractions.posterior * self.target_se
        accuracy = AccuracyTarget(constant_se=target_se, max_draws=self.max_draws)
        if not self._requires_chains:
            # A rarely visited ridge gives a few huge weights, whose error more draws reduce only slowly. So importance
            # sampling stops once it has cost as much as the chains would.
            break_even_draws = max(int(_CHAIN_COST_IN_DRAWS / target_se**2), _MIN_DRAWS_BEFORE_CHAINS)
            target = self.make_target_density()
            if break_even_draws < self.max_draws and self._can_afford_chains:
                sample = sample_by_importance(target, rng, replace(accuracy, max_draws=break_even_draws))
                is_accepted = sample.log_constant.converged
            else:
                sample = sample_by_importance(target, rng, accuracy)
                is_accepted = sample.is_reliable or not self._can_afford_chains
            if is_accepted:
                return sample.log_constant
        return estimate_constant_by_bridge_sampling(self.mode, rng, accuracy)

    @property
    def _error_fractions(self) -> _ErrorFractions:
        return _CHAIN_ERROR_FRACTIONS if self._requires_chains else _IMPORTANCE_ERROR_FRACTIONS

    @property
    def _requires_chains(self) -> bool:
        """Whether to skip importance sampling, because the posterior has more ridges than a proposal can cover."""
        return (
            self.model.coefficient_count > MAX_COEFFICIENTS_WITHOUT_CHAINS
            and not self.model.is_saturated
            and self._can_afford_chains
            and self.likelihood.is_completely_separated
        )

    @property
    def _can_afford_chains(self) -> bool:
        """Whether `max_draws`, or its default if that is larger, covers the chains' warm-up."""
        sweep_budget = compute_sweep_budget(self.model.basis.shape, max(self.max_draws, DEFAULT_MAX_DRAWS))
        return sweep_budget > _WARMUP_SWEEPS_PER_COEFFICIENT * self.model.coefficient_count

    def _warn_unless_converged(self, estimate: LogConstantEstimate, name: str) -> None:
        if not (estimate.converged or self.quiet):
            warn_inaccurate(
                f"{name} missed its target: its SE is {estimate.se:.2g} after {estimate.draws:,} draws, and may be "
                "understated. Raise `max_draws` or `target_se`."
            )


def _choose_proposal_df(expansion: Expansion) -> float:
    """Return the largest safe degrees of freedom of a t proposal, from the expansion at the mode.

    They grow with the information in the data, which is measured by the variances vᵢ of the linear predictors. Lighter
    tails can appear more efficient, but their rare large weights make the estimated standard error too small.
    """
    variances = expansion.predictor_variances
    second_moment = expansion.weights @ variances**2
    third_moment = expansion.weights @ variances**3
    average_information = expansion.model.coefficient_count**2 / second_moment
    # This measure is small if a few rows, such as those of a rare level, have large variances.
    weakest_information = 7 * second_moment / third_moment
    return float(np.clip(min(average_information, weakest_information), _MIN_PROPOSAL_DF, _MAX_PROPOSAL_DF))
