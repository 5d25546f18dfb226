"""The importance sampler of Chen, Ibrahim and Kim (2008), which reproduces their tables.

Its estimate of the prior constant is far too low when a covariate is continuous, and its standard error does not reveal
that. It is therefore not the default.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from designpriors._utils.validation import check_count, check_number
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.estimates import LogConstantEstimate, estimate_log_mean
from designpriors.jeffreys.sampling.proposal import StudentProposal
from designpriors.jeffreys.sampling.target import PosteriorSample, TargetDensity
from designpriors.jeffreys.weighted import WeightedDraws

_MIN_DRAWS = 100


@dataclass(frozen=True)
class PaperSettings:
    """The settings of `jeffreys_glm(..., sampler="paper")`. The defaults are those of Chen, Ibrahim and Kim.

    The prior and the posterior each have a multivariate t proposal, centred at their mode.

    Parameters
    ----------
    draws : int, default=20000
        Q, the number of draws from each proposal. The minimum is 100.
    prior_df : float, default=3.37
        ν, the degrees of freedom of the prior's proposal.
    prior_kappa : float, default=1.0
        κ, the factor by which the precision of the prior's proposal is multiplied.
    posterior_df : float, default=5.0
        ν for the posterior's proposal.
    posterior_kappa : float, default=2.0
        κ for the posterior's proposal.

    Raises
    ------
    InputError
        If a setting is not positive, or `draws` is below its minimum.

    Examples
    --------
    >>> PaperSettings(draws=5000).prior_df
    3.37
    """

    draws: int = 20_000
    prior_df: float = 3.37
    prior_kappa: float = 1.0
    posterior_df: float = 5.0
    posterior_kappa: float = 2.0

    def __post_init__(self) -> None:
        check_count("draws", self.draws, _MIN_DRAWS)
        for name, value in vars(self).items():
            check_number(name, value, 0, above=True)


@dataclass
class PaperAnalysis(Analysis):
    """An analysis that uses the paper's sampler, which takes `settings.draws` draws and has no accuracy target."""

    settings: PaperSettings = field(default_factory=PaperSettings)

    @cached_property
    def posterior(self) -> PosteriorSample:
        """Weighted draws from the posterior."""
        return _sample_from_t_proposal(
            self.make_target_density(),
            df=self.settings.posterior_df,
            kappa=self.settings.posterior_kappa,
            draw_count=self.settings.draws,
            rng=self.make_rng("posterior"),
        )

    @cached_property
    def prior(self) -> PosteriorSample:
        """Weighted draws from the prior."""
        return _sample_from_t_proposal(
            Analysis(self.model.drop_outcomes(), quiet=True).make_target_density(),
            df=self.settings.prior_df,
            kappa=self.settings.prior_kappa,
            draw_count=self.settings.draws,
            rng=self.make_rng("prior constant"),
        )

    @cached_property
    def log_posterior_constant(self) -> LogConstantEstimate:
        """log C, from the weights of `posterior`."""
        return self.posterior.log_constant

    @cached_property
    def log_prior_constant(self) -> LogConstantEstimate:
        """log C₀, from the weights of `prior`."""
        return self.prior.log_constant


def _sample_from_t_proposal(
    target: TargetDensity, df: float, kappa: float, draw_count: int, rng: np.random.Generator
) -> PosteriorSample:
    """Sample by the paper's equations (16) and (17), from a multivariate t centred at the target's mode.

    Parameters
    ----------
    target : TargetDensity
        The density to sample.
    df : float
        The proposal's degrees of freedom.
    kappa : float
        The ratio of the proposal's curvature to the target's, at the mode.
    draw_count : int
        The number of draws.
    rng : Generator
        The source of the draws.

    Returns
    -------
    PosteriorSample
        The weighted draws, which always count as converged.
    """
    # A t with scale matrix Σ has the curvature (df + d) / df · Σ⁻¹ at its centre.
    scale_root = target.root * np.sqrt((df + len(target.mode)) / (kappa * df))
    points, log_proposal_densities = StudentProposal(target.mode, scale_root, df).sample(draw_count, rng)
    draws = WeightedDraws(
        values=points @ target.transform.T, log_weights=target.log_density(points) - log_proposal_densities
    )
    return PosteriorSample(
        sampler="paper",
        draws=draws,
        effective_draws=draws.effective_draws,
        mean_se=np.sqrt(draws.weights**2 @ (draws.values - draws.mean) ** 2),
        converged=True,
        log_constant=estimate_log_mean(draws.log_weights),
    )
