"""Quantiles and logistic means of mixtures of normal distributions."""

import numpy as np
from scipy import special

# The CDF of this scale mixture of centred normals is within 10⁻⁴ of the logistic CDF.
LOGISTIC_MIXTURE_VARIANCES = (1.213, 2.995, 7.546)
LOGISTIC_MIXTURE_WEIGHTS = (0.2522, 0.5852, 0.1626)

_MAX_NEWTON_ITERATIONS = 60
_QUANTILE_TOLERANCE = 1e-3  # As a fraction of the smallest component SD.


def compute_logistic_normal_mean(means: np.ndarray, variances: np.ndarray | float) -> np.ndarray:
    """Return E[expit(η)] for η ~ N(means, variances), elementwise."""
    terms = (
        weight * special.ndtr(means / np.sqrt(variances + component_variance))
        for weight, component_variance in zip(LOGISTIC_MIXTURE_WEIGHTS, LOGISTIC_MIXTURE_VARIANCES, strict=True)
    )
    return np.asarray(sum(terms))


def compute_mixture_quantile(means: np.ndarray, variances: np.ndarray, level: float) -> np.ndarray:
    """Return each row's quantile of an equally weighted normal mixture, by Newton's method with bisection.

    `means` and `variances` have the shape (n_rows, n_components), and the result has the shape (n_rows,).
    """
    sds = np.sqrt(variances + 1e-300)
    normal_quantile = special.ndtri(level)
    # The mixture's quantile lies between the extreme quantiles of its components.
    component_quantiles = means + normal_quantile * sds
    lower = component_quantiles.min(axis=1)
    upper = component_quantiles.max(axis=1)
    tolerances = _QUANTILE_TOLERANCE * sds.min(axis=1)
    mixture_sd = np.sqrt(variances.mean(axis=1) + means.var(axis=1))
    quantiles = np.clip(means.mean(axis=1) + normal_quantile * mixture_sd, lower, upper)
    active = np.flatnonzero(upper > lower)
    for _ in range(_MAX_NEWTON_ITERATIONS):
        current = quantiles[active]
        active_sds = sds[active]
        z_scores = (current[:, None] - means[active]) / active_sds
        cdf_error = special.ndtr(z_scores).mean(axis=1) - level
        density = (np.exp(-(z_scores**2) / 2) / active_sds).mean(axis=1) / np.sqrt(2 * np.pi)
        lower[active[cdf_error <= 0]] = current[cdf_error <= 0]
        upper[active[cdf_error > 0]] = current[cdf_error > 0]
        proposal = current - cdf_error / (density + 1e-300)
        is_bracketed = (lower[active] <= proposal) & (proposal <= upper[active])
        quantiles[active] = np.where(is_bracketed, proposal, (lower[active] + upper[active]) / 2)
        active = active[np.abs(quantiles[active] - current) > tolerances[active]]
        if len(active) == 0:
            break
    return quantiles
