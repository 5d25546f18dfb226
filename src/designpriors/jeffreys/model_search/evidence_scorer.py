"""Estimates of the evidence of many models, with the draws allocated by the models' probabilities.

If the log evidence of a model of probability p has a standard error of at most 2t/√p, then every sum of model
probabilities has a standard error of at most t. So each model first gets a cheap pilot estimate. Those whose standard
error exceeds that bound are then re-estimated from new draws, in rounds, until none does.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import batched
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import special
from tqdm.auto import tqdm

from designpriors._utils.parallel import limit_blas_threads
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.model_search.space import (
    build_submodel,
    compute_inclusion_probabilities,
    compute_model_probabilities,
)
lazy from designpriors.formulas.design import Design

_PILOT_SE = 0.5
_PILOT_MAX_DRAWS = 1024
# The largest SE of a model that affects the result. It limits the bias of the evidence to about 2%.
_MAX_RELEVANT_SE = 0.2
# A model affects the result if its probability may exceed this fraction of the target SE.
_RELEVANT_PROBABILITY_FRACTION = 0.1

_MAX_REFINEMENT_ROUNDS = 12
# Pilots rank the models only roughly, so one round divides a standard error by at most this factor.
_MAX_SE_REDUCTION = 8
# A round aims at this fraction of the required SE, which usually saves another round.
_SE_MARGIN = 0.8
_RELAXATION_FACTORS = (16.0, 4.0, 3.0, 2.4, 2.0, 1.7, 1.4, 1.2, 1.0, 0.85)

_BATCHES_PER_PROCESS = 4
_MAX_BATCH_SIZE = 64


class ModelScore(NamedTuple):
    """The estimates for one model. The fields are columns of `JeffreysSelection.models`."""

    log_evidence: float
    se: float
    aic: float
    bic: float
    draws: int
    converged: bool


SCORE_DTYPE = np.dtype(list(ModelScore.__annotations__.items()))


def make_progress_bar(label: str, progress: bool | None, total: int | None = None) -> tqdm:
    """Return a progress bar that counts models. If `progress` is None, it is shown only on a terminal."""
    disable = None if progress is None else not progress
    return tqdm(total=total, desc=label, unit=" models", disable=disable, leave=False)


class EvidenceScorer:
    """Estimates, stores and refines the evidences of submodels.

    Parameters
    ----------
    design : Design
        The design of the full model.
    link : str
        The name of the binomial link.
    seed : int
        An estimate's random stream depends only on this seed, the refinement round and the model.
    target_se : float
        The target standard error t of every sum of model probabilities.
    max_draws : int
        The budget of one normalising constant of one model in one round.
    n_jobs : int, optional
        The number of processes, as in joblib.
    progress : bool, optional
        See `make_progress_bar`.

    Attributes
    ----------
    models : bool ndarray of shape (n_models, n_terms)
        The scored models, in the order in which they were added.
    scores : structured ndarray of shape (n_models,)
        The latest `ModelScore` of each.
    """

    def __init__(
        self,
        design: Design,
        link: str,
        *,
        seed: int,
        target_se: float,
        max_draws: int,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.design = design
        self.link = link
        self.seed = seed
        self.target_se = target_se
        self.max_draws = max_draws
        self.n_jobs = n_jobs
        self.progress = progress
        self.models = np.empty((0, len(design.terms)), dtype=bool)
        self.scores = np.empty(0, SCORE_DTYPE)
        self._model_keys: set[bytes] = set()
        self._has_pilot_only = np.empty(0, dtype=bool)
        self._has_exhausted_budget = np.empty(0, dtype=bool)
        self._round_count = 0
        self._max_probability_se: float | None = None

    @property
    def log_evidence(self) -> np.ndarray:
        """Each model's log evidence, or −∞ if all of its draws had zero weight."""
        return np.nan_to_num(self.scores["log_evidence"], nan=-np.inf, neginf=-np.inf)

    @property
    def log_evidence_se(self) -> np.ndarray:
        """A copy of the standard error of each log evidence."""
        return self.scores["se"].copy()

    def add_models(self, models: np.ndarray, *, pilot: bool = True) -> None:
        """Score those of `models` that are new: by a pilot, or else as accurately as any relevant model must be."""
        new_model_by_key = {model.tobytes(): model for model in models if model.tobytes() not in self._model_keys}
        if not new_model_by_key:
            return
        self._model_keys.update(new_model_by_key)
        new_models = np.array(list(new_model_by_key.values()))
        new_count = len(new_models)
        scores = self._score_models(
            new_models,
            np.full(new_count, _PILOT_SE if pilot else _MAX_RELEVANT_SE),
            max_draws=_PILOT_MAX_DRAWS if pilot else self.max_draws,
            round_index=0,
            label="Screening" if pilot else "Scoring",
        )
        self.models = np.vstack([self.models, new_models])
        self.scores = np.append(self.scores, scores)
        self._has_pilot_only = np.append(self._has_pilot_only, np.full(new_count, pilot))
        self._has_exhausted_budget = np.append(self._has_exhausted_budget, np.full(new_count, False))

    def refine(self, log_multipliers: np.ndarray, max_probability_se: float | None = None) -> None:
        """Re-estimate evidences until each is as accurate as its model's probability requires.

        Parameters
        ----------
        log_multipliers : ndarray of shape (n_models,)
            The probabilities are softmax(log evidence + `log_multipliers`).
        max_probability_se : float, optional
            If given, the bound 2t/√p is relaxed as far as keeps the SE of every term's and every model's probability
            below this value. That saves draws on the most probable models.
        """
        self._max_probability_se = max_probability_se
        for _ in range(_MAX_REFINEMENT_ROUNDS):
            required_se = self._compute_required_se(log_multipliers)
            pending = np.flatnonzero((self.scores["se"] > required_se) & ~self._has_exhausted_budget)
            if not len(pending):
                break
            target_ses = np.maximum(_SE_MARGIN * required_se, self.scores["se"] / _MAX_SE_REDUCTION)
            target_ses = np.minimum(target_ses, _PILOT_SE / 2)[pending]
            self._round_count += 1
            self.scores[pending] = self._score_models(
                self.models[pending],
                target_ses,
                max_draws=self.max_draws,
                round_index=self._round_count,
                label="Refining",
            )
            self._has_pilot_only[pending] = False
            self._has_exhausted_budget[pending] = self.scores["se"][pending] > target_ses

    def find_converged(self, log_multipliers: np.ndarray) -> np.ndarray:
        """Return whether each model's estimate converged, and is as accurate as the last `refine` required."""
        return self.scores["converged"] & (self.scores["se"] <= self._compute_required_se(log_multipliers))

    def _compute_required_se(self, log_multipliers: np.ndarray) -> np.ndarray:
        """Return the largest acceptable SE of each log evidence, from an upper confidence bound on its probability."""
        log_posteriors = self.log_evidence + log_multipliers
        has_estimate = np.isfinite(log_posteriors)
        if not has_estimate.all():
            # The probabilities are unknown until every model has an estimate.
            return np.where(has_estimate, np.inf, _PILOT_SE)
        se = np.minimum(self.scores["se"], 1.0)
        log_upper_bounds = np.minimum(log_posteriors + 2 * se - special.logsumexp(log_posteriors - se), 0.0)
        required_se = 2 * self.target_se * np.exp(-0.5 * np.maximum(log_upper_bounds, -200.0))
        if self._max_probability_se is not None:
            required_se *= self._find_relaxation_factor(log_posteriors, required_se, self._max_probability_se)

        # A pilot can underestimate its SE. Requiring slightly less forces a relevant model to be re-estimated.
        max_relevant_se = np.where(self._has_pilot_only, np.minimum(0.99 * se, _MAX_RELEVANT_SE), _MAX_RELEVANT_SE)
        is_relevant = log_upper_bounds > math.log(_RELEVANT_PROBABILITY_FRACTION * self.target_se)
        return np.where(is_relevant, np.minimum(required_se, max_relevant_se), required_se)

    def _find_relaxation_factor(
        self, log_posteriors: np.ndarray, required_se: np.ndarray, max_probability_se: float
    ) -> float:
        """Return the largest multiple of `required_se` that keeps every probability's SE within the given maximum."""
        for factor in _RELAXATION_FACTORS:
            se = np.minimum(self.scores["se"], np.minimum(factor * required_se, 1.0))
            probabilities, probability_se = compute_model_probabilities(log_posteriors, se)
            _, inclusion_se = compute_inclusion_probabilities(self.models, probabilities, se)
            if inclusion_se.max(initial=probability_se.max()) <= max_probability_se:
                return factor
        return max_probability_se / self.target_se

    def _score_models(
        self, models: np.ndarray, target_ses: np.ndarray, *, max_draws: int, round_index: int, label: str
    ) -> np.ndarray:
        """Return the `SCORE_DTYPE` record of each model, computed in batches on `n_jobs` processes."""
        score_model = partial(
            _score_model, design=self.design, link=self.link, seed_key=[self.seed, round_index], max_draws=max_draws
        )
        batch_count = _BATCHES_PER_PROCESS * effective_n_jobs(self.n_jobs)
        batch_size = min(math.ceil(len(models) / batch_count), _MAX_BATCH_SIZE)
        batches = batched(zip(models, target_ses, strict=True), batch_size, strict=False)
        jobs = (delayed(_score_batch)(score_model, batch) for batch in batches)
        scores: list[ModelScore] = []
        with make_progress_bar(label, self.progress, len(models)) as progress_bar:
            for batch_scores in Parallel(self.n_jobs, return_as="generator")(jobs):
                scores.extend(batch_scores)
                progress_bar.update(len(batch_scores))
        return np.array(scores, SCORE_DTYPE)


def _score_batch(
    score_model: Callable[[np.ndarray, float], ModelScore], batch: tuple[tuple[np.ndarray, float], ...]
) -> list[ModelScore]:
    """Apply `score_model` to each pair of a model and its target SE."""
    # One BLAS thread suits the small products, and makes the result independent of `n_jobs`.
    with limit_blas_threads():
        return [score_model(model, target_se) for model, target_se in batch]


def _score_model(
    model: np.ndarray, target_se: float, *, design: Design, link: str, seed_key: list[int], max_draws: int
) -> ModelScore:
    """Estimate the log evidence of `model` with a standard error of at most `target_se`."""
    rng = np.random.default_rng([*seed_key, *model.astype(int), 1])
    analysis = Analysis(build_submodel(design, model, link), rng, target_se, max_draws, quiet=True)
    # Both constants draw from `rng`, so their order is fixed.
    log_evidence = analysis.log_posterior_constant - analysis.log_prior_constant
    is_pilot = target_se == _PILOT_SE
    return ModelScore(
        log_evidence=log_evidence.value,
        se=log_evidence.se,
        aic=analysis.likelihood.aic,
        bic=analysis.likelihood.bic,
        draws=log_evidence.draws,
        converged=analysis.mode.converged and (analysis.log_posterior_constant.converged or is_pilot),
    )
