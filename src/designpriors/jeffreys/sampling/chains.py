"""The posterior by independent Markov chains, for ridges that no importance proposal covers.

`pivot_kernel` describes the transition kernel. This module initialises the chains and decides when to stop them.
"""

import math

import numpy as np
from scipy import linalg

from designpriors.jeffreys.optimization.mode import Maximum
from designpriors.jeffreys.sampling.link_tables import tabulate_link
from designpriors.jeffreys.sampling.pivot_kernel import ChainTarget, run_chain
from designpriors.jeffreys.sampling.prior_constant import compute_tie_tolerance
from designpriors.jeffreys.sampling.target import (
    REPLICATE_COUNT,
    AccuracyTarget,
    PosteriorSample,
    compute_replicate_se,
    compute_sweep_budget,
)
from designpriors.jeffreys.weighted import WeightedDraws

_MIN_PAIRS_PER_CHAIN = 4
_THINNING_SWEEPS_PER_COEFFICIENT = 0.25
# The target SE of the probability below a quartile, relative to `AccuracyTarget.mean_se`.
_QUARTILE_SE_FACTOR = 1.2
# The variance of the indicator that a draw is below the median.
_INDICATOR_VARIANCE = 0.25
# The bounds on one extension of the chains, relative to their length.
_MIN_GROWTH = 0.25
_MAX_GROWTH = 2


class PivotChains:
    """`REPLICATE_COUNT` independent chains with stationary density L |J|^(exponent/2), after their warm-up.

    Parameters
    ----------
    mode : Maximum
        The posterior mode, which is every chain's initial point.
    rng : Generator
        The source of randomness, which the chains use in turn.
    exponent : float, default=1.0
        The default gives the posterior. Bridge sampling uses larger values.
    """

    def __init__(self, mode: Maximum, rng: np.random.Generator, exponent: float = 1.0) -> None:
        model = mode.expansion.model
        self.model = model
        self.exponent = float(exponent)
        self._rng = rng
        self._target = ChainTarget(
            basis=np.array(model.basis, order="C"),
            counts=np.array([model.successes, model.failures]),
            trials=np.array(model.trials),
            offset=np.array(model.offset),
            tables=tabulate_link(model.link),
            tie_tolerance=compute_tie_tolerance(model),
            exponent=self.exponent,
        )
        # QR with column pivoting greedily selects a subset I with a large a_I at the mode.
        _, row_order = linalg.qr(model.basis * np.sqrt(mode.expansion.weights), mode="r", pivoting=True)
        self._subsets = np.tile(row_order[: model.coefficient_count].astype(np.int64), (REPLICATE_COUNT, 1))
        self._points = np.tile(mode.point, (REPLICATE_COUNT, 1))
        # The warm-up. A chain's mixing time is about d sweeps.
        self.sample(1, thinning=8 + 2 * model.coefficient_count)

    def sample(self, draw_count: int, thinning: int = 1) -> np.ndarray:
        """Return each chain's next points, `thinning` sweeps apart, of shape (REPLICATE_COUNT, draw_count, d)."""
        draws = np.empty((REPLICATE_COUNT, draw_count, self.model.coefficient_count))
        for point, subset, chain_draws in zip(self._points, self._subsets, draws, strict=True):
            run_chain(self._target, point, subset, thinning, chain_draws, self._rng)
        return draws


def sample_by_chains(mode: Maximum, rng: np.random.Generator, accuracy: AccuracyTarget) -> PosteriorSample:
    """Extend the chains until they agree on the probability below each coefficient's quartiles.

    Unlike means, these probabilities are estimated well however heavy the tails are.
    """
    chains = PivotChains(mode, rng)
    model = chains.model
    thinning = math.ceil(_THINNING_SWEEPS_PER_COEFFICIENT * model.coefficient_count)
    target_se = _QUARTILE_SE_FACTOR * accuracy.mean_se

    # Lengths are counted in pairs of draws per chain, because `PosteriorSample` interleaves the replicates in pairs.
    max_sweeps = compute_sweep_budget(model.basis.shape, accuracy.max_draws)
    max_pair_count = max(max_sweeps // (2 * REPLICATE_COUNT * thinning), _MIN_PAIRS_PER_CHAIN)
    expected_pair_count = math.ceil(_INDICATOR_VARIANCE / target_se**2 / REPLICATE_COUNT)
    new_pair_count = min(max(expected_pair_count, _MIN_PAIRS_PER_CHAIN), max_pair_count)
    pair_count = 0
    coefficients = np.empty((REPLICATE_COUNT, 0, model.coefficient_count))
    while True:
        coefficients = np.hstack([coefficients, chains.sample(2 * new_pair_count, thinning) @ model.transform.T])
        pair_count += new_pair_count
        se = _estimate_quartile_se(coefficients)
        if se <= target_se or pair_count >= max_pair_count:
            break
        growth = min(max((se / target_se) ** 2 - 1, _MIN_GROWTH), _MAX_GROWTH)
        new_pair_count = math.ceil(min(pair_count * growth, max_pair_count - pair_count))

    interleaved = (
        coefficients.reshape(REPLICATE_COUNT, pair_count, 2, -1).swapaxes(0, 1).reshape(-1, model.coefficient_count)
    )
    return PosteriorSample(
        sampler="chains",
        draws=WeightedDraws(interleaved, np.zeros(len(interleaved))),
        effective_draws=float(min(_INDICATOR_VARIANCE / max(se, 1e-9) ** 2, len(interleaved))),
        mean_se=compute_replicate_se(coefficients.mean(axis=1)),
        converged=bool(se <= target_se),
        se_ratio=float(se / target_se),
    )


def _estimate_quartile_se(coefficients: np.ndarray) -> float:
    """Return the largest SE of the probability below a quartile, from draws of shape (n_chains, n_draws, d)."""
    quartiles = np.quantile(coefficients, [0.25, 0.5, 0.75], axis=(0, 1))
    return max(compute_replicate_se((coefficients < quartile).mean(axis=1)).max() for quartile in quartiles)
