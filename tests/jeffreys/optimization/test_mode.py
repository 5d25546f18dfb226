import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from support.jeffreys_data import make_grouped_arrays
from support.jeffreys_oracle import compute_log_posterior

from designpriors.errors import AccuracyWarning
from designpriors.families.links import LINKS
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization import mode as mode_module
from designpriors.jeffreys.optimization.maximum_likelihood import fit_likelihood, is_separated
from designpriors.jeffreys.optimization.mode import find_maximum
from designpriors.jeffreys.optimization.model import build_binomial_model


def make_random_model(seed, coefficient_count, residual_df, link):
    """Return a model with heavy-tailed, light-tailed or binary covariates, or None if its columns are dependent."""
    rng = np.random.default_rng(seed)
    row_count = coefficient_count + residual_df
    covariates = rng.standard_t(rng.choice([1, 30]), (row_count, coefficient_count - 1))
    X = np.column_stack([np.ones(row_count), covariates])
    if seed % 3 == 0:
        X = (X > 0.5).astype(float)
    if np.linalg.matrix_rank(X) < coefficient_count:
        return None
    trials = np.full(row_count, rng.choice([1, 5, 1000]))
    y = rng.binomial(trials, special.expit(X @ rng.normal(size=coefficient_count) * rng.choice([0.3, 50])))
    offset = rng.normal(size=row_count) * rng.choice([0, 2])
    return build_binomial_model(X, y, trials, offset, link)


def is_local_maximum(mode):
    """Return whether the search converged to a finite point at which the Hessian is negative definite."""
    if not (mode.converged and np.isfinite(mode.coefficients).all()):
        return False
    return np.linalg.eigvalsh(mode.expansion.compute_precision()).min() > 0


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("separated", [False, True])
def test_mode_matches_nelder_mead(link, separated):
    X, y, trials, offset = make_grouped_arrays(coefficient_count=3)
    if separated:
        y = np.where(X[:, 1] > 0, trials, 0.0)
    expected = optimize.minimize(
        lambda beta: -compute_log_posterior(beta, X, y, trials, offset, link),
        [0.1] * 3,
        method="Nelder-Mead",
        options={"xatol": 1e-8, "fatol": 1e-13},
    )
    mode = find_maximum(build_binomial_model(X, y, trials, offset, link))
    np.testing.assert_allclose(mode.coefficients, expected.x, atol=1e-5)


def test_saturated_logit_mode_adds_half_to_each_cell():
    model = build_binomial_model(np.array([[1.0, 0], [1, 1]]), successes=np.array([0, 7]), trials=np.array([5, 9]))
    logits = np.log([0.5 / 5.5, 7.5 / 2.5])
    np.testing.assert_allclose(find_maximum(model).coefficients, [logits[0], logits[1] - logits[0]], atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    coefficient_count=st.integers(1, 7),
    residual_df=st.integers(0, 160),
    link=st.sampled_from(list(LINKS)),
)
def test_mode_converges_and_ml_estimate_exists_unless_separated(seed, coefficient_count, residual_df, link):
    model = make_random_model(seed, coefficient_count, residual_df, link)
    assume(model is not None)
    mode = find_maximum(model)
    assert is_local_maximum(mode)
    assert fit_likelihood(model, mode).exists != is_separated(model)


@pytest.mark.parametrize(
    ("seed", "coefficient_count", "residual_df", "link"),
    [(111, 7, 2, "logit"), (223, 7, 2, "probit"), (2262, 6, 5, "cloglog")],
    ids=["saddle_point", "failed_line_search", "iteration_limit"],
)
def test_find_maximum_reaches_local_maximum_on_nearly_saturated_design(seed, coefficient_count, residual_df, link):
    model = make_random_model(seed, coefficient_count, residual_df, link)
    assert is_local_maximum(find_maximum(model))
    assert is_local_maximum(Analysis(model).mode)


def test_find_maximum_restarts_within_constraints_from_singular_start():
    model = build_binomial_model(*make_grouped_arrays(coefficient_count=3))
    constraints = model.transform[:1]
    expected = find_maximum(model, start=np.linalg.solve(model.transform, [0.5, 0, 0]), constraints=constraints)
    maximum = find_maximum(model, start=np.linalg.solve(model.transform, [0.5, 1e8, 0]), constraints=constraints)
    assert maximum.converged
    np.testing.assert_allclose(maximum.coefficients, expected.coefficients, atol=1e-6)


@pytest.mark.parametrize("link", LINKS)
def test_mode_converges_with_extreme_outliers(link):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = np.column_stack([np.ones(300), rng.standard_cauchy((300, 5))])
        y = rng.binomial(1000, special.expit(X @ rng.normal(size=6) * 50))
        assert find_maximum(build_binomial_model(X, y, np.full(300, 1000), link=link)).converged, seed


def test_mode_warns_at_iteration_limit(monkeypatch):
    monkeypatch.setattr(mode_module, "MAX_ITERATIONS", 1)
    with pytest.warns(AccuracyWarning, match="without converging"):
        assert not Analysis(build_binomial_model(*make_grouped_arrays())).mode.converged
