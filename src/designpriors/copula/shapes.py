"""The copulas, the marginals, and the score function that connects them.

With u = rate·|ω| and α = `l1_ratio`, every marginal has −log f = αu + (1 − α)u²/2 + constant. Let q ≥ 0 be the quantile
of the copula's univariate distribution (normal or t) that has the same tail probability as u. The *score* of u is q for
the Gauss copula. For the t copula it is a = asinh(q/√ν), because q overflows. Scores are computed from log tail
probabilities, because u reaches 10⁶ and more.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import inf, log, pi, sqrt
from typing import Self

import numpy as np
from scipy import special

from designpriors._utils.function_table import tabulate_function
from designpriors._utils.validation import check_choice, check_number

COPULAS = ("independent", "gauss", "t")
MARGINALS = ("laplace", "normal", "elastic_net")
# Compiled code identifies a copula by its index.
INDEPENDENT = COPULAS.index("independent")
GAUSS = COPULAS.index("gauss")

MIN_DF = 0.1
MAX_DF = 1000.0

# The regions in which `_compute_t_scores` uses each method.
_MAX_FAR_LOG_Z = -3
_MAX_FAR_LOG_TAIL = -500
_MIN_CENTRAL_LOG_TAIL = -1
_FAR_TAIL_ITERATIONS = 6


@dataclass(frozen=True)
class PriorShape:
    """A copula and a marginal: a prior without its rate and its correlation matrix.

    The methods work elementwise, on the marginal with rate 1.

    Attributes
    ----------
    copula : str
        One of COPULAS.
    l1_ratio : float
        α, which is 1 for the Laplace marginal and 0 for the normal one.
    df : float
        The degrees of freedom ν of the t copula, and infinite for the others.
    """

    copula: str
    l1_ratio: float
    df: float = inf

    @classmethod
    def from_settings(cls, copula: str, df: float, marginal: str, l1_ratio: float) -> Self:
        """Validate an estimator's settings. `df` applies only to "t", and `l1_ratio` only to "elastic_net"."""
        check_choice("copula", copula, COPULAS)
        check_choice("marginal", marginal, MARGINALS)
        if marginal == "elastic_net":
            alpha = check_number("l1_ratio", l1_ratio, 0, 1)
        else:
            alpha = 1.0 if marginal == "laplace" else 0.0
        return cls(copula, alpha, check_number("df", df, MIN_DF, MAX_DF) if copula == "t" else inf)

    def compute_log_marginal(self, u: np.ndarray) -> np.ndarray:
        """Return the log density of the marginal at ±u."""
        alpha = self.l1_ratio
        if alpha == 1:
            return -u - log(2)
        half_line_integral = sqrt(pi / (2 * (1 - alpha))) * special.erfcx(alpha / sqrt(2 * (1 - alpha)))
        return -alpha * u - (1 - alpha) * u**2 / 2 - log(2 * half_line_integral)

    def compute_log_tails(self, u: np.ndarray) -> np.ndarray:
        """Return log P(|U| > u), where U has the marginal distribution."""
        alpha = self.l1_ratio
        if alpha == 1:
            return -u
        scale = sqrt(2 * (1 - alpha))
        relative_mills_ratio = special.erfcx((alpha + (1 - alpha) * u) / scale) / special.erfcx(alpha / scale)
        return -alpha * u - (1 - alpha) * u**2 / 2 + np.log(relative_mills_ratio)

    def invert_log_tails(self, log_tails: np.ndarray) -> np.ndarray:
        """Return the u ≥ 0 at which log P(|U| > u) equals `log_tails`."""
        alpha = self.l1_ratio
        if alpha == 1:
            return -log_tails
        # scale·|U| + α/scale is a standard normal variable, truncated below at α/scale.
        scale = sqrt(1 - alpha)
        normal_quantiles = -special.ndtri_exp(log_tails + special.log_ndtr(-alpha / scale))
        return np.maximum(normal_quantiles - alpha / scale, 0) / scale

    def compute_scores(self, u: np.ndarray) -> np.ndarray:
        """Return the score of each u ≥ 0."""
        log_tails = self.compute_log_tails(u)
        return _compute_t_scores(log_tails, self.df) if self.copula == "t" else _compute_normal_scores(log_tails)


@lru_cache(maxsize=32)
def get_score_table(shape: PriorShape) -> np.ndarray:
    """Return the score function for `evaluate_table`. The independent copula has none, and gets a placeholder."""
    table = np.zeros((1, 2)) if shape.copula == "independent" else tabulate_function(shape.compute_scores)
    table[0, 1] = 0.0  # A zero coefficient must have a score of exactly zero.
    return table


def _compute_normal_scores(log_tails: np.ndarray) -> np.ndarray:
    """Solve log P(|Z| > q) = log_tails for q, where Z is standard normal."""
    log_upper_tails = log_tails - log(2)
    q = -special.ndtri_exp(log_upper_tails)
    # ndtri_exp loses a few digits in the far tail, and one Newton step restores them.
    return q + (special.log_ndtr(-q) - log_upper_tails) * sqrt(pi / 2) * special.erfcx(q / sqrt(2))


def _compute_t_scores(log_tails: np.ndarray, df: float) -> np.ndarray:
    """Solve log P(|T| > √ν·sinh a) = log_tails for a, where T has a t distribution with ν = `df`.

    That probability is the regularised incomplete beta function I_z(ν/2, ½) at z = 1/cosh²a.
    """
    half_df = df / 2
    asymptotic_log_z = (log_tails + log(half_df) + special.betaln(half_df, 0.5)) / half_df  # Exact as z → 0.
    is_far = (asymptotic_log_z < _MAX_FAR_LOG_Z) | (log_tails < _MAX_FAR_LOG_TAIL)
    is_central = ~is_far & (log_tails > _MIN_CENTRAL_LOG_TAIL)
    is_intermediate = ~is_far & ~is_central

    log_z = np.empty_like(log_tails)
    # Near z = 1, solving for 1 − z avoids cancellation.
    log_z[is_central] = np.log1p(-special.betaincinv(0.5, half_df, -np.expm1(log_tails[is_central])))
    log_z[is_intermediate] = np.log(special.betaincinv(half_df, 0.5, np.exp(log_tails[is_intermediate])))
    log_z[is_far] = _refine_far_log_z(asymptotic_log_z[is_far], half_df)
    return np.log1p(np.sqrt(-np.expm1(log_z))) - log_z / 2


def _refine_far_log_z(asymptotic_log_z: np.ndarray, half_df: float) -> np.ndarray:
    """Solve for log z by Newton's method on the hypergeometric form of I_z, which does not underflow."""
    log_z = asymptotic_log_z
    for _ in range(_FAR_TAIL_ITERATIONS):
        z = np.exp(log_z)
        series = special.hyp2f1(half_df + 0.5, 1, half_df + 1, z)
        residual = log_z - asymptotic_log_z + (np.log1p(-z) / 2 + np.log(series)) / half_df
        log_z = log_z - residual * (1 - z) * series
    return log_z
