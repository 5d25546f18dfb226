"""The base class of the estimators whose response is a class label."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from designpriors._utils.validation import encode_classes, encode_two_classes
from designpriors.copula.fitting.base import LinearModel
from designpriors.families import Family, ResponseType, get_family


class LinearClassifier(ClassifierMixin, LinearModel):
    """Logistic regression. Two classes share one linear predictor, and three or more have one each.

    `family_names` holds a binary family and, if the class accepts more than two classes, a multiclass family.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    """

    def get_family(self) -> Family:
        """Return the response family.

        Returns
        -------
        Family
            The multiclass family if more than two classes were fitted, and otherwise the binary one.
        """
        is_multiclass = len(getattr(self, "classes_", ())) > 2
        return self._get_family_by_type()[ResponseType.MULTICLASS if is_multiclass else ResponseType.BINARY]

    def decision_function(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Compute the linear predictors.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the result.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The log odds of `classes_[1]` or, with more than two classes, each class's linear predictor.
        """
        return self._compute_linear_predictor(X, offset)

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictors.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels.
        """
        return self._choose_labels(self.decision_function(X, offset))

    def predict_proba(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictors.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return np.exp(self.predict_log_proba(X, offset))

    def predict_log_proba(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Predict the logarithm of each class's probability, without underflow.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictors.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The log probabilities, in the order of `classes_`.
        """
        return compute_log_probabilities(self.decision_function(X, offset))

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> float:
        """Compute the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The labels.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictors.

        Returns
        -------
        float
            The weighted fraction of the rows that `predict` classifies correctly.

        Raises
        ------
        InputError
            If the model was fitted with an offset and `offset` is None.
        """
        self._check_score_offset(offset)
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._supports_multiclass()
        return tags

    def _get_family_by_type(self) -> dict[ResponseType, Family]:
        return {family.response_type: family for family in map(get_family, self.family_names)}

    def _supports_multiclass(self) -> bool:
        return ResponseType.MULTICLASS in self._get_family_by_type()

    def _validate_training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, ArrayLike]:
        """Also set `classes_`. The returned y holds each row's index in it."""
        X, labels = super()._validate_training_data(X, y)
        if self._supports_multiclass():
            self.classes_, class_indices = encode_classes(labels)
        else:
            self.classes_, class_indices = encode_two_classes(labels)
        return X, class_indices

    def _set_coefficients(self, slopes: np.ndarray, intercept: float | np.ndarray) -> None:
        self.coef_ = np.array(slopes, ndmin=2)
        self.intercept_ = np.array(intercept, ndmin=1)

    def _choose_labels(self, eta: np.ndarray) -> np.ndarray:
        """Return the most probable label of each row, from the result of `decision_function`."""
        class_indices = eta.argmax(axis=1) if eta.ndim == 2 else (eta > 0).astype(int)
        return self.classes_[class_indices]


def compute_log_probabilities(eta: np.ndarray) -> np.ndarray:
    """Return log probabilities (n_rows, n_classes) from log odds (n_rows,) or from each class's linear predictor."""
    if eta.ndim == 2:
        return log_softmax(eta, axis=1)
    return log_expit(np.outer(eta, [-1, 1]))
