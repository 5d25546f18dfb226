"""What a fit produces, and the built-in metrics of one fit against the truth."""

from typing import NamedTuple

import numpy as np

from designpriors.datasets.simulated_data import SimulatedData
from designpriors.families import Family, Metrics, ResponseType


class FitResult(NamedTuple):
    """The results of one method on one data set. A user's metric receives this, and the test rows.

    Attributes
    ----------
    predictions : ndarray of shape (n_test_rows,) or (n_test_rows, n_classes)
        Means, log relative hazards, or the probabilities of `classes`.
    classes : ndarray of shape (n_classes,) or None
        The sorted class labels of the data set.
    coef : ndarray of shape (n_features,) or (n_classes, n_features), or None
        The slopes of a linear model, in the units of X.
    coef_interval : ndarray of shape (n_features, 2) or None
        Their intervals at the study's level, if the estimator has `coef_interval`.
    prediction_interval : ndarray of shape (n_test_rows, 2) or None
        The intervals of a numeric response at the study's level, if the estimator has `predict_interval`.
    attributes : dict of str to float
        The estimator's fitted attributes that are numbers, such as `rate_` or `n_iter_`.
    """

    predictions: np.ndarray
    classes: np.ndarray | None
    coef: np.ndarray | None
    coef_interval: np.ndarray | None
    prediction_interval: np.ndarray | None
    attributes: dict[str, float]


def compute_built_in_metrics(fit: FitResult, test: SimulatedData, family: Family) -> Metrics:
    """Return those metrics that the fit and the known truth allow, other than the time and the failure rate."""
    classes = np.empty(0) if fit.classes is None else fit.classes
    metrics = {"test_error": family.compute_losses(test.y, fit.predictions, classes).mean()}
    if test.mean is not None:
        metrics |= _compute_model_error(fit.predictions, test.mean, family)
    if test.coef is not None and fit.coef is not None:
        metrics |= _compute_coefficient_error(fit.coef, test.coef)
        metrics |= _compute_selection_rates(fit.coef, fit.coef_interval, test.coef)
        if fit.coef_interval is not None and test.coef.ndim == 1:
            metrics |= _compute_coverage(fit.coef_interval, test.coef)
    if fit.coef_interval is not None:
        metrics["interval_width"] = _average_or_nan(np.diff(fit.coef_interval[_has_interval(fit.coef_interval)]))
    if fit.prediction_interval is not None:
        metrics["prediction_coverage"] = _is_within(test.y, fit.prediction_interval).mean()
    return {name: float(value) for name, value in metrics.items()}


def _compute_model_error(predictions: np.ndarray, true_mean: np.ndarray, family: Family) -> Metrics:
    if family.response_type is ResponseType.BINARY and predictions.shape[1] == 2:
        predictions = predictions[:, 1]
    if predictions.shape != true_mean.shape:  # Some class does not occur in the data set.
        return {}
    errors = predictions - true_mean
    if not family.has_intercept:
        errors -= errors.mean()
    return {"model_error": np.vdot(errors, errors) / len(errors)}


def _compute_coefficient_error(coef: np.ndarray, true_coef: np.ndarray) -> Metrics:
    if coef.shape != true_coef.shape:
        return {}
    errors = coef - true_coef
    if errors.ndim == 2:  # Only the differences between classes are identified.
        errors -= errors.mean(axis=0)
    return {"coefficient_error": np.vdot(errors, errors)}


def _compute_selection_rates(coef: np.ndarray, intervals: np.ndarray | None, true_coef: np.ndarray) -> Metrics:
    """A feature is selected if its interval excludes 0 or, for a method without intervals, if its slope is not 0."""
    is_selected = (
        np.atleast_2d(coef).any(axis=0) if intervals is None else (intervals[:, 0] > 0) | (intervals[:, 1] < 0)
    )
    is_informative = true_coef != 0 if true_coef.ndim == 1 else np.ptp(true_coef, axis=0) > 0
    return {
        "true_positive_rate": _average_or_nan(is_selected[is_informative]),
        "false_discovery_rate": float(np.mean(~is_informative[is_selected])) if is_selected.any() else 0.0,
    }


def _compute_coverage(intervals: np.ndarray, true_coef: np.ndarray) -> Metrics:
    is_covered = _is_within(true_coef, intervals)
    has_interval = _has_interval(intervals)
    return {
        "coverage": _average_or_nan(is_covered[has_interval]),
        "coverage_nonzero": _average_or_nan(is_covered[has_interval & (true_coef != 0)]),
    }


def _has_interval(intervals: np.ndarray) -> np.ndarray:
    """Return the mask of the rows of `intervals` (n, 2) without NaN, which a constant feature has."""
    return ~np.isnan(intervals).any(axis=1)


def _is_within(values: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    return (intervals[:, 0] <= values) & (values <= intervals[:, 1])


def _average_or_nan(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else np.nan
