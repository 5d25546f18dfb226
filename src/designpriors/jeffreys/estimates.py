"""Monte Carlo estimates of log constants, and the settings that control their accuracy."""

import math
import secrets
import warnings
from dataclasses import dataclass

import numpy as np

from designpriors._utils.validation import check_count, check_number
from designpriors.errors import AccuracyWarning

DEFAULT_TARGET_SE = 0.01
"""The default of the setting `target_se`."""
DEFAULT_MAX_DRAWS = 2**21
"""The default of the setting `max_draws`."""

_MAX_TARGET_SE = 0.5
_MIN_DRAWS = 1024


@dataclass(frozen=True)
class LogConstantEstimate:
    """An estimate of the logarithm of a normalising constant, or of a ratio of two.

    Attributes
    ----------
    value : float
        The estimate.
    se : float
        Its Monte Carlo standard error, which is 0 for a closed form.
    draws : int
        The number of draws, which is 0 for a closed form.
    converged : bool
        Whether the sampler met its accuracy target.
    """

    value: float
    se: float = 0.0
    draws: int = 0
    converged: bool = True

    def __sub__(self, other: LogConstantEstimate) -> LogConstantEstimate:
        """Return the difference from the independent estimate `other`."""
        return LogConstantEstimate(
            value=self.value - other.value,
            se=math.hypot(self.se, other.se),
            draws=self.draws + other.draws,
            converged=self.converged and other.converged,
        )

    def __str__(self) -> str:
        accuracy = f"SE {self.se:.2g}" if self.draws else "exact"
        if not self.converged:
            accuracy += ", target not met"
        return f"{self.value:.4f} ({accuracy})"


def estimate_log_mean(log_weights: np.ndarray, draw_count: int | None = None) -> LogConstantEstimate:
    """Estimate the log of the expectation of independent importance weights.

    Parameters
    ----------
    log_weights : ndarray of shape (n_weights,)
        The logs of the weights.
    draw_count : int, optional
        The number of draws, if it exceeds n_weights. The other draws have weight zero.

    Returns
    -------
    LogConstantEstimate
        The log of the mean weight, with its delta-method standard error. It is NaN if every weight is zero.
    """
    draw_count = draw_count or len(log_weights)
    max_log_weight = log_weights.max(initial=-np.inf)
    if max_log_weight == -np.inf:
        return LogConstantEstimate(value=math.nan, se=math.inf, draws=draw_count, converged=False)
    weights = np.exp(log_weights - max_log_weight)
    mean = weights.sum() / draw_count
    sum_of_squares = np.sum((weights - mean) ** 2) + (draw_count - len(weights)) * mean**2
    mean_se = np.sqrt(sum_of_squares / (draw_count * (draw_count - 1)))
    return LogConstantEstimate(value=float(max_log_weight + np.log(mean)), se=float(mean_se / mean), draws=draw_count)


def resolve_seed(seed: int | None) -> int:
    """Return `seed` after validating it, or a random seed if it is None."""
    return secrets.randbits(63) if seed is None else check_count("seed", seed, 0)


def check_sampling_settings(target_se: float, max_draws: int) -> None:
    """Raise InputError if `target_se` or `max_draws` is outside the range that the samplers support."""
    check_number("target_se", target_se, 0, _MAX_TARGET_SE, above=True)
    check_count("max_draws", max_draws, _MIN_DRAWS)


def warn_inaccurate(message: str) -> None:
    """Issue an AccuracyWarning, attributed to the code that called this function's caller."""
    warnings.warn(message, AccuracyWarning, stacklevel=3)
