"""The structured model's hyperparameters: those of the linear terms, of the additive terms, and the variance ratios."""

from math import log

import numpy as np
from scipy.special import logit

from designpriors.copula.sampler.hyperparameters import (
    HYPERPARAMETER_COUNT,
    LOG_DENSE_SNR,
    LOG_NOISE_VARIANCE,
    LOG_SPARSE_VARIANCE,
    LOGIT_DENSE_SHRINKAGE,
    LOGIT_INCLUSION,
    LOGIT_SPARSE_SHRINKAGE,
    LOWER_BOUND,
    UPPER_BOUND,
    compute_typical_inclusion,
    make_point_mass,
)

# The parts of a vector of hyperparameters. The first two have the indices of `sampler.hyperparameters`.
LINEAR = slice(0, HYPERPARAMETER_COUNT)
ADDITIVE = slice(HYPERPARAMETER_COUNT, 2 * HYPERPARAMETER_COUNT)
FIRST_COMPONENT = 2 * HYPERPARAMETER_COUNT
"""From here on, the log of each component's variance over σ²: any Gaussian process, and then the grouping columns."""
SPARSE_VARIANCE_INDICES = [LINEAR.start + LOG_SPARSE_VARIANCE, ADDITIVE.start + LOG_SPARSE_VARIANCE]

# Rows of a table of hyperpriors. With a ≤ ½ the density of each SD is highest at 0, so a term can vanish. For log odds
# the upper tails are lighter, because separable classes favour ever larger ones.
_NUMERIC_KERNEL_HYPERPRIOR = [0.25, 0.5, -1, -20, 20]
_BINARY_KERNEL_HYPERPRIOR = [0.5, 1.25, 2, -20, 10]
_GROUP_HYPERPRIOR = [0.5, 0.5, 0, -20, 20]
_NUMERIC_ADDITIVE_HYPERPRIOR = [0.5, 0.5, log(0.04), -25, 12]
_BINARY_ADDITIVE_HYPERPRIOR = [0.5, 2, log(0.25), -20, 12]
_RELATIVE_ADDITIVE_INCLUSION = 0.4  # The centre of π, as a fraction of the linear block's.


def build_additive_hyperpriors(function_count: int, feature_count: int, is_binary: bool) -> np.ndarray:
    """Return the hyperpriors (6, 5) of the additive block, which has no copula and no dense part."""
    hyperpriors = np.array([make_point_mass(0)] * HYPERPARAMETER_COUNT, dtype=float)
    hyperpriors[LOGIT_SPARSE_SHRINKAGE] = make_point_mass(40)
    if function_count:
        hyperpriors[LOG_SPARSE_VARIANCE] = _BINARY_ADDITIVE_HYPERPRIOR if is_binary else _NUMERIC_ADDITIVE_HYPERPRIOR
        inclusion = _RELATIVE_ADDITIVE_INCLUSION * compute_typical_inclusion(feature_count)
        hyperpriors[LOGIT_INCLUSION] = [2, 2, logit(inclusion), -15, 3]
    return hyperpriors


def get_component_hyperprior(is_kernel: bool, is_binary: bool) -> list[float]:
    """Return the hyperprior of the log variance ratio of the Gaussian process, or of a grouping column."""
    if is_kernel:
        return _BINARY_KERNEL_HYPERPRIOR if is_binary else _NUMERIC_KERNEL_HYPERPRIOR
    return _GROUP_HYPERPRIOR


def build_variance_directions(hyperpriors: np.ndarray, collapsed_indices: list[int]) -> np.ndarray:
    """Return the directions (n_moves, n_hyperparameters) of the variances' moves, given the collapsed components."""
    indices = [LOG_NOISE_VARIANCE, LOG_DENSE_SNR, LOGIT_DENSE_SHRINKAGE, *SPARSE_VARIANCE_INDICES, *collapsed_indices]
    axes = _make_free_axes(hyperpriors)
    directions = axes[indices]
    if axes[LOG_NOISE_VARIANCE].any():
        # This move holds the variance of every collapsed component constant.
        noise_direction = axes[LOG_NOISE_VARIANCE] - axes[[LOG_DENSE_SNR, *collapsed_indices]].sum(axis=0)
        directions = np.vstack([directions, noise_direction])
    return directions[directions.any(axis=1)]


def build_rescaling_directions(hyperpriors: np.ndarray, collapsed_indices: list[int]) -> np.ndarray:
    """Return the directions of `rescale_terms`: all terms together, and then each penalised term."""
    directions = _make_free_axes(hyperpriors)[[LOG_DENSE_SNR, *SPARSE_VARIANCE_INDICES, *collapsed_indices]]
    joint_direction = directions.sum(axis=0)
    joint_direction[LOG_NOISE_VARIANCE] = 1
    return np.vstack([joint_direction, directions[directions.any(axis=1)]])


def _make_free_axes(hyperpriors: np.ndarray) -> np.ndarray:
    """Return the identity matrix, with a row of zeros for each hyperparameter whose prior is a point mass."""
    return np.diag(hyperpriors[:, LOWER_BOUND] < hyperpriors[:, UPPER_BOUND]).astype(float)
