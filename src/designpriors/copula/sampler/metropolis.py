"""The acceptance rule and the step-size adaptation that all Metropolis moves share."""

from math import exp, inf, log1p

import numpy as np
from numpy.random import Generator

from designpriors._utils.jit import jit_no_refcount
from designpriors.copula.sampler.hyperparameters import BETA_A, BETA_B, LOCATION, LOWER_BOUND, UPPER_BOUND

_TARGET_ACCEPTANCE_RATE = 0.35
_MAX_STEP_SIZE = 5.0

LEADING_FACTOR_COUNT = 2
"""The number of factors that have a non-centred move of their own."""

# The index in `ChainState.step_sizes` of the first move of each group.
FIRST_VARIANCE_MOVE = 0
FIRST_SPARSE_PRIOR_MOVE = FIRST_VARIANCE_MOVE + 6
FIRST_NONCENTERED_MOVE = FIRST_SPARSE_PRIOR_MOVE + 3
FIRST_RESCALING_MOVE = FIRST_NONCENTERED_MOVE + 1 + LEADING_FACTOR_COUNT
MOVE_COUNT = FIRST_RESCALING_MOVE + 4


@jit_no_refcount
def compute_log_prior_ratio(hyperpriors: np.ndarray, proposed: np.ndarray, current: np.ndarray) -> float:
    """Return log p(proposed) − log p(current) for two vectors of hyperparameters, or −∞ outside the bounds."""
    log_ratio = 0.0
    for i in range(len(proposed)):
        if proposed[i] != current[i]:
            a = hyperpriors[i, BETA_A]
            b = hyperpriors[i, BETA_B]
            location = hyperpriors[i, LOCATION]
            if not hyperpriors[i, LOWER_BOUND] <= proposed[i] <= hyperpriors[i, UPPER_BOUND]:
                return -inf
            softplus_change = log1p(exp(proposed[i] - location)) - log1p(exp(current[i] - location))
            log_ratio += a * (proposed[i] - current[i]) - (a + b) * softplus_change
    return log_ratio


@jit_no_refcount
def accept_and_adapt(
    rng: Generator, log_ratio: float, step_sizes: np.ndarray, move: int, adaptation_rate: float
) -> bool:
    """Accept with probability exp(log_ratio), and adapt `step_sizes[move]` towards the target acceptance rate."""
    is_accepted = log_ratio > -rng.standard_exponential()
    growth = 1.0 + adaptation_rate * (is_accepted - _TARGET_ACCEPTANCE_RATE)
    step_sizes[move] = min(step_sizes[move] * growth, _MAX_STEP_SIZE)
    return is_accepted
