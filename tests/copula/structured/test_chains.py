"""Geweke's joint-distribution test of the structured sampler, for each role that a variance component can have.

Parameters are drawn from the prior and data from the model. Correct sweeps do not change their joint distribution.
"""

from functools import cache
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
from scipy import special, stats
from support.copula_oracle import make_correlated_data
from support.posterior_oracle import compute_dense_part, compute_sparse_part, invert_hyperpriors, scale_features

from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.sampler.hyperparameters import LOCATION, LOG_NOISE_VARIANCE, LOG_SPARSE_VARIANCE
from designpriors.copula.sampler.inputs import prepare_sampler_inputs
from designpriors.copula.structured.bases import fit_smooth_basis
from designpriors.copula.structured.chains import GradientChain, NormalChain
from designpriors.copula.structured.hyperparameters import ADDITIVE, FIRST_COMPONENT, LINEAR
from designpriors.copula.structured.model import ModelParts, build_structured_model
from designpriors.copula.structured.row_likelihood import RowLikelihood
from designpriors.copula.structured.state import DAMPING
from designpriors.families import get_family

pytestmark = pytest.mark.slow

REPLICATE_COUNT = 2000
SWEEP_COUNT = 5
MAX_Z_SCORE = 4.2


class Layout(NamedTuple):
    row_count: int
    feature_count: int
    is_nonlinear: bool
    level_counts: tuple[int, ...]
    damping: float


LAYOUTS = {
    "diagonal_kernel": Layout(16, 2, True, (3,), damping=4.5),
    "wide_kernel": Layout(8, 10, True, (), damping=4.5),
    "low_rank_kernel": Layout(14, 2, True, (14,), damping=0.7),
    "crossed_groups": Layout(20, 3, False, (7, 5, 2), damping=4.5),
}
MAX_LOW_RANK_LEVELS = 3  # So the column with 5 levels is uncollapsed.


def scale_additive_features(model):
    features = model.sparse_features.copy()
    features[len(model.linear_prior.loadings) :] *= 2
    return model._replace(sparse_features=features)


def shift_component_hyperprior(model):
    hyperpriors = model.hyperpriors.copy()
    hyperpriors[-1, LOCATION] += 0.5
    return model._replace(hyperpriors=hyperpriors)


FAULTS = {
    "kernel_conditional": lambda model: model._replace(leading_norms=1.5 * model.leading_norms),
    "additive_conditional": scale_additive_features,
    "low_rank_conditional": lambda model: model._replace(
        trailing_gram=model.trailing_gram + np.eye(len(model.trailing_gram))
    ),
    "group_variance": shift_component_hyperprior,
}


class Design(NamedTuple):
    parts: ModelParts
    Z: np.ndarray
    axis_scores: np.ndarray
    additive_features: np.ndarray
    component_features: list[np.ndarray]


@cache
def build_design(family, layout_name):
    n, p, is_nonlinear, level_counts, _ = LAYOUTS[layout_name]
    rng = np.random.default_rng(0)
    X = make_correlated_data(n, p, 0.6, 0)[0]
    inputs = prepare_sampler_inputs(
        FitInputs.from_arguments(X, np.arange(n) % 2, family=family), "adaptive", augment=False
    )
    linear_prior = inputs.model._replace(unpenalized_variances=1.0 * (inputs.model.unpenalized_variances > 0))
    # Any positive precisions must give the exact posterior of a binary response.
    precisions = rng.uniform(0.1, 0.25, n) if family == "binomial" else np.ones(n)

    additive_features = np.empty((n, 0))
    component_features = []
    kernel_features = None
    if is_nonlinear:
        _, additive_features, kernel_features = fit_smooth_basis(X, inputs.rows, np.ones(p), precisions, 100, rng)
        component_features.append(kernel_features.copy())
    codes = np.reshape([rng.permutation(n) % count for count in level_counts], (-1, n)).T.astype(np.intp)
    component_features += [np.eye(count)[column] for count, column in zip(level_counts, codes.T, strict=True)]
    axis_scores = inputs.axes.transform_rows(X)[1]
    with patch("designpriors.copula.structured.model.MAX_LOW_RANK_LEVELS", MAX_LOW_RANK_LEVELS):
        parts = build_structured_model(
            linear_prior, axis_scores, additive_features, kernel_features, codes, precisions, family == "binomial"
        )
    # With lighter tails, every term matters in most replicates.
    for hyperpriors in (parts.model.hyperpriors, linear_prior.hyperpriors, parts.additive_prior.hyperpriors):
        hyperpriors[:, :2] = 3
        hyperpriors[LOG_SPARSE_VARIANCE::6][:2, LOCATION] = 0
    return Design(parts, scale_features(X, "adaptive")[0], axis_scores, additive_features, component_features)


def draw_state(design, hyperparameters, chain, rng):
    """Set the chain's coefficients to a draw from the prior, and return the linear predictor."""
    linear = hyperparameters[None, LINEAR]
    additive = hyperparameters[None, ADDITIVE]
    n, p = design.Z.shape
    linear_state, additive_state = (block.state for block in chain.blocks)
    linear_state.coefficients[:] = compute_sparse_part(
        linear, "adaptive", linear_state.common_scores, rng.normal(size=(1, p))
    )
    if len(additive_state.coefficients):
        normals = rng.normal(size=(1, len(additive_state.coefficients)))
        additive_state.coefficients[:] = compute_sparse_part(additive, "adaptive", 0, normals)
    dense_part = compute_dense_part(linear, design.Z.T @ design.Z / n, rng.normal(size=(1, p)))[0]
    dense_signal = (rng.normal() + design.Z @ dense_part) @ design.axis_scores / n
    chain.state.normal_coefficients[: len(dense_signal)] = dense_signal
    for index, component in enumerate(design.parts.components):
        sd = np.exp((hyperparameters[LOG_NOISE_VARIANCE] + hyperparameters[FIRST_COMPONENT + index]) / 2)
        chain.state.normal_coefficients[component.coefficients] = sd * rng.normal(size=component.size)
    chain.refresh_offset()
    return sum(compute_terms(design, chain))


def compute_terms(design, chain):
    """Return each term of the linear predictor, from the uncompressed features."""
    normal_coefficients = chain.state.normal_coefficients
    return [
        design.axis_scores @ normal_coefficients[: design.axis_scores.shape[1]],
        design.Z @ chain.blocks[0].state.coefficients,
        design.additive_features @ chain.blocks[1].state.coefficients,
        *(
            features @ normal_coefficients[component.coefficients]
            for features, component in zip(design.component_features, design.parts.components, strict=True)
        ),
    ]


def compute_test_statistics(design, chain, y, family):
    hyperparameters = chain.state.hyperparameters
    terms = compute_terms(design, chain)
    eta = sum(terms)
    if family == "binomial":
        residuals = y - special.expit(eta)
    else:
        residuals = (y - eta) * np.exp(-hyperparameters[LOG_NOISE_VARIANCE] / 2)
    standardized_squares = [
        np.mean(chain.state.normal_coefficients[component.coefficients] ** 2)
        / component.compute_variance(hyperparameters)
        for component in design.parts.components
    ]
    return [
        *hyperparameters,
        *np.abs(hyperparameters),
        *np.arcsinh([term @ term for term in terms]),
        *np.arcsinh([term @ residuals for term in terms]),
        *np.log(standardized_squares),
        *(np.count_nonzero(block.state.coefficients) for block in chain.blocks),
        np.log(residuals @ residuals),
        np.arcsinh(chain.state.normal_coefficients[0] ** 2),
    ]


def compute_max_z_score(family, layout_name, inject_fault=lambda model: model):
    """Return the largest standardised change in the mean of a test statistic over the sweeps."""
    design = build_design(family, layout_name)
    parts = design.parts._replace(model=inject_fault(design.parts.model))
    rng = np.random.default_rng(1)
    hyperpriors = design.parts.model.hyperpriors
    changes = []
    for hyperparameters in invert_hyperpriors(hyperpriors, rng.random((REPLICATE_COUNT, len(hyperpriors)))):
        y = np.zeros(len(design.Z))  # The chain reads it only when it sweeps.
        if family == "binomial":
            likelihood = RowLikelihood(get_family(family).likelihood, y, np.ones(len(y)), None)
            chain = GradientChain(parts, hyperparameters, 2, rng, likelihood)
            chain.state.tuning[DAMPING] = LAYOUTS[layout_name].damping
            eta = draw_state(design, hyperparameters, chain, rng)
            y[:] = rng.random(len(y)) < special.expit(eta)
        else:
            chain = NormalChain(parts, hyperparameters, 2, rng, y)
            eta = draw_state(design, hyperparameters, chain, rng)
            y[:] = eta + np.exp(hyperparameters[LOG_NOISE_VARIANCE] / 2) * rng.normal(size=len(y))
        initial_statistics = compute_test_statistics(design, chain, y, family)
        for _ in range(SWEEP_COUNT):
            chain.sweep(0.0)
        changes.append(np.subtract(compute_test_statistics(design, chain, y, family), initial_statistics))
    return np.abs(np.mean(changes, axis=0) / (stats.sem(changes) + 1e-9)).max()


@pytest.mark.parametrize("layout_name", LAYOUTS)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_sweeps_preserve_the_joint_distribution(family, layout_name):
    assert compute_max_z_score(family, layout_name) < MAX_Z_SCORE


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_joint_distribution_test_detects_an_incorrect_conditional(family, fault):
    assert compute_max_z_score(family, "diagonal_kernel", FAULTS[fault]) > MAX_Z_SCORE


def test_layouts_give_components_every_role():
    def list_roles(layout_name):
        parts = build_design("gaussian", layout_name).parts
        diagonal_start = parts.model.low_rank_features.shape[1]
        return [int(np.sign(component.coefficients.start - diagonal_start)) for component in parts.components]

    low_rank, diagonal, uncollapsed = range(-1, 2)
    assert list_roles("diagonal_kernel") == [diagonal, low_rank]
    assert list_roles("low_rank_kernel") == [low_rank, diagonal]
    assert list_roles("crossed_groups") == [diagonal, uncollapsed, low_rank]
