"""A response with three or more unordered classes."""

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.validation import encode_classes
from designpriors.families.base import FamilyLabels, Metrics, ResponseType
from designpriors.families.classification import ClassificationFamily, compute_brier_scores
lazy from designpriors.likelihoods.multinomial import MultinomialLikelihood


class Multinomial(ClassificationFamily):
    """The log loss of the softmax of one linear predictor per class. The encoding has an indicator column per class."""

    name = "multinomial"
    response_type = ResponseType.MULTICLASS
    link = "softmax"
    labels = FamilyLabels(
        heading="Multiclass",
        response="several classes",
        loss="log loss",
        prediction="the likeliest class of {response}",
        coefficient_scale="on the log-odds scale, where only their differences between classes count",
        null_model="the fractions of the classes",
        null_model_description="predicts the fractions of the classes in the training rows.",
    )
    headline_metric = "error_rate"
    latent_noise_variance = np.pi**2 / 6  # That of the Gumbel distribution.

    @property
    def likelihood(self) -> MultinomialLikelihood:
        return MultinomialLikelihood()

    def encode_response(self, y: ArrayLike) -> np.ndarray:
        classes, class_indices = encode_classes(y)
        return (class_indices[:, None] == np.arange(len(classes))).astype(float)

    def draw_response(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.argmax(eta + rng.gumbel(size=eta.shape), axis=1)

    def describe_degenerate_response(self, y: np.ndarray) -> str | None:
        present_count = np.count_nonzero(y.any(axis=0))
        return f"only {present_count} of the {y.shape[1]} classes" if present_count < y.shape[1] else None

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        brier_score = compute_brier_scores(y, predictions, classes).sum()
        return super().compute_metrics(y, predictions, classes, y_train) | {"brier": brier_score}
