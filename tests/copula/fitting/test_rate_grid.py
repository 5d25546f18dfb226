import numpy as np
import pytest
from sklearn.linear_model import LassoCV
from support.copula_oracle import Oracle, make_correlated_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS, PRIOR_SETTINGS, compute_mse, make_spectra

from designpriors import CopulaRegressorCV, copula_path

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize("settings", PRIOR_SETTINGS)
def test_default_path_ends_before_rounding_error_dominates(settings):
    X, y = make_spectra(120, 70, 1)
    path = copula_path(X, y, **settings)
    l1_ratio = 0.0 if settings.get("marginal") == "normal" else 1.0
    oracle = Oracle(X, y, path, settings.get("copula", "gauss"), alpha=l1_ratio)
    assert oracle.compute_violations().max() < 1e-5
    assert np.mean((path.predict(X)[:, -1] - y) ** 2) < 0.05 * y.var()


def test_default_grids_recover_one_strong_predictor_about_as_well_as_lasso():
    X, _ = make_correlated_data(1060, 250, 0.6, 2)
    y = 2 * X[:, 7] + 0.2 * np.random.default_rng(12).normal(size=1060)
    X_train, X_test = np.split(X, [60])
    y_train, y_test = np.split(y, [60])
    lasso_error = compute_mse(LassoCV(cv=5, max_iter=10_000).fit(X_train, y_train), X_test, y_test)

    assert compute_mse(CopulaRegressorCV().fit(X_train, y_train), X_test, y_test) < 2 * lasso_error
    path_errors = ((copula_path(X_train, y_train).predict(X_test) - y_test[:, None]) ** 2).mean(axis=0)
    assert path_errors.min() < 2 * lasso_error
