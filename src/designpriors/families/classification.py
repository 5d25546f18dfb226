"""The behaviour that the families of class labels share."""

from collections.abc import Sequence

import numpy as np

from designpriors._utils.folds import Folds, make_stratified_folds
from designpriors.families.base import Family, Metrics
from designpriors.families.links import MIN_PREDICTION


class ClassificationFamily(Family):
    """A family whose predictions are class probabilities, scored by the log loss."""

    def get_strata(self, y: np.ndarray) -> np.ndarray:
        return y.argmax(axis=1) if y.ndim == 2 else np.unique(y, return_inverse=True)[1]

    def make_folds(
        self,
        strata: np.ndarray,
        fold_count: int,
        group_indices: np.ndarray | None = None,
        sort_keys: Sequence[np.ndarray] = (),
    ) -> Folds:
        return make_stratified_folds(strata, fold_count, group_indices)

    def predict_null_model(
        self, y: np.ndarray, classes: np.ndarray, offset: np.ndarray, new_offset: np.ndarray
    ) -> np.ndarray:
        class_fractions = (y[:, None] == classes).mean(axis=0)
        return np.tile(class_fractions, (len(new_offset), 1))

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return -np.log(np.clip(predictions[y[:, None] == classes], MIN_PREDICTION, 1))

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        error_count = int(np.count_nonzero(classes[predictions.argmax(axis=1)] != y))
        metrics = super().compute_metrics(y, predictions, classes, y_train)
        return metrics | {"errors": error_count, "error_rate": error_count / len(y)}


def compute_brier_scores(y: np.ndarray, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the mean squared error of each class's column of `probabilities` (n_rows, n_classes)."""
    return ((probabilities - (y[:, None] == classes)) ** 2).mean(axis=0)
