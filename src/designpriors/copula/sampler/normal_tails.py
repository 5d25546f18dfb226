"""Tail probabilities and truncated draws of a standard normal variable N, for compiled code."""

from math import exp, log, pi, sqrt

import numpy as np
from numpy.random import Generator
from scipy import special

from designpriors._utils.function_table import evaluate_table, tabulate_function
from designpriors._utils.jit import jit_inline, jit_no_refcount

LOG_SQRT_TWO_PI = log(2 * pi) / 2
# Only the pieces that reach x = 20 are kept, since the table is a constant of the compiled code.
_UPPER_TAIL_TABLE = tabulate_function(lambda x: special.ndtr(-x))[:384].copy()
_LOG_MILLS_RATIO_TABLE = tabulate_function(lambda x: np.log(sqrt(pi / 2) * special.erfcx(x / sqrt(2))))
# From this bound on, exponential proposals are accepted more often than normal ones.
_MIN_EXPONENTIAL_PROPOSAL_BOUND = 0.4


@jit_inline
def compute_upper_tail(x: float) -> float:
    """Return P(N > x). It is constant beyond |x| = 20, where the smaller tail is 10⁻⁸⁹."""
    smaller_tail = evaluate_table(_UPPER_TAIL_TABLE, min(20.0, abs(x)))[0]
    return smaller_tail if x > 0.0 else 1.0 - smaller_tail


@jit_no_refcount
def compute_log_mills_ratio(x: float) -> float:
    """Return log(P(N > x)/φ(x))."""
    if x >= 0.0:
        return evaluate_table(_LOG_MILLS_RATIO_TABLE, min(1e15, x))[0]
    return x * x / 2.0 + LOG_SQRT_TWO_PI + (log(compute_upper_tail(x)) if x > -8.0 else 0.0)


@jit_no_refcount
def compute_log_upper_tail(x: float) -> float:
    """Return log P(N > x), without underflow."""
    return compute_log_mills_ratio(x) - x * x / 2.0 - LOG_SQRT_TWO_PI if x > 0.0 else log(compute_upper_tail(x))


@jit_no_refcount
def compute_two_sided_quantile(probability: float) -> float:
    """Return the t with P(|N| > t) = `probability`, by Newton's method on the log tail, which is concave."""
    target = log(probability / 2.0)
    t = sqrt(-2.0 * log(probability))
    step = 1.0
    while abs(step) > 1e-7:
        step = (compute_log_upper_tail(t) - target) * exp(compute_log_mills_ratio(t))
        t += step
    return t


@jit_no_refcount
def draw_truncated_excess(rng: Generator, bound: float) -> float:
    """Draw N − bound given N > bound. The excess keeps its relative precision however large the bound is."""
    if bound < _MIN_EXPONENTIAL_PROPOSAL_BOUND:
        while True:
            draw = rng.standard_normal()
            draw = abs(draw) if bound >= 0.0 else draw
            if draw > bound:
                return draw - bound
    # Robert (1995): rejection sampling from an exponential distribution of rate bound + rate_shift.
    rate_shift = 2.0 / (bound + sqrt(bound * bound + 4.0))
    while True:
        excess = rng.standard_exponential() / (bound + rate_shift)
        if not (excess - rate_shift) ** 2 > 2.0 * rng.standard_exponential():
            return excess
