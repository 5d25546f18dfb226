"""Assemble a structured model from the training rows, and start its chains."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from designpriors._utils.duplicate_rows import find_first_duplicates
from designpriors.copula.sampler.base import AdvanceChain, Sampler
from designpriors.copula.sampler.chain import allocate_draws
from designpriors.copula.sampler.draws import Draws
from designpriors.copula.sampler.hyperparameters import (
    LOCATION,
    LOWER_BOUND,
    UPPER_BOUND,
    make_initial_hyperparameters,
)
from designpriors.copula.sampler.inputs import SamplerInputs
from designpriors.copula.structured.bases import fit_smooth_basis
from designpriors.copula.structured.chains import GradientChain, NormalChain, StructuredChain
from designpriors.copula.structured.hyperparameters import LINEAR
from designpriors.copula.structured.model import Component, build_structured_model
from designpriors.copula.structured.row_likelihood import NormalApproximation, RowLikelihood
from designpriors.prediction.smooth_basis import SmoothBasis
from designpriors.prediction.structured_terms import GroupDraws, SmoothDraws, StructuredTerms

_NORMAL_REPETITIONS = 6
_GRADIENT_REPETITIONS = 3
# A gradient step reads every row. Beyond either size, ℓ is nearly normal and one step in a sweep suffices.
_MAX_CELLS_FOR_REPETITION = 2e6
_MAX_ROWS_FOR_REPETITION = 5000
# These bound the rows times the basis functions, and so the memory and the time of a fit to very many rows.
_MAX_NORMAL_BASIS_CELLS = 6e7
_MAX_GRADIENT_BASIS_CELLS = 2.5e7
# With many groups, a sweep costs their number times the square of the number of functions. This bounds that product.
_MAX_GROUP_OPERATIONS = 6e8


class StructuredData(NamedTuple):
    """The distinct training rows."""

    inputs: SamplerInputs
    """The linear terms, and the rows' weights."""
    X: np.ndarray
    group_codes: np.ndarray
    """Of shape (n_rows, n_group_terms)."""
    likelihood: RowLikelihood | None
    """None if it is normal."""


class StructuredSampler(Sampler):
    """The sampler for nonlinear effects and group effects, for one choice of the bases.

    Parameters
    ----------
    data : StructuredData
        The training rows.
    approximation : NormalApproximation
        Of the likelihood on the sampler's scale. For a numeric response it is the weights and the response.
    relevances : ndarray of shape (n_features,) or None
        As in `fit_kernel_basis`, or None for a model without nonlinear terms.
    rng : Generator
        Selects the inducing points.
    """

    warm_up_sweeps = 60
    retained_draw_count = 1024
    max_operations = 5e10
    max_refinement_operations = 4e9

    def __init__(
        self,
        data: StructuredData,
        approximation: NormalApproximation,
        relevances: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.inputs = data.inputs
        self._likelihood = data.likelihood
        self._working_response = approximation.working_response
        self.basis: SmoothBasis | None = None
        additive_features = np.empty((len(data.X), 0))
        kernel_features = None
        precisions = approximation.precisions
        if relevances is not None:
            self.basis, additive_features, kernel_features = fit_smooth_basis(
                data.X, data.inputs.rows, relevances, precisions, _limit_function_count(data), rng
            )
            if data.likelihood is None:
                function_count = (
                    len(data.inputs.axes.eigenvalues) + additive_features.shape[1] + kernel_features.shape[1]
                )
                precisions = _discount_duplicates(data.X, precisions, function_count)
        self.has_slopes = relevances is None
        # Slopes need more draws than predictions do, and a sweep without nonlinear terms is cheap.
        self.first_run_sweeps = 500 if self.has_slopes else 150
        self.min_sweep_limit = self.warm_up_sweeps + self.first_run_sweeps
        self._additive_count = additive_features.shape[1]
        self.parts = build_structured_model(
            data.inputs.model,
            data.inputs.axes.transform_rows(data.X)[1],
            additive_features,
            kernel_features,
            data.group_codes,
            precisions,
            data.inputs.is_binary,
        )
        self._repetition_count = _NORMAL_REPETITIONS
        if data.likelihood is not None:
            cell_count = self.parts.model.row_axes.dense.size
            is_large = cell_count > _MAX_CELLS_FOR_REPETITION or len(data.X) > _MAX_ROWS_FOR_REPETITION
            self._repetition_count = 1 if is_large else _GRADIENT_REPETITIONS
        self.operations_per_sweep = self._estimate_operations()

    def start_chains(self, rngs: list[np.random.Generator]) -> list[AdvanceChain]:
        return [chain.advance for chain in self.make_chains(rngs)]

    def make_chains(self, rngs: list[np.random.Generator]) -> list[StructuredChain]:
        """Return a chain for each generator. The first has the largest variance components, and the last the least."""
        hyperpriors = self.parts.model.hyperpriors
        shifts = np.linspace(1, -2, len(rngs)) if len(rngs) > 1 else np.zeros(1)
        initial_values = hyperpriors[:, LOCATION] + shifts[:, None]
        initial_values = initial_values.clip(hyperpriors[:, LOWER_BOUND], hyperpriors[:, UPPER_BOUND])
        linear_prior = self.inputs.model
        initial_values[:, LINEAR] = make_initial_hyperparameters(
            linear_prior.hyperpriors, linear_prior.eigenvalues, len(rngs)
        )
        chains: list[StructuredChain] = []
        for hyperparameters, rng in zip(initial_values, rngs, strict=True):
            if self._likelihood is None:
                chains.append(
                    NormalChain(self.parts, hyperparameters, self._repetition_count, rng, self._working_response)
                )
            else:
                chain = GradientChain(self.parts, hyperparameters, self._repetition_count, rng, self._likelihood)
                chain.start_near(self._working_response)
                chains.append(chain)
        return chains

    def allocate_draws(self, draw_count: int) -> Draws:
        term_count = self._additive_count + self.parts.normal_coefficient_count - len(self.inputs.axes.eigenvalues)
        return allocate_draws(self.inputs.model, draw_count, len(self.parts.model.hyperpriors), term_count)

    def compute_term_features(self, Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        features = np.zeros((len(Z), self.allocate_draws(0).term_coefficients.shape[1]))
        for component in self.parts.components:
            columns = self._locate_component(component)
            if component.group_codes is not None:
                features[np.arange(len(Z)), columns.start + rng.choice(component.group_codes, len(Z))] = 1
            elif self.basis is not None:
                axes = self.inputs.axes
                X = np.tile(axes.means, (len(Z), 1))
                X[:, axes.penalized_columns] += Z * axes.scales
                features[:, : self._additive_count], features[:, columns] = self.basis.transform(X)
        return features

    def extract_terms(self, draws: Draws, mean_coefficients: np.ndarray) -> StructuredTerms:
        smooth = None
        groups = []
        for component in self.parts.components:
            columns = self._locate_component(component)
            coefficients = draws.term_coefficients[:, columns].copy()
            variances = component.compute_variance(draws.hyperparameters)
            if component.group_codes is not None:
                groups.append(GroupDraws(coefficients, variances, mean_coefficients[columns]))
            elif self.basis is not None:
                additive_coefficients = draws.term_coefficients[:, : self._additive_count].copy()
                means = np.append(mean_coefficients[: self._additive_count], mean_coefficients[columns])
                smooth = SmoothDraws(self.basis, additive_coefficients, coefficients, variances, means)
        return StructuredTerms(smooth, tuple(groups))

    def _locate_component(self, component: Component) -> slice:
        """Return its columns of `Draws.term_coefficients`, where the additive coefficients replace the dense part's."""
        shift = self._additive_count - len(self.inputs.axes.eigenvalues)
        return slice(component.coefficients.start + shift, component.coefficients.stop + shift)

    def _estimate_operations(self) -> float:
        """Estimate a sweep's cost. Matrix products count for less than their operations, because BLAS is fast."""
        model = self.parts.model
        coordinate_count, low_rank_count = model.low_rank_features.shape
        sparse_count = len(model.sparse_features)
        factorization = coordinate_count * low_rank_count**2 + low_rank_count**3
        whitening = sparse_count * coordinate_count * min(2 * low_rank_count, coordinate_count)
        sparse_sweeps = _NORMAL_REPETITIONS * sparse_count * (coordinate_count + 150)
        evaluations = 0
        if self._likelihood is not None:
            evaluation = model.row_axes.dense.size + model.low_rank_features.size + 30 * len(model.row_axes.precisions)
            evaluations = evaluation * (6 if self._repetition_count == 1 else 80)
        uncollapsed_count = sum(not component.is_collapsed for component in self.parts.components)
        row_moves = uncollapsed_count * (2 * model.row_axes.dense.size + 400 * len(model.row_axes.precisions))
        return 1e6 + factorization / 2 + whitening / 8 + sparse_sweeps + evaluations + row_moves


def _limit_function_count(data: StructuredData) -> int:
    """Return the number of nonlinear basis functions that the numbers of rows and of groups allow."""
    max_cells = _MAX_NORMAL_BASIS_CELLS if data.likelihood is None else _MAX_GRADIENT_BASIS_CELLS
    group_count = 1 + data.group_codes.max(initial=0)
    return int(min(max_cells / len(data.X), sqrt(_MAX_GROUP_OPERATIONS / group_count)))


def _discount_duplicates(X: np.ndarray, weights: np.ndarray, function_count: int) -> np.ndarray:
    """Scale the `weights` of the distinct rows down, as far as `function_count` functions could interpolate those rows.

    A row that is repeated with the same response is evidence that there is no noise. A model that can interpolate would
    accept that evidence, and fit the noise. So repeats count only in proportion to the residual degrees of freedom.
    """
    repeat_count = weights.sum() - len(weights)
    if repeat_count <= 0:
        return weights
    distinct_x_count = len(np.unique(find_first_duplicates(X, np.zeros(len(X)))))
    residual_fraction = 1 - min(function_count, distinct_x_count) / len(weights)
    return weights * (len(weights) + residual_fraction * repeat_count) / weights.sum()
