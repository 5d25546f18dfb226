"""The result of a simulation study's generator."""

from typing import NamedTuple

import numpy as np


class SimulatedData(NamedTuple):
    """A simulated data set, with what is known of the model that generated it.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        The response: numbers, class labels, or a structured array of (event, time).
    coef : ndarray of shape (n_features,) or (n_classes, n_features), optional
        The true slopes. The metrics of estimation, selection and coverage need them.
    mean : ndarray of shape (n_samples,) or (n_samples, n_classes), optional
        Each row's true mean, probability of the second class, probabilities of several classes, or log relative hazard.
        The metric `model_error` needs it.
    groups : ndarray of shape (n_samples,), optional
        Each row's group. A group's training rows share a tuning fold.

    Examples
    --------
    >>> X = np.eye(3)
    >>> coef = np.array([2.0, 0.0, 0.0])
    >>> SimulatedData(X, X @ coef + [0.1, -0.2, 0.3], coef=coef, mean=X @ coef).mean
    array([2., 0., 0.])
    """

    X: np.ndarray
    y: np.ndarray
    coef: np.ndarray | None = None
    mean: np.ndarray | None = None
    groups: np.ndarray | None = None
