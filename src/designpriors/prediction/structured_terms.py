"""Posterior draws of the terms that are added to the linear ones: nonlinear effects and group effects.

All values are on the sampler's scale. Each term gives the mean and the variance, by row and draw, that it adds to the
linear predictor.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from designpriors.prediction.smooth_basis import SmoothBasis
lazy from designpriors.formulas.groups import NEW_GROUP


@dataclass(frozen=True)
class SmoothDraws:
    """The additive effects and the Gaussian process.

    Attributes
    ----------
    basis : SmoothBasis
        The basis functions.
    additive_coefficients, kernel_coefficients : ndarray of shape (n_draws, n_functions)
        The coefficients of each basis.
    kernel_variances : ndarray of shape (n_draws,)
        The prior variance of the process.
    mean_coefficients : ndarray of shape (n_additive + n_kernel,)
        The posterior means, from all draws and not only the stored ones.
    """

    basis: SmoothBasis
    additive_coefficients: np.ndarray
    kernel_coefficients: np.ndarray
    kernel_variances: np.ndarray
    mean_coefficients: np.ndarray

    def compute_mean(self, X: np.ndarray) -> np.ndarray:
        """Return the posterior mean for the rows of X, of shape (n_rows,)."""
        return np.hstack(self.basis.transform(X)) @ self.mean_coefficients

    def compute_moments(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the variances for the rows of X, each of shape (n_rows, n_draws)."""
        additive_features, kernel_features = self.basis.transform(X)
        means = additive_features @ self.additive_coefficients.T + kernel_features @ self.kernel_coefficients.T
        return means, np.outer(self.basis.kernel.compute_residual_variances(kernel_features), self.kernel_variances)

    def to_record(self) -> dict[str, Any]:
        """Return the arrays under the keys of the saved-model format."""
        return vars(self) | {"basis": self.basis.to_record()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Invert `to_record`."""
        return cls(**{**record, "basis": SmoothBasis.from_record(record["basis"])})


@dataclass(frozen=True)
class GroupDraws:
    """The effects of the levels of one grouping column.

    Attributes
    ----------
    effects : ndarray of shape (n_draws, n_levels)
        The effect of each level.
    variances : ndarray of shape (n_draws,)
        The variance of the population of effects.
    mean_effects : ndarray of shape (n_levels,)
        The posterior means, from all draws and not only the stored ones.
    """

    effects: np.ndarray
    variances: np.ndarray
    mean_effects: np.ndarray

    def compute_mean(self, codes: np.ndarray) -> np.ndarray:
        """Return the posterior mean effect of each of the levels `codes` (n_rows,). That of a new group is 0."""
        return np.where(codes == NEW_GROUP, 0.0, self.mean_effects[codes])

    def compute_moments(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the variances (n_rows, n_draws). A new group has the population's distribution."""
        is_new = codes == NEW_GROUP
        return np.where(is_new[:, None], 0.0, self.effects[:, codes].T), np.outer(is_new, self.variances)

    def select_levels(self, codes: np.ndarray) -> GroupDraws:
        """Return the draws with only the levels `codes`, in that order. NEW_GROUP gives an effect of 0."""
        effects = np.ascontiguousarray(self.compute_moments(codes)[0].T, self.effects.dtype)
        return GroupDraws(effects, self.variances, self.compute_mean(codes))


@dataclass(frozen=True)
class StructuredTerms:
    """The nonlinear effects, if the model has them, and the effects of each grouping column.

    `group_codes` has the shape (n_rows, n_group_terms). A term for which it has no column treats every row as a new
    group, as does every term if it is None.
    """

    smooth: SmoothDraws | None = None
    groups: tuple[GroupDraws, ...] = ()

    def compute_mean(self, X: np.ndarray, group_codes: np.ndarray | None) -> np.ndarray:
        """Return the posterior mean of the sum of the terms, of shape (n_rows,)."""
        mean = np.zeros(len(X))
        for term, term_input in self._pair_with_inputs(X, group_codes):
            mean += term.compute_mean(term_input)
        return mean

    def add_moments(
        self, X: np.ndarray, group_codes: np.ndarray | None, means: np.ndarray, variances: np.ndarray
    ) -> None:
        """Add the terms' moments to `means` and `variances` (n_rows, n_draws), in place."""
        for term, term_input in self._pair_with_inputs(X, group_codes):
            term_means, term_variances = term.compute_moments(term_input)
            means += term_means
            variances += term_variances

    def to_record(self) -> dict[str, Any]:
        """Return the arrays under the keys of the saved-model format."""
        return {
            "smooth": None if self.smooth is None else self.smooth.to_record(),
            "groups": [dict(vars(group)) for group in self.groups],
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Invert `to_record`."""
        smooth = None if record["smooth"] is None else SmoothDraws.from_record(record["smooth"])
        return cls(smooth, tuple(GroupDraws(**group) for group in record["groups"]))

    def _pair_with_inputs(
        self, X: np.ndarray, group_codes: np.ndarray | None
    ) -> list[tuple[SmoothDraws | GroupDraws, np.ndarray]]:
        pairs: list[tuple[SmoothDraws | GroupDraws, np.ndarray]] = [] if self.smooth is None else [(self.smooth, X)]
        for index, group in enumerate(self.groups):
            if group_codes is not None and index < group_codes.shape[1]:
                pairs.append((group, group_codes[:, index]))
            else:
                pairs.append((group, np.full(len(X), NEW_GROUP)))
        return pairs
