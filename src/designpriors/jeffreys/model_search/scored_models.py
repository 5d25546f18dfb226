"""The result of an enumeration or a search: a weighted sample of models with their evidences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from designpriors.jeffreys.model_search.space import compute_inclusion_probabilities, compute_model_probabilities


@dataclass(frozen=True, eq=False)
class ScoredModels:
    """Models with estimated evidences, from which posterior probabilities follow by Horvitz–Thompson weighting.

    Attributes
    ----------
    models : bool ndarray of shape (n_models, n_terms)
        The scored models.
    log_evidence, log_evidence_se : ndarray of shape (n_models,)
        Their log evidences and the standard errors of those.
    log_priors : ndarray of shape (n_models,)
        Their log prior probabilities, up to a constant.
    sampling_probabilities : ndarray of shape (n_models,)
        The effective probability with which each model was selected for scoring. It is 1 in an enumeration.
    search_inclusion : ndarray of shape (n_terms,), optional
        A search's estimate of the inclusion probabilities, which is more accurate than that from the scored models.
    search_inclusion_se : ndarray of shape (n_terms,) or float, default=0.0
        The standard error in the inclusion probabilities that is due to the models that were not scored.
    log_normalizer_se : float, default=0.0
        The relative standard error in every model's probability from the same cause.
    converged : bool, default=True
        False if a search stopped before it met its target.
    """

    models: np.ndarray
    log_evidence: np.ndarray
    log_evidence_se: np.ndarray
    log_priors: np.ndarray
    sampling_probabilities: np.ndarray
    search_inclusion: np.ndarray | None = None
    search_inclusion_se: np.ndarray | float = 0.0
    log_normalizer_se: float = 0.0
    converged: bool = True

    @property
    def log_multipliers(self) -> np.ndarray:
        """log(prior / sampling probability). A model's weight is proportional to its evidence times its multiplier."""
        return self.log_priors - np.log(self.sampling_probabilities)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each model's probability, plus that of the unscored models that it represents. They sum to 1."""
        return special.softmax(self.log_evidence + self.log_multipliers)

    @property
    def max_se(self) -> float:
        """The largest standard error of the probability of a term or a model."""
        _, inclusion_se = self.estimate_inclusion()
        _, probability_se = self.estimate_probabilities()
        return float(inclusion_se.max(initial=probability_se.max()))

    def estimate_probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each model's posterior probability and its standard error, both of shape (n_models,)."""
        weights, weight_se = compute_model_probabilities(self.log_evidence + self.log_multipliers, self.log_evidence_se)
        total_se = np.hypot(weight_se, weights * self.log_normalizer_se)
        return weights * self.sampling_probabilities, total_se * self.sampling_probabilities

    def estimate_inclusion(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each term's inclusion probability and its standard error, both of shape (n_terms,)."""
        inclusion, se_from_evidence = compute_inclusion_probabilities(self.models, self.weights, self.log_evidence_se)
        if self.search_inclusion is not None:
            inclusion = self.search_inclusion
        return inclusion, np.hypot(se_from_evidence, self.search_inclusion_se)
