"""Predictions of a binomial model, averaged over weighted draws of its coefficients."""

from typing import Self

import numpy as np

from designpriors._utils.validation import get_central_levels
from designpriors._utils.weighted_statistics import compute_lower_tail_quantile, normalize_log_weights
from designpriors.families.links import get_link
from designpriors.prediction.base import Predictor, PredictorRecord

# A block of linear predictors of this shape stays in the CPU cache.
_BLOCK_ROWS = 16
_BLOCK_DRAWS = 1024


class DrawsPredictor(Predictor):
    """The posterior mean of the probability of success, and its equal-tailed interval.

    Parameters
    ----------
    link : str
        The name of a binomial link.
    draws : ndarray of shape (n_draws, n_columns)
        Draws of the coefficients.
    log_weights : ndarray of shape (n_draws,)
        Their unnormalised log importance weights.
    """

    kind = "draws"

    def __init__(self, link: str, draws: np.ndarray, log_weights: np.ndarray) -> None:
        self.link = link
        self.draws = np.ascontiguousarray(draws)
        self.log_weights = np.ascontiguousarray(log_weights)
        self._weights = normalize_log_weights(self.log_weights)

    def predict(
        self, X: np.ndarray, offset: np.ndarray, level: float | None = None, group_codes: np.ndarray | None = None
    ) -> np.ndarray:
        means = self._compute_mean_probabilities(X, offset)[:, None]
        if level is None:
            return means
        tail_probability = get_central_levels(level)[0]
        draws_by_column = np.ascontiguousarray(self.draws.T)
        limits = np.empty((len(X), 2))
        for index, row in enumerate(X):
            eta = row @ draws_by_column
            limits[index, 0] = compute_lower_tail_quantile(eta, self._weights, tail_probability)
            limits[index, 1] = -compute_lower_tail_quantile(-eta, self._weights, tail_probability)
        return np.hstack([means, get_link(self.link).cdf(limits + offset[:, None])])

    def _compute_mean_probabilities(self, X: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """Return the weighted mean of F(xᵀβ + offset) over the draws, of shape (n_rows,)."""
        link = get_link(self.link)
        means = np.zeros(len(X))
        for first_draw in range(0, len(self.draws), _BLOCK_DRAWS):
            draws = slice(first_draw, first_draw + _BLOCK_DRAWS)
            for first_row in range(0, len(X), _BLOCK_ROWS):
                rows = slice(first_row, first_row + _BLOCK_ROWS)
                means[rows] += link.cdf(X[rows] @ self.draws[draws].T + offset[rows, None]) @ self._weights[draws]
        return means.clip(0.0, 1.0)

    def to_record(self) -> PredictorRecord:
        return {"kind": self.kind, "link": self.link, "draws": self.draws, "log_weights": self.log_weights}

    @classmethod
    def from_record(cls, record: PredictorRecord) -> Self:
        return cls(record["link"], record["draws"], record["log_weights"])
