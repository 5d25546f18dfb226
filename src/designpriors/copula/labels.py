"""The labels of coefficients in tables and plots."""

from collections.abc import Sequence

import numpy as np


def make_default_feature_names(feature_count: int) -> list[str]:
    """Return "x0", "x1" and so on, as scikit-learn names the columns of an array."""
    return [f"x{j}" for j in range(feature_count)]


def make_coefficient_labels(feature_names: Sequence[str], classes: np.ndarray | None) -> list[str]:
    """Return a label for each entry of a flattened (n_classes, n_features) matrix of slopes.

    `classes` is None if there is only one linear predictor, and the labels are then the features' names.
    """
    if classes is None:
        return list(feature_names)
    return [f"{name} ({class_label})" for class_label in classes.tolist() for name in feature_names]
