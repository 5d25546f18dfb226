"""Bayesian model averaging: one weighted sample of all the coefficients, pooled over the models' posteriors."""

import numpy as np

from designpriors._utils.parallel import limit_blas_threads
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.estimates import warn_inaccurate
from designpriors.jeffreys.model_search.space import build_submodel, list_model_columns
from designpriors.jeffreys.weighted import WeightedDraws
lazy from designpriors.formulas.design import Design

# Thousands of models may have a smaller weight, so a systematic sample represents them.
_MIN_MODEL_WEIGHT = 0.001
_MAX_UNCONVERGED_WEIGHT = 0.005
# The targets of the pooled sample. A model of weight w gets the SE divided by √w, and w times the effective draws.
_POOLED_MEAN_SE = 0.005
_POOLED_EFFECTIVE_DRAWS = 20_000
# The weights are given, so each model's log C needs no accuracy.
_LOG_CONSTANT_SE = 0.5


def sample_averaged_posterior(
    design: Design, link: str, models: np.ndarray, model_weights: np.ndarray, *, seed: int, max_draws: int
) -> WeightedDraws:
    """Sample each model's posterior as accurately as its weight requires, and pool the draws.

    Parameters
    ----------
    design : Design
        The design of the full model.
    link : str
        The name of the binomial link.
    models : bool ndarray of shape (n_models, n_terms)
        The models to average over.
    model_weights : ndarray of shape (n_models,)
        Their weights, which sum to 1.
    seed : int
        A model's random stream depends only on this seed and the model.
    max_draws : int
        The budget of each model.

    Returns
    -------
    WeightedDraws
        Draws of shape (n_draws, n_columns). A coefficient is zero in the draws of the models without its term.
    """
    model_weights = _resample_small_weights(model_weights, np.random.default_rng([seed, 3]))
    is_sampled = model_weights > 0
    value_blocks = []
    log_weight_blocks = []
    unconverged_weight = 0.0
    with limit_blas_threads():
        for model, weight in zip(models[is_sampled], model_weights[is_sampled], strict=True):
            posterior = Analysis(
                build_submodel(design, model, link),
                seed=np.random.default_rng([seed, *model.astype(int), 2]),
                target_se=_LOG_CONSTANT_SE,
                max_draws=max_draws,
                mean_se=_POOLED_MEAN_SE / weight**0.5,
                effective_draws=_POOLED_EFFECTIVE_DRAWS * weight,
                quiet=True,
            ).posterior
            if not posterior.converged:
                unconverged_weight += weight
            draws = posterior.draws
            values = np.zeros((len(draws.values), len(design.names)))
            values[:, list_model_columns(design, model)] = draws.values
            value_blocks.append(values)
            log_weight_blocks.append(draws.log_weights - np.logaddexp.reduce(draws.log_weights) + np.log(weight))
    if unconverged_weight > _MAX_UNCONVERGED_WEIGHT:
        warn_inaccurate(
            f"The posteriors of models with a total probability of {unconverged_weight:.0%} missed their accuracy "
            f"target. Raise `max_draws`, which is {max_draws:,}."
        )
    return WeightedDraws(np.vstack(value_blocks), np.concatenate(log_weight_blocks))


def _resample_small_weights(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Round each weight below `_MIN_MODEL_WEIGHT` to that value or to zero, without bias, by systematic sampling."""
    is_small = weights < _MIN_MODEL_WEIGHT
    cumulative_counts = np.floor(np.cumsum(weights[is_small]) / _MIN_MODEL_WEIGHT + rng.random())
    resampled = weights.copy()
    resampled[is_small] = _MIN_MODEL_WEIGHT * np.diff(cumulative_counts, prepend=0.0)
    return resampled
