"""The study's tree ensembles: scikit-learn's random forest and its histogram gradient boosting.

Config files refer to the public classes by name.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.model_selection import KFold, StratifiedKFold

from designpriors._utils.folds import Folds

# From an additive model to scikit-learn's default tree. Small leaves are for small data.
_TREE_SETTINGS = (
    {"max_leaf_nodes": 2, "min_samples_leaf": 5},
    {"max_leaf_nodes": 4, "min_samples_leaf": 20},
    {"max_leaf_nodes": 8, "min_samples_leaf": 5},
    {"max_leaf_nodes": 31, "min_samples_leaf": 20},
)
_COMMON_SETTINGS = {"learning_rate": 0.1, "max_features": 0.3, "max_iter": 500, "n_iter_no_change": 15}
_FOLD_COUNT = 3
_ROWS_PER_BIN = 8
_BIN_COUNT_RANGE = (32, 255)


class ForestClassifier(RandomForestClassifier):
    """scikit-learn's forest with one more tree, which predicts the class frequencies, so that no probability is 0."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on X (n_rows, n_features) and the labels y (n_rows,)."""
        self.class_frequencies_ = np.unique(y, return_counts=True)[1] / len(y)
        return super().fit(X, y)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the probabilities of `classes_`, of shape (n_rows, n_classes)."""
        return _add_constant_tree(super().predict_proba(X), self.n_estimators, self.class_frequencies_)


class ForestCountRegressor(RandomForestRegressor):
    """scikit-learn's forest with one more tree, which predicts the mean count, so that no prediction is 0."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit on X (n_rows, n_features) and the counts y (n_rows,)."""
        self.mean_count_ = np.mean(y)
        return super().fit(X, y)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the means, of shape (n_rows,)."""
        return _add_constant_tree(super().predict(X), self.n_estimators, self.mean_count_)


def _add_constant_tree(predictions: np.ndarray, tree_count: int, constant: np.ndarray | float) -> np.ndarray:
    """Return the mean of `tree_count` trees, whose mean is `predictions`, and of one that predicts `constant`."""
    return (tree_count * predictions + constant) / (tree_count + 1)


class _BoostingCV(BaseEstimator):
    """Histogram gradient boosting, with its tree size and its number of iterations chosen by 3-fold cross-validation.

    Parameters
    ----------
    random_state : int, optional
        The seed of the folds and of the feature subsampling.

    Attributes
    ----------
    booster_ : estimator
        scikit-learn's estimator, fitted to all rows with the chosen settings.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _tune_and_fit(self, booster: Any, X: np.ndarray, y: np.ndarray) -> None:
        splitter = StratifiedKFold if is_classifier(self) else KFold
        folds = list(splitter(_FOLD_COUNT, shuffle=True, random_state=self.random_state).split(X, y))
        # A node's cost on wide data is that of its histograms, whose default size far exceeds a small set's rows.
        bin_count = int(np.clip(len(y) // _ROWS_PER_BIN, *_BIN_COUNT_RANGE))
        booster.set_params(**_COMMON_SETTINGS, max_bins=bin_count, random_state=self.random_state)
        candidates = [clone(booster).set_params(**settings) for settings in _TREE_SETTINGS]
        loss_curves = [_compute_loss_curve(candidate, X, y, folds) for candidate in candidates]
        best_index = np.argmin([curve.min() for curve in loss_curves])
        iteration_count = int(loss_curves[best_index].argmin()) + 1
        self.booster_ = candidates[best_index].set_params(max_iter=iteration_count, early_stopping=False).fit(X, y)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the means or the most probable classes, of shape (n_rows,)."""
        return self.booster_.predict(X)


class BoostingRegressor(RegressorMixin, _BoostingCV):
    """Tuned boosting for a numeric response."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Tune and fit on X (n_rows, n_features) and y (n_rows,)."""
        # The tolerance of early stopping is absolute, so any other value than 0 would depend on the units of y.
        self._tune_and_fit(HistGradientBoostingRegressor(tol=0), X, y)
        return self


class BoostingCountRegressor(RegressorMixin, _BoostingCV):
    """Tuned boosting for counts, under the Poisson loss."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Tune and fit on X (n_rows, n_features) and the counts y (n_rows,)."""
        self._tune_and_fit(HistGradientBoostingRegressor(loss="poisson"), X, y)
        return self


class BoostingClassifier(ClassifierMixin, _BoostingCV):
    """Tuned boosting for two or more classes."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Tune and fit on X (n_rows, n_features) and the labels y (n_rows,)."""
        # The L2 penalty bounds the Newton step of a leaf whose probabilities are near 0 or 1.
        self._tune_and_fit(HistGradientBoostingClassifier(l2_regularization=1), X, y)
        self.classes_ = self.booster_.classes_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the probabilities of `classes_`, of shape (n_rows, n_classes)."""
        return self.booster_.predict_proba(X)


def _compute_loss_curve(booster: Any, X: np.ndarray, y: np.ndarray, folds: Folds) -> np.ndarray:
    """Return the mean held-out loss after 1, 2, ... iterations. A fold that stops early keeps its last loss."""
    curves = []
    for training_rows, held_out_rows in folds:
        fold_booster = clone(booster).set_params(early_stopping=True)
        fold_booster.fit(X[training_rows], y[training_rows], X_val=X[held_out_rows], y_val=y[held_out_rows])
        curves.append(-fold_booster.validation_score_[1:])
    length = max(map(len, curves))
    return np.mean([np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0)
