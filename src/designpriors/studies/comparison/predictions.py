"""Get from any estimator the predictions that a family scores, and validate them."""

from typing import Any

import numpy as np

from designpriors._utils.unwrapping import unwrap_estimator
from designpriors.families import get_family
from designpriors.studies.comparison.fit_records import NotApplicable
from designpriors.studies.comparison.row_arguments import accepts_groups

INTERVAL_LEVEL = 0.9
"""The nominal coverage of the prediction intervals that a comparison scores."""

_NEGATIVE_PROBABILITY_TOLERANCE = 1e-6
_PROBABILITY_SUM_TOLERANCE = 1e-4


def predict_checked(model: Any, X: Any, family: str, classes: np.ndarray, **row_arguments: np.ndarray) -> np.ndarray:
    """Predict rows with a fitted estimator, and validate the predictions.

    Parameters
    ----------
    model : estimator
        The fitted estimator.
    X : array-like of shape (n_rows, n_features)
        The rows to predict.
    family : str
        The name of the response's family.
    classes : ndarray of shape (n_classes,)
        The sorted class labels of the whole data set. Only a classification family reads them.
    **row_arguments : ndarray of shape (n_rows,)
        The result of `select_row_arguments`.

    Returns
    -------
    ndarray of shape (n_rows,) or (n_rows, n_classes)
        Means, log relative hazards, or class probabilities.

    Raises
    ------
    ValueError
        If the predictions have the wrong shape, are not finite, or are not valid probabilities.
    NotApplicable
        If the family's loss is undefined at the predictions.
    """
    response_family = get_family(family)
    if response_family.is_classification:
        # A class that is absent from the training rows gets the probability 0.
        fitted_classes = np.asarray(getattr(model, "classes_", classes))
        probabilities = np.asarray(model.predict_proba(X, **row_arguments), dtype=float)
        predictions = probabilities @ (fitted_classes[:, None] == classes)
    else:
        predictions = np.asarray(model.predict(X, **row_arguments), dtype=float).reshape(-1)

    if len(predictions) != X.shape[0]:
        raise ValueError(f"The estimator returned {len(predictions)} predictions for {X.shape[0]} rows.")
    if not np.isfinite(predictions).all():
        raise ValueError("The estimator returned predictions that are not finite.")
    if response_family.is_classification:
        _check_probabilities(predictions)
    reason = response_family.describe_invalid_predictions(predictions)
    if reason is not None:
        raise NotApplicable(reason)
    return predictions


def _check_probabilities(probabilities: np.ndarray) -> None:
    has_negative_entry = probabilities.min() < -_NEGATIVE_PROBABILITY_TOLERANCE
    if has_negative_entry or not np.allclose(probabilities.sum(axis=1), 1, atol=_PROBABILITY_SUM_TOLERANCE):
        raise ValueError("predict_proba returned probabilities that are negative or do not sum to 1.")


def predict_intervals(model: Any, X: Any, level: float, groups: np.ndarray | None = None) -> np.ndarray | None:
    """Return prediction intervals of shape (n_rows, 2), or None if the estimator has no `predict_interval`."""
    transformers, estimator = unwrap_estimator(model)
    if not hasattr(estimator, "predict_interval"):
        return None
    for transformer in transformers:
        X = transformer.transform(X)
    arguments = {"groups": groups} if groups is not None and accepts_groups(estimator.predict_interval) else {}
    return np.asarray(estimator.predict_interval(X, level=level, **arguments), dtype=float)
