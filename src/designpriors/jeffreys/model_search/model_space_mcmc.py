"""The surrogate's posterior over all models, by regenerative Markov chains.

The chains run in *rounds*. The *known set* is the models in the surrogate's cache when a round starts. Their relative
probabilities are exact, so the chains only have to measure the mass outside the set. Before each step, a chain inside
the known set is redrawn from the surrogate posterior restricted to that set. This Gibbs step has three effects.

- A chain jumps between distant modes.
- A chain regenerates whenever it returns from an *excursion* outside the set, so it needs no warm-up, and the variance
  between the chains gives a valid standard error.
- A step inside the set contributes the set's exact inclusion probabilities (Rao–Blackwellisation).

Every proposed model enters the cache, so each round has a larger known set and a smaller variance per step. The
estimate comes from the last round alone.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special
from tqdm.auto import tqdm

from designpriors.jeffreys.model_search.greedy_search import find_local_maximum
from designpriors.jeffreys.model_search.moves import MetropolisKernel
from designpriors.jeffreys.model_search.surrogate import SurrogateScorer

_CHAIN_COUNT = 64
_INITIAL_STEP_COUNT = 64
_MAX_GROWTH_FACTOR = 4
# If the known set has less probability, enlarging it gains less than discarding the round's steps loses.
_MIN_KNOWN_PROBABILITY_TO_RESTART = 0.15
_EXPANDED_MODEL_COUNT = 128
_LONG_EXCURSION_STEPS = 16


@dataclass(frozen=True, eq=False)
class SurrogatePosterior:
    """An estimate of the distribution over models that is proportional to exp(surrogate score).

    Attributes
    ----------
    models : bool ndarray of shape (n_models, n_terms)
        The known set, followed by the other models that the chains visited.
    scores : ndarray of shape (n_models,)
        Their surrogate scores.
    weights : ndarray of shape (n_models,)
        The estimated distribution. Outside the known set a weight is a visit frequency, so it also represents the
        models that were not visited.
    inclusion, inclusion_se : ndarray of shape (n_terms,)
        Each term's inclusion probability and its standard error.
    log_normalizer, log_normalizer_se : float
        A model's probability is exp(score − `log_normalizer`).
    """

    models: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    inclusion: np.ndarray
    inclusion_se: np.ndarray
    log_normalizer: float
    log_normalizer_se: float

    @property
    def max_se(self) -> float:
        """The largest standard error of the probability of a term or a model."""
        return float(self.inclusion_se.max(initial=self.weights.max() * self.log_normalizer_se))


def estimate_surrogate_posterior(
    surrogate: SurrogateScorer,
    rng: np.random.Generator,
    *,
    target_se: float,
    max_fits: int,
    progress_bar: tqdm,
    check_estimate: Callable[[SurrogatePosterior], None] | None = None,
) -> SurrogatePosterior:
    """Run rounds of increasing length until the estimate meets `target_se` or the budget is exhausted.

    Parameters
    ----------
    surrogate : SurrogateScorer
        The target. Its cache must not be empty.
    rng : Generator
        The source of randomness.
    target_se : float
        The target of `SurrogatePosterior.max_se`.
    max_fits : int
        Stop when the surrogate has fitted this many models, or a round has a quarter as many steps.
    progress_bar : tqdm
        It shows the number of fitted models.
    check_estimate : callable, optional
        It is called with every intermediate estimate, and may raise to abort the search.
    """
    chains = _RegenerativeChains(surrogate, None, rng)
    new_steps = _INITIAL_STEP_COUNT
    is_planned_to_converge = False
    while True:
        previous_fit_count = surrogate.fit_count
        chains.advance(new_steps, progress_bar)
        posterior = chains.estimate_posterior()
        if check_estimate is not None:
            check_estimate(posterior)
        # Stopping at the first small standard error would favour underestimated ones. So only a run whose length was
        # planned to meet the target may end the search.
        if is_planned_to_converge and posterior.max_se <= target_se:
            return posterior
        if surrogate.fit_count >= max_fits or chains.step_count >= max_fits / 4:
            return posterior

        # Extrapolate from the last run, with margins of 5% and 10%.
        new_fit_count = surrogate.fit_count - previous_fit_count
        affordable_steps = 1.05 * new_steps * (max_fits - surrogate.fit_count) / (new_fit_count + 1)
        required_steps = 1.1 * chains.step_count * (posterior.max_se / target_se) ** 2
        min_length = max(chains.step_count, _MAX_GROWTH_FACTOR * _INITIAL_STEP_COUNT)
        max_length = _MAX_GROWTH_FACTOR * chains.step_count
        round_length = int(np.clip(required_steps, min_length, max_length))
        is_planned_to_converge = required_steps <= max_length

        if round_length <= affordable_steps and _should_start_new_round(chains, posterior):
            _expand_cache(surrogate, posterior, rng)
            chains = _RegenerativeChains(surrogate, posterior.inclusion, rng)
            new_steps = round_length
        else:
            new_steps = int(max(min(round_length - chains.step_count, affordable_steps), chains.step_count / 8))


def _should_start_new_round(chains: _RegenerativeChains, posterior: SurrogatePosterior) -> bool:
    """Return whether a larger known set is worth discarding the steps of the current round."""
    is_first_round = chains.step_count == _INITIAL_STEP_COUNT
    has_better_model = posterior.scores.max() > chains.best_known_score + 1
    return is_first_round or has_better_model or chains.known_probability > _MIN_KNOWN_PROBABILITY_TO_RESTART


def _expand_cache(surrogate: SurrogateScorer, posterior: SurrogatePosterior, rng: np.random.Generator) -> None:
    """Fit the neighbours of a sample of models. Unlike a flip, a neighbour adds an interaction with all its parents."""
    surrogate.maximizer.set_warm_start(find_local_maximum(surrogate, posterior.models[posterior.scores.argmax()]))
    # Gumbel top-k sampling without replacement. Halving the scores tempers the distribution.
    sampled = np.argsort(-posterior.scores / 2 - rng.gumbel(size=len(posterior.scores)))[:_EXPANDED_MODEL_COUNT]
    neighbors = np.vstack([surrogate.space.list_neighbors(model) for model in posterior.models[sampled]])
    surrogate.maximize_likelihoods(neighbors)


class _RegenerativeChains:
    """The chains of one round. Their proposals are tuned to `inclusion` (n_terms,), or to the known set's if None."""

    def __init__(self, surrogate: SurrogateScorer, inclusion: np.ndarray | None, rng: np.random.Generator) -> None:
        space = surrogate.space
        self.step_count = 0
        self._surrogate = surrogate
        self._rng = rng

        # The known set, and the exact distribution within it.
        self._known_codes = surrogate.list_cached_codes()
        self._known_models = space.decode(self._known_codes)
        self._known_scores = surrogate.score_codes(self._known_codes)
        self._known_weights = special.softmax(self._known_scores)
        self._known_inclusion = np.einsum("m,mt->t", self._known_weights, self._known_models)
        self.best_known_score = self._known_scores.max()
        self._kernel = MetropolisKernel(surrogate, self._known_inclusion if inclusion is None else inclusion, rng)

        # Each chain's state. All start inside the known set, so the first step initialises their models and scores.
        self._models = np.empty((_CHAIN_COUNT, space.term_count), dtype=bool)
        self._scores = np.empty(_CHAIN_COUNT)
        self._is_inside = np.ones(_CHAIN_COUNT, dtype=bool)

        # Each chain's totals, and the codes of all visits outside the known set.
        self._steps_inside = np.zeros(_CHAIN_COUNT)
        self._steps_outside = np.zeros(_CHAIN_COUNT)
        self._term_counts_outside = np.zeros((_CHAIN_COUNT, space.term_count))
        self._visited_codes = [np.empty(0, np.int64)]

    @property
    def known_probability(self) -> float:
        """The estimated probability of the known set."""
        return self._steps_inside.sum() / (self._steps_inside + self._steps_outside).sum()

    def advance(self, step_count: int, progress_bar: tqdm) -> None:
        """Take `step_count` steps, and then up to as many again in the chains that are on an excursion.

        Truncating the last excursions would underweight long ones.
        """
        self.step_count += step_count
        cumulative_weights = np.cumsum(self._known_weights)
        for step in range(2 * step_count):
            active = np.arange(_CHAIN_COUNT) if step < step_count else np.flatnonzero(~self._is_inside)
            if not len(active):
                break
            self._regenerate(active[self._is_inside[active]], cumulative_weights)
            self._models[active], self._scores[active] = self._kernel.step(self._models[active], self._scores[active])
            self._record_excursions(active)
            progress_bar.update(self._surrogate.fit_count - progress_bar.n)

    def _regenerate(self, chain_indices: np.ndarray, cumulative_weights: np.ndarray) -> None:
        """Redraw these chains from the known set."""
        sampled = np.searchsorted(cumulative_weights, cumulative_weights[-1] * self._rng.random(len(chain_indices)))
        self._models[chain_indices] = self._known_models[sampled]
        self._scores[chain_indices] = self._known_scores[sampled]
        self._steps_inside[chain_indices] += 1

    def _record_excursions(self, chain_indices: np.ndarray) -> None:
        """Find which of these chains are outside the known set after their step, and add their models to the totals."""
        codes = self._surrogate.space.encode(self._models[chain_indices])
        positions = np.minimum(np.searchsorted(self._known_codes, codes), len(self._known_codes) - 1)
        is_known = self._known_codes[positions] == codes
        self._is_inside[chain_indices] = is_known
        self._visited_codes.append(codes[~is_known])
        self._steps_outside += ~self._is_inside
        self._term_counts_outside += self._models & ~self._is_inside[:, None]

    def estimate_posterior(self) -> SurrogatePosterior:
        """Return the estimate from all steps of this round.

        Each probability is a ratio of totals over independent chains, and has the ratio estimator's standard error.
        """
        space = self._surrogate.space
        chain_lengths = self._steps_inside + self._steps_outside
        total_length = chain_lengths.sum()
        term_counts = self._term_counts_outside + np.outer(self._steps_inside, self._known_inclusion)
        inclusion = term_counts.sum(axis=0) / total_length
        observed_error = np.linalg.norm(term_counts - np.outer(chain_lengths, inclusion), axis=0)
        # If excursions are rare, their variance is underestimated. So allow for one long excursion that did not occur,
        # scaled down for terms whose probability is within about 0.001 of 0 or 1.
        unobserved_error = _LONG_EXCURSION_STEPS * np.minimum(30 * np.sqrt(np.abs(inclusion * (1 - inclusion))), 1.0)

        known_probability = self.known_probability
        known_residuals = self._steps_inside - known_probability * chain_lengths
        visited_codes, visit_counts = np.unique(np.concatenate(self._visited_codes), return_counts=True)
        return SurrogatePosterior(
            models=np.vstack([self._known_models, space.decode(visited_codes)]),
            scores=np.concatenate([self._known_scores, self._surrogate.score_codes(visited_codes)]),
            weights=np.append(known_probability * self._known_weights, visit_counts / total_length),
            inclusion=np.where(space.is_free, np.minimum(inclusion, 1.0), 1.0),
            inclusion_se=np.where(space.is_free, np.hypot(observed_error, unobserved_error) / total_length, 0.0),
            log_normalizer=float(special.logsumexp(self._known_scores) - np.log(known_probability)),
            log_normalizer_se=float(np.linalg.norm(known_residuals) / self._steps_inside.sum()),
        )
