"""The inputs and the result that the posterior samplers have in common."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from designpriors.jeffreys.estimates import DEFAULT_MAX_DRAWS, DEFAULT_TARGET_SE, LogConstantEstimate
from designpriors.jeffreys.weighted import WeightedDraws

REPLICATE_COUNT = 32
"""The number of independent runs (Sobol sequences or Markov chains) whose variance gives a standard error."""

_UNKNOWN_LOG_CONSTANT = LogConstantEstimate(math.nan, math.inf, converged=False)
_OPERATIONS_PER_DRAW = 500_000


@dataclass(frozen=True)
class TargetDensity:
    """An unnormalised density in d dimensions, and the approximations from which a proposal is built.

    Attributes
    ----------
    log_density : callable
        Maps points of shape (n_points, d) to log densities of shape (n_points,).
    transform : ndarray of shape (d, d)
        The design's coefficients are `transform @ point`.
    mode : ndarray of shape (d,)
        The point of highest density.
    root : ndarray of shape (d, d)
        A matrix R for which RᵀR is the covariance of the Laplace approximation at the mode.
    df : float
        The largest degrees of freedom for which a t proposal has sufficiently heavy tails.
    has_ridges : callable
        Returns whether the data are separated. It is expensive, so it is called only when the result matters.
    local_root : callable
        Maps a point to a matrix R with RᵀR = J⁻¹ at that point, or to None where J is singular.
    """

    log_density: Callable[[np.ndarray], np.ndarray]
    transform: np.ndarray
    mode: np.ndarray
    root: np.ndarray
    df: float
    has_ridges: Callable[[], bool]
    compute_local_root: Callable[[np.ndarray], np.ndarray | None]

    @property
    def dimension(self) -> int:
        """The number of coefficients, d."""
        return len(self.mode)


@dataclass(frozen=True)
class AccuracyTarget:
    """The stopping rule: a sampler stops when it meets all three targets, or before it exceeds `max_draws`.

    Attributes
    ----------
    constant_se : float
        The largest standard error of log C.
    mean_se : float
        The largest standard error of a coefficient's posterior mean, in posterior standard deviations.
    effective_draws : float
        The smallest effective sample size.
    max_draws : int
        The budget of draws.
    """

    constant_se: float = DEFAULT_TARGET_SE
    mean_se: float = math.inf
    effective_draws: float = 0.0
    max_draws: int = DEFAULT_MAX_DRAWS


def compute_sweep_budget(shape: tuple[int, ...], max_draws: int) -> int:
    """Convert `max_draws` to a number of Markov chain sweeps, for a basis whose `shape` is (d, n).

    A sweep takes about n·d³ operations. It counts as one draw, or as n·d³ / 500,000 draws if that is more.
    """
    dimension, row_count = shape
    return int(max_draws * min(1.0, _OPERATIONS_PER_DRAW / (row_count * dimension**3)))


@dataclass(frozen=True)
class PosteriorSample:
    """Weighted posterior draws of the design's coefficients, and their accuracy.

    Attributes
    ----------
    sampler : {"importance", "chains", "paper"}
        The method that produced the draws.
    draws : WeightedDraws
        The replicates are interleaved in pairs: draw i belongs to replicate `i // 2 % REPLICATE_COUNT`.
    effective_draws : float
        The effective sample size.
    mean_se : ndarray of shape (d,)
        The Monte Carlo standard error of each posterior mean.
    converged : bool
        Whether the accuracy target was met.
    se_ratio : float
        The largest ratio of a standard error to its target.
    log_constant : LogConstantEstimate
        log C, or NaN if the sampler does not estimate it.
    trusted : bool
        False if the draws may have missed part of the posterior, which makes every standard error unreliable.
    """

    sampler: str
    draws: WeightedDraws
    effective_draws: float
    mean_se: np.ndarray
    converged: bool
    se_ratio: float = 0.0
    log_constant: LogConstantEstimate = _UNKNOWN_LOG_CONSTANT
    is_reliable: bool = True

    def estimate_standard_error(self, statistic: Callable[[WeightedDraws], np.ndarray]) -> np.ndarray:
        """Estimate the Monte Carlo standard error of `statistic(draws)` from its variance between the replicates."""
        replicate_indices = np.arange(len(self.draws.values)) // 2 % REPLICATE_COUNT
        estimates = []
        for replicate in range(REPLICATE_COUNT):
            in_replicate = replicate_indices == replicate
            draws = WeightedDraws(self.draws.values[in_replicate], self.draws.log_weights[in_replicate])
            estimates.append(statistic(draws))
        return compute_replicate_se(np.array(estimates))


def compute_replicate_se(estimates: np.ndarray) -> np.ndarray:
    """Return the standard error of the mean over axis 0 of `estimates`, of shape (REPLICATE_COUNT, ...)."""
    return estimates.std(axis=0, ddof=1) / REPLICATE_COUNT**0.5
