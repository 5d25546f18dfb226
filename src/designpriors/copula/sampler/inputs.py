"""Convert a fit's validated data to the model that the chains sample."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.training import TrainingRows
from designpriors.copula.sampler.hyperparameters import build_hyperpriors, measure_collinearity
from designpriors.copula.sampler.metropolis import LEADING_FACTOR_COUNT
from designpriors.copula.sampler.rotation import rotate_to_principal_axes
from designpriors.copula.sampler.state import SamplerModel
from designpriors.copula.shapes import PriorShape, get_score_table
from designpriors.errors import InputError
from designpriors.prediction.principal_axes import PrincipalAxes

MAX_BINARY_OBSERVATIONS = 1_000_000
# The prior variance along an unpenalised axis. For a numeric response the prior is effectively flat.
_BINARY_UNPENALIZED_VARIANCE = 100.0
_NUMERIC_UNPENALIZED_VARIANCE = 1e24


class SamplerInputs(NamedTuple):
    """The model, and the map from its scale to the units of X and y."""

    model: SamplerModel
    response: np.ndarray
    """The initial value of `ChainState.response`, of shape (n_axes,)."""
    axes: PrincipalAxes
    response_center: float
    """The linear predictor is response_center + response_scale·η, for η on the sampler's scale."""
    response_scale: float
    rows: TrainingRows
    """The distinct rows."""
    is_binary: bool

    @property
    def is_wide(self) -> bool:
        """Whether there are more penalised features than distinct rows."""
        return len(self.axes.penalized_columns) > len(self.rows.y)


def prepare_sampler_inputs(inputs: FitInputs, prior: str, *, augment: bool = True) -> SamplerInputs:
    """Standardise and rotate the data, and attach the hyperpriors of `prior`, which is one of PRIORS.

    With `augment`, a binary response gets the rows of its latent response, of which there is one per unit of weight.
    """
    is_binary = inputs.family.link == "logit"
    if not (is_binary or inputs.likelihood.is_quadratic):
        raise InputError(f"The sampler requires a normal or logistic likelihood; got family={inputs.family.name!r}.")
    has_laplace_marginals = prior == "lgc"
    rows = TrainingRows(inputs, np.arange(len(inputs.y)), np.arange(len(inputs.penalty_factors)))
    axes, response, row_axes = rotate_to_principal_axes(
        rows, inputs.penalty_factors > 0, return_row_axes=is_binary and augment, bound_values=not has_laplace_marginals
    )
    rows.release_matrices()
    is_unpenalized_axis = axes.eigenvalues == 0
    unpenalized_variance = _BINARY_UNPENALIZED_VARIANCE if is_binary else _NUMERIC_UNPENALIZED_VARIANCE
    total_weight = rows.total_weight
    if not is_binary and len(response) == len(rows.y):
        # The features can interpolate the distinct rows, so a repeated row would be evidence that there is no noise.
        total_weight = min(total_weight, float(len(rows.y)))
    collinearity = measure_collinearity(axes.directions, axes.loadings)
    model = SamplerModel(
        loadings=axes.loadings.astype(np.float32),
        leading_loadings=np.array(axes.loadings.T[::-1][:LEADING_FACTOR_COUNT], np.float32, order="C"),
        eigenvalues=axes.eigenvalues,
        unpenalized_variances=np.where(is_unpenalized_axis, unpenalized_variance, 0.0),
        total_weight=total_weight,
        hyperpriors=build_hyperpriors(prior, len(axes.penalized_columns), is_binary, collinearity),
        has_laplace_marginals=has_laplace_marginals,
        laplace_score_table=get_score_table(PriorShape("gauss", 1.0)),
    )

    center = 0.0
    scale = 1.0
    if row_axes is not None:
        # Each duplicate of a row has its own latent response, so the pooled rows are expanded again.
        counts = _check_row_counts(inputs.weights, rows.weights)
        row_axes = np.repeat(row_axes / np.sqrt(counts)[:, None], counts, axis=0)
        class_signs = np.repeat(2 * rows.y - 1, counts)
        model = model._replace(row_axes=np.ascontiguousarray(row_axes.T), class_signs=class_signs)
        response = class_signs @ row_axes / sqrt(total_weight)
    elif not is_binary:
        # The response is scaled by its SD after the unpenalised axes are regressed out.
        variance = float(rows.weights @ rows.y_centered**2) / rows.total_weight
        unpenalized_response = response[is_unpenalized_axis]
        center = rows.y_mean
        scale = sqrt(max(variance - unpenalized_response @ unpenalized_response, 1e-14 * variance))
        model = model._replace(
            off_axis_sum_of_squares=float(total_weight * max(variance - response @ response, 0) / (scale**2 or 1)),
            off_axis_degrees_of_freedom=total_weight - len(response),
        )
        response = response / (scale or 1)
    return SamplerInputs(model, response, axes, center, scale, rows, is_binary)


def _check_row_counts(sample_weight: np.ndarray, pooled_weights: np.ndarray) -> np.ndarray:
    """Return the weights of the distinct rows as integers, after checking the weights that the user gave."""
    is_fractional = np.abs(sample_weight - sample_weight.round()) > 1e-9
    if is_fractional.any():
        raise InputError(
            f"sample_weight must count rows in whole numbers for this classifier; got "
            f"{sample_weight[is_fractional][0]:g} at position {is_fractional.argmax()}. "
            "CopulaClassifierCV takes any weights."
        )
    if pooled_weights.sum() > MAX_BINARY_OBSERVATIONS:
        raise InputError(
            f"sample_weight sums to {pooled_weights.sum():,.0f} rows, and this classifier's limit is "
            f"{MAX_BINARY_OBSERVATIONS:,}. Use CopulaClassifierCV."
        )
    return pooled_weights.round().astype(int)
