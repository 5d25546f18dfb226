"""Local searches that find regions of high surrogate probability which the Markov chains might not reach.

Their main effect is on the surrogate's cache. `model_space_mcmc` counts every cached model exactly, and restarts its
chains from the cached models.
"""

import numpy as np

from designpriors.jeffreys.model_search.moves import MetropolisKernel
from designpriors.jeffreys.model_search.surrogate import SEPARATION_LOG_LIKELIHOOD, SurrogateScorer

_MIN_SCORE_GAIN = 1e-9
_MIN_LOG_LIKELIHOOD_GAIN = 0.1
_SEPARATION_CHAIN_COUNT = 8
_SEPARATION_STEP_COUNT = 512
# The neighbourhood of a separating model is explored only if its score is within this distance of the best.
_MAX_SEPARATION_SCORE_GAP = 20.0


def find_local_maximum(surrogate: SurrogateScorer, model: np.ndarray) -> np.ndarray:
    """Move from `model` to its best neighbour until no neighbour has a higher score, and return the last model."""
    while True:
        candidates = np.vstack([model, surrogate.space.list_neighbors(model)])
        scores = surrogate.score(candidates)
        if not scores.max() > scores[0] + _MIN_SCORE_GAIN:
            return model
        model = candidates[scores.argmax()]


def trace_stepwise_path(surrogate: SurrogateScorer, model: np.ndarray) -> np.ndarray:
    """Run forward selection from `model` to a largest model, then backward elimination to a smallest one.

    Return the models of the backward path, largest first. The cache then holds good models of every size. That matters
    under the beta-binomial prior, which gives the few largest models as much mass as the many of medium size: they can
    be probable although no chain would reach them from smaller models.
    """
    largest_model = _trace_monotone_path(surrogate, model, size_direction=1)[-1]
    return _trace_monotone_path(surrogate, largest_model, size_direction=-1)


def _trace_monotone_path(surrogate: SurrogateScorer, model: np.ndarray, size_direction: int) -> np.ndarray:
    """Move to the best larger (`size_direction` is 1) or smaller (−1) neighbour while one exists. Return the path."""
    path = [model]
    while True:
        neighbors = surrogate.space.list_neighbors(model)
        candidates = neighbors[size_direction * (neighbors.sum(axis=1) - model.sum()) > 0]
        if not len(candidates):
            return np.array(path)
        model = candidates[surrogate.score(candidates).argmax()]
        path.append(model)


def explore_separating_models(surrogate: SurrogateScorer, model: np.ndarray, rng: np.random.Generator) -> None:
    """Swap the terms of the large `model` until it separates the data, and explore the smaller models near it.

    Separating models can hold most of the probability, beyond a region of low probability that chains seldom cross.
    """
    full_model = np.ones((1, len(model)), dtype=bool)
    if surrogate.maximizer.maximize(full_model)[0] < SEPARATION_LOG_LIKELIHOOD * model.sum():
        return  # No submodel fits better than the full model.
    while surrogate.estimate_chain_costs(model[None])[0] == 0:
        candidates = np.vstack([model, surrogate.space.list_swaps(model)])
        maxima = surrogate.maximize_likelihoods(candidates)
        if not maxima.max() > maxima[0] + _MIN_LOG_LIKELIHOOD_GAIN:
            return
        model = candidates[maxima.argmax()]

    models = np.tile(find_local_maximum(surrogate, model), (_SEPARATION_CHAIN_COUNT, 1))
    scores = surrogate.score(models)
    best_score = surrogate.score_codes(surrogate.list_cached_codes()).max()
    if scores[0] > best_score - _MAX_SEPARATION_SCORE_GAP:
        kernel = MetropolisKernel(surrogate, np.full(len(model), 0.5), rng)
        for _ in range(_SEPARATION_STEP_COUNT):
            models, scores = kernel.step(models, scores)
