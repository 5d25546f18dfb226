"""The prior of one coefficient of the sparse part, given the copula's common factors."""

from math import exp, sqrt
from typing import NamedTuple

import numpy as np

from designpriors._utils.function_table import evaluate_table
from designpriors._utils.jit import jit_inline, jit_no_refcount
from designpriors.copula.sampler.array_operations import expit
from designpriors.copula.sampler.hyperparameters import LOG_SPARSE_VARIANCE, LOGIT_INCLUSION, LOGIT_SPARSE_SHRINKAGE
from designpriors.copula.sampler.normal_tails import LOG_SQRT_TWO_PI, compute_two_sided_quantile, compute_upper_tail
from designpriors.copula.sampler.state import SamplerModel


class SparsePrior(NamedTuple):
    """The parameters of q_j = common_weight·(Lf)_j + noise_sd·ε_j, and of the map from the score q_j to b_j.

    Under spike-and-slab marginals that map is soft thresholding, b = scale·sign(q)·max(|q| − threshold, 0). Under
    Laplace marginals it is b = scale·F⁻¹(Φ(q)), for the standard Laplace CDF F.
    """

    scale: float
    threshold: float
    common_weight: float
    noise_sd: float


@jit_no_refcount
def compute_sparse_prior(model: SamplerModel, hyperparameters: np.ndarray) -> SparsePrior:
    """Return the parameters under which P(b_j ≠ 0) = π and Var(b_j) = v/p, for a score of unit variance."""
    shrinkage = expit(hyperparameters[LOGIT_SPARSE_SHRINKAGE])
    if model.has_laplace_marginals:
        t = 0.0
        unit_scale_variance = 2.0
    else:
        t = compute_two_sided_quantile(expit(hyperparameters[LOGIT_INCLUSION]))
        unit_scale_variance = 2.0 * ((1.0 + t * t) * compute_upper_tail(t) - t * exp(-t * t / 2.0 - LOG_SQRT_TWO_PI))
    total_variance = max(len(model.loadings), 1) * unit_scale_variance
    return SparsePrior(
        scale=sqrt(exp(hyperparameters[LOG_SPARSE_VARIANCE]) / total_variance),
        threshold=t,
        common_weight=sqrt(expit(-hyperparameters[LOGIT_SPARSE_SHRINKAGE])),
        noise_sd=sqrt(shrinkage),
    )


@jit_inline
def compute_zero_probability(prior: SparsePrior, common_score: float) -> float:
    """Return P(b_j = 0 | f) = P(|q_j| ≤ threshold), where `common_score` is (Lf)_j."""
    mean = abs(prior.common_weight * common_score)
    inverse_sd = 1.0 / prior.noise_sd
    return compute_upper_tail((mean - prior.threshold) * inverse_sd) - compute_upper_tail(
        (mean + prior.threshold) * inverse_sd
    )


@jit_inline
def compute_score(model: SamplerModel, prior: SparsePrior, coefficient: float) -> tuple[float, float]:
    """Return the score q of a non-zero coefficient b, and the Jacobian dq/db."""
    standardized = abs(coefficient) / prior.scale
    magnitude = prior.threshold + standardized
    derivative = 1.0
    if model.has_laplace_marginals:
        magnitude, derivative, _ = evaluate_table(model.laplace_score_table, min(1e15, standardized))
    return magnitude if coefficient > 0.0 else -magnitude, derivative / prior.scale
