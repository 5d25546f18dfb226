"""A numeric response with normal noise."""

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.metrics import r2_score

from designpriors.families.base import FamilyLabels, NumericFamily
lazy from designpriors.likelihoods.gaussian import GaussianLikelihood


class Gaussian(NumericFamily):
    """Squared error under the identity link."""

    name = "gaussian"
    link = "identity"
    labels = FamilyLabels(
        heading="Numeric",
        response="a numeric response",
        loss="MSE",
        coefficient_scale="in units of {response}",
    )
    dispersion_parameter = "noise_variance"
    explained_metric = "r2"

    @property
    def likelihood(self) -> GaussianLikelihood:
        return GaussianLikelihood()

    def derive_metrics(self, mean_losses: np.ndarray, null_loss: float) -> dict[str, np.ndarray]:
        return {"rmse": np.sqrt(mean_losses)} | super().derive_metrics(mean_losses, null_loss)

    def compute_loss_resolution(self, y: np.ndarray) -> float:
        return float(1e-9 * y.var() + (1e-14 * np.abs(y).max()) ** 2)

    def compute_score(self, y: ArrayLike, predictions: np.ndarray, sample_weight: ArrayLike | None) -> float:
        # scikit-learn's R² also defines the score of a constant or column-shaped y.
        return r2_score(y, predictions, sample_weight=sample_weight)
