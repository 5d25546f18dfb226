"""Build the structured model: give each variance component its role, and compress the rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from designpriors.copula.sampler.hyperparameters import LOG_DENSE_SNR, LOG_NOISE_VARIANCE
from designpriors.copula.sampler.state import SamplerModel
from designpriors.copula.structured.compression import compress_rows
from designpriors.copula.structured.hyperparameters import (
    FIRST_COMPONENT,
    build_additive_hyperpriors,
    build_rescaling_directions,
    build_variance_directions,
    get_component_hyperprior,
)
from designpriors.copula.structured.state import StructuredModel

MAX_LOW_RANK_LEVELS = 300
"""A grouping column with more levels is uncollapsed, unless it is the diagonal component."""


class Component(NamedTuple):
    """A variance component other than the dense part. Its coefficients are independent, with one variance."""

    variance_index: int
    """The index of its log variance ratio among the hyperparameters."""
    coefficients: slice
    """Its range among the normal coefficients."""
    group_codes: np.ndarray | None
    """The level of each row, or None for the Gaussian process."""
    is_collapsed: bool
    """Whether it is a low-rank or the diagonal component, which the moves integrate out."""

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.coefficients.stop - self.coefficients.start

    def compute_variance(self, hyperparameters: np.ndarray) -> Any:
        """Return the coefficients' prior variance, for one vector of hyperparameters or for each row of several."""
        return np.exp(hyperparameters[..., LOG_NOISE_VARIANCE] + hyperparameters[..., self.variance_index])


class ModelParts(NamedTuple):
    """The compiled moves' model, and what else a chain needs."""

    model: StructuredModel
    additive_prior: SamplerModel
    components: list[Component]
    """Any Gaussian process, and then the grouping columns."""

    @property
    def normal_coefficient_count(self) -> int:
        """The number of coefficients of all components, the dense part included."""
        return max(component.coefficients.stop for component in self.components)


def build_structured_model(
    linear_prior: SamplerModel,
    axis_scores: np.ndarray,
    additive_features: np.ndarray,
    kernel_features: np.ndarray | None,
    group_codes: np.ndarray,
    precisions: np.ndarray,
    is_binary: bool,
) -> ModelParts:
    """Build a model that has a Gaussian process, a grouping column or both.

    Parameters
    ----------
    linear_prior : SamplerModel
        The prior of the linear terms.
    axis_scores : ndarray of shape (n_rows, n_axes)
        The rows' coordinates on the principal axes of the linear terms.
    additive_features : ndarray of shape (n_rows, n_additive)
        The additive basis.
    kernel_features : ndarray of shape (n_rows, n_kernel) or None
        The features of the Gaussian process, which are orthogonal under `precisions`. They may be overwritten.
    group_codes : ndarray of shape (n_rows, n_group_terms)
        Each row's level of each grouping column. Every level from 0 to the largest must occur.
    precisions : ndarray of shape (n_rows,)
        The weight of each row in the normal likelihood, or in the normal approximation of another.
    is_binary : bool
        Whether to use the hyperpriors for log odds.

    Returns
    -------
    ModelParts
        The model.
    """
    axis_count = axis_scores.shape[1]
    components = _arrange_components(kernel_features, group_codes, axis_count)
    collapsed = [component for component in components if component.is_collapsed]
    collapsed.sort(key=lambda component: component.coefficients.start)
    blocks: list[Any] = [
        kernel_features if component.group_codes is None else _make_indicators(component.group_codes)
        for component in collapsed
    ]
    *low_rank_blocks, diagonal_block = blocks
    dense_blocks = [block.toarray() if sparse.issparse(block) else block for block in low_rank_blocks]
    row_axes, leading_norms, coordinates = compress_rows(
        precisions, diagonal_block, np.hstack([axis_scores, *dense_blocks, additive_features])
    )
    low_rank_features, additive_coordinates = np.hsplit(coordinates, [collapsed[-1].coefficients.start])
    sparse_features = np.vstack([linear_prior.loadings @ coordinates[:, :axis_count].T, additive_coordinates.T])
    trailing_features = low_rank_features[len(leading_norms) :]

    additive_prior = _make_additive_prior(linear_prior, additive_features.shape[1], is_binary)
    component_hyperpriors = [get_component_hyperprior(item.group_codes is None, is_binary) for item in components]
    hyperpriors = np.vstack([linear_prior.hyperpriors, additive_prior.hyperpriors, *component_hyperpriors])
    axis_variance_indices = np.where(linear_prior.unpenalized_variances > 0, LOG_NOISE_VARIANCE, LOG_DENSE_SNR)
    component_variance_indices = [np.full(component.size, component.variance_index) for component in collapsed]
    collapsed_indices = [component.variance_index for component in collapsed]
    model = StructuredModel(
        linear_prior=linear_prior,
        hyperpriors=hyperpriors,
        variance_directions=build_variance_directions(hyperpriors, collapsed_indices),
        rescaling_directions=build_rescaling_directions(hyperpriors, collapsed_indices),
        row_axes=row_axes,
        sparse_features=np.array(sparse_features, np.float32, order="C"),
        low_rank_features=np.array(low_rank_features, order="C"),
        trailing_gram=trailing_features.T @ trailing_features,
        leading_norms=leading_norms,
        variance_indices=np.concatenate([axis_variance_indices, *component_variance_indices]),
        squared_norms=np.append((low_rank_features**2).sum(axis=0), leading_norms**2),
    )
    return ModelParts(model, additive_prior, components)


def _arrange_components(kernel_features: np.ndarray | None, group_codes: np.ndarray, start: int) -> list[Component]:
    """Make the largest component diagonal, and give each its range of normal coefficients from `start` on."""
    codes_by_component: list[np.ndarray | None] = list(group_codes.T)
    sizes = [int(codes.max()) + 1 for codes in group_codes.T]
    if kernel_features is not None:
        codes_by_component.insert(0, None)
        sizes.insert(0, kernel_features.shape[1])
    diagonal = int(np.argmax(sizes))
    others = [index for index in range(len(sizes)) if index != diagonal]
    uncollapsed = [
        index for index in others if codes_by_component[index] is not None and sizes[index] > MAX_LOW_RANK_LEVELS
    ]
    ranges = {}
    for index in [*(index for index in others if index not in uncollapsed), diagonal, *uncollapsed]:
        ranges[index] = slice(start, start + sizes[index])
        start += sizes[index]
    return [
        Component(FIRST_COMPONENT + index, ranges[index], codes, index not in uncollapsed)
        for index, codes in enumerate(codes_by_component)
    ]


def _make_additive_prior(linear_prior: SamplerModel, function_count: int, is_binary: bool) -> SamplerModel:
    """Return a spike-and-slab prior whose copula has no common factor."""
    return linear_prior._replace(
        loadings=np.zeros((function_count, 0), np.float32),
        leading_loadings=np.zeros((0, function_count), np.float32),
        eigenvalues=np.zeros(0),
        unpenalized_variances=np.zeros(0),
        hyperpriors=build_additive_hyperpriors(function_count, len(linear_prior.loadings), is_binary),
        has_laplace_marginals=False,
    )


def _make_indicators(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
