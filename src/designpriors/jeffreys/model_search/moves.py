"""The Metropolis–Hastings kernel on the model space, whose stationary distribution is the surrogate posterior.

A *flip* adds or removes one term. A *swap* exchanges an included term for an excluded one. Flips favour the terms whose
inclusion is uncertain, and swaps favour pairs of such terms that are also correlated. All chains move at once.
"""

import numpy as np

from designpriors.jeffreys.model_search.surrogate import SurrogateScorer

_SWAP_PROBABILITY = 0.3
# The smallest rate at which a flip is proposed. A term with inclusion probability ½ has rate 1 in both directions.
_MIN_FLIP_RATE = 0.05
# It is added to every pair's similarity, so that uncorrelated terms are swapped too.
_BASELINE_SIMILARITY = 0.1


class MetropolisKernel:
    """Flips and swaps whose proposal rates are tuned to the approximate probabilities `inclusion` (n_terms,)."""

    def __init__(self, surrogate: SurrogateScorer, inclusion: np.ndarray, rng: np.random.Generator) -> None:
        self._surrogate = surrogate
        self._space = surrogate.space
        self._rng = rng
        odds = (inclusion + 1e-9) / (1 - inclusion + 1e-9)
        self._addition_rates = np.where(self._space.is_free, np.clip(odds, _MIN_FLIP_RATE, 1.0), 0.0)
        self._removal_rates = np.where(self._space.is_free, np.clip(1 / odds, _MIN_FLIP_RATE, 1.0), 0.0)
        uncertainty = np.sqrt(self._addition_rates * self._removal_rates)
        similarities = surrogate.maximizer.compute_term_similarities()
        self._swap_rates = np.outer(uncertainty, uncertainty) * (similarities + _BASELINE_SIMILARITY) ** 2

    def step(self, models: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Update the chains' `models` (n_chains, n_terms) and their `scores` (n_chains,) in place, and return both."""
        if self._rng.random() < _SWAP_PROBABILITY:
            proposals, hastings_ratios = self._propose_swaps(models)
        else:
            proposals, hastings_ratios = self._propose_flips(models)
        valid = np.flatnonzero((hastings_ratios > 0) & self._space.contains(proposals))
        proposed_scores = self._surrogate.score(proposals[valid])
        log_uniforms = -self._rng.exponential(size=len(valid))
        is_accepted = log_uniforms < proposed_scores - scores[valid] + np.log(hastings_ratios[valid])
        accepted = valid[is_accepted]
        models[accepted] = proposals[accepted]
        scores[accepted] = proposed_scores[is_accepted]
        return models, scores

    def _propose_flips(self, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the proposed models, and the ratios of the reverse to the forward proposal probability."""
        forward_rates = self._compute_flip_rates(models)
        is_flipped = self._sample_terms(forward_rates)
        proposals = models ^ is_flipped
        forward_probabilities = _compute_selection_probabilities(forward_rates, is_flipped)
        reverse_probabilities = _compute_selection_probabilities(self._compute_flip_rates(proposals), is_flipped)
        return proposals, reverse_probabilities / (forward_probabilities + 1e-300)

    def _compute_flip_rates(self, models: np.ndarray) -> np.ndarray:
        return np.where(models, self._removal_rates, self._addition_rates) * self._space.find_flippable_terms(models)

    def _propose_swaps(self, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the proposed models, and the ratios of the reverse to the forward proposal probability.

        A pair is drawn in proportion to its rate. The rates are symmetric, so only their totals remain in the ratio.
        """
        forward_rates = self._sum_swap_rates(models)
        is_removed = self._sample_terms(forward_rates)
        is_added = self._sample_terms(~models * (is_removed @ self._swap_rates))
        proposals = models ^ is_removed ^ is_added
        return proposals, forward_rates.sum(axis=1) / (self._sum_swap_rates(proposals).sum(axis=1) + 1e-300)

    def _sum_swap_rates(self, models: np.ndarray) -> np.ndarray:
        """Return the total rate at which each included term is swapped for any excluded term."""
        return models * (~models @ self._swap_rates)

    def _sample_terms(self, rates: np.ndarray) -> np.ndarray:
        """Draw one term per chain in proportion to `rates`, as a one-hot mask. It is all false if all rates are 0."""
        cumulative_rates = np.cumsum(rates, axis=1)
        thresholds = cumulative_rates[:, -1:] * self._rng.random((len(rates), 1))
        return np.diff(cumulative_rates > thresholds, prepend=False)


def _compute_selection_probabilities(rates: np.ndarray, is_selected: np.ndarray) -> np.ndarray:
    """Return each chain's probability of drawing the term in the one-hot mask `is_selected`, given its `rates`."""
    return np.vecdot(rates, is_selected) / (rates.sum(axis=1) + 1e-300)
