"""Choose the structured sampler's length scales and its normal approximation, with the help of short pilot chains."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.sampler.base import LinearSampler, Sampler
from designpriors.copula.sampler.inputs import prepare_sampler_inputs
from designpriors.copula.sampler.posterior import Posterior
from designpriors.copula.structured.relevance import estimate_relevances
from designpriors.copula.structured.row_likelihood import NormalApproximation, RowLikelihood
from designpriors.copula.structured.sampler import StructuredData, StructuredSampler

_PILOT_COUNT = 3  # Each sharpens the length scales of the one before.
_MAX_PILOT_ROWS = 6000
_PILOT_WARM_UP_SWEEPS = 15
_PILOT_DRAW_COUNT = 20
_PILOT_ADAPTATION_RATE = 0.3


class _Tuning(NamedTuple):
    """The arguments of `StructuredSampler` that a pilot chain improves."""

    approximation: NormalApproximation
    relevances: np.ndarray | None


def build_structured_sampler(fit_inputs: FitInputs, prior: str, nonlinear: bool, seed: int) -> Sampler:
    """Return the sampler for a model with nonlinear terms, with the groups of `fit_inputs`, or with both."""
    data = _prepare_data(fit_inputs, prior)
    has_smooth_terms = nonlinear and _has_varying_feature(data)
    if not (has_smooth_terms or data.group_codes.size):
        return LinearSampler(prepare_sampler_inputs(fit_inputs, prior))

    rng = np.random.default_rng([seed, 1])
    tuning = _Tuning(_approximate_at_null_fit(data), None)
    pilot_data = None
    if has_smooth_terms:
        pilot_data = _subsample_rows(fit_inputs, data, prior, rng)
        tuning = _Tuning(_approximate_at_null_fit(pilot_data), np.ones(data.X.shape[1]))
        for _ in range(_PILOT_COUNT):
            tuning = _run_pilot(pilot_data, tuning, rng)
    if pilot_data is not data:
        tuning = tuning._replace(approximation=_approximate_at_null_fit(data))
        if data.likelihood is not None:
            tuning = _run_pilot(data, tuning, rng)
    return StructuredSampler(data, tuning.approximation, tuning.relevances, rng)


def _prepare_data(fit_inputs: FitInputs, prior: str) -> StructuredData:
    """Merge duplicate rows, decompose the linear terms, and number the groups that occur without gaps."""
    inputs = prepare_sampler_inputs(fit_inputs, prior, augment=False)
    rows = inputs.rows
    group_codes = np.empty((len(rows.y), 0), np.intp)
    if fit_inputs.group_codes is not None:
        columns = fit_inputs.group_codes[rows.indices].T
        group_codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])
    likelihood = None
    if not fit_inputs.likelihood.is_quadratic:
        likelihood = RowLikelihood(fit_inputs.likelihood, rows.y, rows.weights, rows.null_fit)
    return StructuredData(inputs, fit_inputs.X[rows.indices], group_codes, likelihood)


def _has_varying_feature(data: StructuredData) -> bool:
    return bool(np.ptp(data.X, axis=0)[data.inputs.rows.columns].any())


def _subsample_rows(
    fit_inputs: FitInputs, data: StructuredData, prior: str, rng: np.random.Generator
) -> StructuredData:
    """Return at most _MAX_PILOT_ROWS random rows, or else `data` if such a sample would be degenerate."""
    rows = data.inputs.rows
    if len(rows.y) <= _MAX_PILOT_ROWS:
        return data
    selected = rng.choice(len(rows.y), _MAX_PILOT_ROWS, replace=False)
    if np.ptp(rows.y[selected]) == 0:
        return data
    weights = np.zeros_like(fit_inputs.weights)
    weights[rows.indices[selected]] = rows.weights[selected]
    sample = _prepare_data(replace(fit_inputs, weights=weights), prior)
    return sample if _has_varying_feature(sample) else data


def _approximate_at_null_fit(data: StructuredData) -> NormalApproximation:
    """Return the likelihood itself if it is normal, and otherwise its approximation at the fit without features."""
    rows = data.inputs.rows
    if data.likelihood is None:
        return NormalApproximation(rows.weights, rows.y_centered / (data.inputs.response_scale or 1))
    return data.likelihood.approximate([np.full(len(rows.y), rows.null_fit.intercepts[0])])


def _run_pilot(data: StructuredData, tuning: _Tuning, rng: np.random.Generator) -> _Tuning:
    """Run one short chain with the given `tuning`, and derive a better one from its draws."""
    approximation, relevances = tuning
    sampler = StructuredSampler(data, approximation, relevances, rng)
    [chain] = sampler.make_chains([rng])
    for _ in range(_PILOT_WARM_UP_SWEEPS):
        chain.sweep(_PILOT_ADAPTATION_RATE)
    draws = sampler.allocate_draws(_PILOT_DRAW_COUNT)
    linear_predictors = []
    for index in range(_PILOT_DRAW_COUNT):
        chain.advance(1, _PILOT_ADAPTATION_RATE, draws, np.array([index]))
        if data.likelihood is not None:
            linear_predictors.append(chain.compute_linear_predictor())

    if data.likelihood is not None:
        approximation = data.likelihood.approximate(linear_predictors)
    if relevances is not None:
        relevances = estimate_relevances(Posterior.from_draws(sampler, draws, seed=0), data.X, approximation.precisions)
    return _Tuning(approximation, relevances)
