"""The base class of the estimators whose response is one number per row."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from designpriors.copula.fitting.base import LinearModel
from designpriors.families import NumericFamily


class LinearRegressor(RegressorMixin, LinearModel):
    """A linear model of a `NumericFamily`, which supplies the inverse link and the score."""

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Predict the mean response.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        offset : array-like of shape (n_rows,), optional
            Added to the linear predictor. Without it, an expected count is for one unit of exposure.

        Returns
        -------
        ndarray of shape (n_rows,)
            The means.
        """
        return self.get_family().apply_inverse_link(self._compute_linear_predictor(X, offset))

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> float:
        """Compute the fraction of the deviance about the mean that the model explains: R², or D² for counts.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.
        offset : array-like of shape (n_rows,), optional
            Added to the linear predictor.

        Returns
        -------
        float
            The score, which is at most 1.

        Raises
        ------
        InputError
            If the model was fitted with an offset and `offset` is None.
        """
        self._check_score_offset(offset)
        return self._score_predictions(y, self.predict(X, offset), sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.get_family().has_positive_mean
        return tags

    def _score_predictions(self, y: ArrayLike, predictions: np.ndarray, sample_weight: ArrayLike | None) -> float:
        family = self.get_family()
        assert isinstance(family, NumericFamily)
        return family.compute_score(y, predictions, sample_weight)
