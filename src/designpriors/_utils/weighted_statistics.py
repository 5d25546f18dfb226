"""Normalised importance weights, and quantiles under them."""

import numpy as np

_PILOT_SAMPLE_SIZE = 512


def normalize_log_weights(log_weights: np.ndarray) -> np.ndarray:
    """Return weights that sum to 1, from unnormalised log weights of shape (n_draws,)."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def compute_weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Interpolate the quantiles of `values` (n_draws,), whose `weights` sum to 1. The result has the shape of `levels`.

    Each value is placed at the midpoint of its step of the cumulative weight.
    """
    order = np.argsort(values)
    return np.interp(levels, np.cumsum(weights[order]) - weights[order] / 2, values[order])


def compute_lower_tail_quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    """Return `compute_weighted_quantiles` at one low `level`, sorting only a tail of `values` that contains it."""
    pilot_sample = np.sort(values[:: max(len(values) // _PILOT_SAMPLE_SIZE, 1)])
    cutoff_index = int(1.5 * level * len(pilot_sample)) + 4
    while cutoff_index < len(pilot_sample):
        tail = np.flatnonzero(values <= pilot_sample[cutoff_index])
        tail_weights = weights[tail]
        if len(tail) and tail_weights.sum() - tail_weights.max() / 2 >= level:
            return float(compute_weighted_quantiles(values[tail], tail_weights, np.asarray(level)))
        cutoff_index *= 3
    return float(compute_weighted_quantiles(values, weights, np.asarray(level)))
