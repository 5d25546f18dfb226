"""Summaries and diagnostics of draws with importance weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
from scipy.ndimage import gaussian_filter1d

from designpriors._utils.validation import check_level
from designpriors._utils.weighted_statistics import compute_weighted_quantiles, normalize_log_weights
from designpriors.prediction.draws import DrawsPredictor

# The candidates for an HPD interval form a grid in the log odds of its lower tail against its upper tail.
_MAX_TAIL_LOG_ODDS = 9
_HPD_CANDIDATE_COUNT = 361
_HPD_BANDWIDTH = 0.4

_HISTOGRAM_BIN_COUNT = 512
_DENSITY_BANDWIDTH_IN_IQRS = 0.1
_DENSITY_MARGIN_IN_IQRS = 0.3
_MAX_TAIL_LENGTH_IN_MARGINS = 10


@dataclass(frozen=True)
class WeightedDraws:
    """Draws of d coefficients with importance weights.

    Attributes
    ----------
    values : ndarray of shape (n_draws, d)
        The draws.
    log_weights : ndarray of shape (n_draws,)
        The logs of the unnormalised weights.
    """

    values: np.ndarray
    log_weights: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """The weights normalised to sum to 1, of shape (n_draws,)."""
        return normalize_log_weights(self.log_weights)

    @property
    def effective_draws(self) -> float:
        """Kish's effective sample size, 1 / Σ weights²."""
        return float(1 / (self.weights @ self.weights))

    @cached_property
    def mean(self) -> np.ndarray:
        """The weighted means, of shape (d,)."""
        # Centre on one draw, so that a small spread is not lost in the rounding error of a large mean.
        origin = self.values[np.argmax(self.weights)]
        return origin + self.weights @ (self.values - origin)

    @property
    def sd(self) -> np.ndarray:
        """The weighted standard deviations, of shape (d,)."""
        return np.sqrt(self.weights @ (self.values - self.mean) ** 2)

    @property
    def positive_probability(self) -> np.ndarray:
        """The probability that each coefficient is positive, of shape (d,)."""
        return np.minimum(self.weights @ (self.values > 0), 1.0)

    @property
    def pareto_k(self) -> float:
        """The shape of a generalised Pareto distribution fitted to the largest weights, by Zhang and Stephens's method.

        Above 0.7 the weights' tail is too heavy for reliable estimates, unless even the largest weight is negligible.
        """
        count = int(min(len(self.weights) / 5, 3 * np.sqrt(len(self.weights))))
        largest = np.sort(np.partition(self.weights, -count - 1)[-count - 1 :])
        excesses = (largest[1:] - largest[0]) / largest[-1]
        if not excesses[count // 4] > 1e-100:
            return np.inf if excesses[-1] > 0.5 else -np.inf
        grid = np.arange(30 + int(np.sqrt(count))) + 0.5
        thetas = 1 / excesses[-1] + (1 - np.sqrt(len(grid) / grid)) / (3 * excesses[count // 4])
        shapes = np.log1p(-thetas[:, None] * excesses).mean(axis=1)
        theta = special.softmax(count * (np.log(-thetas / shapes) - shapes - 1)) @ thetas
        return float(np.log1p(-theta * excesses).mean())

    def compute_quantiles(self, levels: Sequence[float]) -> np.ndarray:
        """Return each coefficient's weighted quantiles at `levels`, with shape (d, n_levels)."""
        level_array = np.asarray(levels)
        return np.array([compute_weighted_quantiles(column, self.weights, level_array) for column in self.values.T])

    def compute_hpd_intervals(self, level: float) -> np.ndarray:
        """Return the limits (d, 2) of each coefficient's shortest interval with probability `level`.

        The width of an interval is nearly constant around the shortest one, so Monte Carlo noise would determine the
        minimum. The widths of the candidates are therefore smoothed first, with a Gaussian kernel.
        """
        check_level(level)
        log_odds = np.linspace(-_MAX_TAIL_LOG_ODDS, _MAX_TAIL_LOG_ODDS, _HPD_CANDIDATE_COUNT)
        lower_tails = (1 - level) * special.expit(log_odds)
        limit_levels = np.array([lower_tails, lower_tails + level])
        smoother = special.softmax(-0.5 * ((log_odds[:, None] - log_odds) / _HPD_BANDWIDTH) ** 2, axis=1)
        intervals = []
        for column in self.values.T:
            lower_limits, upper_limits = compute_weighted_quantiles(column, self.weights, limit_levels)
            shortest = np.argmin(smoother @ (upper_limits - lower_limits))
            intervals.append([lower_limits[shortest], upper_limits[shortest]])
        return np.array(intervals)

    def resample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return equally weighted draws (size, d), sampled with replacement."""
        return self.values[rng.choice(len(self.values), size, p=self.weights)]

    def make_predictor(self, link: str) -> DrawsPredictor:
        """Return the predictor that averages over these draws of the coefficients, under the binomial `link`."""
        return DrawsPredictor(link, self.values, self.log_weights)


def estimate_marginal_density(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate one coefficient's density for a plot, by smoothing a fine histogram.

    The grid covers the central 99.9%. But a very long tail would compress the rest of the plot, so the grid ends a few
    interquartile ranges beyond the 2% and 98% quantiles.

    Parameters
    ----------
    values : ndarray of shape (n_draws,)
        The draws.
    weights : ndarray of shape (n_draws,)
        Their weights, which sum to 1.

    Returns
    -------
    grid, density : ndarray of shape (n_bins,)
        The midpoints of the bins, and the density at each.
    """
    tail_levels = np.array([0.0005, 0.02, 0.25, 0.75, 0.98, 0.9995])
    quantiles = compute_weighted_quantiles(values, weights, tail_levels)
    outer_low, inner_low, lower_quartile, upper_quartile, inner_high, outer_high = quantiles
    interquartile_range = upper_quartile - lower_quartile
    margin = _DENSITY_MARGIN_IN_IQRS * interquartile_range
    low = max(outer_low, inner_low - _MAX_TAIL_LENGTH_IN_MARGINS * margin) - margin
    high = min(outer_high, inner_high + _MAX_TAIL_LENGTH_IN_MARGINS * margin) + margin
    heights, edges = np.histogram(values, _HISTOGRAM_BIN_COUNT, (low, high), weights=weights, density=True)
    bandwidth_in_bins = _DENSITY_BANDWIDTH_IN_IQRS * interquartile_range / (edges[1] - edges[0])
    return (edges[1:] + edges[:-1]) / 2, gaussian_filter1d(heights, bandwidth_in_bins)
