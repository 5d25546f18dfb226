"""The correction of the surrogate posterior by the evidences of a sample of its models.

Let w_m be the weight of model m in the surrogate posterior, and r_m the ratio of its evidence times its prior to
exp(surrogate score). The true posterior is proportional to w_m r_m, so an inclusion probability is

    Σ w_m r_m x_m / Σ w_m r_m,

where x_m indicates the term. Every w_m is known, but r_m is known only for the scored models, which are a Poisson
sample with probabilities π_m. The *certainty stratum* (π_m = 1) is summed exactly. In the *random stratum* (π_m < 1),
the difference estimator of survey sampling replaces Σ w_m r_m x_m with

    r̄ Σ w_m x_m  +  c Σ (w_m / π_m) (r_m − r̄) x_m.

The first sum is over the whole stratum, and the second over its sample. r̄ is the sample's weighted mean ratio, and c
calibrates the sample's weights to the stratum's total. Only the variation of r_m causes sampling error, so a good
surrogate needs only a small sample.
"""

import numpy as np
from scipy import special

from designpriors.jeffreys.model_search.evidence_scorer import EvidenceScorer
from designpriors.jeffreys.model_search.model_space_mcmc import SurrogatePosterior
from designpriors.jeffreys.model_search.scored_models import ScoredModels
from designpriors.jeffreys.model_search.space import ModelSpace


def correct_surrogate_posterior(
    space: ModelSpace,
    scorer: EvidenceScorer,
    posterior: SurrogatePosterior,
    sample_indices: np.ndarray,
    sampling_probabilities: np.ndarray,
) -> ScoredModels:
    """Apply the difference estimator, and estimate its standard errors.

    Parameters
    ----------
    space : ModelSpace
        It supplies the prior.
    scorer : EvidenceScorer
        Its models are the sample.
    posterior : SurrogatePosterior
        Its models are the population.
    sample_indices : int ndarray of shape (n_scored,)
        The index in the population of each scored model.
    sampling_probabilities : ndarray of shape (n_population,)
        π_m.
    """
    # The sample. The ratios are scaled so that the Horvitz–Thompson estimate of Σ w r is 1.
    log_priors = space.compute_log_priors(scorer.models)
    sample_probabilities = sampling_probabilities[sample_indices]
    sample_weights = posterior.weights[sample_indices]
    sample_scores = posterior.scores[sample_indices]
    log_expanded_weights = np.log(sample_weights / sample_probabilities + 1e-300)
    log_ratios = scorer.log_evidence + log_priors - sample_scores
    ratios = np.exp(np.minimum(log_ratios - special.logsumexp(log_ratios + log_expanded_weights), 600.0))

    # The random stratum: w over the population and w / π over the sample, both zero in the certainty stratum.
    is_random = sample_probabilities < 1
    stratum_weights = np.where(sampling_probabilities < 1, posterior.weights, 0.0)
    expanded_weights = np.where(is_random, sample_weights / sample_probabilities, 0.0)
    calibration = stratum_weights.sum() / expanded_weights.sum() if is_random.any() else 1.0
    mean_ratio = np.average(ratios, weights=expanded_weights) if is_random.any() else 1.0
    residuals = calibration * expanded_weights * (ratios - mean_ratio)

    # The point estimate.
    certain_masses = np.where(is_random, 0.0, sample_weights * ratios)
    total_mass = certain_masses.sum() + mean_ratio * stratum_weights.sum()
    predicted_term_masses = mean_ratio * np.einsum("m,mt->t", stratum_weights, posterior.models)
    term_masses = predicted_term_masses + (certain_masses + residuals) @ scorer.models
    inclusion = np.where(space.is_free, np.clip(term_masses / total_mass, 0, 1), 1.0)

    # The sampling variance. Its empirical estimate would be near zero for a term that few sampled models include, so
    # the variance expected from the ratios' pooled variance is a lower bound.
    empirical_variances = (1 - sample_probabilities) * residuals**2
    pooled_variance = np.average((ratios - mean_ratio) ** 2, weights=expanded_weights) if is_random.sum() > 1 else 1.0
    expected_variances = pooled_variance * stratum_weights**2 * (1 / np.maximum(sampling_probabilities, 1e-300) - 1)
    inclusion_variances = np.maximum(
        _propagate_to_inclusion(empirical_variances, scorer.models, inclusion),
        _propagate_to_inclusion(expected_variances, posterior.models, inclusion),
    )
    total_variance = max(empirical_variances.sum(), expected_variances.sum())
    # The chains' error is in the improbable models, so it grows if the correction increases their weight.
    chain_error_factor = max(mean_ratio / total_mass, 1.0)
    inclusion_se = np.hypot(chain_error_factor * posterior.inclusion_se, inclusion_variances**0.5 / total_mass)
    log_normalizer_se = np.hypot(chain_error_factor * posterior.log_normalizer_se, total_variance**0.5 / total_mass)

    # A model's effective sampling probability is its surrogate probability divided by its calibrated weight c w / π.
    # That accounts for both stages of sampling: the chains and the Poisson sample.
    log_surrogate_probabilities = sample_scores - posterior.log_normalizer
    effective_probabilities = np.where(
        sample_weights > 1e-290, np.exp(log_surrogate_probabilities - log_expanded_weights), 1.0
    )
    return ScoredModels(
        models=scorer.models,
        log_evidence=scorer.log_evidence,
        log_evidence_se=scorer.log_evidence_se,
        log_priors=log_priors,
        sampling_probabilities=effective_probabilities / np.where(is_random, calibration, 1.0),
        search_inclusion=inclusion,
        search_inclusion_se=inclusion_se,
        log_normalizer_se=float(log_normalizer_se),
    )


def _propagate_to_inclusion(variances: np.ndarray, models: np.ndarray, inclusion: np.ndarray) -> np.ndarray:
    """Return Σ_m variances[m] · (models[m, t] − inclusion[t])² for each term t, of shape (n_terms,)."""
    variance_with_term = np.einsum("m,mt->t", variances, models)
    variance_without_term = np.maximum(variances.sum() - variance_with_term, 0.0)
    return variance_with_term * (1 - inclusion) ** 2 + variance_without_term * inclusion**2
