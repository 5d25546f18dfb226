"""A binary response, or successes out of trials."""

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import brentq

from designpriors._utils.levels import normalize_level
from designpriors._utils.validation import check_array
from designpriors.errors import InputError
from designpriors.families.base import FamilyLabels, Metrics, ResponseType
from designpriors.families.classification import ClassificationFamily, compute_brier_scores
lazy from designpriors.likelihoods.binomial import BinomialLikelihood

# Log odds of this size give probabilities that round to 0 and 1.
_SATURATING_LOG_ODDS = 40


class Binomial(ClassificationFamily):
    """The log loss under the logit link."""

    name = "binomial"
    response_type = ResponseType.BINARY
    link = "logit"
    labels = FamilyLabels(
        heading="Binary",
        response="a binary response",
        loss="log loss",
        prediction="the probability of {event}",
        coefficient_scale="on the log-odds scale",
        ratio="odds_ratio",
        null_model="the fraction of successes",
    )
    headline_metric = "auc"
    latent_noise_variance = np.pi**2 / 3  # That of the logistic distribution.

    @property
    def likelihood(self) -> BinomialLikelihood:
        return BinomialLikelihood()

    def encode_response(self, y: ArrayLike) -> np.ndarray:
        if np.asarray(y).dtype.kind in "OU":
            levels = map(normalize_level, np.asarray(y))
            y = [level if isinstance(level, float) else -1 for level in levels]
        values = check_array("y", y, 1)
        if not ((values == 0) | (values == 1)).all():
            raise InputError(
                f'With family="{self.name}", y must be 0 or 1, or yes or no. CopulaClassifier takes any labels.'
            )
        return values

    def draw_response(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (eta + rng.logistic(size=len(eta)) > 0).astype(int)

    def describe_degenerate_response(self, y: np.ndarray) -> str | None:
        return "only one class" if y.min() == y.max() else None

    def predict_null_model(
        self, y: np.ndarray, classes: np.ndarray, offset: np.ndarray, new_offset: np.ndarray
    ) -> np.ndarray:
        if not (offset.any() or new_offset.any()):
            return super().predict_null_model(y, classes, offset, new_offset)
        success_fraction = np.mean(y == classes[1])
        bound = np.abs(offset).max() + _SATURATING_LOG_ODDS
        intercept = brentq(
            lambda value: self.apply_inverse_link(value + offset).mean() - success_fraction, -bound, bound
        )
        return self.apply_inverse_link(np.outer(intercept + new_offset, [-1, 1]))

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        return super().compute_metrics(y, predictions, classes, y_train) | {
            "auc": _compute_auc(y == classes[1], predictions[:, 1]),
            "brier": compute_brier_scores(y, predictions, classes)[1],
        }


def _compute_auc(is_event: np.ndarray, risks: np.ndarray) -> float:
    """Return the fraction of (event, non-event) pairs in which the event has the higher risk. A tie counts half."""
    if is_event.all() or not is_event.any():
        return np.nan
    non_event_risks = np.sort(risks[~is_event])
    ranks = [np.searchsorted(non_event_risks, risks[is_event], side) for side in ("left", "right")]
    return float(np.mean(ranks)) / len(non_event_risks)
