"""Right-censored survival times under proportional hazards."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.folds import Folds, make_contiguous_folds, make_round_robin_folds, make_stratified_folds
from designpriors.families.base import Family, FamilyLabels, Metrics, ResponseType
from designpriors.likelihoods.censoring import EVENT, STRATUM, TIME, encode_survival_response, make_survival_array
lazy from designpriors.likelihoods.concordance import compute_concordance
lazy from designpriors.likelihoods.cox import CoxLikelihood, compute_event_losses


class Cox(Family):
    """Cox's partial likelihood. Predictions are log relative hazards, and the encoding is (time, event, stratum)."""

    name = "cox"
    response_type = ResponseType.SURVIVAL
    link = "identity"
    labels = FamilyLabels(
        heading="Survival",
        response="survival times",
        loss="partial log loss",
        prediction="the log relative hazard",
        coefficient_scale="log hazard ratios",
        ratio="hazard_ratio",
        null_model="the baseline hazard",
        null_model_description="gives all rows the same hazard, but for any offset. The partial log loss is minus the "
        "log partial likelihood of the test rows, per row.",
    )
    has_intercept = False
    headline_metric = "concordance"
    explained_metric = None
    latent_noise_variance = np.pi**2 / 6  # That of the logarithm of an exponential time.

    @property
    def likelihood(self) -> CoxLikelihood:
        return CoxLikelihood()

    def encode_response(self, y: ArrayLike) -> np.ndarray:
        return encode_survival_response(y)

    def draw_response(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return make_survival_array(np.ones(len(eta), bool), rng.standard_exponential(len(eta)) * np.exp(-eta))

    def describe_degenerate_response(self, y: np.ndarray) -> str | None:
        return None if y[:, EVENT].any() else "no events"

    def get_strata(self, y: np.ndarray) -> np.ndarray:
        return (y["event"] if y.dtype.names else y[:, EVENT]).astype(int)

    def get_fold_sort_keys(self, y: np.ndarray) -> Sequence[np.ndarray]:
        return y[:, TIME], y[:, STRATUM]

    def make_folds(
        self,
        strata: np.ndarray,
        fold_count: int,
        group_indices: np.ndarray | None = None,
        sort_keys: Sequence[np.ndarray] = (),
    ) -> Folds:
        # The partial likelihood needs neither events nor censored rows in every fold, so any counts are accepted.
        if group_indices is None:
            return make_round_robin_folds(np.lexsort((*sort_keys, strata)), fold_count)
        if np.bincount(strata, minlength=2).min() >= fold_count:
            return make_stratified_folds(strata, fold_count, group_indices)
        return make_contiguous_folds(len(strata), fold_count, group_indices)

    def predict_null_model(
        self, y: np.ndarray, classes: np.ndarray, offset: np.ndarray, new_offset: np.ndarray
    ) -> np.ndarray:
        return new_offset

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray) -> np.ndarray:
        # The times are taken as they are: ties were merged on all rows, and merging a subset again could add more.
        return compute_event_losses(np.column_stack([y["time"], y["event"], np.zeros(len(y))]), predictions)

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        concordance = compute_concordance(self.encode_response(y), predictions, np.ones(len(y)))
        return super().compute_metrics(y, predictions, classes, y_train) | {"concordance": concordance}
