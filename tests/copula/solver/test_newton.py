"""The KKT conditions at the solver's solutions, checked by an independent implementation of the objective."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from support.copula_oracle import Oracle, OutcomeOracle, make_correlated_data, make_outcome_data
from support.solver_cases import L1_RATIO_BY_MARGINAL, OUTCOME_FAMILIES, PAPER_SETTINGS

from designpriors import copula_path
from designpriors.studies.data.readers import read_objects

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.slow
@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    n=st.integers(8, 60),
    p=st.integers(1, 70),
    correlation=st.sampled_from([0, 0.5, 0.95]),
    copula_and_df=st.sampled_from([("independent", 10), ("gauss", 10), ("t", 10), ("t", 3)]),
    marginal=st.sampled_from(["laplace", "laplace", "elastic_net", "normal"]),
    logistic=st.booleans(),
    use_paper_settings=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_gaussian_and_binomial_paths_satisfy_kkt_conditions(
    n, p, correlation, copula_and_df, marginal, logistic, use_paper_settings, seed
):
    X, y = make_correlated_data(n, p, correlation, seed, logistic)
    y[:2] = [0, 1]
    copula, df = copula_and_df
    family = "binomial" if logistic else "gaussian"
    options = PAPER_SETTINGS if use_paper_settings else {}
    path = copula_path(X, y, n_rates=25, family=family, copula=copula, df=df, marginal=marginal, **options)
    oracle = Oracle(X, y, path, copula, df, L1_RATIO_BY_MARGINAL[marginal])
    assert oracle.compute_violations().max() < 1e-6
    assert path.objectives == pytest.approx(oracle.compute_objectives(), rel=1e-7, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    n=st.integers(10, 40),
    p=st.sampled_from([1, 2, 7, 30, 170]),
    correlation=st.sampled_from([0, 0.5, 0.95]),
    copula=st.sampled_from(["gauss", "t", "independent"]),
    marginal=st.sampled_from(["laplace", "laplace", "elastic_net", "normal"]),
    seed=st.integers(0, 1000),
)
def test_paths_of_other_families_satisfy_kkt_conditions(family, n, p, correlation, copula, marginal, seed):
    X, y, offset = make_outcome_data(family, n, p, correlation, seed)
    strata = np.arange(n) % (1 + seed % 2) if family == "cox" else None
    path = copula_path(X, y, n_rates=8, family=family, copula=copula, marginal=marginal, offset=offset, strata=strata)
    oracle = OutcomeOracle(family, X, y, path, copula, 10, L1_RATIO_BY_MARGINAL[marginal], offset=offset, strata=strata)
    assert oracle.compute_violations().max() < 1e-6
    assert path.objectives == pytest.approx(oracle.compute_objectives(), rel=1e-7, abs=1e-8)
    if marginal == "laplace":
        assert not path.coefs[0].any()


@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("shape", [(100, 20), (30, 300)])
def test_kkt_conditions_hold_where_rounding_exceeds_objective_decrease(copula, shape):
    """With the paper's settings, large responses put u near a million. Wide data causes cancellation in Σ⁻¹."""
    X, y = make_correlated_data(*shape, 0.95, 4)
    X[:, 1] = X[:, 0]
    path = copula_path(X, 30 * y, copula=copula, **PAPER_SETTINGS)
    assert Oracle(X, 30 * y, path, copula).compute_violations().max() < 1e-6


@pytest.mark.parametrize("logistic", [False, True])
def test_wide_lasso_converges_with_singular_hessian(logistic):
    """At small rates the number of non-zeros equals the rank, so one must leave for each that enters."""
    for seed in range(40):
        X, y = make_correlated_data(6 + seed, 90, (0, 0.5, 0.95)[seed % 3], seed, logistic)
        y[:2] = [0, 1]
        path = copula_path(X, y, n_rates=30, family="binomial" if logistic else "gaussian", copula="independent")
        assert Oracle(X, y, path, "independent").compute_violations().max() < 1e-6
        assert path.iterations.max() < 100


@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("shape", [(40, 5), (15, 120)])
def test_kkt_conditions_hold_for_separable_classes_with_duplicate_columns(copula, shape):
    X, _ = make_correlated_data(*shape, 0.5, 5)
    X[:, 1:4] = X[:, :1]
    y = (X[:, 0] > 0).astype(float)
    path = copula_path(X, y, family="binomial", copula=copula)
    assert Oracle(X, y, path, copula).compute_violations().max() < 1e-6


@pytest.mark.skipif("DESIGNPRIORS_DATA" not in os.environ, reason="DESIGNPRIORS_DATA is not set to a data directory")
@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("shrinkage", ["auto", 0.001])
def test_kkt_conditions_hold_for_colon_data_with_duplicate_columns(copula, shrinkage):
    colon = read_objects(Path(os.environ["DESIGNPRIORS_DATA"], "Colon.rda"))["Colon"]
    X = np.log10(np.asarray(colon["X"])[:40, :300])
    y = colon["Y"][:40] - 1
    assert np.unique(X, axis=1).shape[1] == 300 - 9
    path = copula_path(X, y, family="binomial", copula=copula, shrinkage=shrinkage)
    assert Oracle(X, y, path, copula).compute_violations().max() < 1e-6


@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("p", [8, 50])
def test_penalty_factors_scale_rate_and_zero_factor_is_unpenalized(copula, p):
    X, y = make_correlated_data(30, p, 0.6, 9)
    factors = np.resize([1, 0.5, 3], p)
    factors[[2, 5]] = 0
    path = copula_path(X, y, copula=copula, penalty_factor=factors)
    assert np.flatnonzero(path.coefs[0]).tolist() == [2, 5]
    assert Oracle(X, y, path, copula, factors=factors).compute_violations().max() < 1e-6


def test_reaching_max_iter_warns_and_clears_converged():
    X, y = make_correlated_data(50, 20, 0.9, 10)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        path = copula_path(X, y, copula="t", max_iter=1)
    assert np.array_equal(path.converged, Oracle(X, y, path, "t").compute_violations() < 9e-7)
    assert not path.converged.all()
