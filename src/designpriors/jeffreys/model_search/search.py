"""Posterior probabilities of models and terms, by enumeration or by a stochastic search.

An evidence takes thousands of draws, and a maximum of the likelihood takes a few Newton steps. So a search has three
stages.

1. Train a surrogate of the evidence on pilot estimates for some 150 models.
2. Estimate the posterior under the surrogate, by Markov chains that visit many thousands of models.
3. Estimate the evidence of the probable models and of a random sample of the others, and correct the result of stage 2
   with a difference estimator. Some hundreds of models suffice.

The untrained surrogate is exactly −BIC/2, so a search by BIC has only stage 2.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from designpriors.errors import InputError
from designpriors.jeffreys.model_search.difference_estimator import correct_surrogate_posterior
from designpriors.jeffreys.model_search.evidence_scorer import EvidenceScorer, make_progress_bar
from designpriors.jeffreys.model_search.greedy_search import (
    explore_separating_models,
    find_local_maximum,
    trace_stepwise_path,
)
from designpriors.jeffreys.model_search.likelihood_maximizer import LikelihoodMaximizer
from designpriors.jeffreys.model_search.model_space_mcmc import SurrogatePosterior, estimate_surrogate_posterior
from designpriors.jeffreys.model_search.scored_models import ScoredModels
from designpriors.jeffreys.model_search.space import ModelSpace
from designpriors.jeffreys.model_search.surrogate import SurrogateScorer

# This many maximum-likelihood fits count as one model against `max_models`.
_FITS_PER_MODEL = 10

# Stage 1.
_STEPWISE_PILOT_COUNT = 4
_TRAINING_ROUNDS = 2
_TRAINING_MODELS_PER_ROUND = 48
_TRAINING_SE = 0.05
_TRAINING_TEMPERING_EXPONENT = 0.75

# Stage 2 gets this fraction of the total standard error. The sample of stage 3 and the evidences get the rest.
_CHAIN_SE_FRACTION = 0.75
# The limits on the cost n·d⁴ of a separating model's evidence: about a second on average, and about a minute at most.
_MAX_MEAN_COST = 2e6
_MAX_COST = 2e7
_MIN_COSTED_WEIGHT = 1e-8
_MIN_REPORTED_BIC_WEIGHT = 1e-12

# Stage 3.
_INITIAL_SAMPLE_SIZE = 256
_MIN_SAMPLE_GROWTH = 1.3
_MAX_SAMPLE_GROWTH = 3.0
# Of the error that stage 2 leaves, the evidences get this fraction of the standard error.
_EVIDENCE_SE_FRACTION = 0.7
# A sample is large enough if it causes less than this fraction of the variance that stage 2 leaves.
_NEGLIGIBLE_VARIANCE_FRACTION = 0.25


def enumerate_models(space: ModelSpace, scorer: EvidenceScorer) -> ScoredModels:
    """Estimate the evidence of every model in `space`."""
    scorer.add_models(space.list_all_models())
    log_priors = space.compute_log_priors(scorer.models)
    scorer.refine(log_priors)
    return ScoredModels(
        models=scorer.models,
        log_evidence=scorer.log_evidence,
        log_evidence_se=scorer.log_evidence_se,
        log_priors=log_priors,
        sampling_probabilities=np.ones(len(log_priors)),
    )


class ModelSearch:
    """One stochastic search of a model space. Call either `run_with_bic` or `run_with_evidence`, once.

    Parameters
    ----------
    space : ModelSpace
        The models and their prior.
    maximizer : LikelihoodMaximizer
        The source of maximum likelihoods. The search changes its warm start.
    initial_models : bool ndarray of shape (n_initial, n_terms)
        The starting points of greedy searches, smallest first. Those outside `space` are ignored.
    rng : Generator
        The source of randomness.
    target_se : float
        The target of the standard error that the unscored models cause in any term's or model's probability.
    max_models : int
        Stop after this many evidences, or ten times as many maximum-likelihood fits.
    progress : bool, optional
        Whether to show a progress bar. By default it is shown only on a terminal.
    """

    def __init__(
        self,
        space: ModelSpace,
        maximizer: LikelihoodMaximizer,
        initial_models: np.ndarray,
        rng: np.random.Generator,
        *,
        target_se: float,
        max_models: int,
        progress: bool | None = None,
    ) -> None:
        self._space = space
        self._surrogate = SurrogateScorer(space, maximizer)
        self._initial_models = initial_models[space.contains(initial_models)]
        self._rng = rng
        self._target_se = target_se
        self._max_models = max_models
        self._progress = progress

    def run_with_bic(self) -> ScoredModels:
        """Return the posterior with exp(−BIC/2) as the evidence."""
        # BIC may favour separating models that the evidence does not. Their BIC is cheap, so the cost is not checked.
        posterior = self._explore(self._target_se)
        is_reported = posterior.weights > _MIN_REPORTED_BIC_WEIGHT
        models = posterior.models[is_reported]
        scores = posterior.scores[is_reported]
        log_priors = self._space.compute_log_priors(models)
        return ScoredModels(
            models=models,
            log_evidence=scores - log_priors,
            log_evidence_se=np.zeros(len(models)),
            log_priors=log_priors,
            sampling_probabilities=np.exp(scores - posterior.log_normalizer) / posterior.weights[is_reported],
            search_inclusion=posterior.inclusion,
            search_inclusion_se=posterior.inclusion_se,
            log_normalizer_se=posterior.log_normalizer_se,
            converged=posterior.max_se <= self._target_se,
        )

    def run_with_evidence(self, scorer: EvidenceScorer) -> ScoredModels:
        """Return the posterior under the evidences of `scorer`, whose target SE adds in quadrature to the search's.

        Raise `InputError` if the probable models separate the data, and their evidences would take too long.
        """
        check_cost = partial(_check_evidence_cost, self._surrogate, self._target_se)
        self._train_surrogate(scorer, check_cost)
        total_se = float(np.hypot(self._target_se, scorer.target_se))
        posterior = self._explore(_CHAIN_SE_FRACTION * total_se, check_cost)
        # The check has shown that the models above the cost limit have less weight than the standard error.
        is_affordable = self._surrogate.estimate_chain_costs(posterior.models) <= _MAX_COST
        posterior = replace(posterior, weights=np.where(is_affordable, posterior.weights, 0.0))
        return self._sample_evidences(scorer, posterior, total_se)

    def _train_surrogate(self, scorer: EvidenceScorer, check_cost: Callable[[SurrogatePosterior], None]) -> None:
        """Run stage 1: alternate pilot estimates of the evidence, the regression on them, and short explorations."""
        surrogate = self._surrogate
        smallest_model = self._initial_models[0]

        def add_pilots(models: np.ndarray) -> None:
            scorer.add_models(models[surrogate.estimate_chain_costs(models) <= _MAX_MEAN_COST])

        # Score every term once, so that the surrogate cannot overlook a term whose effect is atypical.
        add_pilots(np.vstack([self._initial_models, self._space.list_neighbors(smallest_model)]))
        # Score a few models across the range of sizes.
        stepwise_path = trace_stepwise_path(surrogate, smallest_model)
        add_pilots(stepwise_path[:: len(stepwise_path) // _STEPWISE_PILOT_COUNT + 1])
        surrogate.fit_to_evidence(scorer.models, scorer.log_evidence, scorer.log_evidence_se)

        for _ in range(_TRAINING_ROUNDS):
            posterior = self._explore(max(_TRAINING_SE, self._target_se), check_cost)
            # Mixing in a tempered distribution also tests the models that the surrogate may underestimate.
            tempered_weights = posterior.weights**_TRAINING_TEMPERING_EXPONENT
            probabilities = (posterior.weights + tempered_weights / np.sum(tempered_weights)) / 2
            sampled = self._rng.choice(len(probabilities), _TRAINING_MODELS_PER_ROUND, p=probabilities)
            add_pilots(posterior.models[sampled])
            surrogate.fit_to_evidence(scorer.models, scorer.log_evidence, scorer.log_evidence_se)

    def _explore(
        self, target_se: float, check_estimate: Callable[[SurrogatePosterior], None] | None = None
    ) -> SurrogatePosterior:
        """Run stage 2: fill the surrogate's cache by greedy searches, and then run the Markov chains."""
        surrogate = self._surrogate
        with make_progress_bar("Exploring", self._progress) as progress_bar:
            for model in self._initial_models:
                find_local_maximum(surrogate, model)
            largest_model = trace_stepwise_path(surrogate, self._initial_models[0])[0]
            explore_separating_models(surrogate, largest_model, self._rng)
            return estimate_surrogate_posterior(
                surrogate,
                self._rng,
                target_se=target_se,
                max_fits=_FITS_PER_MODEL * self._max_models,
                progress_bar=progress_bar,
                check_estimate=check_estimate,
            )

    def _sample_evidences(self, scorer: EvidenceScorer, posterior: SurrogatePosterior, total_se: float) -> ScoredModels:
        """Run stage 3: score a Poisson sample of the posterior's models, and enlarge it until `total_se` is met.

        A model's sampling probability is min(1, sample size × weight), or 1 if stage 1 scored it.
        """
        space = self._space
        codes = space.encode(posterior.models)
        code_order = np.argsort(codes)
        is_training_model = np.isin(codes, space.encode(scorer.models))
        # Each model keeps its uniform, so that a larger sample contains every smaller one.
        uniforms = self._rng.random(len(codes))

        # No sample reduces the chains' error. If they missed their target, the other targets are relaxed in proportion.
        chain_se = posterior.max_se
        attainable_se = max(total_se, chain_se / _CHAIN_SE_FRACTION)
        remaining_se = float(attainable_se**2 - chain_se**2) ** 0.5

        sample_size = float(min(_INITIAL_SAMPLE_SIZE, self._max_models))
        while True:
            probabilities = np.where(is_training_model, 1.0, np.minimum(sample_size * posterior.weights, 1.0))
            scorer.add_models(posterior.models[uniforms < probabilities], pilot=False)
            sample_indices = code_order[np.searchsorted(codes, space.encode(scorer.models), sorter=code_order)]
            preliminary = correct_surrogate_posterior(space, scorer, posterior, sample_indices, probabilities)
            scorer.refine(preliminary.log_multipliers, _EVIDENCE_SE_FRACTION * remaining_se)
            result = correct_surrogate_posterior(space, scorer, posterior, sample_indices, probabilities)

            variance_ratio = (result.max_se**2 - chain_se**2) / remaining_se**2
            # A larger sample does not reduce the errors of the evidences, so also measure the sample's error alone.
            with_exact_evidences = replace(result, log_evidence_se=0 * result.log_evidence_se)
            sampling_variance = with_exact_evidences.max_se**2 - chain_se**2
            is_sample_sufficient = sampling_variance < _NEGLIGIBLE_VARIANCE_FRACTION * remaining_se**2
            is_budget_exhausted = max(len(scorer.models), sample_size / _FITS_PER_MODEL) >= self._max_models
            if is_sample_sufficient or is_budget_exhausted or not variance_ratio > 1:
                converged = result.max_se <= total_se or (is_sample_sufficient and attainable_se == total_se)
                return replace(result, converged=converged)
            sample_size *= np.clip(1.1 * variance_ratio, _MIN_SAMPLE_GROWTH, _MAX_SAMPLE_GROWTH)


def _check_evidence_cost(surrogate: SurrogateScorer, target_se: float, posterior: SurrogatePosterior) -> None:
    """Raise `InputError` if the mean cost of an evidence is too high, or if unaffordable models are too probable."""
    is_costed = posterior.weights > _MIN_COSTED_WEIGHT
    models = posterior.models[is_costed]
    weights = posterior.weights[is_costed]
    costs = surrogate.estimate_chain_costs(models)
    if weights @ costs > _MAX_MEAN_COST or weights @ (costs > _MAX_COST) > target_se / 2:
        coefficient_count = surrogate.space.count_coefficients(models[np.argmax(weights * costs)])
        raise InputError(
            f"Some models with about {coefficient_count} coefficients separate the outcomes, or nearly do. They are "
            "too probable to omit, and estimating their evidence would take too long. Use fewer terms, or use "
            "BayesianCopulaClassifier, which also gives inclusion probabilities."
        )
