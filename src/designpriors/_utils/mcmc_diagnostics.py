"""Convergence diagnostics for Markov chains, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

Every public function takes draws of shape (n_quantities, n_chains, n_draws), splits each chain in half, and returns an
array of shape (n_quantities,). The values agree with ArviZ's. They are vectorised over the quantities, because the
samplers' stopping rules evaluate them repeatedly and arviz-stats would slow a small fit.
"""

import numpy as np
from scipy import fft, special


def compute_r_hat(draws: np.ndarray) -> np.ndarray:
    """Return the rank-normalised split R̂: the larger of its values for the draws and for the folded draws."""
    halves = _split_chains(draws)
    folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    within_variance, total_variance = _estimate_variances(_normalize_ranks(np.concatenate([halves, folded])))
    return np.sqrt(total_variance / within_variance).reshape(2, -1).max(axis=0)


def compute_bulk_ess(draws: np.ndarray) -> np.ndarray:
    """Return the effective sample size (ESS) of the rank-normalised draws."""
    return _compute_ess(_normalize_ranks(_split_chains(draws)))


def estimate_variance_of_mean(draws: np.ndarray) -> np.ndarray:
    """Return the Monte Carlo variance of each quantity's mean."""
    return draws.var(axis=(1, 2), ddof=1) / _compute_ess(_split_chains(draws))


def _split_chains(draws: np.ndarray) -> np.ndarray:
    half_length = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half_length], draws[:, :, -half_length:]], axis=1)


def _normalize_ranks(draws: np.ndarray) -> np.ndarray:
    """Replace each quantity's draws by the normal scores of their ranks. Tied draws get their mean rank."""
    pooled = draws.reshape(len(draws), -1)
    draw_count = pooled.shape[1]
    scores = np.empty_like(pooled)
    # A mean rank is one of 1, 1.5, 2, …, so tabulate the scores of those.
    score_table = special.ndtri((np.arange(2, 2 * draw_count + 1) / 2 - 3 / 8) / (draw_count + 1 / 4))
    for values, quantity_scores in zip(pooled, scores, strict=True):
        order = values.argsort()
        sorted_values = values[order]
        run_bounds = np.concatenate([[0], np.flatnonzero(sorted_values[1:] != sorted_values[:-1]) + 1, [draw_count]])
        quantity_scores[order] = score_table[run_bounds[:-1] + run_bounds[1:] - 1].repeat(np.diff(run_bounds))
    return scores.reshape(draws.shape)


def _estimate_variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean within-chain variance and the estimate of the marginal variance. Both are strictly positive."""
    within_variance = draws.var(axis=2, ddof=1).mean(axis=1)
    total_variance = within_variance * (1 - 1 / draws.shape[2]) + draws.mean(axis=2).var(axis=1, ddof=1)
    return within_variance + 1e-300, total_variance + 1e-300


def _compute_ess(draws: np.ndarray) -> np.ndarray:
    quantity_count, chain_count, draw_count = draws.shape
    within_variance, total_variance = _estimate_variances(draws)
    fft_length = fft.next_fast_len(2 * draw_count, real=True)
    spectrum = fft.rfft(draws - draws.mean(axis=2, keepdims=True), fft_length)
    mean_power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    autocovariances = fft.irfft(mean_power, fft_length)[:, : draw_count // 2 * 2] / draw_count
    autocorrelations = 1 - (within_variance[:, None] - autocovariances) / total_variance[:, None]
    autocorrelations[:, 0] = 1
    # Geyer's initial monotone sequence of the sums of adjacent pairs.
    pair_sums = np.minimum.accumulate(autocorrelations[:, ::2] + autocorrelations[:, 1::2], axis=1)
    truncation_index = (pair_sums <= 0).argmax(axis=1)
    last_even_term = np.where(
        truncation_index > 0, autocorrelations[np.arange(quantity_count), 2 * truncation_index], 0
    )
    autocorrelation_time = 2 * pair_sums.clip(0).sum(axis=1) - 1 + last_even_term.clip(0)
    return chain_count * draw_count / np.maximum(autocorrelation_time, 1 / np.log10(chain_count * draw_count))
