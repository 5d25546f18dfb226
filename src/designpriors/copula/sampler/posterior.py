"""The stored draws of a fit, and the summaries that follow from them in the units of X and y."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
lazy from scipy import linalg

from designpriors._utils.pickling import RenamedAttributesMixin
from designpriors._utils.validation import get_central_levels
from designpriors.copula.sampler.draws import Draws
from designpriors.copula.sampler.hyperparameters import LOG_NOISE_VARIANCE
from designpriors.prediction.mixture import MixturePredictor
from designpriors.prediction.principal_axes import PrincipalAxes
from designpriors.prediction.structured_terms import StructuredTerms
lazy from designpriors.copula.sampler.base import Sampler

_MIN_SUMMARY_DRAWS = 1000
_MAX_SUMMARY_DRAWS = 8192
_MAX_SUMMARY_CELLS = 2e7
_MAX_BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class Posterior(RenamedAttributesMixin):
    """The result of sampling.

    Attributes
    ----------
    axes : PrincipalAxes
        The coordinate system of `draws`.
    response_center, response_scale : float
        The linear predictor is `response_center + response_scale * η`, for η on the sampler's scale.
    draws : Draws
        An evenly spaced subset of the draws, with the sparse coefficients as a CSR array.
    slopes : ndarray of shape (n_features,)
        The posterior means, from all draws.
    intercept : float
        The posterior mean, from all draws.
    inclusion : ndarray of shape (n_features,)
        P(b_j ≠ 0), from all draws. It is 1 for an unpenalised feature and 0 for a constant one.
    seed : int
        The default seed for draws of the dense part.
    terms : StructuredTerms
        Any nonlinear effects and group effects, for the same draws.
    """

    _RENAMED_ATTRIBUTES: ClassVar[Mapping[str, str]] = {
        "basis": "axes",
        "centre": "response_center",
        "unit": "response_scale",
        "kept": "draws",
    }

    axes: PrincipalAxes
    response_center: float
    response_scale: float
    draws: Draws
    slopes: np.ndarray
    intercept: float
    inclusion: np.ndarray
    seed: int
    terms: StructuredTerms = StructuredTerms()  # noqa: RUF009 (immutable, and the value in older pickles)

    @classmethod
    def from_draws(cls, sampler: Sampler, draws: Draws, seed: int) -> Posterior:
        """Compute the posterior means from all `draws`, and keep a subset of them."""
        inputs = sampler.inputs
        axes = inputs.axes
        draw_count = len(draws.hyperparameters)
        slopes, intercepts = axes.convert_to_original_units(
            draws.sparse_coefficients.mean(axis=0, dtype=float)[None], draws.signal_mean.mean(axis=0, dtype=float)[None]
        )
        inclusion = np.zeros(axes.feature_count)
        inclusion[axes.penalized_columns] = np.count_nonzero(draws.sparse_coefficients, axis=0) / draw_count
        inclusion[axes.unpenalized_columns] = 1
        stored_indices = (
            np.linspace(0, draw_count - 1, min(draw_count, sampler.retained_draw_count)).round().astype(int)
        )
        stored_draws = draws.select(stored_indices)
        sparse_coefficients = sparse.csr_array(stored_draws.sparse_coefficients)
        return cls(
            axes=axes,
            response_center=inputs.response_center,
            response_scale=inputs.response_scale,
            draws=stored_draws._replace(sparse_coefficients=sparse_coefficients, term_coefficients=None),
            slopes=inputs.response_scale * slopes[0],
            intercept=inputs.response_center + inputs.response_scale * float(intercepts[0]),
            inclusion=inclusion,
            seed=seed,
            terms=sampler.extract_terms(stored_draws, draws.term_coefficients.mean(axis=0, dtype=float)),
        )

    def make_predictor(self, link: str, coefficients: np.ndarray | None = None) -> MixturePredictor:
        """Return the predictor under `link`. `coefficients` (1, n_columns) defaults to the intercept and the slopes."""
        if coefficients is None:
            coefficients = np.append(self.intercept, self.slopes)[None]
        return MixturePredictor(
            link=link,
            coefficients=coefficients,
            axes=self.axes,
            components=self.draws.get_components(),
            log_noise_variances=self.draws.hyperparameters[:, LOG_NOISE_VARIANCE],
            response_center=self.response_center,
            response_scale=self.response_scale,
            terms=self.terms,
        )

    def draw_coefficients(self, draw_count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw the slopes (draw_count, n_features) and the intercepts (draw_count,), with the dense part included."""
        return self.complete_draws(np.resize(rng.permutation(len(self.draws.hyperparameters)), draw_count), rng)

    def complete_draws(self, draw_indices: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes and the intercepts of the stored draws at `draw_indices`, with a draw of the dense part."""
        axes = self.axes
        draw_count = len(draw_indices)
        slopes = np.empty((draw_count, axes.feature_count))
        intercepts = np.empty(draw_count)
        has_off_axis_directions = np.count_nonzero(axes.eigenvalues) < len(axes.penalized_columns)
        block_size = max(_MAX_BLOCK_CELLS // axes.feature_count, 1)
        for start in range(0, draw_count, block_size):
            block = slice(start, start + block_size)
            draws = self.draws.select(draw_indices[block])
            signal = draws.signal_mean + np.sqrt(draws.signal_variance) * rng.standard_normal(draws.signal_mean.shape)
            coefficients = sparse.csr_array(draws.sparse_coefficients, dtype=float).toarray()
            if has_off_axis_directions:
                # Off the axes the dense part keeps its prior. Add isotropic noise, and subtract its part on the axes.
                prior_draws = np.sqrt(draws.off_axis_variance)[:, None] * rng.standard_normal(coefficients.shape)
                coefficients = coefficients + prior_draws
                signal = signal - prior_draws @ axes.loadings
            slopes[block], intercepts[block] = axes.convert_to_original_units(coefficients, signal)
        slopes *= self.response_scale
        return slopes, self.response_center + self.response_scale * intercepts

    def summarize_coefficients(
        self, level: float, feature_sds: np.ndarray, combinations: sparse.csr_array | None = None
    ) -> dict[str, np.ndarray]:
        """Summarise each slope, or each of some linear combinations of the coefficients.

        Parameters
        ----------
        level : float
            The probability of the central intervals.
        feature_sds : ndarray of shape (n_features,)
            The SDs of the training features.
        combinations : csr_array of shape (n_combinations, 1 + n_features), optional
            Weights on the intercept and the slopes.

        Returns
        -------
        dict of str to ndarray
            `sd`, `low`, `high` and `p_positive`. They are NaN where the data do not identify the value, as for a
            constant or aliased feature.
        """
        feature_count = self.axes.feature_count
        if combinations is None:
            combinations = sparse.eye_array(feature_count, feature_count + 1, k=1, format="csr")
        quantile_levels = get_central_levels(level)
        draw_count = int(np.clip(_MAX_SUMMARY_CELLS / feature_count, _MIN_SUMMARY_DRAWS, _MAX_SUMMARY_DRAWS))
        slopes, intercepts = self.draw_coefficients(draw_count, np.random.default_rng(self.seed))
        values = combinations @ np.vstack([intercepts, slopes.T])
        is_unidentified = ~values.any(axis=1) | self._find_aliased(combinations, feature_sds)
        sds = values.std(axis=1)
        positive_probabilities = (values > 0).mean(axis=1)
        low, high = np.quantile(values, quantile_levels, axis=1, overwrite_input=True)
        columns = {"sd": sds, "low": low, "high": high, "p_positive": positive_probabilities}
        return {name: np.where(is_unidentified, np.nan, column) for name, column in columns.items()}

    def _find_aliased(self, combinations: sparse.csr_array, feature_sds: np.ndarray) -> np.ndarray:
        """Mark the combinations that change along a linear dependence among the unpenalised features."""
        columns = self.axes.unpenalized_columns
        if not len(columns):
            return np.zeros(combinations.shape[0], bool)
        null_space = linalg.null_space((self.axes.unpenalized_transform[1:] * feature_sds[columns, None]).T, 1e-8)
        # Express them as weights on the standardised slopes, with the intercept taken at the features' means.
        weights = combinations[:, columns + 1].toarray() - combinations[:, [0]].toarray() * self.axes.means[columns]
        weights /= feature_sds[columns]
        return np.linalg.norm(weights @ null_space, axis=1) > 1e-6 * np.linalg.norm(weights, axis=1)

    def compute_inclusion(self, combinations: sparse.csr_array) -> np.ndarray:
        """Return, for each row of `combinations` (n_combinations, n_features), P(any of its features has b_j ≠ 0)."""
        membership = (combinations != 0).astype(float)
        # A feature's own probability comes from all draws and not only the stored ones, so it is a lower bound.
        inclusion = membership.multiply(self.inclusion).max(axis=1).toarray().ravel()
        multi_feature_rows = np.flatnonzero(membership.sum(axis=1) > 1)
        if multi_feature_rows.size:
            is_nonzero = (self.draws.sparse_coefficients != 0).T.astype(float)
            nonzero_counts = membership[multi_feature_rows][:, self.axes.penalized_columns] @ is_nonzero
            inclusion[multi_feature_rows] = np.maximum(inclusion[multi_feature_rows], (nonzero_counts > 0).mean(axis=1))
        return inclusion
