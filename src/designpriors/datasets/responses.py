"""Additive noise, and the censoring of survival times."""

import numpy as np
lazy from scipy.optimize import brentq

from designpriors._utils.validation import check_choice, check_number
from designpriors.likelihoods.censoring import make_survival_array

NOISE_TYPES = ("normal", "t", "heteroscedastic")

# At this distance from every log hazard, the probability of censoring rounds to 0 or 1.
_SATURATING_LOG_RATIO = 40


def draw_unit_noise(noise: str, df: float, feature: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw noise (n_rows,) of variance 1. The variance of heteroscedastic noise is proportional to exp(`feature`)."""
    check_choice("noise", noise, NOISE_TYPES)
    if noise == "t":
        df = check_number("noise_df", df, 2, above=True)
        return rng.standard_t(df, len(feature)) * np.sqrt((df - 2) / df)
    values = rng.standard_normal(len(feature))
    if noise == "heteroscedastic":
        variances = np.exp(feature - feature.max())
        values *= np.sqrt(variances / variances.mean())
    return values


def censor_times(times: np.ndarray, log_hazards: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Censor exponential `times` (n_rows,) at independent exponential times, so that `fraction` is expected to be."""

    def compute_excess_fraction(log_rate: float) -> float:
        return float(np.exp(log_rate - np.logaddexp(log_rate, log_hazards)).mean() - fraction)

    bracket = (log_hazards.min() - _SATURATING_LOG_RATIO, log_hazards.max() + _SATURATING_LOG_RATIO)
    censoring_times = rng.standard_exponential(len(times)) * np.exp(-brentq(compute_excess_fraction, *bracket))
    return make_survival_array(times <= censoring_times, np.minimum(times, censoring_times))
