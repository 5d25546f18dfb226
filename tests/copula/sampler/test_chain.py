"""Geweke's joint-distribution test: draw parameters from the prior and data from the model, then run a few sweeps.

If every move is correct, the sweeps do not change the joint distribution of the parameters and the data.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from support.copula_oracle import make_correlated_data
from support.posterior_oracle import compute_dense_part, compute_hyperparameters, compute_sparse_part, scale_features

from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.training import TrainingRows
from designpriors.copula.sampler.chain import advance_chain, allocate_draws, initialize_chain
from designpriors.copula.sampler.hyperparameters import LOCATION, LOG_NOISE_VARIANCE, LOG_SPARSE_VARIANCE
from designpriors.copula.sampler.inputs import SamplerInputs, prepare_sampler_inputs
from designpriors.copula.sampler.rotation import rotate_to_principal_axes
from designpriors.prediction.normal_mixture import LOGISTIC_MIXTURE_VARIANCES, LOGISTIC_MIXTURE_WEIGHTS

pytestmark = pytest.mark.slow

REPLICATE_COUNT = 4000
SWEEP_COUNT = 12
MAX_Z_SCORE = 4.2
SHAPES = {"tall": (14, 4), "wide": (7, 16)}
FAULTS = {
    "factor_conditional": lambda model: model._replace(eigenvalues=1.5 * model.eigenvalues),
    "coefficient_conditional": lambda model: model._replace(loadings=model.loadings * np.float32(1.2)),
    "noise_variance": lambda model: model._replace(total_weight=1.3 * model.total_weight),
    "hyperprior": lambda model: model._replace(hyperpriors=model.hyperpriors + np.eye(1, 5, LOCATION) / 2),
}


class JointSample(NamedTuple):
    """One design, with a row of parameters and data per replicate."""

    inputs: SamplerInputs
    X: np.ndarray
    row_axes: np.ndarray
    hyperparameters: np.ndarray
    factors: np.ndarray
    sparse_parts: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    latent_responses: np.ndarray
    class_signs: np.ndarray


@cache
def draw_joint_sample(prior, family, shape):
    n, p = SHAPES[shape]
    rng = np.random.default_rng(0)
    X = make_correlated_data(n, p, 0.6, 0)[0]
    Z, _ = scale_features(X, prior)
    fit_inputs = FitInputs.from_arguments(X, np.arange(n) % 2, family=family)
    inputs = prepare_sampler_inputs(fit_inputs, prior)
    model = inputs.model._replace(unpenalized_variances=1.0 * (inputs.model.unpenalized_variances > 0))
    assert model.loadings @ model.loadings.T == pytest.approx(Z.T @ Z / n, abs=1e-6)
    rows = TrainingRows(fit_inputs, np.arange(n), np.arange(p))
    row_axes = rotate_to_principal_axes(
        rows, np.ones(p, bool), return_row_axes=True, bound_values=prior != "lgc"
    ).row_axes

    hyperparameters = compute_hyperparameters(prior, Z, family == "binomial", rng.random((REPLICATE_COUNT, 6)))
    factors = rng.normal(size=(REPLICATE_COUNT, row_axes.shape[1]))
    score_noise = rng.normal(size=(REPLICATE_COUNT, p))
    sparse_parts = compute_sparse_part(hyperparameters, prior, factors @ model.loadings.T, score_noise)
    slopes = sparse_parts + compute_dense_part(hyperparameters, Z.T @ Z / n, rng.normal(size=(REPLICATE_COUNT, p)))
    intercepts = rng.normal(size=REPLICATE_COUNT)
    noise = np.exp(hyperparameters[:, [LOG_NOISE_VARIANCE]] / 2) * rng.normal(size=(REPLICATE_COUNT, n))
    latent_responses = intercepts[:, None] + slopes @ Z.T + noise
    extra_variances = np.subtract(LOGISTIC_MIXTURE_VARIANCES, LOGISTIC_MIXTURE_VARIANCES[0])
    extra_sds = np.sqrt(rng.choice(extra_variances, noise.shape, p=LOGISTIC_MIXTURE_WEIGHTS))
    return JointSample(
        inputs=inputs._replace(model=model),
        X=X,
        row_axes=row_axes,
        hyperparameters=hyperparameters,
        factors=factors,
        sparse_parts=sparse_parts,
        slopes=slopes,
        intercepts=intercepts,
        latent_responses=latent_responses,
        class_signs=np.sign(latent_responses + extra_sds * rng.normal(size=noise.shape)),
    )


def compute_test_statistics(state, y, Z):
    b = state.coefficients
    prior_sd = np.exp(state.hyperparameters[LOG_SPARSE_VARIANCE] / 2)
    log_residual = np.log(np.mean((state.response - state.sparse_signal) ** 2))
    cross_moments = [
        Z @ b @ y,
        b @ state.common_scores / prior_sd,
        b[0] * b[1] / prior_sd**2,
        log_residual - state.hyperparameters[LOG_NOISE_VARIANCE],
    ]
    return [
        *state.hyperparameters,
        *np.abs(state.hyperparameters),
        *np.arcsinh(cross_moments),
        np.count_nonzero(b),
        np.log1p(np.abs(b).sum() / prior_sd),
        np.mean(state.factors**2),
        np.mean(state.common_scores**2),
        log_residual,
        np.arcsinh(state.response[0] ** 2),
    ]


def compute_max_z_score(prior, family, shape, inject_fault=lambda model: model):
    """Return the largest standardised change in the mean of a test statistic over the sweeps."""
    sample = draw_joint_sample(prior, family, shape)
    Z, scales = scale_features(sample.X, prior)
    n, p = Z.shape
    rng = np.random.default_rng(1)
    observed = sample.class_signs if family == "binomial" else sample.latent_responses
    draws = allocate_draws(sample.inputs.model, REPLICATE_COUNT)
    changes = []
    for index, latent_response in enumerate(sample.latent_responses):
        model = sample.inputs.model
        if family == "binomial":
            model = model._replace(class_signs=sample.class_signs[index])
        elif model.off_axis_degrees_of_freedom > 0:
            residual = latent_response - sample.row_axes @ (latent_response @ sample.row_axes)
            model = model._replace(off_axis_sum_of_squares=residual @ residual)
        else:
            model = model._replace(off_axis_sum_of_squares=0.0)
        response = latent_response @ sample.row_axes / np.sqrt(n)
        chain = initialize_chain(model, response, sample.hyperparameters[index], rng)
        state = chain.state
        state.coefficients[:] = sample.sparse_parts[index]
        state.factors[:] = sample.factors[index]
        state.common_scores[:] = model.loadings @ state.factors
        state.sparse_signal[:] = state.coefficients @ model.loadings
        state.step_sizes[:] = 1
        initial_statistics = compute_test_statistics(state, observed[index], Z)
        advance_chain(inject_fault(model), chain, rng, SWEEP_COUNT, 0.0, draws, np.array([index]))
        changes.append(np.subtract(compute_test_statistics(state, observed[index], Z), initial_statistics))

    # The dense part is drawn only for predictions. A new row also depends on it off the axes.
    new_row = sample.X[:1] + rng.normal(size=(1, p))
    axes = sample.inputs.axes
    means, variances = draws.get_components().compute_moments(axes.eigenvalues, *axes.transform_rows(new_row))
    drawn_eta = means[0] + np.sqrt(variances[0]) * rng.normal(size=REPLICATE_COUNT)
    true_eta = sample.intercepts + sample.slopes @ ((new_row[0] - sample.X.mean(axis=0)) / scales)
    changes = np.column_stack(
        [
            changes,
            np.arcsinh(drawn_eta**2) - np.arcsinh(true_eta**2),
            np.arcsinh(drawn_eta * observed[:, 0]) - np.arcsinh(true_eta * observed[:, 0]),
        ]
    )
    return np.abs(changes.mean(axis=0) / (stats.sem(changes) + 1e-9)).max()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("prior", ["adaptive", "lgc"])
def test_sweeps_preserve_the_joint_distribution(prior, family, shape):
    assert compute_max_z_score(prior, family, shape) < MAX_Z_SCORE


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("prior", "family", "shape"), [("adaptive", "binomial", "wide"), ("lgc", "gaussian", "tall")])
def test_joint_distribution_test_detects_an_incorrect_conditional(prior, family, shape, fault):
    assert compute_max_z_score(prior, family, shape, FAULTS[fault]) > MAX_Z_SCORE
