"""The hyperparameters, on unconstrained scales, and their priors."""

from math import log, sqrt

import numpy as np
from scipy.special import logit

from designpriors.prediction.normal_mixture import LOGISTIC_MIXTURE_VARIANCES

PRIORS = ("adaptive", "lgc")
_FEW_FEATURES = 25  # At this number, collinearity widens the hyperpriors half as much as for very few features.

# Indices into a vector of hyperparameters.
LOG_NOISE_VARIANCE = 0  # log σ²
LOG_DENSE_SNR = 1  # log h, the dense part's signal-to-noise ratio
LOGIT_DENSE_SHRINKAGE = 2  # logit δ₁
LOG_SPARSE_VARIANCE = 3  # log v, the sum of the prior variances of b
LOGIT_INCLUSION = 4  # logit π
LOGIT_SPARSE_SHRINKAGE = 5  # logit δ₂
HYPERPARAMETER_COUNT = 6

# Columns of a table of hyperpriors. exp(x − location) is the odds of a Beta(a, b) variable, and x is truncated.
BETA_A = 0
BETA_B = 1
LOCATION = 2
LOWER_BOUND = 3
UPPER_BOUND = 4

LATENT_NOISE_VARIANCE = LOGISTIC_MIXTURE_VARIANCES[0]
"""σ² for a binary response: the part of the logistic noise that is common to all components of its normal mixture."""


def build_hyperpriors(prior: str, feature_count: int, is_binary: bool, collinearity: float) -> np.ndarray:
    """Return the table of hyperpriors (6, 5) for `feature_count` penalised features and `measure_collinearity`."""
    if is_binary:
        # Separable classes favour ever larger log odds, so these priors have lighter tails.
        noise_variance = make_point_mass(log(LATENT_NOISE_VARIANCE))
        dense_snr = [1.5, 2, 0, -20, 12]
        sparse_variance = [0.5, 2, 0, -20, 12]
        wide_sparse_variance = [5, 2, 2.0, -20, 12]
    else:
        noise_variance = [0.5, 0.5, 0, -23, 10]
        dense_snr = [0.5, 0.25, 0, -20, 25]
        sparse_variance = [0.5, 0.5, log(0.16), -25, 12]
        wide_sparse_variance = [8, 1, 1.5, -25, 12]
    learned_shrinkage = [0.5, 0.5, 0, -5, 9]
    if prior == "lgc":
        # There is no dense part and no spike at zero.
        dense_snr = make_point_mass(-600)
        dense_shrinkage = make_point_mass(0)
        inclusion = make_point_mass(0)
        sparse_shrinkage = learned_shrinkage
    else:
        dense_shrinkage = learned_shrinkage
        # The data hardly distinguish a few collinear features, so a prior that favours small slopes would decide their
        # intervals. A wider one costs little accuracy, because it adds few parameters.
        weight = collinearity / (1 + (feature_count / _FEW_FEATURES) ** 2)
        sparse_variance = _interpolate(sparse_variance, wide_sparse_variance, weight)
        inclusion = [2, 2, logit(compute_typical_inclusion(feature_count)), -15, 3]
        inclusion = _interpolate(inclusion, [8, 8, 1, -15, 3], weight)
        # Near 1, δ₂ lets correlated features have isolated or opposed effects.
        sparse_shrinkage = _interpolate([0.5, 0.5, 0, -2, 6], [1, 0.5, 2, 1, 6], weight)
    rows = [noise_variance, dense_snr, dense_shrinkage, sparse_variance, inclusion, sparse_shrinkage]
    return np.array(rows, dtype=float)


def compute_typical_inclusion(feature_count: int) -> float:
    """Return the centre of the hyperprior of π."""
    return min(0.3, 2.5 / sqrt(max(feature_count, 1)))


def measure_collinearity(directions: np.ndarray, loadings: np.ndarray) -> float:
    """Return the median R² of a feature on the others, from the arrays of `PrincipalAxes`.

    Exact dependences, such as that among a factor's levels, are ignored.
    """
    if not len(loadings):
        return 0.0
    inflation_factors = (directions**2).sum(axis=1) * (loadings**2).sum(axis=1)
    return 1 - 1 / max(float(np.median(inflation_factors)), 1)


def _interpolate(start: list[float], end: list[float], weight: float) -> list[float]:
    return [first + weight * (second - first) for first, second in zip(start, end, strict=True)]


def make_initial_hyperparameters(hyperpriors: np.ndarray, eigenvalues: np.ndarray, chain_count: int) -> np.ndarray:
    """Return overdispersed initial values (chain_count, 6), from a nearly all dense fit to a mostly sparse one.

    In every chain δ₁ is large enough that the dense part has variance in all directions. Otherwise b may absorb a
    signal that needs hundreds of nearly equal columns, and the chain never leaves that mode.
    """
    sparsity = np.linspace(-1, 1, chain_count)[:, None] if chain_count > 1 else np.zeros((1, 1))
    common_shift = np.array([-1, 3, log(eigenvalues.max(initial=1)), -2, 0, 0])
    shift_per_sparsity = np.array([0, -3, -2, 3, -1, 1])
    initial_values = hyperpriors[:, LOCATION] + common_shift + sparsity * shift_per_sparsity
    return initial_values.clip(hyperpriors[:, LOWER_BOUND], hyperpriors[:, UPPER_BOUND])


def make_point_mass(value: float) -> list[float]:
    """Return the row of a table of hyperpriors that fixes a hyperparameter at `value`."""
    return [1, 1, value, value, value]
