"""Predictions from the copula posterior, under which a row's linear predictor is a mixture of normals.

The coefficients are the sum of a sparse part, which is sampled, and a dense part, which is integrated out. Given one
draw the dense part is normal, so each draw contributes one component to the mixture.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special

from designpriors._utils.validation import get_central_levels
from designpriors.prediction.base import Predictor, PredictorRecord
from designpriors.prediction.normal_mixture import compute_logistic_normal_mean, compute_mixture_quantile
from designpriors.prediction.principal_axes import PrincipalAxes
from designpriors.prediction.structured_terms import StructuredTerms

# Rows are predicted in blocks whose temporary arrays stay in the CPU cache.
_MAX_BLOCK_CELLS = 2**16
_MAX_MEAN_BLOCK_ROWS = 1024
# Above one non-zero in this many cells, a dense product is faster than a sparse one.
_DENSE_PRODUCT_RATIO = 20


class MixtureComponents(NamedTuple):
    """One normal distribution of the coefficients per draw, on the sampler's scale."""

    sparse_coefficients: Any
    """The sparse part: an array or a CSR array of shape (n_draws, n_penalized)."""
    signal_mean: np.ndarray
    """The dense part's mean along each axis, of shape (n_draws, n_axes)."""
    signal_variance: np.ndarray
    """The dense part's variance along each axis, of shape (n_draws, n_axes)."""
    off_axis_variance: np.ndarray
    """The dense part's prior variance in directions orthogonal to the axes, of shape (n_draws,)."""

    def compute_moments(
        self, eigenvalues: np.ndarray, Z: np.ndarray, axis_scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and variances of the linear predictor, each of shape (n_rows, n_draws).

        `Z` and `axis_scores` are the results of `PrincipalAxes.transform_rows`.
        """
        off_axis_norms = np.maximum(np.einsum("ij,ij->i", Z, Z) - axis_scores**2 @ eigenvalues, 0)
        variances = axis_scores**2 @ self.signal_variance.T + np.outer(off_axis_norms, self.off_axis_variance)
        return Z @ self.sparse_coefficients.T + axis_scores @ self.signal_mean.T, variances


class MixturePredictor(Predictor):
    """The posterior predictive distribution of a numeric response, or the posterior of a probability.

    Parameters
    ----------
    link : {"identity", "logit"}
        The name of the link function.
    coefficients : ndarray of shape (1, n_columns)
        The posterior means of the coefficients of the design's columns.
    axes : PrincipalAxes
        The coordinate system of `components`.
    components : MixtureComponents
        The draws, with the sparse part as a CSR array.
    log_noise_variances : ndarray of shape (n_draws,)
        log σ² on the sampler's scale.
    response_center, response_scale : float
        The linear predictor is `response_center + response_scale * η`, for η on the sampler's scale.
    terms : StructuredTerms
        Any nonlinear effects and group effects, which are added to η. Each method's `group_codes` is theirs.
    """

    kind = "mixture"

    def __init__(
        self,
        link: str,
        coefficients: np.ndarray,
        axes: PrincipalAxes,
        components: MixtureComponents,
        log_noise_variances: np.ndarray,
        response_center: float,
        response_scale: float,
        terms: StructuredTerms,
    ) -> None:
        self.link = link
        self.coefficients = np.ascontiguousarray(coefficients)
        self.axes = axes.make_contiguous()
        self.components = MixtureComponents(components.sparse_coefficients, *map(np.ascontiguousarray, components[1:]))
        self.log_noise_variances = np.ascontiguousarray(log_noise_variances)
        self.response_center = float(response_center)
        self.response_scale = float(response_scale)
        self.terms = terms

    @property
    def noise_variances(self) -> np.ndarray:
        """σ² of each draw, in the units of the response."""
        return self.response_scale**2 * np.exp(self.log_noise_variances)

    def predict(
        self, X: np.ndarray, offset: np.ndarray, level: float | None = None, group_codes: np.ndarray | None = None
    ) -> np.ndarray:
        if self.link == "identity":
            columns = [X @ self.coefficients.T + self.predict_term_means(X, group_codes)[:, None]]
            if level is not None:
                columns.append(self.predict_response_interval(X, level, group_codes))
            return np.hstack(columns) + offset[:, None]
        quantile_levels = () if level is None else get_central_levels(level)
        blocks = [np.empty((0, 1 + len(quantile_levels)))]
        for means, variances in self._iterate_moments(X, group_codes):
            probability = compute_logistic_normal_mean(means, variances).mean(axis=1).clip(0, 1)
            limits = [special.expit(compute_mixture_quantile(means, variances, tail)) for tail in quantile_levels]
            blocks.append(np.column_stack([probability, *limits]))
        return np.vstack(blocks)

    def predict_term_means(self, X: np.ndarray, group_codes: np.ndarray | None = None) -> np.ndarray:
        """Return the posterior mean (n_rows,) of what the nonlinear and group effects add to the linear predictor."""
        blocks = [self.terms.compute_mean(*block) for block in self._split_rows(X, group_codes, _MAX_MEAN_BLOCK_ROWS)]
        return self.response_scale * np.concatenate([np.empty(0), *blocks])

    def predict_response_interval(
        self, X: np.ndarray, level: float, group_codes: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the central interval of a new numeric response, of shape (n_rows, 2)."""
        quantile_levels = get_central_levels(level)
        blocks = [np.empty((0, 2))]
        for means, variances in self._iterate_moments(X, group_codes):
            total_variances = variances + self.noise_variances
            limits = [compute_mixture_quantile(means, total_variances, tail) for tail in quantile_levels]
            blocks.append(np.column_stack(limits))
        return np.vstack(blocks)

    def predict_response_sd(self, X: np.ndarray, group_codes: np.ndarray | None = None) -> np.ndarray:
        """Return the SD of a new numeric response, of shape (n_rows,)."""
        blocks = [
            means.var(axis=1) + (variances + self.noise_variances).mean(axis=1)
            for means, variances in self._iterate_moments(X, group_codes)
        ]
        return np.sqrt(np.concatenate(blocks))

    def predict_log_odds(self, X: np.ndarray, group_codes: np.ndarray | None = None) -> np.ndarray:
        """Return the logit of the posterior mean probability, of shape (n_rows,)."""
        blocks = []
        for means, variances in self._iterate_moments(X, group_codes):
            # Average the less likely class's probability, which does not round to 1.
            signs = np.where(means.mean(axis=1) > 0, -1, 1)
            probability = compute_logistic_normal_mean(signs[:, None] * means, variances).mean(axis=1)
            probability = probability.clip(1e-300, 1 - 1e-16)
            blocks.append(signs * (np.log(probability) - np.log1p(-probability)))
        return np.concatenate(blocks)

    def _split_rows(
        self, X: np.ndarray, group_codes: np.ndarray | None, block_size: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Yield blocks of the features, without X's intercept column, and of their group codes."""
        features = X[:, X.shape[1] - self.axes.feature_count :]
        for start in range(0, len(features), block_size):
            block = slice(start, start + block_size)
            yield features[block], None if group_codes is None else group_codes[block]

    def _iterate_moments(
        self, X: np.ndarray, group_codes: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the linear predictor's means and variances (block_rows, n_draws)."""
        components = self.components
        sparse_part = components.sparse_coefficients
        if sparse_part.nnz * _DENSE_PRODUCT_RATIO > np.prod(sparse_part.shape):
            components = components._replace(sparse_coefficients=sparse_part.astype(float).toarray())
        block_size = max(_MAX_BLOCK_CELLS // len(self.log_noise_variances), 1)
        for features, codes in self._split_rows(X, group_codes, block_size):
            means, variances = components.compute_moments(self.axes.eigenvalues, *self.axes.transform_rows(features))
            self.terms.add_moments(features, codes, means, variances)
            yield self.response_center + self.response_scale * means, self.response_scale**2 * variances

    def to_record(self) -> PredictorRecord:
        sparse_part = self.components.sparse_coefficients
        return {
            "kind": self.kind,
            "link": self.link,
            "coefficients": self.coefficients,
            "centre": self.response_center,
            "unit": self.response_scale,
            "axes": self.axes.to_record(),
            "terms": self.terms.to_record(),
            "draws": {
                "sparse_values": sparse_part.data,
                "sparse_columns": sparse_part.indices,
                "sparse_starts": sparse_part.indptr,
                "signal": self.components.signal_mean,
                "signal_variance": self.components.signal_variance,
                "off_axis_variance": self.components.off_axis_variance,
                "log_noise": self.log_noise_variances,
            },
        }

    @classmethod
    def from_record(cls, record: PredictorRecord) -> Self:
        axes = PrincipalAxes.from_record(record["axes"])
        draws = record["draws"]
        sparse_part = sparse.csr_array(
            (draws["sparse_values"], draws["sparse_columns"], draws["sparse_starts"]),
            shape=(len(draws["log_noise"]), len(axes.penalized_columns)),
        )
        sparse_part.check_format(full_check=True)  # SciPy's products do not check the indices.
        components = MixtureComponents(
            sparse_part, draws["signal"], draws["signal_variance"], draws["off_axis_variance"]
        )
        return cls(
            record["link"],
            record["coefficients"],
            axes,
            components,
            draws["log_noise"],
            record["centre"],
            record["unit"],
            StructuredTerms.from_record(record["terms"]) if "terms" in record else StructuredTerms(),
        )
