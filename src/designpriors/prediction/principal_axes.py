"""The coordinate system in which the copula posterior is sampled and stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from designpriors._utils.pickling import RenamedAttributesMixin

_FIELD_BY_RECORD_KEY = {
    "inside": "penalized_columns",
    "outside": "unpenalized_columns",
    "means": "means",
    "to_free": "unpenalized_transform",
    "explained": "unpenalized_projections",
    "scales": "scales",
    "loadings": "loadings",
    "eigenvalues": "eigenvalues",
}


@dataclass(frozen=True)
class PrincipalAxes(RenamedAttributesMixin):
    """An orthonormal basis of the column space of the training rows.

    The first axes are *unpenalised*: they span the intercept and the features outside the prior. The penalised features
    are residualised on those and scaled, which gives the matrix Z. The remaining axes are Z's principal components.

    Attributes
    ----------
    feature_count : int
        The number of columns of X.
    penalized_columns : ndarray of shape (n_penalized,)
        The indices of the non-constant features under the prior.
    unpenalized_columns : ndarray of shape (n_unpenalized,)
        The indices of the non-constant features outside the prior.
    means : ndarray of shape (feature_count,)
        The training means.
    unpenalized_transform : ndarray of shape (1 + n_unpenalized, n_unpenalized_axes)
        Maps 1 and the centred unpenalised features to coordinates on the unpenalised axes.
    unpenalized_projections : ndarray of shape (n_unpenalized_axes, n_penalized)
        The regression coefficients of the penalised features on the unpenalised axes.
    scales : ndarray of shape (n_penalized,)
        The divisors of the residualised features.
    loadings : ndarray of shape (n_penalized, n_axes)
        The eigenvectors of ZᵀZ/n times the square roots of their eigenvalues. Zero on the unpenalised axes.
    eigenvalues : ndarray of shape (n_axes,)
        The eigenvalues of ZᵀZ/n. Zero on the unpenalised axes.
    """

    _RENAMED_ATTRIBUTES: ClassVar[Mapping[str, str]] = _FIELD_BY_RECORD_KEY | {"size": "feature_count"}

    feature_count: int
    penalized_columns: np.ndarray
    unpenalized_columns: np.ndarray
    means: np.ndarray
    unpenalized_transform: np.ndarray
    unpenalized_projections: np.ndarray
    scales: np.ndarray
    loadings: np.ndarray
    eigenvalues: np.ndarray

    @property
    def directions(self) -> np.ndarray:
        """The coefficients on Z that give one unit of signal along each axis, of shape (n_penalized, n_axes)."""
        return self.loadings / np.where(self.eigenvalues > 0, self.eigenvalues, np.inf)

    def transform_rows(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z (n_rows, n_penalized) and the coordinates on the axes (n_rows, n_axes) of the rows of X."""
        centered = X[:, self.unpenalized_columns] - self.means[self.unpenalized_columns]
        unpenalized_scores = self.unpenalized_transform[0] + centered @ self.unpenalized_transform[1:]
        centered = X[:, self.penalized_columns] - self.means[self.penalized_columns]
        Z = (centered - unpenalized_scores @ self.unpenalized_projections) / self.scales
        axis_scores = Z @ self.directions
        axis_scores[:, : unpenalized_scores.shape[1]] = unpenalized_scores
        return Z, axis_scores

    def convert_to_original_units(self, coefficients: np.ndarray, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes on X (n_draws, feature_count) and the intercepts (n_draws,).

        The linear predictor is the sum of `coefficients` (n_draws, n_penalized) on Z and of `signal` (n_draws, n_axes)
        along the axes.
        """
        penalized_slopes = (coefficients + signal @ self.directions.T) / self.scales
        unpenalized_signal = signal[:, : len(self.unpenalized_projections)]
        unpenalized_signal = unpenalized_signal - penalized_slopes @ self.unpenalized_projections.T
        unpenalized_coefficients = unpenalized_signal @ self.unpenalized_transform.T
        slopes = np.zeros((len(coefficients), self.feature_count))
        slopes[:, self.penalized_columns] = penalized_slopes
        slopes[:, self.unpenalized_columns] = unpenalized_coefficients[:, 1:]
        return slopes, unpenalized_coefficients[:, 0] - slopes @ self.means

    def make_contiguous(self) -> Self:
        """Return a copy with C-contiguous arrays. A product's rounding depends on the memory layout of its operands."""
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in _FIELD_BY_RECORD_KEY.values()}
        return type(self)(self.feature_count, **arrays)

    def to_record(self) -> dict[str, np.ndarray]:
        """Return the arrays under the keys of the saved-model format."""
        return {key: getattr(self, name) for key, name in _FIELD_BY_RECORD_KEY.items()}

    @classmethod
    def from_record(cls, record: Mapping[str, np.ndarray]) -> Self:
        """Invert `to_record`."""
        return cls(len(record["means"]), **{name: record[key] for key, name in _FIELD_BY_RECORD_KEY.items()})
