"""Counts, or other non-negative amounts."""

from collections.abc import Callable

import numpy as np

from designpriors.errors import InputError
from designpriors.families.base import FamilyLabels, Metrics, NumericFamily
from designpriors.families.links import MIN_PREDICTION
lazy from designpriors.likelihoods.poisson import PoissonLikelihood

_MAX_SIMULATED_LOG_MEAN = 40  # A count must fit in 64 bits.


class Poisson(NumericFamily):
    """The Poisson deviance under the log link."""

    name = "poisson"
    link = "log"
    labels = FamilyLabels(
        heading="Count",
        response="counts",
        loss="Poisson deviance",
        prediction="the expected count of {response}",
        coefficient_scale="on the log scale of the mean count",
        ratio="rate_ratio",
        null_model_description="predicts the mean of the training rows, per unit of any exposure.",
    )
    latent_noise_variance = np.log(2)  # That of a log-normal with a count's variance, at a mean of 1.

    @property
    def likelihood(self) -> PoissonLikelihood:
        return PoissonLikelihood()

    def check_support(self, y: np.ndarray, describe_row: Callable[[int], str]) -> None:
        if (y < 0).any():
            raise InputError(f"Counts must not be negative, but {describe_row(int(np.argmax(y < 0)))}.")

    def draw_response(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if eta.max() > _MAX_SIMULATED_LOG_MEAN:
            raise InputError(f"A mean count of exp({eta.max():.0f}) is too large to draw. Reduce snr or the slopes.")
        return rng.poisson(np.exp(eta))

    def describe_degenerate_response(self, y: np.ndarray) -> str | None:
        return None if y.any() else "only counts of zero"

    def find_informative_rows(self, y: np.ndarray) -> tuple[str, np.ndarray]:
        return " with a count above zero", y > 0

    def predict_null_model(
        self, y: np.ndarray, classes: np.ndarray, offset: np.ndarray, new_offset: np.ndarray
    ) -> np.ndarray:
        if not y.any():  # The intercept is −∞.
            return np.zeros(len(new_offset))
        return super().predict_null_model(y, classes, offset, new_offset)

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        pearson_dispersion = np.mean((y - predictions) ** 2 / np.maximum(predictions, MIN_PREDICTION))
        return super().compute_metrics(y, predictions, classes, y_train) | {"dispersion": pearson_dispersion}

    def compute_loss_resolution(self, y: np.ndarray) -> float:
        return 1e-10 * float(y.mean())
